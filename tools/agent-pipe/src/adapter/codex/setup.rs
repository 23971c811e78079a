//! How Codex is started, and what its thread begins with.

use serde_json::{Value, json};

use crate::adapter::reading::{Lenient, project_folders};
use crate::adapter::{Host, Launch, Options};
use crate::history;

/// The folders from the project's root down, and the instructions that Codex skips in them.
pub struct Project {
    folders: Vec<String>,
    instructions: Option<String>,
}

impl Project {
    pub fn find(options: &Options, host: &dyn Host) -> hf_base::Result<Self> {
        let folders = project_folders(&options.cwd, host);
        let mut texts = Vec::new();
        for folder in folders.iter().filter(|_| !options.trust_workspace) {
            let read = |name| host.read(&std::path::Path::new(folder).join(name));
            texts.extend(read("AGENTS.override.md")?.or(read("AGENTS.md")?));
        }
        let instructions = Some(texts.join("\n\n")).filter(|text| !text.trim().is_empty());
        Ok(Project { folders, instructions })
    }
}

pub fn launch(options: &Options, project: &Project) -> Launch {
    // Where a folder's trust is not stated, Codex writes "trusted" into the user's config.
    let trust = if options.trust_workspace { "trusted" } else { "untrusted" };
    let projects: Vec<String> = (project.folders.iter())
        .map(|folder| format!("{}={{trust_level=\"{trust}\"}}", json!(folder)))
        .collect();
    let mut launch = Launch::default();
    launch.add(&["app-server", "-c", &format!("projects={{{}}}", projects.join(","))]);
    launch
}

pub fn introduction() -> Value {
    json!({
        "clientInfo": {"name": "agent-pipe", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "experimentalApi": true,
            "optOutNotificationMethods": ["item/commandExecution/outputDelta", "turn/diff/updated"],
        },
    })
}

pub fn needs_user_config(options: &Options) -> bool {
    !options.ask_always
}

/// The request that opens the thread. A resume resets the sandbox, so it states everything too.
pub fn thread_request(options: &Options, user_config: &Value) -> (&'static str, Value) {
    let mut params = json!({"cwd": options.cwd});
    if options.ask_always {
        params["approvalPolicy"] = json!("untrusted");
        params["approvalsReviewer"] = json!("user");
    } else {
        // Marking a folder untrusted changes these two defaults, so they are put back.
        params["approvalPolicy"] = match &user_config["approval_policy"] {
            Value::Null => json!("on-request"),
            chosen => chosen.clone(),
        };
        let chosen = ["sandbox_mode", "default_permissions"].map(|key| &user_config[key]);
        if !options.trust_workspace && chosen.into_iter().all(Value::is_null) {
            params["sandbox"] = json!("read-only");
        }
    }
    let may_allow = options.ask_always || options.skip_permissions;
    if let Some(sandbox) = &options.sandbox {
        params["sandbox"] = json!(sandbox);
    } else if may_allow && params["approvalPolicy"] == "untrusted" {
        // An allowed command that the sandbox blocks would be run a second time, outside it.
        params["sandbox"] = json!("danger-full-access");
    }
    if let Some(model) = &options.model {
        params["model"] = json!(model);
    }
    let Some(thread) = &options.resume else { return ("thread/start", params) };
    params["threadId"] = json!(thread);
    params["excludeTurns"] = json!(true);
    ("thread/resume", params)
}

/// The instruction files and the history, as items of the Responses API.
pub fn opening_items(options: &Options, project: &Project) -> Vec<Value> {
    let mut items = Vec::new();
    if let Some(text) = project.instructions.as_ref().filter(|_| options.resume.is_none()) {
        let heading = format!("# AGENTS.md instructions for {}", options.cwd);
        items.push(message(
            "user",
            &format!("{heading}\n\n<INSTRUCTIONS>\n{text}\n</INSTRUCTIONS>"),
        ));
    }
    for earlier in &options.history {
        let text = history::text_of(&earlier["content"]);
        match (earlier["role"].text(), earlier["tool_call_id"].as_str()) {
            ("tool", Some(id)) => {
                items.push(json!({"type": "function_call_output", "call_id": id, "output": text}));
            }
            _ if text.is_empty() => {}
            ("assistant", _) => items.push(message("assistant", &text)),
            ("system" | "developer", _) => items.push(message("developer", &text)),
            _ => items.push(message("user", &text)),
        }
        items.extend(earlier["tool_calls"].items().iter().map(|call| {
            let arguments = &call["function"]["arguments"];
            json!({
                "type": "function_call",
                "call_id": call["id"].text(),
                "name": call["function"]["name"].text(),
                "arguments": arguments.string().unwrap_or_else(|| arguments.to_string()),
            })
        }));
    }
    items
}

pub fn message(role: &str, text: &str) -> Value {
    let part = if role == "assistant" { "output_text" } else { "input_text" };
    json!({"type": "message", "role": role, "content": [{"type": part, "text": text}]})
}
