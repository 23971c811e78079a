//! The command line, as it is typed.

use std::path::PathBuf;

use hf_policy::RuleFlags;

use crate::agent::HookedAgent;

const EXAMPLES: &str = r#"Examples:
  # Try a policy in Claude Code, with nothing installed
  claude --settings "$(policy-hook claude --preset edit --deny 'read:**/.env' --print-settings)"

  # Keep a record of a day's calls, and draft the rules that it lacked
  policy-hook gemini --policy team.toml --audit-file ~/audit.jsonl --print-settings
  policy-draft --policy team.toml ~/audit.jsonl

  # See what one call would be answered
  echo '{"cwd":".","tool_name":"Bash","tool_input":{"command":"git push"}}' |
    policy-hook claude --deny 'run:git push *'"#;

/// Apply a policy inside Claude Code, Codex or Gemini CLI, as a hook
///
/// Reads one tool call from stdin, and prints the answer that the agent expects. What no rule
/// decides is left to the agent's own prompt. Any failure has status 2, which blocks the call.
#[derive(clap::Parser)]
#[command(name = "policy-hook", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
#[command(mut_arg("directory", |arg| {
    arg.help("The workspace that path rules start from [default: the project's root]")
}))]
pub struct Flags {
    /// The agent that calls the hook
    #[arg(value_name = "AGENT")]
    pub agent: HookedAgent,

    #[command(flatten)]
    pub rules: RuleFlags,

    /// Append each call and its verdict to FILE
    #[arg(long, value_name = "FILE")]
    pub audit_file: Option<PathBuf>,

    /// Print the settings that install this hook, and change no file
    #[arg(long)]
    pub print_settings: bool,
}
