//! `pi-acp`, which never asks and never tells of a failure. `agent-pipe pi` does both.

use crate::adapter::acp::profile::*;

/// Fits the ACP adapter to Pi's ACP bridge.
pub static PROFILE: Profile = Profile {
    program: "pi-acp",
    agent_name: "pi-acp",
    tested: Some("0.0.34"),
    asking: AskingSetup {
        impossible: Some(
            "pi-acp never asks, so no verdict or hard stop would bind; use agent-pipe pi",
        ),
        ..AskingSetup::UNKNOWN
    },
    calls: CallWays { command: CommandAt::Title, ..CallWays::PLAIN_SHELL },
    turns: TurnWays { banners: &["pi v"], ends_in_text: true, ..TurnWays::ORDERLY },
    ..Profile::UNKNOWN
};
