//! Kimi Code CLI. Its requests say nothing but the tool's name, and it never tells of a failure.

use crate::adapter::Metering;
use crate::adapter::acp::profile::*;

/// Fits the ACP adapter to Kimi.
pub static PROFILE: Profile = Profile {
    program: hf_agents::KIMI.program,
    arguments: &["acp"],
    agent_name: "Kimi Code CLI",
    tested: Some("2.1.0"),
    asking: AskingSetup {
        lax_modes: &["auto", "yolo"],
        mode: "default",
        lax_flags: &["-y", "--yolo", "--auto"],
        gaps: Some(
            "kimi does not ask about reads, fetches, subagents, or writes inside a Git checkout; \
             those are judged after they have run",
        ),
        ..AskingSetup::UNKNOWN
    },
    carriers: Carriers { system_prompt: Carrier::Words, ..Carriers::PROTOCOL },
    calls: CallWays {
        folder: &["cwd"],
        name: NameAt::FirstTitle,
        opaque: &["Agent", "AgentSwarm"],
        input_in_content: true,
        output: &[""],
        exit: &[ExitAt::LastLine("Command failed with exit code: ")],
        refusals: &["Tool \""],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays { ends_in_text: true, ..TurnWays::ORDERLY },
    usage: UsageWays { tokens: Metering::Never, cost: Metering::Never, ..UsageWays::IN_REPLY },
    ..Profile::UNKNOWN
};
