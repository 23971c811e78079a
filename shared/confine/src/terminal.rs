//! The controlling terminal, and which process group the command is in.
//!
//! Ordinarily the command stays in our group, with the rest of its pipeline. But that group has no
//! number inside, so a shell there could not give the terminal back to it. Where we are a whole job
//! by ourselves, the command therefore gets a group of its own, and we lend it the foreground
//! whenever we are given it.

use std::fs::File;

use rustix::io::Errno;
use rustix::process::{self as sys, Pid, Signal};
use rustix::termios::{tcgetpgrp, tcsetpgrp};
use signal_hook::consts::{SIGTSTP, SIGTTIN, SIGTTOU};

use crate::signals::{self, Caught};

/// The controlling terminal.
pub struct Terminal {
    device: File,
    /// The command's group, if that is not ours.
    group: Option<Pid>,
    began_in_foreground: bool,
}

impl Terminal {
    /// `None` if there is none.
    pub fn open() -> Option<Self> {
        let device = File::open("/dev/tty").ok()?;
        let began_in_foreground = tcgetpgrp(&device) == Ok(sys::getpgrp());
        Some(Terminal { device, group: None, began_in_foreground })
    }

    /// Gives `child`, which is about to start the command, a group of its own if we are a whole job.
    #[cfg(target_os = "linux")]
    pub fn give_own_group(&mut self, child: Pid) {
        let is_whole_job = sys::getpgrp() == sys::getpid()
            && [rustix::stdio::stdin(), rustix::stdio::stdout()]
                .iter()
                .all(rustix::termios::isatty);
        if is_whole_job && self.is_ours() && sys::setpgid(Some(child), Some(child)).is_ok() {
            self.group = Some(child);
            hf_os::signal::ignore(SIGTTOU);
            self.give_foreground();
        }
    }

    /// Deals with a signal of job control. False if it is still to be sent to the command.
    pub fn relay(&self, caught: &Caught) -> bool {
        let Some(group) = self.group else { return caught.went_to_group };
        if caught.signal == Signal::CONT {
            self.give_foreground();
        }
        let is_for_the_job = [Signal::CONT, Signal::TSTP, Signal::HUP].contains(&caught.signal);
        (is_for_the_job || caught.went_to_group)
            && sys::kill_process_group(group, caught.signal).is_ok()
    }

    /// For when `signal` has stopped the command: stops us too, so that our shell sees it.
    pub fn follow_stop(&self, signal: i32) {
        // `fg` sends no signal to a job that runs already, so this is how we learn of it.
        let wants_foreground = matches!(signal, SIGTTIN | SIGTTOU) && self.is_ours();
        // A session's leader has no shell above it, and ignores Ctrl-Z.
        let has_no_shell = signal == SIGTSTP && sys::getsid(None) == Ok(sys::getpid());
        if self.group.is_some() && (wants_foreground || has_no_shell) {
            self.relay(&Caught { signal: Signal::CONT, went_to_group: false });
        } else if self.group.is_some() || !matches!(signal, SIGTTIN | SIGTTOU) {
            // In our own group, those two have stopped us as well.
            signals::suspend();
        }
    }

    /// Takes the foreground back from a group that has ended.
    pub fn take_foreground_back(&self) {
        let has_ended = |group| sys::test_kill_process_group(group) == Err(Errno::SRCH);
        if self.began_in_foreground && tcgetpgrp(&self.device).is_ok_and(has_ended) {
            hf_os::signal::ignore(SIGTTOU);
            let _ = tcsetpgrp(&self.device, sys::getpgrp());
        }
    }

    fn is_ours(&self) -> bool {
        tcgetpgrp(&self.device) == Ok(sys::getpgrp())
    }

    fn give_foreground(&self) {
        if let (Some(group), true) = (self.group, self.is_ours()) {
            let _ = tcsetpgrp(&self.device, group);
        }
    }
}
