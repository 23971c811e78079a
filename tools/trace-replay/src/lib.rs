//! `trace-replay`: plays the child's side of a trace.
//!
//! A [`Recording`](recording::Recording) is one run of a trace. The [`Player`](player::Player)
//! writes what the child wrote, and stops at each frame that the child was sent until the live
//! run has sent its like. What "its like" means in each protocol is all in [`protocol`].

mod flags;
mod player;
mod protocol;
mod recording;
mod rewriting;
mod wire;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Code, Failure, Output, Result, Status, exit, files, signals};

use flags::Flags;
use player::Player;
use recording::Recording;
use rewriting::Rewriting;
use wire::Wire;

const TOOL: &str = "trace-replay";

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// Runs the tool. Stdout belongs to the protocol, so a failure writes no record there.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(&flags, &mut out));
    exit::flushing(TOOL, &mut out, result)
}

fn run(flags: &Flags, out: &mut Output) -> Result<()> {
    if files::is_dash(flags.trace()) {
        return Err(Failure::usage("TRACE must be a file, since the live run writes to stdin"));
    }
    signals::catch()?;
    let recording =
        Recording::load(flags.trace(), flags.run, flags.limit.max_record)?.without_notes();
    if flags.asks_for_version() {
        recording.version().iter().for_each(|version| out.line(version));
        return Ok(());
    }
    let resumed = flags.value_of("--resume");
    let mut wire = Wire::new(flags.limit.max_record, out);
    let mut rewriting = Rewriting::default();
    if let Some(recorded) = recording.folder() {
        let live = std::env::current_dir().map_err(|error| {
            Failure::new(Status::Usage, Code::System, error).at("cannot find the working directory")
        })?;
        rewriting.move_folder(&recorded, &live.to_string_lossy());
    }
    let entries = if recording.has_a_process_for_each_turn() {
        recording.turn(&wire.read_to_end()?, resumed.is_some())?
    } else {
        &recording.entries
    };
    if let Some(live) = resumed.or(flags.value_of("--session-id"))
        && let Some(recorded) = recording::session_id(entries)
    {
        rewriting.rename(&recorded, live);
    }
    let played = Player::new(entries, rewriting, flags.timeout).play(&mut wire);
    played.map_err(|failure| failure.at(flags.trace().display()))
}
