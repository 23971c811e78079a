//! One line of a stream, checked and classified with nothing copied out of it.

use std::time::SystemTime;

use hf_base::{Code, Failure, Json, Result, Status, json};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::{Event, EventType, TurnStatus};

/// A JSON object. If its type is one that decides something, it has the members that do.
#[derive(Clone, Copy)]
pub struct Scanned<'a> {
    /// The whole line.
    pub text: &'a str,
    /// `Unknown` for a later version's event, and for an object that is no event.
    pub event_type: EventType,
    /// Its place in its run.
    pub seq: Option<u64>,
    /// Whether it is the first event of a run. [`Reader`](crate::Reader) knows more cases than
    /// the line alone shows.
    pub starts_run: bool,
    pub(crate) name: Option<Json<'a>>,
    error: Option<Json<'a>>,
}

impl<'a> Scanned<'a> {
    /// Fails with status 6.
    pub fn parse(text: &'a str) -> Result<Self> {
        Scanned::parse_object(text)?
    }

    /// The outer failure is that of a line which is no JSON object, and so may have been cut.
    #[inline]
    pub(crate) fn parse_object(text: &'a str) -> Result<Result<Self>> {
        let [name, seq, words, error] = json::members(text, ["type", "seq", "text", "error"])?;
        let event_type = name.and_then(word).unwrap_or(EventType::Unknown);
        let seq = seq.and_then(Json::as_u64);
        let starts_run = seq == Some(1) && event_type != EventType::Unknown;
        let scanned = Scanned { text, event_type, seq, starts_run, name, error };
        Ok(scanned.check_members(words).map(|()| scanned))
    }

    #[inline]
    fn check_members(&self, words: Option<Json<'_>>) -> Result<()> {
        let demand = |name: &str, value: Option<Json<'_>>, is_sound: fn(Json<'_>) -> bool| {
            if value.is_some_and(is_sound) {
                return Ok(());
            }
            Err(Failure::bad_data(format_args!("not a valid event: it has no usable {name}")))
        };
        match self.event_type {
            EventType::TextDelta | EventType::ThinkingDelta => {
                demand("text", words, |text| text.is_string())
            }
            EventType::MessageFinished | EventType::TurnFinished => {
                demand("text", words, |text| text.is_string())?;
                demand("status", self.member("status"), |status| status.is_string())
            }
            EventType::SessionFinished => {
                demand("exit_code", self.member("exit_code"), |code| code.as_i64().is_some())
            }
            EventType::PermissionRequested => request_id(self.member("id")).map(drop),
            _ => Ok(()),
        }
    }

    /// Some of its members, as they were written.
    pub fn members<const N: usize>(&self, keys: [&str; N]) -> [Option<Json<'a>>; N] {
        json::members(self.text, keys).unwrap_or([None; N])
    }

    /// One member, as it was written.
    pub fn member(&self, key: &str) -> Option<Json<'a>> {
        let [value] = self.members([key]);
        value
    }

    /// The event as a struct. `None` if its type is unknown, or a member that decides nothing is
    /// unusable. A message, a delta and a turn's end always give one.
    pub fn event(&self) -> Option<Event> {
        let parse = |text: &str| Event::parse(self.event_type, text.as_bytes()).ok().flatten();
        if self.event_type == EventType::Unknown {
            return None;
        }
        parse(self.text)
            .or_else(|| parse(&json::mended(self.text)))
            .or_else(|| parse(&self.checked_members_as_text()))
    }

    /// The members that [`parse`](Scanned::parse) has vouched for, respelled as sound text.
    fn checked_members_as_text(&self) -> String {
        let names = ["message", "text", "status", "error"];
        let members = names.iter().zip(self.members(names)).filter_map(|(name, value)| {
            let text = match value {
                Some(value) if value.is_string() => value.text(),
                _ if *name == "message" => "".into(),
                _ => return None,
            };
            Some(format!("\"{name}\":{}", json::quote(&text)))
        });
        format!("{{{}}}", members.collect::<Vec<_>>().join(","))
    }

    /// When it was written.
    pub fn time(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(&self.member("time")?.as_str()?).ok()
    }

    /// The earlier stage's failure, if the line is a failure record.
    #[inline]
    pub fn failure_record(&self) -> Option<Failure> {
        if self.name.is_some_and(Json::is_string) {
            return None;
        }
        Failure::from_error_member(self.error?)
    }

    /// How the turn ended, for a `turn.finished`.
    pub fn turn_status(&self) -> TurnStatus {
        self.member("status").and_then(word).unwrap_or(TurnStatus::Unknown)
    }

    /// The failure of a `turn.finished` that did not complete. `count` stands in for its `turn`.
    pub fn turn_failure(&self, count: u64) -> Option<Failure> {
        let turn = self.member("turn").and_then(Json::as_u64).unwrap_or(count);
        self.turn_status().failure(turn, self.error.and_then(Json::as_str).as_deref())
    }

    /// The failure that a `session.finished` reports.
    pub fn run_failure(&self) -> Option<Failure> {
        if self.event_type != EventType::SessionFinished {
            return None;
        }
        let code = self.member("exit_code")?.as_i64().filter(|&code| code != 0)?;
        let cause = self.error.and_then(Json::as_str);
        let cause = cause.unwrap_or_else(|| format!("the run ended with status {code}").into());
        Some(
            Failure::new(Status::from_code(code), Code::RunFailed, cause)
                .told_on(self.member("told")),
        )
    }
}

/// The variant that a JSON string names.
#[inline]
pub(crate) fn word<T: for<'a> Deserialize<'a>>(value: Json<'_>) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(&value.as_str()?)).ok()
}

/// The id of a permission request, which a verdict must be able to name.
pub fn request_id(id: Option<Json<'_>>) -> Result<Json<'_>> {
    id.filter(|id| id.is_string() || id.is_number()).ok_or_else(|| {
        Failure::new(Status::BadData, Code::NoRequestId, "a permission request has no id")
    })
}

/// The failure that `line` tells of, if it is the `session.finished` of a run that failed.
pub fn failed_run(line: &str) -> Option<Failure> {
    Scanned::parse(line).ok()?.run_failure()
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
        Some(match error {
            Some(error) => failure.quoting(error),
            None => failure,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(line: &str) -> Option<Event> {
        Scanned::parse(line).unwrap().event()
    }

    #[test]
    fn what_is_unknown_is_ignored_and_is_never_success() {
        assert_eq!(event(r#"{"type":"later.on","text":1}"#), None);
        assert_eq!(event(r#"{"id":null,"error":{}}"#), None);
        let turn = event(r#"{"type":"turn.finished","status":"fine","text":"","new":[]}"#);
        assert!(matches!(turn, Some(Event::TurnFinished(t)) if t.status == TurnStatus::Unknown));
    }

    #[test]
    fn only_an_object_is_an_event() {
        assert!(Scanned::parse(r#"["session.finished",1,1,null]"#).is_err());
    }

    #[test]
    fn a_member_that_decides_nothing_costs_no_text() {
        let turn = event(r#"{"type":"turn.finished","status":"completed","text":"a","usage":1}"#);
        assert!(matches!(turn, Some(Event::TurnFinished(turn)) if turn.text == "a"));
        let message = event(r#"{"type":"message.finished","status":"cut","text":"a\ud83d"}"#);
        assert!(matches!(message, Some(Event::MessageFinished(m)) if m.text == "a\u{fffd}"));
    }
}
