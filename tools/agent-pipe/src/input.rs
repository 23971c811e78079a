//! Where prompts come from: flags, files, or stdin as text or as control lines.

use std::io::IsTerminal;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{
    Code, Failure, Output, Records, Result, Source, Status, deadline, earliest, files, has_passed,
};
use hf_events::{Boundary, Reader};
use rustix::fs::FileType;

use crate::flags::Flags;
use crate::session::Session;

/// How long a prompt waits for stdin before it says so.
const QUIET_WAIT: Duration = Duration::from_secs(3);

/// What the run is to work on.
#[derive(Default)]
pub struct RunInput {
    pub prompt: Option<String>,
    pub controls: Option<Controls>,
    /// Stdin was to be added to the prompt, and was a pipe with nothing in it.
    pub had_empty_pipe: bool,
    /// Stdin is a pipe that no flag reads, and no flag says to leave.
    pub leaves_stdin_unread: bool,
}

/// Control lines on stdin.
pub struct Controls {
    source: Source,
    records: Records,
}

impl RunInput {
    /// Reads a prompt to its end, but control lines only as far as is needed to recognise them.
    pub fn gather(flags: &Flags) -> Result<RunInput> {
        let limit = flags.limit.max_record;
        let mut parts: Vec<String> = flags.prompt_text().into_iter().cloned().collect();
        for path in &flags.prompt_file {
            parts.push(match files::is_dash(path) {
                true => piped_text(flags, Stdin::new(limit))?,
                false => files::read_text_within(path, limit)?,
            });
        }
        let mut input = RunInput::default();
        let mut stdin = Stdin::new(limit);
        let is_terminal = std::io::stdin().is_terminal();
        if flags.reads_controls() {
            input.controls = Some(stdin.into_controls());
        } else if flags.no_stdin || flags.has_stdin_as_prompt_file() {
            // Stdin is to be left alone, or has been read.
        } else if flags.require_stdin && is_terminal {
            return Err(Failure::usage(
                "--require-stdin needs a pipe or a file on stdin, not a terminal",
            ));
        } else if parts.is_empty() && flags.input.is_none() {
            if is_terminal {
                let agent = flags.agent.name();
                return Err(Failure::usage(
                    "no prompt: pipe one in, or pass -p TEXT or --prompt-file FILE",
                )
                .advising(format_args!(
                    "for a conversation, run `agent-session chat -- agent-pipe {agent}`"
                )));
            } else if stdin.begins_with_a_control_line()? {
                input.controls = Some(stdin.into_controls());
            } else {
                parts.push(piped_text(flags, stdin)?);
            }
        } else if parts.is_empty() || flags.require_stdin {
            parts.push(piped_text(flags, stdin)?);
        } else if flags.prompt_text().is_none() {
            input.leaves_stdin_unread = is_pipe(stdin_type());
        } else if is_pipe(stdin_type()) || stdin_type() == Some(FileType::RegularFile) {
            stdin.announce_a_long_wait()?;
            let text = piped_text(flags, stdin)?;
            input.had_empty_pipe = text.trim().is_empty() && is_pipe(stdin_type());
            parts.push(text);
        }
        let parts: Vec<String> = parts
            .iter()
            .map(|part| without_final_newline(part))
            .filter(|part| !part.trim().is_empty())
            .collect();
        Ok(RunInput { prompt: (!parts.is_empty()).then(|| parts.join("\n\n")), ..input })
    }
}

fn stdin_type() -> Option<FileType> {
    rustix::fs::fstat(std::io::stdin()).ok().map(|stat| FileType::from_raw_mode(stat.st_mode))
}

fn is_pipe(kind: Option<FileType>) -> bool {
    matches!(kind, Some(FileType::Fifo | FileType::Socket))
}

/// Without the newline at its end. Text in which only some lines end in CRLF, such as a diff,
/// keeps them.
fn without_final_newline(text: &str) -> String {
    let text = text.trim_end_matches(['\r', '\n']);
    let is_all_crlf = text.matches("\r\n").count() == text.matches('\n').count();
    if is_all_crlf { text.replace("\r\n", "\n") } else { text.to_owned() }
}

/// The rest of stdin. An earlier stage's failure is no prompt, unless `--input text` says so.
fn piped_text(flags: &Flags, mut stdin: Stdin) -> Result<String> {
    while !stdin.source.has_ended() {
        stdin.read()?;
    }
    let text = Source::into_text(stdin.bytes).map_err(|failure| failure.at("stdin"))?;
    if flags.require_stdin && text.trim().is_empty() {
        let empty =
            Failure::new(Status::BadData, Code::EmptyInput, "stdin is empty (--require-stdin)");
        return Err(empty.advising("did the stage before this one fail?"));
    }
    if flags.input.is_none() {
        text.trim_end().lines().next_back().and_then(upstream_failure).map_or(Ok(()), Err)?;
        if flags.require_stdin {
            hf_rpc::printed::failure_in_text(&text).map_or(Ok(()), Err)?;
            check_event_stream(&text, stdin.limit)?;
        }
    }
    Ok(text)
}

/// The failure that a line tells of, if it is a failure record or the end of a failed run.
fn upstream_failure(line: &str) -> Option<Failure> {
    Failure::from_record(line).or_else(|| hf_events::failed_run(line))
}

/// If `text` is an event stream, fails unless every run in it has ended well.
fn check_event_stream(text: &str, limit: Size) -> Result<()> {
    if Boundary::of_event(text.lines().next().unwrap_or_default().as_bytes()) != Boundary::First {
        return Ok(());
    }
    let (mut records, mut reader) = (Records::new(limit, None), Reader::default());
    records.lines().push(text.as_bytes());
    records.lines().close();
    while let Some(record) = records.next_record() {
        reader.read(record);
    }
    reader.worst()
}

/// Stdin, and what has been read of it.
struct Stdin {
    source: Source,
    bytes: Vec<u8>,
    limit: Size,
}

impl Stdin {
    fn new(limit: Size) -> Self {
        Stdin { source: Source::stdin(), bytes: Vec::new(), limit }
    }

    fn announce_a_long_wait(&self) -> Result<()> {
        let limit = earliest([Some(Instant::now() + QUIET_WAIT), deadline::of_run()]);
        if !self.source.wait(limit)? && !has_passed(deadline::of_run()) {
            let mut stderr = Output::stderr();
            stderr.line(
                "agent-pipe: waiting for stdin, which is added to the prompt (-n leaves it unread)",
            );
            // The run does not depend on stderr.
            let _ = stderr.flush();
        }
        Ok(())
    }

    fn read(&mut self) -> Result<()> {
        if self.bytes.len() > self.limit.0 {
            let limit = self.limit;
            return Err(Failure::bad_data(format_args!(
                "stdin is longer than the limit of {limit} (--max-record)"
            )));
        }
        if !self.source.wait(deadline::of_run())? {
            deadline::check("the wait for stdin")?;
        }
        self.source.read_into(&mut self.bytes)
    }

    /// A line counts even if it lacks its text: it gets a notice, and does not go to a model.
    fn begins_with_a_control_line(&mut self) -> Result<bool> {
        let mut records = Records::new(self.limit, None);
        while !records.is_finished() {
            let seen = self.bytes.len();
            self.read()?;
            records.lines().push(self.bytes.get(seen..).unwrap_or_default());
            if self.source.has_ended() {
                records.lines().close();
            }
            if let Some(first) = records.next_record() {
                let kind =
                    first.and_then(|first| first.members(["type"])).ok().and_then(|[kind]| kind);
                return Ok(kind.is_some_and(|kind| {
                    ["prompt", "steer", "interrupt"].iter().any(|name| kind.is(name))
                }));
            }
        }
        Ok(false)
    }

    fn into_controls(self) -> Controls {
        let mut records = Records::new(self.limit, None);
        records.lines().push(&self.bytes);
        Controls { source: self.source, records }
    }
}

impl Controls {
    /// Reads once, for when a poll has shown that it will not block.
    pub fn read(&mut self) -> Result<()> {
        self.source.read_into(self.records.lines().tail())
    }

    /// Gives `session` every whole line that has been read.
    pub fn deliver(&mut self, session: &mut Session) {
        if self.source.has_ended() {
            self.records.lines().close();
        }
        while let Some(record) = self.records.next_record() {
            match record {
                Ok(record) if let Some(failure) = upstream_failure(record.text) => {
                    session.note_failure(failure)
                }
                Ok(record) => {
                    session.control_line(record.text, format_args!("line {}", record.line))
                }
                Err(failure) => session.note_failure(failure),
            }
        }
        if self.source.has_ended() || self.records.lines().is_endless() {
            session.end_input();
        }
    }
}

impl AsFd for Controls {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }
}
