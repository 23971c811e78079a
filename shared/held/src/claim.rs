//! Taking a name, and becoming its holder.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Result, Status, files};

use crate::Listener;

/// A name that this process has taken. It stays taken until [`release`](Claim::release), or
/// until every process that has the claim has dropped it or died.
pub struct Claim {
    /// Where the name's callers arrive.
    pub listener: Listener,
    /// Locked, to show that the holder lives.
    lock: File,
    /// The lock's file and the socket, each with its inode.
    files: [(PathBuf, u64); 2],
}

impl Claim {
    /// Replaces what a dead holder left behind. The folder must be locked.
    pub(crate) fn take(socket: &Path) -> io::Result<Self> {
        let lock_path = lock_path(socket);
        let _ = fs::remove_file(socket);
        let _ = fs::remove_file(&lock_path);
        let lock =
            File::options().write(true).create_new(true).mode(files::PRIVATE).open(&lock_path)?;
        lock.lock()?;
        let listener = Listener::new(UnixListener::bind(socket)?)?;
        let files =
            [(lock_path, lock.metadata()?.ino()), (socket.to_owned(), socket.metadata()?.ino())];
        Ok(Claim { listener, lock, files })
    }

    /// Runs `hold` in a fork that has a session of its own, /dev/null for its streams, and no
    /// descriptor but the claim's. If that could not be arranged, `hold` is told why, so that
    /// it can tell its first caller. Signals must not have been caught yet, or the two
    /// processes would wake each other.
    pub fn detach(self, hold: impl FnOnce(Claim, Result<()>)) -> Result<()> {
        let cannot = |error: io::Error| {
            Failure::new(Status::CannotRun, Code::CannotRun, error).at("cannot start a holder")
        };
        let keep = [self.listener.as_fd().as_raw_fd(), self.lock.as_raw_fd()];
        let forked = hf_os::process::fork_into(|forked| {
            let detached = rustix::process::setsid()
                .map_err(Into::into)
                .and_then(|_| forked.release_descriptors(&keep));
            hold(self, detached.map_err(cannot));
            0
        });
        forked.map(drop).map_err(cannot)
    }

    /// Frees the name, unless another holder has it by now.
    pub fn release(&self) {
        for (path, inode) in &self.files {
            if path.metadata().is_ok_and(|metadata| metadata.ino() == *inode) {
                let _ = fs::remove_file(path);
            }
        }
    }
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

fn lock_path(socket: &Path) -> PathBuf {
    socket.with_added_extension("lock")
}
