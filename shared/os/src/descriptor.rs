//! Writing to shared descriptors without blocking, and making FIFOs.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use crate::wait::{Interest, WaitSet};

/// The longest write that a pipe takes whole or not at all.
pub const ATOMIC_WRITE: usize = rustix::pipe::PIPE_BUF;

/// Writes what a pipe, socket or terminal takes now, or fails with `WouldBlock`.
/// `O_NONBLOCK` is no option for stdout: it would change every process that shares it.
pub fn write_without_blocking(fd: BorrowedFd<'_>, bytes: &[u8]) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    if !crate::wait::AS_ON_MACOS {
        use rustix::io::{Errno, ReadWriteFlags, pwritev2};
        match pwritev2(fd, &[io::IoSlice::new(bytes)], u64::MAX, ReadWriteFlags::NOWAIT) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM) => {}
            written => return Ok(written?),
        }
    }
    let mut set = WaitSet::default();
    set.add(fd.as_raw_fd(), Interest::Write);
    set.wait(Some(Duration::ZERO))?;
    if !set.is_ready(fd.as_raw_fd(), Interest::Write) {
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
