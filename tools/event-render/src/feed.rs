//! Where the events come from: a stream that ends, or a log that grows.

use std::path::Path;
use std::time::Instant;

use hf_base::flags::Size;
use hf_base::{Failure, Input, Poll, Record, Result, files};
use hf_events::Follower;

/// The input.
pub enum Feed {
    Stream(Box<Input>),
    Log(Box<Follower>),
}

impl Feed {
    /// `-` is stdin, which cannot be followed.
    pub fn open(path: &Path, follows: bool, limit: Size) -> Result<Self> {
        match follows {
            true if files::is_dash(path) => Err(Failure::usage("--follow needs a file, not stdin")),
            true => Follower::open(path, limit).map(Box::new).map(Feed::Log),
            false => Input::open(path, limit).map(Box::new).map(Feed::Stream),
        }
    }

    /// The next record among those read so far.
    #[inline]
    pub fn next_record(&mut self) -> Option<Result<Record<'_>>> {
        match self {
            Feed::Stream(input) => input.next_record(),
            Feed::Log(log) => Some(log.next_line()?.and_then(|line| line.into_record(None))),
        }
    }

    /// Whether nothing is left to read. A log never ends.
    pub fn has_ended(&self) -> bool {
        matches!(self, Feed::Stream(input) if input.has_ended())
    }

    /// Names what to wait for, and returns when to look again whatever the poll says.
    pub fn watch(&self, poll: &mut Poll) -> Option<Instant> {
        match self {
            Feed::Stream(input) => {
                poll.read(&**input);
                None
            }
            Feed::Log(log) => Some(log.watch(poll)),
        }
    }

    /// Returns whether the stream had something to read.
    pub fn fill(&mut self, poll: &Poll) -> Result<bool> {
        match self {
            Feed::Stream(input) if poll.is_readable(&**input) => input.fill().map(|()| true),
            Feed::Stream(_) => Ok(false),
            Feed::Log(log) => log.fill().map(|()| false),
        }
    }
}
