//! Sends requests to a stdio server, and accounts for each of them.
//!
//! There are two layers. A [`Server`] is one child with its framing, its handshake and its
//! trace: whatever the [`Dialect`], it takes JSON lines and gives [`Heard`] frames. The
//! [`StepRunner`] knows steps, ids, time limits and statuses, and reaches a server through a
//! [`Link`]: either a `Server` of its own, or the socket of a holder that has one. So
//! `rpc-pipe`, `rpc-pipe call` and `mcp-call` are the same engine, and the holder and the filter
//! form have the same server.

mod answerer;
mod dialect;
mod flags;
mod heard;
pub mod held;
mod link;
mod lsp;
pub mod mcp;
mod run;
mod server;
mod url;

pub use answerer::Answerer;
pub use dialect::Dialect;
pub use flags::{StepFlags, WireFlags};
pub use heard::{Aside, Heard, UnusableKind, broken_protocol, describe_stray, warn};
pub use link::{Link, lost};
pub use run::step::{Step, is_method};
pub use run::{Outcome, Replies, Settings, StepRunner};
pub use server::Server;
pub use url::{is_url, needs_bridge};
