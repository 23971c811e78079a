//! Guarded-harness receipts in, a status to branch on out.

mod audit;
mod flags;
mod gate;
mod open_acts;
mod reading;

use std::ops::ControlFlow;
use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Code, Failure, Input, Output, Record, Result, Status, exit, signals};

use audit::Audit;
use flags::Flags;
use gate::Gate;

const TOOL: &str = "guard-check";

pub fn command() -> clap::Command {
    Flags::command()
}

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
    let inputs = Input::open_all(&flags.files, flags.limit.max_record)?;
    signals::catch()?;
    if flags.audit {
        let mut audit = Audit::new(&flags);
        let read = read_all(inputs, out, |record, out| audit.take(record, out));
        read.and_then(|()| audit.finish(out))
    } else {
        let mut gate = Gate::new(&flags, checks);
        let read = read_all(inputs, out, |record, out| gate.take(record, out));
        gate.finish(read)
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

fn no_evidence() -> Failure {
    let message = "the input has no receipt, observation or reply, which is no proof that \
                   nothing happened: inspect, and never replay";
    Failure::new(Status::Unknown, Code::OutcomeUnknown, message)
}
