//! The calls that confinement needs and that `rustix` does not wrap safely.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{Errno, FdFlags, fcntl_setfd};

#[cfg(target_os = "linux")]
pub use linux::*;

/// Lets `command` inherit `fd`, and gives the number that it will have there.
pub fn hand_down(command: &mut Command, fd: OwnedFd) -> RawFd {
    let number = fd.as_raw_fd();
    // SAFETY: the hook makes one system call, which is allowed between fork and exec.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&fd, FdFlags::empty())?)) };
    number
}

/// A copy of the inherited descriptor `number`, for the receiver of [`hand_down`].
pub fn copy_inherited(number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: `fcntl` takes no pointer here, and refuses a number that is not open.
    let copy = check(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) }.into())?;
    // SAFETY: the descriptor is new, so it has no other owner.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// Keeps every descriptor but the standard streams from the programs that we start.
pub fn withhold_descriptors() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointer, and with this flag closes nothing.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } == 0
    {
        return Ok(());
    }
    for entry in std::fs::read_dir("/dev/fd")? {
        if let Ok(number @ 3..) = entry?.file_name().to_string_lossy().parse() {
            // SAFETY: `fcntl` takes no pointer here, and the flag matters only to `exec`.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Undoes a handler for `signal`, or a caller's wish to ignore it.
pub fn restore_default_action(signal: i32) {
    // SAFETY: SIG_DFL installs no code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

pub(crate) fn check(result: libc::c_long) -> io::Result<i32> {
    Ok(check_errno(result)?)
}

pub(crate) fn check_errno(result: libc::c_long) -> Result<i32, Errno> {
    let error = || Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO);
    if result < 0 { Err(error()) } else { Ok(result as i32) }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::{AsFd, AsRawFd};
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use rustix::net::{AddressFamily, SocketType, socket};
    use rustix::process::Pid;

    use super::check;

    /// Runs `body` in a copy of this process, which is born in the new `namespaces`
    /// (`CLONE_NEW*` bits) and exits when `body` returns. It is refused in a process with other threads.
    pub fn fork_into_namespaces(namespaces: i32, body: impl FnOnce()) -> io::Result<Pid> {
        if !crate::process::has_one_thread() {
            return Err(io::Error::other("a process with several threads cannot fork"));
        }
        let flags = libc::c_long::from((namespaces & !0x1_ffff) | libc::SIGCHLD);
        // SAFETY: the bits that would share memory or descriptors are masked off, and there is no
        // new stack, so this is `fork`. With one thread, the copy lacks no holder of a lock.
        let pid = check(unsafe {
            libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize)
        })?;
        Pid::from_raw(pid).map(Ok).unwrap_or_else(|| {
            let has_panicked = catch_unwind(AssertUnwindSafe(body)).is_err();
            // SAFETY: `_exit` takes no pointer and does not return.
            unsafe { libc::_exit(i32::from(has_panicked)) }
        })
    }

    /// Sets `MOUNT_ATTR_*` bits on the mount that `mount` is the top of, and perhaps all below it.
    pub fn restrict_mounts(
        mount: impl AsFd,
        attributes: u64,
        is_recursive: bool,
    ) -> io::Result<()> {
        // `struct mount_attr`: the bits to set, the bits to clear, propagation, a user namespace.
        let request: [u64; 4] = [attributes, 0, 0, 0];
        let depth = if is_recursive { libc::AT_RECURSIVE } else { 0 };
        let (fd, flags) = (mount.as_fd().as_raw_fd(), libc::AT_EMPTY_PATH | depth);
        let (path, size) = (c"".as_ptr(), size_of_val(&request));
        // SAFETY: the path ends in a NUL, and the kernel reads `size` bytes of `request`.
        check(unsafe { libc::syscall(libc::SYS_mount_setattr, fd, path, flags, &request, size) })?;
        Ok(())
    }

    /// Brings up the loopback interface of this network namespace.
    pub fn raise_loopback() -> io::Result<()> {
        let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
        // SAFETY: all zeroes is a valid `ifreq`, and the call reads no more than one.
        check(libc::c_long::from(unsafe {
            let mut request: libc::ifreq = std::mem::zeroed();
            request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
            request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
            libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
        }))?;
        Ok(())
    }

    /// The version of Landlock that the kernel offers.
    pub fn landlock_version() -> io::Result<i32> {
        const ASK_VERSION: u32 = 1;
        // SAFETY: with this flag the pointer must be null, and nothing is read or written.
        check(unsafe {
            libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION)
        })
    }
}
