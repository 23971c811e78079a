//! One state machine for each agent protocol.
//!
//! An agent is a [`Definition`]: its record, what it offers, and how its adapter starts.
//! Starting may look at the machine, through a [`HostSystem`]. After that an adapter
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
pub use hf_mcp_config::Transport;
pub use host::HostSystem;
pub use offer::{Feature, Metering, Offer, Support};
pub use options::{Image, Limits, McpServer, Options, Prompt};
pub use report::{AgentExit, AgentLaunch, ProcessOrder};
pub(crate) use report::{
    CallFolder, NO_REASON, PermissionRequest, Reply, Report, Reports, Token, TurnEnd,
};
