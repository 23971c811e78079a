//! Guards a path again after it has been replaced from outside, which takes its mount away.
//!
//! One thread of init does it. Capabilities and Landlock belong to a thread, so that one can keep
//! the right to mount. It reads nothing that the command controls.

use std::fs::File;
use std::io;
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

use super::mounts::Stage;
use crate::layout::{Access, Tree};

/// The kernel tells when a mount has gone, but not when its file was renamed, or a new one made.
/// inotify would, and would add up to 20 ms to the end of each run.
const USUAL_PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
const PAUSE_WHILE_MISSING: Timespec = Timespec { tv_sec: 0, tv_nsec: 2_000_000 };
/// How many short pauses follow the loss of a mount.
const SHORT_PAUSES: u32 = 500;

/// Starts the thread, if `tree` closes a path in a folder that is written in place.
pub fn start(tree: &'static Tree, stage: Stage) -> io::Result<()> {
    let closed =
        tree.entries.iter().filter(|(_, it)| it.access != Access::Writable && it.is_real());
    let guarded = Vec::from_iter(closed.filter(|(path, _)| tree.has_writable_parent(path)));
    if guarded.is_empty() {
        return Ok(());
    }
    let mounts = File::open("/proc/self/mountinfo")?;
    let watch = move || {
        let mut short_pauses = 0;
        loop {
            let pause = if short_pauses > 0 { PAUSE_WHILE_MISSING } else { USUAL_PAUSE };
            if poll(&mut [PollFd::new(&mounts, PollFlags::PRI)], Some(&pause)) == Ok(1) {
                short_pauses = SHORT_PAUSES;
            }
            let mut is_any_missing = false;
            for (path, entry) in &guarded {
                match statx(CWD, *path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty()) {
                    Ok(file) if file.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) => {}
                    Ok(_) => is_any_missing |= stage.close(path, entry.access).is_err(),
                    Err(_) => is_any_missing = true,
                }
            }
            short_pauses = if is_any_missing { short_pauses.saturating_sub(1) } else { 0 };
        }
    };
    thread::Builder::new().spawn(watch).map(drop)
}
