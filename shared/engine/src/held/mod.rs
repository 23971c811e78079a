//! The caller's side of a process that `rpc-pipe open` holds, and the words that both sides use.

mod connection;
mod link;
mod wire;

pub use connection::{Connection, absent};
pub use link::Held;
pub use wire::{
    FINISH, FINISH_EARLY, Interests, Message, Opening, Order, PAYLOAD, Report, Welcome,
};
