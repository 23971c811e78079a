//! Signal dispositions, which `signal-hook` can neither read nor undo.

/// Whether the caller had `signal` ignored, as `nohup` does with HUP.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and a null new action only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Lets `signal` arrive though the caller had it blocked.
pub fn unblock(signal: i32) {
    // SAFETY: the set is initialised before it is used, and no old mask is asked for.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

/// Dies by `signal`. It returns only in PID 1, which no signal of its own can kill.
pub fn die_by(signal: i32) {
    // SAFETY: SIG_DFL installs no code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    unblock(signal);
    // SAFETY: `raise` takes no pointer.
    unsafe { libc::raise(signal) };
}

/// Discards `signal` from now on, here and in the programs that are started.
pub fn ignore(signal: i32) {
    // SAFETY: SIG_IGN installs no code.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}
