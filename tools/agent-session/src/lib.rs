//! `agent-session`: an agent in the background, at a terminal, or behind ACP.
//!
//! All three are hosts of harness mode, and know no agent. A `Conversation` is one gated AGENT
//! with its queue of prompts. `serve` keeps one for each ACP session. For `start`, a detached
//! `host` keeps one and writes its events to a log; every other verb is a `client`, which asks
//! the host over its socket and reads the events from that log. So a slow or killed client costs
//! the host nothing, and what a dead host knew is still there. `chat` is a client too.

mod chat;
mod client;
mod conversation;
mod flags;
mod host;
mod log;
mod serve;
mod setup;
mod summary;
mod wire;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Output, Result, exit, signals};
use hf_held::{Folder, Holding};

use flags::{Flags, TOOL, Verb};

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// Runs the tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    match hf_base::flags::parse::<Flags>().map(|flags| flags.verb) {
        // Their stdout is a screen and a protocol, where a failure record has no place.
        Ok(Verb::Chat(flags)) => exit::plain(TOOL, chat::run(*flags)),
        Ok(Verb::Serve(flags)) => exit::plain(TOOL, serve::run(*flags)),
        Ok(Verb::Start(flags)) => exit::with_record(TOOL, &mut out, client::start(*flags)),
        Ok(Verb::Named(verb)) => {
            let result = run_named(verb, &mut out);
            exit::with_record(TOOL, &mut out, result)
        }
        Err(failure) => exit::with_record(TOOL, &mut out, Err(failure)),
    }
}

fn run_named(verb: flags::NamedVerb, out: &mut Output) -> Result<()> {
    signals::catch()?;
    client::run(&Folder::locate(Holding::Agents)?, verb, out)
}
