//! One descriptor of a wait.

use std::os::fd::RawFd;

/// What is waited for, and what was found, in `poll`'s own layout.
#[repr(transparent)]
pub(super) struct PollEntry(pub libc::pollfd);

impl PollEntry {
    /// Waits for nothing yet.
    pub fn new(fd: RawFd) -> Self {
        PollEntry(libc::pollfd { fd, events: 0, revents: 0 })
    }

    /// Whether `event` is waited for.
    pub fn wants(&self, event: libc::c_short) -> bool {
        self.0.events & event != 0
    }
}
