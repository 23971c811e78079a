//! The command line, as typed.

use std::ffi::OsString;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_child::ChildFlags;

use crate::adapter::Agent;

const EXAMPLES: &str = "\
Examples:
  # Ask a question, and read the answer
  agent-pipe claude -p 'What does this repository do?'

  # The same events from any agent
  echo 'Summarise README.md' | agent-pipe acp -- gemini --acp

  # Let an agent edit files and run the tests, and nothing else
  echo 'Fix the failing test' |
    fifo-verdict --preset edit --allow 'run:cargo test *' -- agent-pipe codex | event-render

  # Hand a conversation from one agent to another
  agent-pipe claude --history-file chat.json --save-history -p 'Plan the change'
  agent-pipe codex --history-file chat.json -p 'Review that plan'";

/// Run Codex, Claude Code, Gemini or an ACP agent as one event stream
#[derive(clap::Parser, Debug)]
#[command(name = crate::TOOL, version, after_help = EXAMPLES)]
pub struct Flags {
    /// The agent, or `acp` for any that speaks the Agent Client Protocol
    #[arg(value_name = "codex|claude|gemini|acp", hide_possible_values = true)]
    pub agent: Agent,

    /// Run this in place of the agent's usual program; `acp` needs one
    #[arg(last = true)]
    pub command: Vec<OsString>,

    /// Send TEXT, followed by any piped stdin, and show the turn as text
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Input")]
    pub print: Option<String>,

    /// With -p, leave stdin unread
    #[arg(short, long, requires = "print", help_heading = "Input")]
    pub no_stdin: bool,

    /// Take the prompt from FILE; several are joined
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub prompt_file: Vec<PathBuf>,

    /// Read stdin as one prompt or as control lines, whatever its first line is
    #[arg(long, value_name = "text|jsonl", hide_possible_values = true, help_heading = "Input")]
    pub input: Option<InputFormat>,

    /// Let the agent act on a leading / and on @file in a prompt
    #[arg(long, help_heading = "Input")]
    pub expand: bool,

    /// Succeed even if there is no prompt
    #[arg(long, help_heading = "Input")]
    pub allow_empty: bool,

    /// Append the events to FILE
    #[arg(long, value_name = "FILE", help_heading = "Harness mode")]
    pub log_file: Option<PathBuf>,

    /// Make the agent ask, and read the verdicts from FIFO
    #[arg(long, value_name = "FIFO", help_heading = "Harness mode")]
    pub response_fifo: Option<PathBuf>,

    /// Serve control lines until stdin ends
    #[arg(long, help_heading = "Harness mode")]
    pub persistent: bool,

    /// Deny a request that has had no verdict for this long
    #[arg(long, value_name = "DURATION", help_heading = "Harness mode")]
    pub ask_timeout: Option<TimeLimit>,

    /// Allow whatever the agent asks, except what a hard stop denies
    #[arg(long, help_heading = "Permissions")]
    pub skip_permissions: bool,

    /// Always deny what RULE matches, such as 'run:git push *'
    #[arg(long, value_name = "RULE", help_heading = "Permissions")]
    pub hard_stop: Vec<String>,

    /// Always deny what the hard-stop list of this policy file matches
    #[arg(long, value_name = "FILE", help_heading = "Permissions")]
    pub hard_stop_file: Vec<PathBuf>,

    /// Codex's sandbox: read-only, workspace-write or danger-full-access
    #[arg(
        long,
        value_name = "MODE",
        value_parser = ["read-only", "workspace-write", "danger-full-access"],
        hide_possible_values = true,
        help_heading = "Permissions"
    )]
    pub sandbox: Option<String>,

    /// Load the working directory's own hooks, servers and permission rules
    #[arg(long, help_heading = "Permissions")]
    pub trust_workspace: bool,

    /// Continue the agent's own session
    #[arg(long, value_name = "SESSION", help_heading = "Conversation")]
    pub resume: Option<String>,

    /// Start from this JSON array of OpenAI chat messages
    #[arg(long, value_name = "FILE", help_heading = "Conversation")]
    pub history_file: Option<PathBuf>,

    /// Add each completed turn to the history file, as --persistent does
    #[arg(long, requires = "history_file", help_heading = "Conversation")]
    pub save_history: bool,

    /// The model, by the agent's name for it
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,

    /// The agent's working directory
    #[arg(short = 'C', value_name = "DIR")]
    pub directory: Option<PathBuf>,

    /// Stop a turn that takes longer than this
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<TimeLimit>,

    /// Stop a turn in which the agent is silent for this long
    #[arg(long, value_name = "DURATION")]
    pub idle_timeout: Option<TimeLimit>,

    /// Append every frame to and from the agent to FILE
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    #[command(flatten)]
    pub child: ChildFlags,

    #[command(flatten)]
    pub limit: RecordLimit,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    Text,
    Jsonl,
}
