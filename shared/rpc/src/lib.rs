//! RPC frames, ids and the one reading of a reply.

mod entry;
mod envelope;
mod frame;
mod id;
mod nested;
pub mod printed;
mod reading;
mod recovery;
mod skim;
mod structured;
mod trace;

pub use entry::{Entry, Pair};
pub use envelope::Envelope;
pub use frame::{Bare, Frame, Kind, params};
pub use id::Id;
pub use reading::{INSPECT, Receipts, ReplyReader, Shape, unanswered};
pub use recovery::{Recovered, is_logged, recover};
pub use skim::Skim;
pub use structured::{says_more, with_structured};
pub use trace::{Direction, Trace, is_replay};
