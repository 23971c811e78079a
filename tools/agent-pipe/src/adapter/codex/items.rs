//! The Codex items that are tool calls.

use hf_events::{ToolCall, ToolFinished, ToolKind, ToolStatus};
use serde_json::{Value, json};

use crate::adapter::reading::{Lenient, without_wrapper};
use crate::history;

/// `None` for an item that is no call.
pub fn call(item: &Value) -> Option<ToolCall> {
    let tool = item["type"].text();
    let call = ToolCall { call: item["id"].string()?, tool: tool.into(), ..ToolCall::default() };
    Some(match tool {
        "commandExecution" => command(call.call, item["command"].string(), &item["cwd"]),
        "fileChange" => {
            let changes = item["changes"].items().iter();
            let paths = changes.flat_map(|change| [&change["path"], &change["kind"]["move_path"]]);
            file_change(call.call, paths.filter_map(Value::string).collect(), &item["changes"])
        }
        "mcpToolCall" => {
            let tool = mcp_tool(item["server"].text(), item["tool"].text());
            ToolCall { tool, input: item["arguments"].clone().into(), ..call }
        }
        "dynamicToolCall" => ToolCall {
            tool: item["tool"].text().into(),
            input: item["arguments"].clone().into(),
            ..call
        },
        "collabAgentToolCall" => {
            let input = json!({"prompt": item["prompt"]}).into();
            ToolCall { tool: item["tool"].text().into(), input, ..call }
        }
        "webSearch" => {
            let url = item["action"]["url"].string();
            let kind = if url.is_some() { ToolKind::Fetch } else { ToolKind::Other };
            ToolCall { kind, url, input: json!({"query": item["query"]}).into(), ..call }
        }
        "imageView" => {
            let paths = item["path"].string().into_iter().collect();
            ToolCall {
                kind: ToolKind::Read,
                paths,
                input: json!({"path": item["path"]}).into(),
                ..call
            }
        }
        _ => return None,
    })
}

/// The name that Claude Code gives such a tool too, so that one rule serves both.
pub fn mcp_tool(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

pub fn command(call: String, line: Option<String>, cwd: &Value) -> ToolCall {
    ToolCall {
        call,
        tool: "commandExecution".into(),
        kind: ToolKind::Run,
        command: line.as_deref().map(without_wrapper),
        input: json!({"command": line, "cwd": cwd}).into(),
        ..ToolCall::default()
    }
}

pub fn file_change(call: String, paths: Vec<String>, changes: &Value) -> ToolCall {
    ToolCall {
        call,
        tool: "fileChange".into(),
        kind: ToolKind::Write,
        paths,
        input: json!({"changes": changes}).into(),
        ..ToolCall::default()
    }
}

pub fn outcome(item: &Value) -> ToolFinished {
    let status = match item["status"].as_str() {
        // A search or a look at an image has no status.
        Some("completed") | None => ToolStatus::Ok,
        Some("failed") => ToolStatus::Error,
        Some("declined") => ToolStatus::Denied,
        Some(_) => ToolStatus::Unknown,
    };
    let output = (item["aggregatedOutput"].string())
        .or_else(|| item["error"]["message"].string())
        .or_else(|| Some(history::text_of(&item["result"]["content"])));
    ToolFinished {
        call: item["id"].text().into(),
        status,
        output,
        exit_code: item["exitCode"].as_i64(),
        ..ToolFinished::default()
    }
}
