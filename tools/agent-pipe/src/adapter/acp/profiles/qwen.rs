//! Qwen Code. Its system settings outrank a project's, and a rule to ask outranks one to allow.

use crate::adapter::Metering;
use crate::adapter::acp::profile::*;
use crate::adapter::acp::settings::Place;

const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/settings.json"
} else {
    "/etc/qwen-code/settings.json"
};

const fn system_settings(json: &'static str) -> LaunchChange {
    LaunchChange::MergeFile {
        variable: "QWEN_CODE_SYSTEM_SETTINGS_PATH",
        usual: SYSTEM_SETTINGS,
        json,
        neighbour: ("QWEN_CODE_SYSTEM_DEFAULTS_PATH", "system-defaults.json"),
    }
}

/// After a turn, an agent of its own would write memories and skills, and show no call.
const NO_MEMORY: LaunchChange = system_settings(
    r#"{"$version": 4, "memory": {
        "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false
    }}"#,
);

/// Fits the ACP adapter to Qwen Code.
pub static PROFILE: Profile = Profile {
    program: hf_agents::QWEN.program,
    arguments: &["--acp"],
    agent_name: "qwen-code",
    tested: Some("0.24.4"),
    confined: &[NO_MEMORY],
    asking: AskingSetup {
        launch: &[
            NO_MEMORY,
            // A worktree would move commands to a folder that no request names.
            system_settings(
                r#"{"permissions": {
                    "ask": ["Bash", "Read", "Edit", "WebFetch", "web_search", "Agent", "exec", "mcp__*"],
                    "deny": ["enter_worktree", "ask_user_question"]
                }}"#,
            ),
        ],
        lax_modes: &["auto", "auto-edit", "yolo"],
        mode: "default",
        lax_flags: &["-y", "--yolo", "--allowed-tools", "--bare", "--safe-mode", "--worktree"],
        lax_variables: &["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"],
        gaps: None,
        ..AskingSetup::UNKNOWN
    },
    distrust: Distrust::Refuse {
        file: Place::Project(".qwen/settings.json"),
        runs: &[
            "/hooks",
            "/mcpServers",
            "/mcp/serverCommand",
            "/tools/discoveryCommand",
            "/tools/callCommand",
        ],
    },
    carriers: Carriers {
        model: Carrier::Launch(&[LaunchChange::Arguments(&["--model={}"])]),
        effort: Carrier::Words,
        system_prompt: Carrier::Launch(&[LaunchChange::Arguments(&["--append-system-prompt={}"])]),
        add_dir: Carrier::Launch(&[LaunchChange::Arguments(&["--include-directories={}"])]),
        saves_choices: true,
        saves_login: true,
        ..Carriers::PROTOCOL
    },
    calls: CallWays {
        folder: &["directory"],
        name: NameAt::Meta("/toolName"),
        output: &["/output"],
        checks_first: true,
        refusals: &["Qwen Code requires permission to use", "This \"", "Tool \""],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays {
        subagent: Some("/_meta/parentToolCallId"),
        stderr_warnings: &["Warning: MCP server"],
        ..TurnWays::ORDERLY
    },
    usage: UsageWays {
        tokens: Metering::DuringTurn,
        cost: Metering::Never,
        progress: Some("/update/_meta/usage"),
        ..UsageWays::IN_REPLY
    },
    ..Profile::UNKNOWN
};
