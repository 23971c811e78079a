//! `gemini --acp`. It never shows a call's input, and a command is its title.

use crate::adapter::acp::profile::*;

/// Fits the ACP adapter to Gemini CLI.
pub static PROFILE: Profile = Profile {
    program: "gemini",
    agent_name: "gemini-cli",
    tested: Some("0.72.0"),
    asking: AskingSetup {
        lax_modes: &["autoEdit", "yolo"],
        mode: "default",
        lax_flags: &["-y", "--yolo", "--allowed-tools"],
        gaps: Some(
            "gemini does not ask about reads, or about ls, cat and grep; those are judged after they have run",
        ),
        ..AskingSetup::UNKNOWN
    },
    carriers: Carriers {
        add_dir: Carrier::Launch(&[LaunchChange::Arguments(&["--include-directories={}"])]),
        saves_login: true,
        ..Carriers::PROTOCOL
    },
    calls: CallWays {
        command: CommandAt::Title,
        folder: &["dir_path"],
        folder_in_note: true,
        searches_workspace: true,
        announces_first: true,
        name: NameAt::IdBefore("__"),
        renames: &[("mcp_{}_", "mcp__{}__")],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays {
        banners: &["[MODE_UPDATE] "],
        retry_thought: Some("[Retry "),
        ..TurnWays::ORDERLY
    },
    ..Profile::UNKNOWN
};
