//! The beginning and the end of a turn.
//!
//! When the agent has finished with a prompt the turn is not over yet. It waits for the gate to
//! judge any unasked call, it is held to the budgets, and its answer is checked against the
//! schema. A misfit goes back to the agent as a new message, within the same turn.

use std::time::SystemTime;

use hf_base::Failure;
use hf_events::{
    Event, InterjectionStatus, Level, MessageStatus, Raw, Reason, ToolFinished, TurnFinished,
    TurnStarted, TurnStatus,
};

use super::budget::sum;
use super::ledger::TurnLedger;
use super::state::{Queued, StopCause, Turn, UserText, Waiting};
use super::{Lifetime, Session};
use crate::adapter::{Prompt, TurnEnd};

impl Session {
    pub(super) fn start_turn(
        &mut self,
        Queued { prompt, images, interrupted, steers, .. }: Queued,
    ) {
        let unsent = match &self.exhausted {
            Some((reason, cause)) => Some(TurnEnd::failed(*reason, format!("not sent: {cause}"))),
            None => interrupted.then(|| TurnEnd::new(TurnStatus::Interrupted, None)),
        };
        if let Some(end) = unsent {
            self.open_turn(&prompt, steers);
            return self.end_turn(end, None);
        }
        self.open_turn(&prompt, Vec::new());
        let text = match self.begin_in_workspace(&prompt.text) {
            Ok(text) => text,
            Err(failure) => {
                steers.into_iter().for_each(|it| self.interject(it, InterjectionStatus::Rejected));
                return self.abort(failure);
            }
        };
        let text = self.emulation.around(&text, self.expand && prompt.text.starts_with('/'));
        self.adapter.prompt(Prompt { text: &text, images: &images }, &mut self.reports);
        steers.into_iter().for_each(|steer| self.steer(steer));
    }

    pub(super) fn open_turn(&mut self, prompt: &UserText, steers: Vec<UserText>) {
        self.turns += 1;
        self.stream.turn = Some(self.turns);
        (self.began, self.last_heard) = (self.now, self.now);
        let control_id = prompt.control_id.clone();
        let started = Event::TurnStarted(TurnStarted { prompt: prompt.text.clone() });
        self.stream.answer(control_id.clone(), started);
        self.turn = Some(Turn {
            control_id,
            ledger: TurnLedger::default(),
            pending: Vec::new(),
            steers,
            stopping: None,
            waiting: Waiting::Agent,
            earlier_usage: None,
            usage: None,
            output: None,
            owes_schema: false,
            misfits: 0,
            has_begun_in_workspace: false,
            applies_if_interrupted: false,
        });
    }

    /// The budget that the run has reached, with the running turn counted in.
    fn budget_reached(&self) -> Option<(Reason, String)> {
        let running = self.turn.as_ref().and_then(Turn::total_usage);
        self.rules.budget.reached(self.spent.steps, sum(self.spent.usage, running))
    }

    /// Stops the running turn if a budget has been reached.
    pub(super) fn enforce_budget(&mut self) {
        if self.exhausted.is_none()
            && let Some((reason, cause)) = self.budget_reached()
        {
            self.exhausted = Some((reason, cause.clone()));
            self.stop_turn(StopCause::Budget(reason, cause));
        }
    }

    /// The agent has finished with a prompt.
    pub(super) fn prompt_ended(&mut self, end: TurnEnd) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.awaits_agent()) else { return };
        turn.usage = end.usage.map(|usage| self.rules.budget.priced(usage)).or(turn.usage);
        self.finish_what_is_open(end.status);
        match &mut self.turn {
            Some(turn) if !self.awaited.is_empty() && turn.stopping.is_none() => {
                turn.waiting = Waiting::Judgement(end);
            }
            _ => self.conclude(end),
        }
    }

    /// Goes on with a turn that waited for the gate.
    pub(super) fn resume_held_turn(&mut self) {
        if let Some(Turn { waiting: Waiting::Judgement(end), .. }) = &self.turn {
            self.conclude(end.clone());
        }
    }

    fn finish_what_is_open(&mut self, status: TurnStatus) {
        self.cancel_requests();
        let Some(turn) = &mut self.turn else { return };
        let is_whole = status == TurnStatus::Completed;
        let message = if is_whole { MessageStatus::Complete } else { MessageStatus::Cut };
        turn.ledger.end_message(message, &mut self.stream);
        for call in turn.ledger.open_call_ids() {
            self.finish_call(ToolFinished { call, ..ToolFinished::default() }, !is_whole);
        }
    }

    /// Ends the turn as the agent did, unless something that we check says otherwise.
    fn conclude(&mut self, end: TurnEnd) {
        let reached = self.budget_reached();
        let Some(turn) = &mut self.turn else { return };
        let is_completed = end.status == TurnStatus::Completed;
        let may_go_on = turn.stopping.is_none();
        let is_owed = std::mem::take(&mut turn.owes_schema) && end.status == TurnStatus::Failed;
        let used =
            turn.usage.is_some_and(|usage| usage.input_tokens.max(usage.output_tokens) > Some(0));
        let is_empty = !used && !turn.ledger.has_content() && turn.output.is_none();
        if is_completed && is_empty && !self.expand {
            let cause = "the agent ended the turn with no text, no tool call and no usage, so its \
                         model probably failed";
            return self.end_turn(TurnEnd::failed(Reason::Model, cause), None);
        }
        let unmeasured =
            || if is_completed { self.rules.budget.unmeasured(turn.usage) } else { None };
        // An agent that holds the limit itself may stop without giving the figure.
        let held = || {
            let is_held =
                end.reason == Some(Reason::MaxCost) && self.rules.budget.max_cost.is_some();
            is_held.then(|| (Reason::MaxCost, "the agent stopped at --max-cost".to_owned()))
        };
        if let Some((reason, cause)) = reached.or_else(unmeasured).or_else(held) {
            self.exhausted.get_or_insert((reason, cause.clone()));
            let keeps_own_cause = matches!(end.status, TurnStatus::Failed | TurnStatus::Unknown);
            return self.end_turn(
                if keeps_own_cause { end } else { TurnEnd::failed(reason, cause) },
                None,
            );
        }
        if is_owed && may_go_on {
            return self.follow_up("Now answer my last message.");
        }
        if !is_completed {
            return self.end_turn(end, None);
        }
        self.emulation.mark_heard();
        let output = turn.output.take();
        let Some(check) = &self.rules.schema else { return self.end_turn(end, output) };
        match check(output.as_ref().map_or(turn.ledger.answer(), |output| output.json().raw())) {
            Ok(Ok(output)) => self.end_turn(end, Some(output)),
            Ok(Err(misfit)) if may_go_on && turn.misfits < self.rules.schema_retries => {
                turn.misfits += 1;
                let message = format!(
                    "the answer does not fit the schema ({misfit}); asking again, {} of {}",
                    turn.misfits, self.rules.schema_retries
                );
                self.stream.notice(None, Level::Warning, message);
                self.follow_up(&format!(
                    "Your answer does not fit the required JSON Schema: {misfit}\nGive the \
                     corrected answer. Do not repeat any work that you have done."
                ));
            }
            Ok(Err(misfit)) => {
                let cause = format!("the answer does not fit the schema: {misfit}");
                self.end_turn(TurnEnd::failed(Reason::Schema, cause), None);
            }
            Err(failure) if failure.signal.is_some() => self.abort(failure),
            Err(failure) => {
                self.abort_with(TurnEnd::failed(Reason::Schema, failure.to_string()), failure)
            }
        }
    }

    /// Sends a further message within the turn.
    fn follow_up(&mut self, text: &str) {
        let Some(turn) = &mut self.turn else { return };
        turn.earlier_usage = turn.total_usage();
        (turn.usage, turn.waiting, turn.ledger) = (None, Waiting::Agent, TurnLedger::default());
        self.last_heard = self.now;
        let text = self.emulation.around(text, false);
        self.adapter.prompt(Prompt { text: &text, images: &[] }, &mut self.reports);
    }

    /// Closes the turn, and counts it towards the run's status.
    pub(super) fn end_turn(&mut self, end: TurnEnd, output: Option<Raw>) {
        let Some(TurnEnd { status, error, .. }) = self.close_turn(end, output) else { return };
        let is_expected =
            status == TurnStatus::Interrupted && self.rules.lifetime == Lifetime::Persistent;
        if !is_expected && let Some(failure) = status.failure(self.turns, error.as_deref()) {
            failure.keep_worst(&mut self.failure);
        }
    }

    /// The one way that a turn ends. Returns that end as it was written.
    pub(super) fn close_turn(&mut self, end: TurnEnd, output: Option<Raw>) -> Option<TurnEnd> {
        self.finish_what_is_open(end.status);
        let turn = self.turn.take()?;
        let usage = turn.total_usage();
        self.spent.usage = sum(self.spent.usage, usage);
        let end = match turn.stopping {
            _ if end.reason == Some(Reason::Policy) => end,
            Some((StopCause::Timeout(cause), _)) => {
                let failure =
                    Failure::timeout(format_args!("turn {} timed out: {cause}", self.turns));
                failure.keep_worst(&mut self.failure);
                TurnEnd::new(TurnStatus::Timeout, Some(cause))
            }
            Some((StopCause::Budget(reason, cause), _)) => TurnEnd::failed(reason, cause),
            Some((StopCause::Interrupt, _)) | None => end,
        };
        for steer in turn.steers {
            self.interject(steer, InterjectionStatus::Rejected);
        }
        let is_wanted = end.status == TurnStatus::Completed
            || (end.status == TurnStatus::Interrupted && turn.applies_if_interrupted);
        let (end, changes) = if turn.has_begun_in_workspace {
            self.end_in_workspace(end, usage, is_wanted && !self.was_aborted())
        } else {
            (end, None)
        };
        let output = if end.status == TurnStatus::Completed { output } else { None };
        let finished = TurnFinished {
            status: end.status,
            text: output.as_ref().map_or_else(|| turn.ledger.answer().to_owned(), Raw::to_string),
            error: end.error.clone(),
            usage,
            reason: (end.status == TurnStatus::Failed).then(|| end.reason.unwrap_or(Reason::Other)),
            retry_at: end.retry_at.and_then(timestamp),
            output,
            changes,
        };
        self.stream.answer(turn.control_id, Event::TurnFinished(finished));
        self.stream.turn = None;
        Some(end)
    }
}

/// `None` for a time that RFC 3339 cannot spell, on which the formatter would fail.
fn timestamp(time: SystemTime) -> Option<String> {
    const YEAR_10000: u64 = 253_402_300_800;
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs();
    (seconds < YEAR_10000).then(|| humantime::format_rfc3339_seconds(time).to_string())
}
