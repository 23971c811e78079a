//! A mixed stream in, each request paired with its reply out.

mod consumer;
mod flags;
mod message;
mod pages;
mod pairing;
mod requests;
mod table;
mod wanted;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Input, Output, Result, exit, signals};

pub use consumer::Consumer;
use flags::Flags;
pub use pages::PageJoiner;
use pairing::Pairing;
use wanted::Wanted;

const TOOL: &str = "jsonl-correlate";

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// Runs the tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(&flags, &mut out));
    exit::with_record(TOOL, &mut out, result)
}

fn run(flags: &Flags, out: &mut Output) -> Result<()> {
    signals::catch()?;
    let inputs = Input::open_all(&flags.files, flags.limit.max_record)?;
    let deadline = hf_base::deadline::start(flags.timeout, "--timeout");
    let mut pages = flags.pages.then(|| PageJoiner::new(flags.limit.max_record));
    if let Some(id) = &flags.id {
        let mut wanted = Wanted::new(id, flags);
        read(inputs, pages.as_mut(), &mut wanted, deadline, out).and_then(|()| wanted.finish(pages))
    } else {
        let mut pairing = Pairing::new(flags, deadline)?;
        let read = read(inputs, pages.as_mut(), &mut pairing, deadline, out);
        pairing.finish(read, out)
    }
}

fn read(
    inputs: Vec<Input>,
    mut pages: Option<&mut PageJoiner>,
    consumer: &mut impl Consumer,
    deadline: Option<std::time::Instant>,
    out: &mut Output,
) -> Result<()> {
    for mut input in inputs {
        // Once for each read, and only after a record, so that a long line is not searched again.
        let mut may_skip = pages.is_none();
        while !input.is_finished() {
            let Some(record) = input.next_record() else {
                if input.has_ended() {
                    break;
                }
                input.refill(out, deadline)?;
                may_skip = pages.is_none();
                continue;
            };
            let flow = match &mut pages {
                Some(pages) => pages.take(&record?, consumer, out)?,
                None => consumer.take(record, out)?,
            };
            if flow.is_break() {
                return Ok(());
            }
            if std::mem::take(&mut may_skip) {
                consumer.skip(input.records());
            }
        }
    }
    Ok(())
}
