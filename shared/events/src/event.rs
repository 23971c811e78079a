//! The thirteen events. A word that this version does not know never reads as a success.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The `v` of `session.started`.
pub const VERSION: u32 = 1;

/// Names each event once, for writing, for scanning and for reading.
macro_rules! events {
    ($($name:literal => $variant:ident($body:ty),)*) => {
        /// What an event says, apart from its place in the stream.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Event {
            $($variant($body),)*
        }

        /// An event's `type`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum EventType {
            $(#[serde(rename = $name)] $variant,)*
            /// A type from a later version, or a line that is not an event.
            #[serde(other)]
            Unknown,
        }

        impl Event {
            pub fn event_type(&self) -> EventType {
                match self {
                    $(Event::$variant(_) => EventType::$variant,)*
                }
            }

            pub(crate) fn parse(of: EventType, line: &[u8]) -> serde_json::Result<Option<Event>> {
                match of {
                    $(EventType::$variant => serde_json::from_slice(line).map(Event::$variant).map(Some),)*
                    EventType::Unknown => Ok(None),
                }
            }
        }
    };
}

events! {
    "session.started" => SessionStarted(SessionStarted),
    "turn.started" => TurnStarted(TurnStarted),
    "text.delta" => TextDelta(Delta),
    "thinking.delta" => ThinkingDelta(Delta),
    "message.finished" => MessageFinished(MessageFinished),
    "tool.started" => ToolStarted(ToolCall),
    "tool.finished" => ToolFinished(ToolFinished),
    "permission.requested" => PermissionRequested(PermissionRequested),
    "permission.resolved" => PermissionResolved(PermissionResolved),
    "interjection" => Interjection(Interjection),
    "notice" => Notice(Notice),
    "turn.finished" => TurnFinished(TurnFinished),
    "session.finished" => SessionFinished(SessionFinished),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionStarted {
    pub v: u32,
    pub agent: String,
    /// What `--resume` takes.
    pub session: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnStarted {
    pub prompt: String,
}

/// A piece of a message. Thinking belongs to the message that it leads up to, whose
/// `message.finished` has the answer text alone, and so may have none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub message: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageFinished {
    pub message: String,
    pub text: String,
    pub status: MessageStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MessageStatus {
    Complete,
    /// The agent took it back: its deltas are void.
    Abandoned,
    #[serde(other)]
    Cut,
}

/// A tool call. `command`, `paths` or `url` is missing when the agent does not reveal it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub call: String,
    pub tool: String,
    pub kind: ToolKind,
    #[serde(default)]
    pub input: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    Run,
    Read,
    Write,
    Fetch,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolFinished {
    pub call: String,
    pub status: ToolStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolStatus {
    Ok,
    Error,
    Denied,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PermissionRequested {
    pub id: String,
    /// What the call's relative paths start from.
    pub cwd: String,
    #[serde(flatten)]
    pub call: ToolCall,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PermissionResolved {
    pub id: String,
    pub decision: Decision,
    pub by: Decider,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Withdrawn,
    #[serde(other)]
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decider {
    Fifo,
    Skip,
    HardStop,
    Default,
    Timeout,
    #[serde(other)]
    Agent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interjection {
    pub text: String,
    pub status: InterjectionStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InterjectionStatus {
    Delivered,
    Queued,
    #[serde(other)]
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Level,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Error,
    #[serde(other)]
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnFinished {
    pub status: TurnStatus,
    /// The final answer: the last message that had text and was not abandoned.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Completed,
    Failed,
    Interrupted,
    Timeout,
    #[serde(other)]
    Unknown,
}

/// What one turn used. A figure that the agent does not give is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Includes `cached_tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionFinished {
    pub exit_code: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
