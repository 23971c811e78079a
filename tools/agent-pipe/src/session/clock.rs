//! Time limits. A turn that runs out is interrupted, and an agent that ignores that is ended.

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Status, earliest};
use hf_events::TurnStatus;

use super::{Session, Stop, later};

/// How long an agent has to obey an interrupt. After a time limit it has only `--grace`.
const INTERRUPT_PATIENCE: TimeLimit = TimeLimit(Some(Duration::from_secs(10)));

impl Session {
    /// When [`advance`](Session::advance) next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        let asks = self.turn.iter().flat_map(|turn| &turn.pending).map(|pending| pending.deadline);
        earliest(asks.chain([self.turn_limit(), self.idle_limit(), self.patience_limit()]))
    }

    /// Tells the time, and acts on any limit that has run out.
    pub fn advance(&mut self, now: Instant) {
        self.now = now;
        let is_due = |limit: Option<Instant>| limit.is_some_and(|limit| limit <= now);
        self.deny_overdue();
        if is_due(self.patience_limit()) {
            self.give_up();
        } else if is_due(self.turn_limit()) {
            self.time_out(format!("no end after {} (--timeout)", self.rules.timeout));
        } else if is_due(self.idle_limit()) {
            self.time_out(format!("silent for {} (--idle-timeout)", self.rules.idle_timeout));
        }
        self.settle();
    }

    /// The agent is not silent by its own fault: its output was left unread until `now`.
    pub fn excuse_silence(&mut self, now: Instant) {
        self.last_heard = now;
    }

    /// The limits also cover the wait for the agent to be ready.
    fn is_timed(&self) -> bool {
        !self.ready || self.turn.as_ref().is_some_and(|turn| turn.stopping.is_none())
    }

    fn turn_limit(&self) -> Option<Instant> {
        later(self.began, self.rules.timeout).filter(|_| self.is_timed())
    }

    fn idle_limit(&self) -> Option<Instant> {
        let awaits_verdict = self.turn.as_ref().is_some_and(|turn| !turn.pending.is_empty());
        later(self.last_heard, self.rules.idle_timeout)
            .filter(|_| self.is_timed() && !awaits_verdict)
    }

    fn patience_limit(&self) -> Option<Instant> {
        match self.turn.as_ref()?.stopping.as_ref()? {
            (Stop::Interrupt, since) => later(*since, INTERRUPT_PATIENCE),
            (Stop::Timeout(_), since) => {
                later(*since, self.rules.grace).or_else(|| later(*since, INTERRUPT_PATIENCE))
            }
        }
    }

    fn time_out(&mut self, cause: String) {
        if self.ready {
            self.stop_turn(Stop::Timeout(cause));
        } else {
            self.abort(Failure::timeout(format_args!("the agent did not get ready: {cause}")));
        }
    }

    pub(super) fn stop_turn(&mut self, why: Stop) {
        if let Some(turn) = &mut self.turn {
            turn.stopping = Some((why, self.now));
            self.adapter.interrupt(&mut self.reports);
            self.cancel_requests();
        }
    }

    fn give_up(&mut self) {
        let cause = "the agent ignored the interrupt, and was ended";
        self.end_turn(TurnStatus::Unknown, Some(cause.into()), None);
        self.abort(Failure::new(Status::Unknown, Code::AgentEnded, cause));
    }
}
