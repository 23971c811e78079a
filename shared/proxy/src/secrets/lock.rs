//! The locks that an agent takes around a refresh, so that no token is spent twice.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;
use tokio::time::sleep;

/// For another process to finish its refresh.
const WAIT_TIME: Duration = Duration::from_secs(90);
/// No descriptor tells when a lock is free.
const RETRY_TIME: Duration = Duration::from_millis(20);
/// The holder of a folder touches it this often, to show that it lives.
const TOUCH_TIME: Duration = Duration::from_secs(2);
/// A folder that nobody has touched for this long was left by a process that died.
const STALE_TIME: Duration = Duration::from_secs(60);

/// One of an agent's own locks.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub enum Lock {
    /// Held by whoever made this folder.
    Folder(PathBuf),
    /// Held by `flock` on this file, which is made if it is missing, or on this folder.
    File(PathBuf),
}

/// A lock, until it is dropped.
pub enum Held {
    Folder { path: PathBuf, toucher: JoinHandle<()> },
    File { _file: File },
}

impl Lock {
    /// Waits for the lock.
    pub(crate) async fn take(&self) -> Result<Held, String> {
        let (Lock::Folder(path) | Lock::File(path)) = self;
        let deadline = Instant::now() + WAIT_TIME;
        // The agent would make it too. If that fails, so does the lock.
        let _ = path.parent().map(|it| DirBuilder::new().recursive(true).mode(0o700).create(it));
        while Instant::now() < deadline {
            let tried = match self {
                Lock::Folder(_) => try_folder(path),
                Lock::File(_) => try_file(path),
            };
            match tried.map_err(|error| format!("cannot lock {}: {error}", path.display()))? {
                Some(held) => return Ok(held),
                None => sleep(RETRY_TIME).await,
            }
        }
        Err(format!("another process keeps {} locked", path.display()))
    }
}

fn try_file(path: &Path) -> io::Result<Option<Held>> {
    let file = File::open(path)
        .or_else(|_| File::options().append(true).create(true).mode(0o600).open(path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(Held::File { _file: file })),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn try_folder(path: &Path) -> io::Result<Option<Held>> {
    match fs::create_dir(path) {
        Ok(()) => {
            let folder = File::open(path)?;
            let toucher = tokio::spawn(async move {
                while folder.set_modified(SystemTime::now()).is_ok() {
                    sleep(TOUCH_TIME).await;
                }
            });
            Ok(Some(Held::Folder { path: path.to_owned(), toucher }))
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let age = path.metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
            if matches!(age, Ok(Ok(age)) if age > STALE_TIME) {
                let _ = fs::remove_dir(path);
            }
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Held::Folder { path, toucher } = self {
            toucher.abort();
            let _ = fs::remove_dir(path);
        }
    }
}
