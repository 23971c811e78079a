//! The text, thinking and tool calls of one Claude Code turn.
//!
//! Each block comes as deltas and then again whole, or else only whole. A message that reaches the
//! limit of output tokens is continued in the next one, and the answer is then both.

use std::collections::HashSet;

use hf_calls::Subject;
use hf_events::{Level, MessageStatus, Raw, ToolCall, ToolFinished, ToolStatus};

use super::frames::{Block, Message, Said, Streamed, Tokens};
use crate::adapter::reading::decode;
use crate::adapter::{Report, Reports};
use crate::history;

/// The tool through which Claude Code takes an answer that has a schema. It has no effect.
pub const STRUCTURED_OUTPUT: &str = "StructuredOutput";

/// How far the model's current message has come.
#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    /// The model has given no reason for stopping.
    #[default]
    Open,
    /// It reached a limit of tokens, and the next message goes on from there.
    AtLimit,
    Whole,
}

/// What has been said and used in a turn so far.
#[derive(Default)]
pub struct TurnContent {
    /// The id of the model's message that is streaming, or was last.
    message: Option<String>,
    progress: Progress,
    /// The index of its last block that had text or thinking.
    last_block: Option<u64>,
    /// Its current block came as deltas.
    is_block_streamed: bool,
    /// Its text, and that of the messages which it continues.
    text: String,
    continued: String,
    has_spoken: bool,
    /// The tokens of the current message, and of all before it.
    tokens: Tokens,
    earlier_tokens: Tokens,
    /// A subagent's messages are not streamed, and each block repeats the count.
    counted_message: Option<String>,
    /// The calls that Claude Code's own rules refused.
    refused: HashSet<String>,
    /// The types of block that a notice has named.
    unknown: HashSet<String>,
}

impl TurnContent {
    /// Whether any text of the answer has been reported.
    pub fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    /// Whether the last message stops short at a limit of tokens.
    pub fn is_cut(&self) -> bool {
        self.progress == Progress::AtLimit
    }

    /// The answer, if it spans several messages.
    pub fn joined_answer(&self) -> Option<String> {
        (!self.continued.is_empty()).then(|| format!("{}{}", self.continued, self.text))
    }

    /// Notes that this call's error will be a refusal, and no sign that it ran.
    pub fn refused(&mut self, call: String) {
        self.refused.insert(call);
    }

    /// Takes a `stream_event`.
    pub fn streamed(&mut self, frame: Streamed, out: &mut Reports) {
        if frame.parent_tool_use_id.is_some() {
            return;
        }
        let event = frame.event;
        match (event.kind.as_str(), event.message, event.delta) {
            ("message_start", Some(message), _) => self.begin(&message),
            ("content_block_start", ..) => self.is_block_streamed = false,
            ("content_block_delta", _, Some(delta)) => {
                let has_words = self.words(delta, out);
                self.is_block_streamed |= has_words;
                if has_words {
                    self.last_block = event.index;
                }
            }
            ("message_delta", _, delta) => {
                self.stop(delta.and_then(|delta| delta.stop_reason).as_deref());
                self.tokens = self.tokens.updated(event.usage.unwrap_or_default());
                self.report_usage(out);
            }
            ("message_stop", ..) => {
                let abandoned = frame.abandoned_blocks.and_then(|blocks| blocks.from_block_index);
                out.end_message(match abandoned {
                    Some(_) if abandoned <= self.last_block => MessageStatus::Abandoned,
                    None if self.progress == Progress::Open => MessageStatus::Cut,
                    _ => MessageStatus::Complete,
                });
            }
            _ => {}
        }
    }

    /// Takes an `assistant` frame. A subagent's words are not the answer, but its calls are shown.
    pub fn assistant(&mut self, frame: Said, out: &mut Reports) {
        let is_subagent = frame.parent_tool_use_id.is_some();
        let is_streamed = frame.message.id.is_some() && frame.message.id == self.message;
        if is_subagent {
            self.count_subagent(&frame.message, out);
        } else if !is_streamed && (frame.message.id.is_none() || !self.is_counted(&frame.message)) {
            self.begin(&frame.message);
            self.counted_message = self.message.take();
            self.stop(frame.message.stop_reason.as_deref().or(Some("end_turn")));
        }
        let is_repeated = is_streamed && self.is_block_streamed;
        let mut calls = Vec::new();
        for block in blocks(&frame.message, out) {
            match block.kind.as_str() {
                "tool_use" => calls.push(block),
                "text" | "thinking" if !is_subagent && !is_repeated => _ = self.words(block, out),
                "text" | "thinking" | "redacted_thinking" => {}
                _ => self.not_understood(block.kind, out),
            }
        }
        match frame.aborted {
            _ if is_subagent => {}
            Some(true) => out.end_message(MessageStatus::Cut),
            _ if !is_streamed || !calls.is_empty() => out.end_message(MessageStatus::Complete),
            _ => {}
        }
        for Block { id, name, input, .. } in calls {
            if name != STRUCTURED_OUTPUT {
                out.push(Report::ToolStarted(describe(id, name, input.unwrap_or_default())));
            }
        }
    }

    /// Takes a `user` frame, and returns the calls that it ends.
    pub fn results(&mut self, frame: &Said, out: &mut Reports) -> Vec<ToolFinished> {
        let results = blocks(&frame.message, out).into_iter().filter(|b| b.kind == "tool_result");
        results.map(|result| self.outcome(result)).collect()
    }

    fn begin(&mut self, message: &Message) {
        match self.progress {
            Progress::AtLimit => self.continued.push_str(&self.text),
            Progress::Whole => self.continued.clear(),
            // The stream broke, and this message stands for that one.
            Progress::Open => {}
        }
        self.text.clear();
        self.message.clone_from(&message.id);
        (self.progress, self.last_block, self.is_block_streamed) = (Progress::Open, None, false);
        self.earlier_tokens = self.earlier_tokens.plus(self.tokens);
        self.tokens = message.usage.unwrap_or_default();
    }

    fn stop(&mut self, reason: Option<&str>) {
        self.progress = match reason {
            None => Progress::Open,
            Some("max_tokens" | "model_context_window_exceeded") => Progress::AtLimit,
            Some(_) => Progress::Whole,
        };
    }

    /// Reports the text or thinking in a block or a delta. False if it is neither.
    fn words(&mut self, part: Block, out: &mut Reports) -> bool {
        match part.kind.as_str() {
            "text" | "text_delta" => {
                self.has_spoken |= !part.text.is_empty();
                self.text.push_str(&part.text);
                out.push(Report::Text(part.text));
            }
            "thinking" | "thinking_delta" => out.push(Report::Thinking(part.thinking)),
            _ => return false,
        }
        true
    }

    fn not_understood(&mut self, kind: String, out: &mut Reports) {
        let message = format!("claude sent a block of type {kind:?}, which no event shows");
        if self.unknown.insert(kind) {
            out.notice(Level::Warning, message);
        }
    }

    fn is_counted(&self, message: &Message) -> bool {
        message.id == self.counted_message
    }

    fn count_subagent(&mut self, message: &Message, out: &mut Reports) {
        if !self.is_counted(message) {
            self.counted_message.clone_from(&message.id);
            self.earlier_tokens = self.earlier_tokens.plus(message.usage.unwrap_or_default());
            self.report_usage(out);
        }
    }

    fn report_usage(&self, out: &mut Reports) {
        out.push(Report::Usage(self.earlier_tokens.plus(self.tokens).usage(None)));
    }

    fn outcome(&mut self, result: Block) -> ToolFinished {
        let output = history::output_of(&result.content.unwrap_or_default().to_value());
        let call = result.tool_use_id;
        let was_refused = self.refused.remove(&call);
        let mut finished = ToolFinished { call, status: ToolStatus::Ok, ..ToolFinished::default() };
        if result.is_error == Some(true) {
            finished.status = ToolStatus::Error;
            let first_line = output.lines().next().unwrap_or_default();
            finished.exit_code = first_line.strip_prefix("Exit code ").and_then(|n| n.parse().ok());
            // The tag marks an unknown tool or a bad input, which are found before any request.
            if was_refused || output.starts_with("<tool_use_error>") {
                finished.asked = Some(true);
            }
        }
        ToolFinished { output: Some(output), ..finished }
    }
}

/// A message's blocks. Plain text counts as one.
pub fn blocks(message: &Message, out: &mut Reports) -> Vec<Block> {
    match message.content.json() {
        content if content.is_null() => Vec::new(),
        content if content.is_string() => {
            vec![Block { kind: "text".into(), text: content.text().into(), ..Block::default() }]
        }
        content => decode(content, "the content of claude's message", out).unwrap_or_default(),
    }
}

/// A call as the events describe it.
pub fn describe(call: String, tool: String, input: Raw) -> ToolCall {
    let Subject { kind, command, paths, url, folder: _ } = hf_calls::claude(&tool, input.json());
    ToolCall { call, tool, kind, input, command, paths, url }
}
