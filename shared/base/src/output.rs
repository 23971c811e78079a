//! Batched output that a stalled reader cannot use to hold off a signal or a deadline.

use std::io::{self, ErrorKind, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use rustix::fs::FileType;
use signal_hook::consts::SIGPIPE;

use crate::{Code, Failure, Poll, Result, Status, deadline, has_passed, signals, text};

/// With this much unwritten, a tool stops reading until its reader catches up.
const BACKLOG_LIMIT: usize = 256 * 1024;

enum Target {
    Standard(BorrowedFd<'static>),
    Owned(OwnedFd),
}

/// Nothing is written until a flush. After a failed write, all output is dropped.
pub struct Output {
    target: Target,
    name: String,
    /// A pipe, socket or terminal: its reader can stall.
    can_stall: bool,
    is_terminal: bool,
    buffer: Vec<u8>,
    written: usize,
    broken: bool,
}

impl Output {
    /// A closed reader ends the tool by SIGPIPE.
    pub fn stdout() -> Self {
        Output::new(Target::Standard(rustix::stdio::stdout()), "stdout".into())
    }

    /// As for stdout.
    pub fn stderr() -> Self {
        Output::new(Target::Standard(rustix::stdio::stderr()), "stderr".into())
    }

    /// Any other descriptor. `name` is for messages.
    pub fn owning(fd: impl Into<OwnedFd>, name: String) -> Self {
        Output::new(Target::Owned(fd.into()), name)
    }

    fn new(target: Target, name: String) -> Self {
        let fd = target.as_fd();
        let kind = rustix::fs::fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
        let is_terminal = kind == Ok(FileType::CharacterDevice) && fd.is_terminal();
        let can_stall = is_terminal || matches!(kind, Ok(FileType::Fifo | FileType::Socket));
        Output {
            target,
            name,
            can_stall,
            is_terminal,
            buffer: Vec::new(),
            written: 0,
            broken: false,
        }
    }

    /// The unwritten bytes, to append to.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Queues `text` as it is, for our own escape sequences too.
    pub fn push(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    /// Queues another program's text. On a terminal, what could act on it is spelled out.
    pub fn push_text(&mut self, text: &str) {
        if self.is_terminal { self.push(&text::for_terminal(text)) } else { self.push(text) }
    }

    /// Queues a record, as [`push_text`](Output::push_text) does, and a newline.
    pub fn line(&mut self, text: &str) {
        self.buffer.reserve(text.len() + 1);
        self.push_text(text);
        self.buffer.push(b'\n');
    }

    /// Whether all that was queued has been written.
    pub fn is_flushed(&self) -> bool {
        self.written == self.buffer.len()
    }

    /// Whether a write has failed, so that output has been dropped.
    pub fn is_broken(&self) -> bool {
        self.broken
    }

    /// How many bytes are unwritten.
    pub fn backlog(&self) -> usize {
        self.buffer.len() - self.written
    }

    /// Whether an event loop should stop producing until the reader has caught up.
    pub fn is_backed_up(&self) -> bool {
        self.backlog() > BACKLOG_LIMIT
    }

    /// Writes what the reader takes now. An event loop calls this before each
    /// wait, and then [`watch`](Output::watch).
    pub fn try_flush(&mut self) -> Result<()> {
        while !self.broken && !self.is_flushed() {
            match self.write_some() {
                Ok(count) => self.written += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if self.written > self.buffer.len() / 2 {
                        self.buffer.drain(..self.written);
                        self.written = 0;
                    }
                    return Ok(());
                }
                Err(error) => return Err(self.break_off(&error)),
            }
        }
        self.buffer.clear();
        self.buffer.shrink_to(2 * BACKLOG_LIMIT);
        self.written = 0;
        Ok(())
    }

    /// Wakes `poll` when more can be written, or when the reader has gone.
    pub fn watch(&self, poll: &mut Poll) {
        if !self.is_flushed() {
            poll.write(self);
        } else if self.can_stall && !self.broken {
            poll.hang_up(self);
        }
    }

    /// Fails if `poll` saw the reader go, so that no more work is done for it.
    pub fn check_reader(&mut self, poll: &Poll) -> Result<()> {
        if self.can_stall && !self.broken && poll.has_hung_up(&*self) {
            return Err(self.break_off(&ErrorKind::BrokenPipe.into()));
        }
        Ok(())
    }

    /// Writes everything, unless a signal or the run's deadline comes first. After that deadline,
    /// the reader has 200 ms to take the last words.
    pub fn flush(&mut self) -> Result<()> {
        self.try_flush()?;
        let limit = deadline::of_run().map(|end| end.max(Instant::now() + signals::CLOSING_TIME));
        while !self.is_flushed() {
            if has_passed(limit) {
                self.broken = true;
                return deadline::check(format_args!("the write to {}", self.name));
            }
            let mut poll = Poll::new();
            poll.write(&*self);
            poll.wait(limit)?;
            self.try_flush()?;
        }
        Ok(())
    }

    /// The last flush: after a signal, the reader has 200 ms more.
    pub fn flush_closing(&mut self) -> Result<()> {
        let flushed = self.flush();
        let deadline = signals::closing_deadline();
        while !self.broken && !self.is_flushed() && deadline.is_some() && !has_passed(deadline) {
            let mut poll = Poll::new();
            poll.write(&*self);
            poll.wait_despite_signals(deadline)?;
            self.try_flush()?;
        }
        flushed
    }

    fn write_some(&self) -> io::Result<usize> {
        let bytes = &self.buffer[self.written..];
        if self.can_stall {
            hf_os::descriptor::write_without_blocking(self.as_fd(), bytes)
        } else {
            Ok(rustix::io::write(self, bytes)?)
        }
    }

    fn break_off(&mut self, error: &io::Error) -> Failure {
        self.broken = true;
        let reader_left =
            matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        if reader_left && matches!(self.target, Target::Standard(_)) {
            return Failure::signalled(SIGPIPE);
        }
        let message = format_args!("cannot write to {}: {error}", self.name);
        Failure::new(Status::BadData, Code::WriteFailed, message)
    }
}

impl AsFd for Output {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.target.as_fd()
    }
}

impl AsFd for Target {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Target::Standard(fd) => *fd,
            Target::Owned(fd) => fd.as_fd(),
        }
    }
}
