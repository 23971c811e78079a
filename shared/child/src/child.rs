//! A running child: its streams, its exit and the steps that end it.

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Failure, Poll, has_passed, signals};

use crate::keeper::KeeperOrder;
use crate::parent::{Exit, Parent};
use crate::pipes::{Amount, Pipes};

/// The wait after TERM where `--grace` sets no limit but the run is being cut short.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// Why a child is ended, which decides how much patience it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The work is done. If the child then exits by itself, what it detached is left alone.
    Clean,
    /// Something went wrong: the child may exit by itself, but no descendant outlives it.
    Failed,
    /// After a signal or a timeout: as `Failed`, with TERM at once.
    Abrupt,
}

/// How far the ending of a child has come. Each wait has its deadline.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    /// Its stdin is closed, and it may leave by itself.
    Closing(Ending, Option<Instant>),
    /// It has been sent TERM.
    Terminating(Ending, Option<Instant>),
    /// The keeper has its last order, and clears up.
    Dismissing,
    Ended,
}

/// Dropping one ends it abruptly.
pub struct Child {
    program: String,
    parent: Parent,
    pipes: Pipes,
    grace: TimeLimit,
    exit: Option<Exit>,
    was_terminated: bool,
    stage: Stage,
}

impl Child {
    pub(crate) fn new(program: String, parent: Parent, pipes: Pipes, grace: TimeLimit) -> Self {
        Child {
            program,
            parent,
            pipes,
            grace,
            exit: None,
            was_terminated: false,
            stage: Stage::Running,
        }
    }

    /// Its name as it was typed, for messages.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The child's own pid, not its keeper's.
    pub fn pid(&self) -> i32 {
        self.parent.pid().as_raw_pid()
    }

    /// Whether it or a descendant is computing, and not waiting for something.
    pub fn is_busy(&self) -> bool {
        hf_os::tree::is_busy(self.parent.pid())
    }

    /// Queues bytes for its stdin. They are written from the next [`watch`](Child::watch) on.
    pub fn send(&mut self, bytes: &[u8]) {
        self.pipes.stdin.push(bytes);
    }

    /// As [`send`](Child::send), with a newline.
    pub fn send_line(&mut self, line: &str) {
        self.send(line.as_bytes());
        self.send(b"\n");
    }

    /// How many bytes were ever queued. Whatever is queued next is unsent for as
    /// long as [`written`](Child::written) does not pass this.
    pub fn queued(&self) -> u64 {
        self.pipes.stdin.queued
    }

    /// How many bytes have reached its stdin.
    pub fn written(&self) -> u64 {
        self.pipes.stdin.written
    }

    /// How many bytes wait for room in its stdin.
    pub fn backlog(&self) -> usize {
        self.pipes.stdin.queue.len()
    }

    /// Writes what its stdin takes now.
    pub fn flush(&mut self) {
        self.pipes.stdin.flush();
    }

    /// Closes its stdin once the queue is written.
    pub fn close_stdin(&mut self) {
        self.pipes.stdin.closing = true;
        self.flush();
    }

    /// False once its stdin is closed, by us or by it.
    pub fn takes_input(&self) -> bool {
        self.pipes.stdin.pipe.is_some() && !self.pipes.stdin.closing
    }

    /// Flushes, and names what to wait for. Without `wants_output` the child is
    /// left to block on its stdout, which is how a slow reader slows it down.
    pub fn watch(&mut self, poll: &mut Poll, wants_output: bool) {
        self.flush();
        if let Some(stdin) = &self.pipes.stdin.pipe
            && self.backlog() > 0
        {
            poll.write(stdin);
        }
        if let Some(stdout) = &self.pipes.stdout
            && wants_output
        {
            poll.read(stdout);
        }
        if let Some(stderr) = &self.pipes.stderr.pipe {
            poll.read(stderr);
        }
        if self.exit.is_none() || self.stage == Stage::Dismissing {
            poll.read(&self.parent);
        }
    }

    /// After the wait: hands new stdout bytes to `on_output`, and notes an exit.
    /// By the time that [`exit`](Child::exit) shows, all output has been handed over.
    pub fn pump(&mut self, poll: &Poll, mut on_output: impl FnMut(&[u8])) {
        if self.pipes.stdout.as_ref().is_some_and(|stdout| poll.is_readable(stdout)) {
            self.pipes.read_stdout(Amount::OneRead, &mut on_output);
        }
        if self.pipes.stderr.pipe.as_ref().is_some_and(|stderr| poll.is_readable(stderr)) {
            self.pipes.read_stderr(Amount::OneRead);
        }
        if self.exit.is_none() && poll.is_readable(&self.parent) {
            self.exit = self.parent.read_exit();
            if self.exit.is_some() {
                self.close_pipes(&mut on_output);
            }
        }
        self.advance_end(&mut on_output);
    }

    fn close_pipes(&mut self, on_output: &mut dyn FnMut(&[u8])) {
        self.pipes.stdin.abandon();
        self.pipes.read_stdout(Amount::Remainder, on_output);
        self.pipes.read_stderr(Amount::Remainder);
    }

    /// Whether it has closed its piped stdout, or exited: a descendant that
    /// inherited the pipe does not keep it open.
    pub fn output_has_ended(&self) -> bool {
        self.pipes.stdout.is_none()
    }

    /// How it ended, once that is known.
    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// Whether it was still running when we sent TERM, so that its exit says nothing about it.
    pub fn was_terminated(&self) -> bool {
        self.was_terminated
    }

    /// The last 8 KiB of its stderr.
    pub fn stderr_tail(&self) -> String {
        self.pipes.stderr.text()
    }

    /// What it wrote to stderr since the last call, as far as that is still kept.
    pub fn new_stderr(&mut self) -> Vec<u8> {
        self.pipes.stderr.take_new()
    }

    /// `failure`, with the end of the child's stderr to be shown below it.
    pub fn explain(&self, failure: Failure) -> Failure {
        let tail = Some(self.stderr_tail()).filter(|tail| !tail.is_empty());
        Failure { child_stderr: tail.map(Into::into).or(failure.child_stderr), ..failure }
    }

    /// Drops what is unsent, closes its stdin and sends TERM, once, without waiting.
    pub fn terminate(&mut self) {
        self.pipes.stdin.abandon();
        if self.exit.is_none() && !self.was_terminated {
            self.was_terminated = true;
            self.parent.terminate();
        }
    }

    /// Half of `--grace`: the length of each of the two waits in [`end`](Child::end).
    pub fn half_grace(&self) -> TimeLimit {
        TimeLimit(self.grace.0.map(|grace| grace / 2))
    }

    /// Closes its stdin, waits, sends TERM, waits, and kills whatever is left.
    /// Output that still comes goes to `on_output`. A second call does nothing.
    pub fn end(&mut self, ending: Ending, mut on_output: impl FnMut(&[u8])) -> Exit {
        self.begin_end(ending);
        let mut poll = Poll::new();
        while let Stage::Closing(ending, deadline) | Stage::Terminating(ending, deadline) =
            self.stage
        {
            poll.clear();
            self.watch(&mut poll, true);
            let is_closing = matches!(self.stage, Stage::Closing(..));
            let waited = match is_closing {
                true => signals::check().and_then(|()| poll.wait(deadline)),
                false => poll.wait_despite_signals(deadline),
            };
            match waited {
                Ok(()) => self.pump(&poll, &mut on_output),
                Err(_) if is_closing => self.begin_termination(ending),
                Err(_) => break,
            }
        }
        self.finish(ending, on_output);
        self.exit.unwrap_or(Exit::KILLED)
    }

    /// Starts the steps of [`end`](Child::end), for a loop that must not wait. It goes on to
    /// `watch` and `pump`, and wakes at [`end_deadline`](Child::end_deadline), until
    /// [`has_ended`](Child::has_ended). A later call can only make the ending abrupt.
    pub fn begin_end(&mut self, ending: Ending) {
        match self.stage {
            Stage::Running if self.exit.is_some() => self.dismiss(ending, &mut |_| {}),
            Stage::Running if ending != Ending::Abrupt && !self.was_terminated => {
                self.close_stdin();
                self.stage = Stage::Closing(ending, self.half_grace().deadline());
            }
            Stage::Running => self.begin_termination(ending),
            Stage::Closing(..) if ending == Ending::Abrupt => self.begin_termination(ending),
            _ => {}
        }
    }

    /// When the next step of its ending is due.
    pub fn end_deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Closing(_, deadline) | Stage::Terminating(_, deadline) => deadline,
            Stage::Dismissing if self.parent.is_direct() => Some(Instant::now()),
            _ => None,
        }
    }

    /// Whether it and all that it left are gone, so that dropping it costs no time.
    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    /// The last step of [`end`](Child::end), at once. It can take half a second.
    pub fn finish(&mut self, ending: Ending, mut on_output: impl FnMut(&[u8])) {
        if !matches!(self.stage, Stage::Dismissing | Stage::Ended) {
            self.dismiss(ending, &mut on_output);
        }
        if std::mem::replace(&mut self.stage, Stage::Ended) != Stage::Ended {
            self.parent.collect();
        }
    }

    fn advance_end(&mut self, on_output: &mut dyn FnMut(&[u8])) {
        let is_due = self.exit.is_some() || has_passed(self.end_deadline());
        match self.stage {
            Stage::Closing(ending, _) if is_due && self.exit.is_none() => {
                self.begin_termination(ending)
            }
            Stage::Closing(ending, _) | Stage::Terminating(ending, _) if is_due => {
                self.dismiss(ending, on_output);
            }
            Stage::Dismissing if self.parent.has_left() => self.finish(Ending::Abrupt, on_output),
            _ => {}
        }
    }

    fn begin_termination(&mut self, ending: Ending) {
        self.terminate();
        let last_wait = TimeLimit(self.half_grace().0.or(Some(LAST_WAIT)));
        self.stage = Stage::Terminating(ending, last_wait.deadline());
    }

    fn dismiss(&mut self, ending: Ending, on_output: &mut dyn FnMut(&[u8])) {
        let is_clean = ending == Ending::Clean && self.exit.is_some() && !self.was_terminated;
        self.parent.dismiss(if is_clean { KeeperOrder::Release } else { KeeperOrder::Kill });
        self.exit.get_or_insert(Exit::KILLED);
        self.close_pipes(on_output);
        self.stage = Stage::Dismissing;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end(Ending::Abrupt, |_| {});
    }
}
