//! A copy that is an overlay, as the command sees it. Only Linux has one.
//!
//! Its upper folder lacks what shows through from below, and may not be changed behind the mount.
//! So the mount is held open, on one descriptor for the whole run, which gives it a fixed path.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, openat};
use rustix::io::{FdFlags, dup2, fcntl_setfd};

/// The mounted workspace, or between processes the upper folder.
pub struct View {
    held: OwnedFd,
    upper: File,
    workspace: PathBuf,
    is_mounted: bool,
}

impl View {
    /// `upper` will be mounted at `workspace`.
    pub fn new(upper: &Path, workspace: &Path) -> io::Result<Self> {
        let (upper, workspace) = (File::open(upper)?, workspace.to_owned());
        Ok(View { held: upper.try_clone()?.into(), upper, workspace, is_mounted: false })
    }

    /// It works for any of this user's processes.
    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}/.", std::process::id(), self.held.as_raw_fd()).into()
    }

    /// Whether it is the mount that is held.
    pub fn is_mounted(&self) -> bool {
        self.is_mounted
    }

    /// Holds the mount of the process `pid`, or with `None` lets the last one go. A process that has
    /// ended already has taken its mount with it.
    pub fn follow(&mut self, pid: Option<i32>) {
        let mounted = pid.and_then(|pid| self.open_inside(pid).ok());
        let moved = match &mounted {
            Some(mounted) => dup2(mounted, &mut self.held),
            None => dup2(&self.upper, &mut self.held),
        };
        let is_moved = moved.and_then(|()| fcntl_setfd(&self.held, FdFlags::CLOEXEC)).is_ok();
        self.is_mounted = is_moved && mounted.is_some();
    }

    /// It follows no link, since one that the command made would lead to our own files.
    fn open_inside(&self, pid: i32) -> io::Result<OwnedFd> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        let flags = flags | OFlags::PATH;
        let mut folder = OwnedFd::from(File::open(format!("/proc/{pid}/root"))?);
        for name in self.workspace.iter().skip(1) {
            folder = openat(&folder, name, flags, Mode::empty())?;
        }
        Ok(folder)
    }
}
