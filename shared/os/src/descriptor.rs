//! Writing to shared descriptors without blocking, making FIFOs, and freeing space in files.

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
    if !crate::wait::is_as_on_macos() {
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

/// Frees the disk space of the first `length` bytes of `file`, which then read as zeroes.
pub fn release_space(file: &std::fs::File, length: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags as Flags, fallocate};
        Ok(fallocate(file, Flags::PUNCH_HOLE | Flags::KEEP_SIZE, 0, length)?)
    }
    #[cfg(target_os = "macos")]
    {
        let fp_length = length.try_into().map_err(io::Error::other)?;
        let hole = libc::fpunchhole_t { fp_flags: 0, reserved: 0, fp_offset: 0, fp_length };
        let fd = file.as_raw_fd();
        // SAFETY: F_PUNCHHOLE reads one `fpunchhole_t`, which outlives the call.
        if unsafe { libc::fcntl(fd, libc::F_PUNCHHOLE, &hole) } < 0 {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    }
}
