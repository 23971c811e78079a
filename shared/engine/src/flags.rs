//! The flags that every user of the engine shares.

use std::path::PathBuf;

use hf_base::flags::{RecordLimit, TimeLimit};
use hf_base::{Failure, Result};

/// For whoever reads the child's frames.
#[derive(clap::Args, Clone)]
pub struct WireFlags {
    /// Time for each reply
    #[arg(long, value_name = "DURATION", default_value = "90s")]
    pub timeout: TimeLimit,

    /// Answer the child's own requests: CMD reads one on stdin and prints the result
    #[arg(long, value_name = "CMD")]
    pub on_request: Option<String>,

    /// Append every frame, in both directions, to FILE
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    #[command(flatten)]
    pub limit: RecordLimit,
}

/// For whoever sends steps.
#[derive(clap::Args, Default)]
pub struct StepFlags {
    /// Let {"@get":".NAME"}, and :NAME in a query, be the string TEXT
    #[arg(long, num_args = 2, value_names = ["NAME", "TEXT"], allow_hyphen_values = true)]
    pub arg: Vec<String>,

    /// As --arg, with the value JSON
    #[arg(long, num_args = 2, value_names = ["NAME", "JSON"], allow_hyphen_values = true)]
    pub argjson: Vec<String>,

    /// As --arg, with the text of FILE
    #[arg(long, num_args = 2, value_names = ["NAME", "FILE"])]
    pub rawfile: Vec<String>,

    /// Keep up to N requests in flight
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=65_536))]
    pub window: u32,

    /// Go on after a reply whose status is not 0, and report the worst
    #[arg(long)]
    pub keep_going: bool,

    /// Fail on output that was skipped or mended, and on a child's failing exit
    #[arg(long)]
    pub strict: bool,

    /// Print notifications too, as they come
    #[arg(long)]
    pub notifications: bool,

    /// After the last reply, read on until this notification
    #[arg(long, value_name = "METHOD")]
    pub until: Option<String>,

    /// MCP: show progress on stderr, and let it restart --timeout
    #[arg(long)]
    pub progress: bool,

    /// MCP: follow a list's nextCursor, and print a reply for each page
    #[arg(long, conflicts_with = "window")]
    pub all_pages: bool,

    /// Accept input that has no step
    #[arg(long)]
    pub allow_empty: bool,

    /// Time for the whole run
    #[arg(long, value_name = "DURATION")]
    pub deadline: Option<TimeLimit>,
}

impl StepFlags {
    /// For a run whose steps are on stdin: refuses a flag that would read that too.
    pub fn check_stdin(&self) -> Result<()> {
        match self.rawfile.as_chunks().0.iter().find(|[_, path]| path == "-") {
            Some([name, _]) => {
                Err(Failure::usage("stdin holds the steps").at(format_args!("--rawfile {name} -")))
            }
            None => Ok(()),
        }
    }
}
