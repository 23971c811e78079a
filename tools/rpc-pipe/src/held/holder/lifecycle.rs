//! The held child's life: starting, running, ended. It is never started again.

use std::time::{Duration, Instant};

use hf_base::{Failure, Result, Status, has_passed};
use hf_child::{Ending, Launch};
use hf_rpc::{Frame, Judge, Trace};
use serde_json::{Value, json};

use super::Holder;
use crate::dialect::Dialect;
use crate::engine::lost;
use crate::filter::describe_loss;

/// Without a handshake, nothing says that a child has started. It counts as
/// started once it has printed or has come to rest, which is looked at this often.
const SETTLE_STEP: Duration = Duration::from_millis(30);
const SETTLE_LOOKS: u8 = 2;
const SETTLE_LIMIT: Duration = Duration::from_secs(1);

pub enum Phase {
    Settling {
        next_look: Instant,
        at_rest: u8,
        limit: Instant,
    },
    /// Holds the notification that completes the handshake.
    Greeting {
        deadline: Option<Instant>,
        notification: &'static str,
    },
    Running,
    Ended {
        cause: Failure,
        was_stopped: bool,
    },
}

impl Phase {
    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Phase::Settling { next_look, .. } => Some(*next_look),
            Phase::Greeting { deadline, .. } => *deadline,
            Phase::Running | Phase::Ended { .. } => None,
        }
    }
}

impl Holder {
    pub(super) fn start(&mut self) -> Result<()> {
        let (server, wire) = (&self.flags.server, &self.flags.wire);
        self.trace = Trace::open(wire.trace.as_deref())?;
        self.child = Some(Launch::new(&server.command, server.child)?.spawn()?);
        let now = Instant::now();
        self.phase =
            Phase::Settling { next_look: now + SETTLE_STEP, at_rest: 0, limit: now + SETTLE_LIMIT };
        if let Some(handshake) = server.dialect.handshake(self.answerer.has_hook()) {
            self.phase = Phase::Greeting {
                deadline: wire.timeout.deadline(),
                notification: handshake.notification,
            };
            self.send(&handshake.request)?;
        }
        Ok(())
    }

    pub(super) fn take_handshake_reply(
        &mut self,
        reply: &Frame<'_>,
        notification: &str,
    ) -> Result<()> {
        let mut judge = Judge::new(self.flags.server.dialect.receipts());
        judge.reply(reply).map_err(|failure| failure.at("the handshake failed"))?;
        self.handshake_reply = Some(reply.text.to_owned());
        self.begin_running();
        self.send(notification).map(drop)
    }

    fn begin_running(&mut self) {
        (self.phase, self.has_started) = (Phase::Running, true);
    }

    /// Notes what has become of the child. Fails if it never started.
    pub(super) fn advance(&mut self) -> Result<()> {
        let Some(child) = &mut self.child else { return Ok(()) };
        let is_framed = self.flags.server.dialect != Dialect::None;
        let is_gone = child.exit().is_some() || (is_framed && child.output_has_ended());
        // A line program may well do its work and exit.
        let ran_well = !is_framed
            && (self.window.end() > 0 || child.exit().is_some_and(|exit| exit.is_success()));
        match &mut self.phase {
            Phase::Settling { .. } | Phase::Greeting { .. } if is_gone && !ran_well => {
                return Err(describe_loss(child).with_status(Status::No).at("it failed to start"));
            }
            Phase::Settling { .. } if is_gone => self.begin_running(),
            Phase::Settling { next_look, at_rest, limit } if has_passed(Some(*next_look)) => {
                *at_rest = if self.window.end() > 0 || !child.is_busy() { *at_rest + 1 } else { 0 };
                *next_look = Instant::now() + SETTLE_STEP;
                if *at_rest >= SETTLE_LOOKS || has_passed(Some(*limit)) {
                    self.begin_running();
                }
            }
            Phase::Greeting { deadline, .. } if has_passed(*deadline) => {
                let limit = self.flags.wire.timeout;
                return Err(Failure::timeout(format_args!(
                    "no reply to the handshake within {limit} (--timeout)"
                )));
            }
            _ => {}
        }
        if is_gone
            && matches!(self.phase, Phase::Running)
            && let Some(child) = &mut self.child
        {
            if child.exit().is_some_and(|exit| exit.is_success())
                && !self.router.has_open_requests()
            {
                child.finish(Ending::Clean, |_| {});
            }
            let cause = describe_loss(child);
            self.end_child(cause, false);
        }
        Ok(())
    }

    /// Ends the child unless it has ended, and gives the cause that callers are told.
    pub(super) fn end_child(&mut self, cause: Failure, is_stop: bool) -> Failure {
        let Some(child) = &mut self.child else { return cause };
        if let Phase::Ended { cause, .. } = &self.phase {
            return cause.clone();
        }
        let is_orderly = is_stop
            && self.has_started
            && cause.signal.is_none()
            && !self.router.has_open_requests();
        child.end(if is_orderly { Ending::Clean } else { Ending::Abrupt }, |bytes| {
            self.window.push(bytes);
            self.window.trim();
        });
        self.window.has_ended = true;
        let cause = child.explain(if self.has_started { lost(cause) } else { cause });
        self.phase = Phase::Ended { cause: cause.clone(), was_stopped: is_stop };
        cause
    }

    /// The record of `wait`, which `list` adds to.
    pub(super) fn state(&self) -> Value {
        let state = match self.phase {
            Phase::Settling { .. } | Phase::Greeting { .. } => "starting",
            Phase::Running => "running",
            Phase::Ended { was_stopped: true, .. } => "stopped",
            Phase::Ended { was_stopped: false, .. } => "exited",
        };
        let exit_code =
            self.child.as_ref().and_then(|child| child.exit()).map(|exit| exit.shell_code());
        json!({"name": self.flags.name.to_string(), "state": state, "exit_code": exit_code})
    }
}
