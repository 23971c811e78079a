//! How a stream of events ends, for a reader that must exit as the run did.

use hf_base::{Code, Failure, Record, Result, Status};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::{Event, EventType, TurnStatus};

#[derive(Default)]
pub struct Ending {
    /// What the last event said, if that was `session.finished`.
    finished: Option<Result<()>>,
    /// A line that does not parse. As the last one, it was cut by the writer's death.
    torn: Option<Failure>,
}

impl Ending {
    /// Checks the next record, and gives its type. A failure record or a bad line fails.
    #[inline]
    pub fn take(&mut self, record: &Record<'_>) -> Result<EventType> {
        if let Some(malformed) = self.torn.take() {
            return Err(malformed);
        }
        let [name, error] = match record.members(["type", "error"]) {
            Ok(members) => members,
            Err(malformed) if record.text.starts_with('{') && self.finished.is_none() => {
                self.torn = Some(malformed);
                return Ok(EventType::Unknown);
            }
            Err(malformed) => return Err(malformed),
        };
        let Some(name) = name.and_then(|name| name.as_str()) else {
            return error.and_then(Failure::from_error_member).map_or(Ok(EventType::Unknown), Err);
        };
        let event_type = EventType::deserialize(StrDeserializer::<Error>::new(&name))
            .unwrap_or(EventType::Unknown);
        match event_type {
            EventType::Unknown => {}
            EventType::SessionFinished => self.finished = Some(outcome(record)?),
            _ => self.finished = None,
        }
        Ok(event_type)
    }

    pub fn has_finished(&self) -> bool {
        self.finished.is_some()
    }

    /// Whether the last line that was taken did not parse.
    pub fn is_torn(&self) -> bool {
        self.torn.is_some()
    }

    /// The run's own status, or 5 if the stream did not end in `session.finished`.
    pub fn into_result(self) -> Result<()> {
        self.finished.unwrap_or_else(|| {
            let torn = self.torn.map(|cause| format!(" ({cause})")).unwrap_or_default();
            let message = format_args!(
                "the events end without session.finished{torn}; \
                 the agent may have done some of the work, so inspect before a retry"
            );
            Err(Failure::new(Status::Unknown, Code::OutcomeUnknown, message))
        })
    }
}

impl Event {
    /// The event in a record whose type [`Ending::take`] gave.
    pub fn read(event_type: EventType, record: &Record<'_>) -> Result<Option<Event>> {
        Event::parse(event_type, record.text.as_bytes()).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            record.malformed(format_args!("not a valid event: {cause}"))
        })
    }
}

impl TurnStatus {
    /// What it means for the run that turn number `turn` ended so.
    pub fn failure(self, turn: u64, error: Option<&str>) -> Option<Failure> {
        let (status, outcome) = match self {
            TurnStatus::Completed => return None,
            TurnStatus::Interrupted => (Status::No, "was interrupted"),
            TurnStatus::Failed => (Status::No, "failed"),
            TurnStatus::Timeout => (Status::Timeout, "timed out"),
            TurnStatus::Unknown => (Status::Unknown, "has no known outcome"),
        };
        let failure = Failure::new(status, Code::TurnFailed, format_args!("turn {turn} {outcome}"));
        Some(error.iter().fold(failure, Failure::quoting))
    }
}

fn outcome(record: &Record<'_>) -> Result<Result<()>> {
    Ok(match Event::read(EventType::SessionFinished, record)? {
        Some(Event::SessionFinished(end)) if end.exit_code != 0 => {
            let code = end.exit_code;
            let cause = end.error.unwrap_or_else(|| format!("the run ended with status {code}"));
            Err(Failure::new(Status::from_code(code.into()), Code::RunFailed, cause))
        }
        _ => Ok(()),
    })
}
