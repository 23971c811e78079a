//! The records of a file or of stdin.

use std::ops::ControlFlow;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::flags::Size;
use crate::{Failure, Output, Poll, Record, Records, Result, Source, has_passed};

/// A [`Source`], cut into [`Records`].
pub struct Input {
    source: Source,
    records: Records,
}

impl Input {
    /// `limit` is that of one record.
    pub fn stdin(limit: Size) -> Self {
        Input::new(Source::stdin(), limit)
    }

    /// `-` is stdin.
    pub fn open(path: &Path, limit: Size) -> Result<Self> {
        Ok(Input::new(Source::open(path)?, limit))
    }

    /// The FILE arguments, or stdin if there are none. All are opened before any is read.
    pub fn open_all(paths: &[PathBuf], limit: Size) -> Result<Vec<Self>> {
        if paths.is_empty() {
            return Ok(vec![Input::stdin(limit)]);
        }
        paths.iter().map(|path| Input::open(path, limit)).collect()
    }

    /// A failure names the file, unless that is stdin.
    pub fn new(source: Source, limit: Size) -> Self {
        let file = (!source.is_stdin()).then(|| source.name().to_owned());
        Input { source, records: Records::new(limit, file) }
    }

    /// What has been read and not yet given out.
    pub fn records(&mut self) -> &mut Records {
        &mut self.records
    }

    /// The next record among those read so far; see [`Records::next_record`].
    #[inline]
    pub fn next_record(&mut self) -> Option<Result<Record<'_>>> {
        self.records.next_record()
    }

    /// Whether nothing is left to read. Records may be left to give out.
    pub fn has_ended(&self) -> bool {
        self.source.has_ended()
    }

    /// Whether every record has been given out.
    pub fn is_finished(&self) -> bool {
        self.records.is_finished()
    }

    /// Reads once, for when a poll has shown that it will not block.
    pub fn fill(&mut self) -> Result<()> {
        let lines = self.records.lines();
        self.source.read_into(lines.tail())?;
        if self.source.has_ended() {
            lines.close();
        }
        Ok(())
    }

    /// Flushes `out`, waits for more input, and reads it. Fails with 124 at `deadline`.
    pub fn refill(&mut self, out: &mut Output, deadline: Option<Instant>) -> Result<()> {
        let mut poll = Poll::new();
        loop {
            out.try_flush()?;
            if has_passed(deadline) {
                return Err(Failure::timeout("the time limit ran out (--timeout)"));
            }
            poll.clear();
            out.watch(&mut poll);
            if !out.is_backed_up() {
                poll.read(&*self);
            }
            poll.wait(deadline)?;
            if poll.is_readable(&*self) {
                return self.fill();
            }
            out.check_reader(&poll)?;
        }
    }

    /// The loop of a plain filter: hands each record, or the failure in its
    /// place, to `handle`, until that breaks or fails or the input ends.
    pub fn for_each(
        &mut self,
        out: &mut Output,
        deadline: Option<Instant>,
        mut handle: impl FnMut(Result<Record<'_>>, &mut Output) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        loop {
            while let Some(record) = self.next_record() {
                if handle(record, out)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if self.has_ended() {
                return Ok(ControlFlow::Continue(()));
            }
            self.refill(out, deadline)?;
        }
    }
}

impl AsFd for Input {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }
}
