//! The private folder in which each holder has its socket.

use std::env;
use std::fmt::Display;
use std::fs::{DirBuilder, DirEntry, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use hf_base::{Failure, Poll, Result, earliest, has_passed};

use crate::attempt::{Attempt, attempt, connect};
use crate::{Claim, Name};

/// How soon to try a busy holder again. No descriptor tells when its queue has room.
const RETRY_TIME: Duration = Duration::from_millis(10);

/// How long a holder may take over an urgent caller, before it counts as suspended or stuck.
pub const ANSWER_TIME: Duration = Duration::from_secs(10);

/// As long as `sock`, so that its path fits where that does.
const SANDBOX_EXTENSION: &str = "call";

/// Whether a caller that was accepted came through [`Folder::sandbox_socket`].
pub fn is_from_sandbox(caller: &UnixStream) -> bool {
    let Ok(address) = caller.local_addr() else { return true };
    address.as_pathname().and_then(Path::extension).is_none_or(|it| it == SANDBOX_EXTENSION)
}

/// What is held. Each kind has its own names, in the one folder.
#[derive(Clone, Copy, Debug)]
pub enum Holding {
    /// The children of `rpc-pipe open`.
    Processes,
    /// The agents of `agent-session start`.
    Agents,
}

impl Holding {
    fn socket_suffix(self) -> &'static str {
        match self {
            Holding::Processes => ".sock",
            Holding::Agents => ".agent",
        }
    }

    /// The file name of the socket on which the holder of `name` is called.
    pub fn socket_name(self, name: &Name) -> String {
        format!("{name}{}", self.socket_suffix())
    }

    /// The socket beside `socket` for the callers in a sandbox, which only processes have.
    fn sandbox_socket(self, socket: &Path) -> Option<PathBuf> {
        matches!(self, Holding::Processes).then(|| socket.with_extension(SANDBOX_EXTENSION))
    }

    /// The control socket beside `socket`. Its path is no longer, so that it fits where that does.
    fn control_socket(self, socket: &Path) -> PathBuf {
        socket.with_extension(match self {
            Holding::Processes => "ctl",
            Holding::Agents => "actl",
        })
    }
}

/// Every folder in which this user's sockets may lie. This process uses the first.
pub fn socket_folders() -> Vec<PathBuf> {
    let variable = |name| std::path::absolute(env::var_os(name)?).ok();
    let own = format!("harness-filters-{}", rustix::process::geteuid().as_raw());
    let folders = [
        variable("HARNESS_FILTERS_DIR"),
        variable("XDG_RUNTIME_DIR").map(|folder| folder.join("harness-filters")),
        std::path::absolute(env::temp_dir()).ok().map(|folder| folder.join(&own)),
        Some(PathBuf::from("/tmp").join(&own)),
    ];
    folders.into_iter().flatten().collect()
}

/// The first of the [`socket_folders`].
pub struct Folder {
    path: PathBuf,
    holding: Holding,
    /// Until it has been seen and checked, nothing in it is trusted.
    exists: bool,
}

impl Folder {
    /// Fails if the folder exists and is not private.
    pub fn locate(holding: Holding) -> Result<Self> {
        Folder::at(socket_folders().swap_remove(0), holding)
    }

    fn at(path: PathBuf, holding: Holding) -> Result<Self> {
        let mut folder = Folder { path, holding, exists: false };
        folder.exists = folder.check()?;
        Ok(folder)
    }

    /// Whether it was there, and private, when it was located.
    pub fn exists(&self) -> bool {
        self.exists
    }

    /// Where the holder of `name` may keep a file of its own.
    pub fn file(&self, name: &Name, extension: &str) -> PathBuf {
        self.path.join(format!("{name}{}.{extension}", self.holding.socket_suffix()))
    }

    /// `None` if no holder has this name. Waits for one that is busy, and fails with 124 at
    /// `deadline`. The stream does not block.
    pub fn connect(&self, name: &Name, deadline: Option<Instant>) -> Result<Option<UnixStream>> {
        let socket = self.socket(name)?;
        if !self.exists {
            return Ok(None);
        }
        loop {
            match attempt(&socket).map_err(|error| self.unusable(error))? {
                Attempt::Connected(stream) => return Ok(Some(stream)),
                Attempt::Vacant => return Ok(None),
                Attempt::Busy => pause(name, deadline)?,
            }
        }
    }

    /// As [`connect`](Folder::connect), past any number of callers that wait. It is for the orders
    /// that are over quickly, or that would end those waits.
    pub fn connect_urgently(
        &self,
        name: &Name,
        deadline: Option<Instant>,
    ) -> Result<Option<UnixStream>> {
        let control = self.holding.control_socket(&self.socket(name)?);
        if !self.exists {
            return Ok(None);
        }
        loop {
            match attempt(&control).map_err(|error| self.unusable(error))? {
                Attempt::Connected(stream) => return Ok(Some(stream)),
                Attempt::Vacant => return self.connect(name, deadline),
                Attempt::Busy => pause(name, deadline)?,
            }
        }
    }

    /// For a name that has no socket: waits until a holder that lost it has ended, as it will.
    /// Only Linux tells of such a holder, by listing sockets under the paths that they once had.
    pub fn wait_for_lost_holder(&self, name: &Name) -> Result<()> {
        let socket = self.socket(name)?;
        let line_end = [b" ", socket.as_os_str().as_bytes(), b"\n"].concat();
        let is_listed =
            || std::fs::read("/proc/net/unix").is_ok_and(|all| all.contains_str(&line_end));
        let deadline = Some(Instant::now() + ANSWER_TIME);
        while !socket.exists() && is_listed() {
            if has_passed(deadline) {
                return Err(Failure::timeout("its socket was removed, and it has not ended yet"));
            }
            Poll::new().wait(Some(Instant::now() + 5 * RETRY_TIME))?;
        }
        Ok(())
    }

    /// Connects to the name's holder. If there is none, the name is claimed, and
    /// the connection waits for the holder that the claim is given to.
    pub fn connect_or_claim(
        &self,
        name: &Name,
        deadline: Option<Instant>,
    ) -> Result<(UnixStream, Option<Claim>)> {
        let socket = self.socket(name)?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.path)
            .map_err(|error| self.unusable(error))?;
        self.check()?;
        let under_lock = || -> io::Result<_> {
            let lock = File::open(&self.path)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked?,
            }
            Ok(match attempt(&socket)? {
                Attempt::Connected(stream) => Some((stream, None)),
                Attempt::Busy => None,
                Attempt::Vacant => {
                    let claim = Claim::take(
                        &socket,
                        Some(&self.holding.control_socket(&socket)),
                        self.holding.sandbox_socket(&socket).as_deref(),
                    )?;
                    Some((connect(&socket)?, Some(claim)))
                }
            })
        };
        loop {
            match under_lock().map_err(|error| self.unusable(error))? {
                Some(connected) => return Ok(connected),
                None => pause(name, deadline)?,
            }
        }
    }

    /// The real path of the socket that a sandbox may be given for `name`, if its holder lives.
    pub fn sandbox_socket(&self, name: &Name) -> Option<PathBuf> {
        let socket = self.socket(name).ok().filter(|_| self.exists)?;
        let is_alive = crate::attempt::is_claimed(&socket).unwrap_or(false);
        self.holding.sandbox_socket(&socket).filter(|_| is_alive)?.canonicalize().ok()
    }

    /// Every name that has a socket, dead or alive, in order.
    pub fn names(&self) -> Vec<Name> {
        let suffix = self.holding.socket_suffix();
        let name = |entry: io::Result<DirEntry>| {
            entry.ok()?.file_name().to_str()?.strip_suffix(suffix)?.parse().ok()
        };
        let mut names: Vec<Name> =
            self.path.read_dir().into_iter().flatten().filter_map(name).collect();
        names.sort();
        names
    }

    /// Whether it exists. Fails if it does and is not private.
    fn check(&self) -> Result<bool> {
        let link = match self.path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            link => link.map_err(|error| self.unusable(error))?,
        };
        let target = if link.is_symlink() { self.path.metadata() } else { Ok(link.clone()) };
        let target = target.map_err(|error| self.unusable(error))?;
        let user = rustix::process::geteuid().as_raw();
        if link.uid() != user || target.uid() != user {
            Err(self.unusable("it belongs to another user"))
        } else if !target.is_dir() {
            Err(self.unusable("it is not a folder"))
        } else if target.mode() & 0o077 != 0 {
            Err(self.unusable(format_args!(
                "it is open to others, with mode {:04o} for 0700",
                target.mode() & 0o7777
            )))
        } else {
            Ok(true)
        }
    }

    fn unusable(&self, why: impl Display) -> Failure {
        let path = self.path.display();
        Failure::usage(format_args!(
            "cannot keep sockets in {path}: {why}; HARNESS_FILTERS_DIR names another folder"
        ))
    }

    fn socket(&self, name: &Name) -> Result<PathBuf> {
        let path = self.path.join(self.holding.socket_name(name));
        match SocketAddr::from_pathname(&path) {
            Ok(_) => Ok(path),
            Err(_) => Err(Failure::usage(format_args!(
                "{} is too long for a socket's path (about 100 bytes); use a shorter name or HARNESS_FILTERS_DIR",
                path.display()
            ))),
        }
    }
}

fn pause(name: &Name, deadline: Option<Instant>) -> Result<()> {
    if has_passed(deadline) {
        return Err(Failure::timeout(format_args!("{name}: its holder is too busy to answer")));
    }
    Poll::new().wait(earliest([deadline, Some(Instant::now() + RETRY_TIME)]))
}

#[cfg(test)]
mod tests {
    use hf_base::Status;

    use super::*;

    fn claimed(scratch: &Path) -> (Folder, Name, Claim) {
        let locate = || Folder::at(scratch.join("held"), Holding::Agents).unwrap();
        let name: Name = "a".parse().unwrap();
        let (_, claim) = locate().connect_or_claim(&name, None).unwrap();
        (locate(), name, claim.unwrap())
    }

    fn status_of_a_brief_try(folder: &Folder, name: &Name) -> Option<Status> {
        folder.connect(name, Some(Instant::now())).err().map(|failure| failure.status)
    }

    #[test]
    fn a_full_queue_makes_a_caller_wait() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, name, mut claim) = claimed(scratch.path());
        rustix::net::listen(&claim.listener.sockets[0].0, 1).unwrap();
        let refusal = (0..8).find_map(|_| status_of_a_brief_try(&folder, &name));
        assert_eq!(refusal, Some(Status::Timeout));
        while claim.listener.accept(0).is_some() {}
        assert!(folder.connect(&name, None).unwrap().is_some());
    }

    /// A listener that is shut down refuses as a full queue does on macOS.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_holder_that_refuses_is_dead_only_once_its_lock_is_free() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, name, claim) = claimed(scratch.path());
        rustix::net::shutdown(&claim.listener.sockets[0].0, rustix::net::Shutdown::Both).unwrap();
        assert_eq!(
            connect(&folder.socket(&name).unwrap()).err(),
            Some(rustix::io::Errno::CONNREFUSED)
        );
        assert_eq!(status_of_a_brief_try(&folder, &name), Some(Status::Timeout));
        drop(claim);
        assert!(folder.connect(&name, None).unwrap().is_none());
        assert!(folder.connect_or_claim(&name, None).unwrap().1.is_some());
    }

    #[test]
    fn each_kind_has_its_own_names_and_a_release_leaves_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, name, claim) = claimed(scratch.path());
        assert_eq!(folder.names(), [name]);
        assert_eq!(Folder::at(folder.path.clone(), Holding::Processes).unwrap().names(), []);
        claim.release();
        assert_eq!(folder.path.read_dir().unwrap().count(), 0);
    }
}
