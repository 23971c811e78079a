//! A whole run as a state machine with no I/O, above whichever adapter.
//!
//! Feed it control lines, the agent's lines, verdicts and the time, in any order, and take
//! [`LoopAction`]s from it. Whatever it is fed, each turn, message, call and request that starts
//! in its events finishes exactly once, and after [`Session::finish`] the last event is
//! `session.finished`. What must mean the same on every agent lives here: time limits, budgets,
//! the schema check, and the watch for calls that ran unasked.

mod agent;
mod budget;
mod clock;
mod controls;
mod emulation;
mod ledger;
mod permissions;
mod rules;
mod state;
mod stream;
mod turn;
mod unasked;
mod workspace;

use std::collections::VecDeque;
use std::time::Instant;

use hf_base::{Code, Failure, Result, Status};
use hf_events::{Event, Level, Notice, Reason, SessionFinished, Topic, TurnStatus};

use crate::adapter::{Adapter, Agent, AgentExit, HostSystem, Image, Options, Reports, TurnEnd};
use budget::Spent;
pub use budget::{Budget, Price};
use emulation::Emulation;
pub(crate) use emulation::check_offered;
pub use rules::{Approver, HardStop, ImageLoader, Lifetime, RunRules, SchemaCheck};
use state::{Queued, Turn, UnaskedCall};
pub use stream::LoopAction;
use stream::Stream;
pub use workspace::{Delivery, EndedTurn, Preparation, Relocation, TurnWorkspace, reason_of};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// The agent cannot take a prompt yet.
    Starting,
    Ready,
    /// The run was cut short, and the agent is no longer heard.
    Aborted,
}

/// One run of one agent.
pub struct Session {
    agent: Agent,
    adapter: Box<dyn Adapter>,
    reports: Reports,
    rules: RunRules,
    emulation: Emulation,
    /// What `--resume` takes, once the agent has said.
    id: String,
    cwd: String,
    ask_always: bool,
    /// A prompt may be a command of the agent's, which need not answer.
    expand: bool,
    version: Option<String>,
    stream: Stream,
    stage: Stage,
    queue: VecDeque<Queued>,
    /// The images for the next prompt.
    attached: Vec<Image>,
    turn: Option<Turn>,
    turns: u64,
    spent: Spent,
    /// The unasked calls that the gate has yet to judge.
    awaited: Vec<UnaskedCall>,
    /// The agent left while they waited, which matters only if the run goes on.
    exit_while_awaited: Option<AgentExit>,
    input_ended: bool,
    /// Why no further prompt is sent: a budget or the deadline has run out.
    exhausted: Option<(Reason, String)>,
    failure: Option<Failure>,
    now: Instant,
    /// When the turn began, or before the first, the session.
    began: Instant,
    last_heard: Instant,
    /// When the adapter wants to be called.
    timer: Option<Instant>,
}

impl Session {
    /// Fails, with status 2, if the agent cannot honour the options or the rules.
    pub fn open(
        agent: Agent,
        mut options: Options,
        rules: RunRules,
        host: &dyn HostSystem,
        now: Instant,
    ) -> Result<Self> {
        let mut stream = Stream::default();
        stream.relocation.clone_from(&rules.relocation);
        let emulation = Emulation::plan(agent, &mut options, &mut stream)?;
        rules.budget.check_offer(agent)?;
        let mut session = Session {
            agent,
            id: String::new(),
            cwd: options.cwd.clone(),
            ask_always: options.ask_always,
            expand: options.expand,
            adapter: (agent.definition().start)(options, host)?,
            reports: Reports::default(),
            rules,
            emulation,
            version: None,
            stream,
            stage: Stage::Starting,
            queue: VecDeque::new(),
            attached: Vec::new(),
            turn: None,
            turns: 0,
            spent: Spent::default(),
            awaited: Vec::new(),
            exit_while_awaited: None,
            input_ended: false,
            exhausted: None,
            failure: None,
            now,
            began: now,
            last_heard: now,
            timer: None,
        };
        session.adapter.open(&mut session.reports);
        session.settle();
        Ok(session)
    }

    /// The agent's own rules that must be denied as hard stops are, each with its reason.
    pub fn own_denials(&self) -> Vec<(String, String)> {
        self.adapter.own_denials()
    }

    /// Sets the hard stops, before any line of the agent's is fed.
    pub fn set_hard_stop(&mut self, check: HardStop) {
        self.rules.hard_stop = Some(check);
    }

    /// The next event to write or order to obey.
    pub fn next_action(&mut self) -> Option<LoopAction> {
        self.stream.actions.pop_front()
    }

    /// Whether it is time to end the agent and call [`finish`](Session::finish).
    pub fn is_over(&self) -> bool {
        let has_served = self.rules.lifetime == Lifetime::Harness && self.turns > 0;
        let expects_no_more = self.input_ended || has_served || self.exhausted.is_some();
        self.was_aborted() || (self.is_idle() && self.queue.is_empty() && expects_no_more)
    }

    fn is_idle(&self) -> bool {
        self.stage == Stage::Ready && self.turn.is_none() && self.awaited.is_empty()
    }

    /// Whether the agent still owes a handshake or the end of a turn.
    pub fn awaits_agent(&self) -> bool {
        self.stage == Stage::Starting || self.turn.as_ref().is_some_and(Turn::awaits_agent)
    }

    /// Whether the run was cut short, so that the agent's state is not known.
    pub fn was_aborted(&self) -> bool {
        self.stage == Stage::Aborted
    }

    /// The worst thing that has happened so far.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Writes a warning.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.stream.notice(None, Level::Warning, message);
    }

    /// Writes a notice.
    pub fn notify(&mut self, notice: Notice) {
        self.stream.emit(Event::Notice(notice));
    }

    /// Reports a failure that the run survives, and that decides its status if it is the worst.
    pub fn note_failure(&mut self, failure: Failure) {
        self.stream.notice(None, Level::Error, failure.to_string());
        failure.keep_worst(&mut self.failure);
    }

    /// As [`note_failure`](Session::note_failure), for what the sandbox finds at the end. A worse
    /// failure takes the run's status and its line on stderr, so the notice is then printed too.
    pub fn note_finding(&mut self, finding: Failure) {
        let mut worst = self.failure.clone();
        finding.clone().keep_worst(&mut worst);
        if worst.is_some_and(|worst| worst.to_string() == finding.to_string()) {
            return self.note_failure(finding);
        }
        self.notify(Notice::about(Topic::Sandbox, Level::Error, finding.to_string()));
    }

    /// Cuts the run short. Nothing more is sent to the agent.
    pub fn abort(&mut self, failure: Failure) {
        let status = match failure.status {
            _ if failure.signal.is_some() => TurnStatus::Interrupted,
            Status::NotFound | Status::CannotRun | Status::Usage | Status::Blocked => {
                TurnStatus::Failed
            }
            _ => TurnStatus::Unknown,
        };
        self.abort_with(TurnEnd::new(status, Some(failure.to_string())), failure);
    }

    /// As [`abort`](Session::abort), where it is known how a running turn ends.
    fn abort_with(&mut self, end: TurnEnd, failure: Failure) {
        let was_ready = std::mem::replace(&mut self.stage, Stage::Aborted) == Stage::Ready;
        self.stream.actions.retain(|action| matches!(action, LoopAction::Emit(_)));
        let reason = end.reason.unwrap_or(Reason::Other);
        let unsent = TurnEnd::failed(reason, format!("not sent: {failure}"));
        self.close_turn(end, None);
        failure.keep_worst(&mut self.failure);
        while was_ready && let Some(queued) = self.queue.pop_front() {
            self.open_turn(&queued.prompt, queued.steers);
            self.close_turn(unsent.clone(), None);
        }
    }

    /// Ends the stream: returns the actions that are left, and the run's failure, if any.
    pub fn finish(mut self) -> (impl DoubleEndedIterator<Item = LoopAction>, Option<Failure>) {
        if !self.is_over() {
            self.abort(Failure::new(Status::Unknown, Code::CutShort, "the run was cut short"));
        } else if self.turns == 0 && self.failure.is_none() && !self.rules.allow_empty {
            self.failure = Some(Failure::bad_data("the control lines held no prompt"));
        }
        self.stream.emit(closing_event(self.failure.as_ref()));
        (self.stream.actions.into_iter(), self.failure)
    }

    /// Acts on the adapter's reports, and starts the next turn if it can.
    fn settle(&mut self) {
        loop {
            if !self.reports.0.is_empty() {
                let reports = std::mem::take(&mut self.reports.0);
                reports.into_iter().for_each(|report| self.apply(report));
            } else if self.is_idle()
                && let Some(queued) = self.queue.pop_front()
            {
                self.start_turn(queued);
            } else {
                return;
            }
        }
    }
}

/// The `session.finished` of a run that ends so.
pub fn closing_event(failure: Option<&Failure>) -> Event {
    Event::SessionFinished(SessionFinished::of(failure))
}
