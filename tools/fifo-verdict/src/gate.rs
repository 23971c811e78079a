//! The open requests, from the line that asks to the verdict on the FIFO.

use std::time::Instant;

use hf_base::{Failure, Poll, Result, Status, earliest};
use hf_policy::{Decision, Verdict};

use crate::ask::Asks;
use crate::audit::{Audit, By};
use crate::fifo::Fifo;
use crate::protocol::{Message, Request};
use crate::settings::Settings;

/// How many requests may be without a sent verdict. An agent has a handful.
const MAX_OPEN: usize = 10_000;

/// A request that has no verdict yet.
pub struct Open {
    /// Its id, in the form that equal ids share.
    pub key: String,
    pub line: String,
}

pub struct Gate<'a> {
    settings: &'a Settings,
    audit: Audit,
    pub fifo: Fifo,
    unjudged: Vec<Open>,
    asks: Asks<'a>,
    pub denials: usize,
    /// What kept a verdict from being recorded.
    pub failure: Option<Failure>,
}

impl<'a> Gate<'a> {
    pub fn new(settings: &'a Settings, fifo: Fifo) -> Result<Self> {
        let audit = Audit::open(settings.audit_file.as_deref())?;
        Ok(Gate {
            settings,
            audit,
            fifo,
            unjudged: Vec::new(),
            asks: Asks::new(settings),
            denials: 0,
            failure: None,
        })
    }

    pub fn open(&mut self, request: Open) -> Result<()> {
        if self.open_count() >= MAX_OPEN {
            return Err(Failure::bad_data(format_args!(
                "more requests are open than the limit of {MAX_OPEN}"
            )));
        }
        self.unjudged.push(request);
        Ok(())
    }

    pub fn open_count(&self) -> usize {
        self.unjudged.len() + self.asks.len() + self.fifo.unsent()
    }

    /// Forgets the requests that `is_closed` picks by key: the agent waits for them no longer.
    pub fn close(&mut self, is_closed: impl Fn(&str) -> bool) {
        self.unjudged.retain(|request| !is_closed(&request.key));
        self.asks.withdraw(&is_closed);
        self.fifo.withdraw(&is_closed);
    }

    /// Judges the new requests, and sends every verdict that is ready.
    pub fn answer(&mut self) -> Result<()> {
        let settings = self.settings;
        for open in std::mem::take(&mut self.unjudged) {
            let Ok((Message::Request(request), _)) = settings.protocol.read(&open.line) else {
                continue;
            };
            let verdict = settings.policy.judge(&request.for_policy());
            if verdict.decision == Decision::Ask {
                self.asks.add(Open { key: open.key, line: open.line.clone() }, &request, verdict);
            } else {
                self.conclude(&open, &request, verdict, By::Policy)?;
                self.fifo.flush()?;
            }
        }
        for (open, verdict, by) in self.asks.take_answers() {
            if let Ok((Message::Request(request), _)) = settings.protocol.read(&open.line) {
                self.conclude(&open, &request, verdict, by)?;
            }
        }
        self.fifo.flush()
    }

    fn conclude(&mut self, open: &Open, request: &Request, verdict: Verdict, by: By) -> Result<()> {
        let spell = |allows, reason: &str| {
            self.settings.protocol.verdict_line(&open.line, request.id, allows, reason)
        };
        let mut allows = verdict.decision == Decision::Allow;
        let line = spell(allows, &verdict.reason).and_then(|line| {
            match self.audit.record(request, &verdict, by) {
                Ok(()) => Ok(line),
                Err(unrecorded) => {
                    allows = false;
                    unrecorded
                        .at("denied everything that could not be audited")
                        .keep_worst(&mut self.failure);
                    spell(false, "the audit record cannot be written, so nothing is allowed")
                }
            }
        });
        self.denials += usize::from(!allows);
        // The agent would wait for ever for a verdict that cannot be spelled.
        let line = line.map_err(|failure| {
            failure.with_status(Status::BadData).at("cannot answer a request")
        })?;
        self.fifo.send(open.key.clone(), line);
        Ok(())
    }

    /// Returns when to call [`answer`](Gate::answer) even if `poll` shows nothing.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        earliest([self.fifo.watch(poll), self.asks.watch(poll)])
    }

    pub fn pump(&mut self, poll: &Poll) {
        self.fifo.pump(poll);
        self.asks.pump(poll);
    }
}
