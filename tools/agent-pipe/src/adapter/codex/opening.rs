//! What a thread begins with, as items of the Responses API.

use serde_json::{Value, json};

use crate::adapter::reading::Lenient;
use crate::history;

/// The project's instruction files, in the form that Codex gives them.
pub fn instructions(cwd: &str, text: &str) -> Value {
    let heading = format!("# AGENTS.md instructions for {cwd}");
    message("user", &format!("{heading}\n\n<INSTRUCTIONS>\n{text}\n</INSTRUCTIONS>"))
}

/// A history of OpenAI chat messages, with their roles and their calls.
pub fn history(messages: &[Value]) -> Vec<Value> {
    let mut items = Vec::new();
    let mut custom_calls = Vec::new();
    for earlier in messages {
        let text = history::words_of(earlier);
        match (earlier["role"].text(), earlier["tool_call_id"].as_str()) {
            ("tool", Some(id)) => {
                let is_custom = custom_calls.contains(&id);
                let kind =
                    if is_custom { "custom_tool_call_output" } else { "function_call_output" };
                items.push(json!({"type": kind, "call_id": id, "output": text}));
            }
            _ if text.is_empty() => {}
            ("assistant", _) => items.push(message("assistant", &text)),
            ("system" | "developer", _) => items.push(message("developer", &text)),
            _ => items.push(message("user", &text)),
        }
        for call in earlier["tool_calls"].items() {
            let id = call["id"].text();
            items.push(if call["type"] == "custom" {
                custom_calls.push(id);
                let (name, input) = (call["custom"]["name"].text(), call["custom"]["input"].text());
                json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
            } else {
                let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
                let arguments = arguments.string().unwrap_or_else(|| arguments.to_string());
                json!({"type": "function_call", "call_id": id, "name": name.text(), "arguments": arguments})
            });
        }
    }
    items
}

/// A message of plain text.
pub fn message(role: &str, text: &str) -> Value {
    let part = if role == "assistant" { "output_text" } else { "input_text" };
    json!({"type": "message", "role": role, "content": [{"type": part, "text": text}]})
}
