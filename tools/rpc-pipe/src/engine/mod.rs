//! Steps in, replies and a status out: the same for the filter form and for `call`.

mod bindings;
mod ledger;
mod link;
mod receiving;
mod sending;
pub mod step;

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Input, Output, Poll, Result, Status, earliest, files, has_passed};
use hf_rpc::{Judge, Trace};

use crate::answerer::Answerer;
use crate::dialect::{Dialect, Handshake};
use crate::flags::{StepFlags, WireFlags};
use bindings::Bindings;
use ledger::Ledger;
pub use link::{Link, lost};
use step::Step;

/// The checked flags of a run. Building them starts nothing.
pub struct Settings {
    steps: StepFlags,
    wire: WireFlags,
    bindings: Bindings,
    trace: Trace,
    deadline: Option<Instant>,
}

impl Settings {
    pub fn new(steps: StepFlags, wire: WireFlags) -> Result<Self> {
        let (bindings, trace) =
            (Bindings::from_flags(&steps)?, Trace::open(wire.trace.as_deref())?);
        let deadline = steps.deadline.and_then(TimeLimit::deadline);
        Ok(Settings { steps, wire, bindings, trace, deadline })
    }

    /// When to give up on one answer that is asked for now.
    pub fn next_deadline(&self) -> Option<Instant> {
        earliest([self.wire.timeout.deadline(), self.deadline])
    }

    pub fn check(&self, dialect: Dialect) -> Result<()> {
        dialect.check_unprompted(&[
            ("--notifications", self.steps.notifications),
            ("--until", self.steps.until.is_some()),
            ("--on-request", self.wire.on_request.is_some()),
        ])
    }
}

enum Greeting {
    Due(Handshake),
    /// Holds the notification that completes it.
    Sent(&'static str),
    Done,
}

pub struct Engine<'out> {
    settings: Settings,
    dialect: Dialect,
    out: &'out mut Output,
    ledger: Ledger,
    judge: Judge,
    answerer: Answerer,
    greeting: Greeting,
    shows_greeting: bool,
    /// A step, with its line number, that has to wait for a reply.
    waiting: Option<(u64, String)>,
    has_seen_a_step: bool,
    /// The mark and the line of the last step, if it was a notification.
    unconfirmed: Option<(u64, u64)>,
    is_stopped: bool,
    is_over: bool,
    /// Why nothing more can be sent.
    loss: Option<Failure>,
    worst: Option<Failure>,
    /// Whether `--until`'s notification has come since the last request.
    until_is_met: bool,
    has_heard: bool,
    last_heard: Duration,
    last_skipped: Option<String>,
    /// The start of the run, moved on by the time for which our own reader held
    /// us up: that time is not the child's, and counts against no request.
    epoch: Instant,
}

impl<'out> Engine<'out> {
    pub fn new(settings: Settings, dialect: Dialect, out: &'out mut Output) -> Self {
        Engine {
            answerer: Answerer::new(dialect, &settings.wire),
            settings,
            dialect,
            out,
            ledger: Ledger::default(),
            judge: Judge::new(dialect.receipts()),
            greeting: Greeting::Done,
            shows_greeting: false,
            waiting: None,
            has_seen_a_step: false,
            unconfirmed: None,
            is_stopped: false,
            is_over: false,
            loss: None,
            worst: None,
            until_is_met: false,
            has_heard: false,
            last_heard: Duration::ZERO,
            last_skipped: None,
            epoch: Instant::now(),
        }
    }

    /// Begins with the dialect's handshake, unless the steps have their own.
    pub fn greet(&mut self, shows_reply: bool) {
        let handshake = self.dialect.handshake(self.answerer.has_hook());
        self.greeting = handshake.map_or(Greeting::Done, Greeting::Due);
        self.shows_greeting = shows_reply;
    }

    /// Runs `only_step`, or else the steps on stdin. Every request then has its
    /// reply or its failure record. False if the run was cut short.
    pub fn run(&mut self, link: &mut impl Link, only_step: Option<String>) -> bool {
        let mut input =
            only_step.is_none().then(|| Input::stdin(self.settings.wire.limit.max_record));
        if let Some(input) = &mut input {
            input.records().find_json_with(Step::json_start);
        }
        self.waiting = only_step.map(|step| (0, step));
        let driven = self.drive(link, input);
        self.is_over = true;
        driven.map_err(|cause| self.close_out(link, cause)).is_ok()
    }

    fn drive(&mut self, link: &mut impl Link, mut input: Option<Input>) -> Result<()> {
        let mut poll = Poll::new();
        let shares_stdout = self.settings.wire.trace.as_deref().is_some_and(files::is_dash);
        loop {
            self.send_answers(link)?;
            self.send_steps(link, &mut input)?;
            let was_blocked = !self.can_send(link);
            // The child first, so that it works while we print.
            link.flush();
            if shares_stdout { self.out.flush() } else { self.out.try_flush() }?;
            let has_more_steps = !self.is_stopped && (input.is_some() || self.waiting.is_some());
            let awaits_until = !has_more_steps && self.awaits_until();
            if self.ledger.is_empty() && !has_more_steps && !awaits_until && self.answerer.is_idle()
            {
                return Ok(());
            }
            let oldest = self.ledger.oldest();
            let waiting_since =
                oldest.map(|request| request.sent_at).or(awaits_until.then_some(self.last_heard));
            if waiting_since.is_some()
                && link.is_lost(Some(oldest.map_or(0, |request| request.mark)))
            {
                let cause = link.cause_of_loss();
                self.close_out(link, cause);
                continue;
            }
            let is_held_up = self.out.is_backed_up();
            let limit = self.settings.wire.timeout.0.filter(|_| !is_held_up);
            let timeout = waiting_since
                .zip(limit)
                .and_then(|(since, limit)| self.epoch.checked_add(since.checked_add(limit)?));
            self.check_time(timeout)?;

            poll.clear();
            link.watch(&mut poll, !is_held_up);
            self.out.watch(&mut poll);
            let can_send = self.can_send(link);
            let source = input.as_mut().filter(|_| can_send && self.waiting.is_none());
            let hooks_deadline = self.answerer.watch(&mut poll);
            let mut deadline = earliest([timeout, self.settings.deadline, hooks_deadline]);
            if let Some(source) = &source {
                poll.read(source);
            }
            if was_blocked && can_send {
                // A flush made room, and steps that are already read will wake no poll.
                deadline = Some(self.epoch);
            }
            let held_since = is_held_up.then(Instant::now);
            poll.wait(deadline)?;
            self.epoch += held_since.map_or(Duration::ZERO, |since| since.elapsed());

            link.pump(&poll);
            self.answerer.pump(&poll);
            self.receive_all(link)?;
            self.out.check_reader(&poll)?;
            if let Some(source) = source.filter(|source| poll.is_readable(source)) {
                source.fill().unwrap_or_else(|failure| self.stop(failure));
            }
        }
    }

    fn awaits_until(&self) -> bool {
        self.settings.steps.until.is_some()
            && !self.until_is_met
            && !self.is_stopped
            && self.loss.is_none()
    }

    fn check_time(&self, timeout: Option<Instant>) -> Result<()> {
        let (steps, limit) = (&self.settings.steps, self.settings.wire.timeout);
        if has_passed(self.settings.deadline) {
            let limit = steps.deadline.unwrap_or_default();
            return Err(Failure::timeout(format_args!(
                "the run took more than {limit} (--deadline)"
            )));
        }
        if !has_passed(timeout) {
            return Ok(());
        }
        Err(Failure::timeout(match steps.until.as_ref().filter(|_| self.ledger.is_empty()) {
            Some(method) => {
                format!("the child was silent for {limit}, and {method} has not come (--timeout)")
            }
            None => format!("no reply within {limit} (--timeout)"),
        }))
    }

    fn note(&mut self, failure: Failure) {
        failure.keep_worst(&mut self.worst);
    }

    /// Sends no further step. Replies that are due are still awaited.
    fn stop(&mut self, failure: Failure) {
        self.is_stopped = true;
        self.note(failure);
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether the last step was a notification, which no reply has vouched for.
    pub fn needs_confirmation(&self) -> bool {
        self.unconfirmed.is_some() && self.loss.is_none()
    }

    /// Fails the run if that notification is among what never reached the child.
    pub fn confirm(&mut self, first_unsent: u64) {
        if let Some((_, line)) =
            self.unconfirmed.filter(|(mark, _)| self.loss.is_none() && *mark >= first_unsent)
        {
            let message = format_args!("line {line}: the child never took this notification");
            self.note(Failure::new(Status::No, Code::NotSent, message));
        }
    }

    /// The worst failure so far, which is then forgotten.
    pub fn verdict(&mut self) -> Result<()> {
        self.worst.take().map_or(Ok(()), |worst| Err(self.judge.settle(worst)))
    }
}
