//! From a prompt to a checked change, by running `work-copy`, `fifo-verdict` and `policy-exec`.
//!
//! It knows no agent, and makes no copy or sandbox itself. An `Attempt` decides which command comes
//! next, `Commands` spells it, and `Run` is the one loop that runs the commands of all attempts.

mod account;
mod attempt;
mod commands;
mod flags;
mod job;
mod progress;
mod prompt;
mod run;
mod turn;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Output, Result, exit, signals};

use flags::Flags;
use job::Job;

const TOOL: &str = "agent-task";

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(flags, &mut out));
    exit::flushing(TOOL, &mut out, result)
}

fn run(flags: Flags, out: &mut Output) -> Result<()> {
    signals::catch()?;
    let job = Job::new(flags)?;
    let account = run::run(&job)?;
    match (job.flags.summary, account.answer()) {
        (Some(form), _) => out.push_text(&account.render(form)),
        (None, Some(answer)) if !answer.is_empty() => out.line(answer.trim_end_matches('\n')),
        (None, _) => {}
    }
    account.result
}
