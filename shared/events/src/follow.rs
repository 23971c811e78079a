//! Following a log that another process appends to.
//!
//! The log may be missing, hold earlier runs, end in half a line, or be truncated or replaced at
//! any time. A writer whose log is renamed may go on writing to the old file, so that one is read
//! until the new one shows that the writer has moved.
//!
//! In an event loop: take [`Follower::next_line`] until there is none, call
//! [`Follower::watch`], wait no longer than the instant that it returns, and [`Follower::fill`].

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Failure, Line, Lines, Poll, Result, Status};
use hf_os::changes::{FileWatcher, WatchedKind};

use crate::boundary::{Boundary, after_torn_line};

const READ_SIZE: usize = 64 * 1024;
/// How much of what was read is read again, to notice a log that was cut and has grown back.
const OVERLAP: usize = 1024;
/// A network file system sends no notice of another machine's writes.
const LOOK_ANYWAY: Duration = Duration::from_secs(1);
/// The pace when the kernel has no watch left to give.
const LOOK_UNWATCHED: Duration = Duration::from_millis(10);
/// The pace while the path names another file than the one that is read and watched.
const LOOK_ROTATED: Duration = Duration::from_millis(50);

/// The lines of a log, as they are appended.
pub struct Follower {
    path: PathBuf,
    limit: Size,
    changes: Option<FileWatcher>,
    /// How long a change may go without a notice.
    pace: Duration,
    file: Option<(File, Metadata)>,
    offset: u64,
    /// The bytes just before `offset`.
    overlap: Vec<u8>,
    buffer: Vec<u8>,
    lines: Lines,
    /// Where the log ended when it was opened.
    backlog_end: u64,
    is_caught_up: bool,
}

impl Follower {
    /// Follows a log of events, from the start of the run that has not ended yet.
    pub fn open(path: &Path, limit: Size) -> Result<Self> {
        Follower::open_with(path, limit, Boundary::of_event)
    }

    /// As [`open`](Follower::open), for a log whose runs `boundary` knows. Fails with status 2.
    pub fn open_with(
        path: &Path,
        limit: Size,
        boundary: impl Fn(&[u8]) -> Boundary,
    ) -> Result<Self> {
        Follower::start(path, limit, |follower| follower.skip_ended_runs(boundary))
    }

    /// Passes over everything that is in the log now, for a caller that is about to start the writer.
    pub fn open_at_end(path: &Path, limit: Size) -> Result<Self> {
        Follower::start(path, limit, |follower| {
            follower.start_at(follower.file.as_ref().map_or(0, |(_, metadata)| metadata.len()))
        })
    }

    fn start(
        path: &Path,
        limit: Size,
        seek: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> Result<Self> {
        let mut follower = Follower {
            path: path.to_owned(),
            limit,
            changes: FileWatcher::new().ok(),
            pace: LOOK_UNWATCHED,
            file: None,
            offset: 0,
            overlap: Vec::new(),
            buffer: vec![0; OVERLAP + READ_SIZE],
            lines: Lines::new(limit),
            backlog_end: 0,
            is_caught_up: false,
        };
        let opened = follower.reopen().and_then(|_| seek(&mut follower));
        opened.map_err(|error| follower.unreadable(&error).with_status(Status::Usage))?;
        Ok(follower)
    }

    /// The next whole line among those read so far.
    pub fn next_line(&mut self) -> Option<Result<Line<'_>>> {
        Some(self.lines.next_line()?.map(|line| match after_torn_line(line.bytes) {
            Some(first) => Line { bytes: first.text.as_bytes(), ..line },
            None => line,
        }))
    }

    /// How many bytes at the start of the file will not be read again.
    pub fn done_with(&self) -> u64 {
        self.offset - self.overlap.len() as u64
    }

    /// Whether some of what the log held when it was opened is still unread.
    pub fn is_replaying(&self) -> bool {
        self.offset < self.backlog_end
    }

    /// Whether the last [`fill`](Follower::fill) reached the end of the log.
    pub fn is_caught_up(&self) -> bool {
        self.is_caught_up
    }

    /// Makes `poll` wake on a change, and returns when to [`fill`](Follower::fill) even without one.
    pub fn watch(&self, poll: &mut Poll) -> Instant {
        self.changes.iter().for_each(|changes| poll.read(changes));
        Instant::now() + if self.is_caught_up { self.pace } else { Duration::ZERO }
    }

    /// Reads once. It never blocks, so it may be called at any time.
    pub fn fill(&mut self) -> Result<()> {
        // Before the read, so that a write after the read leaves a notice.
        self.changes.iter_mut().for_each(FileWatcher::drain);
        let filled = self.read().and_then(|more| Ok(more || self.reopen()?));
        self.is_caught_up = !filled.map_err(|error| self.unreadable(&error))?;
        Ok(())
    }

    /// For a caller that will wait no more. Called early, it makes dropping the follower quick.
    pub fn stop_watching(&mut self) {
        self.changes.iter_mut().for_each(FileWatcher::clear);
        self.pace = LOOK_UNWATCHED;
    }

    /// The writer has gone: a last line without its newline is given out too.
    pub fn close(&mut self) {
        self.lines.close();
    }

    /// Returns whether there may be more to read at once.
    fn read(&mut self) -> io::Result<bool> {
        let Some((file, _)) = &self.file else { return Ok(false) };
        let count = file.read_at(&mut self.buffer, self.offset - self.overlap.len() as u64)?;
        let read = self.buffer.get(..count).unwrap_or_default();
        let Some(new) = read.strip_prefix(self.overlap.as_slice()) else {
            (self.lines, self.backlog_end) = (Lines::new(self.limit), 0);
            return self.start_at(0).map(|()| true);
        };
        self.lines.push(new);
        self.offset += new.len() as u64;
        self.overlap.clear();
        self.overlap
            .extend_from_slice(read.get(count.saturating_sub(OVERLAP)..).unwrap_or_default());
        if count < self.buffer.len() {
            self.backlog_end = 0;
        }
        Ok(count == self.buffer.len())
    }

    /// Opens the file that the path names, and returns true, if that is not the one being read.
    /// The offset stays: if the new file is no copy of the old, the overlap shows it.
    fn reopen(&mut self) -> io::Result<bool> {
        let identity = |metadata: &Metadata| (metadata.dev(), metadata.ino());
        let current = self.file.as_ref().map(|(_, metadata)| identity(metadata));
        if current.is_some() && self.path.metadata().ok().as_ref().map(identity) == current {
            return Ok(false);
        }
        // Before looking, so that a file which comes later leaves a notice.
        let path = self.path.clone();
        let folder = path.ancestors().skip(1).find(|folder| folder.is_dir());
        let is_watched = self.subscribe(folder.unwrap_or(Path::new(".")), WatchedKind::Directory);
        self.pace = if is_watched { LOOK_ANYWAY } else { LOOK_UNWATCHED };
        let opened = self.path.metadata().and_then(|metadata| match metadata.is_file() {
            true => File::open(&self.path),
            false => Err(io::Error::other("it is not a regular file")),
        });
        let file = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            file => file?,
        };
        if self.is_old_file_still_written(&file)? {
            self.pace = self.pace.min(LOOK_ROTATED);
            return Ok(false);
        }
        if !self.subscribe(&path, WatchedKind::File) {
            self.pace = LOOK_UNWATCHED;
        }
        // The old file may have had a last write since it was read.
        if !self.read()? {
            let metadata = file.metadata()?;
            self.file = Some((file, metadata));
        }
        Ok(true)
    }

    /// Whether the run that is being read is still written to the old file, though `new` has its
    /// name: `new` is empty, or it holds another run while the old file is still locked.
    fn is_old_file_still_written(&mut self, new: &File) -> io::Result<bool> {
        let Some((old, _)) = &self.file else { return Ok(false) };
        let mut overlap = vec![0; self.overlap.len()];
        let is_copy =
            new.read_exact_at(&mut overlap, self.done_with()).is_ok() && overlap == self.overlap;
        let count = new.read_at(&mut self.buffer, 0)?;
        let first_line = self.buffer.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let begins_a_run =
            first_line.len() >= count || Boundary::of_event(first_line) != Boundary::Neither;
        let is_locked = || {
            matches!(old.try_lock_shared().map(|()| old.unlock()), Err(TryLockError::WouldBlock))
        };
        Ok(count == 0 || (!is_copy && begins_a_run && is_locked()))
    }

    fn subscribe(&mut self, path: &Path, subject: WatchedKind) -> bool {
        self.changes.as_mut().is_some_and(|changes| changes.watch(path, subject).is_ok())
    }

    /// A run is over if its last line is there, or if another has started after it.
    fn skip_ended_runs(&mut self, boundary: impl Fn(&[u8]) -> Boundary) -> io::Result<()> {
        let Some((file, metadata)) = &self.file else { return Ok(()) };
        self.backlog_end = metadata.len();
        let mut reader = BufReader::with_capacity(READ_SIZE, file.take(metadata.len()));
        let (mut line, mut position, mut start) = (Vec::new(), 0, 0);
        while reader.by_ref().take(self.limit.0 as u64).read_until(b'\n', &mut line)? > 0 {
            let next = position + line.len() as u64;
            match boundary(&line) {
                Boundary::First => start = position,
                Boundary::Last => start = next,
                Boundary::Neither => {}
            }
            position = next;
            line.clear();
        }
        self.start_at(start)
    }

    fn start_at(&mut self, offset: u64) -> io::Result<()> {
        self.offset = offset;
        self.overlap.resize(offset.min(OVERLAP as u64) as usize, 0);
        let from = offset - self.overlap.len() as u64;
        // A short read means that the log was cut just now, which the next read finds out.
        self.file
            .as_ref()
            .map_or(Ok(()), |(file, _)| file.read_at(&mut self.overlap, from).map(drop))
    }

    fn unreadable(&self, error: &io::Error) -> Failure {
        Failure::bad_data(format_args!("cannot read {}: {error}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const FIRST: &str = r#"{"type":"session.started","seq":1}"#;
    const LAST: &str = r#"{"type":"session.finished","seq":2,"exit_code":0}"#;

    fn append(path: &Path, text: &str) {
        File::options()
            .append(true)
            .create(true)
            .open(path)
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    fn lines(follower: &mut Follower) -> Vec<String> {
        let mut lines = Vec::new();
        loop {
            follower.fill().unwrap();
            while let Some(line) = follower.next_line() {
                lines.push(String::from_utf8(line.unwrap().bytes.to_vec()).unwrap());
            }
            if follower.is_caught_up() {
                return lines;
            }
        }
    }

    /// The lines after `change`, which must have left a notice: the wait itself takes no time.
    fn after(follower: &mut Follower, change: impl FnOnce()) -> Vec<String> {
        change();
        let mut poll = Poll::new();
        follower.watch(&mut poll);
        poll.wait(Some(Instant::now())).unwrap();
        assert!(poll.is_readable(follower.changes.as_ref().unwrap()));
        lines(follower)
    }

    #[test]
    fn every_kind_of_change_is_noticed_and_read() {
        let folder = tempfile::tempdir().unwrap();
        let (logs, log, other) =
            ["logs", "logs/log", "other"].map(|name| folder.path().join(name)).into();
        let follower = &mut Follower::open(&log, Size::MAX_RECORD).unwrap();
        assert!(after(follower, || std::fs::create_dir(&logs).unwrap()).is_empty());
        assert_eq!(after(follower, || append(&log, "one\ntw")), ["one"]);
        assert_eq!(after(follower, || append(&log, "o\nhalf")), ["two"]);
        assert_eq!(
            after(follower, || std::fs::write(&log, "longer than before\n").unwrap()),
            ["longer than before"]
        );
        assert_eq!(after(follower, || std::fs::write(&log, "cut\n").unwrap()), ["cut"]);
        append(&other, "cut\nin a copy\n");
        assert_eq!(after(follower, || std::fs::rename(&other, &log).unwrap()), ["in a copy"]);
        append(&log, "last\n");
        append(&other, "new\n");
        assert_eq!(after(follower, || std::fs::rename(&other, &log).unwrap()), ["last", "new"]);
    }

    #[test]
    fn a_renamed_log_is_read_for_as_long_as_its_writer_stays() {
        let folder = tempfile::tempdir().unwrap();
        let (log, old) = ["log", "log.1"].map(|name| folder.path().join(name)).into();
        append(&log, &format!("{FIRST}\n"));
        let writer = File::open(&log).unwrap();
        writer.lock().unwrap();
        let follower = &mut Follower::open(&log, Size::MAX_RECORD).unwrap();
        assert_eq!(lines(follower), [FIRST]);
        std::fs::rename(&log, &old).unwrap();
        append(&log, "");
        assert!(lines(follower).is_empty());
        assert_eq!(after(follower, || append(&old, "one\n")), ["one"]);
        append(&log, &format!("{FIRST}\n"));
        assert_eq!(after(follower, || append(&old, "two\n")), ["two"]);
        drop(writer);
        assert_eq!(lines(follower), [FIRST]);
    }

    #[test]
    fn runs_that_ended_or_died_are_skipped() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log");
        let open = || lines(&mut Follower::open(&log, Size::MAX_RECORD).unwrap());
        append(&log, &format!("{FIRST}\n{LAST}\n"));
        assert!(open().is_empty());
        append(&log, &format!("{FIRST}\n{{}}\n{{\"type\":\"torn"));
        assert_eq!(open(), [FIRST, "{}"]);
        append(&log, &format!("{FIRST}\n"));
        assert_eq!(open(), [FIRST]);
    }
}
