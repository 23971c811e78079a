//! The holder: a detached process that owns one child and serves its callers from one loop.

mod caller;
mod lifecycle;
mod orders;
mod relay;
mod router;
mod window;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Lines, Poll, Result, Status, earliest, has_passed, signals};
use hf_child::Child;
use hf_rpc::Trace;

use super::folder::Claim;
use super::wire::Welcome;
use crate::answerer::Answerer;
use crate::flags::OpenFlags;
use caller::{Caller, Role};
use lifecycle::Phase;
use router::Router;
use window::Window;

/// How long a holder that is leaving waits for its callers to take their reports.
const FAREWELL_TIME: Duration = Duration::from_millis(500);
/// How soon to accept again after running out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

struct Holder {
    flags: OpenFlags,
    claim: Claim,
    /// `None` if it could not be started.
    child: Option<Child>,
    phase: Phase,
    has_started: bool,
    handshake_reply: Option<String>,
    trace: Trace,
    lines: Lines,
    window: Window,
    router: Router,
    answerer: Answerer,
    callers: BTreeMap<u64, Caller>,
    /// Numbers both callers and their turns.
    tickets: u64,
    /// When the TTL runs out, if no caller comes.
    expiry: Option<Instant>,
    accept_pause: Option<Instant>,
}

/// Runs in the opener's fork, and never returns.
pub fn hold(claim: Claim, flags: OpenFlags) -> ! {
    let keep = [claim.listener.as_raw_fd()];
    let detached = rustix::process::setsid()
        .map_err(Into::into)
        .and_then(|_| hf_os::process::release_descriptors(&keep));
    let (dialect, limit) = (flags.server.dialect, flags.wire.limit.max_record);
    let mut holder = Holder {
        claim,
        child: None,
        phase: Phase::Running,
        has_started: false,
        handshake_reply: None,
        trace: Trace::none(),
        lines: Lines::new(limit),
        window: Window::new(flags.keep.0),
        router: Router::new(dialect),
        answerer: Answerer::new(dialect, &flags.wire),
        callers: BTreeMap::new(),
        tickets: 0,
        expiry: flags.ttl.deadline(),
        accept_pause: None,
        flags,
    };
    let detached = detached.map_err(|error| {
        Failure::new(Status::CannotRun, Code::CannotRun, error).at("cannot detach")
    });
    let served = detached
        .and_then(|()| signals::catch())
        .and_then(|()| holder.start())
        .and_then(|()| holder.serve());
    holder.leave(served);
    drop(holder);
    hf_os::process::exit_now(0)
}

impl Holder {
    /// Returns when it is stopped or has been idle for its TTL, and fails if the child never started.
    fn serve(&mut self) -> Result<()> {
        let mut poll = Poll::new();
        // The opener, so that the TTL cannot run out before it has been seen.
        self.accept();
        loop {
            let sent = self.send_answers().and_then(|()| self.forward());
            self.survive(sent)?;
            self.advance()?;
            self.serve_waiting();
            self.window.trim();
            self.part_with_callers();
            let expiry = self.expiry.filter(|_| self.callers.is_empty());
            if has_passed(expiry) || self.callers.values().any(|c| matches!(c.role, Role::Stopping))
            {
                return Ok(());
            }

            poll.clear();
            if self.accept_pause.is_none() {
                poll.read(&self.claim.listener);
            }
            if let Some(child) = &mut self.child {
                child.watch(&mut poll, true);
            }
            self.callers.values_mut().for_each(|caller| caller.watch(&mut poll));
            let hooks = self.answerer.watch(&mut poll);
            // A flush may have made room, which no descriptor will tell.
            let now =
                (self.next_sender().is_some() || self.answerer.has_answers()).then(Instant::now);
            poll.wait(earliest([now, expiry, hooks, self.accept_pause, self.phase.deadline()]))?;

            self.take_orders(&poll);
            self.answerer.pump(&poll);
            let read = self.read_child(&poll);
            self.survive(read)?;
            if poll.is_readable(&self.claim.listener) || has_passed(self.accept_pause) {
                self.accept();
            }
        }
    }

    /// A failure ends a child that has started, and the holder stays to tell of it.
    fn survive(&mut self, result: Result<()>) -> Result<()> {
        match result {
            Err(cause) if self.has_started => drop(self.end_child(cause, false)),
            result => result?,
        }
        Ok(())
    }

    fn accept(&mut self) {
        self.accept_pause = None;
        let welcome = Welcome { pid: std::process::id(), dialect: self.flags.server.dialect };
        loop {
            match self.claim.listener.accept() {
                Ok((stream, _)) => {
                    self.tickets += 1;
                    let mut caller = Caller::new(stream, &welcome, self.tickets);
                    caller.saw_the_start = !self.has_started;
                    self.callers.insert(self.tickets, caller);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => return self.accept_pause = Some(Instant::now() + ACCEPT_PAUSE),
            }
        }
    }

    /// Drops the callers that have taken their reports. A dead one's is flushed into nothing.
    fn part_with_callers(&mut self) {
        let is_gone = |_: &u64, caller: &mut Caller| {
            caller.socket.flush();
            caller.is_dismissed() && caller.socket.backlog() == 0
        };
        for (number, caller) in self.callers.extract_if(.., is_gone) {
            self.router.forget(number).iter().for_each(|id| self.answerer.give_up(&id.to_string()));
            if caller.renews_ttl {
                self.expiry = self.flags.ttl.deadline();
            }
        }
    }

    /// Ends the child, frees the name, and only then tells the callers, so that
    /// whoever hears of the end can open the name again.
    fn leave(&mut self, served: Result<()>) {
        let cause = served
            .err()
            .unwrap_or_else(|| Failure::new(Status::No, Code::Stopped, "it was stopped"));
        let cause = self.end_child(cause, true);
        self.claim.release();
        if self.has_started {
            self.serve_waiting();
        } else {
            // The opener may not have been accepted yet, and is owed the cause.
            self.accept();
        }
        for caller in self.callers.values_mut() {
            let is_stopper = matches!(caller.role, Role::Stopping);
            caller.dismiss(if is_stopper { Ok(()) } else { Err(cause.clone()) });
        }
        let (mut poll, deadline) = (Poll::new(), Some(Instant::now() + FAREWELL_TIME));
        loop {
            self.part_with_callers();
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
