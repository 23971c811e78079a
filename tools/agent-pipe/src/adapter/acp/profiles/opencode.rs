//! opencode. Its permissions are merged from many places, so a plugin of ours edits the result.

use crate::adapter::Metering;
use crate::adapter::acp::profile::*;

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const BY_PLUGIN: Carrier = Carrier::Launch(&[]);

/// Fits the ACP adapter to opencode.
pub static PROFILE: Profile = Profile {
    program: hf_agents::OPENCODE.program,
    arguments: &["acp"],
    agent_name: "OpenCode",
    tested: Some("1.19.5"),
    script: Some(("opencode.js", include_str!("opencode.js"))),
    always: &[
        LaunchChange::Merge { variable: CONFIG, json: r#"{"plugin": ["{}"]}"#, outranks: &[] },
        // With any plugin it first waits for npm, for over a minute where there is no registry.
        // The plugin keeps this from the commands.
        LaunchChange::Fallback("npm_config_fetch_retries", "00"),
    ],
    confined: &[],
    // Copies share a database, and each that finds it new tries to set it up.
    start_clashes: &["database is locked", "Failed query"],
    asking: AskingSetup {
        // The plugin replaces this rule, which is there in case it does not load.
        launch: &[LaunchChange::Merge {
            variable: CONFIG,
            json: r#"{"permission": {"**": "ask"}}"#,
            outranks: &[],
        }],
        lax_flags: &["--pure"],
        lax_variables: &["OPENCODE_PURE"],
        gaps: Some(
            "opencode does not ask about a command that is only cd or a redirection; that is judged after it has run",
        ),
        ..AskingSetup::UNKNOWN
    },
    distrust: Distrust::Launch(&[LaunchChange::Variable("OPENCODE_DISABLE_PROJECT_CONFIG", "1")]),
    carriers: Carriers { system_prompt: BY_PLUGIN, add_dir: BY_PLUGIN, ..Carriers::PROTOCOL },
    calls: CallWays {
        folder: &["workdir"],
        name: NameAt::FirstTitle,
        renames: &[("{}_", "mcp__{}__")],
        asks_early: true,
        exit: &[ExitAt::Output("/metadata/exit")],
        checks_first: true,
        refusals: &[
            "The user has specified a rule which prevents you",
            "The arguments provided to the tool are invalid",
            "The bash tool was called with invalid arguments",
        ],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays { trailing: Trailing::Expected, ..TurnWays::ORDERLY },
    usage: UsageWays {
        tokens: Metering::DuringTurn,
        cost: Metering::DuringTurn,
        progress: Some("/stepUsage"),
        ..UsageWays::IN_REPLY
    },
};
