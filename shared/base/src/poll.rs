//! The one place where a tool waits.

use std::os::fd::{AsFd, AsRawFd};
use std::time::Instant;

use hf_os::wait::{Interest, WaitSet};

use crate::{Code, Failure, Result, Status, signals};

/// Name the descriptors, wait, ask which are ready, and [`clear`](Poll::clear) for the next round.
#[derive(Default)]
pub struct Poll {
    set: WaitSet,
}

impl Poll {
    /// An empty set.
    pub fn new() -> Self {
        Poll::default()
    }

    /// Forgets every descriptor.
    pub fn clear(&mut self) {
        self.set.clear();
    }

    /// Wakes when `fd` has input, or has ended.
    pub fn read(&mut self, fd: impl AsFd) {
        self.watch(fd, Interest::Read);
    }

    /// Wakes when `fd` has room.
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
        self.set
            .wait(timeout)
            .map_err(|error| Failure::new(Status::Unknown, Code::System, error).at("cannot wait"))
    }

    /// True at the end of the input and on an error too: the read tells which.
    pub fn is_readable(&self, fd: impl AsFd) -> bool {
        self.is_ready(fd, Interest::Read)
    }

    /// Whether the other end of a descriptor named to [`hang_up`](Poll::hang_up) has gone.
    pub fn has_hung_up(&self, fd: impl AsFd) -> bool {
        self.is_ready(fd, Interest::HangUp)
    }

    fn watch(&mut self, fd: impl AsFd, interest: Interest) {
        self.set.add(fd.as_fd().as_raw_fd(), interest);
    }

    fn is_ready(&self, fd: impl AsFd, interest: Interest) -> bool {
        self.set.is_ready(fd.as_fd().as_raw_fd(), interest)
    }
}

/// The first of some deadlines, where `None` is no limit.
pub fn earliest(deadlines: impl IntoIterator<Item = Option<Instant>>) -> Option<Instant> {
    deadlines.into_iter().flatten().min()
}

/// Whether there is a deadline, and it is now or earlier.
pub fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}
