//! GitHub Copilot CLI. It passes its own remarks and errors off as the model's text.

use crate::adapter::Metering;
use crate::adapter::acp::profile::*;
use crate::adapter::acp::settings::Place;

/// Fits the ACP adapter to Copilot CLI.
pub static PROFILE: Profile = Profile {
    program: hf_agents::COPILOT.program,
    arguments: &["--acp"],
    agent_name: "Copilot",
    tested: Some("1.0.102"),
    asking: AskingSetup {
        lax_modes: &["https://agentclientprotocol.com/protocol/session-modes#autopilot"],
        mode: "https://agentclientprotocol.com/protocol/session-modes#agent",
        lax_flags: &[
            "--yolo",
            "--allow-all",
            "--allow-all-tools",
            "--allow-all-paths",
            "--allow-all-urls",
            "--allow-tool",
            "--allow-url",
            "--autopilot",
            "--assisted-approval",
            "-C",
        ],
        lax_variables: &["COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL"],
        gaps: Some(
            "copilot does not ask about reads in the folder, or about an MCP tool that calls itself \
             read-only; those are judged after they have run",
        ),
        ..AskingSetup::UNKNOWN
    },
    // It runs these in any folder, and one that allows a call keeps it from asking.
    distrust: Distrust::Refuse { file: Place::Project(".github/hooks/*.json"), runs: &["/hooks"] },
    carriers: Carriers {
        model: Carrier::Launch(&[LaunchChange::Variable("COPILOT_MODEL", "{}")]),
        effort: Carrier::Launch(&[LaunchChange::Arguments(&["--reasoning-effort={}"])]),
        system_prompt: Carrier::Words,
        add_dir: Carrier::Launch(&[LaunchChange::Arguments(&["--add-dir={}"])]),
        // It ignores a server on stdio that the protocol names.
        mcp_config: Carrier::Launch(&[LaunchChange::Arguments(&["--additional-mcp-config=@{}"])]),
        ..Carriers::PROTOCOL
    },
    calls: CallWays {
        exit: &[ExitAt::Output("/contents/0/exitCode")],
        output: &["/content", "/message"],
        checks_first: true,
        // Its to-do database, a subagent, and a look at a subagent or a running command.
        bookkeeping: &[
            &["description", "query"],
            &["agent_type", "prompt"],
            &["agent_id"],
            &["shellId"],
        ],
        refusals: &["Tool '", "Permission to run this tool was denied"],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays {
        remarks: &["Info: ", "Warning: "],
        failure_remark: Some("Error: "),
        ..TurnWays::ORDERLY
    },
    usage: UsageWays { cost: Metering::Never, running_total: true, ..UsageWays::IN_REPLY },
    ..Profile::UNKNOWN
};
