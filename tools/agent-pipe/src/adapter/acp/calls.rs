//! ACP tool calls, which are described bit by bit, and the requests to allow them.

use std::collections::HashMap;

use hf_events::{MessageStatus, Raw, ToolCall, ToolFinished, ToolKind, ToolStatus};
use serde_json::{Value, json};

use crate::adapter::reading::{Lenient, search_paths, shell_line, without_wrapper};
use crate::adapter::{Reply, Report, Reports, Request, Token, rpc};

#[derive(Default)]
pub struct Calls {
    /// Each open call, with its updates merged in.
    open: HashMap<String, Value>,
    pub cancelled: bool,
}

impl Calls {
    pub fn announce(&mut self, call: &Value, out: &mut Reports) {
        out.end_message(MessageStatus::Complete);
        self.merge(call);
        self.update(call, out);
    }

    pub fn update(&mut self, update: &Value, out: &mut Reports) {
        let id = update["toolCallId"].text();
        if !self.open.contains_key(id) {
            return;
        }
        let cancelled = self.cancelled;
        let call = self.merge(update);
        let status = match call["status"].as_str().unwrap_or("pending") {
            // Some agents announce a call while the model is still writing its input.
            "pending" if call["rawInput"] == json!({}) => return,
            "pending" | "in_progress" => return out.push(Report::ToolStarted(describe(call))),
            // Gemini CLI reports a command that it cancelled as completed.
            "completed" if !cancelled => ToolStatus::Ok,
            "failed" => ToolStatus::Error,
            _ => ToolStatus::Unknown,
        };
        let exit_code =
            ["exit_code", "exitCode"].iter().find_map(|key| call["rawOutput"][key].as_i64());
        let output = Some(texts(call).collect::<Vec<_>>().join("\n"));
        out.push(Report::ToolStarted(describe(call)));
        out.push(Report::ToolFinished(ToolFinished {
            call: id.into(),
            status,
            output,
            exit_code,
            ..ToolFinished::default()
        }));
        self.open.remove(id);
    }

    pub fn ask(&mut self, id: &Raw, params: &Value, out: &mut Reports) {
        out.end_message(MessageStatus::Complete);
        let call = self.merge(&params["toolCall"]);
        // An "always" would answer later requests that nobody has seen.
        let [allow, reject] = ["allow_once", "reject_once"].map(|kind| {
            let option = params["options"].items().iter().find(|option| option["kind"] == kind);
            option.and_then(|option| option["optionId"].as_str())
        });
        out.push(Report::Permission(Request {
            token: Token::new(id.clone(), json!({"allow": allow, "reject": reject})),
            cwd: directory(call).into(),
            call: describe(call),
            grantable: allow.is_some(),
        }));
    }

    fn merge(&mut self, update: &Value) -> &Value {
        let call = self.open.entry(update["toolCallId"].text().into()).or_insert_with(|| json!({}));
        for (key, value) in update.as_object().into_iter().flatten().filter(|(_, v)| !v.is_null()) {
            call[key] = value.clone();
        }
        call
    }
}

pub fn answer(token: &Token, reply: Reply) -> Raw {
    let option = match reply {
        Reply::Allow => token.memo["allow"].as_str(),
        Reply::Deny(_) => token.memo["reject"].as_str(),
        Reply::Cancel => None,
    };
    let outcome = match option {
        Some(option) => json!({"outcome": "selected", "optionId": option}),
        None => json!({"outcome": "cancelled"}),
    };
    rpc::result(&token.id, json!({"outcome": outcome}))
}

fn describe(call: &Value) -> ToolCall {
    let (input, title) = (&call["rawInput"], call["title"].string());
    let acp_kind = call["kind"].as_str().unwrap_or("other");
    let mut described = ToolCall { call: call["toolCallId"].text().into(), ..ToolCall::default() };
    match acp_kind {
        "execute" => {
            described.kind = ToolKind::Run;
            // Gemini CLI gives no input, and the command as the title. Beside an input, a title
            // is only a description.
            let has_input = !input.is_null() && *input != json!({});
            described.command = if has_input { command(input) } else { title.clone() };
        }
        "read" | "search" => {
            (described.kind, described.paths) = (ToolKind::Read, paths(call));
            if acp_kind == "search" && described.paths.is_empty() && input["pattern"].is_string() {
                described.paths = search_paths(&Value::Null, [&input["pattern"]]);
            }
        }
        "edit" | "delete" | "move" => {
            (described.kind, described.paths) = (ToolKind::Write, paths(call));
            // One end of a move is not enough to judge it by.
            if acp_kind == "move" && described.paths.len() < 2 {
                described.paths.clear();
            }
        }
        "fetch" => (described.kind, described.url) = (ToolKind::Fetch, input["url"].string()),
        _ => {}
    }
    let named_by_title = title.clone().filter(|_| described.kind == ToolKind::Other);
    described.tool = call["name"].string().or(named_by_title).unwrap_or_else(|| acp_kind.into());
    described.input = if input.is_null() { json!({"title": title}) } else { input.clone() }.into();
    described
}

/// A command is a script or an array of words, and more words may stand in `args`.
fn command(input: &Value) -> Option<String> {
    let mut line = input["command"].string().or_else(|| shell_line(input["command"].items()))?;
    if !input["args"].is_null() && input["args"] != json!([]) {
        line = format!("{line} {}", shell_line(input["args"].items())?);
    }
    // In `bash -c "echo '$(rm x)'"`, the shell that reads the line runs something too.
    let requoted =
        shlex::split(&line).and_then(|words| shlex::try_join(words.iter().map(|w| &**w)).ok());
    Some(if requoted.as_ref() == Some(&line) { without_wrapper(&line) } else { line })
}

/// The files that the agent names. Its input is read only if it names none.
fn paths(call: &Value) -> Vec<String> {
    let named = call["locations"].items().iter().chain(call["content"].items());
    let mut paths: Vec<String> = named.filter_map(|place| place["path"].string()).collect();
    if paths.is_empty() {
        paths.extend(["path", "file_path"].iter().filter_map(|key| call["rawInput"][key].string()));
    }
    paths.sort();
    paths.dedup();
    paths
}

fn texts(call: &Value) -> impl Iterator<Item = &str> {
    call["content"].items().iter().filter_map(|part| part["content"]["text"].as_str())
}

/// Where a command runs, if not in the session's directory. Gemini CLI says `[in DIR] (why)`.
fn directory(call: &Value) -> Option<String> {
    let stated =
        ["cwd", "workdir", "dir_path"].iter().find_map(|key| call["rawInput"][key].string());
    let noted = || {
        let note = texts(call).find_map(|text| text.strip_prefix("[in "))?;
        let note = note.trim_end_matches(" [background]");
        note.split_once("] (")
            .map(|(folder, _)| folder)
            .or(note.strip_suffix(']'))
            .map(str::to_owned)
    };
    stated.or_else(noted).filter(|_| call["kind"] == "execute")
}
