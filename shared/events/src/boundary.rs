//! Where one run ends and the next begins, for skipping through a log that holds several.

use crate::{EventType, Scanned};

/// A line's place in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// A run begins with this line.
    First,
    /// A run ends with this line.
    Last,
    /// It is inside a run, or cannot be read.
    Neither,
}

impl Boundary {
    /// The place of a line of events.
    pub fn of_event(line: &[u8]) -> Self {
        let whole = std::str::from_utf8(line).ok().and_then(|text| Scanned::parse(text).ok());
        match whole.or_else(|| after_torn_line(line)) {
            Some(event) if event.event_type == EventType::SessionFinished => Boundary::Last,
            Some(event) if event.starts_run => Boundary::First,
            _ => Boundary::Neither,
        }
    }
}

/// The first event of a run, where it has landed on the half line of a writer that was killed.
/// Only types that decide nothing are taken, since the half line may end in a model's own JSON.
pub(crate) fn after_torn_line(line: &[u8]) -> Option<Scanned<'_>> {
    let start = memchr::memmem::rfind(line, br#"{"type":""#).filter(|at| *at > 0)?;
    let event = Scanned::parse(std::str::from_utf8(line.get(start..)?).ok()?).ok()?;
    let is_harmless = matches!(event.event_type, EventType::SessionStarted | EventType::Notice);
    (event.starts_run && is_harmless).then_some(event)
}
