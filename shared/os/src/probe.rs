//! Asks the kernel what a sandbox may use, by trying it in a child that ends at once.

use std::ffi::CStr;
use std::io;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::process::{getegid, geteuid};

use crate::confine::check;

/// What the system refuses.
pub enum NamespaceRefusal {
    /// Making namespaces, or, as under AppArmor, using them.
    All(io::Error),
    /// Only a new `/proc`, as in a container that masks parts of its own.
    Proc,
}

/// Whether this process can have user, mount and PID namespaces, and mount in them.
pub fn namespaces() -> Result<(), NamespaceRefusal> {
    const NO_PROC: Errno = Errno::NOMEDIUM;
    let map = |id: u32| format!("{id} {id} 1");
    let (users, groups) = (map(geteuid().as_raw()), map(getegid().as_raw()));
    let write = |path: &CStr, text: &str| {
        let file = rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?;
        rustix::io::write(file, text.as_bytes())
    };
    let attempt = || {
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/gid_map", &groups)?;
        write(c"/proc/self/uid_map", &users)?;
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        let flags =
            MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        mount(c"proc", c"/proc", c"proc", flags, None).map_err(|_| NO_PROC)
    };
    let namespaces = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID;
    // SAFETY: `attempt` makes only system calls.
    unsafe { in_child(namespaces, attempt) }.map_err(|error| {
        let is_proc = Errno::from_io_error(&error) == Some(NO_PROC);
        if is_proc { NamespaceRefusal::Proc } else { NamespaceRefusal::All(error) }
    })
}

/// Runs `body` in a child with new `namespaces`. The child's end sends no SIGCHLD, so neither a
/// handler nor a caller that ignores that signal can take its status.
///
/// # Safety
/// `body` must neither allocate nor lock, since this process may have other threads.
unsafe fn in_child(namespaces: i32, body: impl FnOnce() -> Result<(), Errno>) -> io::Result<()> {
    let flags = libc::c_long::from(namespaces);
    // SAFETY: with no new stack and nothing shared this is `fork`, and the caller vouches for `body`.
    let pid =
        check(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })?;
    if pid == 0 {
        // SAFETY: `_exit` takes no pointer and does not return.
        unsafe { libc::_exit(body().err().map_or(0, Errno::raw_os_error)) }
    }
    let mut status = 0;
    // SAFETY: the call writes one `int`.
    while let Err(error) = check(unsafe { libc::waitpid(pid, &mut status, libc::__WALL) }.into()) {
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    match libc::WEXITSTATUS(status) {
        _ if !libc::WIFEXITED(status) => Err(Errno::PERM.into()),
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}
