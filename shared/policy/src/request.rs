//! What is asked, and what is answered.

use hf_base::Json;
use hf_events::{Cause, LEAVE_SANDBOX, ToolKind};
use serde::Serialize;

/// One tool call that an agent wants to make.
pub struct Request<'a> {
    /// The agent's name for the tool.
    pub tool: &'a str,
    /// Where relative paths start. `None` is the workspace.
    pub cwd: Option<&'a str>,
    /// What it would do.
    pub action: Action<'a>,
}

/// `None` or no paths means that the agent did not say, which no pattern allows.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// Runs a shell command.
    Run(Option<&'a str>),
    /// Reads files.
    Read(&'a [String]),
    /// Reads files, and those under the folders that a search tool with this input picks.
    Search(&'a [String], Json<'a>),
    /// Changes files.
    Write(&'a [String]),
    /// Fetches an address.
    Fetch(Option<&'a str>),
    /// Anything else, which only a `tool:` rule can name.
    Other,
    /// As `Other`, with an input whose strings are held against the rules on paths and hosts.
    Arguments(Json<'a>),
}

impl<'a> Action<'a> {
    /// The member of a tool call that its kind makes the subject.
    pub fn of(
        kind: ToolKind,
        command: Option<&'a str>,
        paths: &'a [String],
        url: Option<&'a str>,
    ) -> Self {
        match kind {
            ToolKind::Run => Self::Run(command),
            ToolKind::Read => Self::Read(paths),
            ToolKind::Write => Self::Write(paths),
            ToolKind::Fetch => Self::Fetch(url),
            ToolKind::Other => Self::Other,
        }
    }

    /// The action of `tool`, with what its `input` adds to the verdict.
    pub fn with_input(self, tool: &str, input: Option<Json<'a>>) -> Self {
        let is_bookkeeping = || hf_agents::ALL.iter().any(|it| it.bookkeeping.contains(&tool));
        match (self, input) {
            // The command has had a request of its own.
            _ if tool == LEAVE_SANDBOX => Self::Other,
            (Self::Read(paths), Some(input)) if hf_calls::content_search(tool, input).is_some() => {
                Self::Search(paths, input)
            }
            (Self::Other, Some(input)) if !is_bookkeeping() => Self::Arguments(input),
            _ => self,
        }
    }

    /// The input, if the verdict depends on it.
    pub fn input(self) -> Option<Json<'a>> {
        match self {
            Self::Search(_, input) => Some(input),
            Self::Arguments(input) => Some(input).filter(|it| !matches!(it.raw(), "{}" | "null")),
            _ => None,
        }
    }
}

/// Ordered from the most to the least permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyDecision {
    /// It may run.
    Allow,
    /// A person or a decider must say.
    Ask,
    /// It may not run.
    Deny,
}

/// The answer to a request.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PolicyVerdict {
    /// The strictest answer that any part of the request got.
    pub decision: PolicyDecision,
    /// Written for the model: which parts were refused, and which rule would allow it.
    pub reason: String,
    /// The rule that decided, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// What kind of thing decided.
    pub cause: Cause,
}

/// A verdict, with what a hook or a drafted policy needs to know about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// What [`crate::Policy::judge`] gives.
    pub verdict: PolicyVerdict,
    /// The narrowest allow rules for the parts that lack one. None amounts to `run:*`.
    pub wanted: Vec<String>,
    /// Whether the request was not allowed, and would be with the `wanted` rules added.
    pub wanted_suffice: bool,
}
