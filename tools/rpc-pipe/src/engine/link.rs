//! What the engine needs from the other side.

use std::fmt::Display;

use hf_base::{Code, Failure, Line, Poll, Result, Status};

pub fn lost(how: impl Display) -> Failure {
    Failure::new(Status::Unknown, Code::OutcomeUnknown, how)
}

/// A child of our own, or a holder that stands for one.
pub trait Link {
    /// Queues a line, and gives its mark: a number that grows with each line.
    fn send(&mut self, line: &str) -> u64;

    /// Writes what can be written now.
    fn flush(&mut self);

    /// How many bytes are queued and not written.
    fn backlog(&self) -> usize;

    fn watch(&mut self, poll: &mut Poll, wants_output: bool);

    fn pump(&mut self, poll: &Poll);

    fn next_line(&mut self) -> Option<Result<Line<'_>>>;

    /// Whether no reply can come for the line with this mark, or for a new line.
    fn is_lost(&self, mark: Option<u64>) -> bool;

    /// For a link that is lost: what became of the child.
    fn cause_of_loss(&mut self) -> Failure;

    /// Makes sure that nothing more is sent, and gives the first mark of which
    /// not a byte reached the child.
    fn cut(&mut self) -> u64;
}
