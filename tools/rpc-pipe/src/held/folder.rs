//! The private folder in which each holder has its socket.

use std::env;
use std::fmt::{self, Display};
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;
use std::str::FromStr;

use hf_base::{Failure, Result};

const SUFFIX: &str = ".sock";

/// Safe as a file name: it cannot lead out of the folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if text.is_empty() || !is_plain || text.starts_with(['.', '-']) {
            return Err(
                "a name is letters, digits, dots, dashes and underscores, and starts with no dot or dash",
            );
        }
        Ok(Name(text.to_owned()))
    }
}

impl Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub struct Folder {
    path: PathBuf,
    /// Until it has been seen and checked, nothing in it is trusted.
    exists: bool,
}

/// A name that this process has taken, to hand to a new holder.
pub struct Claim {
    pub listener: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl Claim {
    /// Frees the name, unless another holder has it by now.
    pub fn release(&self) {
        if self.path.metadata().is_ok_and(|metadata| metadata.ino() == self.inode) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

impl Folder {
    /// Fails if the folder exists and is not private.
    pub fn locate() -> Result<Self> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user = rustix::process::geteuid().as_raw();
        let path = variable("HARNESS_FILTERS_DIR")
            .or_else(|| Some(variable("XDG_RUNTIME_DIR")?.join("harness-filters")))
            .unwrap_or_else(|| {
                variable("TMPDIR")
                    .unwrap_or_else(env::temp_dir)
                    .join(format!("harness-filters-{user}"))
            });
        let mut folder = Folder { path, exists: false };
        folder.exists = folder.check()?;
        Ok(folder)
    }

    /// Whether it exists.
    fn check(&self) -> Result<bool> {
        let link = match self.path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            link => link.map_err(|error| self.unusable(error))?,
        };
        let target = if link.is_symlink() { self.path.metadata() } else { Ok(link.clone()) };
        let (target, user) =
            (target.map_err(|e| self.unusable(e))?, rustix::process::geteuid().as_raw());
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
        Failure::usage(format_args!("cannot keep sockets in {path}: {why}"))
            .advising("HARNESS_FILTERS_DIR names another folder")
    }

    fn socket(&self, name: &Name) -> Result<PathBuf> {
        let path = self.path.join(format!("{name}{SUFFIX}"));
        match SocketAddr::from_pathname(&path) {
            Ok(_) => Ok(path),
            Err(_) => Err(Failure::usage(format_args!(
                "{} is too long for a socket's path (about 100 bytes); use a shorter name or HARNESS_FILTERS_DIR",
                path.display()
            ))),
        }
    }

    /// `None` if no holder has this name.
    pub fn connect(&self, name: &Name) -> Result<Option<UnixStream>> {
        let socket = self.socket(name)?;
        if self.exists { connect(&socket).map_err(|error| self.unusable(error)) } else { Ok(None) }
    }

    /// Connects to the name's holder. If there is none, the name is claimed, and
    /// the connection waits for the holder that the claim is given to.
    pub fn connect_or_claim(&self, name: &Name) -> Result<(UnixStream, Option<Claim>)> {
        let path = self.socket(name)?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.path)
            .map_err(|e| self.unusable(e))?;
        self.check()?;
        let under_lock = || {
            let lock = File::open(&self.path)?;
            lock.lock()?;
            if let Some(stream) = connect(&path)? {
                return Ok((stream, None));
            }
            // What a killed holder left behind.
            let _ = std::fs::remove_file(&path);
            let listener = UnixListener::bind(&path)?;
            listener.set_nonblocking(true)?;
            let inode = path.metadata()?.ino();
            Ok((UnixStream::connect(&path)?, Some(Claim { listener, path, inode })))
        };
        under_lock().map_err(|error: io::Error| self.unusable(error))
    }

    /// Every name that has a socket, dead or alive, in order.
    pub fn names(&self) -> Vec<Name> {
        let name = |entry: io::Result<std::fs::DirEntry>| {
            entry.ok()?.file_name().to_str()?.strip_suffix(SUFFIX)?.parse().ok()
        };
        let mut names: Vec<Name> =
            self.path.read_dir().into_iter().flatten().filter_map(name).collect();
        names.sort();
        names
    }
}

fn connect(socket: &std::path::Path) -> io::Result<Option<UnixStream>> {
    match UnixStream::connect(socket) {
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            Ok(None)
        }
        connected => connected.map(Some),
    }
}
