//! Which stage of a pipeline prints a failure, or a notice about the sandbox or the copy.
//!
//! The first stage cannot count on the later ones, which may be `jq` or a file. So it prints, and
//! marks the event as `told` on its stderr, and a later stage prints only what is not. On a
//! terminal that would cut into what `event-render` is drawing, so there that tool locks the pipe
//! that it reads, and the stage before it leaves the printing to it.

use std::borrow::Cow;
use std::io::{IsTerminal, stderr, stdin, stdout};
use std::os::fd::AsFd;

use hf_base::{Failure, exit, json};
use rustix::fs::{FileType, FlockOperation, flock, fstat};
use rustix::io::Errno;

use crate::{Event, EventType, Level, Notice, Scanned};

/// Tells the stage that writes our stdin that we draw its events on the terminal.
pub fn draw_for_writer() {
    if stderr().is_terminal() && is_pipe(stdin()) {
        // A writer holds the lock only for a moment, to test it.
        // Where a pipe takes no lock, as on macOS, the writer prints for itself.
        let _ = flock(stdin(), FlockOperation::LockShared);
    }
}

fn reader_draws() -> bool {
    stderr().is_terminal()
        && is_pipe(stdout())
        && flock(stdout(), FlockOperation::NonBlockingLockExclusive)
            .and_then(|()| flock(stdout(), FlockOperation::Unlock))
            == Err(Errno::WOULDBLOCK)
}

fn is_pipe(stream: impl AsFd) -> bool {
    fstat(stream).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo)
}

/// The events do not hold a child's stderr, and a signal may have ended the reader too.
fn is_left_to_reader(failure: &Failure) -> bool {
    failure.child_stderr.as_deref().is_none_or(str::is_empty)
        && failure.signal.is_none()
        && reader_draws()
}

/// The `told` of the `session.finished` on our stdout that reports `failure`.
pub fn mark_of(failure: &Failure) -> Option<String> {
    exit::stderr_mark().filter(|_| !is_left_to_reader(failure))
}

/// `failure`, which a `session.finished` on our stdout reports, as our stderr is to have it.
pub fn unless_drawn(failure: Failure) -> Failure {
    Failure { told: failure.told || is_left_to_reader(&failure), ..failure }
}

/// Prints each notice among `lines` that is due, and gives the lines for our stdout.
pub fn tell_lines<'a>(tool: &str, lines: &'a str) -> Cow<'a, str> {
    if !lines.contains(r#""about":"#) {
        return lines.into();
    }
    let told = lines.split_inclusive('\n').map(|line| {
        let Some(Event::Notice(mut notice)) = Scanned::parse(line).ok().and_then(|it| it.event())
        else {
            return Cow::from(line);
        };
        notice.tell_and_mark(tool);
        let Some(mark) = notice.told else { return line.into() };
        let object = line.trim_end();
        (json::with_member(object, "told", Some(&json::quote(&mark))) + &line[object.len()..])
            .into()
    });
    told.collect::<String>().into()
}

/// For a last stage that shows no events: prints `line` if it is a warning that is due.
#[inline]
pub fn tell_warning(tool: &str, line: &Scanned<'_>) {
    if line.event_type == EventType::Notice
        && let Some(Event::Notice(notice)) = line.event()
        && notice.level != Level::Info
    {
        notice.tell(tool);
    }
}

impl Notice {
    /// Whether an earlier stage has printed it on our stderr.
    pub fn is_told(&self) -> bool {
        self.told.is_some() && self.told == exit::own_mark()
    }

    /// Prints it, if it is about the sandbox or the copy and is not told yet.
    pub fn tell(&self, tool: &str) {
        match self.level {
            _ if self.about.is_none() || self.is_told() => {}
            Level::Info => exit::say(tool, &self.message),
            Level::Warning | Level::Error => exit::warn(tool, &self.message),
        }
    }

    /// As [`tell`](Notice::tell), for a notice that goes on to our stdout.
    pub fn tell_and_mark(&mut self, tool: &str) {
        if self.about.is_some() && !reader_draws() {
            self.tell(tool);
            self.told = exit::stderr_mark();
        }
    }
}
