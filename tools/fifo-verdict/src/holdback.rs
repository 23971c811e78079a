//! Keeping a question the last thing on the screen.
//!
//! Whatever reads our stdout may draw it on the terminal where we ask, in its own time. So a
//! question waits until that reader has taken everything before the request. The request's own
//! line then goes alone: `event-render` draws nothing for it, and reads it only once all that came
//! before is on the screen. Everything after it is held here until no question is left.

use std::io::IsTerminal;
use std::mem::take;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use hf_base::{Output, Result, has_passed};
use hf_events::telling;
use rustix::fs::FileType;

use crate::settings::TOOL;

/// The kernel does not say when a pipe has run empty.
const LOOK_EVERY: Duration = Duration::from_millis(2);
/// Time for a reader further down the pipeline to draw what it was given.
const SETTLING: Duration = Duration::from_millis(100);
/// A reader that takes nothing for this long is not drawing either.
const PATIENCE: Duration = Duration::from_secs(5);
/// With this much held, the log is left unread until the question is answered.
const MAX_HELD: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    /// A file, which puts nothing on the screen.
    None,
    Pipe,
    TerminalOrSocket,
}

#[derive(Clone, Copy)]
enum Stage {
    Flowing,
    Draining { unread: u64, given_up: Instant },
    Settling(Instant),
    Quiet,
}

/// Stands between the events and stdout.
pub struct Holdback {
    reader: Reader,
    stage: Stage,
    /// The request's line, until it has been written.
    request: String,
    held: String,
}

impl Holdback {
    /// Looks at what kind of reader `out` has.
    pub fn new(out: &Output) -> Self {
        let reader = match rustix::fs::fstat(out).map(|stat| FileType::from_raw_mode(stat.st_mode))
        {
            Ok(FileType::Fifo) => Reader::Pipe,
            Ok(FileType::Socket) => Reader::TerminalOrSocket,
            _ if out.as_fd().is_terminal() => Reader::TerminalOrSocket,
            _ => Reader::None,
        };
        Holdback { reader, stage: Stage::Flowing, request: String::new(), held: String::new() }
    }

    /// Writes or holds `events`. `question` is the line of the request that the terminal is for.
    pub fn pass(&mut self, events: &str, question: Option<&str>, out: &mut Output) -> Result<()> {
        match (question, self.stage) {
            (None, _) => {
                self.release(out);
                write(events, out);
            }
            (Some(_), _) if self.reader == Reader::None => {
                write(events, out);
                self.stage = Stage::Quiet;
            }
            (Some(question), Stage::Flowing) => {
                let line = format!("{question}\n");
                let (before, after) = match events.split_once(&line) {
                    Some(parts) => {
                        self.request = line;
                        parts
                    }
                    None => (events, ""),
                };
                write(before, out);
                self.held.push_str(after);
                self.stage = Stage::Draining { unread: 0, given_up: Instant::now() + PATIENCE };
            }
            (Some(_), _) => self.held.push_str(events),
        }
        out.try_flush()?;
        self.stage = self.next_stage(out);
        Ok(())
    }

    fn next_stage(&mut self, out: &mut Output) -> Stage {
        let now = Instant::now();
        match self.stage {
            Stage::Draining { unread, given_up } => match self.unread(out) {
                0 if self.request.is_empty() => Stage::Settling(now + SETTLING),
                0 => {
                    out.push_text(&take(&mut self.request));
                    Stage::Draining { unread: 0, given_up: now + PATIENCE }
                }
                left if left != unread => {
                    Stage::Draining { unread: left, given_up: now + PATIENCE }
                }
                _ if has_passed(Some(given_up)) => Stage::Quiet,
                _ => self.stage,
            },
            Stage::Settling(until) if has_passed(Some(until)) => Stage::Quiet,
            stage => stage,
        }
    }

    fn unread(&self, out: &Output) -> u64 {
        let in_pipe = match self.reader {
            Reader::Pipe => rustix::io::ioctl_fionread(out).unwrap_or(0),
            _ => 0,
        };
        in_pipe + out.backlog() as u64
    }

    /// Queues all that was held.
    pub fn release(&mut self, out: &mut Output) {
        out.push_text(&take(&mut self.request));
        write(&take(&mut self.held), out);
        self.stage = Stage::Flowing;
    }

    /// Whether nothing more will be drawn, so that the question can be.
    pub fn is_quiet(&self) -> bool {
        matches!(self.stage, Stage::Quiet)
    }

    /// Whether the log should be left unread for now.
    pub fn is_full(&self) -> bool {
        self.held.len() > MAX_HELD
    }

    /// When to call [`pass`](Holdback::pass) even with no new events.
    pub fn next_check(&self) -> Option<Instant> {
        match self.stage {
            Stage::Draining { .. } => Some(Instant::now() + LOOK_EVERY),
            Stage::Settling(until) => Some(until),
            Stage::Flowing | Stage::Quiet => None,
        }
    }
}

/// A warning about the sandbox goes to stderr when its event goes to stdout.
fn write(events: &str, out: &mut Output) {
    out.push_text(&telling::tell_lines(TOOL, events));
}
