//! Waiting for descriptors.
//!
//! Linux waits in `poll`. macOS has a `poll` too, but it never reports the end of a named FIFO,
//! ignores an entry that asks for no event, and refuses `/dev/tty`. So macOS waits in `select`,
//! and looks for hang-ups at intervals. So does a debug build on Linux when `MACOS_POLL_IN` is
//! set, as `make test-macos-wait` does.

mod entry;
mod with_poll;
mod with_select;

use std::io;
use std::os::fd::RawFd;
use std::sync::LazyLock;
use std::time::Duration;

use entry::PollEntry;

/// Whether this process waits and writes as it must on macOS.
pub(crate) fn is_as_on_macos() -> bool {
    static IS_IMITATED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("MACOS_POLL_IN").is_some());
    cfg!(target_os = "macos") || (cfg!(debug_assertions) && *IS_IMITATED)
}

/// What to wait for on a descriptor.
#[derive(Clone, Copy)]
pub enum Interest {
    Read,
    Write,
    /// Only the loss of the other end.
    HangUp,
}

/// Descriptors to wait for. It holds numbers and no borrows, so that their owners stay usable;
/// a number that has been closed since reads as ready.
#[derive(Default)]
pub struct WaitSet {
    /// One for each descriptor: `poll` refuses more entries than the limit of open files.
    entries: Vec<PollEntry>,
    /// By descriptor, its place in `entries`. A stale place is harmless, as it is checked.
    places: Vec<usize>,
}

impl WaitSet {
    /// Forgets every descriptor.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Adds to what is waited for on `fd`.
    pub fn add(&mut self, fd: RawFd, interest: Interest) {
        let Ok(number) = usize::try_from(fd) else { return };
        let place = self.place(fd).unwrap_or_else(|| {
            self.places.resize(self.places.len().max(number + 1), 0);
            self.places[number] = self.entries.len();
            self.entries.push(PollEntry::new(fd));
            self.places[number]
        });
        self.entries[place].0.events |= match interest {
            Interest::Read => libc::POLLIN,
            Interest::Write => libc::POLLOUT,
            Interest::HangUp => libc::POLLHUP,
        };
    }

    /// Waits until something is ready, a signal arrives or `timeout` has passed. It may return early.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.entries.iter_mut().for_each(|entry| entry.0.revents = 0);
        let wait = if is_as_on_macos() { with_select::wait } else { with_poll::wait };
        match wait(&mut self.entries, timeout) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            waited => waited,
        }
    }

    /// Whether the last wait showed that the operation would not block.
    pub fn is_ready(&self, fd: RawFd, interest: Interest) -> bool {
        let gone = libc::POLLERR | libc::POLLHUP;
        let events = match interest {
            Interest::Read => libc::POLLIN | libc::POLLNVAL | gone,
            Interest::Write => libc::POLLOUT | libc::POLLNVAL | gone,
            Interest::HangUp => gone,
        };
        self.place(fd).is_some_and(|place| self.entries[place].0.revents & events != 0)
    }

    fn place(&self, fd: RawFd) -> Option<usize> {
        let place = *self.places.get(usize::try_from(fd).ok()?)?;
        (self.entries.get(place)?.0.fd == fd).then_some(place)
    }
}
