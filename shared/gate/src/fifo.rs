//! The writing end of the response FIFO, whose reader may come late, leave and come back.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hf_base::{Failure, Poll, Result};
use rustix::fs::OFlags;

/// The kernel says nothing when a reader arrives, so a verdict that waits for one is tried again,
/// soon at first.
const FIRST_RETRY: Duration = Duration::from_millis(1);
const SLOWEST_RETRY: Duration = Duration::from_millis(50);

/// It never blocks: a verdict waits here until there is a reader with room for it.
pub struct FifoWriter {
    path: PathBuf,
    /// Kept after its reader has gone: what that reader left unread is then there for the next.
    file: Option<File>,
    has_reader: bool,
    deserted: Option<Instant>,
    /// Each verdict's request id, and its line.
    unsent: VecDeque<(String, String)>,
    retry: Duration,
}

impl FifoWriter {
    /// Makes it if it is missing, since either side may start first.
    pub fn make(path: &Path) -> Result<Self> {
        hf_events::make_fifo(path)?;
        let mut fifo = FifoWriter {
            path: path.to_owned(),
            file: None,
            has_reader: false,
            deserted: None,
            unsent: VecDeque::new(),
            retry: FIRST_RETRY,
        };
        fifo.connect().map_err(|error| {
            Failure::usage(error).at(format_args!("cannot open {}", path.display()))
        })?;
        Ok(fifo)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn send(&mut self, id: String, line: String) {
        self.unsent.push_back((id, line));
        self.retry = FIRST_RETRY;
    }

    /// Drops the unsent verdicts whose ids `is_closed` picks.
    pub(crate) fn withdraw(&mut self, is_closed: impl Fn(&str) -> bool) {
        self.unsent.retain(|(id, _)| !is_closed(id));
    }

    pub(crate) fn unsent(&self) -> usize {
        self.unsent.len()
    }

    /// Whether somebody had it open for reading when it was last looked at.
    pub fn has_reader(&self) -> bool {
        self.has_reader
    }

    /// Since when there has been no reader, if there ever was one.
    pub fn without_reader_since(&self) -> Option<Instant> {
        self.deserted
    }

    /// Looks for a reader, and writes what it has room for. Each line goes whole or not at all.
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.write().map_err(|error| {
            Failure::bad_data(error).at(format_args!("cannot write to {}", self.path.display()))
        })
    }

    fn write(&mut self) -> io::Result<()> {
        self.connect()?;
        while let (true, Some(mut file), Some((_, line))) =
            (self.has_reader, self.file.as_ref(), self.unsent.front())
        {
            match file.write(line.as_bytes()) {
                Ok(_) => drop(self.unsent.pop_front()),
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.lose_reader(),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn connect(&mut self) -> io::Result<()> {
        if self.has_reader {
            return Ok(());
        }
        match File::options()
            .write(true)
            .custom_flags(OFlags::NONBLOCK.bits() as i32)
            .open(&self.path)
        {
            Ok(file) if !file.metadata()?.file_type().is_fifo() => {
                return Err(io::Error::other("it is no longer a FIFO"));
            }
            Ok(file) => (self.file, self.has_reader, self.deserted) = (Some(file), true, None),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::NXIO.raw_os_error()) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn lose_reader(&mut self) {
        (self.has_reader, self.deserted) = (false, Some(Instant::now()));
    }

    /// Returns when to [`flush`](FifoWriter::flush) even if `poll` shows nothing.
    pub(crate) fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        let connected = if self.has_reader { self.file.as_ref() } else { None };
        match (connected, self.unsent.is_empty()) {
            (Some(file), true) => poll.hang_up(file),
            (Some(file), false) => poll.write(file),
            (None, true) => {}
            (None, false) => {
                let pause = self.retry;
                self.retry = SLOWEST_RETRY.min(2 * pause);
                return Some(Instant::now() + pause);
            }
        }
        None
    }

    pub(crate) fn pump(&mut self, poll: &Poll) {
        if self.has_reader && self.file.as_ref().is_some_and(|file| poll.has_hung_up(file)) {
            self.lose_reader();
        }
    }
}
