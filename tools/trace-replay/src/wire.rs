//! Our stdin and stdout, as lines or in the Language Server Protocol's frames.

use std::time::Instant;

use bstr::ByteSlice;
use hf_base::flags::Size;
use hf_base::{Code, Failure, Lines, Output, Poll, Result, Source, Status, has_passed};

/// How the live run cuts its stream into frames. Its first bytes tell.
enum Framing {
    Unknown(Vec<u8>),
    Lines(Lines),
    /// `Content-Length` headers. What has been read and not yet given out.
    Headers(Vec<u8>),
}

/// What came of a wait for the live run.
pub enum Received {
    Frame(String),
    End,
    /// The deadline came first.
    Nothing,
}

/// The live run's end of the conversation.
pub struct Wire<'a> {
    stdin: Source,
    out: &'a mut Output,
    framing: Framing,
    limit: Size,
}

const LENGTH_HEADER: &str = "Content-Length:";

impl<'a> Wire<'a> {
    /// `limit` bounds a frame that is read.
    pub fn new(limit: Size, out: &'a mut Output) -> Self {
        Wire { stdin: Source::stdin(), out, framing: Framing::Unknown(Vec::new()), limit }
    }

    /// Queues a frame. It is written by the next wait at the latest.
    pub fn write(&mut self, frame: &str) -> Result<()> {
        if let Framing::Headers(_) = self.framing {
            self.out.push(&format!("{LENGTH_HEADER} {}\r\n\r\n{frame}", frame.len()));
        } else {
            self.out.line(frame);
        }
        if self.out.is_backed_up() { self.out.try_flush() } else { Ok(()) }
    }

    /// All of stdin, for a child that takes one prompt.
    pub fn read_to_end(&mut self) -> Result<String> {
        self.stdin.read_text(self.limit)
    }

    /// Waits for the next frame, writing meanwhile.
    pub fn read(&mut self, deadline: Option<Instant>) -> Result<Received> {
        loop {
            if let Some(frame) = self.next_frame()? {
                return Ok(Received::Frame(frame));
            }
            if self.stdin.has_ended() {
                return Ok(Received::End);
            }
            self.out.try_flush()?;
            let mut poll = Poll::new();
            self.out.watch(&mut poll);
            poll.read(&self.stdin);
            poll.wait(deadline)?;
            if poll.is_readable(&self.stdin) {
                self.fill()?;
            } else if has_passed(deadline) {
                return Ok(Received::Nothing);
            } else {
                self.out.check_reader(&poll)?;
            }
        }
    }

    fn fill(&mut self) -> Result<()> {
        self.stdin.read_into(match &mut self.framing {
            Framing::Unknown(bytes) | Framing::Headers(bytes) => bytes,
            Framing::Lines(lines) => lines.tail(),
        })?;
        if let Framing::Unknown(start) = &mut self.framing {
            let header = LENGTH_HEADER.as_bytes();
            if start.starts_with(header) {
                self.framing = Framing::Headers(std::mem::take(start));
            } else if !header.starts_with(start) || self.stdin.has_ended() {
                let mut lines = Lines::keeping_blank(self.limit);
                lines.push(start);
                self.framing = Framing::Lines(lines);
            }
        }
        if let (Framing::Lines(lines), true) = (&mut self.framing, self.stdin.has_ended()) {
            lines.close();
        }
        Ok(())
    }

    fn next_frame(&mut self) -> Result<Option<String>> {
        match &mut self.framing {
            Framing::Unknown(_) => Ok(None),
            Framing::Lines(lines) => {
                lines.next_line().map(|line| Ok(line?.text()?.to_owned())).transpose()
            }
            Framing::Headers(bytes) => take_body(bytes, self.limit),
        }
    }
}

/// Takes the first frame out of `bytes`, if all of it is there.
fn take_body(bytes: &mut Vec<u8>, limit: Size) -> Result<Option<String>> {
    let too_large = || {
        let cause = format_args!("a frame is longer than the limit of {limit} (--max-record)");
        Failure::new(Status::BadData, Code::TooLarge, cause)
    };
    let Some(end) = bytes.find("\r\n\r\n") else {
        return if bytes.len() > limit.0 { Err(too_large()) } else { Ok(None) };
    };
    let length: usize = bytes[..end]
        .lines()
        .find_map(|header| header.to_str().ok()?.strip_prefix(LENGTH_HEADER)?.trim().parse().ok())
        .ok_or_else(|| Failure::bad_data("a frame has no valid Content-Length"))?;
    if length > limit.0 {
        return Err(too_large());
    }
    let start = end + 4;
    if bytes.len() - start < length {
        return Ok(None);
    }
    let body = bytes.drain(..start + length).skip(start).collect();
    Source::into_text(body).map(Some)
}
