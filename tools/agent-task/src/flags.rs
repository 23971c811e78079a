//! The command line, as typed.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, value_parser};
use hf_base::flags::{TimeLimit, dollars};
use hf_confine::ConfineFlags;
use hf_policy::RuleFlags;

const EXAMPLES: &str = "\
Examples:
  # Apply the agent's change if the tests then pass; work-copy undo takes it back
  agent-task codex 'Fix the failing test' --check 'make test'

  # Three agents try, and the first change that passes becomes a branch
  agent-task claude,codex,opencode 'Fix the failing test' --check 'make test' --branch fix

  # Keep three attempts to choose from, each within a budget
  agent-task claude --prompt-file task.txt --attempts 3 --keep --max-cost 2 -- --model opus";

const MAX_ATTEMPTS: i64 = 100;

/// Give a task to agents in private copies, and deliver the first change that passes
#[derive(clap::Parser)]
#[command(name = crate::TOOL, version, after_help = EXAMPLES, max_term_width = 100)]
#[command(mut_arg("copy", |it| it.hide(true)), mut_arg("in_place", |it| it.hide(true)))]
pub struct Flags {
    /// Agents as agent-pipe names them, with commas between
    #[arg(value_name = "AGENT[,AGENT...]", value_parser = NonEmptyStringValueParser::new())]
    pub agents: String,

    /// The task; piped stdin is added to it
    pub prompt: Option<String>,

    /// Flags for every agent-pipe
    #[arg(last = true, value_name = "AGENT-PIPE FLAGS")]
    pub agent_flags: Vec<OsString>,

    /// Take the task from FILE; several are joined
    #[arg(long, value_name = "FILE")]
    pub prompt_file: Vec<PathBuf>,

    /// Leave stdin unread
    #[arg(short, long)]
    pub no_stdin: bool,

    /// Add stdin to the task, and fail if it is empty or a failure
    #[arg(long, conflicts_with = "no_stdin")]
    pub require_stdin: bool,

    /// Pass only if this shell command, confined in the attempt's copy, gives 0
    #[arg(long, value_name = "COMMAND", value_parser = command_line)]
    pub check: Option<String>,

    /// Turns for each attempt to pass the check
    #[arg(long, value_name = "N", default_value = "3", requires = "check", value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,

    /// Attempts for each agent
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u32).range(1..=MAX_ATTEMPTS))]
    pub attempts: u32,

    /// Attempts to run at once [default: all]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub jobs: Option<u32>,

    /// Start from HEAD, and make this branch in the place of applying
    #[arg(long, value_name = "NAME", conflicts_with = "keep")]
    pub branch: Option<String>,

    /// Apply nothing, and let every attempt finish
    #[arg(long)]
    pub keep: bool,

    /// Let an attempt pass that changed nothing
    #[arg(long)]
    pub allow_empty: bool,

    /// Print an account of the attempts in the place of the answer
    #[arg(long, value_name = "FORM")]
    pub summary: Option<SummaryForm>,

    /// Time for the whole job
    #[arg(long, value_name = "DURATION", default_value = "1h", help_heading = "Limits")]
    pub deadline: TimeLimit,

    /// Dollars for each attempt, over all its rounds
    #[arg(long, value_name = "USD", value_parser = dollars, help_heading = "Limits")]
    pub max_cost: Option<f64>,

    /// Tool calls for each attempt, over all its rounds
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_steps: Option<u64>,

    /// Dollars for a million tokens, if the agent reports no cost
    #[arg(long, value_name = "IN,CACHED,OUT", help_heading = "Limits")]
    pub price: Option<String>,

    #[command(
        flatten,
        next_help_heading = "Rules, which add to --preset work unless they give a preset"
    )]
    pub rules: RuleFlags,

    #[command(flatten, next_help_heading = "Sandbox")]
    pub sandbox: ConfineFlags,
}

/// The value of `--summary`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum SummaryForm {
    Text,
    Markdown,
    Json,
}

/// A shell takes an empty command for a success, and an unset variable makes one.
fn command_line(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("an empty check would pass anything") } else { Ok(text.into()) }
}

/// Those flags of the group `Group` that were typed, spelled again for another tool.
pub fn typed<Group: Args>() -> Vec<OsString> {
    let (matches, group) =
        (Flags::command().get_matches(), Group::augment_args(clap::Command::new("")));
    let mut words = Vec::new();
    for flag in group.get_arguments() {
        let id = flag.get_id().as_str();
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let short = || format!("-{}", flag.get_short().unwrap_or_default());
        let name = flag.get_long().map_or_else(short, |long| format!("--{long}"));
        for value in matches.get_raw(id).into_iter().flatten() {
            let mut word = OsString::from(&name);
            if flag.get_action().takes_values() {
                word.extend(["=".as_ref(), value]);
            }
            words.push(word);
        }
    }
    words
}
