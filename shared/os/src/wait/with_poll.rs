//! The wait on Linux.

use std::io;
use std::time::Duration;

use super::entry::PollEntry;

pub(super) fn wait(entries: &mut [PollEntry], timeout: Option<Duration>) -> io::Result<()> {
    // Rounded up, or the last millisecond before a deadline would be a busy loop.
    let millis = timeout.map_or(-1, |timeout| {
        i32::try_from(timeout.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX)
    });
    // SAFETY: `PollEntry` is a transparent `pollfd`, and the length is the slice's own.
    match unsafe { libc::poll(entries.as_mut_ptr().cast(), entries.len() as libc::nfds_t, millis) }
    {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
