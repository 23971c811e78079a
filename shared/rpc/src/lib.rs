//! RPC frames, ids and the one reading of a reply.

mod frame;
mod id;
mod reading;
mod trace;

pub use frame::{Frame, Kind};
pub use id::Id;
pub use reading::{Judge, Receipts, Shape};
pub use trace::{Direction, Trace};
