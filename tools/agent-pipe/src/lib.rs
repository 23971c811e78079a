//! Runs Codex, Claude Code, Gemini or an ACP agent as one event stream.
//!
//! An [`adapter`] speaks each agent's protocol, and a [`session`] above it keeps the stream's
//! promises. Neither does any I/O, so a recording or a fuzzer can drive them.

pub mod adapter;
mod fifo;
mod flags;
mod hard_stop;
mod history;
mod ids;
mod input;
mod machine;
mod process;
mod run;
pub mod session;
mod settings;
mod sink;
mod workspace;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Result, exit, signals};

use flags::Flags;
use run::Run;
use sink::{Destination, Sink};

const TOOL: &str = "agent-pipe";

pub fn command() -> clap::Command {
    Flags::command()
}

pub fn main() -> ExitCode {
    exit::plain(TOOL, execute())
}

fn execute() -> Result<()> {
    let flags = hf_base::flags::parse::<Flags>();
    let destination = flags.as_ref().map_or_else(|_| Destination::guess(), Destination::of);
    let sink = match Sink::open(destination) {
        Ok(sink) => sink,
        Err(failure) => return Sink::stdout().close_unstarted(Some(failure)),
    };
    match signals::catch().and(flags).and_then(|flags| Run::prepare(&flags)) {
        Ok(Some(run)) => run.complete(sink),
        unstarted => sink.close_unstarted(unstarted.err()),
    }
}
