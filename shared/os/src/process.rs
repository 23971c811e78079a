//! Forking, sessions and inherited descriptors.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Pid;

/// Without a listing, descriptors are tried by number up to this one.
const HIGHEST_GUESS: u64 = 1 << 16;

/// Exists only in a copy that [`fork_into`] made.
pub struct Forked {
    /// Noted before the fork: by the time that the copy runs, it may have another parent.
    pub(crate) original: Pid,
}

/// Runs `body` in a copy of this process, which then exits with its result and never returns
/// into the caller. It is refused in a process with other threads, whose locks the copy could
/// never get.
pub fn fork_into(body: impl FnOnce(&Forked) -> i32) -> io::Result<Pid> {
    if !has_one_thread() {
        return Err(io::Error::other("a process with several threads cannot fork"));
    }
    let original = rustix::process::getpid();
    // SAFETY: there is one thread, so the copy lacks none.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            let body = std::panic::AssertUnwindSafe(|| body(&Forked { original }));
            let code = std::panic::catch_unwind(body).unwrap_or(101);
            // SAFETY: `_exit` takes no pointer. It skips the buffers that belong to the original.
            unsafe { libc::_exit(code) }
        }
        pid => Pid::from_raw(pid).ok_or(io::ErrorKind::InvalidData.into()),
    }
}

/// Whether no other thread can be running. With glibc and on macOS, none was ever started.
pub fn has_one_thread() -> bool {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            static __libc_single_threaded: std::sync::atomic::AtomicU8;
        }
        // SAFETY: glibc 2.32 and later define this byte, and only change it to start a thread.
        unsafe { __libc_single_threaded.load(std::sync::atomic::Ordering::Relaxed) != 0 }
    }
    #[cfg(all(target_os = "linux", not(target_env = "gnu")))]
    {
        // SAFETY: this flag changes nothing. It only fails where there are other threads.
        let unshared = unsafe { libc::unshare(libc::CLONE_THREAD) } == 0;
        unshared || std::fs::read_dir("/proc/self/task").is_ok_and(|tasks| tasks.count() == 1)
    }
    #[cfg(target_os = "macos")]
    {
        unsafe extern "C" {
            safe fn pthread_is_threaded_np() -> libc::c_int;
        }
        pthread_is_threaded_np() == 0
    }
}

impl Forked {
    /// Lets go of all that was inherited: every descriptor but those in `keep` becomes /dev/null.
    /// None is closed, so whatever owns one can still use it and drop it.
    pub fn release_descriptors(&self, keep: &[RawFd]) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        let is_released = |fd: &RawFd| *fd != null.as_raw_fd() && !keep.contains(fd);
        for fd in open_descriptors().into_iter().filter(is_released) {
            // SAFETY: the calls take no pointer, and the number stays open, with its flags.
            unsafe {
                let flags = libc::fcntl(fd, libc::F_GETFD);
                if flags != -1 && libc::dup2(null.as_raw_fd(), fd) != -1 {
                    libc::fcntl(fd, libc::F_SETFD, flags);
                }
            }
        }
        Ok(())
    }

    /// Gives the copy a name of its own, so that a kill by the tool's name spares it. macOS has
    /// no such call.
    pub fn rename(&self, #[allow(unused)] name: &CStr) {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::set_name(name);
    }
}

/// Every open descriptor, and perhaps some that are not.
fn open_descriptors() -> Vec<RawFd> {
    let listing = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    match std::fs::read_dir(listing) {
        Ok(names) => {
            names.filter_map(|name| name.ok()?.file_name().to_str()?.parse().ok()).collect()
        }
        Err(_) => {
            let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
            (0..limit.unwrap_or(HIGHEST_GUESS).min(HIGHEST_GUESS) as RawFd).collect()
        }
    }
}

/// Makes `command` start in a session of its own, and so without a terminal.
/// On Linux it also dies with its parent; on macOS the parent's owner kills it.
pub fn in_own_session(command: &mut Command) {
    // SAFETY: the hook makes one system call, which is allowed between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    #[cfg(target_os = "linux")]
    signal_when_orphaned(command, rustix::process::Signal::KILL);
}

/// Has `signal` sent to `command` when this thread ends. If it ends before that is arranged,
/// `command` does not start.
#[cfg(target_os = "linux")]
pub fn signal_when_orphaned(command: &mut Command, signal: rustix::process::Signal) {
    let parent = rustix::process::getpid();
    // SAFETY: the hook makes only system calls, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            rustix::process::set_parent_process_death_signal(Some(signal))?;
            let is_orphan = rustix::process::getppid() != Some(parent);
            if is_orphan { Err(rustix::io::Errno::SRCH.into()) } else { Ok(()) }
        })
    };
}
