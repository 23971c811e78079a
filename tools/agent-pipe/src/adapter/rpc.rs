//! The client's side of JSON-RPC, for Codex and ACP. Frames and ids are read by `hf_rpc`.

use std::borrow::Cow;
use std::collections::HashMap;

use hf_base::{Json, json};
use hf_events::{Level, Raw};
use hf_rpc::{Envelope, Frame, Id, Kind};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::reading::{Lenient, tree};
use super::report::{Report, Reports};

/// Remembers the purpose of each open request.
pub struct RpcClient<Purpose> {
    last_id: i64,
    open: HashMap<Id, Purpose>,
}

/// A frame from the agent. Missing `params` are `null`.
pub enum Incoming<'a, Purpose> {
    /// The agent's own request, whose id may equal one of ours.
    Request {
        id: Json<'a>,
        method: Cow<'a, str>,
        params: Json<'a>,
    },
    Notification {
        method: Cow<'a, str>,
        params: Json<'a>,
    },
    /// The result, or the error.
    Reply(Purpose, Result<Json<'a>, Json<'a>>),
}

impl<Purpose> RpcClient<Purpose> {
    /// A client whose ids count from 1.
    pub fn new() -> Self {
        RpcClient { last_id: 0, open: HashMap::new() }
    }

    /// Sends a request, whose reply comes back with `purpose`.
    pub fn request(
        &mut self,
        purpose: Purpose,
        method: &str,
        params: impl Serialize,
        out: &mut Reports,
    ) {
        self.last_id += 1;
        self.open.insert(Id::Integer(self.last_id), purpose);
        out.send(self.newest(method, params));
    }

    /// The frame of the newest request, given its method and `params`.
    pub fn newest(&self, method: &str, params: impl Serialize) -> Raw {
        Raw::from_text(Envelope::JsonRpc.request(
            self.last_id,
            method,
            Some(Raw::of(&params).text()),
        ))
    }

    /// `None` for a frame that is no message, or that answers nothing. Where a request of ours
    /// can no longer expect an answer, it reports the session as lost.
    pub fn classify<'a>(
        &mut self,
        whole: Json<'a>,
        out: &mut Reports,
    ) -> Option<Incoming<'a, Purpose>> {
        let keys = ["id", "method", "result", "error", "ok", "params"];
        let [id, method, result, error, ok, params] = json::members(whole.raw(), keys).ok()?;
        let frame = Frame::from_members(whole.raw(), [id, method, result, error, ok]);
        let params = params.unwrap_or(Json::from(RawValue::NULL));
        match frame.kind() {
            Kind::Request => Some(Incoming::Request { id: id?, method: method?.text(), params }),
            Kind::Notification => Some(Incoming::Notification { method: method?.text(), params }),
            Kind::Reply if frame.is_anonymous_error() => {
                let cause = describe(&tree(frame.error?));
                let message = format!("the agent could not read a frame: {cause}");
                if self.open.is_empty() {
                    out.notice(Level::Warning, message);
                } else {
                    out.push(Report::Lost(message));
                }
                None
            }
            Kind::Reply => {
                let purpose = self.open.remove(&Id::of(id?))?;
                Some(Incoming::Reply(
                    purpose,
                    frame.error.map_or(result.map(Ok), |e| Some(Err(e)))?,
                ))
            }
            Kind::Other => {
                self.open.remove(&Id::of(id?))?;
                out.push(Report::Lost("the agent's reply has no result and no error".into()));
                None
            }
        }
    }
}

/// A notification to send.
pub fn notification(method: &str, params: impl Serialize) -> Raw {
    Raw::from_text(Envelope::JsonRpc.notification(method, Some(Raw::of(&params).text())))
}

/// The answer to the agent's request `id`.
pub fn result(id: &Raw, result: impl Serialize) -> Raw {
    Raw::from_text(Envelope::JsonRpc.result(id, Raw::of(&result).text()))
}

/// The error for a request that this client does not serve.
pub fn unsupported(id: &Raw, method: &str) -> Raw {
    let message = format!("agent-pipe does not offer {method}");
    Raw::from_text(Envelope::JsonRpc.error(id, -32601, &message, None))
}

/// An error's message and its cause. Agents pass on a model's raw JSON body as the message, or
/// say only "Internal error" and keep the cause in `data`.
pub fn describe(error: &Value) -> String {
    let body: Value = serde_json::from_str(error["message"].text()).unwrap_or_default();
    let message = body["error"]["message"].string().or_else(|| error["message"].string());
    let Some(message) = message else { return error.to_string() };
    let data = &error["data"];
    let places = [
        &data["details"],
        &data["message"],
        &data["error"]["message"],
        &data["error"],
        data,
        &error["additionalDetails"],
    ];
    let whole =
        || Some(data.to_string()).filter(|data| !["null", "{}", "[]", "\"\""].contains(&&**data));
    match places.into_iter().find_map(Value::string).or_else(whole) {
        Some(cause) if !message.contains(&cause) => {
            format!("{message}: {}", hf_base::text::excerpt(&cause, 2000))
        }
        _ => message,
    }
}
