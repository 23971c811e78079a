//! What a host does for each order.

use hf_base::{Code, Failure, Result, Status, text};
use hf_events::Control;
use hf_gate::{Answer, By};

use super::caller::CallerWait;
use super::{Host, StopReason};
use crate::summary::{Activity, SessionState};
use crate::wire::{self, HostOrder, HostReport};

/// What comes of an order at first.
enum Outcome {
    Now(HostReport),
    Later(CallerWait),
}

impl Host<'_> {
    /// Carries out the next order of each caller that is not waiting. False if there was none.
    pub(super) fn take_orders(&mut self) -> Result<bool> {
        let mut has_acted = false;
        for index in 0..self.callers.len() {
            let caller = &mut self.callers[index];
            if caller.awaited != CallerWait::Nothing {
                continue;
            }
            let Some(order) = caller.socket.next_line().map(wire::decode) else { continue };
            let outcome = match order {
                Ok(order) => self.carry_out(order)?,
                Err(unread) => Outcome::Now(HostReport::Failed(unread)),
            };
            match outcome {
                Outcome::Now(report) => self.callers[index].report(&report),
                Outcome::Later(awaited) => self.callers[index].awaited = awaited,
            }
            has_acted = true;
        }
        Ok(has_acted)
    }

    /// Fails only if the host cannot go on.
    fn carry_out(&mut self, order: HostOrder) -> Result<Outcome> {
        let refused = |failure| Outcome::Now(HostReport::Failed(failure));
        Ok(match order {
            HostOrder::Start(_) if self.stop_reason.is_some() => {
                Outcome::Later(CallerWait::EndOfAgent)
            }
            HostOrder::Start(origin) if origin == self.settings.origin => {
                Outcome::Later(CallerWait::Readiness)
            }
            HostOrder::Start(_) => refused(
                Failure::usage(
                    "it is running already, with other arguments or rules, or from another folder",
                )
                .advising("stop it first, or choose another name"),
            ),
            HostOrder::Prompt(text) => {
                match self.conversation.prompt(Control::Prompt { text, images: Vec::new() }) {
                    Ok(turn) => {
                        self.expiry = None;
                        self.journal.log.flush(turn)?;
                        Outcome::Now(self.find(turn))
                    }
                    Err(failure) => refused(failure),
                }
            }
            HostOrder::Steer { text, waits } => match self.conversation.steer(text) {
                Ok(id) if waits => Outcome::Later(CallerWait::Steer(id)),
                Ok(_) => Outcome::Now(self.steer_report(self.conversation.turns().current())),
                Err(failure) => refused(failure),
            },
            HostOrder::Find(Some(turn)) => Outcome::Now(self.find(turn)),
            HostOrder::Find(None) => Outcome::Later(CallerWait::NewestTurn),
            HostOrder::Follow => Outcome::Now(HostReport::Turn(self.journal.latest())),
            HostOrder::Interrupt | HostOrder::InterruptAndApply => {
                match self.conversation.interrupt(matches!(order, HostOrder::InterruptAndApply)) {
                    Some(turn) => Outcome::Later(CallerWait::EndOfTurn(turn)),
                    None => Outcome::Now(HostReport::Done),
                }
            }
            HostOrder::Answer { id, allows, why, at_terminal, is_lasting } => {
                let by = if at_terminal { By::Terminal } else { By::Client };
                Outcome::Now(self.answer(&id, Answer { allows, why, by, is_lasting })?)
            }
            HostOrder::Status => Outcome::Now(HostReport::Status(self.status_line())),
            HostOrder::Stop => {
                self.stop_agent(StopReason::Stopped);
                Outcome::Later(CallerWait::EndOfAgent)
            }
        })
    }

    /// Reports to the callers whose wait is over.
    pub(super) fn end_waits(&mut self) {
        let turns = self.conversation.turns();
        // A steer may not reach the model until a question is answered, so its caller must hear of that.
        let is_asking = self.conversation.questions().next().is_some();
        for index in 0..self.callers.len() {
            let report = match self.callers[index].awaited {
                CallerWait::Readiness if self.journal.summary.has_started() => {
                    HostReport::Ready { warnings: self.warnings.clone() }
                }
                CallerWait::Steer(_) if is_asking => self.steer_report(turns.current()),
                CallerWait::NewestTurn if is_asking || !turns.has_open_steers() => {
                    self.find(turns.newest())
                }
                CallerWait::EndOfTurn(turn) if turns.current() != Some(turn) => HostReport::Done,
                _ => continue,
            };
            self.callers[index].report(&report);
        }
    }

    /// The report for a steer that went into `turn`, or into none.
    pub(super) fn steer_report(&self, turn: Option<u64>) -> HostReport {
        let rejected = || {
            let cause = "the steer was rejected: its turn was ending, or this agent takes none";
            HostReport::Failed(Failure::new(Status::No, Code::NotSent, cause))
        };
        turn.map_or_else(rejected, |turn| self.find(turn))
    }

    fn find(&self, turn: u64) -> HostReport {
        let turns = self.conversation.turns();
        match wire::check_turn(turn, turns.newest()) {
            Ok(()) => HostReport::Turn(self.journal.find(turn, turns.is_waiting(turn))),
            Err(failure) => HostReport::Failed(failure),
        }
    }

    fn answer(&mut self, id: &str, answer: Answer) -> Result<HostReport> {
        if self.conversation.answer(id, answer)? {
            return Ok(HostReport::Done);
        }
        let closed = Failure::new(Status::No, Code::NotSent, "no such request is open");
        let advice = "it has been answered or withdrawn, or never was; this answer changed nothing";
        Ok(HostReport::Failed(closed.quoting(text::excerpt(id, 80)).advising(advice)))
    }

    fn status_line(&self) -> String {
        let requests = self.open_requests();
        let state = match (requests.is_empty(), self.conversation.is_idle()) {
            (false, _) => SessionState::Asking,
            (true, false) => SessionState::Busy,
            (true, true) => SessionState::Idle,
        };
        let activity = Activity { state, queued: self.conversation.turns().queued(), requests };
        self.journal.summary.status_line(self.settings.name, Some(activity))
    }
}
