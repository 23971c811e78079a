//! `--turn`: the last answer of an event stream, if every run and every turn in it went well.

use hf_base::flags::Size;
use hf_base::{Code, Failure, Records, Result, Status};
pub use hf_events::failed_run;
use hf_events::{EventType, Reader};

/// An event stream, of which only the last answer is kept.
pub struct Turns {
    /// Where the stream's bytes go.
    pub records: Records,
    reader: Reader,
    finished: u64,
    text: String,
    /// A run may succeed with a turn that was interrupted, but its answer is not whole.
    incomplete: Option<Failure>,
}

impl Turns {
    /// `limit` is that of one event.
    pub fn new(limit: Size) -> Self {
        let (records, reader) = (Records::new(limit, None), Reader::default());
        Turns { records, reader, finished: 0, text: String::new(), incomplete: None }
    }

    /// Reads the events that have come.
    pub fn read(&mut self) -> Result<()> {
        while let Some(record) = self.records.next_record() {
            let line = self.reader.read(record);
            self.reader.check()?;
            let Some(line) = line else { continue };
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

/// What is inside the text's one Markdown code fence, or else the text.
pub fn unfence(text: &str) -> Result<&str> {
    let is_fence =
        |line: &str| ["```", "~~~"].iter().any(|mark| line.trim_start().starts_with(mark));
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len()..*end, line))
    });
    let fences: Vec<_> =
        lines.filter(|(_, line)| is_fence(line)).map(|(span, _)| span).take(3).collect();
    let cause = match &fences[..] {
        [] => return Ok(text),
        [opening, closing] => match text[opening.end..closing.start].trim() {
            "" => "the answer's code fence is empty",
            inside => return Ok(inside),
        },
        [_] => "the answer has a code fence that is never closed",
        _ => "the answer has more than one code fence",
    };
    Err(Failure::new(Status::BadData, Code::BadData, cause))
}
