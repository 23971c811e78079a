//! The items of one Codex turn, as they start and complete.

use std::collections::HashMap;

use hf_events::{MessageStatus, ToolCall, Usage};
use serde_json::Value;

use super::items;
use crate::adapter::reading::Lenient;
use crate::adapter::{Report, Reports};
use crate::history;

#[derive(Default)]
pub struct Turn {
    pub id: Option<String>,
    /// Until `turn/started` Codex refuses an interrupt, so orders wait.
    pub started: bool,
    pub waiting_steers: Vec<String>,
    pub interrupted: bool,
    prompt_echoed: bool,
    in_message: bool,
    /// The open calls. A request to change files names one of these, and no path.
    pub calls: HashMap<String, ToolCall>,
    pub usage: Option<Usage>,
}

impl Turn {
    pub fn item(&mut self, method: &str, item: &Value, out: &mut Reports) {
        match (item["type"].text(), method == "item/started") {
            ("userMessage", true) => {
                self.cut_message(out);
                if std::mem::replace(&mut self.prompt_echoed, true) {
                    let text = history::text_of(&item["content"]);
                    out.push(Report::Steered { text, delivered: true });
                }
            }
            ("agentMessage", true) => {
                // Nothing interrupted the last one, so the model's stream broke and starts over.
                if std::mem::replace(&mut self.in_message, true) {
                    out.end_message(MessageStatus::Abandoned);
                }
            }
            ("agentMessage", false) => {
                self.in_message = false;
                let whole = item["text"].string();
                out.push(Report::MessageEnded { status: MessageStatus::Complete, whole });
            }
            _ => self.tool_item(method, item, out),
        }
    }

    pub fn tool_item(&mut self, method: &str, item: &Value, out: &mut Reports) {
        let Some(call) = items::call(item) else { return };
        if !self.in_message {
            out.end_message(MessageStatus::Complete);
        }
        out.push(Report::ToolStarted(call.clone()));
        if method == "item/completed" {
            self.calls.remove(&call.call);
            out.push(Report::ToolFinished(items::outcome(item)));
        } else {
            self.calls.insert(call.call.clone(), call);
        }
    }

    /// A message that a steer or an interrupt cuts off never gets `item/completed`.
    pub fn cut_message(&mut self, out: &mut Reports) {
        if std::mem::take(&mut self.in_message) {
            out.end_message(MessageStatus::Cut);
        }
    }

    /// Adds one model call. The thread's `total` also holds every earlier turn.
    pub fn count(&mut self, call: &Value) {
        let usage = self.usage.get_or_insert_default();
        for (sum, name) in [
            (&mut usage.input_tokens, "inputTokens"),
            (&mut usage.output_tokens, "outputTokens"),
            (&mut usage.cached_tokens, "cachedInputTokens"),
        ] {
            *sum = Some(sum.unwrap_or(0).saturating_add(call[name].as_u64().unwrap_or(0)));
        }
    }
}
