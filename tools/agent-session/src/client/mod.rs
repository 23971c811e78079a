//! The verbs that talk to a held agent. Where its host has gone, they answer from its log.

mod connection;
mod excerpt;
mod following;
mod starting;

use std::io::IsTerminal;
use std::time::Instant;

use hf_base::flags::{Size, TimeLimit};
use hf_base::{Code, Failure, Output, Result, Source, Status, exit, json};
use hf_held::{ANSWER_TIME, Folder, Name};

use crate::flags::{NamedVerb, SendFlags, TOOL};
use crate::wire::{HostOrder, HostReport};
pub use connection::HostConnection;
pub use following::NamedSession;
pub use starting::{connect_or_start, start};

/// Carries out a verb that names an agent.
pub fn run(folder: &Folder, verb: NamedVerb, out: &mut Output) -> Result<()> {
    let held = |name| NamedSession { folder, name };
    let (name, result) = match &verb {
        NamedVerb::Status { name: None } => return status_of_all(folder, out),
        NamedVerb::Status { name: Some(name) } => (name, status(held(name), out)),
        NamedVerb::Send(flags) => {
            let sent = send(held(&flags.name), flags, out);
            // Only now, since an earlier stage may be slow to write.
            if flags.text.is_some() && Source::stdin().is_pipe_with_data() {
                exit::warn(
                    TOOL,
                    "stdin was not read, since TEXT was given; pipe in the whole prompt",
                );
            }
            (&flags.name, sent)
        }
        NamedVerb::Wait { name, turn, timeout } => {
            (name, held(name).wait(turn.map(Into::into), timeout.unwrap_or_default(), out))
        }
        NamedVerb::Approve { name, id } => {
            (name, answer(held(name), id, true, "the user allowed it"))
        }
        NamedVerb::Deny { name, id, reason } => {
            let why = reason.as_ref().map(|reason| format!("the user refused, and said: {reason}"));
            (name, answer(held(name), id, false, why.as_deref().unwrap_or("the user refused")))
        }
        NamedVerb::Log { name, follow } => (name, held(name).print_log(*follow, out)),
        NamedVerb::Interrupt { name } => {
            (name, held(name).order(&HostOrder::Interrupt, None).map(drop))
        }
        NamedVerb::Stop { name } => (name, starting::stop(folder, name)),
    };
    result.map_err(|failure| failure.at(name))
}

fn send(held: NamedSession<'_>, flags: &SendFlags, out: &mut Output) -> Result<()> {
    let text = prompt(flags.text.as_deref())?;
    let order = if flags.steer {
        HostOrder::Steer { text, waits: !flags.no_wait }
    } else {
        HostOrder::Prompt(text)
    };
    let limit = flags.timeout.unwrap_or(TimeLimit(None));
    let deadline = hf_base::deadline::start(limit, "--timeout");
    let (connection, HostReport::Turn(place)) = held.order(&order, deadline)? else {
        return Err(Failure::new(Status::Unknown, Code::OutcomeUnknown, "its host named no turn"));
    };
    if flags.no_wait {
        out.line(&format!(
            r#"{{"name":{},"turn":{}}}"#,
            json::quote(held.name.as_str()),
            place.turn
        ));
        return Ok(());
    }
    held.print_turn(connection, place, (limit, deadline), out)
}

/// TEXT, or else all of stdin. An earlier stage's failure is no prompt.
fn prompt(text: Option<&str>) -> Result<String> {
    let text = match text {
        Some(text) => text.to_owned(),
        None if std::io::stdin().is_terminal() => {
            return Err(Failure::usage("there is no prompt")
                .advising("give TEXT, pipe it in, or use `agent-session chat`"));
        }
        None => Source::stdin().read_text(Size::MAX_RECORD)?,
    };
    let Some(last_line) = text.trim().lines().next_back() else {
        let empty = Failure::new(Status::BadData, Code::EmptyInput, "the prompt is empty");
        return Err(empty.advising("did the stage before this one fail?"));
    };
    match Failure::from_record(last_line).or_else(|| hf_events::failed_run(last_line)) {
        Some(upstream) => Err(upstream.advising("nothing was sent")),
        None => Ok(text),
    }
}

fn answer(held: NamedSession<'_>, id: &str, allows: bool, why: &str) -> Result<()> {
    let order = HostOrder::Answer {
        id: id.into(),
        allows,
        why: why.into(),
        at_terminal: false,
        is_lasting: false,
    };
    held.order(&order, None).map(drop)
}

fn status(held: NamedSession<'_>, out: &mut Output) -> Result<()> {
    out.line(&status_line(held)?.ok_or_else(following::absent)?);
    Ok(())
}

fn status_of_all(folder: &Folder, out: &mut Output) -> Result<()> {
    let mut worst = None;
    let names: Vec<Name> = if folder.exists() { folder.names() } else { Vec::new() };
    for name in &names {
        match status_line(NamedSession { folder, name }) {
            Ok(line) => line.iter().for_each(|line| out.line(line)),
            Err(failure) if failure.signal.is_some() => return Err(failure),
            Err(failure) => failure.at(name).keep_worst(&mut worst),
        }
    }
    worst.map_or(Ok(()), Err)
}

/// `None` if the name is free.
fn status_line(held: NamedSession<'_>) -> Result<Option<String>> {
    match held.try_order(&HostOrder::Status, Some(Instant::now() + ANSWER_TIME))? {
        Some((_, HostReport::Status(line))) => Ok(Some(line)),
        _ if held.folder.names().contains(held.name) => {
            Ok(Some(held.summary()?.unwrap_or_default().status_line(held.name, None)))
        }
        _ => Ok(None),
    }
}
