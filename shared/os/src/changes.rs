//! The kernel's word that a file or a directory has changed: inotify on Linux, kqueue on macOS.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

/// What kind of thing is watched.
#[derive(Clone, Copy, PartialEq)]
pub enum WatchedKind {
    /// Writes to a file, and its truncation or removal.
    File,
    /// New names in a directory, and its own removal.
    Directory,
}

/// Readable after a change, until it is drained. It watches one thing of each [`WatchedKind`].
pub struct FileWatcher {
    queue: OwnedFd,
    file: Option<system::Watch>,
    directory: Option<system::Watch>,
}

impl FileWatcher {
    /// Watches nothing yet.
    pub fn new() -> io::Result<Self> {
        Ok(FileWatcher { queue: system::queue()?, file: None, directory: None })
    }

    /// Watches what `path` names now, in place of the last thing of that subject.
    pub fn watch(&mut self, path: &Path, subject: WatchedKind) -> io::Result<()> {
        let slot = if subject == WatchedKind::File { &mut self.file } else { &mut self.directory };
        system::watch(&self.queue, path, subject, slot)
    }

    /// Watches nothing again. On Linux, dropping a watcher waits until the kernel has freed its
    /// watches, which takes up to 20 ms unless they were ended a moment before.
    pub fn clear(&mut self) {
        for watch in [self.file.take(), self.directory.take()].into_iter().flatten() {
            system::unwatch(&self.queue, watch);
        }
    }

    /// Discards one batch of notices. Any that are left keep it readable.
    pub fn drain(&mut self) {
        system::drain(&self.queue);
    }
}

impl AsFd for FileWatcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    use super::{OwnedFd, Path, WatchedKind, io};

    /// A watch descriptor of inotify.
    pub type Watch = i32;

    /// A descriptor that is readable once something that it watches has changed.
    pub fn queue() -> io::Result<OwnedFd> {
        Ok(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?)
    }

    /// Watches `path`, in place of what `slot` watched.
    pub fn watch(
        queue: &OwnedFd,
        path: &Path,
        subject: WatchedKind,
        slot: &mut Option<Watch>,
    ) -> io::Result<()> {
        let events = match subject {
            WatchedKind::File => WatchFlags::MODIFY | WatchFlags::ATTRIB,
            WatchedKind::Directory => {
                WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::DELETE_SELF
            }
        };
        let new = inotify::add_watch(queue, path, events | WatchFlags::MOVE_SELF)?;
        if let Some(old) = slot.replace(new).filter(|old| *old != new) {
            unwatch(queue, old);
        }
        Ok(())
    }

    /// Ends a watch, which has gone already if its file has.
    pub fn unwatch(queue: &OwnedFd, watch: Watch) {
        let _ = inotify::remove_watch(queue, watch);
    }

    /// Discards the changes that are waiting.
    pub fn drain(queue: &OwnedFd) {
        let _ = rustix::io::read(queue, &mut [0; 4096]);
    }
}

#[cfg(target_os = "macos")]
mod system {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::ptr;

    use super::{OwnedFd, Path, WatchedKind, io};

    /// Closing it ends the watch.
    pub type Watch = std::fs::File;

    const NO_EVENT: libc::kevent =
        libc::kevent { ident: 0, filter: 0, flags: 0, fflags: 0, data: 0, udata: ptr::null_mut() };

    /// A descriptor that is readable once something that it watches has changed.
    pub fn queue() -> io::Result<OwnedFd> {
        Ok(rustix::event::kqueue::kqueue()?)
    }

    /// Watches `path`, in place of what `slot` watched.
    pub fn watch(
        queue: &OwnedFd,
        path: &Path,
        _: WatchedKind,
        slot: &mut Option<Watch>,
    ) -> io::Result<()> {
        let file = Watch::options().read(true).custom_flags(libc::O_EVTONLY).open(path)?;
        let change = libc::kevent {
            ident: file.as_raw_fd() as libc::uintptr_t,
            filter: libc::EVFILT_VNODE,
            flags: libc::EV_ADD | libc::EV_CLEAR,
            fflags: libc::NOTE_WRITE
                | libc::NOTE_EXTEND
                | libc::NOTE_ATTRIB
                | libc::NOTE_DELETE
                | libc::NOTE_RENAME,
            ..NO_EVENT
        };
        // SAFETY: `change` is one valid entry, and no room is offered for events.
        if unsafe { libc::kevent(queue.as_raw_fd(), &change, 1, ptr::null_mut(), 0, ptr::null()) }
            < 0
        {
            return Err(io::Error::last_os_error());
        }
        *slot = Some(file);
        Ok(())
    }

    /// Ends a watch.
    pub fn unwatch(_: &OwnedFd, watch: Watch) {
        drop(watch);
    }

    /// Discards the changes that are waiting.
    pub fn drain(queue: &OwnedFd) {
        let mut events = [NO_EVENT; 2];
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: there are no changes, and `events` has room for the two entries offered.
        unsafe {
            libc::kevent(queue.as_raw_fd(), ptr::null(), 0, events.as_mut_ptr(), 2, &at_once)
        };
    }
}
