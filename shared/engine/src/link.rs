//! What the engine needs from the other side.

use std::fmt::Display;
use std::time::Instant;

use hf_base::{Code, Failure, Poll, Result, Status};
use hf_rpc::Id;

use crate::Heard;

/// A failure that only says that the child is gone. What that means for a request
/// depends on whether the request had reached it.
pub fn lost(how: impl Display) -> Failure {
    Failure::new(Status::Unknown, Code::OutcomeUnknown, how)
}

/// A server of our own, or a holder that stands for one.
pub trait Link {
    /// Starts the handshake, and says whether there is one to wait for. It is left out
    /// if the first step `is_initialize`.
    fn greet(&mut self, is_initialize: bool) -> Result<bool>;

    /// Traces and queues a frame, and gives its mark: a number that grows with each frame.
    fn send(&mut self, frame: &str) -> Result<u64>;

    /// Writes what can be written now.
    fn flush(&mut self);

    /// How many bytes are queued and not written.
    fn backlog(&self) -> usize;

    /// Names what to wait for, and gives the time by which the wait must end.
    fn watch(&mut self, poll: &mut Poll, wants_output: bool) -> Option<Instant>;

    /// After the wait: reads, and hands over all that has come whole.
    fn hear(&mut self, poll: &Poll, take: impl FnMut(Heard<'_>) -> Result<()>) -> Result<()>;

    /// Whether no reply can come for the frame with this mark, or for a new frame.
    fn is_lost(&self, mark: Option<u64>) -> bool;

    /// For a link that is lost: what became of the child.
    fn cause_of_loss(&mut self) -> Failure;

    /// Cancels the `open` requests, makes sure that nothing more is sent, and gives the
    /// first mark of which not a byte reached the child.
    fn cut(&mut self, open: &[Id]) -> u64;
}
