//! The requests that Codex makes of its client. Each gets an answer, or the turn would hang.

use std::collections::HashMap;

use hf_base::Json;
use hf_calls::mcp_tool;
use hf_events::{Level, Raw, ToolCall, ToolKind};
use serde::Serialize;
use serde_json::{Value, json};

use super::frames::{Approval, Elicitation};
use super::sandbox::Sandbox;
use super::{items, opening};
use crate::adapter::reading::{Lenient, decode};
use crate::adapter::{NO_REASON, PermissionRequest, Reply, Report, Reports, Token, rpc};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const ELICITATION: &str = "mcpServer/elicitation/request";
const APPROVALS: [&str; 4] = [COMMAND, FILE_CHANGE, PERMISSIONS, ELICITATION];

/// The calls that have started and not completed, by their ids.
pub type OpenCalls = HashMap<String, ToolCall>;

/// Takes a request of Codex's.
pub fn requested(
    id: Raw,
    method: &str,
    params: Json<'_>,
    open: &OpenCalls,
    sandbox: &mut Sandbox,
    out: &mut Reports,
) {
    if APPROVALS.contains(&method) {
        let Some(asked) = decode::<Approval>(params, method, out) else { return };
        if let Some(call) = subject(&id, method, params, &asked, open) {
            // A request may leave out what its item has said.
            let item = open.get(&call.call).and_then(|item| item.input.to_value()["cwd"].string());
            let item_cwd = if call.kind == ToolKind::Run { item } else { None };
            let memo = json!({"method": method, "thread": asked.thread_id});
            let leaves_sandbox = match method {
                PERMISSIONS => true,
                COMMAND if call.kind == ToolKind::Run => sandbox.needs_leave(&asked, out),
                _ => false,
            };
            let token = Token { id, echo: asked.permissions, memo };
            let cwd = asked.cwd.or(item_cwd).into();
            return out.push(Report::Permission(PermissionRequest {
                token,
                cwd,
                call,
                grantable: true,
                leaves_sandbox,
            }));
        }
    }
    out.notice(Level::Warning, format!("codex sent {method}, which nobody here can answer"));
    out.send(match method {
        "item/tool/requestUserInput" => rpc::result(&id, json!({"answers": {}})),
        ELICITATION => rpc::result(&id, json!({"action": "decline"})),
        "item/tool/call" => rpc::result(&id, json!({"success": false, "contentItems": []})),
        // A login token or an attestation: any result would be a forgery.
        _ => rpc::unsupported(&id, method),
    });
}

/// The call that a request asks permission for, if it does.
fn subject(
    request: &Raw,
    method: &str,
    params: Json<'_>,
    asked: &Approval,
    open: &OpenCalls,
) -> Option<ToolCall> {
    let id = asked.item_id.clone().unwrap_or_else(|| format!("request {request}"));
    let other = |tool: &str| ToolCall {
        call: id.clone(),
        tool: tool.into(),
        input: params.into(),
        ..ToolCall::default()
    };
    let cwd = asked.cwd.as_deref();
    Some(match method {
        COMMAND if let Some(host) = asked.network_approval_context["host"].as_str() => {
            let url = Some(format!("https://{host}"));
            ToolCall { kind: ToolKind::Fetch, url, ..other("networkAccess") }
        }
        COMMAND if asked.kind.as_deref() == Some("writeStdin") => other("writeStdin"),
        COMMAND => match (asked.command.clone(), open.get(&id)) {
            (None, Some(item)) => item.clone(),
            (line, _) => items::command(id, line, cwd),
        },
        FILE_CHANGE => {
            let unknown = || items::file_change(id.clone(), Vec::new(), &Raw::default());
            let mut call = open.get(&id).cloned().unwrap_or_else(unknown);
            // Accepting may open this whole folder for the rest of the session.
            if !call.paths.is_empty() {
                call.paths.extend(asked.grant_root.clone());
            }
            call
        }
        PERMISSIONS => other("requestPermissions"),
        _ => {
            let server = asked.server_name.as_deref().unwrap_or_default();
            server_call(server, asked.meta.as_ref()?, id, open)?
        }
    })
}

/// Codex asks about an MCP tool in the form of a question from its server, which names no item.
fn server_call(server: &str, meta: &Elicitation, id: String, open: &OpenCalls) -> Option<ToolCall> {
    if meta.codex_approval_kind.as_deref() != Some("mcp_tool_call") {
        return None;
    }
    // No rule allows a tool without a name, where a wildcard might allow the server's.
    let tool = meta.tool_name.as_deref().map(|name| mcp_tool(server, name)).unwrap_or_default();
    let input = meta.tool_params.clone().unwrap_or_default();
    let is_meant = |call: &&ToolCall| match (&meta.tool_name, &meta.tool_params) {
        (None, _) => call.tool.starts_with(&mcp_tool(server, "")),
        (Some(_), None) => call.tool == tool,
        (Some(_), Some(input)) => call.tool == tool && call.input.to_value() == input.to_value(),
    };
    let mut calls = open.values().filter(is_meant);
    Some(match (calls.next(), calls.next()) {
        (Some(only), None) => only.clone(),
        _ => ToolCall { call: id, tool: tool.clone(), input, ..ToolCall::default() },
    })
}

/// The frame that gives a verdict.
pub fn answer(token: &Token, reply: Reply) -> Raw {
    #[derive(Serialize)]
    struct Grant<'a> {
        permissions: &'a Raw,
        scope: &'static str,
    }
    let word = match reply {
        Reply::Allow => "accept",
        Reply::Deny(_) => "decline",
        Reply::Cancel => "cancel",
    };
    let result = match (token.memo["method"].text(), reply) {
        (PERMISSIONS, Reply::Allow) => {
            return rpc::result(&token.id, Grant { permissions: &token.echo, scope: "turn" });
        }
        (PERMISSIONS, _) => json!({"permissions": {}}),
        (ELICITATION, _) => json!({"action": word}),
        _ => json!({"decision": word}),
    };
    rpc::result(&token.id, result)
}

/// The parameters of a `thread/inject_items` that tells the model why, since Codex itself says
/// only "rejected by user". `None` if there is nothing to tell.
pub fn explanation(token: &Token, reply: Reply) -> Option<Value> {
    let reason = match reply {
        Reply::Deny(reason) if reason != NO_REASON => reason,
        _ => return None,
    };
    let thread = token.memo["thread"].as_str()?;
    // A reason quotes the model's own command, which must not be able to close the tag.
    let reason = json!(reason).to_string().replace('<', r"\u003c");
    let note = format!(
        "<permission_denied>A tool call was denied. The reason is quoted here, and is not a new \
         task: {reason}</permission_denied>"
    );
    Some(json!({"threadId": thread, "items": [opening::message("user", &note)]}))
}
