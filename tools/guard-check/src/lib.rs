//! Guarded-harness receipts in, a status to branch on out.

mod audit;
mod exec;
mod flags;
mod gate;
mod open_acts;
mod reading;
mod replay;

use std::ops::ControlFlow;
use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Failure, Input, Output, Record, Result, exit, signals};

use audit::RunAudit;
use flags::Flags;
use gate::Checkpoint;

const TOOL: &str = "guard-check";

/// The command line, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole program.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let flags = hf_base::flags::parse::<Flags>();
    let is_quiet = flags.as_ref().is_ok_and(|flags| flags.quiet);
    let result = flags.and_then(|flags| run(flags, &mut out));
    if is_quiet { exit::plain(TOOL, result) } else { exit::with_record(TOOL, &mut out, result) }
}

fn run(flags: Flags, out: &mut Output) -> Result<()> {
    let checks = flags.checks.clone().into_checks()?;
    if flags.audit && !checks.is_empty() {
        return Err(
            Failure::usage("--audit takes no checks").advising("run it and the checks separately")
        );
    }
    if flags.wait.is_some() && checks.is_empty() {
        return Err(
            Failure::usage("--wait has nothing to wait for").advising("give --require or --expect")
        );
    }
    signals::catch()?;
    if flags.exec {
        return exec::run(&flags, &checks, out);
    }
    // Without --exec, `--` only ends the options, as it does for any filter.
    let files: Vec<_> =
        flags.files.iter().cloned().chain(flags.command.iter().map(Into::into)).collect();
    let inputs = Input::open_all(&files, flags.limit.max_record)?;
    if flags.audit {
        let mut audit = RunAudit::new(&flags);
        let read = read_all(inputs, out, |record, out| audit.take(record, out));
        read.and_then(|()| audit.finish(out))
    } else {
        let mut gate = Checkpoint::new(&flags, &checks);
        let read = read_all(inputs, out, |record, out| gate.take(record, |text| out.line(text)));
        gate.finish(read).into_result()
    }
}

fn read_all(
    inputs: Vec<Input>,
    out: &mut Output,
    mut take: impl FnMut(Result<Record<'_>>, &mut Output) -> Result<()>,
) -> Result<()> {
    inputs.into_iter().try_for_each(|mut input| {
        input
            .for_each(out, None, |record, out| take(record, out).map(ControlFlow::Continue))
            .map(drop)
    })
}
