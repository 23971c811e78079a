//! Where prompts come from: flags, files, or stdin as text or as control lines.

use std::io::IsTerminal;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Failure, Output, Records, Result, Source, files};
use rustix::fs::FileType;

use crate::flags::{Flags, InputFormat};
use crate::session::Session;

/// How long `-p` waits for stdin before it says so.
const QUIET_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Input {
    pub prompt: Option<String>,
    pub controls: Option<Controls>,
}

/// Control lines on stdin.
pub struct Controls {
    source: Source,
    records: Records,
}

impl Input {
    /// Reads a prompt to its end, but control lines only as far as is needed to recognise them.
    pub fn gather(flags: &Flags) -> Result<Input> {
        let limit = flags.limit.max_record;
        let mut parts: Vec<String> = flags.print.iter().cloned().collect();
        for path in &flags.prompt_file {
            let text = if files::is_dash(path) {
                piped_text(flags, Stdin::new(limit))?
            } else {
                files::read_text(path)?
            };
            parts.push(text);
        }
        let mut stdin = Stdin::new(limit);
        let mut controls = None;
        if flags.persistent || flags.input == Some(InputFormat::Jsonl) {
            controls = Some(stdin.into_controls());
        } else if flags.print.is_some() {
            let is_taken =
                flags.no_stdin || flags.prompt_file.iter().any(|path| files::is_dash(path));
            if !is_taken && stdin.is_pipe_or_file() {
                stdin.announce_a_long_wait()?;
                parts.push(piped_text(flags, stdin)?);
            }
        } else if parts.is_empty() {
            if flags.input.is_none() && std::io::stdin().is_terminal() {
                return Err(Failure::usage(
                    "no prompt: pipe one in, or pass -p TEXT or --prompt-file FILE",
                ));
            } else if flags.input.is_none() && stdin.begins_with_a_control_line()? {
                controls = Some(stdin.into_controls());
            } else {
                parts.push(piped_text(flags, stdin)?);
            }
        }
        let parts: Vec<String> =
            parts.iter().map(|part| tidy(part)).filter(|part| !part.trim().is_empty()).collect();
        Ok(Input { prompt: (!parts.is_empty()).then(|| parts.join("\n\n")), controls })
    }
}

/// Without the newline at its end. Text in which only some lines end in CRLF, such as a diff,
/// keeps them.
fn tidy(text: &str) -> String {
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
    let last_line = text.trim_end().lines().next_back().filter(|_| flags.input.is_none());
    last_line.and_then(Failure::from_record).map_or(Ok(text), Err)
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

    fn is_pipe_or_file(&self) -> bool {
        let kind =
            rustix::fs::fstat(&self.source).map(|stat| FileType::from_raw_mode(stat.st_mode));
        matches!(kind, Ok(FileType::Fifo | FileType::Socket | FileType::RegularFile))
    }

    fn announce_a_long_wait(&self) -> Result<()> {
        if !self.source.wait(Some(Instant::now() + QUIET_WAIT))? {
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
        self.source.wait(None)?;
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
                Ok(record) if let Some(failure) = Failure::from_record(record.text) => {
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
