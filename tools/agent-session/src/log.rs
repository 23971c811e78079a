//! A held agent's files: the log of its events, and the count of its turns.
//!
//! Both outlive the host. The count is kept apart because a prompt has its number before it has
//! any event, and `wait` must not take an earlier turn for the newest. If the log cannot be
//! finished, the count's second line says why: on a full disk, its block still has room.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use hf_base::flags::Size;
use hf_base::{Code, Failure, Lines, Result, Status, files};
use hf_events::Scanned;
use hf_held::{Folder, Name};

const READ_SIZE: usize = 64 * 1024;

/// Where the files of one name are.
pub struct SessionPaths {
    pub log: PathBuf,
    pub count: PathBuf,
}

impl SessionPaths {
    /// They need not exist.
    pub fn of(folder: &Folder, name: &Name) -> SessionPaths {
        SessionPaths { log: folder.file(name, "log"), count: folder.file(name, "turns") }
    }

    /// Removes both, if they are there.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.log);
        let _ = fs::remove_file(&self.count);
    }

    /// The highest number that a turn was given, or 0.
    pub fn newest_turn(&self) -> Result<u64> {
        let text =
            fs::read_to_string(&self.count).map_err(|error| unreadable(&self.count, error))?;
        text.lines()
            .next()
            .unwrap_or_default()
            .parse()
            .map_err(|error| unreadable(&self.count, error))
    }
}

/// The host's end of the files.
pub struct LogWriter {
    log: File,
    count: File,
    inode: u64,
    unwritten: String,
    written: u64,
    newest_turn: u64,
}

impl LogWriter {
    /// Makes new files, so that whoever still reads the old log sees none of the new.
    pub fn create(paths: &SessionPaths) -> Result<LogWriter> {
        paths.remove();
        let create =
            |path| File::options().write(true).create_new(true).mode(files::PRIVATE).open(path);
        let created = || -> io::Result<LogWriter> {
            let (log, mut count) = (create(&paths.log)?, create(&paths.count)?);
            count.write_all(b"0\n")?;
            let inode = log.metadata()?.ino();
            Ok(LogWriter {
                log,
                count,
                inode,
                unwritten: String::new(),
                written: 0,
                newest_turn: 0,
            })
        };
        created().map_err(|error| {
            Failure::usage(error).at(format_args!("cannot make {}", paths.log.display()))
        })
    }

    /// The log's inode.
    pub fn inode(&self) -> u64 {
        self.inode
    }

    /// Where the next line will start.
    pub fn length(&self) -> u64 {
        self.written + self.unwritten.len() as u64
    }

    /// Queues a line for the next [`flush`](LogWriter::flush).
    pub fn line(&mut self, line: &str) {
        self.unwritten.extend([line, "\n"]);
    }

    /// Writes the queued lines, and the number of the newest turn.
    pub fn flush(&mut self, newest_turn: u64) -> Result<()> {
        let mut write = || -> io::Result<()> {
            if newest_turn > self.newest_turn {
                // A number only gets longer, so it covers the one before.
                self.count.write_all_at(format!("{newest_turn}\n").as_bytes(), 0)?;
                self.newest_turn = newest_turn;
            }
            self.log.write_all_at(self.unwritten.as_bytes(), self.written)?;
            self.written = self.length();
            self.unwritten.clear();
            self.unwritten.shrink_to(READ_SIZE);
            Ok(())
        };
        write().map_err(|error| {
            Failure::new(Status::BadData, Code::WriteFailed, error).at("cannot write the log")
        })
    }

    /// The last flush. If it fails, readers are left the cause.
    pub fn close(mut self, newest_turn: u64) {
        if let Err(failure) = self.flush(newest_turn) {
            let _ = self.count.write_all_at(format!("{newest_turn}\n{failure}\n").as_bytes(), 0);
        }
    }
}

/// A client's end of the log. A line that is not whole yet is never given out.
pub struct LogReader {
    file: File,
    path: PathBuf,
    count: PathBuf,
    offset: u64,
    lines: Lines,
}

impl LogReader {
    /// `None` if the name has no log.
    pub fn open(folder: &Folder, name: &Name) -> Result<Option<LogReader>> {
        let SessionPaths { log: path, count } = SessionPaths::of(folder, name);
        match File::open(&path) {
            // A folder that has appeared since it was looked for has not been checked.
            Ok(file) if folder.exists() => {
                Ok(Some(LogReader { file, path, count, offset: 0, lines: unlimited_lines() }))
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unreadable(&path, error)),
            _ => Ok(None),
        }
    }

    /// Whether it is the log with this inode.
    pub fn is(&self, inode: u64) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.ino() == inode)
    }

    /// Why its host could not finish it, if the host said.
    pub fn write_failure(&self) -> Option<String> {
        fs::read_to_string(&self.count).ok()?.lines().nth(1).map(String::from)
    }

    /// Goes on from `offset`, where a line starts.
    pub fn seek(&mut self, offset: u64) {
        (self.offset, self.lines) = (offset, unlimited_lines());
    }

    /// Reads once. False at the end of what has been written.
    pub fn fill(&mut self) -> Result<bool> {
        let buffer = self.lines.tail();
        let start = buffer.len();
        buffer.resize(start + READ_SIZE, 0);
        let count = (self.file.read_at(&mut buffer[start..], self.offset))
            .map_err(|error| unreadable(&self.path, error))?;
        buffer.truncate(start + count);
        self.offset += count as u64;
        Ok(count > 0)
    }

    /// The next event among the lines read so far.
    pub fn next_event(&mut self) -> Result<Option<Scanned<'_>>> {
        let event = self.lines.next_line().map(|line| Scanned::parse(line?.text()?));
        event.transpose().map_err(|failure| failure.at(self.path.display()))
    }

    /// Gives `pick` each event that has been written, until it picks something.
    pub fn find<T>(
        &mut self,
        mut pick: impl FnMut(&Scanned<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        loop {
            while let Some(event) = self.next_event()? {
                if let Some(picked) = pick(&event) {
                    return Ok(Some(picked));
                }
            }
            hf_base::signals::check()?;
            if !self.fill()? {
                return Ok(None);
            }
        }
    }
}

/// The host has held each line to its own `--max-record`.
fn unlimited_lines() -> Lines {
    Lines::new(Size(usize::MAX / 2))
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::bad_data(error).at(format_args!("cannot read {}", path.display()))
}
