//! What one run of an agent said, as far as an attempt needs it.

use hf_base::flags::Size;
use hf_base::{Records, Result};
use hf_events::{Event, EventType, Level, Reader, ToolCall, TurnFinished};

/// Reads the events of one run.
pub struct Turn {
    records: Records,
    reader: Reader,
    /// What `--resume` takes.
    pub session: Option<String>,
    pub has_started: bool,
    pub calls: u64,
    pub last_call: Option<ToolCall>,
    /// Warnings that nobody has been shown yet.
    pub warnings: Vec<String>,
    pub end: Option<TurnFinished>,
}

impl Turn {
    pub fn new() -> Self {
        Turn {
            records: Records::new(Size::MAX_RECORD, None),
            reader: Reader::default(),
            session: None,
            has_started: false,
            calls: 0,
            last_call: None,
            warnings: Vec::new(),
            end: None,
        }
    }

    /// Takes more of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        self.records.lines().push(bytes);
        while let Some(record) = self.records.next_record() {
            let line = self.reader.read(record);
            let is_text = |it| matches!(it, EventType::TextDelta | EventType::ThinkingDelta);
            match line.filter(|line| !is_text(line.event_type)).and_then(|line| line.event()) {
                Some(Event::SessionStarted(started)) => self.session = Some(started.session),
                Some(Event::TurnStarted(_)) => self.has_started = true,
                Some(Event::ToolStarted(call)) => {
                    self.calls += 1;
                    self.last_call = Some(call);
                }
                Some(Event::Notice(notice)) => {
                    self.session = notice.session.or(self.session.take());
                    self.warnings.extend((notice.level != Level::Info).then_some(notice.message));
                }
                Some(Event::TurnFinished(end)) => self.end = Some(end),
                _ => {}
            }
        }
    }

    /// How the run ended, now that its stream has. `None` if it wrote nothing.
    pub fn close(&mut self) -> Option<Result<()>> {
        self.records.lines().close();
        self.push(&[]);
        (!self.reader.is_empty()).then(|| self.reader.worst())
    }
}
