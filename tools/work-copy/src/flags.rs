//! The command line.

use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  # Let an agent try, test its work, and only then take it
  fifo-verdict --preset work --copy try -- agent-pipe codex --prompt 'Fix the test' | event-render
  policy-exec --preset work --copy try -- make test && work-copy apply try

  # Take back what the last run did to this workspace
  work-copy undo

  # See what a failed turn left, and hand it to git
  work-copy list
  work-copy diff run-3fa9c1 --stat
  work-copy branch run-3fa9c1 half-done";

/// List, apply, undo and remove the private copies that confined runs work in
#[derive(clap::Parser)]
#[command(name = "work-copy", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None, disable_help_subcommand = true, arg_required_else_help = false)]
pub struct Flags {
    #[command(subcommand)]
    pub verb: Verb,

    /// The workspace [default: the current directory, or the nearest above it that has copies]
    #[arg(id = "directory", short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Make a copy for later runs with --copy NAME
    New {
        name: String,

        /// Copy this commit and the ignored folders, with no uncommitted work
        #[arg(long, value_name = "REV")]
        from: Option<String>,

        #[command(flatten)]
        rules: hf_policy::RuleFlags,
    },
    /// Print a row for each copy, and the totals
    List {
        /// Only this copy
        name: Option<String>,

        /// The copies of every workspace
        #[arg(long, conflicts_with = "name")]
        all: bool,

        /// Print JSON lines
        #[arg(long)]
        json: bool,
    },
    /// Print a copy's changes, as a patch that git apply takes
    Diff {
        name: String,

        /// Print only the files, and how many lines changed
        #[arg(long)]
        stat: bool,
    },
    /// Bring a copy's changes to the workspace, all or none
    Apply {
        name: String,

        /// Ignored files or folders to bring too, named from the workspace
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Make a new branch of a copy's commits, and one more of what is uncommitted
    Branch {
        name: String,
        branch: String,

        /// The message of that last commit [default: the prompt's first line]
        #[arg(short, long, value_name = "TEXT")]
        message: Option<String>,
    },
    /// Take back an apply
    Undo {
        /// The copy that was applied [default: this workspace's latest]
        name: Option<String>,
    },
    /// Note a copy's changes, so that nothing written later can come out
    Mark { name: String },
    /// Put a copy's files, refs and index back as they were at its mark
    Rollback { name: String },
    /// Print the events that are kept with a copy
    Log {
        name: String,

        /// Print only the path of their file, to which events can be appended
        #[arg(long)]
        path: bool,
    },
    /// Remove a copy and its record
    Drop { name: String },
}
