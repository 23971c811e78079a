//! One descriptor of a wait.

use std::os::fd::RawFd;

/// What is waited for, and what was found, in `poll`'s own layout.
#[repr(transparent)]
pub(super) struct Entry(pub libc::pollfd);

impl Entry {
    pub fn new(fd: RawFd) -> Self {
        Entry(libc::pollfd { fd, events: 0, revents: 0 })
    }

    pub fn wants(&self, event: libc::c_short) -> bool {
        self.0.events & event != 0
    }
}
