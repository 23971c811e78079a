//! What comes from the agent: its lines, its exit, and its adapter's reports on them.

use hf_base::{Code, Failure, Status, text};
use hf_events::{Event, Level, SessionStarted, TurnStatus, VERSION};

use super::{Approver, Session};
use crate::adapter::{Exit, Report};
use crate::lenient_json;

/// The most calls, or requests, that a turn may have open.
const MAX_OPEN: usize = 4096;

/// Whether a line that does not parse begins as a frame, or has one behind output that lacked
/// its newline. A log line that only shows some JSON has none.
fn holds_a_frame(line: &[u8]) -> bool {
    let Some(start) = line.windows(2).position(|pair| pair == b"{\"") else { return false };
    let is_frame = |keys: [_; 3]| keys.iter().any(Option::is_some);
    let rest = String::from_utf8_lossy(line.get(start..).unwrap_or_default());
    start == 0 || hf_base::json::members(&rest, ["jsonrpc", "method", "type"]).is_ok_and(is_frame)
}

impl Session {
    /// Takes a line of the agent's stdout. What is not a frame never ends the run.
    pub fn agent_line(&mut self, line: &[u8]) {
        self.last_heard = self.now;
        match lenient_json::parse(line) {
            _ if self.aborted => {}
            Ok(frame) => self.adapter.frame(frame, &mut self.reports),
            Err(error) if error.to_string().starts_with("recursion limit") => {
                self.abort(Failure::bad_data("the agent sent JSON past the limit of 128 levels"));
            }
            // It may have held part of the answer, so the run can no longer be a success.
            Err(error) if holds_a_frame(line) => {
                self.complain(Failure::bad_data(format_args!(
                    "the agent sent a broken frame: {error}"
                )));
            }
            Err(_) => {
                let printed = text::without_colour(&String::from_utf8_lossy(line));
                let message = format!("the agent printed: {}", text::excerpt(&printed, 300));
                self.stream.notice(None, Level::Info, message);
            }
        }
        self.settle();
        if let Some(excess) = self.excess() {
            self.abort(Failure::new(Status::BadData, Code::TooLarge, excess));
        }
    }

    /// What an agent keeps open is held in memory, so there is a limit to it.
    fn excess(&self) -> Option<String> {
        let turn = self.turn.as_ref()?;
        if turn.ledger.open_calls().max(turn.pending.len()) > MAX_OPEN {
            return Some(format!("the agent is past the limit of {MAX_OPEN} open tool calls"));
        }
        let limit =
            self.rules.max_message.filter(|limit| turn.ledger.message_length() > limit.0)?;
        Some(format!("the agent's message is longer than the limit of {limit} (--max-record)"))
    }

    pub fn agent_stderr_line(&mut self, line: &str) {
        self.adapter.stderr_line(&text::without_colour(line), &mut self.reports);
        self.settle();
    }

    /// The process has gone, and all of its output has been given. Its status proves nothing.
    pub fn agent_exited(&mut self, exit: &Exit) {
        let expected = self.adapter.exited(exit, &mut self.reports);
        self.settle();
        if expected || self.is_over() {
            return;
        }
        let (status, when) = match (&self.turn, self.ready) {
            (Some(_), _) => (Status::Unknown, "before the turn ended; its work may be partly done"),
            (None, true) => (Status::No, "between turns"),
            (None, false) => (Status::No, "before it was ready"),
        };
        let message = format_args!("{} {when}", exit.how);
        let child_stderr = Some(exit.stderr.as_str().into());
        self.abort(Failure { child_stderr, ..Failure::new(status, Code::AgentEnded, message) });
    }

    pub(super) fn apply(&mut self, report: Report) {
        let stream = &mut self.stream;
        match (report, &mut self.turn) {
            _ if self.aborted => {}
            (Report::Order(order), _) => stream.order(order),
            (Report::Notice(level, message), _) => stream.notice(None, level, message),
            (Report::Ready { session, model }, _) => self.get_ready(session, model),
            (Report::Refused(cause), _) => self.refuse(cause),
            (Report::Permission(request), _) => self.requested(request),
            (Report::Withdrawn(token), _) => self.withdrawn(&token),
            (Report::Steered { text, delivered }, _) => self.steered(&text, delivered),
            (Report::TurnEnded { status, error, usage }, _) => self.end_turn(status, error, usage),
            (_, None) => {}
            (Report::Text(text), Some(turn)) => turn.ledger.text(text, stream),
            (Report::Thinking(text), Some(turn)) => turn.ledger.thinking(text, stream),
            (Report::MessageEnded { status, whole }, Some(turn)) => {
                if let Some(whole) = whole {
                    turn.ledger.reconcile(whole, stream);
                }
                turn.ledger.end_message(status, stream);
            }
            (Report::ToolStarted(call), Some(turn)) => _ = turn.ledger.start_call(&call, stream),
            (Report::ToolFinished(result), Some(_)) => {
                self.call_ended(&result.call);
                if let Some(turn) = &mut self.turn {
                    turn.ledger.finish_call(result, &mut self.stream);
                }
            }
        }
    }

    fn get_ready(&mut self, session: String, model: Option<String>) {
        if session.is_empty() {
            return self.refuse("the agent did not name its session".into());
        }
        self.ready = true;
        let agent = self.agent.name().into();
        self.stream.emit(Event::SessionStarted(SessionStarted {
            v: VERSION,
            agent,
            session,
            model,
        }));
        let is_watched = self.ask_always || self.rules.approver == Approver::Fifo;
        if let Some(unasked) = self.adapter.unasked().filter(|_| is_watched) {
            self.stream.notice(None, Level::Info, unasked);
        }
    }

    fn refuse(&mut self, cause: String) {
        self.close_turn(TurnStatus::Failed, Some(cause.clone()), None);
        self.abort(Failure::new(Status::No, Code::Refused, cause));
    }
}
