//! Claude Code's stream-json, in both directions, with its control protocol.

mod approvals;
mod content;
mod ending;
mod frames;
mod launch;
mod news;
mod settings;

use hf_base::{Json, Result};
use hf_events::{Level, TurnStatus};
use serde_json::{Value, json};

use super::reading::{Lenient, decode, tree, unknown_session};
use super::{
    Adapter, Definition, HostSystem, Metering, Offer, Options, ProcessOrder, Prompt, Reply, Report,
    Reports, Support, Token, TurnEnd,
};
use crate::{history, ids};
use approvals::Approvals;
use content::TurnContent;
use ending::{Signs, Totals};
use frames::{Said, TurnResult};
use launch::ClaudeSetup;
use news::InitNews;

const OLDEST_TESTED: &str = "2.1.87";

/// An old release looks for `/command` and `@file` in a prompt's last block alone.
const LAST_BLOCK: &str = "<system-reminder>The user's message ends here.</system-reminder>";

/// `agent-pipe claude`.
pub static DEFINITION: Definition = Definition {
    record: Some(&hf_agents::CLAUDE),
    offer: Offer {
        system_prompt: Support::Native,
        effort: Support::Native,
        image: Support::Native,
        add_dir: Support::Native,
        mcp_config: Support::Native,
        schema: Support::Native,
        history: Support::InPrompt,
        session_mode: Support::Refused("it is for ACP agents; try `-- claude --permission-mode`"),
        auth: Support::Refused("it is for ACP agents; run `claude auth login`"),
        sandbox: Support::Refused("it is only for codex"),
        trust_workspace: Support::Native,
        asking: Support::Native,
        tokens: Metering::DuringTurn,
        cost: Metering::AtTurnEnd,
    },
    start,
};

struct Turn {
    /// Fresh for each prompt: Claude Code drops a prompt whose id the session has seen.
    uuid: String,
    /// Claude Code is busy with a turn of its own, whose output is not ours.
    is_queued: bool,
    signs: Signs,
    content: TurnContent,
}

enum Stage {
    /// `initialize` has not been answered.
    Starting,
    /// Between turns, with how the last one ended.
    Idle(Option<TurnStatus>),
    Working(Box<Turn>),
}

struct Claude {
    options: Options,
    start: ClaudeSetup,
    version: Option<String>,
    stage: Stage,
    approvals: Approvals,
    totals: Totals,
    news: InitNews,
}

fn start(options: Options, host: &dyn HostSystem) -> Result<Box<dyn Adapter>> {
    let start = launch::prepare(&options, host)?;
    Ok(Box::new(Claude {
        approvals: Approvals::new(&options),
        options,
        totals: Totals::new(start.is_resumed),
        start,
        version: None,
        stage: Stage::Starting,
        news: InitNews::default(),
    }))
}

impl Claude {
    fn turn(&mut self) -> Option<&mut Turn> {
        match &mut self.stage {
            Stage::Working(turn) => Some(turn),
            Stage::Starting | Stage::Idle(_) => None,
        }
    }

    /// The turn that Claude Code's output now belongs to.
    fn running_turn(&mut self) -> Option<&mut Turn> {
        self.turn().filter(|turn| !turn.is_queued)
    }

    fn end_turn(&mut self, end: TurnEnd, out: &mut Reports) {
        self.stage = Stage::Idle(Some(end.status));
        self.approvals.forget_all();
        out.push(Report::TurnEnded(end));
    }

    fn learn_version(&mut self, frame: &Value, out: &mut Reports) {
        if let (None, Some(found)) = (&self.version, frame["claude_code_version"].string()) {
            self.version = Some(found.clone());
            out.push(Report::Version { found, oldest_tested: OLDEST_TESTED, asks_from: None });
        }
    }

    /// Takes the answer to a control request of ours.
    fn answered(&mut self, answer: &Value, out: &mut Reports) {
        let body = &answer["response"];
        match (answer["request_id"].text().split(':').next(), &self.stage) {
            (Some("initialize"), Stage::Starting) if answer["subtype"] == "error" => {
                out.push(Report::Refused(format!(
                    "claude cannot start: {}",
                    answer["error"].text()
                )));
            }
            (Some("initialize"), Stage::Starting) => {
                self.learn_version(body, out);
                let has_ask_rule = !launch::is_old(self.version.as_deref());
                if self.options.ask_always && self.start.is_bare && !has_ask_rule {
                    let cause = "this claude cannot be made to ask under --bare; update it";
                    return out.push(Report::Unsupported(cause.into()));
                }
                self.stage = Stage::Idle(None);
                let ClaudeSetup { session, model, .. } = &self.start;
                out.push(Report::Ready { session: session.clone(), model: model.clone() });
            }
            (Some("get_usage"), _) => {
                self.totals.cost = self.totals.cost.or(body["session"]["total_cost_usd"].as_f64());
            }
            // A prompt that was stopped before it began gets no result.
            (Some("interrupt"), Stage::Working(turn))
                if body["cancelled"].items().iter().any(|id| *id == turn.uuid) =>
            {
                self.end_turn(TurnEnd::new(TurnStatus::Interrupted, None), out);
            }
            _ => {}
        }
    }

    fn system(&mut self, frame: &Value, out: &mut Reports) {
        self.news.system(frame, out);
        if frame["subtype"] == "init" {
            self.learn_version(frame, out);
            out.follow_session(&mut self.start.session, frame["session_id"].text());
        }
        let is_old = launch::is_old(self.version.as_deref());
        match (frame["subtype"].text(), self.turn()) {
            // An old release misses an interrupt that comes before the turn has begun.
            ("init", Some(turn)) if is_old && turn.signs.is_interrupted => self.interrupt(out),
            ("permission_denied", Some(turn)) => {
                turn.content.refused(frame["tool_use_id"].text().into());
            }
            _ => {}
        }
    }

    fn assistant(&mut self, said: Said, out: &mut Reports) {
        let is_subagent = said.parent_tool_use_id.is_some();
        match &mut self.stage {
            Stage::Working(turn) if turn.is_queued => {}
            // Claude Code's own report of a failure, dressed as the model's words.
            Stage::Working(_) if said.error.is_some() && is_subagent => {}
            Stage::Working(turn) if said.error.is_some() => turn.signs.api_error = said.error,
            Stage::Working(turn) => turn.content.assistant(said, out),
            Stage::Idle(Some(TurnStatus::Completed)) if !is_subagent => {
                let texts = content::blocks(&said.message, out).into_iter().map(|block| block.text);
                out.0.extend(texts.filter(|text| !text.is_empty()).map(Report::LateText));
            }
            Stage::Starting | Stage::Idle(_) => {}
        }
    }

    fn tool_results(&mut self, said: &Said, out: &mut Reports) {
        let Some(turn) = self.turn() else { return };
        for finished in turn.content.results(said, out) {
            self.approvals.forget(&finished.call);
            out.push(Report::ToolFinished(finished));
        }
    }

    fn result(&mut self, result: TurnResult, out: &mut Reports) {
        if let Stage::Starting = self.stage {
            let cause = ending::cause(&result);
            return out.push(Report::Refused(match self.start.is_resumed {
                true => unknown_session(&cause, &self.start.session),
                false => cause,
            }));
        }
        let usage = self.totals.advance(&result);
        let is_ours = |turn: &&mut Turn| match result.user_message_uuids.as_deref() {
            None | Some([]) => result.origin["kind"] != "task-notification",
            Some(uuids) => uuids.contains(&turn.uuid),
        };
        let Some(Turn { signs, content, .. }) = self.turn().filter(is_ours) else {
            let said = hf_base::text::excerpt(result.result.as_deref().unwrap_or_default(), 300);
            let message = format!("claude took a turn that answers no prompt: {said}");
            return out.notice(Level::Warning, message);
        };
        let end = ending::judge(&result, signs, content.is_cut());
        if end.status == TurnStatus::Completed {
            match (result.structured_output, content.joined_answer()) {
                (Some(output), _) => out.push(Report::Output(output)),
                (None, Some(answer)) => out.push(Report::Answer(answer)),
                (None, None) if content.has_spoken() => {}
                (None, None) => out.push(Report::Text(result.result.unwrap_or_default())),
            }
            self.options.history = Vec::new();
        }
        self.end_turn(TurnEnd { usage: Some(usage), ..end }, out);
    }
}

impl Adapter for Claude {
    fn open(&mut self, out: &mut Reports) {
        out.0.append(&mut self.start.reports);
        out.order(ProcessOrder::Launch(std::mem::take(&mut self.start.launch)));
        let mut initialize = json!({"subtype": "initialize"});
        if self.options.ask_always || self.options.limits.steps.is_some() {
            initialize["hooks"] = approvals::hooks();
        }
        out.send(control(initialize));
        if self.totals.cost.is_none() {
            out.send(control(json!({"subtype": "get_usage"})));
        }
    }

    fn prompt(&mut self, Prompt { text, images }: Prompt<'_>, out: &mut Reports) {
        let text_block = |text: &str| json!({"type": "text", "text": text});
        let recap = history::recap(&self.options.history);
        let mut content: Vec<Value> = recap.as_deref().into_iter().map(text_block).collect();
        content.extend(images.iter().map(|image| {
            let (media_type, data) = (image.media_type, &image.base64);
            let source = json!({"type": "base64", "media_type": media_type, "data": data});
            json!({"type": "image", "source": source})
        }));
        content.push(text_block(text));
        let could_expand = text.trim_start().starts_with('/') || text.contains('@');
        if could_expand && !self.options.expand && launch::is_old(self.version.as_deref()) {
            content.push(text_block(LAST_BLOCK));
        }
        let uuid = ids::uuid();
        out.send(json!({
            "type": "user",
            "uuid": uuid,
            "client_composed": !self.options.expand,
            "message": {"role": "user", "content": content},
        }));
        let (signs, content) = Default::default();
        self.stage = Stage::Working(Box::new(Turn { uuid, is_queued: false, signs, content }));
    }

    fn interrupt(&mut self, out: &mut Reports) {
        if let Some(turn) = self.turn() {
            turn.signs.is_interrupted = true;
        }
        // Without `cancel_queued`, an interrupt right behind its prompt can miss it.
        out.send(control(json!({"subtype": "interrupt", "cancel_queued": true})));
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        self.approvals.answer(token, reply, out);
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        match &*frame.get("type").map(Json::text).unwrap_or_default() {
            "stream_event" if let Some(turn) = self.running_turn() => {
                if let Some(streamed) = decode(frame, "claude's stream", out) {
                    turn.content.streamed(streamed, out);
                }
            }
            "assistant" if let Some(said) = decode(frame, "claude's message", out) => {
                self.assistant(said, out);
            }
            "user" if let Some(said) = decode(frame, "a tool's result", out) => {
                self.tool_results(&said, out);
            }
            "result" if let Some(result) = decode(frame, "claude's result", out) => {
                self.result(result, out);
            }
            "control_request" if let Some(request) = decode(frame, "claude's request", out) => {
                self.approvals.requested(request, out);
            }
            "control_cancel_request" if let Some(id) = frame.get("request_id") => {
                out.push(Report::Withdrawn(id.into()));
            }
            "control_response" => self.answered(&tree(frame)["response"], out),
            "system" => self.system(&tree(frame), out),
            "rate_limit_event" => {
                let retry_at = self.news.rate_limit(&tree(frame), out);
                if let Some(turn) = self.turn() {
                    turn.signs.retry_at = retry_at;
                }
            }
            "command_lifecycle" => {
                let frame = tree(frame);
                if let Some(turn) = self.turn().filter(|turn| frame["command_uuid"] == turn.uuid) {
                    turn.is_queued = frame["state"] == "queued";
                }
            }
            _ => {}
        }
    }

    fn holds_steps(&self) -> bool {
        self.options.ask_always || !self.start.is_bare
    }

    fn holds_cost(&self) -> bool {
        true
    }

    fn unasked(&self) -> Option<&str> {
        None
    }
}

fn control(request: Value) -> Value {
    let id = format!("{}:{}", request["subtype"].text(), ids::token());
    json!({"type": "control_request", "request_id": id, "request": request})
}
