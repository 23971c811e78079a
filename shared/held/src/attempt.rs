//! One try to reach a holder, which tells a busy one from a dead one.

use std::fs::{self, File};
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::io::{Errno, FdFlags};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

/// What came of one try to connect.
pub(crate) enum Attempt {
    Connected(UnixStream),
    /// The holder lives, and its listen queue is full.
    Busy,
    Vacant,
}

pub(crate) fn attempt(socket: &Path) -> io::Result<Attempt> {
    match connect(socket) {
        Ok(stream) => Ok(Attempt::Connected(stream)),
        Err(Errno::AGAIN) => Ok(Attempt::Busy),
        Err(Errno::CONNREFUSED) if is_claimed(socket)? => Ok(Attempt::Busy),
        Err(Errno::CONNREFUSED | Errno::NOENT) => Ok(Attempt::Vacant),
        Err(error) => Err(error.into()),
    }
}

/// A blocking connect to a full queue would be deaf to signals and deadlines on Linux.
pub(crate) fn connect(socket: &Path) -> rustix::io::Result<UnixStream> {
    let stream = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
    rustix::io::fcntl_setfd(&stream, FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&stream, true)?;
    rustix::net::connect(&stream, &SocketAddrUnix::new(socket)?)?;
    Ok(stream.into())
}

/// Whether a living process has claimed `socket`.
pub(crate) fn is_claimed(socket: &Path) -> io::Result<bool> {
    match File::open(lock_path(socket)) {
        Ok(lock) => match lock.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(fs::TryLockError::WouldBlock) => Ok(true),
            Err(fs::TryLockError::Error(error)) => Err(error),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// The file that the holder of `socket` keeps locked.
pub(crate) fn lock_path(socket: &Path) -> PathBuf {
    socket.with_added_extension("lock")
}
