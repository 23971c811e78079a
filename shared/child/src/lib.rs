//! Starts child processes, and makes sure that they end.
//!
//! A [`Child`] never blocks: an event loop calls [`Child::watch`], waits in its
//! `Poll`, and calls [`Child::pump`]. Starting one forks, so a tool that does must
//! have one thread.

mod child;
mod departures;
mod exits;
mod keeper;
mod launch;
mod parent;
mod pipes;

pub use child::{Child, Ending};
pub use departures::Departures;
pub use keeper::remove_if_killed;
pub use launch::{ChildFlags, Launch, StderrMode};
pub use parent::Exit;
