//! Names, sockets and detaching, for processes that outlive their callers.
//!
//! There is no daemon. Each [`Name`] has one *holder*: a detached process that listens on a
//! socket in the user's private [`Folder`]. A *caller* connects, and the two exchange lines
//! over a [`Socket`]; what those lines mean is up to the tool.
//!
//! Whoever finds a name free takes a [`Claim`] on it, which binds the socket before the holder
//! is forked, so there is no moment at which a second claim could succeed. The holder also
//! keeps a file locked for as long as it lives. That lock, and not a refused connection, says
//! whether it is dead: macOS also refuses a connection when the listen queue is full.

mod attempt;
mod claim;
mod folder;
mod listener;
mod name;
mod socket;

pub use claim::Claim;
pub use folder::{ANSWER_TIME, Folder, Holding, is_from_sandbox, socket_folders};
pub use listener::Listener;
pub use name::Name;
pub use socket::Socket;
