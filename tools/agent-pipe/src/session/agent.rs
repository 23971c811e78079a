//! What comes from the agent: its lines, its exit, and its adapter's reports on them.

use std::borrow::Cow;

use hf_base::{Code, Failure, Json, Status, text};
use hf_events::{Event, Level, Notice, Reason, SessionStarted, Topic, VERSION};
use hf_rpc::Recovered;

use super::state::Waiting;
use super::{Approver, Session, Stage};
use crate::adapter::reading::is_older;
use crate::adapter::{AgentExit, Feature, Report, TurnEnd};

/// The most calls, or requests, that a turn may have open.
const MAX_OPEN: usize = 4096;

impl Session {
    /// Takes a line of the agent's stdout. What is not meant as a frame never ends the run.
    pub fn agent_line(&mut self, line: &[u8]) {
        self.last_heard = self.now;
        if self.was_aborted() {
            return;
        }
        let frame = std::str::from_utf8(line).ok().filter(|text| text.starts_with('{'));
        match frame.and_then(|text| Json::parse(text).ok()) {
            Some(frame) => self.take_frame(frame, false),
            None => self.take_damaged_line(line),
        }
        if let Some(excess) = self.excess() {
            self.abort(Failure::new(Status::BadData, Code::TooLarge, excess));
        }
    }

    fn take_damaged_line(&mut self, line: &[u8]) {
        match hf_rpc::recover(line) {
            Recovered::Frames { frames, is_altered } => {
                for frame in frames.iter().filter_map(|frame| Json::parse(frame).ok()) {
                    self.take_frame(frame, is_altered);
                }
            }
            // It may have been what the turn, or the agent itself, now waits for.
            Recovered::Unusable { cause, .. } => {
                self.abort(Failure::bad_data("the agent sent a broken frame").quoting(cause));
            }
            Recovered::Noise => {
                let printed = text::without_colour(&String::from_utf8_lossy(line));
                let message = format!("the agent printed: {}", text::excerpt(&printed, 300));
                self.stream.notice(None, Level::Info, message);
            }
        }
    }

    /// A request in a frame that had to be altered is not the one that the agent would act on.
    fn take_frame(&mut self, frame: Json<'_>, is_altered: bool) {
        if let Err(failure) = frame.check_depth() {
            return self.abort(failure.at("the agent's output"));
        }
        let mended = hf_base::json::mended(frame.raw());
        let frame = match &mended {
            Cow::Borrowed(_) => frame,
            Cow::Owned(text) => Json::parse(text).unwrap_or(frame),
        };
        self.adapter.frame(frame, &mut self.reports);
        for report in &mut self.reports.0 {
            if is_altered && let Report::Permission(request) = report {
                request.grantable = false;
            }
        }
        self.settle();
    }

    /// What an agent keeps open is held in memory, so there is a limit to it.
    fn excess(&self) -> Option<String> {
        let turn = self.turn.as_ref()?;
        if turn.ledger.open_calls().max(turn.pending.len()).max(self.awaited.len()) > MAX_OPEN {
            return Some(format!("the agent is past the limit of {MAX_OPEN} open tool calls"));
        }
        let limit =
            self.rules.max_message.filter(|limit| turn.ledger.message_length() > limit.0)?;
        Some(format!("the agent's message is longer than the limit of {limit} (--max-record)"))
    }

    /// Takes a line of the agent's stderr.
    pub fn agent_stderr_line(&mut self, line: &str) {
        self.adapter.stderr_line(&text::without_colour(line), &mut self.reports);
        self.settle();
    }

    /// The process has gone, and all of its output has been given. Its status proves nothing.
    pub fn agent_exited(&mut self, exit: &AgentExit) {
        let expected = self.adapter.exited(exit, &mut self.reports);
        self.settle();
        if !expected {
            self.note_exit(exit);
        }
    }

    /// Ends the run, unless the agent was no longer needed.
    pub(super) fn note_exit(&mut self, exit: &AgentExit) {
        if self.is_over() {
            return;
        }
        if !self.awaits_agent() && !self.awaited.is_empty() {
            self.exit_while_awaited = Some(exit.clone());
            return;
        }
        let ended = |status, when| {
            Failure::new(status, Code::AgentEnded, format_args!("{} {when}", exit.how))
        };
        let failure = match (&self.turn, self.stage) {
            (Some(_), _) => ended(Status::Unknown, "before the turn ended")
                .advising("its work may be partly done"),
            (None, Stage::Starting) => ended(Status::No, "before it was ready"),
            (None, _) => ended(Status::No, "between turns"),
        };
        self.abort(Failure { child_stderr: Some(exit.stderr.as_str().into()), ..failure });
    }

    pub(super) fn apply(&mut self, report: Report) {
        let stream = &mut self.stream;
        match (report, self.turn.as_mut().filter(|turn| turn.awaits_agent())) {
            _ if self.stage == Stage::Aborted => {}
            (Report::Order(order), _) => stream.order(order),
            (Report::Timer(delay), _) => self.timer = self.now.checked_add(delay),
            (Report::Notice(level, message), _) => stream.notice(None, level, message),
            (Report::SandboxWarning(message), _) => {
                stream.emit(Event::Notice(Notice::about(Topic::Sandbox, Level::Warning, message)));
            }
            (Report::Version { found, oldest_tested, asks_from }, _) => {
                self.check_version(found, oldest_tested, asks_from);
            }
            (Report::Ready { session, model }, _) => self.get_ready(session, model),
            (Report::SessionChanged(session), _) => {
                let message = format!("the conversation goes on as session {session}");
                self.id.clone_from(&session);
                self.notify(Notice { session: Some(session), ..Notice::new(Level::Info, message) });
            }
            (Report::InPrompt(feature, why), _) => self.emulate(feature, &why),
            (Report::Refused(cause), _) => self.refuse(Reason::Other, cause),
            (Report::NeedsLogin(cause), _) => self.refuse(Reason::Auth, cause),
            (Report::Unsupported(cause), _) => self.abort(Failure::usage(cause)),
            (Report::Lost(cause), _) => {
                self.abort(Failure::new(Status::Unknown, Code::OutcomeUnknown, cause))
            }
            (Report::Permission(request), _) => self.requested(request),
            (Report::Withdrawn(id), _) => self.withdrawn(&id),
            (Report::Steered { text, delivered }, _) => self.steered(&text, delivered),
            (Report::TurnEnded(end), _) => self.prompt_ended(end),
            (Report::LateText(text), _) | (Report::Text(text), None) => self.note_late_text(&text),
            (_, None) => {}
            (Report::Text(text), Some(turn)) => turn.ledger.text(text, stream),
            (Report::Thinking(text), Some(turn)) => turn.ledger.thinking(text, stream),
            (Report::MessageEnded { status, whole }, Some(turn)) => {
                if let Some(whole) = whole {
                    turn.ledger.reconcile(whole, stream);
                }
                turn.ledger.end_message(status, stream);
            }
            (Report::Answer(text), Some(turn)) => turn.ledger.state_answer(text),
            (Report::Output(value), Some(turn)) => turn.output = Some(value),
            (Report::Busy(is_busy), Some(turn)) => {
                turn.waiting = if is_busy { Waiting::BusyAgent } else { Waiting::Agent };
            }
            (Report::Usage(usage), Some(turn)) => {
                turn.usage = Some(self.rules.budget.priced(usage));
                self.enforce_budget();
            }
            (Report::ToolStarted(call), Some(_)) => self.start_call(call),
            (Report::CallFolder { call, folder }, Some(turn)) => {
                if let Some(call) = turn.ledger.call(&call) {
                    call.folder = folder;
                }
            }
            (Report::ToolFinished(result), Some(_)) => self.finish_call(result, false),
        }
    }

    /// Starts the call unless it is open, and counts it as a step.
    pub(super) fn start_call(&mut self, call: hf_events::ToolCall) {
        if let Some(turn) = &mut self.turn
            && turn.ledger.start_call(call, &mut self.stream)
        {
            self.spent.steps += 1;
            self.enforce_budget();
        }
    }

    fn note_late_text(&mut self, late: &str) {
        if !late.trim().is_empty() {
            let cause = "the agent sent text after its turn had ended, so the answer is not whole";
            let failure = Failure::new(Status::Unknown, Code::OutcomeUnknown, cause);
            self.note_failure(failure.quoting(text::excerpt(late, 300)));
        }
    }

    fn emulate(&mut self, feature: Feature, why: &str) {
        if self.emulation.take_over(feature) {
            let message =
                format!("{} is emulated, as text beside the prompt: {why}", feature.flag());
            self.stream.notice(None, Level::Info, message);
            if let Some(turn) = &mut self.turn {
                turn.owes_schema = feature == Feature::Schema;
            }
        }
    }

    fn check_version(&mut self, found: String, oldest_tested: &str, asks_from: Option<&str>) {
        if self.version.replace(found.clone()).as_ref() == Some(&found) || !self.ask_always {
            return;
        }
        let name = self.agent.name();
        if let Some(first) = asks_from.filter(|first| is_older(&found, first)) {
            let cause = format_args!("{name} {found} cannot be made to ask about its calls");
            self.abort(Failure::usage(cause).advising(format_args!("install {first} or later")));
        } else if is_older(&found, oldest_tested) {
            self.warn(format!(
                "{name} {found} is older than any version that was tested ({oldest_tested}), and \
                 may not ask about every call"
            ));
        }
    }

    fn get_ready(&mut self, session: String, model: Option<String>) {
        if session.is_empty() {
            return self.refuse(Reason::Other, "the agent did not name its session".into());
        }
        if std::mem::replace(&mut self.stage, Stage::Ready) == Stage::Ready {
            return;
        }
        self.id.clone_from(&session);
        self.stream.emit(Event::SessionStarted(SessionStarted {
            v: VERSION,
            agent: self.agent.name().into(),
            session,
            model,
            version: self.version.clone(),
            cwd: Some(self.cwd.clone()),
            confined: self.rules.confined,
            copy: self.rules.copy.clone(),
        }));
        for warning in self.rules.budget.warnings(self.agent, &*self.adapter) {
            self.warn(warning);
        }
        if (self.ask_always || self.rules.approver == Approver::Fifo)
            && let Some(unasked) = self.adapter.unasked()
        {
            self.stream.notice(None, Level::Info, unasked);
        }
    }

    fn refuse(&mut self, reason: Reason, cause: String) {
        let code = if reason == Reason::Auth { Code::NeedsLogin } else { Code::Refused };
        let failure = Failure::new(Status::No, code, &cause);
        self.abort_with(TurnEnd::failed(reason, cause), failure);
    }
}
