//! The response FIFO, whose writers come and go.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use hf_base::flags::Size;
use hf_base::{Failure, Records, Result, files};
use hf_events::FifoLine;
use rustix::fs::OFlags;

use crate::session::Session;

const MAX_VERDICT: Size = Size(64 << 10);

/// The reading end, which belongs to one run at a time.
pub struct FifoReader {
    file: File,
    records: Records,
}

impl FifoReader {
    /// Makes it, with mode 0600, if it is missing.
    pub fn open(path: &Path) -> Result<Self> {
        hf_events::make_fifo(path)?;
        // As a writer too, so that it never reads as ended between two others.
        let flags = OFlags::NONBLOCK.bits() as i32;
        let file = File::options().read(true).write(true).custom_flags(flags).open(path);
        let file = file.map_err(|error| {
            Failure::usage(error).at(format_args!("cannot open {}", path.display()))
        })?;
        files::claim(&file, path)?;
        let mut records = Records::new(MAX_VERDICT, None);
        // Only jq's layout spans lines, so that half a verdict cannot swallow the next one.
        records.find_json_with(|line| (line == b"{").then_some(0));
        Ok(FifoReader { file, records })
    }

    /// Reads once, and gives `session` the verdicts.
    pub fn deliver(&mut self, session: &mut Session) {
        let mut chunk = [0; 8192];
        let count = self.file.read(&mut chunk).unwrap_or(0);
        let chunk = chunk.get(..count).unwrap_or_default();
        self.records.lines().push(chunk);
        // The end of a writer cannot be seen, so a whole verdict needs no newline.
        if chunk
            .rsplit(|&byte| byte == b'\n')
            .next()
            .is_some_and(|rest| FifoLine::parse(rest).is_ok())
        {
            self.records.lines().push(b"\n");
        }
        while let Some(record) = self.records.next_record() {
            match record {
                Ok(record) => session.verdict_line(record.text.as_bytes()),
                Err(failure) => session.warn(format!("ignored a malformed verdict: {failure}")),
            }
        }
    }
}

impl AsFd for FifoReader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
