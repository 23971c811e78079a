//! `codex app-server`: one thread, and a turn for each prompt.

mod approvals;
mod items;
mod setup;
mod turn;

use std::collections::HashMap;

use hf_events::{Level, TurnStatus};
use serde_json::{Value, json};

use super::Token;
use super::reading::tree;
use super::reading::{Lenient, unknown_session};
use super::rpc::{self, Client, Incoming};
use super::{Adapter, Options, Order, Reply, Report, Reports, Steering};
use super::{Definition, Metering, Needs, Offer, Prompt, Support};
use hf_base::Json;
use hf_events::Raw;
use turn::Turn;

const NOT_OFFERED: Support = Support::Refused("this adapter does not pass it on");

pub static DEFINITION: Definition = Definition {
    program: "codex",
    offer: Offer {
        system_prompt: Support::InPrompt,
        effort: NOT_OFFERED,
        image: NOT_OFFERED,
        add_dir: NOT_OFFERED,
        mcp_config: NOT_OFFERED,
        schema: Support::InPrompt,
        history: Support::Native,
        session_mode: NOT_OFFERED,
        auth: NOT_OFFERED,
        sandbox: Support::Native,
        trust_workspace: Support::Native,
        asking: Support::Native,
        tokens: Metering::AtTurnEnd,
        cost: Metering::Never,
    },
    needs: |_, _| Ok(Needs::default()),
    start: |options, host| Ok(Box::new(Codex::new(setup::Project::find(&options, host)?, options))),
};

enum Purpose {
    Initialize,
    ReadConfig,
    OpenThread,
    Inject,
    StartTurn,
    Steer(String),
    /// Holds a denial back until its reason is in the thread. A reason that came after the model
    /// had gone on would make it answer a second time.
    Explain(Raw),
    /// The turn's end shows what came of it.
    Unheeded,
}

pub struct Codex {
    project: setup::Project,
    options: Options,
    client: Client<Purpose>,
    thread: String,
    model: Option<String>,
    turn: Option<Turn>,
}

impl Codex {
    pub fn new(project: setup::Project, options: Options) -> Self {
        Codex {
            project,
            options,
            client: Client::new(),
            thread: String::new(),
            model: None,
            turn: None,
        }
    }

    fn replied(&mut self, purpose: Purpose, outcome: Result<&Value, String>, out: &mut Reports) {
        match (purpose, outcome) {
            (Purpose::Initialize, Ok(_)) => {
                out.send(rpc::notification("initialized", json!({})));
                if setup::needs_user_config(&self.options) {
                    self.client.request(Purpose::ReadConfig, "config/read", json!({}), out);
                } else {
                    self.open_thread(&Value::Null, out);
                }
            }
            (Purpose::ReadConfig, read) => {
                self.open_thread(read.map_or(&Value::Null, |read| &read["config"]), out);
            }
            (Purpose::OpenThread, Ok(opened)) => {
                self.thread = opened["thread"]["id"].text().into();
                self.model = opened["model"].string();
                let items = setup::opening_items(&self.options, &self.project);
                self.options.history = Vec::new();
                if items.is_empty() {
                    return self.ready(out);
                }
                let params = json!({"threadId": self.thread, "items": items});
                self.client.request(Purpose::Inject, "thread/inject_items", params, out);
            }
            (Purpose::Inject, Ok(_)) => self.ready(out),
            (Purpose::OpenThread, Err(error)) if let Some(session) = &self.options.resume => {
                out.push(Report::Refused(unknown_session(&error, session)));
            }
            (Purpose::Initialize | Purpose::OpenThread | Purpose::Inject, Err(error)) => {
                out.push(Report::Refused(format!("codex cannot start a thread: {error}")));
            }
            (Purpose::StartTurn, Err(error)) => {
                self.turn = None;
                out.fail_turn(error);
            }
            (Purpose::Steer(text), Err(_)) => out.push(Report::Steered { text, delivered: false }),
            (Purpose::StartTurn, Ok(accepted)) => {
                if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.started) {
                    turn.id = accepted["turn"]["id"].string();
                }
            }
            (Purpose::Explain(denial), _) => out.send(denial),
            (Purpose::Steer(_) | Purpose::Unheeded, _) => {}
        }
    }

    fn open_thread(&mut self, user_config: &Value, out: &mut Reports) {
        let (method, params) = setup::thread_request(&self.options, user_config);
        self.client.request(Purpose::OpenThread, method, params, out);
    }

    fn ready(&mut self, out: &mut Reports) {
        out.push(Report::Ready { session: self.thread.clone(), model: self.model.take() });
    }

    /// Sends the steers and the interrupt that are waiting, once the turn has started.
    fn send_orders(&mut self, out: &mut Reports) {
        let Some(Turn { id: Some(id), started: true, waiting_steers, interrupted, .. }) =
            &mut self.turn
        else {
            return;
        };
        for text in waiting_steers.drain(..) {
            let params =
                json!({"threadId": self.thread, "expectedTurnId": id, "input": input(&text)});
            self.client.request(Purpose::Steer(text), "turn/steer", params, out);
        }
        if *interrupted {
            let params = json!({"threadId": self.thread, "turnId": id});
            self.client.request(Purpose::Unheeded, "turn/interrupt", params, out);
        }
    }

    fn notified(&mut self, method: &str, params: &Value, out: &mut Reports) {
        match method {
            "serverRequest/resolved" => {
                return out.push(Report::Withdrawn(params["requestId"].clone().into()));
            }
            "warning" | "configWarning" => {
                let message = params["message"].string().or_else(|| params["summary"].string());
                return out.notice(Level::Warning, message.unwrap_or_else(|| params.to_string()));
            }
            _ => {}
        }
        let Some(turn) = &mut self.turn else { return };
        if params["threadId"] != self.thread {
            // A subagent's words are not the answer, but its calls may need approval.
            return turn.tool_item(method, &params["item"], out);
        }
        let turn_id = params["turnId"].as_str().or(params["turn"]["id"].as_str());
        if method == "turn/started" && !turn.started {
            turn.started = true;
            turn.id = turn_id.map(str::to_owned);
            return self.send_orders(out);
        }
        // Commands outlive their turn, and a resume replays an old turn's usage.
        if turn_id.is_none() || turn_id != turn.id.as_deref() {
            return;
        }
        match method {
            "item/agentMessage/delta" => out.push(Report::Text(params["delta"].text().into())),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                out.push(Report::Thinking(params["delta"].text().into()));
            }
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                out.push(Report::Thinking("\n\n".into()));
            }
            "item/started" | "item/completed" => turn.item(method, &params["item"], out),
            "thread/tokenUsage/updated" => turn.count(&params["tokenUsage"]["last"]),
            "error" if params["willRetry"] == true => {
                out.notice(Level::Warning, rpc::describe(&params["error"]));
            }
            "turn/completed" => self.completed(&params["turn"], out),
            _ => {}
        }
    }

    fn completed(&mut self, ended: &Value, out: &mut Reports) {
        let Some(mut turn) = self.turn.take() else { return };
        turn.cut_message(out);
        let (status, error) = match ended["status"].text() {
            "completed" => (TurnStatus::Completed, None),
            "interrupted" => (TurnStatus::Interrupted, None),
            "failed" => (TurnStatus::Failed, Some(advise(rpc::describe(&ended["error"])))),
            other => (TurnStatus::Unknown, Some(format!("codex ended the turn as {other:?}"))),
        };
        if status == TurnStatus::Interrupted && !turn.calls.is_empty() {
            // An interrupt leaves its commands running.
            let params = json!({"threadId": self.thread});
            self.client.request(Purpose::Unheeded, "thread/backgroundTerminals/clean", params, out);
        }
        out.end_turn(status, error, turn.usage);
    }
}

impl Adapter for Codex {
    fn open(&mut self, out: &mut Reports) {
        out.order(Order::Launch(setup::launch(&self.options, &self.project)));
        self.client.request(Purpose::Initialize, "initialize", setup::introduction(), out);
    }

    fn prompt(&mut self, Prompt { text, .. }: Prompt<'_>, out: &mut Reports) {
        self.turn = Some(Turn::default());
        let params = json!({"threadId": self.thread, "input": input(text)});
        self.client.request(Purpose::StartTurn, "turn/start", params, out);
    }

    fn steer(&mut self, text: &str, out: &mut Reports) -> Steering {
        let Some(turn) = &mut self.turn else { return Steering::Impossible };
        turn.waiting_steers.push(text.into());
        self.send_orders(out);
        Steering::Sent
    }

    fn interrupt(&mut self, out: &mut Reports) {
        if let Some(turn) = &mut self.turn {
            turn.interrupted = true;
        }
        self.send_orders(out);
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        let answer = approvals::answer(token, reply);
        match approvals::explanation(token, reply).filter(|_| self.turn.is_some()) {
            Some(params) => {
                self.client.request(Purpose::Explain(answer), "thread/inject_items", params, out)
            }
            None => out.send(answer),
        }
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        match self.client.classify(frame, out) {
            Some(Incoming::Request { id, method, params }) => {
                let calls = self.turn.as_ref().map(|turn| &turn.calls);
                approvals::requested(
                    &id.into(),
                    &method,
                    &tree(params),
                    calls.unwrap_or(&HashMap::new()),
                    out,
                );
            }
            Some(Incoming::Notification { method, params }) => {
                self.notified(&method, &tree(params), out)
            }
            Some(Incoming::Reply(purpose, outcome)) => {
                self.replied(
                    purpose,
                    outcome.map(tree).map_err(tree).as_ref().map_err(rpc::describe),
                    out,
                );
            }
            None => {}
        }
    }

    fn unasked(&self) -> Option<&str> {
        Some(
            "codex asks about commands, file changes and MCP tools that are not marked read-only; \
             its other tools, input to a running command, and whatever your own Codex rules \
             allow go unasked",
        )
    }
}

fn input(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

fn advise(error: String) -> String {
    if error.contains("Missing environment variable") {
        format!("{} Set it to your API key.", error.trim_end())
    } else if error.contains("401 Unauthorized") {
        format!("{error}; run `codex login`, or check your API key")
    } else {
        error
    }
}
