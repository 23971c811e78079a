//! The ACP frames that decide something. A member that may be missing may also be `null`.

use hf_events::Raw;
use serde::Deserialize;
use serde_json::Value;

/// The `params` of `session/request_permission`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionParams {
    pub tool_call: CallUpdate,
    pub options: Vec<PermissionOption>,
}

/// One answer that the agent offers to a request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: String,
}

/// What one frame says about a tool call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallUpdate {
    pub tool_call_id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub status: Option<CallStatus>,
    pub raw_input: Option<Raw>,
    pub raw_output: Option<Raw>,
    pub locations: Option<Vec<Location>>,
    pub content: Option<Vec<CallContent>>,
    #[serde(rename = "_meta")]
    pub meta: Option<Raw>,
}

/// How far a call has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
    Failed,
    #[serde(other)]
    Unknown,
}

/// A file that a call acts on.
#[derive(Deserialize)]
pub struct Location {
    pub path: Option<String>,
}

/// A piece of what a call shows: a diff has `path`, and other content has `content`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallContent {
    pub path: Option<String>,
    #[serde(default)]
    pub old_text: Value,
    #[serde(default)]
    pub new_text: Value,
    pub content: Option<Value>,
}

/// A content block. Only text is understood.
#[derive(Deserialize)]
pub struct Content {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub text: Option<String>,
}

/// A piece of the answer, or of a thought.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    pub message_id: Option<String>,
    pub content: Content,
}

/// The reply to `session/prompt`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub stop_reason: Option<String>,
    /// Read leniently: a count of an odd type spoils no turn.
    #[serde(default)]
    pub usage: Value,
}

/// A setting of a session, with the values that it offers.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigOption {
    pub id: String,
    pub category: Option<String>,
    #[serde(default)]
    pub current_value: Value,
    #[serde(default)]
    pub options: Vec<Choice>,
}

/// A value of a setting, or a group of them.
#[derive(Clone, Deserialize)]
pub struct Choice {
    pub value: Option<String>,
    pub name: Option<String>,
    #[serde(default)]
    pub options: Vec<Choice>,
}

impl ConfigOption {
    /// Every value, groups opened, with its name.
    pub fn choices(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let all =
            self.options.iter().flat_map(|choice| std::iter::once(choice).chain(&choice.options));
        all.filter_map(|choice| Some((choice.value.as_deref()?, choice.name.as_deref())))
    }

    /// The settings in a frame's `configOptions` that can be read.
    pub fn all_in(frame: &Value) -> Option<Vec<ConfigOption>> {
        let listed = frame["configOptions"].as_array()?;
        Some(listed.iter().filter_map(|option| ConfigOption::deserialize(option).ok()).collect())
    }
}
