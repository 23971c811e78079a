//! The command line, as it is typed.

use std::ffi::OsString;

use clap::{Args, Parser, Subcommand};
use hf_base::flags::{RecordLimit, Size, TimeLimit};
use hf_base::{Failure, Result};
use hf_child::{ChildFlags, Launch};
use hf_engine::mcp::Revision;
use hf_engine::{Dialect, Server, StepFlags, WireFlags};
use hf_held::Name;

/// Our name, in messages, failure records and handshakes.
pub const TOOL: &str = "rpc-pipe";

const EXAMPLES: &str = r#"Examples:
  # Call one tool of an MCP server
  echo 'tools/call {"name":"echo","arguments":{"message":"hi"}}' |
    rpc-pipe --dialect mcp -- mcp-server-everything

  # Use one reply in the next request
  rpc-pipe --dialect codex --notifications --until turn/completed -- codex app-server <<'STEPS'
  t = thread/start {}
  turn/start {"threadId":{"@get":".t.result.thread.id"},"input":[{"type":"text","text":"Hi"}]}
  STEPS

  # Keep a server, and its handles, across shells
  rpc-pipe open ui -- macos-harness serve --app com.apple.TextEdit
  rpc-pipe call ui observe '{"scope":{"app":"com.apple.TextEdit"}}'
  rpc-pipe stop ui"#;

/// Send requests to one child process and print its replies
///
/// Each line of stdin is a step: a JSON object, [NAME =] METHOD [JSON], or ! METHOD [JSON].
#[derive(Parser)]
#[command(name = "rpc-pipe", version, long_about = None, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(disable_help_subcommand = true, subcommand_value_name = "VERB", max_term_width = 100)]
#[command(subcommand_help_heading = "Held processes")]
pub struct Flags {
    #[command(subcommand)]
    pub verb: Option<HeldVerb>,

    #[command(flatten)]
    pub filter: FilterFlags,
}

/// With no verb: one child for one run.
#[derive(Args)]
pub struct FilterFlags {
    #[command(flatten)]
    pub server: ServerFlags,

    #[command(flatten)]
    pub steps: StepFlags,

    #[command(flatten)]
    pub wire: WireFlags,
}

/// What to start.
#[derive(Args)]
pub struct ServerFlags {
    /// The protocol: harness, jsonrpc, mcp, lsp or codex; for open, also none
    #[arg(long, value_name = "NAME", default_value = "harness", hide_possible_values = true)]
    pub dialect: Dialect,

    /// MCP: speak only this revision, such as 2026-07-28
    #[arg(long, value_name = "REVISION")]
    pub protocol: Option<Revision>,

    /// Print the reply to the built-in handshake
    #[arg(long)]
    pub show_handshake: bool,

    #[command(flatten)]
    pub child: ChildFlags,

    /// The server, run without a shell
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

/// What to do with a held process.
#[derive(Subcommand)]
pub enum HeldVerb {
    /// Start COMMAND and hold it under NAME
    Open(OpenFlags),
    /// Send one step, or the steps on stdin, to a held process
    Call(CallFlags),
    /// Pass the lines of stdin to a process held with --dialect none
    Write(WriteFlags),
    /// Print one page of a held process's output
    Read(ReadFlags),
    /// Print the first line of its output that contains some text
    Watch(WatchFlags),
    /// Wait until a held process ends, and print how
    Wait {
        /// The held process
        name: Name,

        /// Give up after this long, and leave it running
        #[arg(long, value_name = "DURATION")]
        timeout: Option<TimeLimit>,
    },
    /// End a held process, and free its name
    Stop {
        /// The held process
        name: Name,
    },
    /// Print one line for each held process
    List,
}

/// For `open`.
#[derive(Args)]
pub struct OpenFlags {
    /// Letters, digits, dots, dashes and underscores
    pub name: Name,

    /// End it after this long without a caller
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    pub ttl: TimeLimit,

    /// How much of its newest output to keep for read and watch
    #[arg(long, value_name = "SIZE", default_value = "1MiB")]
    pub keep: Size,

    #[command(flatten)]
    pub server: ServerFlags,

    #[command(flatten)]
    pub wire: WireFlags,
}

/// For `call`.
#[derive(Args)]
pub struct CallFlags {
    /// The held process
    pub name: Name,

    /// The one step's method, or '!METHOD' to notify; without it, the steps are read from stdin
    pub method: Option<String>,

    /// Its arguments
    pub json: Option<String>,

    #[command(flatten)]
    pub steps: StepFlags,

    #[command(flatten)]
    pub wire: WireFlags,
}

/// For `write`.
#[derive(Args)]
pub struct WriteFlags {
    /// The held process
    pub name: Name,

    /// Close its stdin afterwards
    #[arg(long)]
    pub close: bool,

    /// Give up after this long; some lines may have been passed on
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<TimeLimit>,

    /// Accept input that has no line
    #[arg(long)]
    pub allow_empty: bool,

    #[command(flatten)]
    pub limit: RecordLimit,
}

/// For `read`.
#[derive(Args)]
pub struct ReadFlags {
    /// The held process
    pub name: Name,

    /// Start at this byte of its output, such as the last page's next
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub offset: u64,

    /// The most text to put on the page
    #[arg(long, value_name = "SIZE", default_value = "64KiB")]
    pub max: Size,

    /// If there is nothing yet, wait this long for it
    #[arg(long, value_name = "DURATION")]
    pub wait: Option<TimeLimit>,
}

/// For `watch`.
#[derive(Args)]
pub struct WatchFlags {
    /// The held process
    pub name: Name,

    /// The text to look for, case and all
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub literal: String,

    /// Start at this byte of its output, such as the last match's next
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub offset: u64,

    /// Give up after this long, and leave it running
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<TimeLimit>,
}

impl ServerFlags {
    /// Refuses the flags that the dialect has no use for.
    pub fn check(&self) -> Result<()> {
        if self.show_handshake && !self.dialect.has_handshake() {
            let cause = format_args!("the {} dialect has no handshake", self.dialect);
            return Err(Failure::usage(cause).at("--show-handshake"));
        }
        self.dialect.check_mcp(&[("--protocol", self.protocol.is_some())])
    }

    /// Starts COMMAND.
    pub fn start(&self, wire: &WireFlags) -> Result<Server> {
        let launch = Launch::new(&self.command, self.child)?;
        Server::start(TOOL, launch, self.dialect, self.protocol.clone(), wire)
    }
}
