//! Accepting callers without running out of descriptors.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use hf_base::{Poll, has_passed};
use rustix::process::{Resource, getrlimit};

/// How soon to accept again after the system has refused a descriptor.
const PAUSE: Duration = Duration::from_millis(50);
/// Descriptors kept back for the holder's own children and files, and for urgent callers.
const RESERVE: u64 = 32;
/// A caller's socket, and what may be opened on its behalf.
const DESCRIPTORS_PER_CALLER: u64 = 3;
/// How many callers the control socket admits beyond those of the main one.
const URGENT_CALLERS: usize = 8;

/// Listening sockets that leave callers in their queues while there is no room for them.
pub struct Listener {
    /// The main socket and then any others, each with the count of callers that fills it.
    pub(crate) sockets: Vec<(UnixListener, usize)>,
    paused_until: Option<Instant>,
}

impl Listener {
    /// Makes the sockets non-blocking, and works out their room from the limit of descriptors.
    pub(crate) fn new(
        main: UnixListener,
        control: Option<UnixListener>,
        sandbox: Option<UnixListener>,
    ) -> io::Result<Self> {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = (limit.saturating_sub(RESERVE) / DESCRIPTORS_PER_CALLER).max(2);
        let room = usize::try_from(room).unwrap_or(usize::MAX);
        let mut sockets = vec![(main, room)];
        sockets.extend(control.map(|socket| (socket, room.saturating_add(URGENT_CALLERS))));
        // A sandbox must not be able to keep the callers outside waiting.
        sockets.extend(sandbox.map(|socket| (socket, room / 2)));
        sockets.iter().try_for_each(|(socket, _)| socket.set_nonblocking(true))?;
        Ok(Listener { sockets, paused_until: None })
    }

    pub(crate) fn descriptors(&self) -> Vec<RawFd> {
        self.sockets.iter().map(|(socket, _)| socket.as_raw_fd()).collect()
    }

    /// Wakes `poll` for a new caller, if there is room beside the `callers` that are connected.
    /// The wait must end by the deadline that this returns.
    pub(crate) fn watch(&mut self, poll: &mut Poll, callers: usize) -> Option<Instant> {
        if has_passed(self.paused_until) {
            self.paused_until = None;
        }
        for (socket, room) in &self.sockets {
            if self.paused_until.is_none() && callers < *room {
                poll.read(socket);
            }
        }
        self.paused_until
    }

    /// Whether `poll` saw a caller come.
    pub fn has_caller(&self, poll: &Poll) -> bool {
        self.sockets.iter().any(|(socket, _)| poll.is_readable(socket))
    }

    /// The next caller that waits, if there is room beside the `callers` that are connected.
    pub fn accept(&mut self, callers: usize) -> Option<UnixStream> {
        for (socket, _) in self.sockets.iter().filter(|(_, room)| callers < *room) {
            match socket.accept() {
                Ok((stream, _)) => return Some(stream),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => self.paused_until = Some(Instant::now() + PAUSE),
            }
        }
        None
    }
}
