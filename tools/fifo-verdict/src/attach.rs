//! `fifo-verdict --response-fifo FIFO`: answers an agent that somebody else started.

use std::path::Path;
use std::time::Instant;

use hf_base::{Code, Failure, Input, Output, Poll, Result, Status, earliest, has_passed};
use hf_events::Follower;

use crate::fifo::Fifo;
use crate::gate::Gate;
use crate::settings::Settings;
use crate::stream::Stream;

pub fn run(
    mut settings: Settings,
    fifo: &Path,
    log: Option<&Path>,
    out: &mut Output,
) -> Result<()> {
    settings.protect_channel(fifo, log);
    let settings = &settings;
    // The log first: once the FIFO is there, whoever waited for it may start a run.
    let log = log.map(|log| {
        Follower::open_with(log, settings.max_record, |line| settings.protocol.boundary(line))
    });
    let log = log.transpose()?;
    let mut stream = Stream::new(settings, Gate::new(settings, Fifo::make(fifo)?)?);
    if let Some(log) = log {
        let result = follow(log, settings, &mut stream, out);
        return stream.finish(result, out);
    }
    let mut runs = Vec::new();
    match read_stdin(settings, &mut stream, &mut runs, out) {
        Ok(()) if !stream.is_empty => {
            runs.push(stream.finish(Err(unfinished("the events ended")), out))
        }
        Ok(()) if runs.is_empty() && !settings.allow_empty => return Err(Failure::empty_input()),
        Ok(()) => {}
        failed => runs.push(stream.finish(failed, out)),
    }
    let mut worst = None;
    runs.into_iter().filter_map(Result::err).for_each(|failure| failure.keep_worst(&mut worst));
    worst.map_or(Ok(()), Err)
}

fn follow(
    mut log: Follower,
    settings: &Settings,
    stream: &mut Stream,
    out: &mut Output,
) -> Result<()> {
    let mut poll = Poll::new();
    // An agent that holds the FIFO open even between requests has died if it lets go.
    let mut holds_fifo = false;
    loop {
        let had_reader = stream.gate.fifo.has_reader();
        if !out.is_backed_up() {
            log.fill()?;
            stream.take_from(&mut log, true, out)?;
        }
        if let Some(outcome) = stream.outcome() {
            return outcome;
        }
        // A request in the backlog may have its answer further on.
        if !log.is_replaying() {
            stream.gate.answer()?;
        }
        let fifo = &stream.gate.fifo;
        holds_fifo |= (had_reader || fifo.has_reader())
            && log.is_caught_up()
            && !stream.is_empty
            && stream.unresolved == 0;
        let is_missed = holds_fifo || stream.gate.open_count() > 0;
        let given_up = fifo
            .deserted_since()
            .filter(|_| is_missed)
            .and_then(|since| after_grace(since, settings));
        if has_passed(given_up) && log.is_caught_up() && !out.is_backed_up() {
            return Err(unfinished("the agent let go of the FIFO"));
        }
        out.try_flush()?;
        poll.clear();
        out.watch(&mut poll);
        let look = (!out.is_backed_up())
            .then(|| earliest([Some(log.watch(&mut poll)), given_up]))
            .flatten();
        let retry = stream.gate.watch(&mut poll);
        poll.wait(earliest([look, retry]))?;
        out.check_reader(&poll)?;
        stream.gate.pump(&poll);
    }
}

/// Serves every run on stdin, and notes in `runs` how each has ended.
fn read_stdin(
    settings: &Settings,
    stream: &mut Stream,
    runs: &mut Vec<Result<()>>,
    out: &mut Output,
) -> Result<()> {
    let mut input = Input::stdin(settings.max_record);
    // Only jq's layout spans lines, so that half a line cannot swallow the requests after it.
    input.records().find_json_with(|line| (line == b"{").then_some(0));
    let mut poll = Poll::new();
    // Until the first time that stdin has nothing, a request may have its answer further on.
    let mut is_replaying = true;
    let mut ended: Option<Instant> = None;
    loop {
        while let Some(record) = input.next_record() {
            let record = record?;
            stream.take(record.line, Ok(record.text), out)?;
            runs.extend(stream.outcome().map(|outcome| stream.finish(outcome, out)));
        }
        if !is_replaying || input.has_ended() {
            stream.gate.answer()?;
        }
        // With the input at its end, open requests wait only for a reader that is there, or about to be.
        let mut given_up = None;
        if input.has_ended() {
            let since = *ended.get_or_insert_with(Instant::now);
            given_up = after_grace(since, settings).filter(|_| !stream.gate.fifo.has_reader());
            if stream.gate.open_count() == 0 || has_passed(given_up) {
                return Ok(());
            }
        }
        out.try_flush()?;
        poll.clear();
        out.watch(&mut poll);
        let reads = !input.has_ended() && !out.is_backed_up();
        if reads {
            poll.read(&input);
        }
        let retry = stream.gate.watch(&mut poll);
        poll.wait(earliest([given_up, retry, (reads && is_replaying).then(Instant::now)]))?;
        out.check_reader(&poll)?;
        stream.gate.pump(&poll);
        match reads && poll.is_readable(&input) {
            true => input.fill()?,
            false => is_replaying &= !reads,
        }
    }
}

fn after_grace(since: Instant, settings: &Settings) -> Option<Instant> {
    since.checked_add(settings.child.grace.0?)
}

fn unfinished(what: &str) -> Failure {
    Failure::new(
        Status::Unknown,
        Code::OutcomeUnknown,
        format_args!("{what} before the run finished"),
    )
    .advising("see what it did before running it again")
}
