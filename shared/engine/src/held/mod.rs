//! The caller's side of a process that `rpc-pipe open` holds, and the words that both sides use.

mod connection;
mod link;
mod wire;

pub use connection::{HolderConnection, absent};
pub use link::HolderLink;
pub use wire::{
    FINISH, FINISH_EARLY, HolderMessage, HolderOrder, HolderReport, Interests, Opening, PAYLOAD,
    Welcome,
};
