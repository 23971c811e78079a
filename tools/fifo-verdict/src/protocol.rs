//! What a line of the log means to the gate, and how a verdict is spelled.

use std::borrow::Cow;

use hf_base::{Code, Failure, Json, Result, Status, json};
use hf_events::{Boundary, MAX_VERDICT_LINE, ToolKind};
use hf_policy::Action;
use serde::Serialize;

use crate::mapping::Mapping;

/// All that the gate reads of any event, in one pass. The last seven are a request's.
const KEYS: [&str; 12] = [
    "type",
    "seq",
    "error",
    "decision",
    "exit_code",
    "id",
    "cwd",
    "tool",
    "kind",
    "command",
    "paths",
    "url",
];

pub enum Protocol {
    Events,
    Mapped(Box<Mapping>),
}

pub enum Message<'a> {
    Request(Request<'a>),
    Resolved {
        id: Json<'a>,
        denied: bool,
    },
    End {
        status: Status,
        error: Option<Cow<'a, str>>,
    },
    /// The stage before this one failed.
    Failed(Failure),
    Other,
}

/// A permission request. It serializes as the part of an audit record that says what was asked.
#[derive(Serialize)]
pub struct Request<'a> {
    pub id: Json<'a>,
    pub tool: Cow<'a, str>,
    pub kind: ToolKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Cow<'a, str>>,
}

impl Request<'_> {
    pub fn for_policy(&self) -> hf_policy::Request<'_> {
        let action =
            Action::of(self.kind, self.command.as_deref(), &self.paths, self.url.as_deref());
        hf_policy::Request { tool: &self.tool, cwd: self.cwd.as_deref(), action }
    }
}

/// The kind of a request that does not state one, from what it holds. Paths are taken for written.
pub fn implied_kind(has_command: bool, has_paths: bool, has_url: bool) -> ToolKind {
    match (has_command, has_paths, has_url) {
        (true, ..) => ToolKind::Run,
        (_, true, _) => ToolKind::Write,
        (.., true) => ToolKind::Fetch,
        _ => ToolKind::Other,
    }
}

/// Anything but a string becomes the empty path, which no rule allows.
pub fn path_list<'a>(values: impl IntoIterator<Item = Json<'a>>) -> Vec<String> {
    let each = values
        .into_iter()
        .flat_map(|value| if value.is_array() { value.elements() } else { vec![value] });
    each.map(|path| path.as_str().unwrap_or_default().into_owned()).collect()
}

pub fn request_id(id: Option<Json<'_>>) -> Result<Json<'_>> {
    id.filter(|id| id.is_string() || id.is_number()).ok_or_else(|| {
        Failure::new(Status::BadData, Code::NoRequestId, "a permission request has no id")
    })
}

impl Protocol {
    /// The line's meaning, and its `seq` if it has one.
    #[inline]
    pub fn read<'a>(&self, line: &'a str) -> Result<(Message<'a>, Option<u64>)> {
        let [event_type, seq, error, decision, code, request @ ..] = json::members(line, KEYS)?;
        let message = match (self, event_type.and_then(Json::as_str).as_deref()) {
            (_, None) if let Some(failure) = error.and_then(Failure::from_error_member) => {
                Message::Failed(failure)
            }
            (Protocol::Mapped(mapping), _) => return Ok((mapping.read(Json::parse(line)?)?, None)),
            (_, Some("permission.requested")) => Message::Request(event_request(request)?),
            (_, Some("permission.resolved")) => match request {
                [Some(id), ..] => {
                    Message::Resolved { id, denied: decision.is_some_and(|word| word.is("deny")) }
                }
                _ => Message::Other,
            },
            (_, Some("session.finished")) => {
                let status = code.and_then(Json::as_i64).map_or(Status::Unknown, Status::from_code);
                Message::End { status, error: error.and_then(Json::as_str) }
            }
            _ => Message::Other,
        };
        Ok((message, seq.and_then(Json::as_u64)))
    }

    pub fn boundary(&self, line: &[u8]) -> Boundary {
        match (self, std::str::from_utf8(line)) {
            (Protocol::Events, _) => Boundary::of_event(line),
            (_, Ok(line)) if matches!(self.read(line), Ok((Message::End { .. }, _))) => {
                Boundary::Last
            }
            _ => Boundary::Neither,
        }
    }

    /// The verdict's line, with its newline. The reason is cut until one atomic write holds it.
    pub fn verdict_line(
        &self,
        request_line: &str,
        id: Json,
        allows: bool,
        reason: &str,
    ) -> Result<String> {
        let spell = |reason: &str| match self {
            Protocol::Events => {
                let decision = if allows { "allow" } else { "deny" };
                Ok(format!(
                    "{{\"id\":{id},\"decision\":\"{decision}\",\"reason\":{}}}\n",
                    json::quote(reason)
                ))
            }
            Protocol::Mapped(mapping) => {
                mapping.verdict(request_line, id, allows, reason).map(|line| line + "\n")
            }
        };
        let whole = spell(reason)?;
        if whole.len() <= MAX_VERDICT_LINE {
            return Ok(whole);
        }
        let cut = |end: usize| spell(&format!("{}...", reason.get(..end).unwrap_or_default()));
        let ends: Vec<usize> =
            reason.char_indices().map(|(at, _)| at).take(MAX_VERDICT_LINE).collect();
        let fitting =
            ends.partition_point(|end| cut(*end).is_ok_and(|line| line.len() <= MAX_VERDICT_LINE));
        match ends.get(fitting.wrapping_sub(1)) {
            Some(end) => cut(*end),
            None => Err(Failure::bad_data(format_args!(
                "its verdict cannot fit the limit of {MAX_VERDICT_LINE} bytes"
            ))),
        }
    }
}

fn event_request(members: [Option<Json<'_>>; 7]) -> Result<Request<'_>> {
    let [id, cwd, tool, kind, command, paths, url] = members;
    let kind = match kind.and_then(Json::as_str).as_deref() {
        Some("run") => ToolKind::Run,
        Some("read") => ToolKind::Read,
        Some("write") => ToolKind::Write,
        Some("fetch") => ToolKind::Fetch,
        _ => implied_kind(command.is_some(), paths.is_some(), url.is_some()),
    };
    Ok(Request {
        id: request_id(id)?,
        tool: tool.and_then(Json::as_str).unwrap_or_default(),
        kind,
        cwd: directory(cwd),
        command: command.and_then(Json::as_str),
        paths: path_list(paths),
        url: url.and_then(Json::as_str),
    })
}

/// A directory that is given but is not text must not read as the workspace. No path holds a NUL.
pub fn directory(value: Option<Json<'_>>) -> Option<Cow<'_, str>> {
    value.filter(|value| !value.is_null()).map(|value| value.as_str().unwrap_or("\0".into()))
}
