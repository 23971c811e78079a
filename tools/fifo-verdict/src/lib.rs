//! `fifo-verdict`: agent events in and out, and one verdict for each permission request.

mod agent;
mod ask;
mod attach;
mod audit;
mod fifo;
mod flags;
mod gate;
mod mapping;
mod offline;
mod protocol;
mod settings;
mod stream;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Output, Result, exit, signals};

use crate::flags::Flags;
use crate::settings::{Mode, Settings};

const TOOL: &str = "fifo-verdict";

pub fn command() -> clap::Command {
    Flags::command()
}

pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = run(&mut out);
    exit::with_record(TOOL, &mut out, result)
}

fn run(out: &mut Output) -> Result<()> {
    let flags = hf_base::flags::parse::<Flags>()?;
    signals::catch()?;
    let (mode, settings) = Settings::check(flags)?;
    match mode {
        Mode::PrintPolicy => {
            out.push(&settings.policy.to_toml());
            Ok(())
        }
        Mode::Explain(request) => offline::explain(&settings, &request, out),
        Mode::DryRun => offline::dry_run(&settings, out),
        Mode::Attach { fifo, log } => attach::run(settings, &fifo, log.as_deref(), out),
        Mode::Run { agent, log } => agent::run(settings, agent, log, out),
    }
}
