//! Taking in what the child prints, and accounting for what it never answered.

use hf_base::{Code, Failure, Result, Status};
use hf_rpc::{Direction, Frame, INSPECT, Id};

use super::ledger::Request;
use super::{Engine, Greeting, Link};
use crate::TOOL;
use crate::dialect::{Incoming, broken_protocol, describe_stray};

/// The start of a message about a step.
pub(super) fn place(id: Option<&Id>, line: u64) -> String {
    match (id, line) {
        (Some(id), 0) => format!("id {id}"),
        (Some(id), _) => format!("id {id} (line {line})"),
        (None, 0) => String::new(),
        (None, _) => format!("line {line}"),
    }
}

impl Engine<'_> {
    pub(super) fn receive_all(&mut self, link: &mut impl Link) -> Result<()> {
        while let Some(line) = link.next_line() {
            self.receive(line.map_err(|too_long| too_long.at("the child's output"))?.bytes)?;
        }
        if self.settings.steps.until.is_some() && std::mem::take(&mut self.has_heard) {
            self.last_heard = self.epoch.elapsed();
        }
        Ok(())
    }

    /// For what the child prints while it ends.
    pub fn receive_last_words(&mut self, line: Result<&[u8]>) {
        let received = line.and_then(|line| match self.loss {
            Some(_) => self.settings.trace.record(Direction::Recv, line),
            None => self.receive(line),
        });
        // A reader that has stalled by now is not waited for.
        self.settings.steps.notifications &= !self.out.is_backed_up();
        received.and_then(|()| self.out.try_flush()).unwrap_or_else(|failure| self.note(failure));
    }

    fn receive(&mut self, line: &[u8]) -> Result<()> {
        self.has_heard = true;
        // Even if the trace cannot be written, a reply that we have is not lost.
        let traced = self.settings.trace.record(Direction::Recv, line);
        match self.dialect.read(line) {
            Incoming::Reply(reply) => {
                match self.ledger.answered_by(&reply, self.dialect.is_lockstep()) {
                    Some(place) => self.take_reply(place, &reply),
                    None => self.skip(line)?,
                }
            }
            Incoming::Request(_) if self.is_over => {}
            Incoming::Request(request) => self.answerer.take(&request),
            Incoming::Notification(notification) => self.take_notification(&notification),
            Incoming::Stray => self.skip(line)?,
        }
        traced
    }

    fn take_reply(&mut self, at: usize, reply: &Frame<'_>) {
        let is_greeting = matches!(self.greeting, Greeting::Sent(_));
        let verdict = self.judge.reply(reply);
        let is_printed = !is_greeting || self.shows_greeting || verdict.is_err();
        match (verdict, self.ledger.get(at)) {
            (Err(failure), _) if is_greeting => self.stop(failure.at("the handshake failed")),
            (Err(failure), Some(request)) => {
                self.fail_step(failure.at(place(Some(&request.id), request.line)));
            }
            _ => {}
        }
        if at > 0 {
            return self.ledger.hold(at, reply.text);
        }
        if let Some(request) = self.ledger.pop_oldest().filter(|_| is_printed) {
            self.print(request, reply.text);
        }
        while let Some(mut request) = self.ledger.pop_answered() {
            let reply = request.early_reply.take().unwrap_or_default();
            self.print(request, &reply);
        }
    }

    fn print(&mut self, request: Request, reply: &str) {
        self.out.line(reply);
        if let Some(name) = request.name {
            self.settings.bindings.bind(name, reply);
        }
    }

    fn take_notification(&mut self, notification: &Frame<'_>) {
        let steps = &self.settings.steps;
        let is_past_until = self.until_is_met && self.ledger.is_empty();
        if steps.notifications && !is_past_until {
            self.out.line(notification.text);
        }
        let awaited = steps.until.as_deref().zip(notification.method);
        self.until_is_met |= awaited.is_some_and(|(until, method)| method.is(until));
    }

    fn skip(&mut self, line: &[u8]) -> Result<()> {
        if self.dialect.is_lockstep() {
            return Err(broken_protocol(line));
        }
        let line = describe_stray(line);
        if self.settings.steps.strict {
            let message = format_args!(
                "the child printed a line that is no frame, or answers nothing (--strict): {line}"
            );
            self.fail_step(Failure::bad_data(message));
        }
        self.last_skipped = Some(line);
        Ok(())
    }

    pub(super) fn fail_step(&mut self, failure: Failure) {
        self.is_stopped |=
            !self.settings.steps.keep_going || matches!(self.greeting, Greeting::Sent(_));
        self.note(failure);
    }

    /// Ends the exchange because of `cause`, and gives each open request its failure record.
    pub(super) fn close_out(&mut self, link: &mut impl Link, mut cause: Failure) {
        let first_unsent = link.cut();
        let is_greeting = matches!(self.greeting, Greeting::Sent(_));
        if let Some(method) = self
            .settings
            .steps
            .until
            .as_ref()
            .filter(|_| self.ledger.is_empty() && cause.code == Code::OutcomeUnknown)
        {
            cause = cause.advising(format_args!("{method} has not come"));
        }
        if let Some(skipped) = self.last_skipped.take().filter(|_| cause.signal.is_none()) {
            cause = cause.advising(format_args!("skipped on its stdout: {skipped}"));
        }
        if self.ledger.is_empty() {
            self.fail_step(cause.clone());
        }
        while let Some(mut request) = self.ledger.pop_oldest() {
            if let Some(reply) = request.early_reply.take() {
                self.print(request, &reply);
                continue;
            }
            let at = place(Some(&request.id), request.line);
            let id = request.spelling.take().unwrap_or_else(|| request.id.to_string().into());
            let (code, least, at, advice, id) = if is_greeting {
                (Code::NotSent, Status::No, "the handshake failed".into(), "no step was sent", None)
            } else if request.mark >= first_unsent {
                (Code::NotSent, Status::No, at, "it was not sent", Some(id))
            } else {
                (Code::OutcomeUnknown, Status::Unknown, at, INSPECT, Some(id))
            };
            let status =
                if cause.code == Code::OutcomeUnknown { least } else { cause.status.worst(least) };
            let failure = Failure { status, code, id, ..cause.clone() }.at(at).advising(advice);
            let record = failure.record(TOOL);
            self.print(request, &record);
            self.fail_step(failure.shown());
        }
        self.loss = Some(cause);
    }
}
