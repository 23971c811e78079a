//! Forking, sessions and inherited descriptors.

use std::fs::File;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Pid;

/// Forks, and gives `None` in the copy. The copy must leave through [`exit_now`].
/// The tools have one thread each, which is what makes the copy usable.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with one thread, no lock is held by a thread that the copy lacks.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}

/// Ends a forked copy without the destructors and buffers that belong to the original.
pub fn exit_now(code: i32) -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(code) }
}

/// Lets go of all that a forked copy inherited: the standard streams become
/// /dev/null, and every other descriptor but `keep` is closed. The copy must
/// not use or drop their owners afterwards.
pub fn release_descriptors(keep: &[RawFd]) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    drop(null);
    let listing = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let open: Vec<RawFd> = std::fs::read_dir(listing)?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for fd in open {
        if fd > 2 && !keep.contains(&fd) {
            // SAFETY: the owners stay behind in the original, as documented above.
            unsafe { libc::close(fd) };
        }
    }
    Ok(())
}

/// Makes `command` start in a session of its own, and so without a terminal.
/// On Linux it also dies with its parent; on macOS the parent's owner kills it.
pub fn in_own_session(command: &mut Command) {
    // SAFETY: the hook makes only system calls, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
            Ok(())
        })
    };
}
