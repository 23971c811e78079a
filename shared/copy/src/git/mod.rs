//! Git's part of a copy.
//!
//! A copy never has the real `.git`. It gets a generated one, which borrows the real objects and has
//! no secret. That folder is hostile afterwards, so git is never run on it: its refs are parsed
//! here, and its index and objects are copied into a scratch git folder of ours.

pub mod branch;
pub mod generate;
pub mod index;
pub mod patch;
pub mod read;
pub mod repository;
pub mod restamp;
pub mod run;
pub mod scratch;
pub mod settings;
pub mod write;
