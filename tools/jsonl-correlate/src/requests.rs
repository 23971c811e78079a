//! The file of `--requests`, read only as far as the replies need.

use std::path::PathBuf;
use std::time::Instant;

use hf_base::{Failure, Input, Output, Record, Result, files};
use hf_rpc::{Direction, Kind};

use crate::flags::Flags;
use crate::message::{Keyed, TracedFrame};
use crate::table::Table;

/// The unread rest of that file.
pub struct RequestFile<'a> {
    flags: &'a Flags,
    input: Input,
    deadline: Option<Instant>,
}

impl<'a> RequestFile<'a> {
    /// `None` without `--requests`.
    pub fn open(flags: &'a Flags, deadline: Option<Instant>) -> Result<Option<Self>> {
        let Some(path) = &flags.requests else { return Ok(None) };
        let is_stdin = |path: &PathBuf| files::is_dash(path);
        if is_stdin(path) && (flags.files.is_empty() || flags.files.iter().any(is_stdin)) {
            return Err(Failure::usage("--requests - needs the replies in a FILE"));
        }
        Ok(Some(RequestFile { flags, input: Input::open(path, flags.limit.max_record)?, deadline }))
    }

    /// Opens the requests of one more record. False at the end of the file.
    pub fn read_one(&mut self, table: &mut Table, out: &mut Output) -> Result<bool> {
        loop {
            if let Some(record) = self.input.next_record() {
                return match record.and_then(|record| open(&record, self.flags, table)) {
                    Err(failure) if !self.flags.skips(&failure) => Err(failure),
                    _ => Ok(true),
                };
            }
            if self.input.has_ended() {
                return Ok(false);
            }
            self.input.refill(out, self.deadline)?;
        }
    }
}

fn open(record: &Record<'_>, flags: &Flags, table: &mut Table) -> Result<()> {
    let sent =
        TracedFrame::of(record)?.filter(|message| message.direction != Some(Direction::Recv));
    let Some(message) = sent else { return Ok(()) };
    let opened = match (flags.keys(), message.frame.id) {
        (Some((key, _)), _) => Keyed::select(&message.document()?, key).and_then(|all| {
            all.iter()
                .try_for_each(|one| table.open(Direction::Send, one.id, one.method(), &message))
        }),
        (None, Some(id)) if message.frame.kind() == Kind::Request => {
            table.open(Direction::Send, id, message.frame.method, &message)
        }
        _ => Ok(()),
    };
    opened.map_err(|failure| record.locate(failure))
}
