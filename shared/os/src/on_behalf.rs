//! The calls that a seccomp supervisor makes for another process, with that one's raw arguments.

use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::io::Errno;

use crate::confine::check_errno;

/// Fills `buffer` from `address` in the process of `thread`, and gives how much could be read.
pub fn read_memory(thread: i32, address: u64, buffer: &mut [u8]) -> Result<usize, Errno> {
    let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`, and checks the other address itself.
    let read = unsafe { libc::process_vm_readv(thread, &ours, 1, &theirs, 1, 0) };
    check_errno(read as libc::c_long).map(|read| read as usize)
}

/// `bind`, with the bytes of a `sockaddr`.
pub fn bind(socket: BorrowedFd<'_>, address: &[u8]) -> Result<(), Errno> {
    let (start, length) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
    // SAFETY: the kernel copies `length` bytes, whatever their alignment.
    check_errno(unsafe { libc::bind(socket.as_raw_fd(), start, length) }.into()).map(drop)
}

/// `connect`, with the bytes of a `sockaddr`.
pub fn connect(socket: BorrowedFd<'_>, address: &[u8]) -> Result<(), Errno> {
    let (start, length) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
    // SAFETY: the kernel copies `length` bytes, whatever their alignment.
    check_errno(unsafe { libc::connect(socket.as_raw_fd(), start, length) }.into()).map(drop)
}

/// Ties `socket` to the loopback interface. Only a process with `CAP_NET_RAW` can undo that.
pub fn tie_to_loopback(socket: BorrowedFd<'_>) -> Result<(), Errno> {
    const LOOPBACK: i32 = 1;
    let (fd, level, option) = (socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTOIFINDEX);
    let (mut interface, mut size) = (0, size_of::<i32>() as libc::socklen_t);
    // SAFETY: each call reads or writes one `int`.
    unsafe {
        let tied = libc::setsockopt(fd, level, option, std::ptr::from_ref(&LOOPBACK).cast(), size);
        check_errno(tied.into()).map(drop).or_else(|error| {
            libc::getsockopt(fd, level, option, (&raw mut interface).cast(), &mut size);
            if interface == LOOPBACK { Ok(()) } else { Err(error) }
        })
    }
}

/// `kill`, for any signal's number. A negative `pid` is a group.
pub fn kill(pid: i32, signal: i32) -> Result<(), Errno> {
    // SAFETY: the call takes no pointer.
    check_errno(unsafe { libc::kill(pid, signal) }.into()).map(drop)
}

/// A kind of System V object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IpcKind {
    Memory,
    Semaphores,
    Queue,
}

impl IpcKind {
    /// Makes one that has no key, and gives its id.
    pub fn make(self, size: u64, flags: i32) -> Result<i32, Errno> {
        // SAFETY: the calls take no pointer.
        let id = unsafe {
            match self {
                IpcKind::Memory => libc::shmget(libc::IPC_PRIVATE, size as usize, flags),
                IpcKind::Semaphores => libc::semget(libc::IPC_PRIVATE, size as i32, flags),
                IpcKind::Queue => libc::msgget(libc::IPC_PRIVATE, flags),
            }
        };
        check_errno(id.into())
    }

    /// Removes the one with this id.
    pub fn remove(self, id: i32) -> Result<(), Errno> {
        // SAFETY: with `IPC_RMID` the pointer is not used.
        let removed = unsafe {
            match self {
                IpcKind::Memory => libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()),
                IpcKind::Semaphores => libc::semctl(id, 0, libc::IPC_RMID),
                IpcKind::Queue => libc::msgctl(id, libc::IPC_RMID, std::ptr::null_mut()),
            }
        };
        check_errno(removed.into()).map(drop)
    }
}
