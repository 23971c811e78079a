//! One ACP session: a conversation, and the client's requests that wait on it.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Json, Output, Result, Status, text};
use hf_events::{Control, Event, Level, Raw, Reason, Scanned, TurnStatus};
use hf_gate::{Answer, By, Question};
use serde::Serialize;
use serde_json::json;
use tempfile::NamedTempFile;

use super::diffs;
use super::params::NewSession;
use super::rpc::{ErrorCode, Outbox, RpcError};
use super::updates::{self, ServedCall, Update};
use crate::conversation::{Conversation, News, Settled};
use crate::flags::TOOL;
use crate::setup::{ConversationSetup, Particulars};

const ALLOW: &str = "allow";

/// A `session/prompt` that has no reply yet.
struct OpenPrompt {
    request: Raw,
    is_cancelled: bool,
}

/// An agent in the client's folder.
pub struct ServedSession {
    pub conversation: Conversation,
    requests: OpenRequests,
}

/// The open requests between this session and its ACP client.
struct OpenRequests {
    id: String,
    folder: PathBuf,
    /// The `session/new`, and the file of its MCP servers, until the agent is ready.
    opening: Option<(Raw, Option<NamedTempFile>)>,
    /// Why the agent would not start, if its last event says.
    refusal: Option<Reason>,
    closings: Vec<Raw>,
    /// By turn.
    prompts: HashMap<u64, OpenPrompt>,
    /// The call of each open permission request.
    calls: HashMap<String, String>,
    /// The changes of each open call, which every update of its content must repeat.
    diffs: HashMap<String, Vec<serde_json::Value>>,
    /// The permission request that each of our open requests to the client is about.
    asked: HashMap<u64, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Notification<'a> {
    session_id: &'a str,
    update: Update,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PermissionRequest<'a> {
    session_id: &'a str,
    tool_call: ServedCall,
    options: serde_json::Value,
}

impl ServedSession {
    /// Starts the agent. `request` is answered once that is ready.
    pub fn start(
        id: String,
        request: Raw,
        params: NewSession,
        setup: &ConversationSetup,
        socket: Option<&Path>,
    ) -> Result<ServedSession, RpcError> {
        params.check()?;
        let config = params.mcp_config()?.map(|config| private_file(&config)).transpose()?;
        if config.is_some() && !setup.takes_flags() {
            return Err(RpcError::invalid(
                "MCP servers cannot be passed to an AGENT that has {log} or {fifo}",
            ));
        }
        let particulars = Particulars {
            folder: Some(params.cwd.clone()),
            hosting: hf_gate::Hosting {
                mcp_config: config.as_ref().map(|file| file.path().into()),
            },
            own_files: socket.into_iter().map(Path::to_owned).collect(),
        };
        let conversation = setup.start(setup.policy(Some(&params.cwd))?, particulars)?;
        let requests = OpenRequests {
            id,
            folder: params.cwd,
            opening: Some((request, config)),
            refusal: None,
            closings: Vec::new(),
            prompts: HashMap::new(),
            calls: HashMap::new(),
            diffs: HashMap::new(),
            asked: HashMap::new(),
        };
        Ok(ServedSession { conversation, requests })
    }

    /// Its `sessionId`.
    pub fn id(&self) -> &str {
        &self.requests.id
    }

    /// Queues a prompt. `request` is answered when its turn ends.
    pub fn prompt(&mut self, request: Raw, prompt: Control) -> Result<()> {
        let turn = self.conversation.prompt(prompt)?;
        self.requests.prompts.insert(turn, OpenPrompt { request, is_cancelled: false });
        Ok(())
    }

    /// Ends every prompt that has no reply yet. What the running turn has changed is applied.
    pub fn cancel(&mut self, outbox: &mut Outbox) {
        self.end_prompts(true, outbox);
    }

    fn end_prompts(&mut self, apply: bool, outbox: &mut Outbox) {
        for turn in self.conversation.withdraw_queue() {
            if let Some(prompt) = self.requests.prompts.remove(&turn) {
                outbox.reply(&prompt.request, Ok(json!({"stopReason": "cancelled"})));
            }
        }
        let mut running = self.requests.prompts.values_mut().filter(|prompt| !prompt.is_cancelled);
        if let Some(prompt) = running.next() {
            prompt.is_cancelled = true;
            self.conversation.interrupt(apply);
        }
    }

    /// Ends the agent. A `request` is answered once that has gone.
    pub fn close(&mut self, request: Option<Raw>, outbox: &mut Outbox) {
        // The client may have crashed, so nobody is known to want half a turn.
        self.end_prompts(false, outbox);
        self.requests.closings.extend(request);
        self.conversation.close();
    }

    /// Takes the client's `result` for our request `id`, if that is this session's and still open.
    pub fn take_answer(&mut self, id: u64, result: Option<Json<'_>>) -> Result<()> {
        let Some(request) = self.requests.asked.remove(&id) else { return Ok(()) };
        let outcome = result.and_then(|result| result.get("outcome"));
        let answer = match outcome.map(|outcome| outcome.members(["outcome", "optionId"])) {
            Some([Some(kind), Some(option)]) if kind.is("selected") && option.is(ALLOW) => Answer {
                allows: true,
                why: "the client allowed it".into(),
                by: By::Client,
                is_lasting: false,
            },
            _ => Answer::no("the client refused", By::Client),
        };
        self.conversation.answer(&request, answer).map(drop)
    }

    /// Tells the client what the agent has done.
    pub fn advance(&mut self, outbox: &mut Outbox) -> Result<()> {
        self.conversation
            .advance(!outbox.out.is_backed_up(), |news| self.requests.tell(news, outbox))
    }

    /// Ends the agent, and answers all that the client still waits for. Gives the cause.
    pub fn end(self, served: Result<()>, outbox: &mut Outbox) -> Failure {
        let ServedSession { conversation, mut requests } = self;
        let run = conversation.end(served, |news| requests.tell(news, outbox));
        let cause = run
            .err()
            .unwrap_or_else(|| Failure::new(Status::No, Code::AgentEnded, "the agent exited"));
        // What the sandbox finds as the agent ends may have no request to be the error of.
        if cause.status == Status::Blocked {
            requests.warn(&cause.to_string());
        }
        for OpenPrompt { request, is_cancelled } in requests.prompts.into_values() {
            let cancelled = is_cancelled.then(|| json!({"stopReason": "cancelled"}));
            outbox.reply(&request, cancelled.ok_or_else(|| cause.clone().into()));
        }
        if let Some((request, _)) = requests.opening {
            let error = RpcError::from(cause.clone()).with_code(ErrorCode::of(requests.refusal));
            outbox.reply(&request, Err(error));
        }
        requests.asked.into_keys().for_each(|id| withdraw(id, outbox));
        requests.closings.iter().for_each(|request| outbox.reply(request, Ok(json!({}))));
        cause
    }

    /// Whether the client knows of it, and has not closed it.
    pub fn is_in_use(&self) -> bool {
        self.requests.opening.is_none() && self.requests.closings.is_empty()
    }
}

impl OpenRequests {
    fn tell(&mut self, news: News<'_>, outbox: &mut Outbox) {
        match news {
            News::Event(line) => self.tell_event(&line, outbox),
            News::Question(question) => self.ask(&question, outbox),
            News::Settled(Settled::Refused(turn, why)) => {
                if let Some(prompt) = self.prompts.remove(&turn) {
                    outbox.reply(&prompt.request, Err(RpcError::invalid(why)));
                }
            }
            News::Settled(Settled::Steer(..)) => {}
            News::Warning(warning) => self.warn(&warning),
        }
    }

    fn tell_event(&mut self, line: &Scanned<'_>, outbox: &mut Outbox) {
        let Some(event) = line.event() else { return };
        if let Event::ToolStarted(call) = &event {
            self.diffs.insert(call.call.clone(), diffs::of(call, &self.folder));
        }
        if let Some(mut update) =
            updates::update(&event, &self.folder, |request| self.calls.remove(request))
        {
            if let Update::ToolCall(call) | Update::CallChange(call) = &mut update {
                call.add_diffs(self.diffs.get(call.id()).map_or(&[], Vec::as_slice));
                if call.is_over() {
                    self.diffs.remove(call.id());
                }
            }
            outbox.notify("session/update", &Notification { session_id: &self.id, update });
        }
        match event {
            Event::SessionStarted(started) => {
                if let Some((request, _)) = self.opening.take() {
                    let about = json!({"agent": started.agent, "session": started.session});
                    outbox
                        .reply(&request, Ok(json!({"sessionId": self.id, "_meta": {TOOL: about}})));
                }
            }
            Event::PermissionRequested(request) => {
                drop(self.calls.insert(request.id, request.call.call))
            }
            Event::PermissionResolved(resolved) => {
                let moot = self.asked.extract_if(|_, request| *request == resolved.id);
                moot.for_each(|(id, _)| withdraw(id, outbox));
            }
            Event::SessionFinished(end) => self.refusal = end.reason,
            Event::Notice(notice) if notice.level != Level::Info || notice.about.is_some() => {
                self.warn(&notice.message)
            }
            Event::TurnFinished(turn) => {
                let number = line.member("turn").and_then(Json::as_u64);
                if let Some(prompt) = number.and_then(|number| self.prompts.remove(&number)) {
                    // The reply will say only that it was cancelled.
                    if prompt.is_cancelled && turn.status == TurnStatus::Failed {
                        self.warn(turn.error.as_deref().unwrap_or("the turn failed"));
                    }
                    outbox.reply(&prompt.request, updates::outcome(&turn, prompt.is_cancelled));
                }
            }
            _ => {}
        }
    }

    /// Only "once" is offered: a lasting permission is a rule, and belongs in the policy.
    fn ask(&mut self, question: &Question, outbox: &mut Outbox) {
        let event = Scanned::parse(&question.line).ok().and_then(|line| line.event());
        let call = match event {
            Some(Event::PermissionRequested(request)) => {
                let folder = self.folder.join(&request.cwd);
                self.diffs.insert(request.call.call.clone(), diffs::of(&request.call, &folder));
                ServedCall::pending(&request.call, &folder)
            }
            _ => ServedCall::unknown(&question.id),
        };
        let wording = text::without_colour(&question.wording(TOOL));
        let mut tool_call = call.showing(wording.strip_suffix(hf_gate::PROMPT).unwrap_or(&wording));
        tool_call.add_diffs(self.diffs.get(tool_call.id()).map_or(&[], Vec::as_slice));
        let params = PermissionRequest {
            session_id: &self.id,
            tool_call,
            options: json!([
                {"optionId": ALLOW, "name": "Allow", "kind": "allow_once"},
                {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
            ]),
        };
        self.asked
            .insert(outbox.request("session/request_permission", &params), question.id.clone());
    }

    /// ACP has no stable place for a warning, and clients keep an agent's stderr.
    fn warn(&self, warning: &str) {
        let mut stderr = Output::stderr();
        stderr.line(&format!("{TOOL}: {}: {}", self.id, text::one_line(warning)));
        // A client that does not read it must not stall every session.
        let _ = stderr.try_flush();
    }
}

fn withdraw(id: u64, outbox: &mut Outbox) {
    outbox.notify("$/cancel_request", &json!({"requestId": id}));
}

/// The servers' variables may be secrets, which must stay out of argv.
fn private_file(content: &str) -> Result<NamedTempFile> {
    let written = NamedTempFile::with_prefix("agent-session.")
        .and_then(|mut file| file.write_all(content.as_bytes()).map(|()| file));
    let written = written.inspect(|file| hf_child::remove_if_killed(file.path()));
    written.map_err(|error| Failure::usage(error).at("cannot write the MCP servers to a file"))
}
