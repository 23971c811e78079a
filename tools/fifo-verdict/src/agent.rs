//! `fifo-verdict -- AGENT...`: runs the agent over a log and a FIFO of its own.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hf_base::{Code, Failure, Output, Poll, Result, Status, earliest, files, text};
use hf_child::{Child, Ending, Exit, Launch};
use hf_events::Follower;

use crate::fifo::Fifo;
use crate::gate::Gate;
use crate::protocol::Protocol;
use crate::settings::Settings;
use crate::stream::Stream;

pub fn run(
    mut settings: Settings,
    agent: Vec<OsString>,
    log: Option<PathBuf>,
    out: &mut Output,
) -> Result<()> {
    let folder = tempfile::Builder::new()
        .prefix("fifo-verdict.")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir();
    let folder =
        folder.map_err(|error| Failure::usage(error).at("cannot make a private folder"))?;
    // Absolute, since the agent may change directory before it opens them.
    let absolute = |path: PathBuf| std::path::absolute(path).map_err(Failure::usage);
    let fifo_path = absolute(folder.path().join("verdicts"))?;
    let log_path = absolute(log.unwrap_or_else(|| folder.path().join("events.jsonl")))?;
    settings.protect_channel(&fifo_path, Some(&log_path));

    let mut log = Follower::open_at_end(&log_path, settings.max_record)?;
    files::append_private(&log_path)?;
    let mut stream = Stream::new(&settings, Gate::new(&settings, Fifo::make(&fifo_path)?)?);
    let launch = Launch::new(&with_channel(agent, &log_path, &fifo_path), settings.child)?;
    let mut child =
        Launch { stdin: Some(Stdio::inherit()), stdout: Some(Stdio::null()), ..launch }.spawn()?;

    let served = serve(&mut child, &mut log, &mut stream, out);
    stream.gate.close(|_| true);
    let ending = match &served {
        Ok(exit) if exit.is_success() => Ending::Clean,
        Ok(_) => Ending::Failed,
        Err(_) => Ending::Abrupt,
    };
    child.end(ending, |_| {});
    let drained = drain(&mut log, &mut stream, out);
    let result = served.and_then(|exit| {
        drained.and_then(|()| judge_exit(&child, exit, &stream, &settings.protocol))
    });
    stream.finish(result.map_err(|failure| without_echo(child.explain(failure))), out)
}

/// `agent-pipe` gives its failure both in the log and on stderr, where once is enough.
fn without_echo(mut failure: Failure) -> Failure {
    let echo = format!("agent-pipe: {}", text::one_line(&failure.to_string()));
    let mut lines = failure.child_stderr.iter().flat_map(|tail| tail.lines());
    if lines.next() == Some(&echo) {
        let rest = lines.map(|line| line.strip_prefix("  | ").unwrap_or(line));
        failure.child_stderr = Some(rest.collect::<Vec<_>>().join("\n").into());
    }
    failure
}

fn serve(
    child: &mut Child,
    log: &mut Follower,
    stream: &mut Stream,
    out: &mut Output,
) -> Result<Exit> {
    let mut poll = Poll::new();
    loop {
        if let Some(exit) = child.exit() {
            return Ok(exit);
        }
        if !out.is_backed_up() {
            log.fill()?;
            stream.take_from(log, false, out)?;
        }
        stream.gate.answer()?;
        out.try_flush()?;
        poll.clear();
        out.watch(&mut poll);
        child.watch(&mut poll, true);
        let deadlines =
            [(!out.is_backed_up()).then(|| log.watch(&mut poll)), stream.gate.watch(&mut poll)];
        poll.wait(earliest(deadlines))?;
        out.check_reader(&poll)?;
        child.pump(&poll, |_| {});
        stream.gate.pump(&poll);
    }
}

/// Passes on what the agent wrote last. Nobody is left to answer.
fn drain(log: &mut Follower, stream: &mut Stream, out: &mut Output) -> Result<()> {
    loop {
        log.fill()?;
        if log.is_caught_up() {
            log.close();
            return stream.take_from(log, false, out);
        }
        stream.take_from(log, false, out)?;
        stream.gate.close(|_| true);
        out.flush()?;
    }
}

fn judge_exit(child: &Child, exit: Exit, stream: &Stream, protocol: &Protocol) -> Result<()> {
    let status = Status::from_code(exit.shell_code().into());
    let ended = |status, detail| {
        Failure::new(status, Code::AgentFailed, format_args!("{} {exit}{detail}", child.program()))
    };
    match stream.outcome() {
        Some(Err(failure)) if status.is_success() || status == failure.status => Err(failure),
        _ if !status.is_success() => Err(ended(status, "")),
        None if !matches!(protocol, Protocol::Mapped(mapping) if !mapping.marks_end()) => {
            Err(ended(Status::Unknown, ", but its log does not show that the run finished"))
        }
        _ => Ok(()),
    }
}

/// The agent's words with the log and the FIFO: in place of `{log}` and `{fifo}`, and else as flags.
fn with_channel(mut words: Vec<OsString>, log: &Path, fifo: &Path) -> Vec<OsString> {
    let mut flags = Vec::new();
    for (placeholder, flag, path) in
        [("{log}", "--log-file", log), ("{fifo}", "--response-fifo", fifo)]
    {
        let mut is_placed = false;
        for word in &mut words {
            let Some(text) = word.to_str().filter(|text| text.contains(placeholder)) else {
                continue;
            };
            *word =
                text.split(placeholder).map(OsStr::new).collect::<Vec<_>>().join(path.as_os_str());
            is_placed = true;
        }
        if !is_placed {
            flags.extend([flag.into(), path.into()]);
        }
    }
    let at = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(at..at, flags);
    words
}
