//! The agent event stream, control lines and verdicts: what `agent-pipe` writes and reads.
//!
//! To write an event, serialize an [`EventRecord`]. To read a stream, give each line to a [`Reader`],
//! which says how its runs ended, and call [`Scanned::event`] only for the types that you need.

mod boundary;
mod call;
mod changes;
mod control;
mod event;
mod follow;
mod foreign;
mod raw;
mod reader;
mod record;
mod scanned;
pub mod telling;
mod verdict;

pub use boundary::Boundary;
pub use call::{LEAVE_SANDBOX, LeavingSandbox, RequestedCall};
pub use changes::*;
pub use control::*;
pub use event::*;
pub use follow::Follower;
pub use raw::Raw;
pub use reader::Reader;
pub use record::EventRecord;
pub use scanned::{Scanned, failed_run, request_id};
pub use verdict::*;

const NOT_AN_OBJECT: &str = "expected a JSON object";

/// Parses one JSON object. Left alone, serde would also fill a struct from an array.
fn from_object<'a, T: serde::Deserialize<'a>>(line: &'a [u8]) -> serde_json::Result<T> {
    if line.trim_ascii_start().first() != Some(&b'{') {
        return Err(serde::de::Error::custom(NOT_AN_OBJECT));
    }
    serde_json::from_slice(line)
}
