//! Cutting a byte stream into lines, however it was cut into reads.

use std::ops::Range;

use crate::flags::Size;
use crate::source::NOT_TEXT;
use crate::{Code, Failure, Result, Status};

/// Only `\n` ends a line. A `\r` before it is dropped, and blank lines are skipped.
pub struct Lines {
    pub(crate) buffer: Vec<u8>,
    /// Where the first line that has not been given out begins.
    pub(crate) start: usize,
    /// The number of the last line given out.
    pub(crate) number: u64,
    pub(crate) limit: Size,
    pub(crate) closed: bool,
    /// A stretch known to hold no newline, so that a long line is searched once.
    searched: Range<usize>,
    /// The rest of an overlong line is still to come, and to be dropped.
    discarding: bool,
    /// How much of that rest has been dropped.
    discarded: usize,
    keeps_blank: bool,
}

/// One line, without its ending. The first has the number 1.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub number: u64,
    pub bytes: &'a [u8],
    /// False for a last line that has no newline, and may have been cut short.
    pub terminated: bool,
}

impl<'a> Line<'a> {
    /// Fails with status 6 unless it is UTF-8.
    pub fn text(self) -> Result<&'a str> {
        let not_text = |_| Failure::bad_data(format_args!("line {}: {NOT_TEXT}", self.number));
        std::str::from_utf8(self.bytes).map_err(not_text)
    }
}

/// A line's place in the buffer.
pub(crate) struct Span {
    pub(crate) content: Range<usize>,
    pub(crate) next: usize,
}

impl Lines {
    /// A line longer than `limit` is refused, and never held whole.
    pub fn new(limit: Size) -> Self {
        let buffer = Vec::new();
        Lines {
            buffer,
            start: 0,
            number: 0,
            limit,
            closed: false,
            searched: 0..0,
            discarding: false,
            discarded: 0,
            keeps_blank: false,
        }
    }

    /// For text in which a blank line means something.
    pub fn keeping_blank(limit: Size) -> Self {
        Lines { keeps_blank: true, ..Lines::new(limit) }
    }

    /// Adds what was just read.
    pub fn push(&mut self, bytes: &[u8]) {
        self.tail().extend_from_slice(bytes);
    }

    /// The buffer, to append to.
    pub fn tail(&mut self) -> &mut Vec<u8> {
        let start = self.start;
        // Only when it frees more than it moves, so that the cost stays linear.
        if start > 0 && start >= self.buffer.len() - start {
            self.buffer.drain(..start);
            self.buffer.shrink_to((256 * 1024).max(2 * self.buffer.len()));
            self.searched =
                self.searched.start.saturating_sub(start)..self.searched.end.saturating_sub(start);
            self.start = 0;
        }
        &mut self.buffer
    }

    /// The stream has ended: what is left is its last line.
    pub fn close(&mut self) {
        self.closed = true;
    }

    /// Whether the stream has ended and every line has been given out.
    pub fn is_finished(&self) -> bool {
        self.closed && self.start == self.buffer.len()
    }

    /// Whether a line that was refused has gone on for another 64 MiB, so that a
    /// reader which would go on after it should stop waiting for its end.
    pub fn is_endless(&self) -> bool {
        self.discarding && self.discarded > Size::MAX_RECORD.0
    }

    /// `None` until more is pushed. A line past the limit fails as soon as that
    /// is known, and the lines after it can still be read.
    pub fn next_line(&mut self) -> Option<Result<Line<'_>>> {
        let span = match self.peek()? {
            Ok(span) => span,
            Err(too_long) => return Some(Err(too_long)),
        };
        self.advance(span.next, 1);
        let terminated = self.buffer[..span.next].ends_with(b"\n");
        Some(Ok(Line { number: self.number, bytes: &self.buffer[span.content], terminated }))
    }

    /// The next line that is not blank, left in place.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<Result<Span>> {
        loop {
            let Some(span) = self.line_at(self.start) else {
                // One more byte, as it may be the `\r` of a line that fits.
                let too_long = self.buffer.len() - self.start > self.limit.0.saturating_add(1);
                if self.discarding {
                    self.discarded += self.buffer.len() - self.start;
                    self.advance(self.buffer.len(), 0);
                } else if too_long {
                    (self.discarding, self.discarded) = (true, 0);
                    return Some(Err(self.refuse(self.buffer.len(), 1)));
                }
                return None;
            };
            if std::mem::take(&mut self.discarding) {
                self.advance(span.next, 0);
            } else if span.content.len() > self.limit.0 {
                return Some(Err(self.refuse(span.next, 1)));
            } else if !self.keeps_blank
                && self.buffer[span.content.clone()].iter().all(u8::is_ascii_whitespace)
            {
                self.advance(span.next, 1);
            } else {
                return Some(Ok(span));
            }
        }
    }

    #[inline]
    pub(crate) fn line_at(&mut self, from: usize) -> Option<Span> {
        let resume = if self.searched.contains(&from) { self.searched.end } else { from };
        let (end, next) = match memchr::memchr(b'\n', &self.buffer[resume..]) {
            Some(found) => (resume + found, resume + found + 1),
            None if self.closed && from < self.buffer.len() => {
                (self.buffer.len(), self.buffer.len())
            }
            None => {
                self.searched = from..self.buffer.len();
                return None;
            }
        };
        let end = end - usize::from(self.buffer[from..end].ends_with(b"\r"));
        Some(Span { content: from..end, next })
    }

    #[inline]
    pub(crate) fn advance(&mut self, to: usize, lines: u64) {
        self.start = to;
        self.number += lines;
    }

    /// Drops a record of `lines` lines that is past the limit.
    pub(crate) fn refuse(&mut self, to: usize, lines: u64) -> Failure {
        let (line, limit) = (self.number + 1, self.limit);
        self.advance(to, lines);
        let message = format_args!("line {line}: longer than the limit of {limit} (--max-record)");
        Failure::new(Status::BadData, Code::TooLarge, message)
    }
}
