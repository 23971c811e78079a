//! INT, TERM and HUP, turned into something that a [`Poll`](crate::Poll) can wait for.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level::pipe;

use crate::{Failure, Result};

/// The signals that ask a tool to stop.
pub const STOPPING: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

/// How long output may still hold a tool up after a signal, or after its deadline.
pub(crate) const CLOSING_TIME: Duration = Duration::from_millis(200);

struct Catcher {
    signal: Arc<AtomicUsize>,
    wake: UnixStream,
}

static CATCHER: OnceLock<Catcher> = OnceLock::new();

/// From here on these signals do not kill: they fail the next wait, and
/// [`exit`](crate::exit) dies by them. One that the caller ignores stays ignored.
pub fn catch() -> Result<()> {
    fn install() -> io::Result<Catcher> {
        let (wake, waker) = UnixStream::pair()?;
        let signal = Arc::new(AtomicUsize::new(0));
        for number in STOPPING.into_iter().filter(|&number| !hf_os::signal::is_ignored(number)) {
            hf_os::signal::hold_back(&[number], || {
                signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
                pipe::register(number, waker.try_clone()?)
            })?;
            hf_os::signal::unblock(number);
        }
        // Closed with no handler holding a copy, it would make `wake` readable for good.
        std::mem::forget(waker);
        Ok(Catcher { signal, wake })
    }
    if CATCHER.get().is_none() {
        let catcher = install().map_err(|e| Failure::usage(e).at("cannot catch signals"))?;
        let _ = CATCHER.set(catcher);
    }
    Ok(())
}

/// The signal that has been caught, if one has.
pub fn caught() -> Option<i32> {
    let signal = CATCHER.get()?.signal.load(Ordering::SeqCst);
    i32::try_from(signal).ok().filter(|&signal| signal != 0)
}

/// Fails once a signal has been caught.
pub fn check() -> Result<()> {
    caught().map_or(Ok(()), |signal| Err(Failure::signalled(signal)))
}

/// Readable once a signal has been caught.
pub(crate) fn wake_descriptor() -> Option<BorrowedFd<'static>> {
    CATCHER.get().map(|catcher| catcher.wake.as_fd())
}

/// After a signal: when to give up on output that nobody takes.
pub(crate) fn closing_deadline() -> Option<Instant> {
    static DEADLINE: OnceLock<Instant> = OnceLock::new();
    caught().map(|_| *DEADLINE.get_or_init(|| Instant::now() + CLOSING_TIME))
}
