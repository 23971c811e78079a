//! The one place where a tool waits.

use std::os::fd::{AsFd, AsRawFd};
use std::time::Instant;

use hf_os::descriptor::{Interest, Watched, poll};

use crate::{Code, Failure, Result, Status, signals};

/// Name the descriptors, wait, ask which are ready, and [`clear`](Poll::clear) for the next round.
#[derive(Default)]
pub struct Poll {
    set: Vec<Watched>,
}

impl Poll {
    pub fn new() -> Self {
        Poll::default()
    }

    pub fn clear(&mut self) {
        self.set.clear();
    }

    pub fn read(&mut self, fd: impl AsFd) {
        self.watch(fd, Interest::Read);
    }

    pub fn write(&mut self, fd: impl AsFd) {
        self.watch(fd, Interest::Write);
    }

    /// Wakes only when the other end has gone.
    pub fn hang_up(&mut self, fd: impl AsFd) {
        self.watch(fd, Interest::HangUp);
    }

    /// Returns when something is ready, at `deadline`, or now and then for no
    /// reason. Fails once a signal has been caught.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<()> {
        if let Some(wake) = signals::wake_descriptor() {
            self.read(wake);
        }
        self.wait_despite_signals(deadline)?;
        signals::check()
    }

    /// For the clean-up that follows a signal.
    pub fn wait_despite_signals(&mut self, deadline: Option<Instant>) -> Result<()> {
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        poll(&mut self.set, timeout)
            .map_err(|error| Failure::new(Status::Unknown, Code::System, error).at("cannot wait"))
    }

    /// True at the end of the input and on an error too: the read tells which.
    pub fn is_readable(&self, fd: impl AsFd) -> bool {
        self.is_ready(fd, Interest::Read)
    }

    pub fn has_hung_up(&self, fd: impl AsFd) -> bool {
        self.is_ready(fd, Interest::HangUp)
    }

    fn watch(&mut self, fd: impl AsFd, interest: Interest) {
        self.set.push(Watched::new(fd.as_fd().as_raw_fd(), interest));
    }

    fn is_ready(&self, fd: impl AsFd, interest: Interest) -> bool {
        let fd = fd.as_fd().as_raw_fd();
        self.set.iter().any(|entry| entry.is_ready(fd, interest))
    }
}

/// The first of some deadlines, where `None` is no limit.
pub fn earliest(deadlines: impl IntoIterator<Item = Option<Instant>>) -> Option<Instant> {
    deadlines.into_iter().flatten().min()
}

pub fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}
