//! The client's side of JSON-RPC, for Codex and ACP.

use std::collections::HashMap;

use hf_events::Level;
use serde_json::{Value, json};

use super::Reports;
use super::reading::Lenient;

/// Remembers the purpose of each open request.
pub struct Client<Purpose> {
    last_id: u64,
    open: HashMap<u64, Purpose>,
}

pub enum Incoming<'a, Purpose> {
    /// The agent's own request, whose id may equal one of ours.
    Request {
        id: &'a Value,
        method: &'a str,
        params: &'a Value,
    },
    Notification {
        method: &'a str,
        params: &'a Value,
    },
    /// The result, or the error.
    Reply(Purpose, Result<&'a Value, &'a Value>),
}

impl<Purpose> Client<Purpose> {
    pub fn new() -> Self {
        Client { last_id: 0, open: HashMap::new() }
    }

    pub fn request(&mut self, purpose: Purpose, method: &str, params: Value, out: &mut Reports) {
        self.last_id += 1;
        self.open.insert(self.last_id, purpose);
        let mut frame = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method});
        frame["params"] = params;
        out.send(frame);
    }

    /// `None` for a frame that is no message, or that answers nothing.
    pub fn classify<'a>(
        &mut self,
        frame: &'a Value,
        out: &mut Reports,
    ) -> Option<Incoming<'a, Purpose>> {
        let params = &frame["params"];
        match (frame["method"].as_str(), &frame["id"]) {
            (Some(method), Value::Null) => Some(Incoming::Notification { method, params }),
            (Some(method), id) => Some(Incoming::Request { id, method, params }),
            // It may be about any frame of ours, so it ends nothing; but it may explain a wait.
            (None, Value::Null) if frame["error"].is_object() => {
                let cause = describe(&frame["error"]);
                out.notice(Level::Warning, format!("the agent could not read a frame: {cause}"));
                None
            }
            (None, id) => {
                let outcome = match &frame["error"] {
                    Value::Null => Ok(frame.get("result")?),
                    error => Err(error),
                };
                Some(Incoming::Reply(self.open.remove(&id.as_u64()?)?, outcome))
            }
        }
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn result(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn unsupported(id: &Value, method: &str) -> Value {
    let error = json!({"code": -32601, "message": format!("agent-pipe does not offer {method}")});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

/// An error's message and details. Agents pass on a model's raw JSON body as the message.
pub fn describe(error: &Value) -> String {
    let body: Value = serde_json::from_str(error["message"].text()).unwrap_or_default();
    let message = body["error"]["message"].string().or_else(|| error["message"].string());
    let message = message.unwrap_or_else(|| error.to_string());
    let details = [&error["data"]["details"], &error["data"], &error["additionalDetails"]];
    match details.into_iter().find_map(Value::string) {
        Some(details) => format!("{message}: {details}"),
        None => message,
    }
}
