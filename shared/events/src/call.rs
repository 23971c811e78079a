//! A tool call as a policy sees it, read in place from an event or from an audit record.

use std::borrow::Cow;

use hf_base::{Json, Result};
use serde::{Deserialize, Serialize};

use crate::scanned::{request_id, word};
use crate::{Scanned, ToolKind};

/// The `tool` of a request to run a call, which has been allowed, outside the agent's own sandbox.
pub const LEAVE_SANDBOX: &str = "leave-sandbox";

/// What a gate would say to such a request, for an agent whose sandbox must be set at its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LeavingSandbox {
    /// A rule allows it, or asks about it.
    ByRequest,
    /// It would be denied.
    Denied,
    /// There is no gate, or its policy does not say.
    #[default]
    Undecided,
}

/// It serializes as the part of an audit record that says what was asked.
#[derive(Clone, Serialize)]
pub struct RequestedCall<'a> {
    /// What a verdict names, as it was written.
    pub id: Json<'a>,
    /// The agent's name for the tool.
    pub tool: Cow<'a, str>,
    /// Which of the last three members is its subject.
    pub kind: ToolKind,
    /// Where relative paths start. `None` is the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<Cow<'a, str>>,
    /// A shell script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Cow<'a, str>>,
    /// The files that it reads or writes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The address that it fetches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Cow<'a, str>>,
    /// The tool's input, as the agent gave it.
    #[serde(skip)]
    pub input: Option<Json<'a>>,
}

impl<'a> RequestedCall<'a> {
    /// The call in a `permission.requested` or an audit record. Fails if it has no id.
    pub fn requested(line: &Scanned<'a>) -> Result<Self> {
        let [id, subject @ ..] =
            line.members(["id", "cwd", "tool", "kind", "command", "paths", "url", "input"]);
        Ok(RequestedCall::of(request_id(id)?, subject))
    }

    /// The call in a `tool.started`, under an id from elsewhere.
    pub fn started(line: &Scanned<'a>, id: Json<'a>) -> Self {
        RequestedCall::of(
            id,
            line.members(["cwd", "tool", "kind", "command", "paths", "url", "input"]),
        )
    }

    fn of(
        id: Json<'a>,
        [cwd, tool, kind, command, paths, url, input]: [Option<Json<'a>>; 7],
    ) -> Self {
        let stated = kind.and_then(word).filter(|kind| *kind != ToolKind::Other);
        let implied =
            RequestedCall::implied_kind(command.is_some(), paths.is_some(), url.is_some());
        let is_leaving = tool.is_some_and(|tool| tool.is(LEAVE_SANDBOX));
        RequestedCall {
            id,
            tool: tool.and_then(Json::as_str).unwrap_or_default(),
            kind: if is_leaving { ToolKind::Other } else { stated.unwrap_or(implied) },
            cwd: RequestedCall::folder(cwd),
            command: command.and_then(Json::as_str),
            paths: RequestedCall::path_list(paths),
            url: url.and_then(Json::as_str),
            input,
        }
    }

    /// The kind of a call that does not state one, from what it holds. Paths count as written.
    pub fn implied_kind(has_command: bool, has_paths: bool, has_url: bool) -> ToolKind {
        match (has_command, has_paths, has_url) {
            (true, ..) => ToolKind::Run,
            (_, true, _) => ToolKind::Write,
            (.., true) => ToolKind::Fetch,
            _ => ToolKind::Other,
        }
    }

    /// Strings, or arrays of them. Anything else becomes the empty path, which no rule allows.
    pub fn path_list(values: impl IntoIterator<Item = Json<'a>>) -> Vec<String> {
        let each = values
            .into_iter()
            .flat_map(|value| if value.is_array() { value.elements() } else { vec![value] });
        each.map(|path| path.as_str().unwrap_or_default().into_owned()).collect()
    }

    /// A folder that is given and is not text is unknown, which the empty string stands for.
    pub fn folder(value: Option<Json<'a>>) -> Option<Cow<'a, str>> {
        value.filter(|value| !value.is_null()).map(|value| value.as_str().unwrap_or_default())
    }
}
