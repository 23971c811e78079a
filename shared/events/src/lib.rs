//! The agent event stream, control lines and verdicts: what `agent-pipe` writes and reads.
//!
//! To write an event, serialize a [`Record`]. To read one, [`Scanned::parse`] a line, which
//! allocates nothing, and call [`Scanned::event`] only for the types that you need.

mod boundary;
mod control;
mod ending;
mod event;
mod follow;
mod raw;
mod record;
mod verdict;

pub use boundary::Boundary;
pub use control::*;
pub use ending::Ending;
pub use event::*;
pub use follow::Follower;
pub use raw::Raw;
pub use record::{Record, Scanned};
pub use verdict::*;

const NOT_AN_OBJECT: &str = "expected a JSON object";

/// Parses one JSON object. Left alone, serde would also fill a struct from an array.
fn from_object<'a, T: serde::Deserialize<'a>>(line: &'a [u8]) -> serde_json::Result<T> {
    if line.trim_ascii_start().first() != Some(&b'{') {
        return Err(serde::de::Error::custom(NOT_AN_OBJECT));
    }
    serde_json::from_slice(line)
}
