//! The items of one Codex turn, as they start and complete.

use std::collections::HashSet;

use hf_base::Json;
use hf_events::{Level, MessageStatus, Usage};

use super::approvals::OpenCalls;
use super::frames::{CallItem, Message, Tokens};
use super::items::{self, CALL_TYPES};
use crate::adapter::reading::{decode, tree};
use crate::adapter::{CallFolder, Report, Reports};
use crate::history;

/// Items that say nothing which another frame does not.
const SILENT_TYPES: [&str; 5] =
    ["reasoning", "hookPrompt", "sleep", "subAgentActivity", "functionCallOutput"];

/// Which of an item's two notifications this is.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Started,
    Completed,
}

/// Which of the turn's messages is its answer. A model may mark each with a `phase`.
#[derive(Default)]
enum Answer {
    #[default]
    Nothing,
    /// There is commentary, and nothing else.
    Commentary,
    /// The pieces so far of an answer that goes on.
    Partial(String),
    Whole(String),
}

/// The turn that Codex is working on.
#[derive(Default)]
pub struct CodexTurn {
    pub id: Option<String>,
    /// Until `turn/started` Codex refuses an interrupt, so orders wait.
    pub has_started: bool,
    pub waiting_steers: Vec<String>,
    pub is_interrupted: bool,
    /// A request to change files names one of these, and no path.
    pub calls: OpenCalls,
    pub usage: Option<Usage>,
    /// Every later `userMessage` is a steer.
    is_prompt_echoed: bool,
    is_in_message: bool,
    answer: Answer,
    /// The types of item that a notice has named.
    unknown: HashSet<String>,
}

impl CodexTurn {
    /// Takes an item of the turn's own thread.
    pub fn item(&mut self, moment: Moment, item: Json<'_>, out: &mut Reports) {
        let item_type = item.get("type").map(Json::text).unwrap_or_default();
        match (&*item_type, moment) {
            ("userMessage", Moment::Started) => {
                self.cut_message(out);
                if std::mem::replace(&mut self.is_prompt_echoed, true) {
                    self.answer = Answer::Nothing;
                    let text = history::text_of(&tree(item)["content"]);
                    out.push(Report::Steered { text, delivered: true });
                }
            }
            ("agentMessage" | "plan", Moment::Started) => {
                // Nothing interrupted the last one, so the model's stream broke and starts over.
                if std::mem::replace(&mut self.is_in_message, true) {
                    out.end_message(MessageStatus::Abandoned);
                }
            }
            ("agentMessage" | "plan", Moment::Completed) => self.end_message(item, out),
            ("contextCompaction", Moment::Started) => {
                out.notice(Level::Info, "codex is compacting the conversation");
                out.push(Report::Busy(true));
            }
            ("contextCompaction", Moment::Completed) => out.push(Report::Busy(false)),
            ("userMessage", Moment::Completed) => {}
            (known, _) if SILENT_TYPES.contains(&known) => {}
            (known, _) if CALL_TYPES.contains(&known) => self.call_item(moment, item, out),
            (unknown, _) => {
                if self.unknown.insert(unknown.into()) {
                    let message =
                        format!("codex sent an item of type {unknown:?}, which no event shows");
                    out.notice(Level::Warning, message);
                }
            }
        }
    }

    /// Takes an item of any thread, if it is a call.
    pub fn call_item(&mut self, moment: Moment, item: Json<'_>, out: &mut Reports) {
        let item_type = item.get("type").map(Json::text).unwrap_or_default();
        if !CALL_TYPES.contains(&&*item_type) {
            return;
        }
        let Some(item) = decode::<CallItem>(item, "codex's tool call", out) else { return };
        if !self.is_in_message {
            out.end_message(MessageStatus::Complete);
        }
        let call = items::call(&item_type, &item);
        // A search does not say what it opens until it has completed.
        if moment == Moment::Started && item_type == "webSearch" {
            return;
        }
        out.push(Report::ToolStarted(call.clone()));
        if let Some(cwd) = item.cwd.clone() {
            out.push(Report::CallFolder { call: item.id.clone(), folder: CallFolder::At(cwd) });
        }
        match moment {
            Moment::Started => _ = self.calls.insert(item.id, call),
            Moment::Completed => {
                self.calls.remove(&item.id);
                out.push(Report::ToolFinished(items::outcome(&item_type, item)));
            }
        }
    }

    fn end_message(&mut self, item: Json<'_>, out: &mut Reports) {
        let Some(Message { text, phase }) = decode(item, "codex's message", out) else { return };
        self.is_in_message = false;
        let whole = text.filter(|text| !text.is_empty());
        out.push(Report::MessageEnded { status: MessageStatus::Complete, whole: whole.clone() });
        let Some(text) = whole else { return };
        let joined = |earlier: Answer| match earlier {
            Answer::Partial(earlier) => format!("{earlier}\n\n{text}"),
            _ => text,
        };
        self.answer = match (phase.as_deref(), std::mem::take(&mut self.answer)) {
            (Some("commentary"), Answer::Nothing) => Answer::Commentary,
            (Some("commentary"), earlier) => earlier,
            (Some("partial_answer"), earlier) => Answer::Partial(joined(earlier)),
            (_, earlier) => Answer::Whole(joined(earlier)),
        };
    }

    /// Names the answer of a completed turn. `last_items` is what `turn/completed` repeats.
    pub fn conclude(&mut self, last_items: &[hf_events::Raw], out: &mut Reports) {
        if matches!(self.answer, Answer::Nothing) || self.is_in_message {
            let is_message =
                |item: &Json<'_>| item.get("type").is_some_and(|t| t.is("agentMessage"));
            if let Some(message) = last_items.iter().map(|item| item.json()).rfind(is_message) {
                self.end_message(message, out);
            }
        }
        match std::mem::take(&mut self.answer) {
            // The message that was still open is the last word, and the session has its text.
            _ if self.is_in_message => {}
            Answer::Partial(text) | Answer::Whole(text) => out.push(Report::Answer(text)),
            Answer::Commentary => {
                let message = "codex marked all its text as commentary, and gave no final answer";
                out.notice(Level::Warning, message);
            }
            Answer::Nothing => {}
        }
    }

    /// A message that a steer or an interrupt cuts off never gets `item/completed`.
    pub fn cut_message(&mut self, out: &mut Reports) {
        if std::mem::take(&mut self.is_in_message) {
            out.end_message(MessageStatus::Cut);
        }
    }

    /// Adds one model call.
    pub fn count(&mut self, call: Tokens, out: &mut Reports) {
        let usage = self.usage.get_or_insert_default();
        for (sum, more) in [
            (&mut usage.input_tokens, call.input_tokens),
            (&mut usage.output_tokens, call.output_tokens),
            (&mut usage.cached_tokens, call.cached_input_tokens),
        ] {
            *sum = Some(sum.unwrap_or(0).saturating_add(more));
        }
        out.push(Report::Usage(*usage));
    }
}
