//! Logs, audit files or Claude Code's settings in, a policy out.

mod claude;
mod draft;
mod refusals;
mod sandbox;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::flags::RecordLimit;
use hf_base::{Failure, Input, Json, Output, Result, exit, files, signals, text};
use hf_gate::LineMeaning;
use hf_policy::RuleFlags;

use draft::Draft;
use refusals::Refusals;

const TOOL: &str = "policy-draft";

const ACCEPTED: &str =
    "a log of agent-pipe's events, an --audit-file, or Claude Code's settings with `permissions`";

const EXAMPLES: &str = "\
Examples:
  # Add to a preset what a day's work lacked, and read it before you use it
  policy-draft --preset edit audit.jsonl > policy.toml

  # See that it would have refused nothing
  fifo-verdict --policy policy.toml --dry-run --fail-on-deny audit.jsonl

  # Carry Claude Code's permissions over to every agent
  policy-draft --preset read-only .claude/settings.json > policy.toml";

/// Draft a policy from logs, audit files or Claude Code's settings
///
/// It prints the rules that you give, with those added that the input calls for.
#[derive(clap::Parser)]
#[command(name = "policy-draft", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
struct Flags {
    /// Event logs, audit files and settings.json files, in any mix [default: stdin]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    rules: RuleFlags,

    /// Accept empty input
    #[arg(long)]
    allow_empty: bool,

    #[command(flatten)]
    limit: RecordLimit,
}

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(&flags, &mut out));
    // No policy can hold a failure record, so a later stage refuses it.
    exit::with_record(TOOL, &mut out, result)
}

fn run(flags: &Flags, out: &mut Output) -> Result<()> {
    signals::catch()?;
    let reads_stdin = flags.files.is_empty() || flags.files.iter().any(|path| files::is_dash(path));
    if reads_stdin && flags.rules.reads_stdin() {
        return Err(Failure::usage("stdin is already in use, so the policy must be a file"));
    }
    let mut draft = Draft::new(&flags.rules)?;
    let mut refusals = Refusals::new(draft.whole()?);
    let mut has_line = false;
    for (at, mut input) in
        Input::open_all(&flags.files, flags.limit.max_record)?.into_iter().enumerate()
    {
        let file = flags.files.get(at);
        if let Some(permissions) = claude::read_settings(&mut input, file, out)? {
            claude::carry_over(Json::parse(&permissions)?, file, &mut draft);
            has_line = true;
            continue;
        }
        has_line |= hf_gate::read_recorded(TOOL, ACCEPTED, &mut input, None, out, |line, _| {
            if let (LineMeaning::Other, Some(permissions)) =
                (&line.message, claude::permissions(&line))
            {
                claude::carry_over(permissions, file, &mut draft);
                return Ok(true);
            }
            refusals.take(&line).map(|()| false)
        })?;
        refusals.end_input()?;
    }
    if !has_line && !flags.allow_empty {
        return Err(Failure::empty_input());
    }
    refusals.add_to(&mut draft);
    let mut stderr = Output::stderr();
    draft.notes().for_each(|note| stderr.line(&format!("{TOOL}: {}", text::one_line(note))));
    // The same notes are comments in the policy.
    let _ = stderr.flush();
    out.push_text(&draft.to_toml());
    Ok(())
}
