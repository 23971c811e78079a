//! Turning steps into frames.

use std::borrow::Cow;

use hf_base::{Code, Failure, Input, Json, Result, Status};
use hf_query::fill_template_with;
use hf_rpc::{Id, Kind, params};

use super::ledger::{SentRequest, place};
use super::paging::PagedList;
use super::{OwnRequest, Phase, Step, StepRunner, Until};
use crate::{Dialect, Link, mcp};

/// Steps are queued until this much is unwritten.
const STEP_BATCH: usize = 16 * 1024;

/// A step, ready for the wire.
struct Outgoing<'a> {
    frame: Cow<'a, str>,
    /// `None` if no reply is due.
    id: Option<Id>,
    spelling: Option<Json<'a>>,
    name: Option<&'a str>,
    /// The list that it goes on with.
    pages: Option<Box<PagedList>>,
}

impl<'a> Outgoing<'a> {
    fn new(frame: impl Into<Cow<'a, str>>, id: Option<Id>, name: Option<&'a str>) -> Self {
        Outgoing { frame: frame.into(), id, spelling: None, name, pages: None }
    }
}

/// Whether a step is done with, or has to wait for a reply.
#[derive(PartialEq)]
enum Progress {
    Done,
    Later,
}

impl StepRunner<'_> {
    #[inline]
    pub(super) fn can_send(&self, link: &impl Link) -> bool {
        matches!(self.phase, Phase::Fresh | Phase::Sending)
            && self.ledger.has_room(self.settings.steps.window as usize)
            && !self.out.is_backed_up()
            && link.backlog() < STEP_BATCH
    }

    /// Sends what can be sent now. `input` is taken away at its end.
    pub(super) fn send_steps(
        &mut self,
        link: &mut impl Link,
        input: &mut Option<Input>,
    ) -> Result<()> {
        if self.own_request.is_some() {
            self.greet(link, false)?;
        }
        if self.can_send(link)
            && let Some(OwnRequest { line, name, method, params, pages }) = self.own_request.take()
        {
            let id = self.ledger.free_id();
            let frame = self.dialect.request(id, &method, params.as_deref());
            let outgoing = Outgoing::new(frame, Some(Id::Integer(id)), name.as_deref());
            // There is no window beside an own_request, so it never has to wait.
            self.send(link, line, Outgoing { pages, ..outgoing })?;
        }
        if self.can_send(link)
            && let Some((line, text)) = self.waiting.take()
            && self.take_step(link, line, &text)? == Progress::Later
        {
            self.waiting = Some((line, text));
        }
        while self.waiting.is_none()
            && self.can_send(link)
            && let Some(source) = input
        {
            let has_ended = source.has_ended();
            match source.next_record() {
                Some(Ok(record)) => {
                    if self.take_step(link, record.line, record.text)? == Progress::Later {
                        self.waiting = Some((record.line, record.text.to_owned()));
                    }
                }
                Some(Err(failure)) => self.stop(failure),
                None if !has_ended => break,
                None if self.phase == Phase::Fresh && !self.settings.steps.allow_empty => {
                    self.stop(Failure::empty_input());
                }
                None => {
                    *input = None;
                    self.greet(link, false)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn send_answers(&mut self, link: &mut impl Link) -> Result<()> {
        while let Some(answer) = self.answerer.next_answer(link.backlog()) {
            if !link.is_lost(None) {
                link.send(&answer)?;
            }
        }
        Ok(())
    }

    /// Begins the handshake, unless that has been done.
    fn greet(&mut self, link: &mut impl Link, is_initialize: bool) -> Result<()> {
        if self.phase == Phase::Fresh {
            self.phase = match link.greet(is_initialize)? {
                true => Phase::Greeting { since: self.epoch.elapsed() },
                false => Phase::Sending,
            };
        }
        Ok(())
    }

    fn take_step(&mut self, link: &mut impl Link, line: u64, text: &str) -> Result<Progress> {
        let prepared = match Step::parse(text) {
            Ok(Step::Comment) => return Ok(Progress::Done),
            Ok(step) => {
                if self.phase == Phase::Fresh {
                    self.greet(link, step.is_initialize())?;
                }
                if self.phase != Phase::Sending {
                    return Ok(Progress::Later);
                }
                self.hints.consider(&step, text, line);
                if matches!(step, Step::Notification { .. }) {
                    self.await_until_anew();
                }
                self.prepare(step)
            }
            Err(failure) => Err(failure),
        };
        match prepared {
            Ok(Some(outgoing)) => return self.send(link, line, outgoing),
            Ok(None) => return Ok(Progress::Later),
            // Its record stands in the place of its reply, whatever else has failed.
            Err(failure) if failure.id.is_some() && !self.ledger.is_empty() => {
                return Ok(Progress::Later);
            }
            Err(failure) => {
                let mut failure = failure.at(place(None, line));
                if failure.id.is_some() {
                    self.out.line(&failure.record(self.settings.tool));
                    failure.shown = true;
                }
                self.stop(failure);
            }
        }
        Ok(Progress::Done)
    }

    /// `None` while the step depends on a reply that is still to come.
    fn prepare<'a>(&self, step: Step<'a>) -> Result<Option<Outgoing<'a>>> {
        let free_id = self.ledger.free_id();
        let numbered = |frame: String, name| Outgoing::new(frame, Some(Id::Integer(free_id)), name);
        Ok(match step {
            Step::Comment => None,
            Step::Object { frame, has_version: false }
                if frame.id.is_none() && self.dialect == Dialect::Harness =>
            {
                let members = frame.text.trim_start().get(1..).unwrap_or_default();
                let comma = if members.trim_start().starts_with('}') { "" } else { "," };
                Some(numbered(format!(r#"{{"id":{free_id}{comma}{members}"#), None))
            }
            Step::Object { frame, .. } => {
                let is_answer = frame.kind() == Kind::Reply && !self.dialect.is_lockstep();
                let spelling = if is_answer { None } else { frame.id };
                let id = spelling.map(Id::of);
                let is_in_use = id.as_ref().is_some_and(|id| self.ledger.is_open(id));
                (!is_in_use).then(|| Outgoing { spelling, ..Outgoing::new(frame.text, id, None) })
            }
            Step::Shorthand { name, method, params } => {
                let filled = self.fill(params);
                let filled = filled
                    .map_err(|why| Failure { id: Some(free_id.to_string().into()), ..why })?;
                filled.map(|params| {
                    numbered(self.dialect.request(free_id, method, params.as_deref()), name)
                })
            }
            Step::Notification { .. } if self.dialect.is_lockstep() => {
                return Err(Failure::bad_data("a harness takes no notifications")
                    .advising("leave out the !"));
            }
            Step::Notification { method, params } => self.fill(params)?.map(|params| {
                Outgoing::new(self.dialect.notification(method, params.as_deref()), None, None)
            }),
        })
    }

    /// `params` with each `@get` filled in. `None` while one needs a reply that is still to come.
    fn fill<'a>(&self, params: Option<Json<'a>>) -> Result<Option<Option<Cow<'a, str>>>> {
        let Some(template) = params.filter(|params| params.raw().contains("@get")) else {
            return Ok(Some(params.map(|params| params.raw().into())));
        };
        let (bindings, mut must_wait) = (&self.settings.bindings, false);
        let filled = fill_template_with(template, bindings.texts(), |query| {
            must_wait |= self.ledger.awaits(query.only_key());
            if must_wait { Ok(String::new()) } else { bindings.get(query) }
        });
        match filled {
            Ok(filled) => Ok((!must_wait).then_some(Some(filled.into()))),
            Err(failure) => {
                Err(Failure { code: Code::NotSent, ..failure.advising("the step was not sent") })
            }
        }
    }

    fn send(
        &mut self,
        link: &mut impl Link,
        line: u64,
        outgoing: Outgoing<'_>,
    ) -> Result<Progress> {
        if self.loss.is_none() && link.is_lost(None) {
            if !self.ledger.is_empty() {
                return Ok(Progress::Later);
            }
            self.loss = Some(link.cause_of_loss());
        }
        let Outgoing { mut frame, id, spelling, name, mut pages } = outgoing;
        if let Some(loss) = &self.loss {
            let printed =
                spelling.map(|id| id.raw().into()).or(id.as_ref().map(|id| id.to_string().into()));
            let unsent = loss.clone().at(self.place(id.as_ref(), line)).advising("it was not sent");
            let failure =
                Failure { status: Status::No, code: Code::NotSent, id: printed, ..unsent };
            self.out.line(&failure.record(self.settings.tool));
            id.inspect(|id| self.ledger.take_id(id));
            self.fail_step(failure.shown());
            return Ok(Progress::Done);
        }
        let follows_page = pages.is_some();
        if self.settings.steps.all_pages && !follows_page {
            pages = PagedList::of(&frame);
        }
        let mut progress_token = None;
        if self.settings.steps.progress && id.is_some() {
            // With the pid, since the callers of a holder all hear each other's progress.
            let token = format!(r#""{}-{}""#, std::process::id(), self.ledger.serial());
            frame = mcp::with_meta(&frame, &[("progressToken", &token)]).into();
            progress_token =
                params(&frame).and_then(|p| p.get("_meta")?.get("progressToken")).map(Id::of);
        }
        let mark = link.send(&frame)?;
        let follows_notification = self.unconfirmed.is_some();
        self.unconfirmed = id.is_none().then_some((mark, line));
        if let Some(id) = id {
            self.ledger.add(SentRequest {
                id,
                spelling: spelling.filter(|id| id.as_i64().is_none()).map(|id| id.raw().into()),
                name: name.map(str::to_owned),
                line,
                mark,
                waiting_since: self.epoch.elapsed(),
                early_reply: None,
                follows_notification,
                progress_token,
                pages,
                follows_page,
            });
            self.await_until_anew();
        }
        Ok(Progress::Done)
    }

    /// A notification that came before the last step is not the one that was meant.
    #[inline]
    fn await_until_anew(&mut self) {
        if self.until != Until::Unwanted {
            self.until = Until::Awaited { last_heard: self.epoch.elapsed() };
        }
    }
}
