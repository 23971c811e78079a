//! Asks the kernel what a sandbox may use, by trying it in a child that ends at once.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::process::{
    PidfdFlags, PidfdGetfdFlags, getegid, geteuid, getpid, pidfd_getfd, pidfd_open,
};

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

/// Whether a child can have a seccomp listener, and we could read its memory. A chain of filters has
/// room for one listener, and some systems, such as WSL2, have taken it.
pub fn listener() -> bool {
    let scope = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let allow_all = [libc::sock_filter {
        code: libc::BPF_RET as u16,
        jt: 0,
        jf: 0,
        k: libc::SECCOMP_RET_ALLOW,
    }];
    let attempt = || {
        rustix::thread::set_no_new_privs(true)?;
        crate::seccomp::add_listener(&allow_all).map(drop)
    };
    // SAFETY: `prctl` takes no pointer here, and `attempt` makes only system calls.
    let is_free = || unsafe {
        libc::prctl(libc::PR_GET_SECCOMP) == 0
            && crate::confine::landlock_version().is_ok_and(|it| it > 1)
            || in_child(0, attempt).is_ok()
    };
    let can_read = || {
        let address = scope.as_ptr() as u64;
        crate::on_behalf::read_memory(getpid().as_raw_pid(), address, &mut []).is_ok()
    };
    !matches!(scope.first(), Some(b'2' | b'3')) && can_read() && is_free()
}

/// Whether `pidfd_getfd` is allowed, which Docker's filter does not.
pub fn takes_descriptors() -> bool {
    let own = pidfd_open(getpid(), PidfdFlags::empty());
    own.is_ok_and(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty()).is_ok())
}

/// Whether `/proc` shows our own PID namespace.
pub fn proc_is_ours() -> bool {
    let own = std::process::id().to_string();
    std::fs::read_link("/proc/self").is_ok_and(|pid| pid.as_os_str() == own.as_str())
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
