//! Telling the person that a slow copy is getting on.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use hf_base::{Output, Result};

use crate::error::check_stop;

pub struct Progress {
    tool: &'static str,
    total: u64,
    done: u64,
    next: Instant,
    /// A line on the terminal is to be erased at the end.
    is_drawn: bool,
}

impl Progress {
    pub fn new(tool: &'static str, total: u64) -> Self {
        let delay = Duration::from_secs(if std::io::stderr().is_terminal() { 1 } else { 5 });
        Progress { tool, total, done: 0, next: Instant::now() + delay, is_drawn: false }
    }

    /// Counts one file, and fails after a signal or at the deadline.
    pub fn step(&mut self) -> Result<()> {
        self.done += 1;
        if self.done.is_multiple_of(64) && Instant::now() >= self.next {
            let Progress { tool, done, total, .. } = *self;
            let line =
                format!("{tool}: copying the workspace: {done} of {} files", total.max(done));
            self.is_drawn = std::io::stderr().is_terminal();
            let (text, pause) =
                if self.is_drawn { (format!("\r{line}"), 100) } else { (line + "\n", 10_000) };
            self.next = Instant::now() + Duration::from_millis(pause);
            show(&text);
        }
        check_stop()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            show("\r\x1b[K");
        }
    }
}

fn show(text: &str) {
    let mut stderr = Output::stderr();
    stderr.push(text);
    // Progress that cannot be shown at once is not worth waiting for.
    let _ = stderr.try_flush();
}
