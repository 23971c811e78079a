//! Makes a supervisor look like its command: signals go down, and stops and deaths come up.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use hf_os::confine::restore_default_action;
use hf_os::signal::{hold_back, is_ignored};
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use signal_hook::consts::*;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const PASSED_ON: [i32; 9] =
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT];

/// The `si_code` of a signal that Linux sends for a terminal.
const FROM_KERNEL: i32 = 0x80;

/// A signal for the command.
pub struct Caught {
    pub signal: Signal,
    /// Whether the terminal sent it to our whole process group.
    pub went_to_group: bool,
}

/// The signals that have arrived. It is readable when there may be one.
pub struct Signals {
    delivery: SignalDelivery<UnixStream, WithRawSiginfo>,
    /// Those that have been looked at, and not yet taken.
    seen: Vec<Caught>,
}

impl Signals {
    /// Catches those that are passed on, but for any that the caller ignores.
    pub fn catch() -> io::Result<Self> {
        // With SIGCHLD ignored, no child's status could be had.
        restore_default_action(SIGCHLD);
        let (wake, waker) = UnixStream::pair()?;
        let wanted = PASSED_ON.into_iter().filter(|&signal| !is_ignored(signal));
        hold_back(&PASSED_ON, || SignalDelivery::with_pipe(wake, waker, WithRawSiginfo, wanted))
            .map(|delivery| Signals { delivery, seen: Vec::new() })
    }

    /// Also catches Ctrl-Z, so that we stop only once the command has.
    pub fn catch_suspension(&self) -> io::Result<()> {
        match is_ignored(SIGTSTP) {
            true => Ok(()),
            false => hold_back(&[SIGTSTP], || self.delivery.handle().add_signal(SIGTSTP)),
        }
    }

    /// Those that have arrived since the last call.
    pub fn take(&mut self) -> impl Iterator<Item = Caught> + use<> {
        self.look();
        std::mem::take(&mut self.seen).into_iter()
    }

    /// One that has arrived and asks for an end. It can still be taken.
    pub fn ending(&mut self) -> Option<Signal> {
        self.look();
        let mut signals = self.seen.iter().map(|caught| caught.signal);
        signals.find(|it| matches!(it.as_raw(), SIGHUP | SIGINT | SIGQUIT | SIGTERM))
    }

    fn look(&mut self) {
        self.seen.extend(self.delivery.pending().filter_map(|info| {
            // A hang-up goes to the session's leader alone, and a timer to its owner.
            let is_typed = matches!(info.si_signo, SIGINT | SIGQUIT | SIGTSTP | SIGWINCH);
            let went_to_group = is_typed && info.si_code == FROM_KERNEL;
            Some(Caught { signal: Signal::from_named_raw(info.si_signo)?, went_to_group })
        }));
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.delivery.get_read().as_fd()
    }
}

/// Stops this process, and returns when it has been continued.
pub fn suspend() {
    let _ = signal_hook::low_level::raise(SIGSTOP);
}

/// The exit code that `status` has. If it is a death by a signal, this process dies by that too.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // Any core file is the command's own.
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        restore_default_action(signal);
        let _ = signal_hook::low_level::raise(signal);
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX))
}
