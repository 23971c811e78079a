//! The one way out of a tool. Children and scratch files must be gone before it is called.

use std::io::IsTerminal;
use std::process::ExitCode;

use rustix::fs::{FileType, fstat};

use crate::{Failure, Output, Result, Status, signals, text};

/// Ends a stage whose output is records: a failure that the output does not
/// show yet is appended as a failure record.
pub fn with_record(tool: &str, out: &mut Output, result: Result<()>) -> ExitCode {
    let result = result.and_then(|()| signals::check());
    if let Err(failure) = &result {
        let typed_by_hand = failure.status == Status::Usage && std::io::stdout().is_terminal();
        if !failure.shown && !typed_by_hand {
            out.line(&failure.record_told_on(tool, stderr_mark()));
        }
    }
    flushing(tool, out, result)
}

/// Ends a tool that has put its own closing record, if any, into `out`.
pub fn flushing(tool: &str, out: &mut Output, result: Result<()>) -> ExitCode {
    let mut failure = result.err();
    if let Err(unwritten) = out.flush_closing() {
        unwritten.keep_worst(&mut failure);
    }
    plain(tool, failure.map_or(Ok(()), Err))
}

/// Reports a failure on stderr, and dies by the signal that was caught, if one was.
pub fn plain(tool: &str, result: Result<()>) -> ExitCode {
    let Err(failure) = result.and_then(|()| signals::check()) else { return ExitCode::SUCCESS };
    if !failure.is_closed_output() {
        report(tool, &failure);
    }
    if let Some(signal) = signals::caught().or(failure.signal) {
        hf_os::signal::die_by(signal);
        return ExitCode::from(Failure::signalled(signal).status.code());
    }
    ExitCode::from(failure.status.code().max(1))
}

/// Names this pipeline's stderr, for a failure that is told there and also sent down a pipe on
/// stdout. A later stage with the same mark does not tell it again.
pub fn stderr_mark() -> Option<String> {
    let kind = FileType::from_raw_mode(fstat(std::io::stdout()).ok()?.st_mode);
    matches!(kind, FileType::Fifo | FileType::Socket).then(own_mark)?
}

/// As [`stderr_mark`], wherever stdout goes.
pub fn own_mark() -> Option<String> {
    let (stderr, group) = (fstat(std::io::stderr()).ok()?, hf_os::signal::own_group());
    Some(format!("{}:{}:{group}", stderr.st_dev, stderr.st_ino))
}

/// Writes `TOOL: cause` to stderr, and below it the child's last words.
pub fn report(tool: &str, failure: &Failure) {
    let mut stderr = Output::stderr();
    if !failure.told {
        stderr.line(&format!("{tool}: {}", text::one_line(&failure.to_string())));
    }
    for line in failure.child_stderr.iter().flat_map(|tail| tail.lines()) {
        stderr.line(&format!("  | {}", text::one_line(&text::without_colour(line))));
    }
    // There is nowhere left to report a stderr that fails.
    let _ = stderr.flush_closing();
}

/// Writes `TOOL: warning: TEXT` to stderr. One that cannot be shown is no reason to fail.
pub fn warn(tool: &str, warning: &str) {
    say(tool, &format!("warning: {warning}"));
}

/// As [`warn`], for a line that is no warning.
pub fn say(tool: &str, message: &str) {
    let mut stderr = Output::stderr();
    stderr.line(&format!("{tool}: {}", text::one_line(message)));
    let _ = stderr.flush();
}
