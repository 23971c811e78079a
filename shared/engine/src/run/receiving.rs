//! Taking in what the child says, and accounting for what it never answered.

use hf_base::{Code, Failure, Json, Output, Result, Status, text};
use hf_rpc::{Frame, INSPECT, Id, params};

use super::ledger::{SentRequest, place};
use super::{OwnRequest, Phase, Replies, StepRunner, Until, paging};
use crate::{Aside, Heard, Link, UnusableKind, broken_protocol, describe_stray, warn};

impl StepRunner<'_> {
    /// As [`place`], unless the user never sees an id.
    pub(super) fn place(&self, id: Option<&Id>, line: u64) -> String {
        if let Replies::Kept(_) = self.out { String::new() } else { place(id, line) }
    }

    /// For what the child says while it ends.
    pub(super) fn receive_while_ending(&mut self, heard: Result<Heard<'_>>) {
        if self.loss.is_some() {
            return;
        }
        let received = heard.and_then(|heard| self.receive(heard));
        // A reader that has stalled by now is not waited for.
        self.settings.steps.notifications &= !self.out.is_backed_up();
        let flushed = received.and_then(|()| self.out.with_output(Output::try_flush));
        flushed.unwrap_or_else(|failure| self.note(failure));
    }

    #[inline]
    pub(super) fn receive(&mut self, heard: Heard<'_>) -> Result<()> {
        if let Until::Awaited { last_heard } = &mut self.until {
            *last_heard = self.epoch.elapsed();
        }
        match heard {
            Heard::Greeted { reply, verdict } => self.take_greeting(reply, verdict),
            Heard::Reply(reply) => {
                match self.ledger.answered_by(&reply, self.dialect.is_lockstep()) {
                    Some(at) => self.take_reply(at, &reply),
                    None => self.skip(reply.text.as_bytes())?,
                }
            }
            Heard::Request { .. } if self.phase == Phase::Closing => {}
            Heard::Request { frame, .. } => self.answerer.take(&frame),
            Heard::Notification(notification) => self.take_notification(&notification),
            Heard::Stray(line) => self.skip(line)?,
            Heard::Aside(Aside::Missing(subject, failure)) => self.take_missing(subject, failure),
            Heard::Aside(Aside::Mended { is_altered }) => self.take_mended(is_altered),
        }
        Ok(())
    }

    fn take_greeting(&mut self, reply: &str, verdict: Result<()>) {
        if self.settings.shows_handshake || verdict.as_ref().is_err_and(|failure| failure.shown) {
            self.out.line(reply);
        }
        match verdict {
            Err(failure) => self.stop(failure),
            Ok(()) if matches!(self.phase, Phase::Greeting { .. }) => self.phase = Phase::Sending,
            Ok(()) => {}
        }
    }

    #[inline]
    fn take_reply(&mut self, at: usize, reply: &Frame<'_>) {
        let verdict = self.judge.reply(reply).and_then(|()| self.turn_page(at, reply));
        if let (Err(failure), Some(request)) = (verdict, self.ledger.get(at)) {
            self.fail_step(failure.at(self.place(Some(&request.id), request.line)));
        }
        self.settle(at, reply.text);
    }

    /// Queues the request for the next page, if `reply` is a page that has one.
    #[inline]
    fn turn_page(&mut self, at: usize, reply: &Frame<'_>) -> Result<()> {
        let Some(request) = self.ledger.get_mut(at) else { return Ok(()) };
        let Some(mut pages) = request.pages.take() else { return Ok(()) };
        if let params @ Some(_) = pages.after(reply)? {
            let (line, name, method) = (request.line, request.name.clone(), pages.method.clone());
            self.own_request = Some(OwnRequest { line, name, method, params, pages: Some(pages) });
        }
        Ok(())
    }

    /// Prints `line` for the request at this place in the ledger, now or when its turn comes.
    #[inline]
    fn settle(&mut self, at: usize, line: &str) {
        if at > 0 {
            return self.ledger.hold(at, line);
        }
        if let Some(request) = self.ledger.pop_oldest() {
            self.print(request, line);
        }
        while let Some(mut request) = self.ledger.pop_answered() {
            let reply = request.early_reply.take().unwrap_or_default();
            self.print(request, &reply);
        }
    }

    #[inline]
    fn print(&mut self, request: SentRequest, reply: &str) {
        self.out.line(reply);
        if let Some(name) = request.name {
            let bindings = &mut self.settings.bindings;
            let earlier = if request.follows_page { bindings.value(&name) } else { None };
            let whole = earlier.and_then(|earlier| paging::joined(earlier, reply));
            bindings.bind(name, whole.as_deref().unwrap_or(reply));
        }
    }

    fn take_notification(&mut self, notification: &Frame<'_>) {
        let steps = &self.settings.steps;
        let is_past_until = self.until == Until::Met && self.ledger.is_empty();
        if steps.notifications && !is_past_until {
            self.out.line(notification.text);
        }
        let is = |name| notification.method.is_some_and(|method| method.is(name));
        if steps.until.as_deref().is_some_and(is) {
            self.until = Until::Met;
        }
        if steps.progress && is("notifications/progress") {
            self.take_progress(notification);
        }
    }

    fn take_progress(&mut self, notification: &Frame<'_>) {
        let keys = ["progressToken", "progress", "total", "message"];
        let members = params(notification.text).map(|params| params.members(keys));
        let Some([Some(token), done, total, message]) = members else { return };
        let Some(request) = self.ledger.with_progress_token(&Id::of(token)) else { return };
        request.waiting_since = self.epoch.elapsed();
        let (id, line) = (request.id.clone(), request.line);
        let part = |before: &str, json: Option<Json<'_>>| match json.filter(|json| !json.is_null())
        {
            Some(json) => format!("{before}{}", text::excerpt(&json.text(), 200)),
            None => String::new(),
        };
        let words =
            ["progress".into(), part(" ", done), part("/", total), part(": ", message)].concat();
        match self.place(Some(&id), line) {
            place if place.is_empty() => warn(self.settings.tool, words),
            place => warn(self.settings.tool, format_args!("{place}: {words}")),
        }
    }

    /// Fails whatever waits for a frame that will never be heard.
    fn take_missing(&mut self, subject: UnusableKind, failure: Failure) {
        let steps = &self.settings.steps;
        let mut waiting = self.ledger.open_ids();
        match &subject {
            UnusableKind::Reply(id) => waiting.retain(|open| open == id),
            UnusableKind::Unknown if !waiting.is_empty() => {}
            UnusableKind::Notification(method) if steps.until.as_ref() == Some(method) => {
                return self.stop(failure);
            }
            UnusableKind::Notification(_) if steps.notifications => return self.fail_step(failure),
            UnusableKind::Notification(_) => waiting.clear(),
            UnusableKind::Unknown if self.awaited_notification().is_some() => {
                return self.stop(failure);
            }
            UnusableKind::Unknown => {}
        }
        if waiting.is_empty() && (steps.strict || self.dialect.is_lockstep()) {
            return self.fail_step(Failure::bad_data(failure.without_advice()));
        }
        for id in waiting {
            let Some(at) = self.ledger.place_of(&id) else { continue };
            let Some(request) = self.ledger.get(at) else { continue };
            let failure = Failure { id: Some(request.spelled_id()), ..failure.clone() };
            let failure = failure.at(self.place(Some(&id), request.line));
            self.has_lost_a_reply = true;
            self.settle(at, &failure.record(self.settings.tool));
            self.fail_step(failure.shown());
        }
    }

    fn take_mended(&mut self, is_altered: bool) {
        if self.settings.steps.strict {
            self.fail_step(Failure::bad_data(
                "the child printed a frame that had to be mended (--strict)",
            ));
        } else if is_altered {
            let words =
                "warning: a frame had NaN or bytes that are not UTF-8, which became null or U+FFFD";
            warn(self.settings.tool, words);
        }
    }

    fn skip(&mut self, line: &[u8]) -> Result<()> {
        if self.dialect.is_lockstep() {
            return Err(broken_protocol(line));
        }
        let line = describe_stray(line);
        if self.settings.steps.strict {
            let cause = "the child printed a line that is no frame, or answers nothing (--strict)";
            self.fail_step(Failure::bad_data(cause).quoting(&line));
        }
        self.last_skipped = Some(line);
        Ok(())
    }

    pub(super) fn fail_step(&mut self, failure: Failure) {
        if self.settings.steps.keep_going { self.note(failure) } else { self.stop(failure) }
    }

    /// Ends the exchange because of `cause`, and gives each open request its failure record.
    pub(super) fn close_out(&mut self, link: &mut impl Link, mut cause: Failure) {
        let first_unsent = link.cut(&self.ledger.open_ids());
        let is_loss = cause.code == Code::OutcomeUnknown;
        if is_loss && let Some(method) = self.awaited_notification() {
            cause = cause.advising(format_args!("{method} has not come"));
        }
        if let (Some(skipped), None) = (self.last_skipped.take(), cause.signal) {
            cause = cause.advising(format_args!("skipped on its stdout: {skipped}"));
        }
        let because = |code, least: Status| {
            let status = if is_loss { least } else { cause.status.worst(least) };
            Failure { status, code, ..cause.clone() }
        };
        if let Phase::Greeting { .. } = self.phase {
            self.stop(
                because(Code::NotSent, Status::No)
                    .at("the handshake failed")
                    .advising("no step was sent"),
            );
        } else if self.ledger.is_empty() {
            self.fail_step(cause.clone());
        }
        while let Some(mut request) = self.ledger.pop_oldest() {
            if let Some(reply) = request.early_reply.take() {
                self.print(request, &reply);
                continue;
            }
            let failure = match request.mark >= first_unsent {
                true => because(Code::NotSent, Status::No).advising("it was not sent"),
                false => because(Code::OutcomeUnknown, Status::Unknown).advising(INSPECT),
            };
            let failure = Failure { id: Some(request.spelled_id()), ..failure };
            let failure = failure.at(self.place(Some(&request.id), request.line));
            self.print(request, &failure.record(self.settings.tool));
            self.fail_step(failure.shown());
        }
        self.loss = Some(cause);
    }
}
