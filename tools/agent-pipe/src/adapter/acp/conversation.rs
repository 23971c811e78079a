//! The turns of a session that is ready.
//!
//! The protocol ends a turn with the reply to its prompt, but some agents send text after that
//! reply, and nothing in such text says which turn it belongs to. So where the profile allows for
//! it, the agent must have been quiet for a moment before a turn is closed or the next is begun.

use std::time::Duration;

use hf_base::Json;
use hf_events::{Level, Raw, Reason, TurnStatus};
use serde_json::{Value, json};

use super::answer::TurnAnswer;
use super::calls::Calls;
use super::frames::{CallUpdate, Chunk, Stop};
use super::handshake::{AUTHENTICATION_REQUIRED, login_advice};
use super::meter::Meter;
use super::profile::{Profile, Trailing};
use crate::adapter::reading::{Lenient, decode, reason_of, tree};
use crate::adapter::{Reply, Report, Reports, Token, TurnEnd, rpc};

/// How long an agent must be quiet before its text is taken to have ended.
const QUIET: Duration = Duration::from_millis(50);

/// After this many quiet waits in a row, an agent is trusted not to trail, and no prompt waits.
const WAITS_UNTIL_TRUSTED: u8 = 3;

/// The state of the session's turns.
pub struct AcpConversation {
    profile: &'static Profile,
    session: String,
    calls: Calls,
    meter: Meter,
    phase: Phase,
    quiet_waits: u8,
    /// `None` before the first turn. After it, the id of the latest turn's last message.
    last_message: Option<Option<String>>,
}

enum Phase {
    Idle,
    /// Text may yet trail the latest turn or replay. The prompt, if one has come, waits.
    Settling(Option<Value>),
    Running(Box<Turn>),
}

struct Turn {
    answer: TurnAnswer,
    cancel: Cancel,
    /// The reply has come, and the turn stays open for text that trails it.
    ending: Option<TurnEnd>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cancel {
    No,
    /// It is sent once the rejected calls have ended.
    Due,
    Sent,
}

impl AcpConversation {
    /// With no session and no turn yet.
    pub fn new(profile: &'static Profile, calls: Calls, meter: Meter) -> Self {
        AcpConversation {
            profile,
            session: String::new(),
            calls,
            meter,
            phase: Phase::Idle,
            quiet_waits: 0,
            last_message: None,
        }
    }

    /// The session is ready. A replay may go on after the reply that should have ended it.
    pub fn open(&mut self, session: &str, has_replayed: bool, out: &mut Reports) {
        self.session = session.into();
        if has_replayed {
            self.settle(out);
        }
    }

    /// Holds the next prompt back for a moment, if the agent may still be sending text.
    fn settle(&mut self, out: &mut Reports) {
        if self.profile.turns.trailing != Trailing::Never && self.quiet_waits < WAITS_UNTIL_TRUSTED
        {
            self.phase = Phase::Settling(None);
            out.push(Report::Timer(QUIET));
        }
    }

    /// Begins a turn with these content blocks. Returns the prompt's `params`, unless it must wait.
    pub fn begin(&mut self, blocks: Value) -> Option<Value> {
        if let Phase::Settling(waiting) = &mut self.phase {
            *waiting = Some(blocks);
            return None;
        }
        self.meter.begin_turn();
        let answer = TurnAnswer::new(&self.profile.turns);
        self.phase = Phase::Running(Box::new(Turn { answer, cancel: Cancel::No, ending: None }));
        Some(json!({"sessionId": self.session, "prompt": blocks}))
    }

    /// The wait is over. Returns the `params` of a prompt that was waiting.
    pub fn timer(&mut self, out: &mut Reports) -> Option<Value> {
        match &mut self.phase {
            Phase::Idle => {}
            Phase::Settling(waiting) => {
                let blocks = waiting.take();
                self.quiet_waits += 1;
                self.phase = Phase::Idle;
                return self.begin(blocks?);
            }
            Phase::Running(turn) => match turn.ending.take() {
                Some(end) => self.close(end, out),
                None => self.calls.release_all(out),
            },
        }
        None
    }

    /// The agent has gone, so nothing more can trail a turn that it had ended.
    pub fn exited(&mut self, out: &mut Reports) {
        if let Phase::Running(turn) = &mut self.phase
            && let Some(end) = turn.ending.take()
        {
            self.close(end, out);
        }
    }

    /// Asks the agent to cancel the running turn.
    pub fn interrupt(&mut self, out: &mut Reports) {
        match &mut self.phase {
            Phase::Running(turn) if turn.ending.is_none() => {
                turn.cancel = Cancel::Due;
                if !(self.profile.turns.rejects_before_cancel && self.calls.has_requests()) {
                    self.cancel_if_due(out);
                }
                self.calls.release_all(out);
            }
            Phase::Settling(waiting @ Some(_)) => {
                *waiting = None;
                out.end_turn(TurnStatus::Interrupted, None, None);
            }
            _ => {}
        }
    }

    fn cancel_if_due(&mut self, out: &mut Reports) {
        if let Phase::Running(turn) = &mut self.phase
            && turn.cancel == Cancel::Due
        {
            turn.cancel = Cancel::Sent;
            out.send(rpc::notification("session/cancel", json!({"sessionId": self.session})));
        }
    }

    /// Takes a `session/request_permission`.
    pub fn ask(&mut self, id: Json<'_>, params: Json<'_>, out: &mut Reports) {
        let Some(params) = decode(params, "a permission request", out) else { return };
        if let Phase::Running(turn) = &mut self.phase {
            turn.answer.call(out);
        }
        self.calls.ask(id.into(), params, out);
    }

    /// Answers a permission request. While a cancel is due, the answer is always a denial.
    pub fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        let is_cancel_due =
            matches!(&self.phase, Phase::Running(turn) if turn.cancel == Cancel::Due);
        self.calls.answer(token, if is_cancel_due { Reply::Deny("") } else { reply }, out);
    }

    /// Takes a `$/cancel_request`.
    pub fn withdraw(&mut self, id: &Raw, out: &mut Reports) {
        self.calls.withdraw(id, out);
    }

    /// Takes the `params` of any notification, for the counts that the profile finds there.
    pub fn count(&mut self, params: Json<'_>, out: &mut Reports) {
        let Some(counts) =
            self.profile.usage.progress.and_then(|pointer| member_at(params, pointer))
        else {
            return;
        };
        self.meter.progress(&tree(counts));
        if let (Phase::Running(_), Some(usage)) = (&self.phase, self.meter.turn()) {
            out.push(Report::Usage(usage));
        }
    }

    /// Takes the `update` of a `session/update`, whose `sessionUpdate` is `kind`.
    pub fn update(&mut self, kind: &str, update: Json<'_>, out: &mut Reports) {
        if let (Some((pointer, sign)), Phase::Running(turn)) =
            (self.profile.turns.failure_sign, &mut self.phase)
            && member_at(update, pointer).is_some_and(|value| value.is(sign))
        {
            turn.answer.fail();
        }
        match kind {
            "agent_message_chunk" => self.text(update, out),
            "agent_thought_chunk" => self.thought(update, out),
            "tool_call" | "tool_call_update" => self.call(kind == "tool_call", update, out),
            "usage_update" => self.meter.update(&tree(update)),
            _ => {}
        }
    }

    fn text(&mut self, update: Json<'_>, out: &mut Reports) {
        let subagent = self.profile.turns.subagent.and_then(|pointer| member_at(update, pointer));
        // A subagent's answer is the output of the call that started it.
        if subagent.is_some_and(|call| !call.is_null()) {
            return;
        }
        let Some((message, text)) = text_of(update, out) else { return };
        // An agent whose text is known to trail gives each message an id of its own.
        let is_of_earlier_turn = self.profile.turns.trailing == Trailing::Expected
            && message.is_some()
            && self.last_message.as_ref() == Some(&message);
        match &mut self.phase {
            Phase::Running(turn) if !is_of_earlier_turn => {
                turn.answer.text(message, text, out);
                if turn.ending.is_some() {
                    out.push(Report::Timer(QUIET));
                }
            }
            _ if self.last_message.is_some() => {
                self.quiet_waits = 0;
                out.push(Report::LateText(text));
            }
            _ => {
                let said = hf_base::text::excerpt(text.trim(), 300);
                out.notice(Level::Info, format!("before any prompt, the agent said: {said}"));
            }
        }
        if let Phase::Settling(_) = self.phase {
            out.push(Report::Timer(QUIET));
        }
    }

    fn thought(&mut self, update: Json<'_>, out: &mut Reports) {
        let (Phase::Running(_), Some((_, text))) = (&self.phase, text_of(update, out)) else {
            return;
        };
        if self.profile.turns.retry_thought.is_some_and(|words| text.starts_with(words)) {
            out.notice(Level::Warning, text);
        } else {
            out.push(Report::Thinking(text));
        }
    }

    fn call(&mut self, is_announcement: bool, update: Json<'_>, out: &mut Reports) {
        let Some(update) = decode::<CallUpdate>(update, "a tool call", out) else { return };
        let Phase::Running(turn) = &mut self.phase else {
            if is_announcement {
                let title = hf_base::text::excerpt(
                    update.title.as_deref().unwrap_or("it has no title"),
                    300,
                );
                out.notice(
                    Level::Warning,
                    format!("the agent showed a tool call outside any turn: {title}"),
                );
            }
            return;
        };
        if is_announcement {
            turn.answer.call(out);
        } else if self.calls.has_ended(&update.tool_call_id) {
            return;
        }
        if self.calls.update(update, turn.cancel != Cancel::No, out) {
            turn.answer.call_ended(out);
            if !self.calls.has_requests() {
                self.cancel_if_due(out);
            }
        }
    }

    /// Takes the reply to a prompt.
    pub fn stopped(&mut self, outcome: Result<Json<'_>, Json<'_>>, out: &mut Reports) {
        let Phase::Running(turn) = &mut self.phase else { return };
        let end = match outcome {
            Ok(reply) => {
                let stop: Stop = serde_json::from_str(reply.raw()).unwrap_or_default();
                self.meter.end_turn(&stop.usage, &tree(reply));
                ending(stop.stop_reason.as_deref())
            }
            Err(error) => failure(&tree(error)),
        };
        if self.profile.turns.trailing == Trailing::Expected && end.status == TurnStatus::Completed
        {
            turn.ending = Some(end);
            out.push(Report::Timer(QUIET));
        } else {
            self.close(end, out);
            self.settle(out);
        }
    }

    fn close(&mut self, mut end: TurnEnd, out: &mut Reports) {
        let Phase::Running(mut turn) = std::mem::replace(&mut self.phase, Phase::Idle) else {
            return;
        };
        self.calls.close(out);
        let failure = turn.answer.failure(out);
        if end.status == TurnStatus::Completed {
            if turn.cancel != Cancel::No {
                // Agents end a cancelled turn in the ordinary way, with half an answer.
                end.status = TurnStatus::Interrupted;
            } else if let Some(cause) = failure {
                end = failure_of_model(&json!({"message": cause}));
            }
        }
        self.last_message = Some(turn.answer.message.take());
        out.push(Report::TurnEnded(TurnEnd { usage: self.meter.turn(), ..end }));
    }
}

/// The member that a JSON Pointer of plain keys leads to.
fn member_at<'a>(json: Json<'a>, pointer: &str) -> Option<Json<'a>> {
    pointer.split('/').skip(1).try_fold(json, |json, key| json.get(key))
}

/// A chunk's message id and its text, unless that is empty. Other content gets a notice.
fn text_of(update: Json<'_>, out: &mut Reports) -> Option<(Option<String>, String)> {
    let Chunk { message_id, content } = decode(update, "a piece of a message", out)?;
    let Some(text) = content.text else {
        let kind = hf_base::text::excerpt(content.kind.as_deref().unwrap_or("unknown"), 60);
        out.notice(
            Level::Warning,
            format!("the agent sent content of the type {kind}, which is not passed on"),
        );
        return None;
    };
    (!text.is_empty()).then_some((message_id, text))
}

fn ending(stop_reason: Option<&str>) -> TurnEnd {
    let early =
        |reason, word: &str| TurnEnd::failed(reason, format!("the agent stopped early: {word}"));
    match stop_reason {
        Some("end_turn") => TurnEnd::new(TurnStatus::Completed, None),
        Some("cancelled") => TurnEnd::new(TurnStatus::Interrupted, None),
        Some(word @ "max_tokens") => early(Reason::Context, word),
        Some(word @ "refusal") => early(Reason::Refusal, word),
        Some(word @ "max_turn_requests") => early(Reason::MaxSteps, word),
        other => TurnEnd::new(
            TurnStatus::Unknown,
            Some(format!("the agent gave the stop reason {}", json!(other))),
        ),
    }
}

fn failure(error: &Value) -> TurnEnd {
    if error["code"] == AUTHENTICATION_REQUIRED {
        return TurnEnd::failed(Reason::Auth, login_advice(&rpc::describe(error)));
    }
    let cause = rpc::describe(error);
    // The code may be the model's HTTP status, and `data` may name the kind of error.
    let signs = format!("{cause} {} {}", error["code"], error["data"]);
    let reason = match reason_of(&signs) {
        Reason::Other if error["data"]["errorName"].text() == "APIError" => Reason::Model,
        reason => reason,
    };
    TurnEnd::failed(reason, cause)
}

/// A failure that the agent let pass for an answer, which only a model's is.
fn failure_of_model(error: &Value) -> TurnEnd {
    let end = failure(error);
    if end.reason == Some(Reason::Other) {
        TurnEnd { reason: Some(Reason::Model), ..end }
    } else {
        end
    }
}
