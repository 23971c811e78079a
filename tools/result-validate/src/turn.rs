//! `--turn`: the last answer of an event stream, if every run and every turn in it went well.

use hf_base::flags::Size;
use hf_base::{Failure, Records, Result};
use hf_events::{EventType, Reader, telling};

/// An event stream, of which only the last answer is kept.
pub struct TurnReader {
    /// Where the stream's bytes go.
    pub records: Records,
    reader: Reader,
    finished: u64,
    text: String,
    /// A run may succeed with a turn that was interrupted, but its answer is not whole.
    incomplete: Option<Failure>,
}

impl TurnReader {
    /// `limit` is that of one event.
    pub fn new(limit: Size) -> Self {
        let (records, reader) = (Records::new(limit, None), Reader::default());
        TurnReader { records, reader, finished: 0, text: String::new(), incomplete: None }
    }

    /// Reads the events that have come.
    pub fn read(&mut self) -> Result<()> {
        while let Some(record) = self.records.next_record() {
            let line = self.reader.read(record);
            self.reader.check()?;
            let Some(line) = line else { continue };
            telling::tell_warning("result-validate", &line);
            if line.starts_run {
                (self.finished, self.text) = (0, String::new());
            }
            if line.event_type == EventType::TurnFinished {
                self.finished += 1;
                self.text = line.member("text").map(|text| text.text().into()).unwrap_or_default();
                if let Some(failure) = line.turn_failure(self.finished) {
                    failure.keep_worst(&mut self.incomplete);
                }
            }
        }
        Ok(())
    }

    /// The text of the last run's last turn. It is empty if there was none.
    pub fn into_answer(self) -> Result<String> {
        self.reader.worst()?;
        self.incomplete.map_or(Ok(self.text), Err)
    }
}
