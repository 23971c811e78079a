//! Events, in the terms of ACP.

use std::path::Path;

use hf_base::text;
use hf_events::{
    Decision, Event, MessageStatus, Raw, Reason, ToolCall, ToolKind, ToolStatus, TurnFinished,
    TurnStatus,
};
use hf_render::markdown;
use serde::Serialize;
use serde_json::{Value, json};

use super::rpc::{ErrorCode, RpcError};
use crate::flags::TOOL;

/// ACP has no way to take text back.
const TAKEN_BACK: &str = "\n\n[The agent took back the text above.]\n\n";

/// The `update` of a `session/update`.
#[derive(Serialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk(ServedChunk),
    AgentThoughtChunk(ServedChunk),
    ToolCall(ServedCall),
    #[serde(rename = "tool_call_update")]
    CallChange(ServedCall),
}

/// A piece of a message or of a thought.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServedChunk {
    content: Value,
    message_id: String,
}

/// A tool call, or what has changed in one.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServedCall {
    tool_call_id: String,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_input: Option<Raw>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    locations: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Vec<Value>>,
}

impl ServedCall {
    /// A call that has not run yet. Its relative paths start from `folder`.
    pub fn pending(call: &ToolCall, folder: &Path) -> ServedCall {
        let paths = (!call.paths.is_empty()).then(|| call.paths.join(" "));
        let (kind, title) = match call.kind {
            ToolKind::Run => ("execute", call.command.clone()),
            ToolKind::Read => ("read", paths.map(|paths| format!("Read {paths}"))),
            ToolKind::Write => ("edit", paths.map(|paths| format!("Write {paths}"))),
            ToolKind::Fetch => ("fetch", call.url.as_ref().map(|url| format!("Fetch {url}"))),
            ToolKind::Other => ("other", None),
        };
        ServedCall {
            tool_call_id: call.call.clone(),
            status: "pending",
            title: Some(text::one_line(title.as_ref().unwrap_or(&call.tool)).into_owned()),
            kind: Some(kind),
            raw_input: Some(input(call)),
            locations: call
                .paths
                .iter()
                .map(|path| json!({"path": folder.join(path).to_string_lossy()}))
                .collect(),
            content: None,
        }
    }

    /// A call of which only an id could be read.
    pub fn unknown(id: &str) -> ServedCall {
        ServedCall { tool_call_id: id.into(), status: "pending", ..ServedCall::default() }
    }

    /// Adds text that a client shows as it is, though it renders Markdown.
    pub fn showing(self, words: &str) -> ServedCall {
        self.with_text(&markdown::block(words.trim()))
    }

    /// Its `toolCallId`.
    pub fn id(&self) -> &str {
        &self.tool_call_id
    }

    /// Whether nothing more will be said of it.
    pub fn is_over(&self) -> bool {
        matches!(self.status, "completed" | "failed")
    }

    /// Puts `diffs` before its other content. New content replaces all that the client had.
    pub fn add_diffs(&mut self, diffs: &[Value]) {
        if !diffs.is_empty() {
            self.content.get_or_insert_default().splice(..0, diffs.iter().cloned());
        }
    }

    fn with_text(self, words: &str) -> ServedCall {
        ServedCall {
            content: Some(vec![json!({"type": "content", "content": text_block(words)})]),
            ..self
        }
    }
}

/// The agent's own input, with the command or the URL as the policy saw it, where clients look.
fn input(call: &ToolCall) -> Raw {
    let Some((key, value)) = call
        .command
        .as_ref()
        .map(|command| ("command", command))
        .or(call.url.as_ref().map(|url| ("url", url)))
    else {
        return call.input.clone();
    };
    let value = hf_base::json::quote(value);
    Raw::from_text(hf_base::json::with_member(call.input.text(), key, Some(&value)))
}

fn text_block(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

/// What a client is told of `event`, if anything. `call_of` gives the call of a request.
pub fn update(
    event: &Event,
    folder: &Path,
    call_of: impl FnOnce(&str) -> Option<String>,
) -> Option<Update> {
    let chunk = |words: &str, message: &str| ServedChunk {
        content: text_block(words),
        message_id: message.into(),
    };
    let change =
        |call: String, status| ServedCall { tool_call_id: call, status, ..ServedCall::default() };
    Some(match event {
        Event::TextDelta(delta) => Update::AgentMessageChunk(chunk(&delta.text, &delta.message)),
        Event::ThinkingDelta(delta) => {
            Update::AgentThoughtChunk(chunk(&delta.text, &format!("{}-thought", delta.message)))
        }
        Event::MessageFinished(end)
            if end.status == MessageStatus::Abandoned && !end.text.is_empty() =>
        {
            Update::AgentMessageChunk(chunk(TAKEN_BACK, &end.message))
        }
        Event::ToolStarted(call) => Update::ToolCall(ServedCall::pending(call, folder)),
        Event::PermissionResolved(resolved) => {
            let call = call_of(&resolved.id)?;
            Update::CallChange(match (resolved.decision, &resolved.reason) {
                (Decision::Allow, _) => change(call, "in_progress"),
                (_, Some(reason)) => change(call, "pending").showing(reason),
                (_, None) => return None,
            })
        }
        Event::ToolFinished(end) => {
            let status = if end.status == ToolStatus::Ok { "completed" } else { "failed" };
            let call = change(end.call.clone(), status);
            Update::CallChange(match (end.status, &end.output) {
                // The reason, which the call shows already, says more.
                (ToolStatus::Denied, _) => call,
                (ToolStatus::Unknown, None) => {
                    call.with_text("The turn ended with no word of this call.")
                }
                (_, output) => call.with_text(output.as_deref().unwrap_or_default()),
            })
        }
        _ => return None,
    })
}

/// The reply to the prompt of a turn that has finished. Only a completed one is `end_turn`.
pub fn outcome(turn: &TurnFinished, was_cancelled: bool) -> Result<Value, RpcError> {
    let mut about =
        json!({"status": turn.status, "reason": turn.reason, "retry_at": turn.retry_at});
    let stop_reason = match (turn.status, turn.reason) {
        // The protocol demands it, however the turn ended.
        _ if was_cancelled => "cancelled",
        (TurnStatus::Completed, _) => "end_turn",
        (TurnStatus::Failed, Some(Reason::Context | Reason::MaxTotalTokens)) => "max_tokens",
        (TurnStatus::Failed, Some(Reason::MaxSteps)) => "max_turn_requests",
        (TurnStatus::Failed, Some(Reason::Refusal)) => "refusal",
        (_, reason) => {
            let message = turn.error.as_deref().unwrap_or("the turn did not complete");
            return Err(RpcError::new(ErrorCode::of(reason), message).with_data(about));
        }
    };
    let mut result = json!({"stopReason": stop_reason});
    if !matches!(turn.status, TurnStatus::Completed | TurnStatus::Interrupted) {
        about["error"] = json!(turn.error);
        result["_meta"] = json!({TOOL: about});
    }
    if let Some(usage) = turn.usage
        && let (Some(input), Some(output)) = (usage.input_tokens, usage.output_tokens)
    {
        result["usage"] = json!({
            "totalTokens": input.saturating_add(output),
            "inputTokens": input,
            "outputTokens": output,
            "cachedReadTokens": usage.cached_tokens,
        });
    }
    Ok(result)
}
