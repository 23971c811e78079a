//! The open message and the open calls of a turn: whatever starts here finishes exactly once.

use std::collections::HashMap;

use hf_events::{
    Delta, Event, MessageFinished, MessageStatus, ToolCall, ToolFinished, ToolStatus, TurnStatus,
};

use super::stream::Stream;

struct Message {
    id: String,
    text: String,
}

struct Call {
    id: String,
    /// It was asked about, and is not allowed so far.
    refused: bool,
}

#[derive(Default)]
pub struct Ledger {
    message: Option<Message>,
    /// By the agent's id.
    calls: HashMap<String, Call>,
    answer: String,
}

impl Ledger {
    fn message(&mut self, stream: &mut Stream) -> &mut Message {
        self.message
            .get_or_insert_with(|| Message { id: stream.new_message_id(), text: String::new() })
    }

    pub fn text(&mut self, text: String, stream: &mut Stream) {
        if !text.is_empty() {
            let message = self.message(stream);
            message.text.push_str(&text);
            stream.emit(Event::TextDelta(Delta { message: message.id.clone(), text }));
        }
    }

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

    pub fn end_message(&mut self, status: MessageStatus, stream: &mut Stream) {
        let Some(Message { id, text }) = self.message.take() else { return };
        if status != MessageStatus::Abandoned && !text.is_empty() {
            self.answer.clone_from(&text);
        }
        stream.emit(Event::MessageFinished(MessageFinished { message: id, text, status }));
    }

    /// Starts the call unless it is open, and returns its id in the stream.
    pub fn start_call(&mut self, call: &ToolCall, stream: &mut Stream) -> String {
        let open = self.calls.entry(call.call.clone()).or_insert_with(|| {
            let id = stream.new_call_id();
            stream.emit(Event::ToolStarted(ToolCall { call: id.clone(), ..call.clone() }));
            Call { id, refused: false }
        });
        open.id.clone()
    }

    pub fn open_calls(&self) -> usize {
        self.calls.len()
    }

    pub fn message_length(&self) -> usize {
        self.message.as_ref().map_or(0, |message| message.text.len())
    }

    pub fn set_refused(&mut self, agents_id: &str, refused: bool) {
        if let Some(call) = self.calls.get_mut(agents_id) {
            call.refused = refused;
        }
    }

    pub fn finish_call(&mut self, result: ToolFinished, stream: &mut Stream) {
        let Some(call) = self.calls.remove(&result.call) else { return };
        // Most agents report a denial as an error. One that ran all the same is not hidden.
        let denied = call.refused && result.status != ToolStatus::Ok;
        let status = if denied { ToolStatus::Denied } else { result.status };
        let output = result.output.filter(|output| !output.is_empty());
        stream.emit(Event::ToolFinished(ToolFinished { call: call.id, status, output, ..result }));
    }

    /// Finishes everything that is open, and returns the final answer.
    pub fn close(mut self, turn: TurnStatus, stream: &mut Stream) -> String {
        let whole = turn == TurnStatus::Completed;
        self.end_message(if whole { MessageStatus::Complete } else { MessageStatus::Cut }, stream);
        let mut open: Vec<Call> = self.calls.into_values().collect();
        open.sort_by(|a, b| (a.id.len(), &a.id).cmp(&(b.id.len(), &b.id)));
        for Call { id, refused } in open {
            let status = if refused { ToolStatus::Denied } else { ToolStatus::Unknown };
            let result = ToolFinished { call: id, status, output: None, exit_code: None };
            stream.emit(Event::ToolFinished(result));
        }
        self.answer
    }
}
