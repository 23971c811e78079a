//! The Agent Client Protocol, version 1. This client offers no file system and no terminal.
//!
//! An [`AcpHandshake`] opens the session, and an [`AcpConversation`] then runs its turns. Both read what
//! is particular to an agent from its [`Profile`]. An agent that is named, or whose program is
//! recognised after `--`, is launched as its profile says. One that is recognised only from the
//! handshake gets all of its profile but the launch.

mod answer;
mod call;
mod calls;
mod conversation;
mod frames;
mod handshake;
pub(super) mod launch;
mod meter;
mod profile;
pub(super) mod profiles;
mod restart;
pub(super) mod settings;
pub(super) mod setup_file;

use hf_base::{Json, Result};
use hf_events::{Level, TurnStatus};
use serde_json::{Value, json};

use super::reading::{Lenient, tree};
use super::rpc::{self, Incoming, RpcClient};
use super::{
    Adapter, AgentExit, AgentLaunch, Definition, HostSystem, Options, ProcessOrder, Prompt, Reply,
    Report, Reports, Token,
};
use crate::history;
use calls::{Calls, Naming};
use conversation::AcpConversation;
use handshake::{AcpHandshake, HandshakeStep, Next};
use meter::Meter;
use profile::{AskingSetup, Profile};
use restart::Restarts;

/// Plain `acp`, for any program.
pub static DEFINITION: Definition =
    Definition { record: None, offer: Profile::UNKNOWN.offer(), start: start_plain };

/// A reference to the [`Definition`] of the agent with this module of `profiles`, and this record.
macro_rules! named {
    ($module:ident, $record:ident) => {{
        use $crate::adapter::acp::profiles::$module::PROFILE;
        static DEFINITION: $crate::adapter::Definition = $crate::adapter::Definition {
            record: Some(&hf_agents::$record),
            offer: PROFILE.offer(),
            start: |options, host| $crate::adapter::acp::start_named(&PROFILE, options, host),
        };
        &DEFINITION
    }};
}
pub(super) use named;

pub(super) fn start_named(
    profile: &'static Profile,
    options: Options,
    host: &dyn HostSystem,
) -> Result<Box<dyn Adapter>> {
    let options = launch::asking_for_steps(profile, options, host);
    let mut launch = launch::prepare(profile, &options, host)?;
    let missing =
        profile.arguments.iter().filter(|word| !options.words.iter().any(|typed| typed == *word));
    launch.arguments.splice(..0, missing.map(|&word| word.to_owned()));
    Ok(Box::new(Acp::new(Some(profile), Naming::Own, launch, options)))
}

fn start_plain(options: Options, host: &dyn HostSystem) -> Result<Box<dyn Adapter>> {
    let profile = profiles::by_program(&options.program);
    // Under plain `acp`, the agent decides for itself which of a project's settings it loads.
    let mut options = Options { trust_workspace: true, ..options };
    if let Some(profile) = profile {
        options = launch::asking_for_steps(profile, options, host);
    }
    let launch = profile.map(|profile| launch::prepare(profile, &options, host)).transpose()?;
    Ok(Box::new(Acp::new(profile, Naming::ByKind, launch.unwrap_or_default(), options)))
}

enum Purpose {
    Handshake(HandshakeStep),
    Prompt,
}

struct Acp {
    options: Options,
    launch: AgentLaunch,
    restarts: Restarts,
    naming: Naming,
    client: RpcClient<Purpose>,
    handshake: AcpHandshake,
    /// `None` until the agent has said who it is.
    conversation: Option<AcpConversation>,
    is_ready: bool,
}

impl Acp {
    fn new(
        profile: Option<&'static Profile>,
        naming: Naming,
        launch: AgentLaunch,
        options: Options,
    ) -> Acp {
        // Each is carried by the launch, the handshake or the prompt, or is the session's to serve.
        let Options {
            cwd: _,
            program: _,
            words: _,
            model: _,
            resume: _,
            history: _,
            ask_always: _,
            skip_permissions: _,
            trust_workspace: _,
            expand: _,
            sandbox: _,
            confined: _,
            system_prompt: _,
            effort: _,
            add_dirs: _,
            mcp_servers: _,
            schema: _,
            session_mode: _,
            auth: _,
            leaving_sandbox: _,
            limits: _,
        } = &options;
        let handshake = AcpHandshake::new(profile, &options);
        Acp {
            restarts: Restarts::of_program(&options.program),
            options,
            launch,
            naming,
            client: RpcClient::new(),
            handshake,
            conversation: None,
            is_ready: false,
        }
    }

    fn go_on(&mut self, next: Next, out: &mut Reports) {
        match next {
            Next::Request(step, method, params) => {
                self.client.request(Purpose::Handshake(step), method, params, out)
            }
            Next::Ready => {
                let AcpHandshake { session, model, has_replayed, .. } = &self.handshake;
                self.is_ready = true;
                if let Some(conversation) = &mut self.conversation {
                    conversation.open(session, *has_replayed, out);
                }
                out.push(Report::Ready { session: session.clone(), model: model.clone() });
            }
            Next::GiveUp => {}
        }
    }

    fn shake(
        &mut self,
        step: HandshakeStep,
        outcome: Result<Json<'_>, Json<'_>>,
        out: &mut Reports,
    ) {
        let next = match outcome {
            Ok(result) => self.handshake.succeeded(step, tree(result), &self.options, out),
            Err(error) => self.handshake.failed(step, &tree(error), &self.options, out),
        };
        if let HandshakeStep::Initialize = step {
            let profile = self.handshake.profile;
            let servers =
                self.options.mcp_servers.iter().map(|server| server.name.clone()).collect();
            let meter = Meter::new(&profile.usage, self.options.resume.is_some());
            self.conversation = Some(AcpConversation::new(
                profile,
                Calls::new(&profile.calls, self.naming, servers),
                meter,
            ));
        }
        self.go_on(next, out);
    }

    fn send_prompt(&mut self, params: Option<Value>, out: &mut Reports) {
        if let Some(params) = params {
            self.client.request(Purpose::Prompt, "session/prompt", params, out);
        }
    }

    fn notified(&mut self, method: &str, params: Json<'_>, out: &mut Reports) {
        let Some(conversation) = &mut self.conversation else { return };
        let [session, update, request] = params.members(["sessionId", "update", "requestId"]);
        if session.is_some_and(|session| !session.is(&self.handshake.session)) {
            return;
        }
        conversation.count(params, out);
        match (method, update, request) {
            ("$/cancel_request", _, Some(id)) => conversation.withdraw(&id.into(), out),
            ("session/update", Some(update), _) => {
                match &*update.get("sessionUpdate").map(Json::text).unwrap_or_default() {
                    "notice" => notice(&tree(update), out),
                    "usage_update" => conversation.update("usage_update", update, out),
                    // Until the session is ready, the rest is an earlier conversation, replayed.
                    _ if !self.is_ready => {}
                    "compaction_update" => compaction(&tree(update), out),
                    "config_option_update" => self.handshake.settings_changed(&tree(update), out),
                    kind => conversation.update(kind, update, out),
                }
            }
            _ => {}
        }
    }

    /// The history is said again until a turn has completed with it.
    fn forget_history_if_completed(&mut self, out: &Reports) {
        let completes = |report: &Report| matches!(report, Report::TurnEnded(end) if end.status == TurnStatus::Completed);
        if out.0.iter().any(completes) {
            self.options.history = Vec::new();
        }
    }
}

/// `text` with a backslash after each `@` that begins a word and that a path may follow.
fn without_mentions(text: &str) -> String {
    let (mut plain, mut is_after_mark, mut is_in_word) = (String::new(), false, false);
    for character in text.chars() {
        if is_after_mark && character != '@' && !character.is_whitespace() {
            plain.push('\\');
        }
        plain.push(character);
        is_after_mark = character == '@' && !is_in_word;
        is_in_word = character.is_ascii_alphanumeric();
    }
    plain
}

fn notice(update: &Value, out: &mut Reports) {
    let level = serde::Deserialize::deserialize(&update["severity"]).unwrap_or(Level::Warning);
    let parts = ["title", "description"].iter().filter_map(|key| update[key].string());
    out.notice(level, parts.collect::<Vec<_>>().join(": "));
}

fn compaction(update: &Value, out: &mut Reports) {
    let status = update["status"].text();
    out.push(Report::Busy(status == "in_progress"));
    match status {
        "in_progress" => out.notice(Level::Info, "the agent is compacting the conversation"),
        "failed" => {
            out.notice(Level::Warning, format!("compaction failed: {}", update["error"].text()))
        }
        _ => {}
    }
}

impl Adapter for Acp {
    fn open(&mut self, out: &mut Reports) {
        out.order(ProcessOrder::Launch(self.launch.clone()));
        let (method, params) = AcpHandshake::first();
        self.client.request(Purpose::Handshake(HandshakeStep::Initialize), method, params, out);
    }

    fn prompt(&mut self, Prompt { text, images }: Prompt<'_>, out: &mut Reports) {
        // The protocol has no way to mark a prompt as plain text.
        if !self.options.expand && text.trim_start().starts_with(['/', '$']) {
            return out.fail_turn(
                "not sent: an ACP agent may run a prompt that begins with / or $ as a command; \
                 begin it with a word, or pass --expand",
            );
        }
        if !images.is_empty() && !self.handshake.takes_images() {
            return out.push(Report::Unsupported("this agent takes no images".into()));
        }
        let mut texts: Vec<String> =
            history::recap(&self.options.history).into_iter().chain([text.into()]).collect();
        if self.handshake.profile.turns.reads_mentions && !self.options.expand {
            let plain: Vec<String> = texts.iter().map(|text| without_mentions(text)).collect();
            if plain != texts {
                out.notice(
                    Level::Info,
                    "a backslash was put after @, so that the agent sends no file for it",
                );
            }
            texts = plain;
        }
        let texts = texts.iter().map(|text| json!({"type": "text", "text": text}));
        let images = images.iter().map(
            |image| json!({"type": "image", "mimeType": image.media_type, "data": image.base64}),
        );
        let blocks = texts.chain(images).collect();
        let params = self.conversation.as_mut().and_then(|conversation| conversation.begin(blocks));
        self.send_prompt(params, out);
    }

    fn interrupt(&mut self, out: &mut Reports) {
        if let Some(conversation) = &mut self.conversation {
            conversation.interrupt(out);
        }
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        if let Some(conversation) = &mut self.conversation {
            conversation.answer(token, reply, out);
        }
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        match (self.client.classify(frame, out), &mut self.conversation) {
            (Some(Incoming::Request { id, method, params }), Some(conversation))
                if method == "session/request_permission" =>
            {
                conversation.ask(id, params, out);
            }
            (Some(Incoming::Request { id, method, .. }), _) => {
                out.send(rpc::unsupported(&id.into(), &method))
            }
            (Some(Incoming::Notification { method, params }), _) => {
                self.notified(&method, params, out)
            }
            (Some(Incoming::Reply(Purpose::Handshake(step), outcome)), _) => {
                self.shake(step, outcome, out)
            }
            (Some(Incoming::Reply(Purpose::Prompt, outcome)), Some(conversation)) => {
                conversation.stopped(outcome, out);
                self.forget_history_if_completed(out);
            }
            (Some(Incoming::Reply(Purpose::Prompt, _)) | None, _) => {}
        }
    }

    fn timer(&mut self, out: &mut Reports) {
        let params = self.conversation.as_mut().and_then(|conversation| conversation.timer(out));
        self.send_prompt(params, out);
        self.forget_history_if_completed(out);
    }

    fn stderr_line(&mut self, line: &str, out: &mut Reports) {
        if self.handshake.profile.turns.stderr_warnings.iter().any(|words| line.starts_with(words))
        {
            out.notice(Level::Warning, line);
        }
    }

    fn exited(&mut self, exit: &AgentExit, out: &mut Reports) -> bool {
        if let Some(conversation) = &mut self.conversation {
            conversation.exited(out);
        } else if let Some(why) = self.restarts.grant(exit) {
            let (method, params) = AcpHandshake::first();
            out.notice(Level::Info, why);
            out.order(ProcessOrder::Launch(self.launch.clone()));
            out.order(ProcessOrder::Resend(self.client.newest(method, params)));
            return true;
        }
        false
    }

    fn holds_steps(&self) -> bool {
        let counts_itself = self.handshake.is_prepared && self.handshake.profile.script.is_some();
        counts_itself || (self.options.ask_always && self.unasked().is_none())
    }

    fn holds_cost(&self) -> bool {
        self.handshake.profile.usage.cost_limit.is_some()
    }

    fn unasked(&self) -> Option<&str> {
        let asking = &self.handshake.profile.asking;
        if self.handshake.is_prepared || asking.launch.is_empty() {
            asking.gaps
        } else {
            AskingSetup::UNKNOWN.gaps
        }
    }
}
