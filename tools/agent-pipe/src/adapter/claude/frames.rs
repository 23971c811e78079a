//! The frames of Claude Code that decide something. Members that are not named here are ignored.

use std::collections::HashMap;

use hf_events::{Raw, Usage};
use serde::Deserialize;
use serde_json::Value;

/// `control_request`: Claude Code waits for an answer.
#[derive(Deserialize)]
pub struct ControlRequest {
    pub request_id: Raw,
    pub request: Question,
}

/// What a `control_request` asks.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Question {
    pub subtype: String,
    pub tool_name: String,
    pub tool_use_id: Option<String>,
    /// The tool's input, or for `hook_callback` a [`HookInput`].
    pub input: Raw,
}

/// A call that is about to run, as a hook is told of it.
#[derive(Deserialize)]
pub struct HookInput {
    pub cwd: Option<String>,
    pub tool_name: String,
    #[serde(default)]
    pub tool_input: Raw,
    pub tool_use_id: Option<String>,
}

/// `stream_event`: one event of the Messages API.
#[derive(Deserialize)]
pub struct Streamed {
    pub event: StreamEvent,
    pub parent_tool_use_id: Option<String>,
    pub abandoned_blocks: Option<Abandoned>,
}

/// The event itself. Its type says which members it has.
#[derive(Deserialize)]
pub struct StreamEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub index: Option<u64>,
    pub message: Option<Message>,
    pub delta: Option<Block>,
    pub usage: Option<Tokens>,
}

/// The blocks whose deltas are void, because the model's stream broke.
#[derive(Deserialize)]
pub struct Abandoned {
    pub from_block_index: Option<u64>,
}

/// `assistant` or `user`: whole blocks.
#[derive(Deserialize)]
pub struct Said {
    pub message: Message,
    /// Set for a subagent.
    pub parent_tool_use_id: Option<String>,
    /// Set where the text is Claude Code's own report of a failure.
    pub error: Option<String>,
    pub aborted: Option<bool>,
}

/// A message of the model's, or one that holds tools' results.
#[derive(Deserialize)]
pub struct Message {
    pub id: Option<String>,
    /// A string, or an array of [`Block`]s.
    #[serde(default)]
    pub content: Raw,
    pub stop_reason: Option<String>,
    pub usage: Option<Tokens>,
}

/// A block of any type, or a delta of one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: String,
    pub thinking: String,
    pub stop_reason: Option<String>,
    pub id: String,
    pub name: String,
    pub input: Option<Raw>,
    pub tool_use_id: String,
    pub content: Option<Raw>,
    pub is_error: Option<bool>,
}

/// `result`: the end of a turn.
#[derive(Deserialize)]
pub struct TurnResult {
    pub subtype: String,
    pub is_error: Option<bool>,
    /// Old releases give none.
    pub terminal_reason: Option<String>,
    pub stop_reason: Option<String>,
    pub api_error_status: Option<u64>,
    pub result: Option<String>,
    pub errors: Option<Vec<String>>,
    pub structured_output: Option<Raw>,
    pub user_message_uuids: Option<Vec<String>>,
    #[serde(default)]
    pub origin: Value,
    /// This turn's, without its subagents.
    pub usage: Option<Tokens>,
    /// This turn's, by model. Old releases give none.
    pub model_usage_since_last_result: Option<HashMap<String, Tokens>>,
    /// The session's running total, by model.
    #[serde(rename = "modelUsage")]
    pub model_usage: Option<HashMap<String, Tokens>>,
    /// The session's running total.
    pub total_cost_usd: Option<f64>,
}

/// A count of tokens, in either of the two spellings.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    pub output_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
}

impl Tokens {
    /// The sum, figure by figure.
    pub fn plus(self, other: Tokens) -> Tokens {
        self.zip(other, u64::saturating_add)
    }

    /// What a running total grew by.
    pub fn since(self, earlier: Tokens) -> Tokens {
        self.zip(earlier, u64::saturating_sub)
    }

    /// The figures that `later` gives, and our own for the rest.
    pub fn updated(self, later: Tokens) -> Tokens {
        self.zip(later, u64::max)
    }

    /// Claude Code counts cached input apart from the rest, and the events count it within.
    pub fn usage(self, cost_usd: Option<f64>) -> Usage {
        let cached_tokens = self.cache_read_input_tokens;
        let inputs = [self.input_tokens, self.cache_creation_input_tokens, cached_tokens];
        let input_tokens = inputs.into_iter().flatten().reduce(u64::saturating_add);
        Usage { input_tokens, output_tokens: self.output_tokens, cached_tokens, cost_usd }
    }

    fn zip(self, other: Tokens, combine: fn(u64, u64) -> u64) -> Tokens {
        let both = |one: Option<u64>, other: Option<u64>| {
            one.or(other).map(|_| combine(one.unwrap_or(0), other.unwrap_or(0)))
        };
        Tokens {
            input_tokens: both(self.input_tokens, other.input_tokens),
            output_tokens: both(self.output_tokens, other.output_tokens),
            cache_creation_input_tokens: both(
                self.cache_creation_input_tokens,
                other.cache_creation_input_tokens,
            ),
            cache_read_input_tokens: both(
                self.cache_read_input_tokens,
                other.cache_read_input_tokens,
            ),
        }
    }
}
