//! Claude Code's stream-json, in both directions, with its control protocol.

mod content;

use hf_events::{Level, TurnStatus, Usage};
use serde_json::{Value, json};

use super::reading::tree;
use super::reading::{Lenient, cost_since, unknown_session};
use super::{Adapter, Launch, Options, Order, Reply, Report, Reports, Request};
use super::{Definition, Metering, Needs, Offer, Prompt, Support};
use super::{Folder, Token};
use crate::{history, ids};
use content::Content;
use hf_base::Json;

const NOT_OFFERED: Support = Support::Refused("this adapter does not pass it on");

pub static DEFINITION: Definition = Definition {
    program: "claude",
    offer: Offer {
        system_prompt: Support::InPrompt,
        effort: NOT_OFFERED,
        image: NOT_OFFERED,
        add_dir: NOT_OFFERED,
        mcp_config: NOT_OFFERED,
        schema: Support::InPrompt,
        history: Support::InPrompt,
        session_mode: NOT_OFFERED,
        auth: NOT_OFFERED,
        sandbox: Support::Refused("it is only for codex"),
        trust_workspace: Support::Native,
        asking: Support::Native,
        tokens: Metering::AtTurnEnd,
        cost: Metering::AtTurnEnd,
    },
    needs: |_, _| Ok(Needs::default()),
    start: |options, _| Ok(Box::new(Claude::new(options))),
};

struct Turn {
    /// Fresh for each prompt: Claude Code drops a prompt whose id the session has seen.
    uuid: String,
    /// Claude Code is busy with a turn of its own, whose output is not ours.
    queued: bool,
    needs_login: bool,
    content: Content,
}

pub struct Claude {
    options: Options,
    session: String,
    ready: bool,
    turn: Option<Turn>,
    /// The session's running total, which carries across a resume. `None` until it is known.
    cost: Option<f64>,
}

impl Claude {
    pub fn new(options: Options) -> Self {
        // `init` would name the session only after the first prompt, so it is named here.
        let session = options.resume.clone().unwrap_or_else(ids::uuid);
        let cost = options.resume.is_none().then_some(0.0);
        Claude { options, session, ready: false, turn: None, cost }
    }

    fn launch(&self) -> Launch {
        let options = &self.options;
        let mut launch = Launch::default();
        launch.add(&["-p", "--input-format", "stream-json", "--output-format", "stream-json"]);
        launch.add(&["--verbose", "--include-partial-messages"]);
        // The channel brings three tools with it that need a person.
        launch.add(&["--permission-prompt-tool", "stdio"]);
        launch.add(&["--disallowedTools", "AskUserQuestion,EnterPlanMode,ExitPlanMode"]);
        let naming = if options.resume.is_some() { "--resume" } else { "--session-id" };
        launch.add(&[&format!("{naming}={}", self.session)]);
        if let Some(model) = &options.model {
            launch.add(&[&format!("--model={model}")]);
        }
        if options.ask_always {
            launch.add(&["--settings", r#"{"permissions":{"ask":["*"]}}"#]);
        }
        if !options.trust_workspace {
            // The second flag brings back CLAUDE.md, without the folder's hooks and servers.
            launch.add(&["--setting-sources", "user", "--add-dir", &options.cwd]);
            launch.set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
        }
        // A background task would start turns that answer no prompt.
        launch.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        // Requests name no directory, so every command must start in the same one.
        launch.set("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1");
        launch
    }

    fn answered(&mut self, answer: &Value, out: &mut Reports) {
        let body = &answer["response"];
        match answer["request_id"].text().split(':').next() {
            Some("initialize") if !self.ready => {
                self.ready = true;
                let model = self.options.model.clone();
                out.push(Report::Ready { session: self.session.clone(), model });
            }
            Some("get_usage") => {
                self.cost = self.cost.or(body["session"]["total_cost_usd"].as_f64());
            }
            // A prompt that was stopped before it began gets no result.
            Some("interrupt") if self.names_our_prompt(&body["cancelled"]) => {
                self.turn = None;
                out.end_turn(TurnStatus::Interrupted, None, None);
            }
            _ => {}
        }
    }

    fn names_our_prompt(&self, uuids: &Value) -> bool {
        self.turn.as_ref().is_some_and(|turn| uuids.items().iter().any(|id| *id == turn.uuid))
    }

    fn system(&mut self, frame: &Value, out: &mut Reports) {
        match frame["subtype"].text() {
            "init" => out.follow_session(&mut self.session, frame["session_id"].text()),
            "api_retry" => {
                let cause = match &frame["error_status"] {
                    Value::Null => frame["error"].text().to_owned(),
                    status => format!("HTTP {status}"),
                };
                let message = format!(
                    "the model call failed ({cause}); retry {} of {} in {:.0} ms",
                    frame["attempt"],
                    frame["max_retries"],
                    frame["retry_delay_ms"].as_f64().unwrap_or(0.0)
                );
                out.notice(Level::Warning, message);
            }
            "model_fallback" => out.notice(Level::Warning, frame["content"].text()),
            _ => {}
        }
    }

    fn result(&mut self, result: &Value, out: &mut Reports) {
        if !self.ready {
            return out.push(Report::Refused(match &self.options.resume {
                Some(session) => unknown_session(&complaint(result), session),
                None => complaint(result),
            }));
        }
        let uuids = &result["user_message_uuids"];
        let names_none =
            uuids.items().is_empty() && result["origin"]["kind"] != "task-notification";
        let is_ours = names_none || self.names_our_prompt(uuids);
        let total = result["total_cost_usd"].as_f64();
        let cost_usd = cost_since(std::mem::replace(&mut self.cost, total), total);
        let Some(turn) = self.turn.take_if(|_| is_ours) else { return };

        let reason = result["terminal_reason"].as_str().unwrap_or("completed");
        // A failed model call has the subtype "success" too.
        let (status, error) = if reason.starts_with("aborted") {
            (TurnStatus::Interrupted, None)
        } else if turn.needs_login {
            let advice = "run `claude auth login`, or set ANTHROPIC_API_KEY";
            (TurnStatus::Failed, Some(format!("{}; {advice}", complaint(result))))
        } else if result["is_error"] != false || result["subtype"] != "success" {
            (TurnStatus::Failed, Some(complaint(result)))
        } else if reason != "completed" {
            (TurnStatus::Failed, Some(format!("claude stopped the turn: {reason}")))
        } else {
            if !turn.content.has_spoken() {
                out.push(Report::Text(result["result"].text().into()));
            }
            self.options.history = Vec::new();
            (TurnStatus::Completed, None)
        };
        out.end_turn(status, error, Some(Usage { cost_usd, ..tokens(&result["usage"]) }));
    }
}

impl Adapter for Claude {
    fn open(&mut self, out: &mut Reports) {
        out.order(Order::Launch(self.launch()));
        out.send(control(json!({"subtype": "initialize"})));
        if self.cost.is_none() {
            out.send(control(json!({"subtype": "get_usage"})));
        }
    }

    fn prompt(&mut self, Prompt { text, .. }: Prompt<'_>, out: &mut Reports) {
        let uuid = ids::uuid();
        let recap = history::recap(&self.options.history);
        let texts = recap.as_deref().into_iter().chain([text]);
        let content: Vec<Value> = texts.map(|text| json!({"type": "text", "text": text})).collect();
        out.send(json!({
            "type": "user",
            "uuid": uuid,
            "client_composed": !self.options.expand,
            "message": {"role": "user", "content": content},
        }));
        self.turn =
            Some(Turn { uuid, queued: false, needs_login: false, content: Content::default() });
    }

    fn interrupt(&mut self, out: &mut Reports) {
        // Without `cancel_queued`, an interrupt right behind its prompt can miss it.
        out.send(control(json!({"subtype": "interrupt", "cancel_queued": true})));
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        let verdict = match reply {
            Reply::Allow => json!({"behavior": "allow", "updatedInput": token.memo["input"]}),
            Reply::Deny(reason) => json!({"behavior": "deny", "message": reason}),
            Reply::Cancel => {
                json!({"behavior": "deny", "message": "interrupted", "interrupt": true})
            }
        };
        let response = json!({"subtype": "success", "request_id": token.id, "response": verdict});
        out.send(json!({"type": "control_response", "response": response}));
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        let frame = tree(frame);
        match (frame["type"].text(), &mut self.turn) {
            ("control_response", _) => self.answered(&frame["response"], out),
            ("control_request", _) => requested(&frame["request_id"], &frame["request"], out),
            ("control_cancel_request", _) => {
                out.push(Report::Withdrawn(frame["request_id"].clone().into()))
            }
            ("system", _) => self.system(&frame, out),
            ("result", _) => self.result(&frame, out),
            ("command_lifecycle", Some(turn)) if frame["command_uuid"] == turn.uuid => {
                turn.queued = frame["state"] == "queued";
            }
            // Claude Code's own report of a failure, dressed as the model's words.
            ("assistant", Some(turn)) if frame["error"].is_string() => {
                turn.needs_login = frame["error"] == "authentication_failed";
            }
            (_, Some(turn)) if !turn.queued => turn.content.frame(&frame, out),
            _ => {}
        }
    }

    fn unasked(&self) -> Option<&str> {
        None
    }
}

fn control(request: Value) -> Value {
    let id = format!("{}:{}", request["subtype"].text(), ids::token());
    json!({"type": "control_request", "request_id": id, "request": request})
}

fn requested(id: &Value, request: &Value, out: &mut Reports) {
    if request["subtype"] == "can_use_tool" {
        let call = content::call(&request["tool_use_id"], &request["tool_name"], &request["input"]);
        let token = Token::new(id.clone(), json!({"input": request["input"]}));
        out.push(Report::Permission(Request {
            token,
            cwd: Folder::Session,
            call,
            grantable: true,
        }));
    } else {
        let error = format!("agent-pipe does not offer {}", request["subtype"]);
        let response = json!({"subtype": "error", "request_id": id, "error": error});
        out.send(json!({"type": "control_response", "response": response}));
    }
}

fn complaint(result: &Value) -> String {
    let errors: Vec<&str> = result["errors"].items().iter().map(Value::text).collect();
    match result["result"].string() {
        _ if !errors.is_empty() => errors.join("; "),
        Some(text) => text,
        None => format!("claude ended the turn with {}", result["subtype"]),
    }
}

/// Claude Code counts cached input apart from the rest.
fn tokens(usage: &Value) -> Usage {
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Usage {
        input_tokens: inputs
            .iter()
            .filter_map(|key| usage[key].as_u64())
            .reduce(u64::saturating_add),
        output_tokens: usage["output_tokens"].as_u64(),
        cached_tokens: usage["cache_read_input_tokens"].as_u64(),
        cost_usd: None,
    }
}
