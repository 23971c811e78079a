//! One state machine for each agent protocol.
//!
//! An agent is a [`Definition`]: what it offers, what it needs under confinement, and how its
//! adapter starts. Starting may look at the machine, through a [`Host`]. After that an adapter
//! does no I/O and keeps no promise about the stream: it turns frames into reports, and
//! [`Session`](crate::session::Session) sees to it that they add up.

mod acp;
mod agents;
mod claude;
mod codex;
mod definition;
mod dialect;
mod gemini;
mod host;
mod offer;
mod options;
mod pi;
pub(crate) mod reading;
mod report;
mod rpc;
mod words;

pub use agents::Agent;
pub(crate) use definition::{Adapter, Definition, Steering};
pub use hf_confine::{Needs, State};
pub use host::Host;
pub use offer::{Feature, Metering, Offer, Support};
pub use options::{Image, McpServer, Options, Prompt, Transport};
pub use report::{Exit, Launch, Order};
pub(crate) use report::{Folder, NO_REASON, Reply, Report, Reports, Request, Token, TurnEnd};
