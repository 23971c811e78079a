//! An event as it is written on its line.

use std::time::SystemTime;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Event, EventType};

/// An event with its place in the stream.
#[derive(Clone, Debug, PartialEq)]
pub struct EventRecord {
    /// Counts from 1 in each run.
    pub seq: u64,
    /// When it was written.
    pub time: SystemTime,
    /// The number of the running turn.
    pub turn: Option<u64>,
    /// The `id` of the control line that this event answers.
    pub control_id: Option<Value>,
    /// What it says.
    pub event: Event,
}

impl Serialize for EventRecord {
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::*;

    fn read(line: &str) -> Option<Event> {
        Scanned::parse(line).unwrap().event()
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
        let record = EventRecord {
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
        assert_eq!(Scanned::parse(&line).unwrap().time(), Some(record.time));
        assert_eq!(read(&line), Some(record.event));
    }
}
