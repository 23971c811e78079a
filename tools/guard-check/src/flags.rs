//! The command line, as it is typed.

use std::ffi::OsString;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_child::ChildFlags;
use hf_query::CheckFlags;

const EXAMPLES: &str = r#"Examples:
  # Click Save, trying again while the handle is stale, and wait until "Saved" shows
  guard-check -q --retry-stale 3 --exec -- rpc-pipe call ui --arg label Save < click.steps
  guard-check -q --wait 5s --arg label Saved --require '.candidates[?@.label==:label]' \
    --exec -- rpc-pipe call ui observe '{"scope":{"app":"com.apple.TextEdit"}}'

  # Branch on a receipt from the browser CLI, which itself exits 0
  guard-check -q --exec -- browser-harness-js --no-auto-allow < act.js
  case $? in 0) echo done ;; 3) echo observe again ;; *) echo stop ;; esac

  # List the breaches of the guards in a recorded run
  guard-check --audit trace.jsonl"#;

/// Turn guarded-harness receipts into a status to branch on
///
/// Exits with 0 for executed, 3 for stale, 4 for blocked and 5 for an unknown outcome.
/// The checks test the last observation, which must follow the last receipt.
#[derive(clap::Parser)]
#[command(name = "guard-check", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
pub struct Flags {
    /// Receipts, replies, pairs or a trace [default: stdin]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    #[command(flatten)]
    pub checks: CheckFlags,

    /// Run COMMAND, and judge its output and its end
    #[arg(long, requires = "command", conflicts_with_all = ["files", "audit", "allow_empty"])]
    pub exec: bool,

    /// Run COMMAND again after status 3, up to N times
    #[arg(
        long,
        value_name = "N",
        default_value_t = 0,
        hide_default_value = true,
        requires = "exec"
    )]
    pub retry_stale: u32,

    /// Run a COMMAND that only observes again, until the checks hold
    #[arg(long, value_name = "DURATION", requires = "exec")]
    pub wait: Option<TimeLimit>,

    /// Write nothing to stdout
    #[arg(short, long)]
    pub quiet: bool,

    /// Read on after a failure, and exit with the worst
    #[arg(long)]
    pub keep_going: bool,

    /// Print each breach of the guards in a whole trace, or in pairs
    #[arg(long, conflicts_with = "keep_going")]
    pub audit: bool,

    /// Accept input with no receipt, observation or reply
    #[arg(long)]
    pub allow_empty: bool,

    #[command(flatten)]
    pub limit: RecordLimit,

    #[command(flatten)]
    pub child: ChildFlags,

    /// With --exec, the command, run without a shell; without, more FILEs
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}
