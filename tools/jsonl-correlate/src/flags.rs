//! The command line, as it is typed.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_base::{Code, Failure};
use hf_query::Query;

const EXAMPLES: &str = r#"Examples:
  # One line for each request of a recorded run
  jsonl-correlate trace.jsonl

  # Pair a file of requests with what a server says to them
  server < requests.jsonl | jsonl-correlate --requests requests.jsonl --ordered

  # Wait for one reply in a growing log
  tail -n +1 -f server.log | jsonl-correlate --id 7 --timeout 30s

  # Find a reply in pages of output; 75 means read on
  rpc-pipe read ui --offset 0 | jsonl-correlate --pages --id 7

  # Pair Claude Code's tool calls with their results
  jsonl-correlate --request-key '.message.content[?@.type=="tool_use"].id' \
    --response-key '.message.content[*].tool_use_id' stream.jsonl"#;

/// Pair each request in a mixed stream with its reply
#[derive(clap::Parser)]
#[command(name = "jsonl-correlate", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Flags {
    /// Frames, trace records or pages [default: stdin]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// The requests are in FILE, and the replies on the input
    #[arg(long, value_name = "FILE")]
    pub requests: Option<PathBuf>,

    /// Print in the order of the requests, not of the replies
    #[arg(long)]
    pub ordered: bool,

    /// Print only this reply, and exit with its status; '"7"' is a string
    #[arg(long, allow_negative_numbers = true)]
    #[arg(conflicts_with_all = ["requests", "ordered", "max_open", "allow_empty"])]
    pub id: Option<String>,

    /// The input is pages from rpc-pipe read or Fabric's sessions.read
    #[arg(long)]
    pub pages: bool,

    /// For another protocol: selects the ids that a record asks under
    #[arg(long, value_name = "QUERY", requires = "response_key")]
    pub request_key: Option<Query>,

    /// For another protocol: selects the ids that a record answers
    #[arg(long, value_name = "QUERY", requires = "request_key")]
    pub response_key: Option<Query>,

    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "0", hide_default_value = true)]
    pub timeout: TimeLimit,

    /// Skip lines that are not JSON objects
    #[arg(long)]
    pub skip_invalid: bool,

    /// Accept input with no request or reply
    #[arg(long)]
    pub allow_empty: bool,

    /// Refuse to hold more requests than this at once
    #[arg(long, value_name = "N", default_value = "100000")]
    pub max_open: NonZeroUsize,

    #[command(flatten)]
    pub limit: RecordLimit,
}

impl Flags {
    /// Whether `--skip-invalid` covers `failure`. A limit is never skipped: the line past it may have no end.
    pub fn skips(&self, failure: &Failure) -> bool {
        self.skip_invalid && failure.code == Code::BadData
    }

    /// The queries for a request's ids and for a response's.
    pub fn keys(&self) -> Option<(&Query, &Query)> {
        self.request_key.as_ref().zip(self.response_key.as_ref())
    }
}
