//! Signal dispositions and the mask, which `signal-hook` can neither read nor undo.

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
    change_mask(libc::SIG_UNBLOCK, &set_of(&[signal]));
}

/// Makes `signals` wait until `install` has returned. `signal-hook` drops one that arrives
/// between its setting the handler and its noting what the handler is to do.
pub fn hold_back<T>(signals: &[i32], install: impl FnOnce() -> T) -> T {
    let before = change_mask(libc::SIG_BLOCK, &set_of(signals));
    let installed = install();
    change_mask(libc::SIG_SETMASK, &before);
    installed
}

/// Keeps every signal from this thread, and from those that it starts.
pub fn block_all() {
    let mut all = set_of(&[]);
    // SAFETY: the set is initialised.
    unsafe { libc::sigfillset(&mut all) };
    change_mask(libc::SIG_BLOCK, &all);
}

fn set_of(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: the set is initialised before it is added to.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Returns the mask as it was.
fn change_mask(how: i32, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = set_of(&[]);
    // SAFETY: both pointers are to initialised sets.
    unsafe { libc::sigprocmask(how, set, &mut before) };
    before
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

/// This process's group. It is 0 where the leader is outside the PID namespace, which `rustix`
/// takes for impossible.
pub fn own_group() -> i32 {
    // SAFETY: it takes no argument, and cannot fail.
    unsafe { libc::getpgrp() }
}
