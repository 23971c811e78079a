//! Waiting for descriptors, and writing to shared ones without blocking.

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::Duration;

/// The longest write that a pipe takes whole or not at all.
pub const ATOMIC_WRITE: usize = rustix::pipe::PIPE_BUF;

#[derive(Clone, Copy)]
pub enum Interest {
    Read,
    Write,
    /// Only the loss of the other end.
    HangUp,
}

/// One entry of a [`poll`] set. It holds a number and no borrow, so that the
/// descriptor's owner stays usable; a stale number only reads as ready.
#[repr(transparent)]
pub struct Watched(libc::pollfd);

impl Watched {
    pub fn new(fd: RawFd, interest: Interest) -> Self {
        let events = match interest {
            Interest::Read => libc::POLLIN,
            Interest::Write => libc::POLLOUT,
            Interest::HangUp => 0,
        };
        Watched(libc::pollfd { fd, events, revents: 0 })
    }

    /// Whether `fd` is this entry's, and the operation would not block.
    pub fn is_ready(&self, fd: RawFd, interest: Interest) -> bool {
        let gone = libc::POLLERR | libc::POLLHUP;
        let events = match interest {
            // macOS cannot poll some devices, /dev/null among them. They never block.
            Interest::Read => libc::POLLIN | libc::POLLNVAL | gone,
            Interest::Write => libc::POLLOUT | libc::POLLNVAL | gone,
            Interest::HangUp => gone,
        };
        self.0.fd == fd && self.0.revents & events != 0
    }
}

/// Waits until an entry is ready, a signal arrives or `timeout` has passed.
pub fn poll(set: &mut [Watched], timeout: Option<Duration>) -> io::Result<()> {
    // Rounded up, or the last millisecond before a deadline would be a busy loop.
    let millis = timeout.map_or(-1, |timeout| {
        i32::try_from(timeout.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX)
    });
    // SAFETY: `Watched` is a transparent `pollfd`, and the length is the slice's own.
    if unsafe { libc::poll(set.as_mut_ptr().cast(), set.len() as libc::nfds_t, millis) } >= 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    set.iter_mut().for_each(|entry| entry.0.revents = 0);
    if error.kind() == io::ErrorKind::Interrupted { Ok(()) } else { Err(error) }
}

/// Writes what a pipe, socket or terminal takes now, or fails with `WouldBlock`.
/// `O_NONBLOCK` is no option for stdout: it would change every process that shares it.
pub fn write_without_blocking(fd: BorrowedFd<'_>, bytes: &[u8]) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    {
        use rustix::io::{Errno, ReadWriteFlags, pwritev2};
        match pwritev2(fd, &[io::IoSlice::new(bytes)], u64::MAX, ReadWriteFlags::NOWAIT) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM) => {}
            written => return Ok(written?),
        }
    }
    let raw = std::os::fd::AsRawFd::as_raw_fd(&fd);
    let mut set = [Watched::new(raw, Interest::Write)];
    poll(&mut set, Some(Duration::ZERO))?;
    if !set[0].is_ready(raw, Interest::Write) {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    Ok(rustix::io::write(fd, &bytes[..bytes.len().min(ATOMIC_WRITE)])?)
}

/// Makes a FIFO that only its owner can use.
pub fn make_fifo(path: &std::path::Path) -> io::Result<()> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: `path` ends in a NUL, and outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
