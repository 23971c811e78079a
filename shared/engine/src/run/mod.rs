//! Steps in, replies and a status out.
//!
//! The engine is one loop. Each turn sends what it may, waits once, and takes what has come.
//! Every request that enters its ledger leaves it as a printed line: its reply, or a failure
//! record that says whether it had reached the child.

mod bindings;
mod hints;
mod ledger;
mod paging;
mod receiving;
mod sending;
mod settings;
pub mod step;

use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Input, Output, Poll, Result, Status};
use hf_base::{earliest, files, has_passed, signals};
use hf_child::Ending;
use hf_rpc::ReplyReader;

use crate::{Answerer, Dialect, Link, Server};
use hints::Hints;
use ledger::RequestLedger;
use paging::PagedList;
pub use settings::{Replies, Settings};
use step::Step;

/// How far the run has come. Times are on the engine's clock.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// No step has been seen, so the handshake has not begun.
    Fresh,
    Greeting {
        since: Duration,
    },
    Sending,
    /// No further step is sent. Replies that are due are still awaited.
    Stopped,
    /// The child is being ended, and its requests go unanswered.
    Closing,
}

/// Where `--until` stands.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Unwanted,
    Awaited {
        last_heard: Duration,
    },
    /// Its notification has come since the last request.
    Met,
}

/// How [`StepRunner::run`] ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing was left to send or to wait for.
    Finished,
    /// A signal, a time limit or a broken stream ended it.
    CutShort,
}

/// A request that does not come from a step's text: a further page, or a tool's own.
struct OwnRequest {
    line: u64,
    name: Option<String>,
    method: String,
    params: Option<String>,
    pages: Option<Box<PagedList>>,
}

/// One run of steps against one link.
pub struct StepRunner<'out> {
    settings: Settings,
    dialect: Dialect,
    out: Replies<'out>,
    ledger: RequestLedger,
    judge: ReplyReader,
    answerer: Answerer,
    hints: Hints,
    phase: Phase,
    until: Until,
    /// Goes before any step.
    own_request: Option<OwnRequest>,
    /// A step, with its line number, that has to wait for a reply.
    waiting: Option<(u64, String)>,
    /// The mark and the line of the last step, if it was a notification.
    unconfirmed: Option<(u64, u64)>,
    /// Why nothing more can be sent.
    loss: Option<Failure>,
    /// Whether a request ended with no reply that could be read, which rules out a clean end.
    has_lost_a_reply: bool,
    worst: Option<Failure>,
    last_skipped: Option<String>,
    /// The start of the run, moved on by the time for which our own reader held
    /// us up: that time is not the child's, and counts against no request.
    epoch: Instant,
}

impl<'out> StepRunner<'out> {
    /// Sends nothing yet.
    pub fn new(settings: Settings, dialect: Dialect, out: Replies<'out>) -> Self {
        let until = match settings.steps.until {
            Some(_) => Until::Awaited { last_heard: Duration::ZERO },
            None => Until::Unwanted,
        };
        StepRunner {
            answerer: Answerer::new(settings.tool, dialect, &settings.wire),
            hints: Hints::new(settings.tool, dialect),
            settings,
            dialect,
            out,
            ledger: RequestLedger::default(),
            judge: ReplyReader::new(dialect.receipts()),
            phase: Phase::Fresh,
            until,
            own_request: None,
            waiting: None,
            unconfirmed: None,
            loss: None,
            has_lost_a_reply: false,
            worst: None,
            last_skipped: None,
            epoch: Instant::now(),
        }
    }

    /// Runs `only_step`, or else the steps on stdin. Every request then has its
    /// reply or its failure record.
    pub fn run(&mut self, link: &mut impl Link, only_step: Option<String>) -> Outcome {
        let mut input =
            only_step.is_none().then(|| Input::stdin(self.settings.wire.limit.max_record));
        if let Some(input) = &mut input {
            input.records().find_json_with(Step::json_start);
        }
        self.waiting = only_step.map(|step| (0, step));
        self.finish(link, input)
    }

    /// Sends one request, with `params` as they are, and waits for its reply or its pages.
    pub fn ask(&mut self, link: &mut impl Link, method: &str, params: Option<String>) -> Outcome {
        self.own_request =
            Some(OwnRequest { line: 0, name: None, method: method.into(), params, pages: None });
        self.finish(link, None)
    }

    /// The replies that were kept since the last call.
    pub fn take_kept(&mut self) -> Vec<String> {
        if let Replies::Kept(lines) = &mut self.out { std::mem::take(lines) } else { Vec::new() }
    }

    fn finish(&mut self, link: &mut impl Link, input: Option<Input>) -> Outcome {
        let Err(cause) = self.drive(link, input) else { return Outcome::Finished };
        self.close_out(link, cause);
        Outcome::CutShort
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
            self.out.with_output(if shares_stdout { Output::flush } else { Output::try_flush })?;
            let has_more_steps = self.phase != Phase::Stopped
                && (input.is_some() || self.waiting.is_some() || self.own_request.is_some());
            let waiting_since = self.waiting_since(has_more_steps);
            if waiting_since.is_none() && !has_more_steps && !self.awaits_hooks() {
                return Ok(());
            }
            if waiting_since.is_some()
                && link.is_lost(Some(self.ledger.oldest().map_or(0, |request| request.mark)))
            {
                let cause = link.cause_of_loss();
                self.close_out(link, cause);
                continue;
            }
            let is_held_up = self.out.is_backed_up();
            let limit = if is_held_up { None } else { self.settings.wire.timeout.0 };
            let timeout = waiting_since
                .zip(limit)
                .and_then(|(since, limit)| self.epoch.checked_add(since.checked_add(limit)?));
            self.check_time(timeout)?;

            poll.clear();
            let links_deadline = link.watch(&mut poll, !is_held_up);
            if let Replies::Printed(out) = &self.out {
                out.watch(&mut poll);
            }
            let can_send = self.can_send(link);
            let source = if can_send && self.waiting.is_none() { input.as_mut() } else { None };
            let hooks_deadline = self.answerer.watch(&mut poll);
            let mut deadline =
                earliest([timeout, self.settings.deadline, hooks_deadline, links_deadline]);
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

            self.answerer.pump(&poll);
            link.hear(&poll, |heard| self.receive(heard))?;
            self.out.with_output(|out| out.check_reader(&poll))?;
            if let Some(source) = source.filter(|source| poll.is_readable(source)) {
                source.fill().unwrap_or_else(|failure| self.stop(failure));
            }
        }
    }

    /// Whether a run with no request open is still to wait for `--on-request`. An MCP call that
    /// lacks one answer is over, so the answers to its other questions have nowhere to go.
    fn awaits_hooks(&self) -> bool {
        let is_blocked = self.worst.as_ref().is_some_and(|worst| worst.code == Code::Blocked);
        !(self.answerer.is_idle() || (self.dialect == Dialect::Mcp && is_blocked))
    }

    /// Since when the child has owed us something, if it does.
    #[inline]
    fn waiting_since(&self, has_more_steps: bool) -> Option<Duration> {
        match (self.phase, self.until) {
            (Phase::Greeting { since }, _) => Some(since),
            _ if !self.ledger.is_empty() => self.ledger.longest_wait(self.settings.steps.progress),
            (Phase::Sending, Until::Awaited { last_heard })
                if !has_more_steps && self.loss.is_none() =>
            {
                Some(last_heard)
            }
            _ => None,
        }
    }

    /// The notification that is all that the run still waits for.
    fn awaited_notification(&self) -> Option<&str> {
        let is_last_wait = self.phase == Phase::Sending && self.ledger.is_empty();
        if is_last_wait { self.settings.steps.until.as_deref() } else { None }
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
        Err(Failure::timeout(match self.awaited_notification() {
            Some(method) => {
                format!("the child was silent for {limit}, and {method} has not come (--timeout)")
            }
            None => format!("no reply within {limit} (--timeout)"),
        }))
    }

    fn note(&mut self, failure: Failure) {
        failure.keep_worst(&mut self.worst);
    }

    fn stop(&mut self, failure: Failure) {
        if self.phase != Phase::Closing {
            self.phase = Phase::Stopped;
        }
        self.note(failure);
    }

    /// What the run was told.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether the last step was a notification, which no reply has vouched for.
    pub fn needs_confirmation(&self) -> bool {
        self.unconfirmed.is_some() && self.loss.is_none()
    }

    /// Fails the run if that notification is among what never reached the child.
    pub fn confirm(&mut self, first_unsent: u64) {
        if let Some((mark, line)) = self.unconfirmed
            && self.loss.is_none()
            && mark >= first_unsent
        {
            let unsent =
                Failure::new(Status::No, Code::NotSent, "the child never took this notification");
            self.note(unsent.at(ledger::place(None, line)));
        }
    }

    /// The worst failure so far, which is then forgotten.
    pub fn verdict(&mut self) -> Result<()> {
        self.worst.take().map_or(Ok(()), |worst| Err(self.judge.settle(worst)))
    }

    /// Ends a server of our own after a run, and gives the verdict on both.
    pub fn close(&mut self, server: &mut Server, outcome: Outcome) -> Result<()> {
        self.phase = Phase::Closing;
        if let Err(signalled) = signals::check() {
            server.begin_end(Ending::Abrupt);
            // Whoever sent it may follow with KILL, so the record comes before the clean-up.
            let failure = self.verdict().err().unwrap_or(signalled);
            if !failure.shown {
                self.out.line(&failure.record(self.settings.tool));
            }
            let _ = self.out.with_output(Output::flush_closing);
            server.end(Ending::Abrupt, |_| {});
            return Err(failure.shown());
        }
        let ending = match outcome {
            Outcome::Finished if self.has_lost_a_reply => Ending::Failed,
            Outcome::Finished => Ending::Clean,
            Outcome::CutShort => Ending::Abrupt,
        };
        let exit = server.end(ending, |heard| self.receive_while_ending(heard));
        let child = server.child();
        self.confirm(child.written());
        let is_strict = self.settings.steps.strict;
        let is_judged = is_strict || (self.worst.is_none() && hf_rpc::is_replay(child.program()));
        if is_judged && !exit.is_success() && !child.was_terminated() {
            let flag = if is_strict { " (--strict)" } else { "" };
            let cause = format_args!("{} {exit} after its last reply{flag}", child.program());
            self.note(Failure::new(Status::No, Code::ChildFailed, cause));
        }
        self.verdict().map_err(|failure| child.explain(failure))
    }
}
