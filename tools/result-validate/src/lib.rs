//! Raw output in, the same output out only if it is sound.

mod choose;
mod flags;
mod gather;
mod schema;
mod settings;
mod turn;
mod upstream;
mod validate;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Code, Failure, Output, Result, Status, exit, files, signals};

use flags::Flags;
use settings::Settings;

pub fn command() -> clap::Command {
    Flags::command()
}

pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(flags, &mut out));
    exit::flushing("result-validate", &mut out, result)
}

fn run(flags: Flags, out: &mut Output) -> Result<()> {
    let settings = Settings::new(flags)?;
    signals::catch()?;
    let (input, child_stderr) = gather::gather(&settings)?;
    let result = validate::validate(input, &settings)
        .map_err(|failure| Failure { child_stderr, ..failure })?;
    signals::check()?;
    match &settings.output {
        Some(path) => files::replace(path, result.as_bytes(), 0o666).map_err(|error| {
            let message = format_args!("cannot write {}: {error}", path.display());
            Failure::new(Status::BadData, Code::WriteFailed, message)
        }),
        None => {
            *out.buffer() = result.into_bytes();
            Ok(())
        }
    }
}

fn check_failed(message: impl std::fmt::Display) -> Failure {
    Failure::new(Status::No, Code::CheckFailed, message)
}
