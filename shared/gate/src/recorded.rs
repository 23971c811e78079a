//! Reading the logs and audit files of runs that are over, for verdicts that go nowhere.

use std::ops::ControlFlow;
use std::os::fd::{AsFd, AsRawFd};
use std::rc::Rc;

use hf_base::{Code, Failure, Input, Output, Result, Status, exit};
use rustix::fs::FileType;

use crate::{ForeignFormat, GateLine, LineMeaning, Protocol};

/// Gives `each` every line of `input`, and returns whether there was one. It stops at a malformed
/// line, but only warns, as `tool`, of one that was torn by its writer's death and that a later
/// writer has appended to.
///
/// In a file, how the runs ended plays no part. A pipe on stdin comes from an earlier stage, whose
/// failure must not be hidden, so there the last run has to succeed if its start or end is seen.
///
/// Input with no event and no audit record fails, unless `each` returns true for a line of it.
/// The failure then says to give what is `accepted`.
pub fn read_recorded(
    tool: &str,
    accepted: &str,
    input: &mut Input,
    format: Option<Rc<dyn ForeignFormat>>,
    out: &mut Output,
    mut each: impl FnMut(GateLine<'_>, &mut Output) -> Result<bool>,
) -> Result<bool> {
    let mut protocol = Protocol::new(format);
    let (mut has_line, mut is_recognised) = (false, !protocol.has_events());
    let (is_stage, mut has_run) = (is_piped_stdin(input), false);
    let _ = input.for_each(out, None, |record, out| {
        has_line = true;
        let torn = protocol.reader().and_then(|reader| reader.take_torn_line_failure());
        let line = protocol.read(record);
        match (torn, &line) {
            (None, _) => {}
            (Some(torn), Some(GateLine { starts_run: true, .. }))
            | (Some(torn), Some(GateLine { message: LineMeaning::Audited(_), .. })) => {
                exit::report(tool, &torn.advising("it was cut off, and is passed over"))
            }
            (Some(malformed), _) => return Err(malformed),
        }
        protocol.check()?;
        if let Some(line) = line {
            has_run |= line.starts_run || matches!(line.message, LineMeaning::Started(_));
            is_recognised |= !matches!(line.message, LineMeaning::Other);
            is_recognised |= each(line, out)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if let Some(reader) = protocol.reader() {
        reader.foreign().map_or(Ok(()), Err)?;
        if let Some(torn) = reader.take_torn_line_failure() {
            let cause = format_args!("the input ends inside a line ({torn})");
            return Err(Failure::new(Status::BadData, Code::CutShort, cause));
        }
        if is_stage && (has_run || reader.has_finished()) {
            let advice = "to read a recorded run however it ended, give it as FILE";
            reader.outcome().map_err(|failure| failure.advising(advice))?;
        }
    }
    if has_line && !is_recognised {
        return Err(Failure::bad_data("the input has no event and no audit record")
            .advising(format_args!("give {accepted}")));
    }
    Ok(has_line)
}

fn is_piped_stdin(input: &Input) -> bool {
    let kind = rustix::fs::fstat(input).map(|stat| FileType::from_raw_mode(stat.st_mode));
    input.as_fd().as_raw_fd() == 0 && matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}
