//! The time limit of the whole run, for the waits and computations deep in a library that no
//! tool's loop can reach: opening a FIFO, reading a file, checking a schema.

use std::sync::OnceLock;
use std::time::Instant;

use crate::flags::TimeLimit;
use crate::{Failure, Result, has_passed};

static RUN: OnceLock<(Option<Instant>, TimeLimit, &'static str)> = OnceLock::new();

/// Starts the clock, and gives its end. `flag` is the one that set `limit`. Only the first call counts.
pub fn start(limit: TimeLimit, flag: &'static str) -> Option<Instant> {
    RUN.get_or_init(|| (limit.deadline(), limit, flag)).0
}

/// When the run's time is up, if it has a limit.
pub fn of_run() -> Option<Instant> {
    RUN.get()?.0
}

/// Fails with 124 once the time is up. `what` names the thing that did not end.
pub fn check(what: impl std::fmt::Display) -> Result<()> {
    match RUN.get() {
        Some(&(deadline, limit, flag)) if has_passed(deadline) => {
            Err(Failure::timeout(format_args!("{what} did not end within {limit} ({flag})")))
        }
        _ => Ok(()),
    }
}
