//! SIGCHLD, as a descriptor to wait for.

use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;

use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;

/// Readable when a child of this process may have exited.
pub(crate) struct ChildExits {
    wake: UnixStream,
    /// Owned by the handler.
    waker: RawFd,
    handler: SigId,
}

impl ChildExits {
    pub(crate) fn new() -> io::Result<Self> {
        let (wake, waker) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        let number = waker.as_raw_fd();
        let handler = signal_hook::low_level::pipe::register(SIGCHLD, waker)?;
        hf_os::signal::unblock(SIGCHLD);
        Ok(ChildExits { wake, waker: number, handler })
    }

    pub(crate) fn descriptors(&self) -> [RawFd; 2] {
        [self.wake.as_raw_fd(), self.waker]
    }

    pub(crate) fn drain(&mut self) {
        let _ = self.wake.read(&mut [0; 256]);
    }
}

impl Drop for ChildExits {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.handler);
    }
}

impl AsFd for ChildExits {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake.as_fd()
    }
}
