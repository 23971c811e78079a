//! Raw output in, the same output out only if it is sound.

mod choose;
mod flags;
mod gather;
mod settings;
mod turn;
mod upstream;
mod validate;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::bounded::{self, Allowance};
use hf_base::{Failure, Output, Result, deadline, exit, files, signals};

use flags::Flags;
use settings::Settings;

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// Runs the tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(flags, &mut out));
    exit::flushing("result-validate", &mut out, result)
}

fn run(flags: Flags, out: &mut Output) -> Result<()> {
    deadline::start(flags.timeout, "--timeout");
    signals::catch()?;
    let settings = Settings::new(flags)?;
    let (input, child_stderr) = gather::gather(&settings)?;
    let result = match settings.can_be_costly() {
        // One copy for all the lines, where each check would make its own.
        true => bounded::run("the validation", Allowance::for_input(input.len()), || {
            validate::validate(input.clone(), &settings)
        }),
        false => validate::validate(input, &settings),
    };
    let result = result.map_err(|failure| Failure { child_stderr, ..failure })?;
    signals::check()?;
    match &settings.output {
        Some(path) => files::replace(path, result.as_bytes(), 0o666),
        None => {
            out.push_text(&result);
            Ok(())
        }
    }
}
