//! Lines of text, with JSON that was printed over several lines joined into one.

use std::fmt::Display;

use crate::flags::Size;
use crate::json::{self, Nesting};
use crate::lines::{Line, Lines, Span};
use crate::source::NOT_TEXT;
use crate::{Failure, Json, Result};

/// The text of one record, and where it stood.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The number of its first line.
    pub line: u64,
    pub text: &'a str,
    /// The file that it is from, unless that is stdin.
    pub file: Option<&'a str>,
}

impl<'a> Record<'a> {
    /// Puts this record's place before the message.
    pub fn locate(&self, failure: Failure) -> Failure {
        in_file(failure.at(format_args!("line {}", self.line)), self.file)
    }

    /// Status 6, at this record.
    pub fn malformed(&self, cause: impl Display) -> Failure {
        self.locate(Failure::bad_data(cause))
    }

    /// Checks that the record is a JSON object, and picks members from it in the same pass.
    #[inline]
    pub fn members<const N: usize>(&self, keys: [&str; N]) -> Result<[Option<Json<'a>>; N]> {
        json::members(self.text, keys).map_err(|failure| self.locate(failure))
    }
}

impl<'a> Line<'a> {
    /// Fails unless the line is UTF-8.
    pub fn into_record(self, file: Option<&'a str>) -> Result<Record<'a>> {
        let record = Record { line: self.number, text: "", file };
        let text = simdutf8::basic::from_utf8(self.bytes);
        text.map(|text| Record { text, ..record }).map_err(|_| record.malformed("not UTF-8"))
    }
}

fn in_file(failure: Failure, file: Option<&str>) -> Failure {
    match file {
        Some(file) => failure.at(file),
        None => failure,
    }
}

/// Where in a line the JSON begins, if it has any that may go on in the next lines.
type JsonStart = fn(&[u8]) -> Option<usize>;

fn at_line_start(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace()).filter(|&at| b"{[".contains(&line[at]))
}

/// A record whose JSON is still open, measured from its first line's start.
struct Joining {
    json_start: usize,
    scanned: usize,
    lines: u64,
    nesting: Nesting,
}

enum Extent {
    OneLine,
    Joined { next: usize, lines: u64 },
    TooLong { next: usize, lines: u64 },
}

/// Does no I/O: [`Input`](crate::Input) is this over a file.
pub struct Records {
    lines: Lines,
    json_start: JsonStart,
    file: Option<String>,
    joining: Option<Joining>,
    joined: String,
}

impl Records {
    /// `file` is named in failures.
    pub fn new(limit: Size, file: Option<String>) -> Self {
        let lines = Lines::new(limit);
        Records { lines, json_start: at_line_start, file, joining: None, joined: String::new() }
    }

    /// For lines that have words before their JSON.
    pub fn find_json_with(&mut self, json_start: JsonStart) {
        self.json_start = json_start;
    }

    /// The lines underneath, to push bytes into and to close.
    pub fn lines(&mut self) -> &mut Lines {
        &mut self.lines
    }

    /// Whether the input has ended, and every record has been given out.
    pub fn is_finished(&self) -> bool {
        self.lines.is_finished()
    }

    /// Passes over buffered records unread, up to the offset that `first_wanted` finds in
    /// their bytes. It stops short wherever it cannot be sure that a record ends.
    pub fn skip_until(&mut self, first_wanted: impl FnOnce(&[u8]) -> Option<usize>) {
        let pending = &self.lines.buffer[self.lines.start..];
        // So that a record past the limit is refused however the input was cut into reads.
        let pending = &pending[..pending.len().min(self.lines.limit.0)];
        let unwanted = first_wanted(pending).and_then(|at| pending.get(..at)).unwrap_or(pending);
        let is_between_objects = |&at: &usize| {
            unwanted.get(at + 1) == Some(&b'{') && unwanted[..at].trim_ascii_end().ends_with(b"}")
        };
        let boundary = memchr::memrchr_iter(b'\n', unwanted).find(is_between_objects);
        if let Some(newline) = boundary
            && self.joining.is_none()
        {
            let lines = memchr::memchr_iter(b'\n', &unwanted[..=newline]).count();
            self.lines.advance(self.lines.start + newline + 1, lines as u64);
        }
    }

    /// `None` until more is pushed. After a failure, the records that follow can still be read.
    /// A line whose JSON never closes is given out alone, and fails when it is parsed.
    #[inline]
    pub fn next_record(&mut self) -> Option<Result<Record<'_>>> {
        let span = match self.lines.peek()? {
            Ok(span) => span,
            Err(too_long) => return Some(Err(in_file(too_long, self.file.as_deref()))),
        };
        let line = self.lines.number + 1;
        match self.extent(&span)? {
            Extent::OneLine => {
                self.lines.advance(span.next, 1);
                let record = Record { line, text: "", file: self.file.as_deref() };
                let text = simdutf8::basic::from_utf8(&self.lines.buffer[span.content]);
                Some(
                    text.map(|text| Record { text, ..record })
                        .map_err(|_| record.malformed(NOT_TEXT)),
                )
            }
            Extent::Joined { next, lines } => {
                self.lines.advance(next, lines);
                Some(Ok(Record { line, text: &self.joined, file: self.file.as_deref() }))
            }
            Extent::TooLong { next, lines } => {
                Some(Err(in_file(self.lines.refuse(next, lines), self.file.as_deref())))
            }
        }
    }

    #[inline]
    fn extent(&mut self, first: &Span) -> Option<Extent> {
        let (line, joining) = (&self.lines.buffer[first.content.clone()], self.joining.take());
        // No value has `}` before `{`, so these are two records.
        if line.ends_with(b"}") && self.lines.buffer.get(first.next) == Some(&b'{') {
            return Some(Extent::OneLine);
        }
        let joining = match joining {
            Some(joining) => joining,
            None => match (self.json_start)(line) {
                Some(json_start) if !looks_closed(line) => {
                    Joining { json_start, scanned: json_start, lines: 0, nesting: Nesting::new() }
                }
                _ => return Some(Extent::OneLine),
            },
        };
        self.join(joining)
    }

    fn join(&mut self, mut joining: Joining) -> Option<Extent> {
        let start = self.lines.start;
        loop {
            let Some(span) = self.lines.line_at(start + joining.scanned) else {
                if self.lines.closed {
                    return Some(Extent::OneLine);
                }
                // Until the next line begins, the record may yet end where it stands.
                let pending = self.lines.buffer.len() - start;
                if pending > joining.scanned.max(self.lines.limit.0.saturating_add(1)) {
                    return Some(Extent::TooLong {
                        next: start + joining.scanned,
                        lines: joining.lines,
                    });
                }
                self.joining = Some(joining);
                return None;
            };
            if span.content.end - start > self.lines.limit.0 {
                return Some(Extent::TooLong { next: span.content.start, lines: joining.lines });
            }
            joining.lines += 1;
            joining.scanned = span.next - start;
            if !joining.nesting.take_line(&self.lines.buffer[span.content.clone()]) {
                return Some(Extent::OneLine);
            }
            if joining.nesting.is_closed() {
                let joined = joining.lines > 1 && self.compact(start..span.content.end, &joining);
                let lines = joining.lines;
                return Some(if joined {
                    Extent::Joined { next: span.next, lines }
                } else {
                    Extent::OneLine
                });
            }
        }
    }

    /// Puts the record on one line, if it is sound.
    fn compact(&mut self, range: std::ops::Range<usize>, joining: &Joining) -> bool {
        let text = std::str::from_utf8(&self.lines.buffer[range]).ok();
        let parts = text.and_then(|text| text.split_at_checked(joining.json_start));
        let Some((words, Ok(json))) = parts.map(|(words, json)| (words, Json::parse(json))) else {
            return false;
        };
        self.joined = format!("{words}{}", json.compact());
        true
    }
}

/// The quick answer for nearly every line, without reading its strings.
#[inline]
fn looks_closed(line: &[u8]) -> bool {
    let balance = line.iter().fold(0u8, |sum, &byte| {
        sum.wrapping_add(u8::from(byte == b'{')).wrapping_sub(u8::from(byte == b'}'))
    });
    balance == 0 && line.starts_with(b"{") && line.ends_with(b"}")
}
