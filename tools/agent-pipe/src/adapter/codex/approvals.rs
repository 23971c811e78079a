//! The ten requests that Codex makes of its client. Each gets an answer, or the turn would hang.

use std::collections::HashMap;

use hf_events::{Level, ToolCall, ToolKind};
use serde_json::{Value, json};

use super::items;
use crate::adapter::reading::{Lenient, shell_line};
use crate::adapter::{Reply, Report, Reports, Request, rpc};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const ELICITATION: &str = "mcpServer/elicitation/request";
const OLD_COMMAND: &str = "execCommandApproval";
const OLD_FILE_CHANGE: &str = "applyPatchApproval";

pub fn requested(
    id: &Value,
    method: &str,
    params: &Value,
    open_calls: &HashMap<String, ToolCall>,
    out: &mut Reports,
) {
    if let Some(call) = subject(method, params, open_calls) {
        let token = json!({"id": id, "method": method, "permissions": params["permissions"]});
        let cwd = params["cwd"].string();
        return out.push(Report::Permission(Request { token, cwd, call, grantable: true }));
    }
    out.notice(Level::Warning, format!("codex sent {method}, which nobody here can answer"));
    out.send(match method {
        "item/tool/requestUserInput" => rpc::result(id, json!({"answers": {}})),
        ELICITATION => rpc::result(id, json!({"action": "decline"})),
        "item/tool/call" => rpc::result(id, json!({"success": false, "contentItems": []})),
        // A login token or an attestation: any result would be a forgery.
        _ => rpc::unsupported(id, method),
    });
}

/// The call that a request asks permission for, if it does.
fn subject(method: &str, params: &Value, open: &HashMap<String, ToolCall>) -> Option<ToolCall> {
    let id = params["itemId"].string().or_else(|| params["callId"].string()).unwrap_or_default();
    let other = |tool: &str| ToolCall {
        call: id.clone(),
        tool: tool.into(),
        input: params.clone(),
        ..ToolCall::default()
    };
    Some(match method {
        COMMAND if let Some(host) = params["networkApprovalContext"]["host"].as_str() => {
            let url = Some(format!("https://{host}"));
            ToolCall { kind: ToolKind::Fetch, url, ..other("networkAccess") }
        }
        COMMAND if params["kind"] == "writeStdin" => other("writeStdin"),
        COMMAND => {
            let line = params["command"].string();
            let known = open.get(&id).filter(|_| line.is_none()).cloned();
            known.unwrap_or_else(|| items::command(id, line, &params["cwd"]))
        }
        FILE_CHANGE => {
            let known = open.get(&id).cloned();
            known.unwrap_or_else(|| items::file_change(id, Vec::new(), &Value::Null))
        }
        PERMISSIONS => other("requestPermissions"),
        // Codex asks about an MCP tool in the form of a question from its server.
        ELICITATION if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
            let server = format!("mcp__{}__", params["serverName"].text());
            let mut calls = open.values().filter(|call| call.tool.starts_with(&server));
            match (calls.next(), calls.next()) {
                (Some(only), None) => only.clone(),
                _ => other(&server),
            }
        }
        OLD_COMMAND => items::command(id, shell_line(params["command"].items()), &params["cwd"]),
        OLD_FILE_CHANGE => {
            let changes = params["fileChanges"].as_object().into_iter().flatten();
            let paths =
                changes.flat_map(|(path, how)| [Some(path.clone()), how["move_path"].string()]);
            items::file_change(id, paths.flatten().collect(), &params["fileChanges"])
        }
        _ => return None,
    })
}

pub fn answer(token: &Value, reply: Reply) -> Value {
    let word = match reply {
        Reply::Allow => "accept",
        Reply::Deny(_) => "decline",
        Reply::Cancel => "cancel",
    };
    let result = match (token["method"].text(), reply) {
        (PERMISSIONS, Reply::Allow) => {
            json!({"permissions": token["permissions"], "scope": "turn"})
        }
        (PERMISSIONS, _) => json!({"permissions": {}}),
        (ELICITATION, _) => json!({"action": word}),
        (OLD_COMMAND | OLD_FILE_CHANGE, Reply::Allow) => json!({"decision": "approved"}),
        (OLD_COMMAND | OLD_FILE_CHANGE, Reply::Deny(reason)) => {
            json!({"decision": {"denied": {"rejection": reason}}})
        }
        (OLD_COMMAND | OLD_FILE_CHANGE, Reply::Cancel) => json!({"decision": "abort"}),
        _ => json!({"decision": word}),
    };
    rpc::result(&token["id"], result)
}
