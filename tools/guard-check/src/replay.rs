//! Giving each run of COMMAND the same stdin.
//!
//! It is read as COMMAND takes it and not beforehand, since a caller may leave a pipe open that
//! it never writes to.

use hf_base::flags::Size;
use hf_base::{Code, Failure, Poll, Result, Source, Status};
use hf_child::Child;

/// Our stdin, and all that has come through it.
pub struct ReplayedInput {
    source: Source,
    kept: Vec<u8>,
    /// How much of that the current run has been given.
    given: usize,
    limit: Size,
}

impl ReplayedInput {
    /// Keeps at most `limit` bytes.
    pub fn new(limit: Size) -> Self {
        ReplayedInput { source: Source::stdin(), kept: Vec::new(), given: 0, limit }
    }

    /// For a new run.
    pub fn rewind(&mut self) {
        self.given = 0;
    }

    /// Before the wait: gives `child` what it lacks, and waits for more if it has room.
    pub fn feed(&mut self, child: &mut Child, poll: &mut Poll) {
        child.send(&self.kept[self.given..]);
        self.given = self.kept.len();
        child.flush();
        if self.source.has_ended() {
            child.close_stdin();
        } else if child.takes_input() && child.backlog() == 0 {
            poll.read(&self.source);
        }
    }

    /// After the wait.
    pub fn pump(&mut self, poll: &Poll) -> Result<()> {
        if poll.is_readable(&self.source) {
            self.source.read_into(&mut self.kept)?;
        }
        if self.kept.len() > self.limit.0 {
            let cause = format_args!(
                "stdin is too long to keep for another run: the limit is {} (--max-record)",
                self.limit
            );
            return Err(Failure::new(Status::BadData, Code::TooLarge, cause));
        }
        Ok(())
    }
}
