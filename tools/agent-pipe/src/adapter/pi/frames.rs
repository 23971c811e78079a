//! The frames of `pi --mode rpc` that decide something.

use hf_calls::search_paths;
use hf_events::{Raw, ToolCall, ToolFinished, ToolKind, ToolStatus, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::adapter::reading::Lenient;

/// The reply to a command.
#[derive(Deserialize)]
pub struct Response {
    pub command: String,
    pub success: bool,
    pub error: Option<String>,
    #[serde(default)]
    pub data: Value,
}

/// What an extension asks of the user, or shows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dialog {
    pub id: Raw,
    pub method: String,
    pub title: Option<String>,
    pub message: Option<String>,
    pub notify_type: Option<String>,
    pub status_key: Option<String>,
    pub status_text: Option<String>,
}

/// A whole message of the model's.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub content: Vec<Block>,
    pub stop_reason: String,
    pub error_message: Option<String>,
    pub model: Option<String>,
    #[serde(default)]
    pub usage: Value,
}

/// A part of a message, or of a tool's result.
#[derive(Deserialize)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: Option<String>,
}

/// The text of some blocks.
pub fn text_of(blocks: &[Block]) -> String {
    blocks.iter().filter_map(|block| block.text.as_deref()).collect()
}

/// pi's counts, whose `input` leaves out the cached tokens.
pub fn usage(counts: &Value) -> Usage {
    let input = ["input", "cacheRead", "cacheWrite"].iter().filter_map(|key| counts[key].as_u64());
    Usage {
        input_tokens: input.reduce(u64::saturating_add),
        output_tokens: counts["output"].as_u64(),
        cached_tokens: counts["cacheRead"].as_u64(),
        // A model that has no price is said to be free.
        cost_usd: counts["cost"]["total"].as_f64().filter(|cost| *cost > 0.0),
    }
}

/// A tool call, as it starts and as our extension asks about it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    tool_call_id: String,
    tool_name: String,
    #[serde(default)]
    args: Raw,
}

impl Call {
    /// The call as a policy sees it.
    pub fn describe(self) -> ToolCall {
        let input = self.args.to_value();
        let mut call = ToolCall {
            call: self.tool_call_id,
            tool: self.tool_name,
            input: self.args,
            ..ToolCall::default()
        };
        let search = |pattern: &Value| match input["path"].text() {
            "" => search_paths(None, pattern.as_str()),
            folder => path(folder)
                .map_or(Vec::new(), |folder| search_paths(Some(folder), pattern.as_str())),
        };
        let file = || path(input["path"].text()).map(str::to_owned).into_iter().collect();
        match call.tool.as_str() {
            "bash" => (call.kind, call.command) = (ToolKind::Run, input["command"].string()),
            // Its command is in another language than the one that rules are matched against.
            "powershell" => call.kind = ToolKind::Run,
            "read" => (call.kind, call.paths) = (ToolKind::Read, file()),
            "write" | "edit" => (call.kind, call.paths) = (ToolKind::Write, file()),
            "grep" => (call.kind, call.paths) = (ToolKind::Read, search(&input["glob"])),
            "find" | "ls" => (call.kind, call.paths) = (ToolKind::Read, search(&input["pattern"])),
            _ => {}
        }
        call
    }
}

/// The path that pi takes `written` for. `None` where it would rewrite more than a leading `@`.
fn path(written: &str) -> Option<&str> {
    let path = written.strip_prefix('@').unwrap_or(written);
    let has_odd_space =
        path.chars().any(|character| character.is_whitespace() && !character.is_ascii());
    let is_rewritten = has_odd_space || path.starts_with('~') || path.starts_with("file://");
    (!path.is_empty() && !is_rewritten).then_some(path)
}

/// The end of a tool call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallEnd {
    pub tool_call_id: String,
    tool_name: String,
    pub is_error: bool,
    result: CallResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallResult {
    #[serde(default)]
    content: Vec<Block>,
    #[serde(default)]
    structured_content: Raw,
}

impl CallEnd {
    /// Its outcome, with `asked` left to the caller.
    pub fn outcome(self) -> ToolFinished {
        let named = self.result.content.iter().filter(|block| block.text.is_none());
        let named: String = named.map(|block| format!("\n[{}]", block.kind)).collect();
        let output = text_of(&self.result.content) + &named;
        let structured = self.result.structured_content.to_value();
        let told =
            || output.lines().last()?.strip_prefix("Command exited with code ")?.parse().ok();
        let exit_code = match (self.tool_name.as_str(), self.is_error) {
            ("bash", true) => structured["exit_code"].as_i64().or_else(told),
            ("bash", false) => structured["exit_code"].as_i64(),
            _ => None,
        };
        let status = if self.is_error { ToolStatus::Error } else { ToolStatus::Ok };
        ToolFinished {
            call: self.tool_call_id,
            status,
            output: Some(output),
            exit_code,
            ..ToolFinished::default()
        }
    }
}
