//! Taking a name, and becoming its holder.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Result, Status, files};

use crate::Listener;
use crate::attempt::{Attempt, attempt, lock_path};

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
    /// Claims a path that the user chose, with a lock beside it. Only what a dead holder left
    /// behind is replaced.
    pub fn on_path(socket: &Path) -> io::Result<Self> {
        let is_foreign =
            socket.symlink_metadata().is_ok_and(|found| !found.file_type().is_socket())
                || lock_path(socket).symlink_metadata().is_ok_and(|found| found.len() > 0);
        if is_foreign {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        match attempt(socket)? {
            Attempt::Vacant => Claim::take(socket),
            Attempt::Connected(_) | Attempt::Busy => Err(io::ErrorKind::AddrInUse.into()),
        }
    }

    /// Replaces what a dead holder left behind.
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
