//! The beginning and the end of a turn.

use std::time::Instant;

use hf_base::Failure;
use hf_events::{Event, InterjectionStatus, TurnFinished, TurnStarted, TurnStatus, Usage};
use serde_json::Value;

use super::controls::{Queued, Said};
use super::ledger::Ledger;
use super::permissions::Pending;
use super::{Lifetime, Session};

/// Why a turn was told to stop.
pub(super) enum Stop {
    Interrupt,
    Timeout(String),
}

pub(super) struct Turn {
    control_id: Option<Value>,
    pub ledger: Ledger,
    pub pending: Vec<Pending>,
    /// Sent, and not yet seen to reach the model.
    pub steers: Vec<Said>,
    pub stopping: Option<(Stop, Instant)>,
}

impl Session {
    pub(super) fn start_turn(&mut self, Queued { prompt, interrupted, steers, .. }: Queued) {
        if interrupted || self.aborted {
            self.open_turn(&prompt, steers);
            return self.end_turn(TurnStatus::Interrupted, None, None);
        }
        self.open_turn(&prompt, Vec::new());
        self.adapter.prompt(&prompt.text, &mut self.reports);
        steers.into_iter().for_each(|steer| self.steer(steer));
    }

    pub(super) fn open_turn(&mut self, prompt: &Said, steers: Vec<Said>) {
        self.turns += 1;
        self.stream.turn = Some(self.turns);
        (self.began, self.last_heard) = (self.now, self.now);
        let control_id = prompt.control_id.clone();
        let started = Event::TurnStarted(TurnStarted { prompt: prompt.text.clone() });
        self.stream.answer(control_id.clone(), started);
        let (ledger, pending) = (Ledger::default(), Vec::new());
        self.turn = Some(Turn { control_id, ledger, pending, steers, stopping: None });
    }

    /// Closes the turn, and counts it towards the run's status.
    pub(super) fn end_turn(
        &mut self,
        status: TurnStatus,
        error: Option<String>,
        usage: Option<Usage>,
    ) {
        let Some((status, error)) = self.close_turn(status, error, usage) else { return };
        let is_expected =
            status == TurnStatus::Interrupted && self.rules.lifetime == Lifetime::Persistent;
        if let Some(failure) = status.failure(self.turns, error.as_deref()).filter(|_| !is_expected)
        {
            failure.keep_worst(&mut self.failure);
        }
    }

    /// The one way that a turn ends. Returns its status and error as they were written.
    pub(super) fn close_turn(
        &mut self,
        status: TurnStatus,
        error: Option<String>,
        usage: Option<Usage>,
    ) -> Option<(TurnStatus, Option<String>)> {
        self.cancel_requests();
        let turn = self.turn.take()?;
        let (status, error) = match turn.stopping {
            Some((Stop::Timeout(cause), _)) => {
                let failure =
                    Failure::timeout(format_args!("turn {} timed out: {cause}", self.turns));
                failure.keep_worst(&mut self.failure);
                (TurnStatus::Timeout, Some(cause))
            }
            _ => (status, error),
        };
        for steer in turn.steers {
            self.interject(steer, InterjectionStatus::Rejected);
        }
        let text = turn.ledger.close(status, &mut self.stream);
        let finished = TurnFinished { status, text, error: error.clone(), usage };
        self.stream.answer(turn.control_id, Event::TurnFinished(finished));
        self.stream.turn = None;
        Some((status, error))
    }
}
