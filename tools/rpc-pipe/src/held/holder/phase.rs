//! The stages of the held child's life.

use std::time::Instant;

use hf_base::Failure;

/// Where the child is. It only ever moves down this list.
pub enum Phase {
    Settling { next_look: Instant, at_rest: u8, limit: Instant },
    Greeting { deadline: Option<Instant> },
    Running,
    Ending(EndReason),
    Ended { cause: Failure, was_stopped: bool },
}

/// Why the child is being ended.
#[derive(Clone)]
pub enum EndReason {
    /// It has exited, or closed its stdout.
    Gone,
    /// It can no longer be believed, or its trace no longer kept.
    Failed(Failure),
    /// By `stop`, the TTL or a signal. The holder goes too.
    Stopped(Failure),
}

impl Phase {
    /// When the loop has to look at the child again.
    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Phase::Settling { next_look, .. } => Some(*next_look),
            Phase::Greeting { deadline } => *deadline,
            Phase::Running | Phase::Ending(_) | Phase::Ended { .. } => None,
        }
    }

    /// Whether the child's frames still count.
    pub fn is_live(&self) -> bool {
        !matches!(self, Phase::Ending(_) | Phase::Ended { .. })
    }

    /// Whether the holder leaves once the child has ended.
    pub fn is_stopping(&self) -> bool {
        matches!(
            self,
            Phase::Ending(EndReason::Stopped(_)) | Phase::Ended { was_stopped: true, .. }
        )
    }
}
