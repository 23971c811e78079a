//! The Codex items that are tool calls.

use hf_base::Json;
use hf_calls::mcp_tool;
use hf_events::{Raw, ToolCall, ToolFinished, ToolKind, ToolStatus};
use serde::Serialize;
use serde_json::{Value, json};

use super::frames::{CallItem, Change};
use crate::adapter::reading::{Lenient, without_wrapper};
use crate::history;

/// The types of item that are calls.
pub const CALL_TYPES: [&str; 8] = [
    "commandExecution",
    "fileChange",
    "mcpToolCall",
    "dynamicToolCall",
    "collabAgentToolCall",
    "webSearch",
    "imageView",
    "imageGeneration",
];

/// An item of one of the [`CALL_TYPES`], as the events describe it.
pub fn call(item_type: &str, item: &CallItem) -> ToolCall {
    let call = ToolCall { call: item.id.clone(), tool: item_type.into(), ..ToolCall::default() };
    let own_name = item.tool.clone().unwrap_or_default();
    let arguments = item.arguments.clone().unwrap_or_default();
    match item_type {
        "commandExecution" => command(call.call, item.command.clone(), item.cwd.as_deref()),
        "fileChange" => {
            let changes = item.changes.clone().unwrap_or_default();
            file_change(call.call, changed_paths(changes.json()).unwrap_or_default(), &changes)
        }
        // These are Codex's own, whichever server they list, and it never asks about them.
        "mcpToolCall"
            if matches!(&*own_name, "list_mcp_resources" | "list_mcp_resource_templates") =>
        {
            ToolCall { tool: own_name, input: arguments, ..call }
        }
        "mcpToolCall" => {
            let tool = mcp_tool(item.server.as_deref().unwrap_or_default(), &own_name);
            ToolCall { tool, input: arguments, ..call }
        }
        "dynamicToolCall" => ToolCall { tool: own_name, input: arguments, ..call },
        "collabAgentToolCall" => {
            ToolCall { tool: own_name, input: json!({"prompt": item.prompt}).into(), ..call }
        }
        "webSearch" => {
            let url = item.action["url"].string();
            let kind = if url.is_some() { ToolKind::Fetch } else { ToolKind::Other };
            ToolCall { kind, url, input: json!({"query": item.query}).into(), ..call }
        }
        "imageView" => {
            let (paths, input) = (Vec::from_iter(item.path.clone()), json!({"path": item.path}));
            ToolCall { kind: ToolKind::Read, paths, input: input.into(), ..call }
        }
        _ => call,
    }
}

/// `None` unless every change names its file: one that is left out would go unjudged.
fn changed_paths(changes: Json<'_>) -> Option<Vec<String>> {
    let changes: Vec<Change> = serde_json::from_str(changes.raw()).ok()?;
    let paths =
        changes.into_iter().flat_map(|one| [Some(one.path), one.kind["move_path"].string()]);
    Some(paths.flatten().collect())
}

/// A call that runs the shell-quoted `line`.
pub fn command(call: String, line: Option<String>, cwd: Option<&str>) -> ToolCall {
    ToolCall {
        call,
        tool: "commandExecution".into(),
        kind: ToolKind::Run,
        command: line.as_deref().filter(|line| !line.is_empty()).map(without_wrapper),
        input: json!({"command": line, "cwd": cwd}).into(),
        ..ToolCall::default()
    }
}

/// A call that makes these changes.
pub fn file_change(call: String, paths: Vec<String>, changes: &Raw) -> ToolCall {
    #[derive(Serialize)]
    struct Input<'a> {
        changes: &'a Raw,
    }
    ToolCall {
        call,
        tool: "fileChange".into(),
        kind: ToolKind::Write,
        paths,
        input: Raw::of(&Input { changes }),
        ..ToolCall::default()
    }
}

/// How a completed item ended.
pub fn outcome(item_type: &str, item: CallItem) -> ToolFinished {
    let status = match (item.status.as_deref(), item_type) {
        (Some("completed"), _) | (None, "webSearch" | "imageView") => ToolStatus::Ok,
        (Some("failed"), _) => ToolStatus::Error,
        (Some("declined"), _) => ToolStatus::Denied,
        _ => ToolStatus::Unknown,
    };
    let output = item.aggregated_output.or_else(|| item.error["message"].string());
    ToolFinished {
        call: item.id,
        status,
        output: Some(output.unwrap_or_else(|| server_output(&item.result))),
        exit_code: item.exit_code,
        // Starting a subagent has no effect of its own, and its calls are asked about.
        asked: (item_type == "collabAgentToolCall").then_some(true),
        ..ToolFinished::default()
    }
}

fn server_output(result: &Value) -> String {
    hf_rpc::with_structured(history::output_of(&result["content"]), &result["structuredContent"])
}
