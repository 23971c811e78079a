//! What a host does for each order.

use hf_base::{Code, Failure, Result, Status, text};
use hf_events::Control;
use hf_gate::{Answer, By};

use super::caller::Awaited;
use super::{Dismissal, Host};
use crate::summary::{Activity, State};
use crate::wire::{self, Order, Report};

/// What comes of an order at first.
enum Outcome {
    Now(Report),
    Later(Awaited),
}

impl Host<'_> {
    /// Carries out the next order of each caller that is not waiting. False if there was none.
    pub(super) fn take_orders(&mut self) -> Result<bool> {
        let mut has_acted = false;
        for index in 0..self.callers.len() {
            let caller = &mut self.callers[index];
            if caller.awaited != Awaited::Nothing {
                continue;
            }
            let Some(order) = caller.socket.next_line().map(wire::decode) else { continue };
            let outcome = match order {
                Ok(order) => self.obey(order)?,
                Err(unread) => Outcome::Now(Report::Failed(unread)),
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
    fn obey(&mut self, order: Order) -> Result<Outcome> {
        let refused = |failure| Outcome::Now(Report::Failed(failure));
        Ok(match order {
            Order::Start(_) if self.dismissal.is_some() => Outcome::Later(Awaited::EndOfAgent),
            Order::Start(origin) if origin == self.charter.origin => {
                Outcome::Later(Awaited::Readiness)
            }
            Order::Start(_) => refused(
                Failure::usage(
                    "it is running already, with other arguments or rules, or from another folder",
                )
                .advising("stop it first, or choose another name"),
            ),
            Order::Prompt(text) => {
                match self.conversation.prompt(Control::Prompt { text, images: Vec::new() }) {
                    Ok(turn) => {
                        self.expiry = None;
                        self.journal.log.flush(turn)?;
                        Outcome::Now(self.find(turn))
                    }
                    Err(failure) => refused(failure),
                }
            }
            Order::Steer { text, waits } => match self.conversation.steer(text) {
                Ok(id) if waits => Outcome::Later(Awaited::Steer(id)),
                Ok(_) => Outcome::Now(self.fate_of_steer(self.conversation.turns().current())),
                Err(failure) => refused(failure),
            },
            Order::Find(Some(turn)) => Outcome::Now(self.find(turn)),
            Order::Find(None) => Outcome::Later(Awaited::NewestTurn),
            Order::Follow => Outcome::Now(Report::Turn(self.journal.latest())),
            Order::Interrupt => match self.conversation.interrupt() {
                Some(turn) => Outcome::Later(Awaited::EndOfTurn(turn)),
                None => Outcome::Now(Report::Done),
            },
            Order::Answer { id, allows, why, at_terminal } => {
                let by = if at_terminal { By::Terminal } else { By::Client };
                Outcome::Now(self.answer(&id, Answer { allows, why, by })?)
            }
            Order::Status => Outcome::Now(Report::Status(self.status_line())),
            Order::Stop => {
                self.dismiss(Dismissal::Stopped);
                Outcome::Later(Awaited::EndOfAgent)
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
                Awaited::Readiness if self.journal.summary.has_started() => {
                    Report::Ready { warnings: self.warnings.clone() }
                }
                Awaited::Steer(_) if is_asking => self.fate_of_steer(turns.current()),
                Awaited::NewestTurn if is_asking || !turns.has_open_steers() => {
                    self.find(turns.newest())
                }
                Awaited::EndOfTurn(turn) if turns.current() != Some(turn) => Report::Done,
                _ => continue,
            };
            self.callers[index].report(&report);
        }
    }

    /// The report for a steer that went into `turn`, or into none.
    pub(super) fn fate_of_steer(&self, turn: Option<u64>) -> Report {
        let rejected = || {
            let cause = "the steer was rejected: its turn was ending, or this agent takes none";
            Report::Failed(Failure::new(Status::No, Code::NotSent, cause))
        };
        turn.map_or_else(rejected, |turn| self.find(turn))
    }

    fn find(&self, turn: u64) -> Report {
        let turns = self.conversation.turns();
        match wire::check_turn(turn, turns.newest()) {
            Ok(()) => Report::Turn(self.journal.find(turn, turns.is_waiting(turn))),
            Err(failure) => Report::Failed(failure),
        }
    }

    fn answer(&mut self, id: &str, answer: Answer) -> Result<Report> {
        if self.conversation.answer(id, answer)? {
            return Ok(Report::Done);
        }
        let closed = Failure::new(Status::No, Code::NotSent, "no such request is open");
        let advice = "it has been answered or withdrawn, or never was; this answer changed nothing";
        Ok(Report::Failed(closed.quoting(text::excerpt(id, 80)).advising(advice)))
    }

    fn status_line(&self) -> String {
        let requests = self.open_requests();
        let state = match (requests.is_empty(), self.conversation.is_idle()) {
            (false, _) => State::Asking,
            (true, false) => State::Busy,
            (true, true) => State::Idle,
        };
        let activity = Activity { state, queued: self.conversation.turns().queued(), requests };
        self.journal.summary.status_line(self.charter.name, Some(activity))
    }
}
