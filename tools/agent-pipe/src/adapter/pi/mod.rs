//! `pi --mode rpc`: JSON lines, with commands going in and events coming out.
//!
//! pi never asks by itself. An extension of ours, which the binary carries, puts each call to the
//! client as a dialog. It reports when it is in place, and without that report no prompt is sent
//! where verdicts depend on it.

mod frames;
mod setup;

use std::collections::HashSet;

use hf_base::Json;
use hf_events::{Level, MessageStatus, Raw, Reason, TurnStatus, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use super::reading::{Lenient, decode, reason_of, tree, unknown_session, version_in};
use super::{
    Adapter, AgentExit, AgentLaunch, CallFolder, Definition, Feature, Options, PermissionRequest,
    ProcessOrder, Prompt, Reply, Report, Reports, Token, TurnEnd,
};
use crate::history;
use frames::{Call, CallEnd, Dialog, Message, Response};

/// `agent-pipe pi`.
pub static DEFINITION: Definition = Definition {
    record: Some(&hf_agents::PI),
    offer: setup::OFFER,
    start: |options, host| {
        let launch = setup::launch(&options, host)?;
        Ok(Box::new(Pi { options, launch, start: Start::Launched, model: None, turn: None }))
    },
};

const OLDEST_TESTED: &str = "1.10.0";

/// The name under which our extension reports, and how the titles of its dialogs begin.
const EXTENSION: &str = "agent-pipe";

struct Pi {
    options: Options,
    launch: AgentLaunch,
    start: Start,
    /// The model that wrote the latest message.
    model: Option<String>,
    turn: Option<Turn>,
}

#[derive(PartialEq, Eq)]
enum Start {
    Launched,
    ExtensionLoaded,
    Ready,
}

#[derive(Default)]
struct Turn {
    run: Run,
    /// What the model's latest message makes of the turn.
    end: Option<TurnEnd>,
    usage: Usage,
    /// The open calls that our extension has asked about.
    asked: HashSet<String>,
}

#[derive(Default, PartialEq, Eq)]
enum Run {
    #[default]
    Starting,
    /// pi ignores an abort until the run has started, so it is sent then.
    AbortDue,
    Started,
    Aborted,
}

/// The answer to a dialog.
#[derive(Serialize)]
struct DialogAnswer<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    id: &'a Raw,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cancelled: bool,
}

/// With no value, the dialog is cancelled.
fn answer_dialog(id: &Raw, value: Option<String>, out: &mut Reports) {
    out.send(DialogAnswer { kind: "extension_ui_response", id, cancelled: value.is_none(), value });
}

impl Pi {
    fn responded(&mut self, response: Response, out: &mut Reports) {
        let cause = response.error.unwrap_or_else(|| "it gave no cause".into());
        match (response.command.as_str(), response.success) {
            ("get_state", true) if self.start != Start::Ready => {
                self.get_ready(&response.data, out)
            }
            ("get_state", false) => {
                out.push(Report::Refused(format!("pi cannot start a session: {cause}")))
            }
            ("prompt", false) => self.end_turn(TurnEnd::failed(reason_of(&cause), cause), out),
            ("prompt", true) if response.data["disposition"] == "handled" => {
                let end = if self.options.expand {
                    TurnEnd::new(TurnStatus::Completed, None)
                } else {
                    TurnEnd::failed(
                        Reason::Other,
                        "an extension of pi took the prompt, and the model never saw it",
                    )
                };
                self.end_turn(end, out);
            }
            ("parse", false) => {
                out.push(Report::Lost(format!("pi could not read a command: {cause}")))
            }
            (command, false) => {
                out.notice(Level::Warning, format!("pi refused {command}: {cause}"))
            }
            (_, true) => {}
        }
    }

    fn get_ready(&mut self, state: &Value, out: &mut Reports) {
        let options = &self.options;
        let needs_extension = options.ask_always
            || options.limits.steps.is_some()
            || options.system_prompt.is_some()
            || !options.mcp_servers.is_empty();
        if needs_extension && self.start != Start::ExtensionLoaded {
            let cause = "this pi did not load the extension that makes it ask, and that carries the options";
            return out.push(Report::Unsupported(cause.into()));
        }
        if options.effort.as_deref().is_some_and(|effort| state["thinkingLevel"] != effort) {
            let why =
                format!("for this model pi chose the level {}", state["thinkingLevel"].text());
            out.push(Report::InPrompt(Feature::Effort, why));
        }
        self.start = Start::Ready;
        self.model = state["model"]["id"].string();
        out.push(Report::Ready {
            session: state["sessionId"].text().into(),
            model: self.model.clone(),
        });
    }

    fn dialog(&mut self, dialog: Dialog, out: &mut Reports) {
        let title = dialog.title.unwrap_or_default();
        match (
            dialog.method.as_str(),
            title.strip_prefix(EXTENSION).map(str::trim).map(Json::parse),
        ) {
            ("input", Some(Ok(call))) => {
                let Some(call) = decode::<Call>(call, "a permission request", out) else { return };
                let call = call.describe();
                if let Some(turn) = &mut self.turn {
                    turn.asked.insert(call.call.clone());
                }
                let token = Token::new(dialog.id, Value::Null);
                out.push(Report::Permission(PermissionRequest {
                    token,
                    cwd: CallFolder::Session,
                    call,
                    grantable: true,
                    leaves_sandbox: false,
                }));
            }
            ("select" | "confirm" | "input" | "editor", _) => {
                let title = hf_base::text::excerpt(&title, 300);
                out.notice(
                    Level::Warning,
                    format!("cancelled a question from an extension of pi: {title}"),
                );
                answer_dialog(&dialog.id, None, out);
            }
            ("notify", _) => {
                let level = if matches!(dialog.notify_type.as_deref(), None | Some("info")) {
                    Level::Info
                } else {
                    Level::Warning
                };
                out.notice(level, dialog.message.unwrap_or_default());
            }
            ("setStatus", _)
                if dialog.status_key.as_deref() == Some(EXTENSION)
                    && self.start == Start::Launched =>
            {
                self.start = Start::ExtensionLoaded;
                if let Some(found) = dialog.status_text.as_deref().and_then(version_in) {
                    out.push(Report::Version {
                        found,
                        oldest_tested: OLDEST_TESTED,
                        asks_from: None,
                    });
                }
            }
            _ => {}
        }
    }

    fn message_ended(&mut self, message: Message, out: &mut Reports) {
        let text = frames::text_of(&message.content);
        let Some(turn) = &mut self.turn else {
            if !text.is_empty() {
                out.push(Report::LateText(text));
            }
            return;
        };
        for block in message
            .content
            .iter()
            .filter(|block| !["text", "thinking", "toolCall"].contains(&&*block.kind))
        {
            out.notice(
                Level::Warning,
                format!("pi sent content of the type {}, which is not passed on", block.kind),
            );
        }
        if let (Some(before), Some(now)) = (&self.model, &message.model)
            && before != now
        {
            out.notice(Level::Warning, format!("the model has changed from {before} to {now}"));
        }
        self.model = message.model.or(self.model.take());
        let end = match message.stop_reason.as_str() {
            "stop" | "toolUse" => TurnEnd::new(TurnStatus::Completed, None),
            "aborted" => TurnEnd::new(TurnStatus::Interrupted, None),
            "length" => {
                TurnEnd::failed(Reason::Context, "the model stopped at its limit of tokens")
            }
            "error" => {
                let cause = message.error_message.unwrap_or_else(|| "the model failed".into());
                let reason = reason_of(&cause);
                TurnEnd::failed(if reason == Reason::Other { Reason::Model } else { reason }, cause)
            }
            other => TurnEnd::new(
                TurnStatus::Unknown,
                Some(format!("pi gave the stop reason {other:?}")),
            ),
        };
        let status = match (end.status, message.stop_reason.as_str()) {
            (TurnStatus::Completed, _) => MessageStatus::Complete,
            // pi may try again, and then this is no part of the answer.
            (_, "error") => MessageStatus::Abandoned,
            _ => MessageStatus::Cut,
        };
        out.push(Report::MessageEnded { status, whole: Some(text) });
        turn.end = Some(end);
        turn.count(&message.usage, out);
    }

    fn call_ended(&mut self, end: CallEnd, out: &mut Reports) {
        let was_asked = self.turn.as_mut().is_some_and(|turn| turn.asked.remove(&end.tool_call_id));
        // A call that fails before our extension sees it had a bad name or input, or was blocked.
        let never_ran = self.options.ask_always && end.is_error && !was_asked;
        let mut outcome = end.outcome();
        if never_ran && outcome.exit_code.is_none() {
            outcome.asked = Some(true);
        }
        out.push(Report::ToolFinished(outcome));
    }

    fn settled(&mut self, is_aborted: bool, out: &mut Reports) {
        let Some(turn) = &mut self.turn else { return };
        let end = match turn.end.take() {
            _ if is_aborted || turn.run == Run::Aborted => {
                TurnEnd::new(TurnStatus::Interrupted, None)
            }
            Some(end) => end,
            None => {
                TurnEnd::failed(Reason::Other, "pi ended the turn without a message from the model")
            }
        };
        self.end_turn(end, out);
    }

    fn end_turn(&mut self, end: TurnEnd, out: &mut Reports) {
        let Some(turn) = self.turn.take() else { return };
        if end.status == TurnStatus::Completed {
            self.options.history = Vec::new();
        }
        out.push(Report::TurnEnded(TurnEnd { usage: turn.used(), ..end }));
    }

    /// The events that only tell how the work is going.
    fn progress(&mut self, kind: &str, event: &Value, out: &mut Reports) {
        let cause = event["errorMessage"].text();
        match kind {
            "auto_retry_start" => out.notice(Level::Warning, format!("pi will retry: {cause}")),
            "compaction_start" => out.notice(Level::Info, "pi is compacting the conversation"),
            "compaction_end" if !cause.is_empty() => {
                out.notice(Level::Warning, format!("compaction failed: {cause}"))
            }
            "extension_error" => {
                let (path, error) = (event["extensionPath"].text(), event["error"].text());
                out.notice(Level::Warning, format!("the extension {path} failed: {error}"));
            }
            _ => {}
        }
        if let (Some(turn), "compaction_end") = (&mut self.turn, kind) {
            turn.count(&event["result"]["usage"], out);
        }
        if kind.starts_with("compaction_") {
            out.push(Report::Busy(kind == "compaction_start"));
        }
    }
}

impl Turn {
    fn count(&mut self, counts: &Value, out: &mut Reports) {
        self.usage = self.usage.plus(frames::usage(counts));
        self.used().into_iter().for_each(|usage| out.push(Report::Usage(usage)));
    }

    fn used(&self) -> Option<Usage> {
        let usage = self.usage;
        [usage.input_tokens, usage.output_tokens]
            .iter()
            .flatten()
            .any(|count| *count > 0)
            .then_some(usage)
    }
}

impl Adapter for Pi {
    fn open(&mut self, out: &mut Reports) {
        out.order(ProcessOrder::Launch(std::mem::take(&mut self.launch)));
        out.send(json!({"type": "get_state"}));
    }

    fn prompt(&mut self, Prompt { text, images }: Prompt<'_>, out: &mut Reports) {
        let mut message =
            history::recap(&self.options.history).map(|recap| recap + "\n\n").unwrap_or_default()
                + text;
        if !self.options.expand && message.starts_with('/') {
            out.notice(
                Level::Info,
                "a space was put before the prompt, so that pi does not run it as a command",
            );
            message.insert(0, ' ');
        }
        let images = images.iter().map(
            |image| json!({"type": "image", "mimeType": image.media_type, "data": image.base64}),
        );
        self.turn = Some(Turn::default());
        out.send(
            json!({"type": "prompt", "message": message, "images": images.collect::<Value>()}),
        );
    }

    fn interrupt(&mut self, out: &mut Reports) {
        let Some(turn) = &mut self.turn else { return };
        if matches!(turn.run, Run::Starting | Run::AbortDue) {
            turn.run = Run::AbortDue;
        } else {
            turn.run = Run::Aborted;
            out.send(json!({"type": "abort"}));
        }
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        let value = match reply {
            Reply::Allow => Some("allow".into()),
            Reply::Deny(reason) => Some(format!("Denied: {reason}")),
            Reply::Cancel => None,
        };
        answer_dialog(&token.id, value, out);
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        let [kind, message, update, aborted] =
            frame.members(["type", "message", "assistantMessageEvent", "aborted"]);
        let is_models =
            |message: Json<'_>| message.get("role").is_some_and(|role| role.is("assistant"));
        match &*kind.map(Json::text).unwrap_or_default() {
            "response" => decode(frame, "a response", out)
                .into_iter()
                .for_each(|reply| self.responded(reply, out)),
            "extension_ui_request" => {
                decode(frame, "a dialog", out).into_iter().for_each(|asked| self.dialog(asked, out))
            }
            "agent_start" => match &mut self.turn {
                Some(turn) if turn.run == Run::Starting => turn.run = Run::Started,
                Some(turn) if turn.run == Run::AbortDue => {
                    turn.run = Run::Started;
                    self.interrupt(out);
                }
                _ => {}
            },
            "message_update" if self.turn.is_some() => {
                match update.map(|update| update.members(["type", "delta"])) {
                    Some([Some(kind), Some(text)]) if kind.is("text_delta") => {
                        out.push(Report::Text(text.text().into()))
                    }
                    Some([Some(kind), Some(text)]) if kind.is("thinking_delta") => {
                        out.push(Report::Thinking(text.text().into()))
                    }
                    _ => {}
                }
            }
            "message_end" => {
                if let Some(message) = message
                    .filter(|message| is_models(*message))
                    .and_then(|message| decode(message, "a message", out))
                {
                    self.message_ended(message, out);
                }
            }
            "tool_execution_start" => {
                if let Some(call) = decode::<Call>(frame, "a tool call", out) {
                    out.push(Report::ToolStarted(call.describe()));
                }
            }
            "tool_execution_end" => decode(frame, "a tool's result", out)
                .into_iter()
                .for_each(|end| self.call_ended(end, out)),
            "agent_settled" => self.settled(aborted.is_some_and(Json::is_true), out),
            kind @ ("auto_retry_start" | "compaction_start" | "compaction_end"
            | "extension_error") => {
                self.progress(kind, &tree(frame), out);
            }
            _ => {}
        }
    }

    fn exited(&mut self, exit: &AgentExit, out: &mut Reports) -> bool {
        if let (Some(session), Start::Launched, true) =
            (&self.options.resume, &self.start, exit.stderr.contains("No session found"))
        {
            out.push(Report::Refused(unknown_session("pi has no such session", session)));
        }
        false
    }

    fn holds_steps(&self) -> bool {
        true
    }

    fn unasked(&self) -> Option<&str> {
        None
    }
}
