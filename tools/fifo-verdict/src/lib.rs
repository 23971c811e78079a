//! `fifo-verdict`: agent events in and out, and one verdict for each permission request.

mod ask;
mod attach;
mod flags;
mod holdback;
mod host;
mod keyboard;
mod mapping;
mod offline;
mod run;
mod settings;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Output, Result, exit, signals};

use crate::flags::Flags;
use crate::settings::{Mode, Settings, TOOL};

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = run(&mut out);
    exit::with_record(TOOL, &mut out, result)
}

fn run(out: &mut Output) -> Result<()> {
    let flags = hf_base::flags::parse::<Flags>()?;
    signals::catch()?;
    let (mode, policy, settings) = Settings::check(flags)?;
    if !matches!(mode, Mode::PrintPolicy) {
        policy.check_workspace()?;
    }
    match mode {
        Mode::PrintPolicy => {
            offline::print_policy(&policy, out);
            Ok(())
        }
        Mode::Explain(request) => offline::explain(policy, &settings, &request, out),
        Mode::DryRun(files) => offline::dry_run(policy, &settings, &files, out),
        Mode::Attach { fifo, log } => attach::run(policy, &settings, &fifo, log.as_deref(), out),
        Mode::Run { agent, log } => run::run(policy, &settings, agent, log, out),
    }
}
