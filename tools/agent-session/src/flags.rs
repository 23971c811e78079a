//! The command line, as typed.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_child::ChildFlags;
use hf_gate::GateFlags;
use hf_held::Name;

/// The tool's name, in messages and failure records.
pub const TOOL: &str = "agent-session";

const EXAMPLES: &str = "\
Examples:
  # Keep an agent in the background, and talk to it from any shell
  agent-session start fix --preset edit -- agent-pipe claude
  agent-session send fix 'Fix the failing test' | event-render

  # Status 75 means that it asks: look, answer, and go on waiting
  agent-session status fix
  agent-session approve fix ID && agent-session wait fix | result-validate --turn

  # A conversation at the terminal
  agent-session chat --preset edit -- agent-pipe codex

  # Any agent in any editor that speaks ACP, under one policy
  agent-session serve --policy policy.toml -- agent-pipe claude";

const START_EXAMPLES: &str = "\
Examples:
  agent-session start fix --preset edit --allow 'run:cargo test *' -- agent-pipe codex
  agent-session start fix --preset work -- agent-pipe claude --resume SESSION";

const SEND_EXAMPLES: &str = "\
Examples:
  agent-session send fix 'Fix the failing test' | event-render
  git diff | agent-session send review --no-wait
  agent-session send fix --steer 'Leave the tests alone'";

/// Host an agent in the background, at a terminal or behind ACP
#[derive(clap::Parser)]
#[command(name = TOOL, version, after_help = EXAMPLES, max_term_width = 100)]
#[command(disable_help_subcommand = true, arg_required_else_help = false)]
#[command(subcommand_value_name = "VERB", subcommand_help_heading = "Verbs")]
pub struct Flags {
    #[command(subcommand)]
    pub verb: Verb,
}

/// What to do.
#[derive(clap::Subcommand)]
pub enum Verb {
    /// Start AGENT in the background, and return once it can take a prompt
    #[command(after_help = START_EXAMPLES)]
    #[command(override_usage = "agent-session start NAME [OPTIONS] -- AGENT...")]
    Start(Box<StartFlags>),
    #[command(flatten)]
    Named(NamedVerb),
    /// Talk at the terminal, with a held agent or a new one
    #[command(
        override_usage = "agent-session chat NAME\n       agent-session chat [OPTIONS] -- AGENT..."
    )]
    Chat(Box<ChatFlags>),
    /// Speak the Agent Client Protocol, with one AGENT for each session
    #[command(override_usage = "agent-session serve [OPTIONS] -- AGENT...")]
    Serve(Box<ServeFlags>),
}

/// The verbs that talk to an agent which has been started.
#[derive(clap::Subcommand)]
pub enum NamedVerb {
    /// Queue a prompt, wait, and print its turn as an event stream
    #[command(after_help = SEND_EXAMPLES)]
    Send(SendFlags),
    /// Wait for a turn, and print it as an event stream
    Wait {
        /// The agent's name
        name: Name,
        /// The turn [default: the newest]
        #[arg(long, value_name = "N")]
        turn: Option<NonZeroU64>,
        /// Stop waiting after this long; the turn goes on
        #[arg(long, value_name = "DURATION")]
        timeout: Option<TimeLimit>,
    },
    /// Print a JSON line for NAME, or for every agent
    Status {
        /// The agent's name
        name: Option<Name>,
    },
    /// Allow one open request
    Approve {
        /// The agent's name
        name: Name,
        /// The request, as `send`, `wait` or `status` named it
        id: String,
    },
    /// Refuse one open request
    Deny {
        /// The agent's name
        name: Name,
        /// The request, as `send`, `wait` or `status` named it
        id: String,
        /// Why, for the model and the audit file
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Print all its events
    Log {
        /// The agent's name
        name: Name,
        /// Go on until the agent ends
        #[arg(short, long)]
        follow: bool,
    },
    /// End the running turn
    Interrupt {
        /// The agent's name
        name: Name,
    },
    /// End the agent, and free the name
    Stop {
        /// The agent's name
        name: Name,
    },
}

/// The agent, and the rules that it runs under.
#[derive(clap::Args)]
// AGENT has an agent of its own to end first, and under confinement a search to finish.
#[command(mut_arg("grace", |grace| grace.default_value("10s")))]
pub struct AgentFlags {
    /// The agent to run in harness mode, such as `agent-pipe codex`
    #[arg(last = true, value_name = "AGENT")]
    pub words: Vec<OsString>,

    #[command(flatten)]
    pub gate: GateFlags,

    #[command(flatten)]
    pub child: ChildFlags,

    #[command(flatten)]
    pub limit: RecordLimit,
}

/// The flags of `start`.
#[derive(clap::Args)]
pub struct StartFlags {
    /// What to call it: letters, digits, dots, dashes and underscores
    pub name: Name,

    /// End it once it has been idle for this long; 0 is never
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    pub ttl: TimeLimit,

    #[command(flatten)]
    pub agent: AgentFlags,
}

/// The flags of `send`.
#[derive(clap::Args)]
pub struct SendFlags {
    /// The agent's name
    pub name: Name,

    /// The prompt [default: stdin]
    pub text: Option<String>,

    /// Print the number of its turn, and return at once
    #[arg(long)]
    pub no_wait: bool,

    /// Redirect the running turn in place of queueing another
    #[arg(long)]
    pub steer: bool,

    /// Stop waiting after this long; the turn goes on
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<TimeLimit>,
}

/// The flags of `chat`.
#[derive(clap::Args)]
pub struct ChatFlags {
    /// A held agent, whose rules were set when it was started
    #[arg(exclusive = true, required_unless_present = "words")]
    pub name: Option<Name>,

    #[command(flatten)]
    pub agent: AgentFlags,
}

/// The flags of `serve`.
#[derive(clap::Args)]
pub struct ServeFlags {
    /// Listen on a Unix socket that only this user can reach, in place of stdio
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,

    #[command(flatten)]
    pub agent: AgentFlags,
}
