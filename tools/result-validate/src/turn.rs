//! `--turn`: the last answer of an event stream, if the whole run went well.

use hf_base::flags::Size;
use hf_base::{Code, Failure, Record, Records, Result, Status};
use hf_events::{Ending, Event, EventType, TurnFinished, TurnStatus};

pub struct Turns {
    pub records: Records,
    outcome: Outcome,
}

#[derive(Default)]
struct Outcome {
    ending: Ending,
    has_record: bool,
    finished: u64,
    is_open: bool,
    text: String,
    worst: Option<Failure>,
}

impl Turns {
    pub fn new(limit: Size) -> Self {
        Turns { records: Records::new(limit, None), outcome: Outcome::default() }
    }

    /// Reads the events that have come, keeping only the last answer.
    pub fn read(&mut self) -> Result<()> {
        while let Some(record) = self.records.next_record() {
            self.outcome.take(&record?)?;
        }
        Ok(())
    }

    pub fn into_answer(self) -> Result<String> {
        let mut outcome = self.outcome;
        outcome.abandon_turn();
        if outcome.has_record {
            outcome.ending.into_result()?;
        }
        outcome.worst.map_or(Ok(outcome.text), Err)
    }
}

impl Outcome {
    #[inline]
    fn take(&mut self, record: &Record<'_>) -> Result<()> {
        self.has_record = true;
        match self.ending.take(record)? {
            EventType::TurnStarted => {
                self.abandon_turn();
                self.is_open = true;
            }
            EventType::TurnFinished => {
                if let Some(Event::TurnFinished(turn)) =
                    Event::read(EventType::TurnFinished, record)?
                {
                    self.finish_turn(turn);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn abandon_turn(&mut self) {
        if self.is_open {
            let (status, error) = (TurnStatus::Unknown, Some("it never finished".to_owned()));
            self.finish_turn(TurnFinished { status, error, ..TurnFinished::default() });
        }
    }

    fn finish_turn(&mut self, turn: TurnFinished) {
        self.is_open = false;
        self.finished += 1;
        self.text = turn.text;
        if let Some(failure) = turn.status.failure(self.finished, turn.error.as_deref()) {
            failure.keep_worst(&mut self.worst);
        }
    }
}

/// The failure that `line` tells of, if it is the `session.finished` of a run that failed.
pub fn failed_run(line: &str) -> Option<Failure> {
    let mut ending = Ending::default();
    let event = ending.take(&Record { line: 0, text: line, file: None });
    event
        .is_ok_and(|event| event == EventType::SessionFinished)
        .then(|| ending.into_result().err())?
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
