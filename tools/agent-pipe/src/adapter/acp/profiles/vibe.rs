//! Mistral Vibe. Its variables outrank its settings files, and what a session chooses is saved.

use crate::adapter::Metering;
use crate::adapter::acp::profile::*;
use crate::adapter::acp::settings::Place;

const SETTINGS: Place = Place::User(hf_agents::VIBE.settings[0].place);

/// Fits the ACP adapter to Vibe.
pub static PROFILE: Profile = Profile {
    program: hf_agents::VIBE.program,
    agent_name: "@mistralai/mistral-vibe",
    tested: Some("2.26.1"),
    asking: AskingSetup {
        launch: &[
            LaunchChange::Variable("VIBE_BYPASS_TOOL_PERMISSIONS", "false"),
            // A request for one of these does not say in which folder it would run.
            LaunchChange::Variable("VIBE_ENABLE_BACKGROUND_PROCESSES", "false"),
            LaunchChange::Merge {
                variable: "VIBE_TOOLS",
                json: r#"{
                    "bash": {"permission": "ask", "allowlist": []},
                    "read_file": {"permission": "ask", "allowlist": []},
                    "grep": {"permission": "ask", "allowlist": []},
                    "write_file": {"permission": "ask", "allowlist": []},
                    "edit": {"permission": "ask", "allowlist": []},
                    "web_fetch": {"permission": "ask", "allowlist": []},
                    "web_search": {"permission": "ask", "allowlist": []}
                }"#,
                outranks: &[(SETTINGS, "/tools"), (Place::Project(".vibe/config.toml"), "/tools")],
            },
        ],
        lax_modes: &["accept-edits", "auto-approve"],
        mode: "ask",
        gaps: None,
        ..AskingSetup::UNKNOWN
    },
    carriers: Carriers {
        model: Carrier::Launch(&[LaunchChange::Variable("VIBE_ACTIVE_MODEL", "{}")]),
        effort: Carrier::Words,
        system_prompt: Carrier::Words,
        add_dir: Carrier::Words,
        saves_choices: true,
        saves_login: true,
        ..Carriers::PROTOCOL
    },
    calls: CallWays {
        name: NameAt::Meta("/tool_name"),
        renames: &[("mcp_{}.", "mcp__{}__"), ("file_system.", ""), ("vibe.", "")],
        output: &["/stdout", "/stderr", "/content"],
        checks_first: true,
        refusals: &["Tool execution denied"],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays { reads_mentions: true, rejects_before_cancel: true, ..TurnWays::ORDERLY },
    usage: UsageWays {
        tokens: Metering::DuringTurn,
        cost: Metering::AtTurnEnd,
        running_total: true,
        progress: Some("/update/_meta"),
        ..UsageWays::IN_REPLY
    },
    ..Profile::UNKNOWN
};
