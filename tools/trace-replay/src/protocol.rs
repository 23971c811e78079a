//! What a frame means, in JSON-RPC and its relatives, Claude Code's stream-json and pi's RPC.
//!
//! Their shapes do not overlap, so no flag has to say which one a trace is in.

use std::fmt::{self, Display};

use hf_base::{Json, text};
use hf_rpc::Envelope;

/// A frame for the child, reduced to what must be the same in the trace and in the live run.
#[derive(Debug, PartialEq, Eq)]
pub enum Sent {
    /// A request, a notification or a prompt. Its parameters may differ.
    Call { method: String },
    /// The reply to the child's request `to`.
    Answer { to: String, verdict: String },
    /// A line of no known protocol, which must be the same throughout.
    Line(String),
}

impl Sent {
    /// Reads a line that was sent to the child.
    pub fn read(line: &str) -> Sent {
        let Ok(frame) = Json::parse(line) else { return Sent::Line(line.to_owned()) };
        let [id, method, kind, result, error] =
            frame.members(["id", "method", "type", "result", "error"]);
        let answer = |to: Option<Json>, verdict| Sent::Answer { to: key(to), verdict };
        match (method.and_then(Json::as_str), kind.and_then(Json::as_str).as_deref()) {
            (Some(method), _) => Sent::Call { method: full_method(&method, frame) },
            (_, Some("control_request")) => {
                Sent::Call { method: text_at(frame, &["request", "subtype"]).unwrap_or_default() }
            }
            (_, Some("control_response")) => answer(
                at(frame, &["response", "request_id"]),
                at(frame, &["response", "response"]).map_or(AN_ERROR.into(), verdict),
            ),
            (_, Some("extension_ui_response")) => answer(id, verdict(frame)),
            (_, Some(kind)) => Sent::Call { method: kind.to_owned() },
            _ => match (id, result, error) {
                (Some(_), _, Some(error)) if !error.is_null() => answer(id, AN_ERROR.into()),
                (Some(_), Some(result), _) => answer(id, verdict(result)),
                _ => Sent::Line(key(Some(frame))),
            },
        }
    }
}

impl Display for Sent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |words| text::excerpt(words, 200);
        match self {
            Sent::Call { method } => formatter.write_str(&brief(method)),
            Sent::Answer { verdict, .. } => write!(formatter, "the answer {}", brief(verdict)),
            Sent::Line(line) => write!(formatter, "the line {}", brief(line)),
        }
    }
}

const AN_ERROR: &str = "(an error)";

/// Members of an answer that give its reason or repeat its request, and decide nothing.
const COMMENTARY: [&str; 6] =
    ["id", "type", "message", "reason", "updatedInput", "permissionDecisionReason"];

fn verdict(answer: Json<'_>) -> String {
    if !answer.is_object() {
        return key(Some(answer));
    }
    let deciding = answer.entries().into_iter().filter_map(|(name, value)| {
        if COMMENTARY.iter().any(|member| name.is(member)) {
            return None;
        }
        let value = if name.is("hookSpecificOutput") { verdict(value) } else { key(Some(value)) };
        Some(format!("{}:{value}", key(Some(name))))
    });
    let mut members: Vec<String> = deciding.collect();
    members.sort();
    format!("{{{}}}", members.join(","))
}

/// In MCP the tool is part of the method, and a call that is made again carries verdicts.
fn full_method(method: &str, frame: Json<'_>) -> String {
    let mut full = method.to_owned();
    if let ("tools/call" | "prompts/get", Some(name)) =
        (method, text_at(frame, &["params", "name"]))
    {
        full = format!("{full} {name}");
    }
    if let Some(answers) = at(frame, &["params", "inputResponses"]) {
        full = format!("{full} with the answers {}", key(Some(answers)));
    }
    full
}

/// A value, in the form that equal ones share.
pub fn key(value: Option<Json<'_>>) -> String {
    value.map(|value| value.canonical().unwrap_or_else(|_| value.compact())).unwrap_or_default()
}

/// The value that `path` leads to.
pub fn at<'a>(frame: Json<'a>, path: &[&str]) -> Option<Json<'a>> {
    path.iter().try_fold(frame, |value, name| value.get(name))
}

/// The string that `path` leads to.
pub fn text_at(frame: Json<'_>, path: &[&str]) -> Option<String> {
    Some(at(frame, path)?.as_str()?.into_owned())
}

/// The id that the reply to this call will carry.
pub fn call_id(call: Json<'_>) -> Option<Json<'_>> {
    call.get("id").or(call.get("request_id"))
}

/// The id of the call that this frame of the child's replies to.
pub fn replied_id(frame: Json<'_>) -> Option<Json<'_>> {
    match frame.members(["method", "type", "id"]) {
        [None, None, id] => id,
        [None, Some(kind), id] if kind.is("response") => id,
        [_, Some(kind), _] if kind.is("control_response") => at(frame, &["response", "request_id"]),
        _ => None,
    }
}

/// The id of the call that this frame withdraws, so that no reply is owed.
pub fn cancelled_id(call: Json<'_>) -> Option<Json<'_>> {
    match &*call.get("method")?.as_str()? {
        "notifications/cancelled" => at(call, &["params", "requestId"]),
        "$/cancelRequest" => at(call, &["params", "id"]),
        _ => None,
    }
}

/// Whether this is the `exit` of LSP, which follows a `shutdown` even if that had no reply in time.
pub fn gives_up_on_replies(call: Json<'_>) -> bool {
    call_id(call).is_none() && call.get("method").is_some_and(|method| method.is("exit"))
}

/// `Some(true)` if the child starts a turn with this frame, and `Some(false)` if it ends one.
/// In ACP a turn is a call, and needs no such frames.
pub fn starts_turn(frame: Json<'_>) -> Option<bool> {
    let [method, kind, subtype] = frame.members(["method", "type", "subtype"]);
    match &*method.or(kind)?.as_str()? {
        "system" if subtype.is_some_and(|subtype| subtype.is("init")) => Some(true),
        "turn/started" | "agent_start" | "init" => Some(true),
        "turn/completed" | "agent_settled" | "result" => Some(false),
        _ => None,
    }
}

/// Codex's call that only adds words to the conversation. The reason for a denial goes ahead of
/// the denial in one, so comparing them would hide the verdict that differs.
const NOTE: &str = "thread/inject_items";
/// Codex's call that hands it a key. Whether there is one is no part of what a trace replays.
const SIGN_IN: &str = "account/login/start";

/// Whether this call is left out of a recording, and gets a [`stock_reply`] whenever it is made.
pub fn is_note(call: Json<'_>) -> bool {
    call.get("method").is_some_and(|method| method.is(NOTE) || method.is(SIGN_IN))
}

/// The reply to a call that need not be in the trace: a note, or one that only asks how the child
/// is set up, which a later release may do where the one that wrote the trace did not.
pub fn stock_reply(call: Json<'_>) -> Option<String> {
    let id = call_id(call)?;
    match &*call.get("method")?.as_str()? {
        "server/discover" => Some(Envelope::JsonRpc.error(id, -32601, "Method not found", None)),
        "config/read" => Some(Envelope::JsonRpc.result(id, r#"{"config":{}}"#)),
        NOTE | SIGN_IN => Some(Envelope::JsonRpc.result(id, "{}")),
        _ => None,
    }
}
