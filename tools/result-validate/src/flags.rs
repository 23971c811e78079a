//! The command line, as it is typed.

use std::ffi::OsString;
use std::path::PathBuf;

use hf_base::flags::{RecordLimit, Size, TimeLimit};
use hf_child::ChildFlags;
use hf_query::CheckFlags;

const EXAMPLES: &str = "Examples:
  # One value from a CLI that exits 0 whatever happened
  result-validate --timeout 15s --get .title -- browser-harness-js --no-auto-allow < observe.js

  # Write an agent's answer only if the turn completed and the answer fits the schema
  agent-pipe claude < prompt.txt | result-validate --turn --schema review.schema.json -o review.json

  # The text of an MCP tool's reply, unless it says isError
  rpc-pipe --dialect mcp -- server < call.txt | result-validate --reply --get '.content[0].text'

  # Turn a typed decision into one of your own words
  result-validate --choose .answers.next --among stop,look --min-confidence 0.8 --otherwise ask";

/// How the input is cut into values.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Jsonl,
    Text,
}

/// Print stdin, or a command's output, only if it is sound
#[derive(clap::Parser)]
#[command(name = "result-validate", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Flags {
    /// The program whose output is checked; it gets stdin
    #[arg(last = true)]
    pub command: Vec<OsString>,

    /// One JSON value (the default), one on each line, or any text
    #[arg(long, value_name = "json|jsonl|text", hide_possible_values = true)]
    pub format: Option<Format>,

    /// It is an RPC reply that must be a success; go on with its result
    #[arg(long)]
    pub reply: bool,

    /// It is agent events that must end well; go on with the last turn's text
    #[arg(long, conflicts_with = "reply")]
    pub turn: bool,

    /// It must fit this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,

    #[command(flatten)]
    pub checks: CheckFlags,

    /// Print the one value that QUERY selects, a string without quotes
    #[arg(long, value_name = "QUERY")]
    pub get: Option<String>,

    /// Replace what QUERY selects with "[redacted]"
    #[arg(long, value_name = "QUERY")]
    pub redact: Vec<String>,

    /// Print the word of --among that the answer at QUERY stands for
    #[arg(long, value_name = "QUERY", requires = "among", conflicts_with_all = ["get", "redact"])]
    pub choose: Option<String>,

    /// The words to choose from
    #[arg(long, value_name = "a,b,c", value_delimiter = ',', requires = "choose")]
    pub among: Vec<String>,

    /// The answer's confidence must be at least X, from 0 to 1
    #[arg(long, value_name = "X", requires = "choose")]
    pub min_confidence: Option<f64>,

    /// Print WORD, and succeed, if the confidence is too low
    #[arg(long, value_name = "WORD", requires = "min_confidence")]
    pub otherwise: Option<String>,

    /// Replace FILE by rename, and only on success
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Give up after this long, and end COMMAND's own process
    #[arg(long, value_name = "DURATION", default_value = "0", hide_default_value = true)]
    pub timeout: TimeLimit,

    /// Accept empty input, unless a check or a query needs a value
    #[arg(long)]
    pub allow_empty: bool,

    /// Refuse a result larger than this
    #[arg(long, value_name = "SIZE", default_value = "16MiB")]
    pub max_size: Size,

    #[command(flatten)]
    pub limit: RecordLimit,

    #[command(flatten)]
    pub child: ChildFlags,
}
