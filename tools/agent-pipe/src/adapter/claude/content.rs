//! The text, thinking and tool calls of one Claude Code turn.
//!
//! Each block comes as deltas and then again whole, or else only whole.

use hf_events::{MessageStatus, ToolCall, ToolFinished, ToolKind, ToolStatus};
use serde_json::Value;

use crate::adapter::reading::{Lenient, search_paths};
use crate::adapter::{Report, Reports};
use crate::history;

#[derive(Default)]
pub struct Content {
    /// The model's message that is streaming, or was last.
    message: Value,
    /// The index of its last block that had text or thinking.
    last_block: Option<u64>,
    /// The model gave a reason for stopping, so the message is whole.
    stopped: bool,
    block_streamed: bool,
    spoken: bool,
}

impl Content {
    pub fn has_spoken(&self) -> bool {
        self.spoken
    }

    pub fn frame(&mut self, frame: &Value, out: &mut Reports) {
        // A subagent's words are not the answer, but its calls are shown.
        let from_subagent = !frame["parent_tool_use_id"].is_null();
        let blocks = frame["message"]["content"].items();
        match frame["type"].text() {
            "stream_event" if !from_subagent => self.stream(frame, out),
            "assistant" => {
                if !from_subagent {
                    self.whole_blocks(frame, blocks, out);
                }
                for block in blocks.iter().filter(|block| block["type"] == "tool_use") {
                    out.push(Report::ToolStarted(call(
                        &block["id"],
                        &block["name"],
                        &block["input"],
                    )));
                }
            }
            "user" => {
                let results = blocks.iter().filter(|block| block["type"] == "tool_result");
                results.for_each(|block| out.push(Report::ToolFinished(outcome(block))));
            }
            _ => {}
        }
    }

    fn stream(&mut self, frame: &Value, out: &mut Reports) {
        let event = &frame["event"];
        match event["type"].text() {
            "message_start" => {
                let message = event["message"]["id"].clone();
                *self = Content { message, spoken: self.spoken, ..Content::default() };
            }
            "content_block_start" => self.block_streamed = false,
            "content_block_delta" if self.words(&event["delta"], out) => {
                self.block_streamed = true;
                self.last_block = event["index"].as_u64();
            }
            "message_delta" => self.stopped = event["delta"]["stop_reason"].is_string(),
            "message_stop" => {
                out.end_message(match frame["abandoned_blocks"]["from_block_index"].as_u64() {
                    Some(from) if Some(from) <= self.last_block => MessageStatus::Abandoned,
                    None if !self.stopped => MessageStatus::Cut,
                    _ => MessageStatus::Complete,
                })
            }
            _ => {}
        }
    }

    fn whole_blocks(&mut self, frame: &Value, blocks: &[Value], out: &mut Reports) {
        let streamed = frame["message"]["id"] == self.message;
        if !(streamed && self.block_streamed) {
            blocks.iter().for_each(|block| _ = self.words(block, out));
        }
        if frame["aborted"] == true {
            out.end_message(MessageStatus::Cut);
        } else if !streamed || blocks.iter().any(|block| block["type"] == "tool_use") {
            out.end_message(MessageStatus::Complete);
        }
    }

    /// Reports the text or thinking in a block or a delta. False if it is neither.
    fn words(&mut self, part: &Value, out: &mut Reports) -> bool {
        match part["type"].text() {
            "text" | "text_delta" => {
                self.spoken = true;
                out.push(Report::Text(part["text"].text().into()));
            }
            "thinking" | "thinking_delta" => {
                out.push(Report::Thinking(part["thinking"].text().into()))
            }
            _ => return false,
        }
        true
    }
}

pub fn call(id: &Value, tool: &Value, input: &Value) -> ToolCall {
    let call = ToolCall {
        call: id.text().into(),
        tool: tool.text().into(),
        input: input.clone().into(),
        ..ToolCall::default()
    };
    let path = |key: &str| input[key].string().into_iter().collect();
    let (kind, paths) = match tool.text() {
        "Bash" | "Monitor" => {
            return ToolCall { kind: ToolKind::Run, command: input["command"].string(), ..call };
        }
        "WebFetch" => {
            return ToolCall { kind: ToolKind::Fetch, url: input["url"].string(), ..call };
        }
        "Read" => (ToolKind::Read, path("file_path")),
        "Glob" => (ToolKind::Read, search_paths(&input["path"], [&input["pattern"]])),
        "Grep" => (ToolKind::Read, search_paths(&input["path"], [&input["glob"]])),
        "Write" | "Edit" | "MultiEdit" => (ToolKind::Write, path("file_path")),
        "NotebookEdit" => (ToolKind::Write, path("notebook_path")),
        _ => return call,
    };
    ToolCall { kind, paths, ..call }
}

fn outcome(result: &Value) -> ToolFinished {
    let output = history::text_of(&result["content"]);
    let failed = result["is_error"] == true;
    let first_line = output.lines().next().filter(|_| failed);
    ToolFinished {
        call: result["tool_use_id"].text().into(),
        status: if failed { ToolStatus::Error } else { ToolStatus::Ok },
        exit_code: first_line.and_then(|line| line.strip_prefix("Exit code ")?.parse().ok()),
        output: Some(output),
        ..ToolFinished::default()
    }
}
