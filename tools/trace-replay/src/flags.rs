//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;

use hf_base::flags::{RecordLimit, TimeLimit};

const EXAMPLES: &str = "\
Examples:
  # Record once, with a model
  fifo-verdict --policy p.toml -- agent-pipe claude --trace run.trace --prompt 'Fix it'

  # Try the policy and the pipeline again, with no model and no key
  fifo-verdict --policy p.toml -- agent-pipe claude --prompt 'Fix it' -- trace-replay run.trace

  # Stand in for an MCP server
  echo tools/list | rpc-pipe --dialect mcp -- trace-replay server.trace";

/// Play the child's side of a trace, in the place of a server or an agent
#[derive(clap::Parser)]
#[command(name = "trace-replay", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(override_usage = "trace-replay [OPTIONS] TRACE [WORD...]")]
pub struct Flags {
    /// A file that --trace wrote, and then the words that were meant for the real program
    #[arg(required = true, trailing_var_arg = true, value_name = "TRACE")]
    words: Vec<OsString>,

    /// Which run to play, from 1, where several were appended to TRACE
    #[arg(long, value_name = "N")]
    pub run: Option<NonZeroUsize>,

    /// Give up on a frame that the trace has in the middle of a turn or a call
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    pub timeout: TimeLimit,

    #[command(flatten)]
    pub limit: RecordLimit,
}

impl Flags {
    /// The trace's file.
    pub fn trace(&self) -> &Path {
        self.words.first().map_or(Path::new(""), Path::new)
    }

    /// Whether the caller only asks for the program's version.
    pub fn asks_for_version(&self) -> bool {
        self.words.last().is_some_and(|word| word == "--version")
    }

    /// The value that the words give to a flag of the real program.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let mut words = self.words.iter().skip(1).filter_map(|word| word.to_str());
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((name, value)) if name == flag => return Some(value),
                None if word == flag => return words.next(),
                _ => {}
            }
        }
        None
    }
}
