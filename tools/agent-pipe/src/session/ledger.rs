//! The open message and the open calls of a turn: whatever starts here finishes exactly once.

use std::collections::HashMap;

use hf_events::{Delta, Event, MessageFinished, MessageStatus, ToolCall, ToolFinished, ToolStatus};

use super::stream::Stream;
use crate::adapter::CallFolder;

struct Message {
    id: String,
    text: String,
}

/// What the agent has been told about a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    NotAsked,
    /// It was asked about, and is not allowed so far.
    NotAllowed,
    Allowed,
}

/// An open tool call.
pub struct RunningCall {
    /// As it was last described, under its id in the stream.
    pub described: ToolCall,
    pub folder: CallFolder,
    pub permission: Permission,
}

/// What one prompt has open, and its answer so far.
#[derive(Default)]
pub struct TurnLedger {
    message: Option<Message>,
    /// By the agent's id.
    calls: HashMap<String, RunningCall>,
    had_call: bool,
    last_message: String,
    stated_answer: Option<String>,
}

impl TurnLedger {
    fn message(&mut self, stream: &mut Stream) -> &mut Message {
        self.message
            .get_or_insert_with(|| Message { id: stream.new_message_id(), text: String::new() })
    }

    /// Writes a piece of the answer, and opens a message for it if need be.
    pub fn text(&mut self, text: String, stream: &mut Stream) {
        if !text.is_empty() {
            let message = self.message(stream);
            message.text.push_str(&text);
            stream.emit(Event::TextDelta(Delta { message: message.id.clone(), text }));
        }
    }

    /// As `text`, for a piece of reasoning.
    pub fn thinking(&mut self, text: String, stream: &mut Stream) {
        if !text.is_empty() {
            let message = self.message(stream).id.clone();
            stream.emit(Event::ThinkingDelta(Delta { message, text }));
        }
    }

    /// Makes the deltas add up to `whole`, the agent's own copy of the message.
    pub fn reconcile(&mut self, whole: String, stream: &mut Stream) {
        let streamed = self.message.as_ref().map_or("", |message| &message.text);
        match whole.strip_prefix(streamed) {
            Some(missing) => self.text(missing.to_owned(), stream),
            None => {
                self.end_message(MessageStatus::Abandoned, stream);
                self.text(whole, stream);
            }
        }
    }

    /// Finishes the open message, if there is one.
    pub fn end_message(&mut self, status: MessageStatus, stream: &mut Stream) {
        let Some(Message { id, text }) = self.message.take() else { return };
        if status != MessageStatus::Abandoned && !text.is_empty() {
            self.last_message.clone_from(&text);
        }
        stream.emit(Event::MessageFinished(MessageFinished { message: id, text, status }));
    }

    /// Names the answer, where that is not the last message.
    pub fn state_answer(&mut self, text: String) {
        self.stated_answer = Some(text);
    }

    /// The final answer, once every message has ended.
    pub fn answer(&self) -> &str {
        self.stated_answer.as_deref().unwrap_or(&self.last_message)
    }

    /// Whether there was an answer or a call.
    pub fn has_content(&self) -> bool {
        self.had_call || !self.answer().is_empty()
    }

    /// Starts the call, and returns true, unless it is open: then only its description is renewed.
    pub fn start_call(&mut self, described: ToolCall, stream: &mut Stream) -> bool {
        if let Some(open) = self.calls.get_mut(&described.call) {
            open.described = ToolCall { call: open.described.call.clone(), ..described };
            return false;
        }
        let agents_id = described.call.clone();
        let described = ToolCall { call: stream.new_call_id(), ..described };
        stream.emit(Event::ToolStarted(described.clone()));
        let call = RunningCall {
            described,
            folder: CallFolder::Session,
            permission: Permission::NotAsked,
        };
        self.calls.insert(agents_id, call);
        self.had_call = true;
        true
    }

    /// An open call.
    pub fn call(&mut self, agents_id: &str) -> Option<&mut RunningCall> {
        self.calls.get_mut(agents_id)
    }

    /// Takes a call out, for the caller to [`finish`](RunningCall::finish).
    pub fn take_call(&mut self, agents_id: &str) -> Option<RunningCall> {
        self.calls.remove(agents_id)
    }

    /// How many calls are open.
    pub fn open_calls(&self) -> usize {
        self.calls.len()
    }

    /// The agent's ids of the open calls, the oldest first.
    pub fn open_call_ids(&self) -> Vec<String> {
        let mut open: Vec<_> = self.calls.iter().collect();
        open.sort_by_key(|(_, call)| (call.described.call.len(), &call.described.call));
        open.into_iter().map(|(id, _)| id.clone()).collect()
    }

    /// The length in bytes of the open message.
    pub fn message_length(&self) -> usize {
        self.message.as_ref().map_or(0, |message| message.text.len())
    }
}

impl RunningCall {
    /// Whether `result` shows that it ran although nobody allowed it.
    pub fn ran_unasked(&self, result: &ToolFinished, may_not_have_begun: bool) -> bool {
        match (result.asked, self.permission, result.status) {
            (Some(asked), ..) => !asked,
            (_, Permission::Allowed, _) | (_, _, ToolStatus::Denied) => false,
            (_, _, ToolStatus::Ok) => true,
            _ if result.exit_code.is_some() => true,
            // Most agents report a denial, and a call that an interrupt dropped, as an error.
            (_, permission, _) => permission == Permission::NotAsked && !may_not_have_begun,
        }
    }

    /// Writes its `tool.finished`. A refused call that ran all the same is not shown as denied.
    pub fn finish(self, result: ToolFinished, stream: &mut Stream) {
        let has_run = result.status == ToolStatus::Ok || result.asked == Some(false);
        let is_denied = self.permission == Permission::NotAllowed && !has_run;
        let status = if is_denied { ToolStatus::Denied } else { result.status };
        let output = result.output.filter(|output| !output.is_empty());
        let call = self.described.call;
        stream.emit(Event::ToolFinished(ToolFinished { call, status, output, ..result }));
    }
}
