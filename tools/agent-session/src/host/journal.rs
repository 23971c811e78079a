//! What a host remembers of its agent's events.

use hf_base::Json;
use hf_events::{EventType, Scanned};

use crate::log::LogWriter;
use crate::summary::SessionSummary;
use crate::wire::TurnPlace;

/// The log, and the little that is kept in memory beside it.
pub struct Journal {
    pub log: LogWriter,
    pub summary: SessionSummary,
    /// The turn that started last, and the offset of its first event.
    latest: (u64, u64),
    /// The agent's `session.finished`, which is logged once the cause is known.
    pub finished: Option<String>,
}

impl Journal {
    /// `log` must be empty.
    pub fn new(log: LogWriter) -> Self {
        Journal { log, summary: SessionSummary::default(), latest: (0, 0), finished: None }
    }

    /// Adds an event.
    pub fn take(&mut self, event: &Scanned<'_>) {
        match event.event_type {
            EventType::SessionFinished => return self.finished = Some(event.text.to_owned()),
            EventType::TurnStarted => {
                let turn = event.member("turn").and_then(Json::as_u64).unwrap_or_default();
                self.latest = (turn, self.log.length());
            }
            _ => {}
        }
        self.summary.take(event);
        self.log.line(event.text);
    }

    /// The turn that started last, or turn 0.
    pub fn latest(&self) -> TurnPlace {
        self.place(self.latest.0, self.latest.1)
    }

    /// Where to look for `turn`. An index would grow, so an old one is looked for from the start.
    pub fn find(&self, turn: u64, is_waiting: bool) -> TurnPlace {
        match self.latest {
            _ if is_waiting => self.place(turn, self.log.length()),
            (latest, offset) if latest == turn => self.place(turn, offset),
            _ => self.place(turn, 0),
        }
    }

    fn place(&self, turn: u64, offset: u64) -> TurnPlace {
        TurnPlace { turn, offset, log: self.log.inode() }
    }
}
