//! `codex-acp`. No mode of it asks about everything, but `read-only` holds the rest in a sandbox.

use crate::adapter::acp::profile::*;

/// Fits the ACP adapter to Codex's ACP bridge.
pub static PROFILE: Profile = Profile {
    program: "codex-acp",
    agent_name: "@agentclientprotocol/codex-acp",
    tested: Some("2.13.0"),
    asking: AskingSetup {
        lax_modes: &["agent", "workspace-write", "agent-full-access"],
        mode: "read-only",
        gaps: Some(
            "codex-acp asks only about what leaves its read-only sandbox; the rest is judged after it has run",
        ),
        ..AskingSetup::UNKNOWN
    },
    carriers: Carriers { saves_login: true, ..Carriers::PROTOCOL },
    calls: CallWays { folder: &["cwd"], asks_to_leave: true, ..CallWays::PLAIN_SHELL },
    turns: TurnWays {
        failure_sign: Some(("/_meta/codex/threadStatus/type", "systemError")),
        ..TurnWays::ORDERLY
    },
    ..Profile::UNKNOWN
};
