//! Seccomp filters with a listener: restricting a command, and answering its calls.

use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use crate::confine::check_errno;

/// What a command is held to, from just before its `exec`.
pub struct Restrictions {
    /// A Landlock ruleset.
    pub ruleset: Option<OwnedFd>,
    /// A filter with a listener, and the socket over which that listener is sent.
    pub supervised: Option<(Vec<libc::sock_filter>, OwnedFd)>,
    /// A filter without one. It comes last, so it may refuse further listeners.
    pub refusals: Vec<libc::sock_filter>,
}

impl Restrictions {
    /// Has `command` take them on. This thread must have given up new privileges.
    pub fn impose_on(self, command: &mut Command) {
        // SAFETY: the hook makes only system calls, which is allowed between fork and exec.
        unsafe { command.pre_exec(move || Ok(self.take_on()?)) };
    }

    fn take_on(&self) -> Result<(), Errno> {
        if let Some(ruleset) = &self.ruleset {
            let ruleset = ruleset.as_raw_fd();
            // SAFETY: the call takes no pointer.
            check_errno(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) })?;
        }
        if let Some((filter, socket)) = &self.supervised {
            // So that the arguments of `exec` itself can be read.
            set_dumpable_behavior(DumpableBehavior::Dumpable)?;
            let listener = add_listener(filter)?;
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            let sent = [listener.as_fd()];
            control.push(SendAncillaryMessage::ScmRights(&sent));
            sendmsg(socket, &[IoSlice::new(b".")], &mut control, SendFlags::empty())?;
        }
        add_filter(&self.refusals, 0).map(drop)
    }
}

fn add_filter(filter: &[libc::sock_filter], flags: libc::c_ulong) -> Result<i32, Errno> {
    let len = filter.len().try_into().map_err(|_| Errno::TOOBIG)?;
    let program = libc::sock_fprog { len, filter: filter.as_ptr().cast_mut() };
    let mode = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: the kernel reads `program`, and the `len` instructions that it points to.
    check_errno(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) })
}

/// Once a call has been received, only a fatal signal ends its wait, so none is made twice.
pub(crate) fn add_listener(filter: &[libc::sock_filter]) -> Result<OwnedFd, Errno> {
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the descriptor is new, so it has no other owner.
    add_filter(filter, flags).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

/// A system call that waits for an [`Answer`].
pub struct Notification {
    id: u64,
    /// The calling thread.
    pub thread: i32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

/// How a call ends.
pub enum Answer {
    /// The kernel makes it, with its arguments as they are by then.
    GoOn,
    /// It is not made, and gives this.
    Return(i32),
    /// It is not made, and gives a copy of this descriptor.
    Descriptor { fd: OwnedFd, closes_on_exec: bool },
}

/// The listener of a filter. Once it is closed, the filtered calls fail with `ENOSYS`.
pub struct Listener(OwnedFd);

impl Listener {
    /// Takes the descriptor that [`Restrictions`] sent.
    pub fn new(fd: OwnedFd) -> Self {
        const WAKE_ON_SAME_CPU: libc::c_ulong = 1;
        // SAFETY: the argument is no pointer. Before Linux 6.6 the call fails, which costs only time.
        unsafe {
            libc::ioctl(fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_SAME_CPU)
        };
        Listener(fd)
    }

    /// # Safety
    /// `T` must be the type that `request` reads or writes.
    unsafe fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32, Errno> {
        // SAFETY: the caller vouches for the type.
        check_errno(unsafe { libc::ioctl(self.0.as_raw_fd(), request, argument as *mut T) }.into())
    }

    /// Waits for a call. `ENOENT` means that one was withdrawn, or that no process is left.
    pub fn receive(&self) -> Result<Notification, Errno> {
        // SAFETY: all zeroes is a valid `seccomp_notif`, which is what this request writes.
        let call = unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).map(|_| call)?
        };
        let (thread, number) = (call.pid.cast_signed(), call.data.nr.into());
        Ok(Notification { id: call.id, thread, number, arguments: call.data.args })
    }

    /// Whether `call` still waits, so that its thread's id has not gone to another.
    pub fn is_waiting(&self, call: &Notification) -> bool {
        // SAFETY: this request reads a `u64`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }) }.is_ok()
    }

    /// Ends the wait of `call`, unless its thread has died.
    pub fn answer(&self, call: &Notification, answer: Result<Answer, Errno>) {
        let (value, error, flags) = match answer {
            Ok(Answer::GoOn) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Return(value)) => (value, 0, 0),
            Ok(Answer::Descriptor { fd, closes_on_exec }) => {
                let mut request = libc::seccomp_notif_addfd {
                    id: call.id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: fd.as_raw_fd().cast_unsigned(),
                    newfd: 0,
                    newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
                };
                // SAFETY: this request reads a `seccomp_notif_addfd`.
                match unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) } {
                    Ok(_) => return,
                    Err(error) => (0, -error.raw_os_error(), 0),
                }
            }
            Err(error) => (0, -error.raw_os_error(), 0),
        };
        let mut response =
            libc::seccomp_notif_resp { id: call.id, val: value.into(), error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`.
        let mut send = || unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        while send() == Err(Errno::INTR) {}
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
