//! What differs between the protocols, apart from their handshakes.

use std::fmt::{self, Display};

use hf_base::{Failure, Result};
use hf_rpc::{Envelope, Id, Receipts};
use serde::{Deserialize, Serialize};

/// The protocol that a child speaks.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Harness,
    Jsonrpc,
    Mcp,
    Lsp,
    Codex,
    /// Lines that are not read as frames at all.
    None,
}

impl Dialect {
    /// Whether the child prints one reply for each line, in order, and nothing else.
    pub fn is_lockstep(self) -> bool {
        self == Dialect::Harness
    }

    /// Whether requests have to wait for an `initialize` exchange, or its like.
    pub fn has_handshake(self) -> bool {
        matches!(self, Dialect::Mcp | Dialect::Lsp | Dialect::Codex)
    }

    /// How its replies are read.
    pub fn receipts(self) -> Receipts {
        match self {
            Dialect::Harness => Receipts::Guarded,
            Dialect::Mcp => Receipts::Mcp,
            _ => Receipts::Failures,
        }
    }

    /// How its frames are written.
    pub fn envelope(self) -> Envelope {
        match self {
            Dialect::Jsonrpc | Dialect::Mcp | Dialect::Lsp => Envelope::JsonRpc,
            Dialect::Harness => Envelope::Harness,
            Dialect::Codex | Dialect::None => Envelope::Unversioned,
        }
    }

    /// A request in its envelope. `id` prints as JSON.
    pub fn request(self, id: impl Display, method: &str, params: Option<&str>) -> String {
        let needs_params = matches!(self, Dialect::Harness | Dialect::Codex);
        self.envelope().request(id, method, params.or(needs_params.then_some("{}")))
    }

    /// A notification in its envelope.
    pub fn notification(self, method: &str, params: Option<&str>) -> String {
        self.envelope().notification(method, params)
    }

    /// The notification that cancels a request, and its parameter for that request's id.
    pub fn cancel_method(self) -> Option<(&'static str, &'static str)> {
        match self {
            Dialect::Mcp => Some(("notifications/cancelled", "requestId")),
            Dialect::Lsp => Some(("$/cancelRequest", "id")),
            _ => None,
        }
    }

    /// The frame that cancels the request `id`, where the protocol has one.
    pub fn cancellation(self, id: &Id) -> Option<String> {
        let (method, key) = self.cancel_method()?;
        Some(self.notification(method, Some(&format!(r#"{{"{key}":{id}}}"#))))
    }

    /// Whether the protocol defines `method` as a notification. `None` if we cannot tell.
    pub fn is_notification(self, method: &str) -> Option<bool> {
        let (family, verb) = method.rsplit_once('/').unwrap_or(("", method));
        match (self, family) {
            (Dialect::Mcp, _) if method.starts_with("notifications/") => Some(true),
            (Dialect::Mcp, "tools" | "prompts" | "resources" | "resources/templates") => {
                Some(false)
            }
            (Dialect::Lsp, "textDocument" | "workspace") => {
                Some(verb.starts_with("did") || verb == "willSave")
            }
            (Dialect::Codex, "thread" | "turn") => Some(false),
            _ => None,
        }
    }

    /// Refuses the first flag that was given and that needs the child to speak unasked.
    pub fn check_unprompted(self, flags: &[(&str, bool)]) -> Result<()> {
        let can = !matches!(self, Dialect::Harness | Dialect::None);
        self.check(can, flags, "jsonrpc, mcp, lsp or codex")
    }

    /// Refuses the first flag that was given and that only MCP has a use for.
    pub fn check_mcp(self, flags: &[(&str, bool)]) -> Result<()> {
        self.check(self == Dialect::Mcp, flags, "mcp")
    }

    fn check(self, can: bool, flags: &[(&str, bool)], dialects: &str) -> Result<()> {
        match flags.iter().find(|(_, is_given)| *is_given && !can) {
            Some((flag, _)) => {
                Err(Failure::usage(format_args!("{flag} means nothing in the {self} dialect"))
                    .advising(format_args!("it needs --dialect {dialects}")))
            }
            None => Ok(()),
        }
    }
}

impl Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
