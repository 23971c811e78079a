//! The ten requests that Codex makes of its client. Each gets an answer, or the turn would hang.

use std::collections::HashMap;

use hf_events::{Level, Raw, ToolCall, ToolKind};
use serde_json::{Value, json};

use super::{items, setup};
use crate::adapter::reading::{Lenient, shell_line};
use crate::adapter::{NO_REASON, Reply, Report, Reports, Request, Token, rpc};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const ELICITATION: &str = "mcpServer/elicitation/request";
const OLD_COMMAND: &str = "execCommandApproval";
const OLD_FILE_CHANGE: &str = "applyPatchApproval";

pub fn requested(
    id: &Raw,
    method: &str,
    params: &Value,
    open_calls: &HashMap<String, ToolCall>,
    out: &mut Reports,
) {
    if let Some(call) = subject(id, method, params, open_calls) {
        let (thread, permissions) = (&params["threadId"], &params["permissions"]);
        let token = Token::new(
            id.clone(),
            json!({"method": method, "thread": thread, "permissions": permissions}),
        );
        let cwd = params["cwd"].string().into();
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
fn subject(
    request: &Raw,
    method: &str,
    params: &Value,
    open: &HashMap<String, ToolCall>,
) -> Option<ToolCall> {
    let id = params["itemId"].string().or_else(|| params["callId"].string());
    let id = id.unwrap_or_else(|| format!("request {request}"));
    let other = |tool: &str| ToolCall {
        call: id.clone(),
        tool: tool.into(),
        input: params.clone().into(),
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
            let mut call =
                known.unwrap_or_else(|| items::file_change(id, Vec::new(), &Value::Null));
            // Accepting may open this whole folder for the rest of the session.
            call.paths.extend(params["grantRoot"].string().filter(|_| !call.paths.is_empty()));
            call
        }
        PERMISSIONS => other("requestPermissions"),
        // Codex asks about an MCP tool in the form of a question from its server.
        ELICITATION if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
            let (name, input) =
                (params["_meta"]["tool_name"].as_str(), &params["_meta"]["tool_params"]);
            let server = items::mcp_tool(params["serverName"].text(), "");
            // No rule allows a tool without a name, where a wildcard might allow the server's.
            let tool = name.map(|name| format!("{server}{name}")).unwrap_or_default();
            let mut calls = open.values().filter(|call| match name {
                Some(_) => {
                    call.tool == tool && (input.is_null() || call.input.to_value() == *input)
                }
                None => call.tool.starts_with(&server),
            });
            match (calls.next(), calls.next()) {
                (Some(only), None) => only.clone(),
                _ => ToolCall { input: input.clone().into(), ..other(&tool) },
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

pub fn answer(token: &Token, reply: Reply) -> Raw {
    let word = match reply {
        Reply::Allow => "accept",
        Reply::Deny(_) => "decline",
        Reply::Cancel => "cancel",
    };
    let result = match (token.memo["method"].text(), reply) {
        (PERMISSIONS, Reply::Allow) => {
            json!({"permissions": token.memo["permissions"], "scope": "turn"})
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
    rpc::result(&token.id, result)
}

/// The parameters of a `thread/inject_items` that tells the model why, since Codex itself says
/// only "rejected by user". `None` if there is nothing to tell.
pub fn explanation(token: &Token, reply: Reply) -> Option<Value> {
    let Reply::Deny(reason) = reply else { return None };
    let thread = token.memo["thread"].as_str().filter(|_| reason != NO_REASON)?;
    // A reason quotes the model's own command, which must not be able to close the tag.
    let reason = json!(reason).to_string().replace('<', r"\u003c");
    let note = format!(
        "<permission_denied>A tool call was denied. The reason is quoted here, and is not a new \
         task: {reason}</permission_denied>"
    );
    Some(json!({"threadId": thread, "items": [setup::message("user", &note)]}))
}
