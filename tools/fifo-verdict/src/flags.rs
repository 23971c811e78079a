//! The command line, as typed.

use std::ffi::OsString;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_child::ChildFlags;
use hf_gate::GateFlags;

const USAGE: &str = "\
fifo-verdict [OPTIONS] -- AGENT...
       fifo-verdict [OPTIONS] --response-fifo FIFO [--log-file FILE]
       fifo-verdict [OPTIONS] --explain KIND:TEXT | --dry-run [FILE]... | --print-policy";

const EXAMPLES: &str = "\
Examples:
  # Let an agent run anything, where the kernel holds it to the workspace
  fifo-verdict --preset work -- agent-pipe codex --prompt 'Fix the failing test' | event-render

  # Let it edit files, ask about commits on the terminal, and keep a record
  fifo-verdict --preset edit --ask 'run:git commit *' --audit-file audit.jsonl -- \\
    agent-pipe claude --prompt 'Commit this' | event-render

  # See why a command would be refused
  fifo-verdict --allow 'run:make *' --explain 'run:make > build.log'

  # Try a policy on recorded runs
  fifo-verdict --policy policy.toml --dry-run run.log audit.jsonl";

/// Answer an agent's permission requests from a policy
#[derive(clap::Parser)]
#[command(name = "fifo-verdict", version, override_usage = USAGE, after_help = EXAMPLES)]
#[command(max_term_width = 100)]
#[command(group = clap::ArgGroup::new("form").args(["agent", "response_fifo", "explain", "dry_run"]))]
pub struct Flags {
    /// Logs or audit files, for --dry-run [default: stdin]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// The agent to run in harness mode, such as `agent-pipe codex`
    #[arg(last = true, value_name = "AGENT")]
    pub agent: Vec<OsString>,

    #[command(flatten)]
    pub gate: GateFlags,

    /// Attach to an agent that reads its verdicts from this FIFO
    #[arg(long, value_name = "FIFO")]
    pub response_fifo: Option<PathBuf>,

    /// Follow this log in place of stdin; with AGENT, keep the log here
    #[arg(long, value_name = "FILE", conflicts_with_all = ["explain", "dry_run"])]
    pub log_file: Option<PathBuf>,

    /// Print the verdict on one request, such as 'run:git push' or write:src/a.rs
    #[arg(long, value_name = "KIND:TEXT")]
    pub explain: Option<String>,

    /// Print the verdict on each recorded request, and send none
    #[arg(long)]
    pub dry_run: bool,

    /// Print the merged rules as a policy file, and do nothing else
    #[arg(long, conflicts_with = "form")]
    pub print_policy: bool,

    /// Ask CMD, not the terminal: the request is its stdin, and only 0 allows
    #[arg(long, value_name = "CMD")]
    pub decider: Option<String>,

    /// Deny what has been asked about for this long
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    pub ask_timeout: TimeLimit,

    /// Exit with status 4 if anything was denied
    #[arg(long)]
    pub fail_on_deny: bool,

    /// Read requests and write verdicts in another program's format
    #[arg(long, value_name = "FILE")]
    pub mapping: Option<PathBuf>,

    /// Accept empty input
    #[arg(long)]
    pub allow_empty: bool,

    #[command(flatten)]
    pub limit: RecordLimit,

    #[command(flatten)]
    pub child: ChildFlags,
}
