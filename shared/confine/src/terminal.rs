//! The controlling terminal, which a confined shell takes for jobs of its own.

use std::fs::File;

use rustix::process::{getpgrp, test_kill_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};
use signal_hook::consts::SIGTTOU;

/// The controlling terminal.
pub struct Terminal(File);

impl Terminal {
    /// `None` if there is none.
    pub fn open() -> Option<Self> {
        File::open("/dev/tty").ok().map(Terminal)
    }

    /// Takes the foreground back from a group that has ended. A shell inside cannot give it back,
    /// since our group has no number there.
    pub fn take_back(&self) {
        if tcgetpgrp(&self.0).is_ok_and(|group| test_kill_process_group(group).is_err()) {
            hf_os::signal::ignore(SIGTTOU);
            let _ = tcsetpgrp(&self.0, getpgrp());
        }
    }
}
