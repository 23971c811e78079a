//! Computations whose cost the input decides, such as a schema or a query with a regular expression.
//!
//! A library's recursion cannot be interrupted, so it runs in a forked copy while the tool waits
//! as usual. A signal or the run's deadline kills the copy, and so does too much memory.

use std::io::{self, ErrorKind, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use hf_os::process::fork_into;
use rustix::process::{Signal, WaitOptions, kill_process, waitpid};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::flags::Size;
use crate::{Code, Failure, Poll, Result, Status, deadline, earliest, has_passed, signals};

/// A tree takes up to this many times the bytes of its text.
const BYTES_PER_INPUT_BYTE: usize = 64;

static IS_COPY: AtomicBool = AtomicBool::new(false);

/// What a computation may use.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub memory: Size,
    /// A limit of its own, beside the run's.
    pub deadline: Option<Instant>,
}

impl Allowance {
    /// For work on `bytes` of JSON: 256 MiB, and room for its tree.
    pub fn for_input(bytes: usize) -> Self {
        let mebibytes = 256 + (bytes.saturating_mul(BYTES_PER_INPUT_BYTE) >> 20);
        Allowance { memory: Size(mebibytes.saturating_mul(1 << 20)), deadline: None }
    }
}

/// As [`in_forked_copy`], but within a computation that is bounded already it costs no second fork.
pub fn run<T: Serialize + DeserializeOwned>(
    what: &str,
    allowance: Allowance,
    compute: impl Fn() -> Result<T>,
) -> Result<T> {
    if IS_COPY.load(Ordering::Relaxed) {
        compute()
    } else {
        in_forked_copy(what, allowance, compute)
    }
}

/// The result of `compute`, run in a copy of this process. Past the allowance it fails with
/// [`Code::TooLarge`]. `what` names the work, as in "the schema check".
pub fn in_forked_copy<T: Serialize + DeserializeOwned>(
    what: &str,
    allowance: Allowance,
    compute: impl Fn() -> Result<T>,
) -> Result<T> {
    // A test harness has threads and cannot fork. No tool has any.
    if !hf_os::process::has_one_thread() {
        return compute();
    }
    let cannot = |error: io::Error| {
        Failure::new(Status::BadData, Code::System, error).at(format_args!("cannot start {what}"))
    };
    let (mut reader, writer) = io::pipe().map_err(cannot)?;
    let copy = fork_into(|forked| {
        IS_COPY.store(true, Ordering::Relaxed);
        signals::STOPPING.into_iter().for_each(hf_os::signal::ignore);
        hf_os::memory::limit_growth(forked, allowance.memory.0 as u64);
        let result = compute();
        i32::from(serde_json::to_writer(io::BufWriter::new(writer), &result).is_err())
    })
    .map_err(cannot)?;
    let mut answer = Vec::new();
    let read = read_all(&mut reader, &mut answer, what, allowance.deadline);
    let _ = kill_process(copy, Signal::KILL);
    let _ = rustix::io::retry_on_intr(|| waitpid(Some(copy), WaitOptions::empty()));
    read?;
    serde_json::from_slice(&answer).unwrap_or_else(|_| {
        let cause = format_args!("{what} needs more than its limit of {}", allowance.memory);
        Err(Failure::new(Status::BadData, Code::TooLarge, cause))
    })
}

/// Reads to the end, or until `own_deadline`.
fn read_all(
    reader: &mut io::PipeReader,
    answer: &mut Vec<u8>,
    what: &str,
    own_deadline: Option<Instant>,
) -> Result<()> {
    let (mut poll, mut piece) = (Poll::new(), vec![0; 64 * 1024]);
    while !has_passed(own_deadline) {
        poll.clear();
        poll.read(&*reader);
        poll.wait(earliest([own_deadline, deadline::of_run()]))?;
        if !poll.is_readable(&*reader) {
            deadline::check(what)?;
            continue;
        }
        match reader.read(&mut piece) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => break,
            Ok(count) => answer.extend_from_slice(&piece[..count]),
        }
    }
    Ok(())
}
