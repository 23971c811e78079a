//! The wait on macOS: `select` for reading and writing, and a probe for hang-ups, which `select`
//! cannot tell from input.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{
    FdSetElement, FdSetIter, Timespec, fd_set_insert, fd_set_num_elements, select,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{SendFlags, SocketType, sockopt};

use super::entry::PollEntry;
use super::with_poll;

/// How long a hang-up can go unseen.
const PROBE_INTERVAL: Duration = Duration::from_millis(100);
/// macOS refuses a timeout of years.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn wait(entries: &mut [PollEntry], timeout: Option<Duration>) -> io::Result<()> {
    let mut timeout = timeout.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT);
    for entry in entries.iter_mut().filter(|entry| entry.wants(libc::POLLHUP)) {
        let has_hung_up = has_hung_up(descriptor(entry));
        entry.0.revents = if has_hung_up { libc::POLLHUP } else { 0 };
        timeout = timeout.min(if has_hung_up { Duration::ZERO } else { PROBE_INTERVAL });
    }
    let bound = entries.iter().map(|entry| entry.0.fd + 1).max().unwrap_or(1);
    let [mut read, mut write] = [libc::POLLIN, libc::POLLOUT].map(|event| {
        let mut set = vec![FdSetElement::default(); fd_set_num_elements(entries.len(), bound)];
        let wanted = entries.iter().filter(|entry| entry.wants(event));
        wanted.for_each(|entry| fd_set_insert(&mut set, entry.0.fd));
        set
    });
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    // SAFETY: `select` only looks at the descriptors, and a closed one is an error.
    match unsafe { select(bound, Some(&mut read), Some(&mut write), None, Some(&timeout)) } {
        Ok(_) => {
            for (set, event) in [(read, libc::POLLIN), (write, libc::POLLOUT)] {
                let ready: Vec<_> = FdSetIter::new(&set).collect();
                let found = entries.iter_mut().filter(|e| ready.binary_search(&e.0.fd).is_ok());
                found.for_each(|entry| entry.0.revents |= event);
            }
        }
        Err(Errno::BADF) => {
            let is_closed = |entry: &PollEntry| rustix::io::fcntl_getfd(descriptor(entry)).is_err();
            let closed = entries.iter_mut().filter(|entry| is_closed(entry));
            closed.for_each(|entry| entry.0.revents = libc::POLLNVAL);
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn descriptor(entry: &PollEntry) -> BorrowedFd<'_> {
    // SAFETY: the number is not negative, and the calls made on it fail cleanly if it is closed.
    unsafe { BorrowedFd::borrow_raw(entry.0.fd) }
}

fn has_hung_up(fd: BorrowedFd<'_>) -> bool {
    let kind = rustix::fs::fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    match kind {
        // `poll` would take a peer that has only stopped writing for one that has gone.
        Ok(FileType::Socket) => {
            sockopt::socket_type(fd) == Ok(SocketType::STREAM)
                && rustix::net::send(fd, &[], SendFlags::DONTWAIT) == Err(Errno::PIPE)
        }
        Ok(FileType::Fifo) if has_no_reader(fd) => true,
        _ => {
            let mut probe = [PollEntry::new(fd.as_raw_fd())];
            probe[0].0.events = libc::POLLHUP;
            with_poll::wait(&mut probe, Some(Duration::ZERO)).is_ok()
                && probe[0].0.revents & (libc::POLLHUP | libc::POLLERR) != 0
        }
    }
}

/// A named FIFO that nobody reads cannot be opened for writing a second time.
fn has_no_reader(fifo: BorrowedFd<'_>) -> bool {
    let is_writer = rustix::fs::fcntl_getfl(fifo).is_ok_and(|flags| flags.contains(OFlags::WRONLY));
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    is_writer
        && name_of(fifo).is_some_and(|name| {
            matches!(rustix::fs::open(name, flags, Mode::empty()), Err(Errno::NXIO))
        })
}

#[cfg(target_os = "linux")]
fn name_of(fd: BorrowedFd<'_>) -> Option<PathBuf> {
    let name = std::fs::read_link(format!("/proc/self/fd/{}", fd.as_raw_fd())).ok()?;
    name.is_absolute().then_some(name)
}

#[cfg(target_os = "macos")]
fn name_of(fd: BorrowedFd<'_>) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    Some(std::ffi::OsString::from_vec(rustix::fs::getpath(fd).ok()?.into_bytes()).into())
}
