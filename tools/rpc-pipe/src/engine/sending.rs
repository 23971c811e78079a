//! Turning steps into frames.

use std::borrow::Cow;

use hf_base::{Code, Failure, Input, Json, Result, Status};
use hf_query::fill_template;
use hf_rpc::{Direction, Id, Kind};

use super::ledger::Request;
use super::receiving::place;
use super::{Engine, Greeting, Link, Step};
use crate::TOOL;
use crate::dialect::{Dialect, HANDSHAKE_ID};

/// Steps are queued until this much is unwritten.
const STEP_BATCH: usize = 16 * 1024;

/// A step, ready for the wire.
struct Outgoing<'a> {
    frame: Cow<'a, str>,
    /// `None` if no reply is due.
    id: Option<Id>,
    spelling: Option<Json<'a>>,
    name: Option<&'a str>,
}

/// Whether a step is done with, or has to wait for a reply.
#[derive(PartialEq)]
enum Progress {
    Done,
    Later,
}

impl Engine<'_> {
    pub(super) fn can_send(&self, link: &impl Link) -> bool {
        !self.is_stopped
            && !matches!(self.greeting, Greeting::Sent(_))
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
                None if !self.has_seen_a_step && !self.settings.steps.allow_empty => {
                    self.stop(Failure::empty_input());
                }
                None => {
                    *input = None;
                    self.send_greeting(link)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn send_answers(&mut self, link: &mut impl Link) -> Result<()> {
        if let Greeting::Sent(notification) = self.greeting
            && self.ledger.is_empty()
        {
            self.greeting = Greeting::Done;
            if self.worst.is_none() {
                self.put(link, notification)?;
            }
        }
        while let Some(answer) = self.answerer.next_answer(link.backlog()) {
            if !link.is_lost(None) {
                self.put(link, &answer)?;
            }
        }
        Ok(())
    }

    /// Whether it had one to send.
    fn send_greeting(&mut self, link: &mut impl Link) -> Result<bool> {
        let Greeting::Due(handshake) = std::mem::replace(&mut self.greeting, Greeting::Done) else {
            return Ok(false);
        };
        self.greeting = Greeting::Sent(handshake.notification);
        let id = Some(Id::Integer(HANDSHAKE_ID));
        self.send(
            link,
            0,
            Outgoing { frame: handshake.request.into(), id, spelling: None, name: None },
        )?;
        Ok(true)
    }

    fn take_step(&mut self, link: &mut impl Link, line: u64, text: &str) -> Result<Progress> {
        let prepared = match Step::parse(text) {
            Ok(Step::Comment) => return Ok(Progress::Done),
            Ok(step) => {
                if !std::mem::replace(&mut self.has_seen_a_step, true) && step.is_initialize() {
                    self.greeting = Greeting::Done;
                }
                if self.send_greeting(link)? {
                    return Ok(Progress::Later);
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
                    self.out.line(&failure.record(TOOL));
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
        let numbered = |frame: String, name| Outgoing {
            frame: frame.into(),
            id: Some(Id::Integer(free_id)),
            spelling: None,
            name,
        };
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
                let spelling =
                    frame.id.filter(|_| frame.kind() != Kind::Reply || self.dialect.is_lockstep());
                let id = spelling.map(Id::of);
                let is_in_use = id.as_ref().is_some_and(|id| self.ledger.is_open(id));
                (!is_in_use).then(|| Outgoing {
                    frame: frame.text.into(),
                    id,
                    spelling,
                    name: None,
                })
            }
            Step::Shorthand { name, method, params } => {
                let params = match params.map(|params| self.fill(params, free_id)).transpose()? {
                    Some(None) => return Ok(None),
                    params => params.flatten(),
                };
                Some(numbered(self.dialect.request(free_id, method, params.as_deref()), name))
            }
        })
    }

    /// `None` while a query needs a reply that is still to come.
    fn fill<'a>(&self, params: Json<'a>, id: i64) -> Result<Option<Cow<'a, str>>> {
        if !params.raw().contains("@get") {
            return Ok(Some(params.raw().into()));
        }
        let mut must_wait = false;
        let filled = fill_template(params, |query| {
            must_wait |= self.ledger.awaits(query.only_key());
            if must_wait { Ok(String::new()) } else { self.settings.bindings.get(query) }
        });
        match filled {
            Ok(filled) => Ok((!must_wait).then_some(filled.into())),
            Err(failure) => Err(Failure {
                code: Code::NotSent,
                id: Some(id.to_string().into()),
                ..failure.advising("the step was not sent")
            }),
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
        let Outgoing { frame, id, spelling, name } = outgoing;
        if let Some(loss) = &self.loss {
            let printed =
                spelling.map(|id| id.raw().into()).or(id.as_ref().map(|id| id.to_string().into()));
            let failure = Failure {
                status: Status::No,
                code: Code::NotSent,
                id: printed,
                ..loss.clone().at(place(id.as_ref(), line)).advising("it was not sent")
            };
            self.out.line(&failure.record(TOOL));
            id.inspect(|id| self.ledger.take_id(id));
            self.fail_step(failure.shown());
            return Ok(Progress::Done);
        }
        let mark = self.put(link, &frame)?;
        let follows_notification = self.unconfirmed.is_some();
        self.unconfirmed = id.is_none().then_some((mark, line));
        if let Some(id) = id {
            let spelling = spelling.filter(|id| id.as_i64().is_none()).map(|id| id.raw().into());
            let (name, sent_at) = (name.map(str::to_owned), self.epoch.elapsed());
            self.ledger.add(Request {
                id,
                spelling,
                name,
                line,
                mark,
                sent_at,
                early_reply: None,
                follows_notification,
            });
            self.until_is_met = false;
        }
        Ok(Progress::Done)
    }

    fn put(&mut self, link: &mut impl Link, frame: &str) -> Result<u64> {
        self.settings.trace.record(Direction::Send, frame.as_bytes())?;
        Ok(link.send(frame))
    }
}
