//! The frames of Gemini CLI that decide something. Members that are not named here are ignored.

use hf_events::{Raw, Usage};
use serde::Deserialize;

/// `message`: the prompt echoed, or a piece of the answer.
#[derive(Deserialize)]
pub struct Message {
    pub role: String,
    pub content: String,
}

/// `tool_use`.
#[derive(Deserialize)]
pub struct ToolUse {
    pub tool_id: String,
    pub tool_name: String,
    #[serde(default)]
    pub parameters: Raw,
}

/// `tool_result`.
#[derive(Deserialize)]
pub struct ToolResult {
    pub tool_id: String,
    pub status: String,
    pub output: Option<String>,
    pub error: Option<Error>,
}

/// `result`: the end of the turn.
#[derive(Deserialize)]
pub struct TurnResult {
    pub status: String,
    pub error: Option<Error>,
    pub stats: Option<Stats>,
}

/// Why a call or the turn failed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Error {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
}

/// What the turn used.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Stats {
    pub total_tokens: Option<u64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cached: Option<u64>,
}

impl Stats {
    /// Its count of output leaves out thinking, which the total has.
    pub fn usage(self) -> Usage {
        let rest =
            self.total_tokens.zip(self.input_tokens).map(|(all, input)| all.saturating_sub(input));
        Usage {
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens.max(rest),
            cached_tokens: self.cached,
            cost_usd: None,
        }
    }
}
