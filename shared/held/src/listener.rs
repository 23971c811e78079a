//! Accepting callers without running out of descriptors.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use hf_base::{Poll, has_passed};
use rustix::process::{Resource, getrlimit};

/// How soon to accept again after the system has refused a descriptor.
const PAUSE: Duration = Duration::from_millis(50);
/// Descriptors kept back for the holder's own children and files.
const RESERVE: u64 = 32;
/// `poll` fails on more entries than the limit of descriptors, and a caller can take three.
const ENTRIES_PER_CALLER: u64 = 3;

/// A listening socket that leaves callers in its queue while there is no room for them.
pub struct Listener {
    socket: UnixListener,
    capacity: usize,
    paused_until: Option<Instant>,
}

impl Listener {
    /// Makes `socket` non-blocking, and works out its room from the limit of descriptors.
    pub fn new(socket: UnixListener) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let capacity = (limit.saturating_sub(RESERVE) / ENTRIES_PER_CALLER).max(2);
        let capacity = usize::try_from(capacity).unwrap_or(usize::MAX);
        Ok(Listener { socket, capacity, paused_until: None })
    }

    /// Wakes `poll` for a new caller, if there is room beside the `callers` that are connected.
    /// The wait must end by the deadline that this returns.
    pub fn watch(&mut self, poll: &mut Poll, callers: usize) -> Option<Instant> {
        if has_passed(self.paused_until) {
            self.paused_until = None;
        }
        if self.paused_until.is_none() && callers < self.capacity {
            poll.read(&self.socket);
        }
        self.paused_until
    }

    /// The next caller that waits, if there is room beside the `callers` that are connected.
    pub fn accept(&mut self, callers: usize) -> Option<UnixStream> {
        if callers >= self.capacity {
            return None;
        }
        match self.socket.accept() {
            Ok((stream, _)) => return Some(stream),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.paused_until = Some(Instant::now() + PAUSE),
        }
        None
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
