//! The holder: a detached process that owns one server and serves its callers from one loop.
//!
//! Nothing in the loop blocks, not even the end of the child, so `list` always gets an answer.

mod caller;
mod catalog;
mod lifecycle;
mod orders;
mod phase;
mod relay;
mod reopening;
mod router;
mod window;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Poll, Result, Status, earliest, has_passed, signals};
use hf_engine::held::Welcome;
use hf_engine::{Answerer, Link, Server};
use hf_held::Claim;

use crate::flags::{OpenFlags, TOOL};
use caller::{Caller, CallerRole};
use catalog::Catalog;
use phase::{EndReason, Phase};
use router::Router;
use window::Window;

/// How long a holder that is leaving waits for its callers to take their reports.
const CLOSING_TIME: Duration = Duration::from_millis(500);

struct Holder<'a> {
    flags: &'a OpenFlags,
    cwd: PathBuf,
    claim: Claim,
    /// `None` if it could not be started, and while its output is being handed out.
    server: Option<Server>,
    phase: Phase,
    has_started: bool,
    /// Whether the child's newest reply could not be read, so that its exit is no clean end.
    has_lost_last_reply: bool,
    handshake_reply: Option<String>,
    window: Window,
    router: Router,
    catalog: Catalog,
    answerer: Answerer,
    callers: BTreeMap<u64, Caller>,
    /// Numbers both callers and their turns.
    tickets: u64,
    /// When the TTL runs out, if no caller comes.
    expiry: Option<Instant>,
}

/// Runs in the opener's fork, until the name is free again.
pub fn hold(claim: Claim, detached: Result<()>, flags: &OpenFlags) {
    let dialect = flags.server.dialect;
    let mut holder = Holder {
        flags,
        cwd: std::env::current_dir().unwrap_or_default(),
        claim,
        server: None,
        phase: Phase::Running,
        has_started: false,
        has_lost_last_reply: false,
        handshake_reply: None,
        window: Window::new(flags.keep.0),
        router: Router::new(dialect),
        catalog: Catalog::default(),
        answerer: Answerer::new(TOOL, dialect, &flags.wire),
        callers: BTreeMap::new(),
        tickets: 0,
        expiry: flags.ttl.deadline(),
    };
    let served = detached
        .and_then(|()| signals::catch())
        .and_then(|()| holder.start())
        .and_then(|()| holder.serve());
    holder.leave(served);
}

fn stopped() -> Failure {
    Failure::new(Status::No, Code::Stopped, "it was stopped")
}

impl Holder<'_> {
    /// Returns when it is stopped, has been idle for its TTL, or has lost its socket.
    /// Fails at a signal, and if the child never started.
    fn serve(&mut self) -> Result<()> {
        let mut poll = Poll::new();
        // The opener, so that the TTL cannot run out before it has been seen.
        self.accept();
        loop {
            let sent = self.send_answers().and_then(|()| self.forward());
            sent.unwrap_or_else(|cause| self.end_child(EndReason::Failed(cause)));
            self.advance()?;
            self.serve_waiting();
            self.window.trim();
            self.drop_finished_callers();
            let is_in_use = !self.callers.is_empty() || self.phase.is_stopping();
            let expiry = if is_in_use { None } else { self.expiry };
            if self.claim.is_lost()
                || has_passed(expiry)
                || self.callers.values().any(|c| matches!(c.role, CallerRole::Stopping))
            {
                self.end_child(EndReason::Stopped(stopped()));
                if matches!(self.phase, Phase::Ended { .. }) {
                    return Ok(());
                }
            }
            if matches!(self.phase, Phase::Ended { was_stopped: true, .. }) {
                return Ok(());
            }

            poll.clear();
            let pause = self.claim.watch(&mut poll, self.callers.len());
            let servers = self.server.as_mut().and_then(|server| server.watch(&mut poll, true));
            self.callers.values_mut().for_each(|caller| caller.watch(&mut poll));
            let hooks = self.answerer.watch(&mut poll);
            // A flush may have made room, which no descriptor will tell.
            let now =
                (self.next_sender().is_some() || self.answerer.has_answers()).then(Instant::now);
            let expiry = if matches!(self.phase, Phase::Ending(_)) { None } else { expiry };
            poll.wait(earliest([now, expiry, hooks, pause, servers, self.phase.deadline()]))?;

            self.take_orders(&poll);
            self.answerer.pump(&poll);
            self.read_child(&poll).unwrap_or_else(|cause| self.end_child(EndReason::Failed(cause)));
            if self.claim.listener.has_caller(&poll) {
                self.accept();
            }
        }
    }

    fn accept(&mut self) {
        let welcome = Welcome { pid: std::process::id(), dialect: self.flags.server.dialect };
        while let Some(stream) = self.claim.listener.accept(self.callers.len()) {
            self.tickets += 1;
            let mut caller = Caller::new(stream, &welcome, self.tickets);
            caller.saw_the_start = !self.has_started;
            self.callers.insert(self.tickets, caller);
        }
    }

    /// Drops the callers that have taken their reports. A dead one's is flushed into nothing.
    fn drop_finished_callers(&mut self) {
        let is_gone = |_: &u64, caller: &mut Caller| {
            caller.socket.flush();
            caller.is_dismissed() && caller.socket.backlog() == 0
        };
        let mut abandoned = Vec::new();
        for (number, caller) in self.callers.extract_if(.., is_gone) {
            let (requests, questions) = self.router.forget(number);
            abandoned.extend(requests);
            questions.iter().for_each(|id| self.answerer.give_up(&id.to_string()));
            if caller.renews_ttl {
                self.expiry = self.flags.ttl.deadline();
            }
        }
        if let (Some(server), Phase::Running) = (&mut self.server, &self.phase) {
            let cancelled = abandoned.iter().try_for_each(|id| server.cancel(id).map(drop));
            cancelled.unwrap_or_else(|cause| self.end_child(EndReason::Failed(cause)));
        }
    }

    /// Ends the child, frees the name, and only then tells the callers, so that
    /// whoever hears of the end can open the name again.
    fn leave(&mut self, served: Result<()>) {
        let cause = self.end_child_now(served.err().unwrap_or_else(stopped));
        self.claim.release();
        if self.has_started {
            self.serve_waiting();
        } else {
            // The opener may not have been accepted yet, and is owed the cause.
            self.accept();
        }
        for caller in self.callers.values_mut() {
            caller.dismiss(match caller.role {
                CallerRole::Stopping => Ok(()),
                // This tells an opener to try again.
                CallerRole::New | CallerRole::Opening { .. } if self.has_started => Err(stopped()),
                _ => Err(cause.clone()),
            });
        }
        let (mut poll, deadline) = (Poll::new(), Some(Instant::now() + CLOSING_TIME));
        loop {
            self.drop_finished_callers();
            poll.clear();
            self.callers.values_mut().for_each(|caller| caller.watch(&mut poll));
            if self.callers.is_empty()
                || has_passed(deadline)
                || poll.wait_despite_signals(deadline).is_err()
            {
                return;
            }
        }
    }
}
