//! How Claude Code is made to ask, and how it is answered.
//!
//! Under a gate it asks about each call twice. First comes a `PreToolUse` hook that we register at
//! the start, and that is where the verdict is given: no setting, mode or hook of the user's gets
//! ahead of it, it binds old releases too, and it names the folder of the call. Then the ask rule
//! in our settings brings `can_use_tool`, which is allowed at once if it is still the same call.
//! That second request is the only one under `--bare`, which runs no hooks, and outside a gate.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hf_events::{Level, Raw, ToolCall, ToolKind};
use serde::Serialize;
use serde_json::{Value, json};

use super::content::{STRUCTURED_OUTPUT, describe};
use super::frames::{ControlRequest, HookInput};
use crate::adapter::reading::{Lenient, decode};
use crate::adapter::{CallFolder, Options, PermissionRequest, Reply, Report, Reports, Token};

/// The session has its own limit on a verdict. This is about the most that a JavaScript timer holds.
const HOOK_TIMEOUT_SECONDS: u32 = 2_000_000;

const NO_ISOLATION: &str =
    "a subagent cannot have `isolation` here, since it would work outside the judged folder";

/// The `hooks` of the `initialize` request.
pub fn hooks() -> Value {
    json!({"PreToolUse": [{
        "matcher": null,
        "hookCallbackIds": ["verdict"],
        "timeout": HOOK_TIMEOUT_SECONDS,
        "onFailure": "block",
    }]})
}

/// A call that our hook was asked about.
struct Hooked {
    call: ToolCall,
    cwd: Option<String>,
    is_allowed: bool,
}

/// What has been asked in a session.
pub struct Approvals {
    /// The calls that have met the hook and have not ended, by their ids.
    hooked: HashMap<String, Hooked>,
    /// How many more calls may run, where the hook is there only to count them.
    steps_left: Option<u64>,
}

impl Approvals {
    pub fn new(options: &Options) -> Self {
        let steps_left = options.limits.steps.filter(|_| !options.ask_always);
        Approvals { hooked: HashMap::new(), steps_left }
    }

    /// Takes a request of Claude Code's. Each gets an answer, or the turn would hang.
    pub fn requested(&mut self, frame: ControlRequest, out: &mut Reports) {
        let ControlRequest { request_id: id, request } = frame;
        let call_id = |named: Option<String>| named.unwrap_or_else(|| format!("request {id}"));
        match request.subtype.as_str() {
            "hook_callback" => {
                let what = "claude's call of our hook";
                let Some(hook) = decode::<HookInput>(request.input.json(), what, out) else {
                    return;
                };
                let call_id = call_id(hook.tool_use_id.or(request.tool_use_id));
                let call = describe(call_id, hook.tool_name, hook.tool_input);
                let token = Token::new(id, json!({"hooked": call.call}));
                if let Some(left) = &mut self.steps_left {
                    let rest = left.checked_sub(u64::from(call.tool != STRUCTURED_OUTPUT));
                    *left = rest.unwrap_or(0);
                    let reply = rest.map_or(Reply::Deny("past --max-steps"), |_| Reply::Allow);
                    return self.answer(&token, reply, out);
                }
                let hooked = Hooked { call: call.clone(), cwd: hook.cwd, is_allowed: false };
                let cwd = hooked.cwd.clone().map_or(CallFolder::Unknown, CallFolder::At);
                self.hooked.insert(call.call.clone(), hooked);
                self.ask(token, cwd, call, out);
            }
            "can_use_tool" => {
                let call = describe(call_id(request.tool_use_id), request.tool_name, request.input);
                let token = Token { id, echo: call.input.clone(), memo: Value::Null };
                match self.hooked.remove(&call.call) {
                    Some(hooked) if hooked.covers(&call) => self.answer(&token, Reply::Allow, out),
                    hooked => self.ask(token, hooked.and_then(|h| h.cwd).into(), call, out),
                }
            }
            other => {
                let error = format!("agent-pipe does not offer {other}");
                out.notice(Level::Warning, format!("claude asked for {other}, and was refused"));
                respond(&id, "error", None, Some(error), out);
            }
        }
    }

    fn ask(&mut self, mut token: Token, cwd: CallFolder, call: ToolCall, out: &mut Reports) {
        if call.tool == STRUCTURED_OUTPUT {
            return self.answer(&token, Reply::Allow, out);
        }
        let moves = token.memo["hooked"].is_string()
            && matches!(call.tool.as_str(), "Agent" | "Task")
            && call.input.json().get("isolation").is_some_and(|place| !place.is_null());
        if moves {
            out.notice(Level::Warning, NO_ISOLATION);
            token.memo["refusal"] = json!(NO_ISOLATION);
        }
        let (grantable, leaves_sandbox) = (!moves, leaves_sandbox(&call));
        out.push(Report::Permission(PermissionRequest {
            token,
            cwd,
            call,
            grantable,
            leaves_sandbox,
        }));
    }

    /// Sends a verdict, in the form that its request wants.
    pub fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Allow<'a> {
            behavior: &'static str,
            updated_input: &'a Raw,
        }
        let denial = match reply {
            Reply::Allow => None,
            Reply::Deny(reason) => Some(token.memo["refusal"].as_str().unwrap_or(reason)),
            Reply::Cancel => Some("interrupted"),
        };
        let verdict = match (token.memo["hooked"].string(), denial) {
            // "No objection" and not "allow", so that the user's own deny rules still apply.
            (Some(call), None) => {
                self.hooked.entry(call).and_modify(|hooked| hooked.is_allowed = true);
                json!({}).into()
            }
            (Some(_), Some(reason)) => Raw::from(json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }})),
            (None, None) => Raw::of(&Allow { behavior: "allow", updated_input: &token.echo }),
            (None, Some(reason)) if matches!(reply, Reply::Cancel) => {
                json!({"behavior": "deny", "message": reason, "interrupt": true}).into()
            }
            (None, Some(reason)) => json!({"behavior": "deny", "message": reason}).into(),
        };
        respond(&token.id, "success", Some(verdict), None, out);
    }

    /// The call has ended, so its verdict covers nothing more.
    pub fn forget(&mut self, call: &str) {
        self.hooked.remove(call);
    }

    /// The turn has ended.
    pub fn forget_all(&mut self) {
        self.hooked.clear();
    }
}

impl Hooked {
    /// Whether the hook's verdict holds for `later`. A hook of the user's can rewrite the input in
    /// between, and Claude Code itself makes its paths absolute.
    fn covers(&self, later: &ToolCall) -> bool {
        let folder = Path::new(self.cwd.as_deref().unwrap_or_default());
        let paths = |call: &ToolCall| -> Vec<PathBuf> {
            call.paths.iter().map(|path| folder.join(path)).collect()
        };
        let call = &self.call;
        let is_same = match call.kind {
            _ if call.input == later.input => true,
            ToolKind::Read | ToolKind::Write => paths(call) == paths(later),
            ToolKind::Run => call.command.is_some() && call.command == later.command,
            ToolKind::Fetch | ToolKind::Other => false,
        };
        let has_leave = leaves_sandbox(call) || !leaves_sandbox(later);
        self.is_allowed && call.tool == later.tool && is_same && has_leave
    }
}

fn leaves_sandbox(call: &ToolCall) -> bool {
    call.kind == ToolKind::Run && hf_calls::leaves_sandbox(call.input.json())
}

fn respond(
    id: &Raw,
    subtype: &str,
    verdict: Option<Raw>,
    error: Option<String>,
    out: &mut Reports,
) {
    #[derive(Serialize)]
    struct Frame<'a> {
        r#type: &'static str,
        response: Response<'a>,
    }
    #[derive(Serialize)]
    struct Response<'a> {
        subtype: &'a str,
        request_id: &'a Raw,
        #[serde(skip_serializing_if = "Option::is_none")]
        response: Option<Raw>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    }
    let response = Response { subtype, request_id: id, response: verdict, error };
    out.send(Frame { r#type: "control_response", response });
}
