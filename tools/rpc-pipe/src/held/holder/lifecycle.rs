//! The held child's life: starting, running, ending, ended. It is never started again.

use std::time::{Duration, Instant};

use hf_base::{Failure, Result, Status, has_passed};
use hf_child::{Child, Ending};
use hf_engine::{Dialect, Link, Server, lost};
use serde_json::{Value, json};

use super::Holder;
use super::phase::{EndReason, Phase};

/// Without a handshake, nothing says that a child has started. It counts as
/// started once it has printed or has come to rest, which is looked at this often.
const SETTLE_STEP: Duration = Duration::from_millis(30);
const SETTLE_LOOKS: u8 = 2;
const SETTLE_LIMIT: Duration = Duration::from_secs(1);

impl Holder<'_> {
    pub(super) fn child(&self) -> Option<&Child> {
        self.server.as_ref().map(Server::child)
    }

    pub(super) fn start(&mut self) -> Result<()> {
        let server = self.server.insert(self.flags.server.start(&self.flags.wire)?);
        let now = Instant::now();
        self.phase = match server.greet(false)? {
            true => Phase::Greeting { deadline: self.flags.wire.timeout.deadline() },
            false => Phase::Settling {
                next_look: now + SETTLE_STEP,
                at_rest: 0,
                limit: now + SETTLE_LIMIT,
            },
        };
        Ok(())
    }

    pub(super) fn begin_running(&mut self) {
        (self.phase, self.has_started) = (Phase::Running, true);
    }

    /// Notes what has become of the child. Fails once it has ended without having started.
    pub(super) fn advance(&mut self) -> Result<()> {
        let Some(child) = self.server.as_ref().map(Server::child) else { return Ok(()) };
        let is_framed = self.flags.server.dialect != Dialect::None;
        let is_gone = child.exit().is_some() || (is_framed && child.output_has_ended());
        // A line program may well do its work and exit.
        let ran_well = !is_framed
            && (self.window.end() > 0 || child.exit().is_some_and(|exit| exit.is_success()));
        match &mut self.phase {
            Phase::Settling { .. } if is_gone && ran_well => self.begin_running(),
            _ if is_gone => {}
            Phase::Settling { next_look, at_rest, limit } if has_passed(Some(*next_look)) => {
                *at_rest = if self.window.end() > 0 || !child.is_busy() { *at_rest + 1 } else { 0 };
                *next_look = Instant::now() + SETTLE_STEP;
                if *at_rest >= SETTLE_LOOKS || has_passed(Some(*limit)) {
                    self.begin_running();
                }
            }
            Phase::Greeting { deadline } if has_passed(*deadline) => {
                let limit = self.flags.wire.timeout;
                let cause = format_args!("no reply to the handshake within {limit} (--timeout)");
                self.end_child(EndReason::Failed(Failure::timeout(cause)));
            }
            _ => {}
        }
        if is_gone {
            self.end_child(EndReason::Gone);
        }
        if self.child().is_some_and(Child::has_ended) {
            self.note_end();
        }
        match &self.phase {
            Phase::Ended { cause, .. } if !self.has_started => Err(cause.clone()),
            _ => Ok(()),
        }
    }

    /// Starts to end the child, unless that has been done.
    pub(super) fn end_child(&mut self, reason: EndReason) {
        let (Some(server), true) = (&mut self.server, self.phase.is_live()) else { return };
        let is_idle = self.has_started && !self.router.has_open_requests();
        let has_exited_well = server.child().exit().is_some_and(|exit| exit.is_success());
        server.begin_end(match &reason {
            EndReason::Gone if is_idle && has_exited_well && !self.has_lost_last_reply => {
                Ending::Clean
            }
            EndReason::Gone => Ending::Failed,
            EndReason::Stopped(cause) if is_idle && cause.signal.is_none() => Ending::Clean,
            EndReason::Stopped(_) | EndReason::Failed(_) => Ending::Abrupt,
        });
        self.phase = Phase::Ending(reason);
    }

    /// Ends the child and waits for that, and gives the cause that callers are told.
    pub(super) fn end_child_now(&mut self, cause: Failure) -> Failure {
        self.end_child(EndReason::Stopped(cause.clone()));
        if let Some(server) = &mut self.server {
            server.end(Ending::Abrupt, |_| {});
        }
        self.note_end();
        if let Phase::Ended { cause, .. } = &self.phase { cause.clone() } else { cause }
    }

    fn note_end(&mut self) {
        let (Phase::Ending(reason), Some(server)) = (&self.phase, &self.server) else { return };
        let cause = match reason.clone() {
            EndReason::Gone if self.has_started => server.describe_loss("stdout"),
            EndReason::Gone => {
                server.describe_loss("stdout").with_status(Status::No).at("it failed to start")
            }
            EndReason::Failed(cause) | EndReason::Stopped(cause) => {
                server.child().explain(if self.has_started { lost(cause) } else { cause })
            }
        };
        self.window.has_ended = true;
        self.phase = Phase::Ended { cause, was_stopped: self.phase.is_stopping() };
    }

    /// The record of `wait`, which `list` adds to.
    pub(super) fn state(&self) -> Value {
        let state = match self.phase {
            Phase::Ended { was_stopped: true, .. } => "stopped",
            Phase::Ended { was_stopped: false, .. } => "exited",
            _ if self.has_started => "running",
            _ => "starting",
        };
        let has_ended = matches!(self.phase, Phase::Ended { .. });
        let exit = if has_ended { self.child().and_then(Child::exit) } else { None };
        json!({"name": self.flags.name.as_str(), "state": state, "exit_code": exit.map(|exit| exit.shell_code())})
    }
}
