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
mod lenient_json;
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
use sink::Sink;

const TOOL: &str = "agent-pipe";

pub fn command() -> clap::Command {
    Flags::command()
}

pub fn main() -> ExitCode {
    exit::plain(TOOL, execute())
}

fn execute() -> Result<()> {
    let flags = match hf_base::flags::parse::<Flags>() {
        Ok(flags) => flags,
        Err(failure) => return Sink::stdout().close_unstarted(Err(failure)),
    };
    let mut sink = match signals::catch().and_then(|()| Sink::open(&flags)) {
        Ok(sink) => sink,
        Err(failure) => return Sink::stdout().close_unstarted(Err(failure)),
    };
    match Run::prepare(&flags) {
        Ok(Some(run)) => run.complete(&mut sink),
        unstarted => sink.close_unstarted(unstarted.map(drop)),
    }
}
