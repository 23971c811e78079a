//! Taking a name, and becoming its holder.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Poll, Result, Status, earliest, files, has_passed};

use crate::Listener;
use crate::attempt::{Attempt, attempt, lock_path};

/// How long the loss of a socket can go unseen.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// A name that this process has taken. It stays taken until [`release`](Claim::release), or
/// until every process that has the claim has dropped it or died.
pub struct Claim {
    /// Where the name's callers arrive.
    pub listener: Listener,
    /// Locked, to show that the holder lives.
    lock: File,
    /// The main socket, the lock's file and any other sockets, each with its inode.
    files: Vec<(PathBuf, u64)>,
    /// When to look again whether the socket is still there. `None` once it has gone.
    next_look: Option<Instant>,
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
            Attempt::Vacant => Claim::take(socket, None, None),
            Attempt::Connected(_) | Attempt::Busy => Err(io::ErrorKind::AddrInUse.into()),
        }
    }

    /// Replaces what a dead holder left behind.
    pub(crate) fn take(
        socket: &Path,
        control: Option<&Path>,
        sandbox: Option<&Path>,
    ) -> io::Result<Self> {
        let lock_path = lock_path(socket);
        let paths = [socket, &lock_path].into_iter().chain(control).chain(sandbox);
        paths.clone().for_each(|path| drop(fs::remove_file(path)));
        let lock =
            File::options().write(true).create_new(true).mode(files::PRIVATE).open(&lock_path)?;
        lock.lock()?;
        let control = control.map(UnixListener::bind).transpose()?;
        let sandbox = sandbox.map(UnixListener::bind).transpose()?;
        let listener = Listener::new(UnixListener::bind(socket)?, control, sandbox)?;
        let files = paths.map(|path| Ok((path.to_owned(), path.metadata()?.ino())));
        let files = files.collect::<io::Result<_>>()?;
        Ok(Claim { listener, lock, files, next_look: Some(Instant::now() + LOOK_INTERVAL) })
    }

    /// Wakes `poll` for a new caller, if there is room beside the `callers` that are connected.
    /// The wait must end by the deadline that this returns, and [`is_lost`](Claim::is_lost) follow.
    pub fn watch(&mut self, poll: &mut Poll, callers: usize) -> Option<Instant> {
        earliest([self.listener.watch(poll, callers), self.next_look])
    }

    /// Whether the socket has been removed or replaced, so that nobody can reach its holder again.
    pub fn is_lost(&mut self) -> bool {
        if has_passed(self.next_look) {
            let (socket, inode) = &self.files[0];
            let is_there = match socket.metadata() {
                Ok(found) => found.ino() == *inode,
                Err(error) => error.kind() != io::ErrorKind::NotFound,
            };
            self.next_look = is_there.then(|| Instant::now() + LOOK_INTERVAL);
        }
        self.next_look.is_none()
    }

    /// Runs `hold` in a fork that has a session of its own, /dev/null for its streams, and no
    /// descriptor but the claim's. If that could not be arranged, `hold` is told why, so that
    /// it can tell its first caller. Signals must not have been caught yet, or the two
    /// processes would wake each other.
    pub fn detach(self, hold: impl FnOnce(Claim, Result<()>)) -> Result<()> {
        let cannot = |error: io::Error| {
            Failure::new(Status::CannotRun, Code::CannotRun, error).at("cannot start a holder")
        };
        let mut keep = self.listener.descriptors();
        keep.push(self.lock.as_raw_fd());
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
