//! The Agent Client Protocol, version 1. This client offers no file system and no terminal.

mod calls;

use hf_events::{Level, MessageStatus, TurnStatus, Usage};
use serde_json::{Value, json};

use super::Token;
use super::reading::tree;
use super::reading::{Lenient, cost_since, unknown_session};
use super::rpc::{self, Client, Incoming};
use super::{Adapter, Launch, Options, Order, Reply, Report, Reports};
use super::{Definition, Metering, Needs, Offer, Prompt, Support};
use crate::history;
use calls::Calls;
use hf_base::Json;
use hf_events::Raw;

const PROTOCOL_VERSION: u64 = 1;
const AUTHENTICATION_REQUIRED: i64 = -32000;

const NOT_OFFERED: Support = Support::Refused("this adapter does not pass it on");

pub static DEFINITION: Definition = Definition {
    program: "",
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
        trust_workspace: Support::Refused(
            "ACP has no word for --trust-workspace; put the agent's own flag in its command",
        ),
        asking: Support::Native,
        tokens: Metering::AtTurnEnd,
        cost: Metering::AtTurnEnd,
    },
    needs: |_, _| Ok(Needs::default()),
    start: |options, _| Ok(Box::new(Acp::new(options))),
};

enum Purpose {
    Initialize,
    OpenSession,
    SetModel,
    Prompt,
}

struct Turn {
    calls: Calls,
    message: Value,
    cost_before: Option<f64>,
}

pub struct Acp {
    options: Options,
    client: Client<Purpose>,
    session: String,
    /// `None` between turns, as when `session/load` replays the history.
    turn: Option<Turn>,
    /// The session's running total, in US dollars, as last reported.
    cost: Option<f64>,
    /// The ids of the permission requests that have had no answer.
    asking: Vec<Raw>,
}

impl Acp {
    pub fn new(options: Options) -> Self {
        let session = options.resume.clone().unwrap_or_default();
        Acp { options, client: Client::new(), session, turn: None, cost: None, asking: Vec::new() }
    }

    fn initialized(&mut self, agent: &Value, out: &mut Reports) {
        let (version, can) = (&agent["protocolVersion"], &agent["agentCapabilities"]);
        if *version != PROTOCOL_VERSION {
            let message = format!("the agent speaks ACP version {version}, not {PROTOCOL_VERSION}");
            return out.push(Report::Refused(message));
        }
        let mut params = json!({"cwd": self.options.cwd, "mcpServers": []});
        let method = match &self.options.resume {
            None => "session/new",
            Some(_) if can["sessionCapabilities"]["resume"].is_object() => "session/resume",
            Some(_) if can["loadSession"] == true => "session/load",
            Some(_) => {
                let message = "this agent cannot resume a session; --history-file works with any";
                return out.push(Report::Refused(message.into()));
            }
        };
        if let Some(session) = &self.options.resume {
            params["sessionId"] = json!(session);
        }
        self.client.request(Purpose::OpenSession, method, params, out);
    }

    fn opened(&mut self, session: &Value, out: &mut Reports) {
        if self.options.resume.is_none() {
            self.session = session["sessionId"].text().into();
        }
        let setting = session["configOptions"].items().iter().find(|o| o["category"] == "model");
        let (method, params) = match (&self.options.model, setting) {
            (None, _) => {
                let model =
                    setting.map_or(&session["models"]["currentModelId"], |o| &o["currentValue"]);
                return out
                    .push(Report::Ready { session: self.session.clone(), model: model.string() });
            }
            (Some(model), Some(setting)) => (
                "session/set_config_option",
                json!({"sessionId": self.session, "configId": setting["id"], "value": model}),
            ),
            // What agents offered before the protocol had settings; Gemini CLI still does.
            (Some(model), None) => {
                ("session/set_model", json!({"sessionId": self.session, "modelId": model}))
            }
        };
        self.client.request(Purpose::SetModel, method, params, out);
    }

    fn replied(&mut self, purpose: Purpose, outcome: Result<&Value, &Value>, out: &mut Reports) {
        let error = match (&purpose, outcome) {
            (Purpose::Initialize, Ok(agent)) => return self.initialized(agent, out),
            (Purpose::OpenSession, Ok(session)) => return self.opened(session, out),
            (Purpose::SetModel, Ok(_)) => {
                let model = self.options.model.clone();
                return out.push(Report::Ready { session: self.session.clone(), model });
            }
            (Purpose::Prompt, Ok(result)) => return self.stopped(result, out),
            (_, Err(error)) => error,
        };
        let cause = rpc::describe(error);
        let needs_login = error["code"] == AUTHENTICATION_REQUIRED;
        let message = match (&purpose, &self.options.resume) {
            _ if needs_login => {
                format!(
                    "{}; sign in with the agent's own command, or set its API key",
                    cause.trim_end_matches('.')
                )
            }
            (Purpose::Prompt, _) => cause,
            (Purpose::SetModel, _) => format!("the agent did not take --model: {cause}"),
            (Purpose::OpenSession, Some(session)) => unknown_session(&cause, session),
            _ => format!("the agent cannot start a session: {cause}"),
        };
        match self.turn.take() {
            Some(_) => out.fail_turn(message),
            None => out.push(Report::Refused(message)),
        }
    }

    fn stopped(&mut self, result: &Value, out: &mut Reports) {
        let Some(turn) = self.turn.take() else { return };
        let reason = &result["stopReason"];
        let (status, error) = match reason.text() {
            "end_turn" => (TurnStatus::Completed, None),
            "cancelled" => (TurnStatus::Interrupted, None),
            "max_tokens" | "max_turn_requests" | "refusal" => {
                (TurnStatus::Failed, Some(format!("the agent stopped early: {}", reason.text())))
            }
            _ => (TurnStatus::Unknown, Some(format!("the agent gave the stop reason {reason}"))),
        };
        if status == TurnStatus::Completed {
            self.options.history = Vec::new();
        }
        let usage = Usage {
            input_tokens: result["usage"]["inputTokens"].as_u64(),
            output_tokens: result["usage"]["outputTokens"].as_u64(),
            cached_tokens: result["usage"]["cachedReadTokens"].as_u64(),
            cost_usd: cost_since(turn.cost_before, self.cost),
        };
        out.end_turn(status, error, Some(usage).filter(|usage| *usage != Usage::default()));
    }

    fn updated(&mut self, update: &Value, out: &mut Reports) {
        match (update["sessionUpdate"].text(), &mut self.turn) {
            ("usage_update", _) if update["cost"]["currency"] == "USD" => {
                self.cost = update["cost"]["amount"].as_f64();
            }
            ("notice", _) => {
                let level = serde::Deserialize::deserialize(&update["severity"]);
                let parts = ["title", "description"].iter().filter_map(|key| update[key].string());
                out.notice(level.unwrap_or(Level::Warning), parts.collect::<Vec<_>>().join(": "));
            }
            ("agent_message_chunk", Some(turn)) => {
                let before = std::mem::replace(&mut turn.message, update["messageId"].clone());
                if before.is_string() && before != turn.message {
                    out.end_message(MessageStatus::Complete);
                }
                out.push(Report::Text(update["content"]["text"].text().into()));
            }
            ("agent_thought_chunk", Some(_)) => {
                let thought = update["content"]["text"].text();
                // Gemini CLI passes a retry off as a thought.
                if thought.starts_with("[Retry ") {
                    out.notice(Level::Warning, thought);
                } else {
                    out.push(Report::Thinking(thought.into()));
                }
            }
            ("tool_call", Some(turn)) => turn.calls.announce(update, out),
            ("tool_call_update", Some(turn)) => turn.calls.update(update, out),
            _ => {}
        }
    }
}

impl Adapter for Acp {
    fn open(&mut self, out: &mut Reports) {
        out.order(Order::Launch(Launch::default()));
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {"session": {"notices": {}}},
            "clientInfo": {"name": "agent-pipe", "version": env!("CARGO_PKG_VERSION")},
        });
        self.client.request(Purpose::Initialize, "initialize", params, out);
    }

    fn prompt(&mut self, Prompt { text, .. }: Prompt<'_>, out: &mut Reports) {
        // The protocol has no way to mark a prompt as plain text.
        if !self.options.expand && text.trim_start().starts_with(['/', '$']) {
            return out.fail_turn(
                "not sent: an ACP agent may run a prompt that begins with / or $ as a command; \
                 begin it with a word, or pass --expand",
            );
        }
        let recap = history::recap(&self.options.history);
        let texts = recap.as_deref().into_iter().chain([text]);
        let prompt: Vec<Value> = texts.map(|text| json!({"type": "text", "text": text})).collect();
        let cost_before = self.cost.or(self.options.resume.is_none().then_some(0.0));
        self.turn = Some(Turn { calls: Calls::default(), message: Value::Null, cost_before });
        let params = json!({"sessionId": self.session, "prompt": prompt});
        self.client.request(Purpose::Prompt, "session/prompt", params, out);
    }

    fn interrupt(&mut self, out: &mut Reports) {
        if let Some(turn) = &mut self.turn {
            turn.calls.cancelled = true;
        }
        out.send(rpc::notification("session/cancel", json!({"sessionId": self.session})));
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        self.asking.retain(|id| *id != token.id);
        out.send(calls::answer(token, reply));
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        match self.client.classify(frame, out) {
            Some(Incoming::Request { id, method, params })
                if method == "session/request_permission" =>
            {
                let (id, params) = (&Raw::from(id), &tree(params));
                self.asking.push(id.clone());
                match &mut self.turn {
                    Some(turn) => turn.calls.ask(id, params, out),
                    None => Calls::default().ask(id, params, out),
                }
            }
            Some(Incoming::Request { id, method, .. }) => {
                out.send(rpc::unsupported(&id.into(), &method))
            }
            Some(Incoming::Notification { method, params }) if method == "session/update" => {
                let params = tree(params);
                if params["sessionId"] == self.session {
                    self.updated(&params["update"], out);
                }
            }
            // A request that the agent cancels is still owed its one answer.
            Some(Incoming::Notification { method, params })
                if method == "$/cancel_request"
                    && let Some(id) = params.get("requestId")
                    && self.asking.contains(&id.into()) =>
            {
                out.push(Report::Withdrawn(id.into()));
                self.answer(&Token::new(id, Value::Null), Reply::Cancel, out);
            }
            Some(Incoming::Reply(purpose, outcome)) => {
                self.replied(purpose, outcome.map(tree).map_err(tree).as_ref(), out)
            }
            Some(Incoming::Notification { .. }) | None => {}
        }
    }

    fn unasked(&self) -> Option<&str> {
        Some("an ACP agent chooses what to ask about; verdicts and hard stops bind only that")
    }
}
