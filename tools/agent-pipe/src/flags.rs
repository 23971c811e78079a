//! The command line, as typed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use hf_base::files;
use hf_base::flags::{RecordLimit, TimeLimit, dollars};
use hf_child::ChildFlags;
use hf_confine::ConfineFlags;
use hf_gate::{HandOver, SandboxOrder};

use crate::adapter::Agent;
use crate::session::Price;

/// The name in messages and in the help.
pub const TOOL: &str = "agent-pipe";

const EXAMPLES: &str = "\
Examples:
  # Ask a question, and read the answer
  agent-pipe claude -p 'What does this repository do?'
  # Review a diff within a budget, and keep only an answer that fits the schema
  git diff | agent-pipe codex --prompt Review --require-stdin --schema review.schema.json \\
    --max-steps 20 | result-validate --turn -o review.json
  # Let an agent run anything, where the kernel holds it to the workspace
  fifo-verdict --preset work -- agent-pipe opencode --prompt 'Fix the failing test' | event-render";

/// The flags that `-h` leaves to `--help`, so that it fits two screens.
const RARE: [&str; 17] = [
    "append_system_prompt_file",
    "input",
    "allow_empty",
    "await_judgement",
    "hard_stop_file",
    "sandbox",
    "session_mode",
    "auth",
    "stderr",
    "grace",
    "max_record",
    "guard",
    "partial",
    "engine",
    "network",
    "keep_env",
    "secret",
];

fn hide_if_rare(flag: clap::Arg) -> clap::Arg {
    match flag.get_help().cloned() {
        Some(help) if RARE.contains(&flag.get_id().as_str()) => {
            flag.long_help(help).hide_short_help(true)
        }
        _ => flag,
    }
}

fn agent_help() -> String {
    let names: Vec<&str> = Agent::ALL.iter().map(|agent| agent.name()).collect();
    format!("One of {}", names.join(", "))
}

/// Run Codex, Claude Code, Gemini, opencode or another agent as one event stream
#[derive(clap::Parser)]
#[command(name = TOOL, version, after_help = EXAMPLES)]
#[command(mut_args = hide_if_rare)]
pub struct Flags {
    #[arg(help = agent_help(), hide_possible_values = true)]
    pub agent: Agent,

    /// Run this in place of the agent's usual program; `acp` needs one
    #[arg(last = true)]
    pub command: Vec<OsString>,

    /// Send TEXT and any piped stdin, and show the turn as text
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Input")]
    pub print: Option<String>,

    /// As -p, in any mode, and write the events
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "print",
        help_heading = "Input"
    )]
    pub prompt: Option<String>,

    /// Leave stdin unread
    #[arg(short, long, help_heading = "Input")]
    pub no_stdin: bool,

    /// Add stdin to the prompt, and fail if it is empty or a failure
    #[arg(long, conflicts_with_all = ["no_stdin", "allow_empty"], help_heading = "Input")]
    pub require_stdin: bool,

    /// Take the prompt from FILE; several are joined
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub prompt_file: Vec<PathBuf>,

    /// Send this PNG, JPEG, GIF or WebP image with the first prompt
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub image: Vec<PathBuf>,

    /// Add TEXT to the system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Input")]
    pub append_system_prompt: Vec<String>,

    /// Add the text of FILE to the system prompt
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub append_system_prompt_file: Vec<PathBuf>,

    /// Read stdin as one prompt or as control lines, whatever its first line is
    #[arg(long, value_name = "text|jsonl", hide_possible_values = true, help_heading = "Input")]
    pub input: Option<InputFormat>,

    /// Let the agent act on a leading / and on @file in a prompt
    #[arg(long, help_heading = "Input")]
    pub expand: bool,

    /// Succeed even if there is no prompt
    #[arg(long, help_heading = "Input")]
    pub allow_empty: bool,

    /// Stop a turn that takes longer than this
    #[arg(long, value_name = "DURATION", help_heading = "Limits")]
    pub timeout: Option<TimeLimit>,

    /// Stop a turn in which the agent is silent for this long
    #[arg(long, value_name = "DURATION", help_heading = "Limits")]
    pub idle_timeout: Option<TimeLimit>,

    /// Time for the whole run, the wait for stdin included
    #[arg(long, value_name = "DURATION", help_heading = "Limits")]
    pub deadline: Option<TimeLimit>,

    /// Fail when the run goes past N tool calls
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_steps: Option<u64>,

    /// Fail when the run has used N tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Limits")]
    pub max_total_tokens: Option<u64>,

    /// Fail when the run has cost this much
    #[arg(long, value_name = "USD", value_parser = dollars, help_heading = "Limits")]
    pub max_cost: Option<f64>,

    /// Dollars for a million tokens, if the agent reports no cost
    #[arg(long, value_name = "IN,CACHED,OUT", help_heading = "Limits")]
    pub price: Option<Price>,

    /// Append the events to FILE
    #[arg(long, value_name = "FILE", help_heading = "Harness mode")]
    pub log_file: Option<PathBuf>,

    /// Make the agent ask, and read the verdicts from FIFO
    #[arg(long, value_name = "FIFO", help_heading = "Harness mode")]
    pub response_fifo: Option<PathBuf>,

    /// Serve control lines until stdin ends
    #[arg(long, overrides_with = "persistent", help_heading = "Harness mode")]
    pub persistent: bool,

    /// Deny a request that has had no verdict for this long
    #[arg(long, value_name = "DURATION", help_heading = "Harness mode")]
    pub ask_timeout: Option<TimeLimit>,

    /// Finish no turn before the FIFO has a verdict on each call that ran unasked
    #[arg(long, help_heading = "Harness mode")]
    pub await_judgement: bool,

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

    /// Load the working directory's own hooks, servers and rules
    #[arg(long, help_heading = "Permissions")]
    pub trust_workspace: bool,

    /// Continue the agent's own session
    #[arg(long, value_name = "SESSION", help_heading = "Conversation")]
    pub resume: Option<String>,

    /// Start from this JSON file of OpenAI chat messages
    #[arg(long, value_name = "FILE", help_heading = "Conversation")]
    pub history_file: Option<PathBuf>,

    /// Add each completed turn to the history file
    #[arg(long, requires = "history_file", help_heading = "Conversation")]
    pub save_history: bool,

    /// The model, by the agent's name for it
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,

    /// The agent's working directory
    #[arg(short = 'C', value_name = "DIR")]
    pub directory: Option<PathBuf>,

    /// Another folder that the agent may work in
    #[arg(long, value_name = "DIR")]
    pub add_dir: Vec<PathBuf>,

    /// Reasoning effort: low, medium, high or the agent's own word
    #[arg(long, value_name = "LEVEL", value_parser = NonEmptyStringValueParser::new())]
    pub effort: Option<String>,

    /// Give the agent the servers of this {"mcpServers":{...}} file
    #[arg(long, value_name = "FILE")]
    pub mcp_config: Vec<PathBuf>,

    /// The answer must fit this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,

    /// How often to put a misfit back to the agent
    #[arg(long, value_name = "N", default_value = "2", requires = "schema")]
    pub schema_retries: u32,

    /// Set this ACP session mode
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub session_mode: Option<String>,

    /// Authenticate with this ACP method
    #[arg(long, value_name = "METHOD", value_parser = NonEmptyStringValueParser::new())]
    pub auth: Option<String>,

    /// Also append the events to FILE
    #[arg(long, value_name = "FILE")]
    pub events: Option<PathBuf>,

    /// Append every frame to and from the agent to FILE
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    #[command(flatten)]
    pub child: ChildFlags,

    #[command(flatten)]
    pub limit: RecordLimit,

    /// Start the agent inside the sandbox of this policy
    #[arg(long, value_name = "FILE", help_heading = "Permissions")]
    pub confine_policy: Option<PathBuf>,

    /// Keep a confined agent from writing FILE
    #[arg(long, value_name = "FILE", help_heading = "Permissions")]
    pub guard: Vec<PathBuf>,

    #[command(flatten, next_help_heading = "Permissions")]
    pub confine: ConfineFlags,

    /// The FIFO of the gate that started this run
    #[arg(long, value_name = "FIFO", hide = true)]
    pub gate: Option<PathBuf>,

    /// What that gate has handed over.
    #[arg(skip)]
    pub hand_over: Option<HandOver>,
}

impl Flags {
    /// The text of `-p` or `--prompt`.
    pub fn prompt_text(&self) -> Option<&String> {
        self.print.as_ref().or(self.prompt.as_ref())
    }

    /// Whether a flag gives a prompt.
    pub fn has_prompt(&self) -> bool {
        self.prompt_text().is_some() || !self.prompt_file.is_empty()
    }

    /// Whether there is a `--prompt-file -`.
    pub fn has_stdin_as_prompt_file(&self) -> bool {
        self.prompt_file.iter().any(|path| files::is_dash(path))
    }

    /// Whether a flag says that stdin is control lines.
    pub fn reads_controls(&self) -> bool {
        self.persistent || self.input == Some(InputFormat::Jsonl)
    }

    /// The sandbox that a gate has asked for.
    pub fn sandbox_order(&self) -> Option<&SandboxOrder> {
        self.hand_over.as_ref()?.sandbox.as_ref()
    }

    /// Whether the user gave a hard stop.
    pub fn has_hard_stops(&self) -> bool {
        !self.hard_stop.is_empty() || !self.hard_stop_file.is_empty()
    }

    /// The files that the run writes or listens to, and what each is.
    pub fn own_files(&self) -> impl Iterator<Item = (&Path, &'static str)> {
        let named = [
            (&self.log_file, "the run's log"),
            (&self.response_fifo, "the run's response FIFO"),
            (&self.trace, "the run's trace"),
            (&self.history_file, "the run's history"),
            (&self.events, "the run's events"),
        ];
        let named = named.into_iter().filter_map(|(path, what)| Some((path.as_deref()?, what)));
        named.filter(|(path, _)| !files::is_dash(path))
    }
}

/// What stdin holds.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    Text,
    Jsonl,
}
