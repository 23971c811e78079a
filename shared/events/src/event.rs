//! The thirteen events. A word that this version does not know never reads as a success.

use hf_base::Failure;
use serde::{Deserialize, Serialize};

use crate::changes::Changes;
use crate::raw::Raw;
use crate::verdict::Grounds;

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
            /// Its `type`.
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

/// The agent can take a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionStarted {
    pub v: u32,
    pub agent: String,
    /// What `--resume` takes.
    pub session: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The agent's own version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The agent's working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Missing unless the agent runs inside a sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined: Option<Confined>,
    /// The name of the private copy that it works in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<String>,
}

/// How much of a policy the kernel enforces on the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confined {
    Full,
    /// Some of it was given up, with `--partial` or by the engine.
    Partial,
    #[serde(other)]
    Unknown,
}

/// A prompt is being worked on.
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

/// A message of the agent's, whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageFinished {
    pub message: String,
    pub text: String,
    pub status: MessageStatus,
}

/// The `status` of a message.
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
    pub input: Raw,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// What a call does, which decides the rules that it meets.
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

/// How a tool call ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolFinished {
    pub call: String,
    pub status: ToolStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// `false` for a call that ran without being allowed, where the agent was told to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<bool>,
    /// Where an unasked call ran. Empty if that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// What a verdict on an unasked call must name, if the turn waits for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// The `status` of a tool call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolStatus {
    Ok,
    Error,
    Denied,
    #[default]
    #[serde(other)]
    Unknown,
}

/// The agent waits for a verdict on a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "FlatRequest")]
pub struct PermissionRequested {
    pub id: String,
    /// What the call's relative paths start from. Empty if that is not known.
    pub cwd: String,
    #[serde(flatten)]
    pub call: ToolCall,
}

/// A request as it stands on its line. Reading through `flatten` would lose the raw input.
#[derive(Deserialize)]
struct FlatRequest {
    id: String,
    cwd: String,
    call: String,
    tool: String,
    kind: ToolKind,
    #[serde(default)]
    input: Raw,
    command: Option<String>,
    #[serde(default)]
    paths: Vec<String>,
    url: Option<String>,
}

impl From<FlatRequest> for PermissionRequested {
    fn from(flat: FlatRequest) -> Self {
        let FlatRequest { id, cwd, call, tool, kind, input, command, paths, url } = flat;
        let call = ToolCall { call, tool, kind, input, command, paths, url };
        PermissionRequested { id, cwd, call }
    }
}

/// What became of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PermissionResolved {
    pub id: String,
    pub decision: Decision,
    pub by: Decider,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// From the verdict, if a gate gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grounds: Option<Grounds>,
}

/// What the agent was told about a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Withdrawn,
    #[serde(other)]
    Deny,
}

/// Who decided on a request.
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

/// What became of a steer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interjection {
    pub text: String,
    pub status: InterjectionStatus,
}

/// The `status` of a steer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InterjectionStatus {
    Delivered,
    Queued,
    #[serde(other)]
    Rejected,
}

/// Something for a person to know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Level,
    pub message: String,
    /// The id that `--resume` takes from now on, if the notice tells of a new one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Set if it must reach stderr, whatever reads the events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<Topic>,
    /// The stderr on which it has been printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told: Option<String>,
}

impl Notice {
    /// One with nothing but its message.
    pub fn new(level: Level, message: impl Into<String>) -> Self {
        Notice { level, message: message.into(), session: None, about: None, told: None }
    }

    /// One that must reach stderr.
    pub fn about(topic: Topic, level: Level, message: impl Into<String>) -> Self {
        Notice { about: Some(topic), ..Notice::new(level, message) }
    }
}

/// What a notice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Copy,
    #[serde(other)]
    Sandbox,
}

/// How much a notice matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Error,
    #[serde(other)]
    Warning,
}

/// How a turn ended, and its answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnFinished {
    pub status: TurnStatus,
    /// The final answer: the last message that had text and was not abandoned.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Which kind of thing made it fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// When a rate limit lifts, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<String>,
    /// The structured answer, whose JSON is also `text`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub output: Option<Raw>,
    /// Missing unless the agent works in a private copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}

/// Keeps an `output` of `null`, which a schema may allow, apart from none.
fn present<'de, D: serde::Deserializer<'de>>(member: D) -> Result<Option<Raw>, D::Error> {
    Raw::deserialize(member).map(Some)
}

/// Why a turn failed, for a script that decides whether to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// No key, or one that was refused.
    Auth,
    RateLimit,
    /// The conversation does not fit the model.
    Context,
    /// The model declined to answer.
    Refusal,
    /// Any other failure of the model's API.
    Model,
    Schema,
    MaxSteps,
    MaxTotalTokens,
    MaxCost,
    /// A call ran unasked, or a path was changed in the copy, that the rules refuse.
    Policy,
    /// The user and the turn changed the same thing.
    Conflict,
    #[serde(other)]
    Other,
}

/// The `status` of a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Completed,
    Failed,
    Interrupted,
    Timeout,
    #[default]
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

impl Usage {
    /// The sum. A figure is in it if it is in either part.
    pub fn plus(self, other: Usage) -> Usage {
        let add =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        let costs = self.cost_usd.into_iter().chain(other.cost_usd);
        Usage {
            input_tokens: add(self.input_tokens, other.input_tokens),
            output_tokens: add(self.output_tokens, other.output_tokens),
            cached_tokens: add(self.cached_tokens, other.cached_tokens),
            cost_usd: costs.reduce(|a, b| a + b).map(Usage::round_cost),
        }
    }

    /// `dollars` without the noise of binary fractions.
    pub fn round_cost(dollars: f64) -> f64 {
        (dollars * 1e9).round() / 1e9
    }
}

/// The last event, with the run's exit status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionFinished {
    pub exit_code: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why the session could not begin, where a program can act on that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The stderr on which `error` is told, so that a later stage need not repeat it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told: Option<String>,
}

impl SessionFinished {
    /// The end of a run with this failure.
    pub fn of(failure: Option<&Failure>) -> Self {
        let exit_code = failure.map_or(0, |failure| failure.status.code());
        let needs_login = failure.is_some_and(|failure| failure.code == hf_base::Code::NeedsLogin);
        let reason = needs_login.then_some(Reason::Auth);
        SessionFinished { exit_code, error: failure.map(Failure::to_string), reason, told: None }
    }

    /// As [`of`](SessionFinished::of), for the stdout of a tool that ends with that failure.
    pub fn told(failure: Option<&Failure>) -> Self {
        SessionFinished { told: failure.and_then(crate::telling::mark_of), ..Self::of(failure) }
    }
}
