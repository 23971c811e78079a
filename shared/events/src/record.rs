//! An event on its line: written whole, read in two steps.

use std::borrow::Cow;
use std::time::SystemTime;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Event, EventType};

/// An event with its place in the stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub seq: u64,
    pub time: SystemTime,
    pub turn: Option<u64>,
    /// The `id` of the control line that this event answers.
    pub control_id: Option<Value>,
    pub event: Event,
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Line<'a> {
            r#type: EventType,
            seq: u64,
            time: std::fmt::Arguments<'a>,
            #[serde(skip_serializing_if = "Option::is_none")]
            turn: Option<u64>,
            #[serde(skip_serializing_if = "Option::is_none")]
            control_id: Option<&'a Value>,
            #[serde(flatten)]
            event: &'a Event,
        }
        // The formatter panics on a clock that is set before 1970.
        let time = humantime::format_rfc3339_millis(self.time.max(SystemTime::UNIX_EPOCH));
        Line {
            r#type: self.event.event_type(),
            seq: self.seq,
            time: format_args!("{time}"),
            turn: self.turn,
            control_id: self.control_id.as_ref(),
            event: &self.event,
        }
        .serialize(serializer)
    }
}

/// A JSON object that has been checked and classified, with nothing copied out of it.
///
/// An object that is no event, such as a failure record, has the type `Unknown`.
#[derive(Debug, Deserialize)]
pub struct Scanned<'a> {
    #[serde(rename = "type", default = "unknown")]
    pub event_type: EventType,
    pub seq: Option<u64>,
    pub turn: Option<u64>,
    #[serde(borrow)]
    time: Option<&'a RawValue>,
    #[serde(skip)]
    line: &'a [u8],
}

fn unknown() -> EventType {
    EventType::Unknown
}

impl<'a> Scanned<'a> {
    pub fn parse(line: &'a [u8]) -> serde_json::Result<Self> {
        crate::from_object(line).map(|scanned| Scanned { line, ..scanned })
    }

    /// The event, or `None` for a type that this version does not know.
    pub fn event(&self) -> serde_json::Result<Option<Event>> {
        Event::parse(self.event_type, self.line)
    }

    pub fn time(&self) -> Option<SystemTime> {
        let text: Cow<str> = serde_json::from_str(self.time?.get()).ok()?;
        humantime::parse_rfc3339(&text).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::*;

    fn read(line: &str) -> Option<Event> {
        Scanned::parse(line.as_bytes()).unwrap().event().unwrap()
    }

    #[test]
    fn a_record_is_written_flat_and_read_back() {
        let call = ToolCall {
            call: "c".into(),
            tool: "Bash".into(),
            kind: ToolKind::Run,
            command: Some("ls".into()),
            ..ToolCall::default()
        };
        let request = PermissionRequested { id: "p".into(), cwd: "/".into(), call };
        let record = Record {
            seq: 3,
            time: SystemTime::UNIX_EPOCH + Duration::from_millis(1500),
            turn: Some(1),
            control_id: None,
            event: Event::PermissionRequested(request),
        };
        let line = serde_json::to_string(&record).unwrap();
        assert_eq!(
            line,
            r#"{"type":"permission.requested","seq":3,"time":"1970-01-01T00:00:01.500Z","turn":1,"id":"p","cwd":"/","call":"c","tool":"Bash","kind":"run","input":null,"command":"ls"}"#
        );
        assert_eq!(Scanned::parse(line.as_bytes()).unwrap().time(), Some(record.time));
        assert_eq!(read(&line), Some(record.event));
    }

    #[test]
    fn what_is_unknown_is_ignored_and_is_never_success() {
        assert_eq!(read(r#"{"type":"later.on","text":1}"#), None);
        assert_eq!(read(r#"{"id":null,"error":{}}"#), None);
        let turn = read(r#"{"type":"turn.finished","status":"fine","text":"","new":[]}"#);
        assert!(matches!(turn, Some(Event::TurnFinished(t)) if t.status == TurnStatus::Unknown));
    }

    #[test]
    fn only_an_object_is_an_event() {
        assert!(Scanned::parse(br#"["session.finished",1,1,null]"#).is_err());
    }
}
