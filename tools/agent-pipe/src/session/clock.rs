//! Time limits. A turn that runs out is interrupted, and an agent that ignores that is ended.

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Status, earliest};
use hf_events::{Reason, TurnStatus};

use super::rules::later;
use super::state::{StopCause, Waiting};
use super::{Session, Stage};
use crate::adapter::TurnEnd;

/// How long an agent has to obey an interrupt. After a limit it has only `--grace`.
const INTERRUPT_PATIENCE: TimeLimit = TimeLimit(Some(Duration::from_secs(10)));

const PAST_DEADLINE: &str = "the run's time is up (--deadline)";

impl Session {
    /// When [`advance`](Session::advance) next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        let asks = self.turn.iter().flat_map(|turn| &turn.pending).map(|pending| pending.deadline);
        let limits = [self.turn_limit(), self.idle_limit(), self.stop_deadline()];
        earliest(asks.chain(limits).chain([
            self.judgement_limit(),
            self.rules.deadline,
            self.timer,
        ]))
    }

    /// Tells the time, for what is fed next.
    pub fn set_time(&mut self, now: Instant) {
        self.now = self.now.max(now);
    }

    /// Acts on any limit that had run out by `time`. All that the agent had written by then must
    /// have been fed, or a pause of ours would pass for its silence.
    pub fn advance(&mut self, time: Instant) {
        self.set_time(time);
        if self.was_aborted() {
            return;
        }
        let is_due = |limit: Option<Instant>| limit.is_some_and(|limit| limit <= time);
        self.deny_overdue(time);
        if self.timer.take_if(|timer| *timer <= time).is_some() {
            self.adapter.timer(&mut self.reports);
            self.settle();
        }
        if is_due(self.judgement_limit()) {
            self.stop_for_policy("a call ran unasked, and no verdict on it came (--ask-timeout)");
        } else if is_due(self.stop_deadline()) {
            self.give_up();
        } else if is_due(self.rules.deadline) {
            self.pass_deadline();
        } else if is_due(self.turn_limit()) {
            self.time_out(format!("no end after {} (--timeout)", self.rules.timeout));
        } else if is_due(self.idle_limit()) {
            self.time_out(format!("silent for {} (--idle-timeout)", self.rules.idle_timeout));
        }
        self.settle();
    }

    /// Counts the agent's silence from now on: until now we were not listening.
    pub fn restart_idle_clock(&mut self) {
        self.last_heard = self.now;
    }

    /// The limits also cover the wait for the agent to be ready.
    fn is_timed(&self) -> bool {
        self.stage == Stage::Starting
            || self.turn.as_ref().is_some_and(|turn| turn.stopping.is_none())
    }

    fn turn_limit(&self) -> Option<Instant> {
        if self.is_timed() { later(self.began, self.rules.timeout) } else { None }
    }

    fn idle_limit(&self) -> Option<Instant> {
        let owes_words = (self.turn.as_ref())
            .is_none_or(|turn| turn.pending.is_empty() && matches!(turn.waiting, Waiting::Agent));
        if self.is_timed() && owes_words {
            later(self.last_heard, self.rules.idle_timeout)
        } else {
            None
        }
    }

    fn judgement_limit(&self) -> Option<Instant> {
        self.awaited.first()?.deadline
    }

    fn stop_deadline(&self) -> Option<Instant> {
        match self.turn.as_ref()?.stopping.as_ref()? {
            (StopCause::Interrupt | StopCause::Budget(..), since) => {
                later(*since, INTERRUPT_PATIENCE)
            }
            (StopCause::Timeout(_), since) => {
                later(*since, self.rules.grace).or_else(|| later(*since, INTERRUPT_PATIENCE))
            }
        }
    }

    fn time_out(&mut self, cause: String) {
        if self.stage == Stage::Starting {
            self.abort(Failure::timeout(format_args!("the agent did not get ready: {cause}")));
        } else {
            self.stop_turn(StopCause::Timeout(cause));
        }
    }

    fn pass_deadline(&mut self) {
        self.rules.deadline = None;
        if self.is_over() {
            return;
        }
        self.exhausted = Some((Reason::Other, PAST_DEADLINE.into()));
        // The status is 124 whatever the gate would say.
        self.awaited.clear();
        if self.is_timed() {
            self.time_out(PAST_DEADLINE.into());
        } else {
            self.abort(Failure::timeout(PAST_DEADLINE));
        }
    }

    /// Interrupts the running turn. A turn that is stopping already keeps its first reason.
    pub(super) fn stop_turn(&mut self, why: StopCause) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.stopping.is_none()) else { return };
        turn.stopping = Some((why, self.now));
        if turn.awaits_agent() {
            self.adapter.interrupt(&mut self.reports);
            self.cancel_requests();
        } else {
            self.end_turn(TurnEnd::new(TurnStatus::Interrupted, None), None);
        }
    }

    fn give_up(&mut self) {
        let cause = "the agent ignored the interrupt, and was ended";
        self.end_turn(TurnEnd::new(TurnStatus::Unknown, Some(cause.into())), None);
        self.abort(Failure::new(Status::Unknown, Code::AgentEnded, cause));
    }
}
