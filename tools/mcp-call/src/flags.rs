//! The command line, as it is typed.

use std::ffi::OsString;
use std::path::PathBuf;

use hf_base::flags::TimeLimit;
use hf_child::ChildFlags;
use hf_engine::WireFlags;
use hf_engine::mcp::Revision;
use hf_held::Name;

/// Our name, in messages and handshakes.
pub const TOOL: &str = "mcp-call";

const EXAMPLES: &str = r#"Examples:
  # List a server's tools, and call one
  mcp-call -- mcp-server-everything
  mcp-call get-sum a=1 b=2 -- mcp-server-everything

  # Keep the server running between calls
  rpc-pipe open fs --dialect mcp -- mcp-server-filesystem .
  mcp-call --held fs write_file path=notes.txt content@draft.txt
  mcp-call --held fs read_multiple_files paths:='["a.txt","b.txt"]'

  # Use a server of the project's .mcp.json, and keep its images
  mcp-call --server browser --save shots take_screenshot"#;

/// Call one tool of an MCP server, or list its tools
///
/// The server is -- COMMAND, --held NAME or --server NAME.
#[derive(clap::Parser)]
#[command(name = "mcp-call", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
pub struct Flags {
    /// The tool to call; without it, every tool is listed
    pub tool: Option<String>,

    /// name=TEXT, typed as the tool's schema says; name:=JSON; or name@FILE
    #[arg(value_name = "ARG")]
    pub arguments: Vec<String>,

    /// Use the server that `rpc-pipe open NAME --dialect mcp` holds
    #[arg(long, value_name = "NAME", conflicts_with_all = ["server", "command", "protocol", "stderr", "grace"])]
    pub held: Option<Name>,

    /// Start the server of this name in the configuration
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    pub server: Option<String>,

    /// The configuration for --server [default: .mcp.json]
    #[arg(long, value_name = "FILE", requires = "server")]
    pub config: Option<PathBuf>,

    /// Print the whole result, or each tool's definition, as JSON
    #[arg(long)]
    pub json: bool,

    /// Write images and other binary parts to files in DIR
    #[arg(long, value_name = "DIR", requires = "tool")]
    pub save: Option<PathBuf>,

    /// Speak only this revision, such as 2026-07-28
    #[arg(long, value_name = "REVISION")]
    pub protocol: Option<Revision>,

    /// Show progress on stderr, and let it restart --timeout
    #[arg(long)]
    pub progress: bool,

    /// Time for the whole run
    #[arg(long, value_name = "DURATION")]
    pub deadline: Option<TimeLimit>,

    #[command(flatten)]
    pub wire: WireFlags,

    #[command(flatten)]
    pub child: ChildFlags,

    /// The server, run without a shell
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}
