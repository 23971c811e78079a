//! `fifo-verdict --response-fifo FIFO`: answers an agent that somebody else started.

use std::path::Path;
use std::time::Instant;

use hf_base::{Code, Failure, Input, Output, Poll, Result, Status, earliest, has_passed};
use hf_events::Follower;
use hf_gate::{AuditFile, FifoWriter, Gate, Judge, Protocol};
use hf_policy::Policy;

use crate::host::Host;
use crate::settings::Settings;

/// Reads the events from `log`, or without one from stdin.
pub fn run(
    mut policy: Policy,
    settings: &Settings,
    fifo: &Path,
    log: Option<&Path>,
    out: &mut Output,
) -> Result<()> {
    Judge::protect_channel(&mut policy, fifo, log);
    let (judge, protocol) =
        (Judge::new(policy, &settings.gate)?, Protocol::new(settings.format.clone()));
    // The log first: once the FIFO is there, whoever waited for it may start a run.
    let log = log
        .map(|log| Follower::open_with(log, settings.max_record, |line| protocol.boundary(line)));
    let (log, fifo) = (log.transpose()?, FifoWriter::make(fifo)?);
    let audit = AuditFile::open(settings.gate.audit_file.as_deref())?;
    let mut gate = Gate::new(protocol, judge, fifo, audit, settings.fail_on_deny);
    let mut host = Host::new(settings, out);
    let result = match log {
        Some(log) => {
            let followed = follow(log, settings, &mut gate, &mut host);
            gate.finish(followed)
        }
        None => serve_stdin(settings, &mut gate, &mut host),
    };
    host.close().push_text(&gate.take_events());
    result
}

/// Serves the log's current run, or its next one.
fn follow(mut log: Follower, settings: &Settings, gate: &mut Gate, host: &mut Host) -> Result<()> {
    let mut poll = Poll::new();
    // An agent that holds the FIFO open even between requests has died if it lets go.
    let mut holds_fifo = false;
    loop {
        let had_reader = gate.fifo().has_reader();
        if host.wants_events() {
            log.fill()?;
            gate.take_from(&mut log, true)?;
        }
        if let Some(outcome) = gate.protocol().outcome() {
            return outcome;
        }
        // A request in the backlog may have its answer further on.
        if !log.is_replaying() {
            gate.judge_new()?;
        }
        host.serve(gate)?;
        holds_fifo |= (had_reader || gate.fifo().has_reader())
            && log.is_caught_up()
            && gate.is_between_requests();
        let given_up = match gate.fifo().without_reader_since() {
            Some(since) if holds_fifo || gate.open_count() > 0 => after_grace(since, settings),
            _ => None,
        };
        if has_passed(given_up) && log.is_caught_up() && host.wants_events() {
            return Err(unfinished("the agent let go of the FIFO"));
        }
        poll.clear();
        let look = host.wants_events().then(|| earliest([Some(log.watch(&mut poll)), given_up]));
        let deadlines = [look.flatten(), gate.watch(&mut poll), host.watch(&mut poll)];
        poll.wait(earliest(deadlines))?;
        host.pump(&poll)?;
        gate.pump(&poll);
    }
}

/// Serves every run on stdin, and goes by the worst.
fn serve_stdin(settings: &Settings, gate: &mut Gate, host: &mut Host) -> Result<()> {
    let mut runs = Vec::new();
    match read_stdin(settings, gate, host, &mut runs) {
        Ok(()) if !gate.protocol().is_empty() => {
            let cut = gate.unfinished(unfinished("the events ended"));
            runs.push(gate.finish(Err(cut)))
        }
        Ok(()) if runs.is_empty() && !settings.allow_empty => return Err(Failure::empty_input()),
        Ok(()) => {}
        failed => return worst_of(runs, gate.finish(failed)),
    }
    // Only the reader knows of a run that was cut off, and that another followed.
    worst_of(runs, gate.protocol().reader().map_or(Ok(()), |reader| reader.worst()))
}

fn worst_of(runs: Vec<Result<()>>, last: Result<()>) -> Result<()> {
    let mut worst = None;
    let failures = runs.into_iter().chain([last]).filter_map(Result::err);
    failures.for_each(|failure| failure.keep_worst(&mut worst));
    worst.map_or(Ok(()), Err)
}

/// Notes in `runs` how each run that finishes has ended.
fn read_stdin(
    settings: &Settings,
    gate: &mut Gate,
    host: &mut Host,
    runs: &mut Vec<Result<()>>,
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
            match record {
                // It may have been a request, which nobody could then answer.
                Err(failure) if failure.code == Code::TooLarge => return Err(failure),
                record => gate.take(record)?,
            }
            runs.extend(gate.protocol().outcome().map(|outcome| gate.finish(outcome)));
        }
        if !is_replaying || input.has_ended() {
            gate.judge_new()?;
        }
        host.serve(gate)?;
        // With the input at its end, open requests wait only for a reader that is there, or about to be.
        let mut given_up = None;
        if input.has_ended() {
            let since = *ended.get_or_insert_with(Instant::now);
            if !gate.fifo().has_reader() {
                given_up = after_grace(since, settings);
            }
            if gate.open_count() == 0 || has_passed(given_up) {
                return Ok(());
            }
        }
        poll.clear();
        let reads = !input.has_ended() && host.wants_events();
        if reads {
            poll.read(&input);
        }
        let at_once = (reads && is_replaying).then(Instant::now);
        let deadlines = [given_up, at_once, gate.watch(&mut poll), host.watch(&mut poll)];
        poll.wait(earliest(deadlines))?;
        host.pump(&poll)?;
        gate.pump(&poll);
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
    let cause = format_args!("{what} before the run finished");
    Failure::new(Status::Unknown, Code::OutcomeUnknown, cause)
        .advising("see what it did before running it again")
}
