//! Runs Codex, Claude Code, Gemini, opencode or another agent as one event stream.
//!
//! An [`adapter`] speaks each agent's protocol, and a [`session`] above it keeps the stream's
//! promises. Neither does any I/O, so a recording or a fuzzer can drive them.

pub mod adapter;
mod combinations;
mod delivery;
mod fifo;
mod flags;
mod gate;
mod hard_stop;
mod history;
mod ids;
mod image;
mod input;
mod machine;
mod mcp_config;
mod mistakes;
mod process;
mod program;
mod run;
mod sandbox;
mod schema;
mod secrets;
pub mod session;
mod settings;
mod sink;
mod support_table;
mod workspace;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Result, deadline, exit, signals};
use hf_gate::HandOver;

use flags::{Flags, TOOL};
use run::Run;
use sink::{Destination, Sink};
pub use support_table::support_table;

/// The command line, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// Runs the tool.
pub fn main() -> ExitCode {
    hf_confine::run_as_supervisor().unwrap_or_else(|| exit::plain(TOOL, execute()))
}

fn execute() -> Result<()> {
    let flags = signals::catch().and_then(|()| mistakes::parse());
    if let Ok(Flags { deadline: Some(limit), .. }) = flags {
        deadline::start(limit, "--deadline");
    }
    let mut destination = flags.as_ref().map_or_else(|_| Destination::guess(), Destination::of);
    let opened = HandOver::receive(destination.gate.as_deref()).and_then(|gate| {
        destination.follow(gate.as_ref());
        Ok((Sink::open(destination)?, gate))
    });
    let (sink, gate) = match opened {
        Ok(opened) => opened,
        Err(failure) => return Sink::stdout().close_unstarted(Some(failure)),
    };
    let run = flags.and_then(|mut flags| {
        gate.map_or(Ok(()), |gate| gate::join(&mut flags, gate))?;
        Run::prepare(&flags)
    });
    match run {
        Ok(Some(run)) => run.complete(sink),
        unstarted => sink.close_unstarted(unstarted.err()),
    }
}
