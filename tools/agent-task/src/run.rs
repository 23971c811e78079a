//! The loop: runs each attempt's commands, picks the winner, and delivers its change.

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Poll, Result, Status, earliest, has_passed, signals};
use hf_child::{Child, ChildFlags, Ending, Launch};

use crate::account::{Account, Delivery};
use crate::attempt::{Attempt, Ended, Outcome, Step};
use crate::commands::Argv;
use crate::job::Job;
use crate::progress::Progress;

/// For a stopped gate to stop its agent and close its events.
const GRACE: TimeLimit = TimeLimit(Some(Duration::from_secs(20)));

/// An attempt, and the command that it is running.
struct Worker {
    attempt: Attempt,
    child: Option<Child>,
}

/// Runs the job to its end. No process is left when this returns.
pub fn run(job: &Job) -> Result<Account> {
    let worker = |agent: &String| Ok(Worker { attempt: Attempt::new(job, agent)?, child: None });
    let mut workers = job.agents.iter().map(worker).collect::<Result<Vec<_>>>()?;
    let mut progress = Progress::new();
    let winner = compete(job, &mut workers, &mut progress)?;
    let attempts = Vec::from_iter(workers.into_iter().map(|worker| worker.attempt));
    let delivered = match winner.and_then(|index| attempts.get(index)) {
        Some(winner) => signals::check().and_then(|()| deliver(job, winner, &mut progress)),
        None => signals::check().and(Err(none_passed(job, &attempts))),
    };
    let account = Account::new(job, attempts, winner, delivered);
    progress.close(account.advice(job));
    Ok(account)
}

/// Gives the attempt that passed first, once all have ended.
fn compete(job: &Job, workers: &mut [Worker], progress: &mut Progress) -> Result<Option<usize>> {
    let (mut poll, mut winner) = (Poll::new(), None);
    loop {
        let has_passed_check = |it: &Worker| matches!(it.attempt.outcome, Some(Outcome::Passed));
        winner = winner.or_else(|| workers.iter().position(has_passed_check));
        let is_stopping = signals::caught().is_some() || (winner.is_some() && !job.flags.keep);
        let is_late = has_passed(job.deadline);
        let is_working = |it: &&Worker| it.attempt.began.is_some() && it.attempt.outcome.is_none();
        let working = workers.iter().filter(is_working).count();
        let mut room =
            job.flags.jobs.map_or(usize::MAX, |jobs| (jobs as usize).saturating_sub(working));
        for worker in &mut *workers {
            let attempt = &mut worker.attempt;
            if is_stopping || (is_late && attempt.began.is_none()) {
                attempt.settle(Outcome::Stopped);
            } else if is_late {
                let what =
                    if attempt.step == Some(Step::Check) { "the check" } else { "the attempt" };
                attempt.fail(past_deadline(job, what));
            } else if attempt.began.is_none() && room == 0 {
                continue;
            } else if attempt.began.is_none() {
                room -= 1;
            }
            worker.advance(job);
        }
        let redraw = progress.show(job, workers.iter_mut().map(|worker| &mut worker.attempt));
        if workers.iter().all(|worker| worker.attempt.step.is_none()) {
            return Ok(winner);
        }

        poll.clear();
        progress.watch(&mut poll);
        let waits = workers.iter_mut().map(|worker| worker.watch(&mut poll));
        let wake = earliest(waits.chain([redraw, job.deadline.filter(|_| !is_late)]));
        // A step that could not start leaves room for another attempt, and nothing to wait for.
        let is_idle =
            workers.iter().all(|it| it.child.is_none() && it.attempt.not_before.is_none());
        let wake = if is_idle { Some(Instant::now()) } else { wake };
        match signals::caught() {
            Some(_) if is_stopping => poll.wait_despite_signals(wake)?,
            _ => poll.wait(wake).or_else(|it| it.signal.map(drop).ok_or(it))?,
        }
        workers.iter_mut().for_each(|worker| worker.pump(job, &poll));
    }
}

impl Worker {
    /// Starts the next command if it is due, or stops one that is no longer wanted.
    fn advance(&mut self, job: &Job) {
        while let Some(step) = self.attempt.step {
            match (&mut self.child, self.attempt.wants(step)) {
                (Some(child), false) if matches!(step, Step::New | Step::Turn | Step::Check) => {
                    return child.begin_end(Ending::Abrupt);
                }
                (Some(_), _) => return,
                (None, false) if step == Step::Check => self.attempt.step = Some(Step::Rollback),
                (None, false) => self.attempt.skip(),
                (None, true) if self.attempt.not_before.is_some_and(|it| Instant::now() < it) => {
                    return;
                }
                (None, true) => {
                    let (argv, stdin) = self.attempt.begin(job, step);
                    match spawn(&argv, stdin) {
                        Ok(child) => self.child = Some(child),
                        Err(failure) => {
                            self.attempt.fail(failure);
                            self.attempt.step = None;
                        }
                    }
                }
            }
        }
    }

    fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        let Some(child) = &mut self.child else { return self.attempt.not_before };
        child.watch(poll, true);
        child.end_deadline()
    }

    fn pump(&mut self, job: &Job, poll: &Poll) {
        let (Some(child), Some(step)) = (&mut self.child, self.attempt.step) else { return };
        child.pump(poll, |bytes| self.attempt.take_output(bytes));
        let Some(exit) = child.exit() else { return };
        // Nothing that a step started may go on into the next.
        child.begin_end(Ending::Failed);
        if child.has_ended() {
            let ended = Ended { status: exit.shell_code(), stderr: child.stderr_tail() };
            self.child = None;
            self.attempt.finish(job, step, &ended);
        }
    }
}

fn spawn(argv: &Argv, stdin: &str) -> Result<Child> {
    let mut child =
        Launch::new(argv, ChildFlags { grace: GRACE, ..ChildFlags::default() })?.spawn()?;
    child.send(stdin.as_bytes());
    child.close_stdin();
    Ok(child)
}

/// Once begun, this is waited for, past the deadline and past a signal: it is all or nothing, and
/// the account must say which.
fn deliver(job: &Job, winner: &Attempt, progress: &mut Progress) -> Result<Delivery> {
    let (argv, delivery) = match &job.flags.branch {
        _ if job.flags.keep => return Ok(Delivery::Kept),
        Some(branch) => (job.commands.on_copy("branch", &winner.name, &[branch]), Delivery::Branch),
        None => (job.commands.on_copy("apply", &winner.name, &[]), Delivery::Applied),
    };
    let (mut child, mut poll) = (spawn(&argv, "")?, Poll::new());
    let exit = loop {
        poll.clear();
        child.watch(&mut poll, true);
        poll.wait_despite_signals(None)?;
        child.pump(&poll, |_| {});
        if let Some(exit) = child.exit() {
            break exit;
        }
    };
    let ended = Ended { status: exit.shell_code(), stderr: child.stderr_tail() };
    ended
        .check()
        .map_err(|it| it.at(format_args!("{} passed, and was not delivered", winner.name)))?;
    ended.stderr.lines().for_each(|line| progress.pass_on(line));
    Ok(delivery)
}

fn past_deadline(job: &Job, what: &str) -> Failure {
    Failure::timeout(format_args!("{what} did not end within {} (--deadline)", job.flags.deadline))
}

fn none_passed(job: &Job, attempts: &[Attempt]) -> Failure {
    let statuses = attempts.iter().map(|attempt| match &attempt.outcome {
        Some(Outcome::Failed { failure, .. }) => failure.status,
        _ if has_passed(job.deadline) => Status::Timeout,
        _ => Status::No,
    });
    let status = statuses.fold(Status::No, Status::worst);
    Failure::new(status, Code::CheckFailed, "no attempt passed, and the workspace is unchanged")
}
