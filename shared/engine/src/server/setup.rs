//! How to speak to a child.

use hf_base::flags::Size;

use crate::Dialect;
use crate::mcp::Revision;

/// What a [`Server`](crate::Server) has to know, besides its command.
pub struct ServerSetup {
    /// Our name, for the handshake.
    pub tool: &'static str,
    /// The child's protocol.
    pub dialect: Dialect,
    /// `--protocol`: the only revision of MCP to accept.
    pub protocol: Option<Revision>,
    /// Whether there is an `--on-request`.
    pub can_answer: bool,
    /// `--max-record`.
    pub limit: Size,
}
