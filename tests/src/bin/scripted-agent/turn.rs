//! One prompt, obeyed line by line.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use serde_json::{Value, json};

use crate::tools::Tool;
use crate::wire::Wire;

/// What lasts from one prompt to the next.
#[derive(Default)]
pub struct Memory {
    pub prompts: u64,
    pub setup: Value,
    pub next: VecDeque<String>,
}

pub struct Turn<'a> {
    wire: &'a mut Wire,
    memory: &'a mut Memory,
    calls: u64,
    cancelled: bool,
    /// What to say at the end, unless something else is said first.
    closing: Option<String>,
}

impl<'a> Turn<'a> {
    pub fn new(wire: &'a mut Wire, memory: &'a mut Memory) -> Self {
        Turn { wire, memory, calls: 0, cancelled: false, closing: Some("ok".into()) }
    }

    /// The prompt's result, or its error.
    pub fn obey(mut self, prompt: &str) -> Result<Value, Value> {
        let mut lines = prompt.lines().map(|l| l.split_once(' ').unwrap_or((l, ""))).peekable();
        while let Some((verb, rest)) = lines.next().filter(|_| !self.cancelled) {
            match (verb, rest, rest.parse::<u64>()) {
                ("say", ..) => rest.split_inclusive(' ').for_each(|word| self.say(word)),
                ("think", ..) => {
                    self.wire.chunk("agent_thought_chunk", rest);
                    self.closing = Some("done".into());
                }
                ("slow", _, Ok(count)) => self.slow(count),
                ("flood", _, Ok(count)) => (0..count).for_each(|n| self.say(&format!("{n} "))),
                ("big", _, Ok(size)) => self.say(&"x".repeat(size as usize)),
                ("pause", _, Ok(ms)) => drop(self.listen(Some(Duration::from_millis(ms)))),
                ("history", "", _) => self.say(&self.memory.prompts.to_string()),
                ("echo", "", _) => self.say(prompt),
                ("setup", "", _) => self.say(&self.memory.setup.to_string()),
                ("next", ..) => self.memory.next.push_back(rest.into()),
                ("cost", ..) => {
                    let cost = json!({"amount": rest.parse::<f64>().ok(), "currency": "USD"});
                    self.wire.update("usage_update", json!({"used": 1, "size": 2, "cost": cost}));
                }
                ("unasked", ..) => {
                    if let Some(tool) =
                        rest.split_once(' ').and_then(|(v, rest)| Tool::parse(v, rest))
                    {
                        let (id, _) = self.announce(&tool);
                        self.finish_call(&id, tool.perform());
                    }
                }
                ("hang", "", _) => {
                    while !self.cancelled {
                        self.listen(None);
                    }
                }
                ("freeze", "", _) => loop {
                    self.wire.flush();
                    std::thread::park();
                },
                ("fail", "", _) => return Err(json!({"code": 400, "message": "scripted failure"})),
                ("fail", ..) => return Err(json!({"code": 400, "message": rest})),
                ("stop", ..) => return Ok(json!({"stopReason": rest})),
                ("exit", _, Ok(status)) => {
                    self.wire.flush();
                    std::process::exit(status as i32);
                }
                ("raw", ..) => self.wire.send(&rest),
                ("together", "", _) => {
                    let mut tools = Vec::new();
                    while let Some(tool) = lines.peek().and_then(|(v, rest)| Tool::parse(v, rest)) {
                        tools.push(tool);
                        lines.next();
                    }
                    self.call(tools);
                }
                _ => self.call(Tool::parse(verb, rest)),
            }
        }
        if self.cancelled {
            return Ok(json!({"stopReason": "cancelled"}));
        }
        if let Some(closing) = self.closing.take() {
            self.say(&closing);
        }
        let usage = json!({"inputTokens": 10, "outputTokens": 5, "totalTokens": 15});
        Ok(json!({"stopReason": "end_turn", "usage": usage}))
    }

    fn say(&mut self, text: &str) {
        self.closing = None;
        self.wire.chunk("agent_message_chunk", text);
    }

    fn slow(&mut self, count: u64) {
        for n in 0..count {
            if self.cancelled {
                return;
            }
            self.say(&format!("{n} "));
            self.listen(Some(Duration::from_millis(200)));
        }
    }

    fn listen(&mut self, limit: Option<Duration>) -> Value {
        let frame = self.wire.receive(limit).unwrap_or_default();
        self.cancelled |= frame["method"] == "session/cancel";
        frame
    }

    /// Asks about every call, then performs each as its answer comes. As in Gemini CLI, a
    /// cancelled turn stays open until all have been answered.
    fn call<'t>(&mut self, tools: impl IntoIterator<Item = Tool<'t>>) {
        let mut open = HashMap::new();
        for tool in tools {
            let (id, call) = self.announce(&tool);
            let options = json!([
                {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
                {"optionId": "once", "name": "Allow", "kind": "allow_once"},
                {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
            ]);
            let params = json!({"toolCall": call, "options": options});
            open.insert(self.wire.request("session/request_permission", params), (id, tool));
        }
        while !open.is_empty() {
            let frame = self.listen(None);
            let request = frame["id"].as_u64().filter(|_| frame.get("method").is_none());
            let Some((id, tool)) = request.and_then(|id| open.remove(&id)) else { continue };
            let result = match frame["result"]["outcome"]["optionId"].as_str() {
                Some("once" | "always") if !self.cancelled => tool.perform(),
                _ => Err("not allowed".into()),
            };
            self.finish_call(&id, result);
        }
    }

    fn announce(&mut self, tool: &Tool) -> (String, Value) {
        self.calls += 1;
        let id = format!("call-{}-{}", self.memory.prompts, self.calls);
        let call = tool.describe(&id);
        self.wire.update("tool_call", call.clone());
        (id, call)
    }

    fn finish_call(&mut self, id: &str, result: Result<String, String>) {
        let status = if result.is_ok() { "completed" } else { "failed" };
        let output = result.unwrap_or_else(|error| error);
        let content = json!([{"type": "content", "content": {"type": "text", "text": output}}]);
        let update = json!({"toolCallId": id, "status": status, "content": content});
        self.wire.update("tool_call_update", update);
        self.closing = Some(format!("tool said: {}", output.trim()));
    }
}
