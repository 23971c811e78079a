//! Forcing each step of an apply to the disk before the next, so that a power cut is like a KILL.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use hf_base::Result;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::error::{Context, check_stop, if_present};

/// Past this many, writing out the whole file system once takes less time.
#[cfg(target_os = "linux")]
const MANY: usize = 500;

/// Some file systems cannot do it for a folder.
pub fn force(file: impl AsFd) -> io::Result<()> {
    match rustix::fs::fsync(file) {
        Err(Errno::INVAL | Errno::NOTSUP) => Ok(()),
        done => Ok(done?),
    }
}

/// Forces the files and folders at `paths`, which lie on one file system. A link goes with its folder.
pub fn force_all(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let paths = BTreeSet::from_iter(paths);
    for path in &paths {
        check_stop()?;
        let Some(file) = open(path).cannot("open", path.display())? else { continue };
        #[cfg(target_os = "linux")]
        if paths.len() > MANY {
            return rustix::fs::syncfs(file).cannot("write", path.display());
        }
        force(file).cannot("write", path.display())?;
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<Option<File>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match if_present(rustix::fs::open(path, flags, Mode::empty())) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        opened => Ok(opened?.map(File::from)),
    }
}
