//! The frames of Codex that decide something. Members that are not named here are ignored.

use hf_events::Raw;
use serde::Deserialize;
use serde_json::Value;

/// The parameters of a notification about a turn.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub thread_id: Option<String>,
    pub turn_id: Option<String>,
    pub turn: Option<TurnState>,
    pub item: Option<Raw>,
    pub delta: Option<String>,
    pub summary_index: Option<u64>,
    pub token_usage: Option<TokenUsage>,
    pub will_retry: Option<bool>,
    #[serde(default)]
    pub error: Value,
}

/// A turn, as `turn/started` and `turn/completed` give it.
#[derive(Deserialize)]
pub struct TurnState {
    pub id: String,
    pub status: Option<String>,
    #[serde(default)]
    pub error: Value,
    /// Its last message, or nothing.
    pub items: Option<Vec<Raw>>,
}

/// What `thread/tokenUsage/updated` reports.
#[derive(Deserialize)]
pub struct TokenUsage {
    /// The thread's, across resumes.
    pub total: Option<Tokens>,
    /// The latest model call's.
    pub last: Tokens,
}

/// A count of tokens. The cached ones are among the input.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
}

/// An `agentMessage` or a `plan`.
#[derive(Deserialize)]
pub struct Message {
    pub text: Option<String>,
    pub phase: Option<String>,
}

/// An item that is a tool call, of whichever type.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallItem {
    pub id: String,
    pub status: Option<String>,
    pub command: Option<String>,
    pub cwd: Option<String>,
    pub aggregated_output: Option<String>,
    pub exit_code: Option<i64>,
    pub changes: Option<Raw>,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub arguments: Option<Raw>,
    pub prompt: Option<String>,
    pub query: Option<String>,
    pub path: Option<String>,
    #[serde(default)]
    pub action: Value,
    #[serde(default)]
    pub result: Value,
    #[serde(default)]
    pub error: Value,
}

/// One file of a `fileChange`.
#[derive(Deserialize)]
pub struct Change {
    pub path: String,
    #[serde(default)]
    pub kind: Value,
}

/// The parameters of any of Codex's requests for approval.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Approval {
    pub thread_id: Option<String>,
    pub item_id: Option<String>,
    pub kind: Option<String>,
    pub command: Option<String>,
    /// The model's own words for why it wants to leave the sandbox, or the rule that asks.
    pub reason: Option<String>,
    pub additional_permissions: Value,
    pub cwd: Option<String>,
    pub network_approval_context: Value,
    pub grant_root: Option<String>,
    pub permissions: Raw,
    pub server_name: Option<String>,
    #[serde(rename = "_meta")]
    pub meta: Option<Elicitation>,
}

/// What Codex adds to a server's question when it is really its own, about a tool.
#[derive(Deserialize)]
pub struct Elicitation {
    pub codex_approval_kind: Option<String>,
    pub tool_name: Option<String>,
    pub tool_params: Option<Raw>,
}
