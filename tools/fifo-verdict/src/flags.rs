//! The command line, as typed.

use std::ffi::OsString;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_child::ChildFlags;

const USAGE: &str = "\
fifo-verdict [OPTIONS] -- AGENT...
       fifo-verdict [OPTIONS] --response-fifo FIFO [--log-file FILE]
       fifo-verdict [OPTIONS] --explain KIND:TEXT | --dry-run | --print-policy";

const EXAMPLES: &str = "\
Examples:
  # Let an agent edit the workspace and run the tests, and keep a record
  echo 'Fix the failing test' |
    fifo-verdict --preset edit --allow 'run:cargo test *' --audit-file audit.jsonl -- \\
    agent-pipe codex | event-render

  # Be asked, on the terminal, about commits
  echo 'Commit this' |
    fifo-verdict --preset edit --ask 'run:git commit *' -- agent-pipe claude | event-render

  # See why a command would be refused
  fifo-verdict --allow 'run:make *' --explain 'run:make > build.log'

  # Try a policy on a recorded run
  fifo-verdict --policy policy.toml --dry-run < run.log";

/// Answer an agent's permission requests from a policy
#[derive(clap::Parser)]
#[command(name = "fifo-verdict", version, override_usage = USAGE, after_help = EXAMPLES)]
#[command(max_term_width = 100)]
#[command(group = clap::ArgGroup::new("form").args(["agent", "response_fifo", "explain", "dry_run"]))]
pub struct Flags {
    /// The agent to run in harness mode, such as `agent-pipe codex`
    #[arg(last = true, value_name = "AGENT")]
    pub agent: Vec<OsString>,

    /// Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<String>,

    /// Ask about what RULE matches; this beats --allow
    #[arg(long, value_name = "RULE")]
    pub ask: Vec<String>,

    /// Deny what RULE may match; this beats both
    #[arg(long, value_name = "RULE")]
    pub deny: Vec<String>,

    /// Add the rules of a TOML file
    #[arg(long, value_name = "FILE")]
    pub policy: Vec<PathBuf>,

    /// Add a built-in set of rules
    #[arg(long, value_name = "NAME", value_parser = hf_policy::PRESETS.map(|(name, _)| name))]
    pub preset: Vec<String>,

    /// The workspace that path rules start from [default: the current directory]
    #[arg(short = 'C', value_name = "DIR")]
    pub directory: Option<PathBuf>,

    /// Attach to an agent that reads its verdicts from this FIFO
    #[arg(long, value_name = "FIFO")]
    pub response_fifo: Option<PathBuf>,

    /// Follow this log in place of stdin; with AGENT, keep the log here
    #[arg(long, value_name = "FILE", conflicts_with_all = ["explain", "dry_run"])]
    pub log_file: Option<PathBuf>,

    /// Print the verdict on one request, such as 'run:git push' or write:src/a.rs
    #[arg(long, value_name = "KIND:TEXT")]
    pub explain: Option<String>,

    /// Print the verdict on each request on stdin, and send none
    #[arg(long)]
    pub dry_run: bool,

    /// Print the merged rules as a policy file, and do nothing else
    #[arg(long, conflicts_with = "form")]
    pub print_policy: bool,

    /// Append each verdict to FILE before it is sent
    #[arg(long, value_name = "FILE")]
    pub audit_file: Option<PathBuf>,

    /// Ask CMD in place of the terminal: the request is its stdin, and only status 0 allows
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

    /// Accept an empty stdin
    #[arg(long)]
    pub allow_empty: bool,

    #[command(flatten)]
    pub limit: RecordLimit,

    #[command(flatten)]
    pub child: ChildFlags,
}
