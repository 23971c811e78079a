//! A limit on the memory of a forked copy. macOS does not enforce `RLIMIT_DATA`, so the copy
//! looks at its own peak on a timer.

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

use crate::process::Forked;

/// The status of a copy that went past its limit.
pub const OVER_LIMIT: i32 = 99;

static CEILING: AtomicU64 = AtomicU64::new(u64::MAX);
static ORIGINAL: AtomicI32 = AtomicI32::new(0);

/// Ends the copy with [`OVER_LIMIT`] once it has grown by `allowance` bytes, or has lost the
/// process that waits for its result.
pub fn limit_growth(forked: &Forked, allowance: u64) {
    CEILING.store(peak().saturating_add(allowance), Ordering::SeqCst);
    ORIGINAL.store(forked.original.as_raw_pid(), Ordering::SeqCst);
    let tick = libc::timeval { tv_sec: 0, tv_usec: 10_000 };
    let timer = libc::itimerval { it_interval: tick, it_value: tick };
    // SAFETY: the handler makes only system calls and atomic loads, and `timer` outlives the call.
    unsafe {
        libc::signal(libc::SIGPROF, look as extern "C" fn(i32) as libc::sighandler_t);
        libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut());
    }
    crate::signal::unblock(libc::SIGPROF);
}

extern "C" fn look(_: i32) {
    let parent = std::os::unix::process::parent_id().cast_signed();
    if peak() > CEILING.load(Ordering::SeqCst) || parent != ORIGINAL.load(Ordering::SeqCst) {
        // SAFETY: `_exit` takes no pointer, and may be called in a handler.
        unsafe { libc::_exit(OVER_LIMIT) }
    }
}

/// The most memory that this process has held, in bytes.
fn peak() -> u64 {
    // SAFETY: all zeroes is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    u64::try_from(usage.ru_maxrss).unwrap_or(0).saturating_mul(unit)
}
