//! A whole run as a state machine with no I/O, above whichever adapter.
//!
//! Feed it control lines, the agent's lines, verdicts and the time, in any order, and take
//! [`Action`]s from it. Whatever it is fed, each turn, message, call and request that starts
//! in its events finishes exactly once, and after [`Session::finish`] the last event is
//! `session.finished`.

mod agent;
mod clock;
mod controls;
mod ledger;
mod permissions;
mod stream;
mod turn;

use std::collections::VecDeque;
use std::time::Instant;

use hf_base::flags::{Size, TimeLimit};
use hf_base::{Code, Failure, Status};
use hf_events::{Event, Level, SessionFinished, TurnStatus};

use crate::adapter::{Adapter, Agent, Options, Reports};
use controls::Queued;
pub use permissions::{Approver, HardStop};
pub use stream::Action;
use stream::Stream;
use turn::{Stop, Turn};

/// When a run ends by itself, once no turn is running or queued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// At the end of the input.
    #[default]
    Filter,
    /// After a turn, even if the input stays open.
    Harness,
    /// At the end of the input; an interrupted turn is no failure.
    Persistent,
}

#[derive(Default)]
pub struct Rules {
    pub lifetime: Lifetime,
    /// A run with no turn is a success.
    pub allow_empty: bool,
    pub approver: Approver,
    pub hard_stop: Option<HardStop>,
    pub timeout: TimeLimit,
    pub idle_timeout: TimeLimit,
    pub ask_timeout: TimeLimit,
    pub grace: TimeLimit,
    pub max_message: Option<Size>,
}

pub struct Session {
    agent: Agent,
    adapter: Box<dyn Adapter>,
    reports: Reports,
    rules: Rules,
    cwd: String,
    ask_always: bool,
    stream: Stream,
    queue: VecDeque<Queued>,
    turn: Option<Turn>,
    turns: u64,
    ready: bool,
    input_ended: bool,
    aborted: bool,
    failure: Option<Failure>,
    now: Instant,
    /// When the turn began, or before the first, the session.
    began: Instant,
    last_heard: Instant,
}

fn later(start: Instant, limit: TimeLimit) -> Option<Instant> {
    start.checked_add(limit.0?)
}

impl Session {
    pub fn open(agent: Agent, options: Options, rules: Rules, now: Instant) -> Self {
        let mut session = Session {
            agent,
            cwd: options.cwd.clone(),
            ask_always: options.ask_always,
            adapter: agent.adapter(options),
            reports: Reports::default(),
            rules,
            stream: Stream::default(),
            queue: VecDeque::new(),
            turn: None,
            turns: 0,
            ready: false,
            input_ended: false,
            aborted: false,
            failure: None,
            now,
            began: now,
            last_heard: now,
        };
        session.adapter.open(&mut session.reports);
        session.settle();
        session
    }

    pub fn next_action(&mut self) -> Option<Action> {
        self.stream.actions.pop_front()
    }

    /// Whether it is time to end the agent and call [`finish`](Session::finish).
    pub fn is_over(&self) -> bool {
        let has_served = self.rules.lifetime == Lifetime::Harness && self.turns > 0;
        let is_idle = self.ready && self.turn.is_none() && self.queue.is_empty();
        self.aborted || (is_idle && (self.input_ended || has_served))
    }

    /// Whether the agent still owes a handshake or the end of a turn.
    pub fn awaits_agent(&self) -> bool {
        !self.ready || self.turn.is_some()
    }

    /// Whether the run was cut short, so that the agent's state is not known.
    pub fn was_aborted(&self) -> bool {
        self.aborted
    }

    /// The worst thing that has happened so far.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    pub fn warn(&mut self, message: String) {
        self.stream.notice(None, Level::Warning, message);
    }

    /// Reports a failure that the run survives, and that decides its status if it is the worst.
    pub fn complain(&mut self, failure: Failure) {
        self.stream.notice(None, Level::Error, failure.to_string());
        failure.keep_worst(&mut self.failure);
    }

    /// Cuts the run short. Nothing more is sent to the agent.
    pub fn abort(&mut self, failure: Failure) {
        self.aborted = true;
        self.stream.actions.retain(|action| matches!(action, Action::Emit(_)));
        let status = match failure.status {
            _ if failure.signal.is_some() => TurnStatus::Interrupted,
            Status::NotFound | Status::CannotRun => TurnStatus::Failed,
            _ => TurnStatus::Unknown,
        };
        let cause = failure.to_string();
        self.close_turn(status, Some(cause.clone()), None);
        failure.keep_worst(&mut self.failure);
        while let Some(queued) = self.queue.pop_front().filter(|_| self.ready) {
            self.open_turn(&queued.prompt, queued.steers);
            self.close_turn(TurnStatus::Failed, Some(format!("not sent: {cause}")), None);
        }
    }

    /// Ends the stream: returns the actions that are left, and the run's failure, if any.
    pub fn finish(mut self) -> (impl Iterator<Item = Action>, Option<Failure>) {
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
                std::mem::take(&mut self.reports.0)
                    .into_iter()
                    .for_each(|report| self.apply(report));
            } else if self.ready
                && self.turn.is_none()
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
    Event::SessionFinished(SessionFinished {
        exit_code: failure.map_or(0, |failure| failure.status.code()),
        error: failure.map(|failure| failure.to_string()),
    })
}
