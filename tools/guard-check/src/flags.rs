//! The command line, as it is typed.

use std::path::PathBuf;

use hf_base::flags::RecordLimit;
use hf_query::CheckFlags;

const EXAMPLES: &str = r#"Examples:
  # Succeed only if every step did, and the window then shows "Saved"
  rpc-pipe -- macos-harness serve --app com.apple.TextEdit < steps |
    guard-check --require '.candidates[?@.label=="Saved"]'

  # Branch on a receipt from the browser CLI, which itself exits 0
  browser-harness-js --no-auto-allow < act.js | guard-check -q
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
}
