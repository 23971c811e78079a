//! Send requests to one child process and print its replies.
//!
//! The engine of `hf_engine` turns steps into requests and replies into a status. It runs over
//! a child of our own in `filter`, and over a holder's socket in `held`.

mod filter;
mod flags;
mod held;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Output, Result, exit};
pub use hf_engine::Step;

use flags::{Flags, TOOL};

/// The command line, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole program.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = run(&mut out);
    exit::with_record(TOOL, &mut out, result)
}

fn run(out: &mut Output) -> Result<()> {
    let flags: Flags = hf_base::flags::parse()?;
    match flags.verb {
        Some(verb) => held::run(verb, out),
        None => filter::run(flags.filter, out),
    }
}
