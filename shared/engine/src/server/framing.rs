//! Cutting a child's output into frames, and wrapping frames for its input.
//!
//! A frame past the limit is never kept. It is skimmed as it goes by, so that only the
//! request which it answers has to fail.

use bstr::ByteSlice;
use hf_base::flags::Size;
use hf_base::{Failure, Result};
use hf_child::Child;
use hf_rpc::Skim;

use crate::{Dialect, describe_stray};

const LONGEST_HEADER: usize = 8 * 1024;
const MOST_HEADER_FIELDS: usize = 16;
/// The buffer is let shrink to this.
const USUAL_CAPACITY: usize = 256 * 1024;

/// What the output holds next.
pub enum OutputPiece<'a> {
    /// A line without its ending, or the body behind a header.
    Whole(&'a [u8]),
    /// What could be made out of one that is past the limit.
    Oversized(&'a Skim),
}

/// The child's output that has not been given out yet.
pub struct Framing {
    has_headers: bool,
    limit: Size,
    buffer: Vec<u8>,
    state: State,
}

enum State {
    /// Within a line, whose first `searched` bytes hold no newline.
    Line {
        searched: usize,
    },
    Header,
    Body {
        length: usize,
    },
    /// Within an oversized frame. A line has no known number of bytes `left`.
    Dropping {
        left: Option<usize>,
        dropped: usize,
        unreported: Option<Skim>,
    },
}

type Take<'a> = dyn FnMut(OutputPiece<'_>) -> Result<()> + 'a;

impl Framing {
    /// `limit` is for one frame, without its header or its newline.
    pub fn new(dialect: Dialect, limit: Size) -> Self {
        let has_headers = dialect == Dialect::Lsp;
        let state = if has_headers { State::Header } else { State::Line { searched: 0 } };
        Framing { has_headers, limit, buffer: Vec::new(), state }
    }

    /// Queues a frame for the child's stdin.
    pub fn send(&self, child: &mut Child, frame: &str) {
        if self.has_headers {
            child.send(format!("Content-Length: {}\r\n\r\n{frame}", frame.len()).as_bytes());
        } else {
            child.send_line(frame);
        }
    }

    /// Takes output as it was read.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Hands over every piece that is complete. After a failure, the rest is dropped.
    pub fn drain(&mut self, has_ended: bool, take: &mut Take<'_>) -> Result<()> {
        let mut start = 0;
        let drained = loop {
            match self.advance(start, has_ended, take) {
                Ok(Some(used)) => start += used,
                Ok(None) => break Ok(()),
                Err(failure) => {
                    (start, self.state) = (self.buffer.len(), self.between_frames());
                    break Err(failure);
                }
            }
        };
        if start > 0 {
            self.buffer.drain(..start);
            self.buffer.shrink_to(USUAL_CAPACITY.max(2 * self.buffer.len()));
        }
        drained
    }

    fn between_frames(&self) -> State {
        if self.has_headers { State::Header } else { State::Line { searched: 0 } }
    }

    /// Takes one step, and gives how many bytes that used. `None` until more has come.
    fn advance(
        &mut self,
        start: usize,
        has_ended: bool,
        take: &mut Take<'_>,
    ) -> Result<Option<usize>> {
        let (rest, between_frames) = (&self.buffer[start..], self.between_frames());
        let dropping =
            |left| State::Dropping { left, dropped: 0, unreported: Some(Skim::default()) };
        match &mut self.state {
            State::Line { .. } | State::Header if rest.is_empty() => Ok(None),
            State::Line { searched } => {
                let newline = rest[*searched..].find_byte(b'\n').map(|at| *searched + at);
                let line = &rest[..newline.unwrap_or(rest.len())];
                let line = line.strip_suffix(b"\r").unwrap_or(line);
                if line.len() > self.limit.0 {
                    self.state = dropping(None);
                    return Ok(Some(0));
                }
                if newline.is_none() && !has_ended {
                    *searched = rest.len();
                    return Ok(None);
                }
                *searched = 0;
                if !line.trim_ascii_start().is_empty() {
                    take(OutputPiece::Whole(line))?;
                }
                Ok(Some(newline.map_or(rest.len(), |at| at + 1)))
            }
            State::Header if rest[0].is_ascii_whitespace() => Ok(Some(1)),
            State::Header => {
                let Some((used, length)) = read_header(rest)? else { return Ok(None) };
                self.state = if length > self.limit.0 {
                    dropping(Some(length))
                } else {
                    State::Body { length }
                };
                Ok(Some(used))
            }
            &mut State::Body { length } => {
                let Some(body) = rest.get(..length) else { return Ok(None) };
                self.state = between_frames;
                take(OutputPiece::Whole(body))?;
                Ok(Some(length))
            }
            State::Dropping { left, dropped, unreported } => {
                let end = match left {
                    Some(left) => (*left <= rest.len()).then_some(*left),
                    None => rest.find_byte(b'\n').map(|at| at + 1),
                };
                let part = &rest[..end.unwrap_or(rest.len())];
                let is_no_object = *dropped == 0 && !part.is_empty() && !part.contains(&b'{');
                *dropped = dropped.saturating_add(part.len());
                *left = left.map(|left| left - part.len());
                if let Some(skim) = unreported {
                    skim.push(part);
                    let is_reply = skim.id().is_some() && skim.method().is_none();
                    // A length that no frame has is told at once, as the body may never come.
                    let size = dropped.saturating_add(left.unwrap_or(0));
                    let is_endless = size > self.limit.0.saturating_add(Size::MAX_RECORD.0);
                    if is_reply || is_no_object || is_endless || end.is_some() || has_ended {
                        take(OutputPiece::Oversized(skim))?;
                        *unreported = None;
                    }
                }
                if end.is_some() {
                    self.state = between_frames;
                }
                Ok((end.is_some() || !part.is_empty()).then_some(part.len()))
            }
        }
    }
}

/// The size of the header at the start of `bytes`, and the length that it gives.
fn read_header(bytes: &[u8]) -> Result<Option<(usize, usize)>> {
    let bad = |why: &str| {
        let failure = Failure::bad_data(format_args!("the child printed a bad LSP header ({why})"));
        let hint = if bytes.starts_with(b"{") { "is it --dialect jsonrpc or mcp?" } else { "" };
        failure.quoting(describe_stray(bytes).trim_end()).advising(hint)
    };
    let mut fields = [httparse::EMPTY_HEADER; MOST_HEADER_FIELDS];
    match httparse::parse_headers(&bytes[..bytes.len().min(LONGEST_HEADER)], &mut fields) {
        Ok(httparse::Status::Complete((size, fields))) => {
            let field =
                fields.iter().find(|field| field.name.eq_ignore_ascii_case("content-length"));
            let value = field.ok_or_else(|| bad("it has no Content-Length"))?.value;
            let length = value.to_str().ok().and_then(|text| text.trim().parse().ok());
            Ok(Some((size, length.ok_or_else(|| bad("its Content-Length is no length"))?)))
        }
        Ok(httparse::Status::Partial) if bytes.len() < LONGEST_HEADER => Ok(None),
        Ok(httparse::Status::Partial) => Err(bad("it is longer than the limit of 8 KiB")),
        Err(error) => Err(bad(&error.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What comes of `output` when it arrives `step` bytes at a time.
    fn pieces(dialect: Dialect, output: &str, step: usize) -> Result<Vec<String>> {
        let (mut framing, mut pieces) = (Framing::new(dialect, Size(20)), Vec::new());
        let mut take = |piece: OutputPiece<'_>| {
            pieces.push(match piece {
                OutputPiece::Whole(bytes) => String::from_utf8_lossy(bytes).into_owned(),
                OutputPiece::Oversized(skim) => format!("too long: {}", skim.id().unwrap()),
            });
            Ok(())
        };
        for chunk in output.as_bytes().chunks(step) {
            framing.push(chunk);
            framing.drain(false, &mut take)?;
        }
        framing.drain(true, &mut take)?;
        Ok(pieces)
    }

    #[test]
    fn frames_are_the_same_however_the_output_is_cut() {
        let long = format!(r#"{{"result":"{}","id":7}}"#, "x".repeat(40));
        let lines = format!("\"é\"\r\n\n{long}\n{{}}");
        let headed = format!(
            "content-length: 4\r\nContent-Type: x\r\n\r\n\"é\"Content-Length: {}\r\n\r\n{long}\r\nContent-Length: 2\n\n{{}}",
            long.len()
        );
        for step in 1..100 {
            for (dialect, output) in [(Dialect::Jsonrpc, &lines), (Dialect::Lsp, &headed)] {
                assert_eq!(pieces(dialect, output, step).unwrap(), ["\"é\"", "too long: 7", "{}"]);
            }
        }
    }
}
