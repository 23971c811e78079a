//! What is asked, and what is answered.

use serde::Serialize;

pub struct Request<'a> {
    /// The agent's name for the tool.
    pub tool: &'a str,
    /// Where relative paths start. `None` is the workspace.
    pub cwd: Option<&'a str>,
    pub action: Action<'a>,
}

/// `None` or no paths means that the agent did not say, which no pattern allows.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Run(Option<&'a str>),
    Read(&'a [String]),
    Write(&'a [String]),
    Fetch(Option<&'a str>),
    Other,
}

/// Ordered from the most to the least permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub decision: Decision,
    /// Written for the model: which part was refused, and which rule would allow it.
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}
