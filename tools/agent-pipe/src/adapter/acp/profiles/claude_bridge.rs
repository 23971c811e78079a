//! `claude-agent-acp`, which takes Claude Code's settings in the request that opens a session.

use crate::adapter::acp::profile::*;

/// Fits the ACP adapter to `claude-agent-acp`.
pub static PROFILE: Profile = Profile {
    program: "claude-agent-acp",
    agent_name: "@agentclientprotocol/claude-agent-acp",
    tested: Some("0.101.0"),
    asking: AskingSetup {
        // The tools that are turned off move commands to another folder, or outlive their turn.
        session_meta: Some(
            r#"{"claudeCode": {"options": {
                "settings": {
                    "permissions": {"ask": ["*"]},
                    "sandbox": {"autoAllowBashIfSandboxed": false},
                    "env": {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
                },
                "disallowedTools": ["EnterWorktree", "Workflow", "Monitor"]
            }}}"#,
        ),
        lax_modes: &["auto", "acceptEdits", "bypassPermissions"],
        mode: "default",
        gaps: None,
        ..AskingSetup::UNKNOWN
    },
    calls: CallWays {
        output: &[""],
        exit: &[ExitAt::FirstLine("Exit code ")],
        checks_first: true,
        refusals: &["Permission to use ", "<tool_use_error>"],
        ..CallWays::PLAIN_SHELL
    },
    turns: TurnWays { reads_mentions: true, ..TurnWays::ORDERLY },
    usage: UsageWays {
        by_model: Some("/_meta/quota/model_usage"),
        cost_limit: Some(&["_meta", "claudeCode", "options", "maxBudgetUsd"]),
        ..UsageWays::IN_REPLY
    },
    ..Profile::UNKNOWN
};
