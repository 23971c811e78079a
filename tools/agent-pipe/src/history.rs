//! The history file: a conversation as a JSON array of OpenAI chat messages.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Json, Result, Status, files};
use hf_events::{Event, InterjectionStatus, MessageStatus, ToolCall, TurnStatus};
use serde_json::{Value, json};

use crate::ids;

/// The messages in `path`. With `may_be_missing`, no file is no messages.
pub fn load(path: &Path, may_be_missing: bool) -> Result<Vec<Value>> {
    if may_be_missing && !path.exists() {
        return Ok(Vec::new());
    }
    parse(path, &files::read_text(path)?)
}

fn parse(path: &Path, text: &str) -> Result<Vec<Value>> {
    let unusable = |cause: &dyn std::fmt::Display| {
        let path = path.display();
        Failure::usage(format_args!("{path} is not a JSON array of messages: {cause}"))
    };
    let messages = match serde_json::from_str(&hf_base::json::mended(text))
        .map_err(|error| unusable(&error))?
    {
        Value::Array(messages) => messages,
        _ => return Err(unusable(&"it does not begin with [")),
    };
    let is_message = |message: &Value| {
        message["role"].is_string()
            && matches!(message["content"], Value::String(_) | Value::Array(_) | Value::Null)
    };
    match messages.iter().position(|message| !is_message(message)) {
        Some(at) => Err(unusable(&format_args!(
            r#"item {} needs a "role", and text or parts as its "content""#,
            at + 1
        ))),
        None => Ok(messages),
    }
}

/// The text of a content member, which is a string or an array of parts.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

/// The conversation as text to put before a prompt, for an agent that cannot be given messages.
pub fn recap(messages: &[Value]) -> Option<String> {
    let lines = messages.iter().map(|message| {
        let mut line = json!({"role": message["role"], "content": text_of(&message["content"])});
        for key in ["tool_calls", "tool_call_id"].into_iter().filter(|key| !message[key].is_null())
        {
            line[key] = message[key].clone();
        }
        // As escapes, no agent takes these for a file to send or for the closing tag.
        line.to_string().replace('@', r"\u0040").replace("</", r"<\/") + "\n"
    });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| {
        format!(
            "Our conversation so far is below, one JSON message on each line. Its tool calls have \
             been made already. Carry on from it, and answer only what follows it.\n\
             <conversation>\n{lines}</conversation>"
        )
    })
}

/// Watches the events, and adds each completed turn to the file.
pub struct Recorder {
    path: PathBuf,
    turn: Vec<Value>,
    open_calls: HashMap<String, ToolCall>,
}

impl Recorder {
    /// Fails now, before any work is done, if the file could never be replaced.
    pub fn new(path: &Path) -> Result<Self> {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path));
        let probe =
            target.and_then(|target| tempfile::tempfile_in(target.parent().unwrap_or(&target)));
        probe.map_err(|error| cannot_save(path, error).with_status(Status::Usage))?;
        Ok(Recorder { path: path.to_owned(), turn: Vec::new(), open_calls: HashMap::new() })
    }

    pub fn observe(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::TurnStarted(turn) => self.turn = vec![said("user", &turn.prompt)],
            Event::Interjection(steer) if steer.status == InterjectionStatus::Delivered => {
                self.turn.push(said("user", &steer.text));
            }
            Event::MessageFinished(message)
                if message.status != MessageStatus::Abandoned && !message.text.is_empty() =>
            {
                self.turn.push(said("assistant", &message.text));
            }
            Event::ToolStarted(call) => _ = self.open_calls.insert(call.call.clone(), call.clone()),
            // Written as a pair, since a result must come straight after its call.
            Event::ToolFinished(result)
                if let Some(call) = self.open_calls.remove(&result.call) =>
            {
                let id = format!("call_{}", ids::token());
                let function =
                    json!({"name": function_name(&call.tool), "arguments": arguments(&call)});
                let calls = json!([{"id": id, "type": "function", "function": function}]);
                let output =
                    result.output.as_ref().map_or(json!(result.status), |text| json!(text));
                self.turn.push(json!({"role": "assistant", "content": null, "tool_calls": calls}));
                self.turn.push(json!({"role": "tool", "tool_call_id": id, "content": output}));
            }
            Event::TurnFinished(turn) if turn.status == TurnStatus::Completed => {
                let messages = std::mem::take(&mut self.turn);
                return self.append(&messages).map_err(|error| cannot_save(&self.path, error));
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads the file afresh, and keeps its text as it is up to the closing bracket.
    fn append(&self, messages: &[Value]) -> Result<(), Box<dyn std::error::Error>> {
        let old = if self.path.exists() { files::read_text(&self.path)? } else { "[]".into() };
        let kept = Some(&old).filter(|old| Json::parse(old).is_ok_and(Json::is_array));
        let kept = kept.and_then(|old| old.trim_end().strip_suffix(']'));
        let mut text = kept.ok_or("it is no longer a JSON array")?.trim_end().to_owned();
        for message in messages {
            text += if text.ends_with('[') { "\n  " } else { ",\n  " };
            text += &message.to_string();
        }
        text += "\n]\n";
        Ok(files::replace(&self.path, text.as_bytes(), files::PRIVATE)?)
    }
}

fn cannot_save(path: &Path, cause: impl std::fmt::Display) -> Failure {
    let message = format_args!("cannot save the history in {}: {cause}", path.display());
    Failure::new(Status::BadData, Code::WriteFailed, message)
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// Model APIs refuse a name with other characters, or more of them.
fn function_name(tool: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if tool.is_empty() { "tool".into() } else { tool.chars().take(64).map(allowed).collect() }
}

fn arguments(call: &ToolCall) -> String {
    if call.input.json().is_object() {
        call.input.to_string()
    } else {
        format!(r#"{{"input":{}}}"#, call.input)
    }
}
