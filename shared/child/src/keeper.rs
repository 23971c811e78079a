//! The process between a tool and its child.
//!
//! A tool that is killed with KILL can do nothing for its child, so the child's
//! real parent is this fork, in a session of its own. It reports the child's
//! exit, signals it on request, and ends the whole tree when its link to the
//! tool closes. As the parent it can never signal a pid that was reused.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use hf_base::{Poll, has_passed, signals};
use hf_os::process::{self, Forked};
use hf_os::tree;
use rustix::io::Errno;
use rustix::process::{self as sys, Pid, Signal, WaitOptions};

use crate::exits::ChildExits;

/// From TERM to KILL when the tool has vanished.
const ORPHAN_GRACE: Duration = Duration::from_secs(1);
/// For a process that is just detaching to get as far as `setsid` or `nohup`.
const DETACH_TIME: Duration = Duration::from_millis(250);
/// For killed processes to be gone.
const KILL_TIME: Duration = Duration::from_millis(500);

thread_local! {
    /// A keeper has these from the tool by its fork.
    static TEMPORARY: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
}

/// Has the keeper of any later child remove this file or folder, if the tool is killed before it
/// can. It is for temporary files that may hold keys.
pub fn remove_if_killed(path: &Path) {
    TEMPORARY.with_borrow_mut(|paths| {
        paths.retain(|earlier| earlier.exists());
        paths.extend(std::path::absolute(path));
    });
}

/// What the tool asks, as one byte. The keeper answers with native `i32`s: the
/// child's pid or a negated errno, and later its wait status.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum KeeperOrder {
    Terminate = b'T',
    /// Kill the child and all its descendants, and leave.
    Kill = b'K',
    /// The child has ended well: leave what it detached alone.
    Release = b'R',
}

struct Keeper {
    link: UnixStream,
    exits: ChildExits,
    child: Pid,
    is_running: bool,
    /// Once the group is empty, its number may become another's.
    has_group: bool,
    /// Descendants noted while their parents lived, where orphans cannot be adopted.
    noted: Vec<Pid>,
}

/// The whole life of the fork.
pub(crate) fn keep(forked: &Forked, command: Command, mut link: UnixStream) -> i32 {
    match start(forked, command, &link) {
        Ok((child, exits)) => {
            let _ = link.write_all(&child.as_raw_pid().to_ne_bytes());
            Keeper { link, exits, child, is_running: true, has_group: true, noted: Vec::new() }
                .run();
        }
        Err(error) => {
            let errno = error.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error());
            let _ = link.write_all(&(-errno).to_ne_bytes());
        }
    }
    0
}

fn start(
    forked: &Forked,
    mut command: Command,
    link: &UnixStream,
) -> io::Result<(Pid, ChildExits)> {
    sys::setsid()?;
    forked.rename(c"hf-keeper");
    tree::adopt_orphans();
    let exits = ChildExits::new()?;
    process::in_own_session(&mut command);
    let child = Pid::from_child(&command.spawn()?);
    drop(command);
    // Only now, since the child would inherit it.
    signals::STOPPING.into_iter().for_each(hf_os::signal::ignore);
    let [wake, waker] = exits.descriptors();
    forked.release_descriptors(&[link.as_raw_fd(), wake, waker])?;
    Ok((child, exits))
}

impl Keeper {
    fn run(&mut self) {
        let mut poll = Poll::new();
        loop {
            self.reap();
            poll.clear();
            poll.read(&self.link);
            poll.read(&self.exits);
            if poll.wait_despite_signals(None).is_err() {
                return self.kill_tree();
            }
            if !poll.is_readable(&self.link) {
                continue;
            }
            let mut order = [0];
            match self.link.read_exact(&mut order).map(|()| order[0]) {
                Ok(byte) if byte == KeeperOrder::Terminate as u8 => self.terminate(),
                Ok(byte) if byte == KeeperOrder::Release as u8 => return self.release(),
                Ok(_) => return self.kill_tree(),
                Err(_) => {
                    self.terminate();
                    self.wait_while(ORPHAN_GRACE, |keeper| keeper.is_running);
                    self.kill_tree();
                    for path in TEMPORARY.take() {
                        let _ =
                            std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path));
                    }
                    return;
                }
            }
        }
    }

    /// Collects whatever has exited. False if we have no children left at all.
    fn reap(&mut self) -> bool {
        self.exits.drain();
        let has_children = loop {
            match sys::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.child => {
                    self.is_running = false;
                    let _ = self.link.write_all(&status.as_raw().to_ne_bytes());
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
        self.has_group &= self.is_running || sys::test_kill_process_group(self.child).is_ok();
        has_children
    }

    fn wait_while(&mut self, limit: Duration, condition: impl Fn(&mut Keeper) -> bool) {
        let deadline = Some(Instant::now() + limit);
        self.reap();
        while condition(self) && !has_passed(deadline) {
            let mut poll = Poll::new();
            poll.read(&self.exits);
            // Leaving a group, or dying as another's child, sends us no signal.
            let _ = poll.wait_despite_signals(Some(Instant::now() + Duration::from_millis(10)));
            self.reap();
        }
    }

    fn terminate(&mut self) {
        if !tree::ADOPTS_ORPHANS {
            self.noted = tree::descendants(sys::getpid());
        }
        if self.is_running {
            let _ = sys::kill_process(self.child, Signal::TERM);
        }
    }

    /// What is left in the child's group gets a HUP, as when a terminal closes.
    /// `setsid` and `nohup` are how a process says that it means to stay.
    fn release(&mut self) {
        self.wait_while(DETACH_TIME, |keeper| keeper.has_group);
        if self.has_group {
            let _ = sys::kill_process_group(self.child, Signal::HUP);
            self.wait_while(DETACH_TIME, |keeper| keeper.has_group);
        }
    }

    /// Repeats, since a descendant may fork while the others are listed.
    fn kill_tree(&mut self) {
        self.wait_while(KILL_TIME, |keeper| {
            let has_children = keeper.reap();
            let mut doomed = std::mem::take(&mut keeper.noted);
            if has_children {
                doomed.extend(tree::descendants(sys::getpid()));
            }
            if keeper.has_group {
                let _ = sys::kill_process_group(keeper.child, Signal::KILL);
            }
            for pid in doomed.into_iter().filter(|&pid| !tree::Spared::holds(pid)) {
                let _ = sys::kill_process(pid, Signal::KILL);
            }
            has_children || keeper.has_group
        });
    }
}
