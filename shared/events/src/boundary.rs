//! Where one run ends and the next begins, in a log that holds several.

use crate::{EventType, Scanned};

/// A line's place in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    First,
    Last,
    Neither,
}

impl Boundary {
    pub fn of_event(line: &[u8]) -> Self {
        match Scanned::parse(line).map(|event| (event.event_type, event.seq)) {
            Ok((EventType::SessionFinished, _)) => Boundary::Last,
            Ok((EventType::SessionStarted | EventType::Notice, Some(1))) => Boundary::First,
            _ => Boundary::Neither,
        }
    }
}

/// A writer that was killed leaves half a line, and the next run's first event lands on its end.
pub(crate) fn after_torn_line(line: &[u8]) -> &[u8] {
    let last_start = memchr::memmem::rfind(line, br#"{"type":""#).filter(|at| *at > 0);
    let event = last_start.and_then(|at| line.get(at..));
    event.filter(|event| Boundary::of_event(event) == Boundary::First).unwrap_or(line)
}
