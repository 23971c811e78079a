//! `codex app-server`: one thread, and a turn for each prompt.

mod approvals;
mod config;
mod ending;
mod frames;
mod items;
mod launch;
mod opening;
mod prefix_rules;
mod progress;
mod project;
mod sandbox;
mod thread;
mod turn;

use std::collections::HashMap;
use std::time::SystemTime;

use hf_base::{Json, Result};
use hf_events::{Level, Raw};
use serde_json::{Value, json};

use super::reading::{Lenient, project_folders, tree, unknown_session, version_in};
use super::rpc::{self, Incoming, RpcClient};
use super::{
    Adapter, AgentLaunch, Definition, Feature, HostSystem, Metering, Offer, Options, ProcessOrder,
    Prompt, Reply, Report, Reports, Steering, Support, Token, dialect,
};
use frames::Tokens;
use project::Project;
use sandbox::{Containment, Sandbox};
use turn::CodexTurn;

const OLDEST_TESTED: &str = "0.177.3";
/// Releases up to 0.142.4, at least, run `cat` and its like unasked under every policy.
const ASKS_FROM: &str = "0.151.0";

/// `agent-pipe codex`.
pub static DEFINITION: Definition = Definition {
    record: Some(&hf_agents::CODEX),
    offer: Offer {
        system_prompt: Support::Native,
        effort: Support::Native,
        image: Support::Native,
        add_dir: Support::Native,
        mcp_config: Support::Native,
        schema: Support::Native,
        history: Support::Native,
        session_mode: Support::Refused("it is for ACP agents"),
        auth: Support::Refused("it is for ACP agents; run `codex login`"),
        sandbox: Support::Native,
        trust_workspace: Support::Native,
        asking: Support::Native,
        tokens: Metering::DuringTurn,
        cost: Metering::Never,
    },
    start,
};

/// Why a request of ours was sent.
enum Purpose {
    Initialize,
    SignIn,
    ReadConfig,
    OpenThread,
    Inject,
    StartTurn,
    Steer(String),
    /// Holds a denial back until its reason is in the thread. A reason that came after the model
    /// had gone on would make it answer a second time.
    Explain(Raw),
    /// The reply is ignored: `turn/completed` gives the outcome.
    Ignored,
}

struct Codex {
    options: Options,
    launch: AgentLaunch,
    project: Project,
    sandbox: Sandbox,
    /// `CODEX_API_KEY`, which `codex exec` reads and `codex app-server` does not.
    key: Option<String>,
    /// What to keep out of the trace.
    secrets: Vec<String>,
    /// The schema, for as long as it is served natively.
    schema: Option<Value>,
    client: RpcClient<Purpose>,
    thread: String,
    model: Option<String>,
    turn: Option<CodexTurn>,
    /// The id of the latest turn that completed.
    completed_turn: Option<String>,
    /// Each thread's running total, as last reported.
    totals: HashMap<String, Tokens>,
    limit_lifts_at: Option<SystemTime>,
}

fn start(mut options: Options, host: &dyn HostSystem) -> Result<Box<dyn Adapter>> {
    let folders = project_folders(&options.cwd, host);
    let mut launch = launch::prepare(&mut options, &folders)?;
    let key = host.variable("CODEX_API_KEY").map(|key| key.trim().to_owned());
    let key = key.filter(|key| !key.is_empty());
    if key.is_some() {
        // Or signing in with it would replace the user's saved login.
        launch.add(&["-c", r#"cli_auth_credentials_store="ephemeral""#]);
    }
    let mut secrets =
        config::read(&options.cwd, host).as_ref().map(config::secrets).unwrap_or_default();
    secrets.extend(key.clone());
    let project =
        if options.trust_workspace { Project::default() } else { Project::read(&folders, host)? };
    let schema = options.schema.as_ref().map(|schema| dialect::without_names(schema.to_value()));
    Ok(Box::new(Codex {
        sandbox: Sandbox::new(&options, host)?,
        options,
        launch,
        project,
        key,
        secrets,
        schema,
        client: RpcClient::new(),
        thread: String::new(),
        model: None,
        turn: None,
        completed_turn: None,
        totals: HashMap::new(),
        limit_lifts_at: None,
    }))
}

impl Codex {
    fn replied(&mut self, purpose: Purpose, outcome: Result<Value, String>, out: &mut Reports) {
        match (purpose, outcome) {
            (Purpose::Initialize, Ok(server)) => {
                if let Some(found) = version_in(server["userAgent"].text()) {
                    let (oldest_tested, asks_from) = (OLDEST_TESTED, Some(ASKS_FROM));
                    out.push(Report::Version { found, oldest_tested, asks_from });
                }
                out.send(rpc::notification("initialized", json!({})));
                match self.key.take() {
                    Some(key) => {
                        let params = json!({"type": "apiKey", "apiKey": key});
                        self.client.request(Purpose::SignIn, "account/login/start", params, out);
                    }
                    None => self.read_config(out),
                }
            }
            (Purpose::SignIn, Ok(_)) => self.read_config(out),
            (Purpose::SignIn, Err(error)) => {
                out.push(Report::Refused(format!("codex does not take CODEX_API_KEY: {error}")));
            }
            (Purpose::ReadConfig, Ok(read)) => self.open_thread(&read["config"], out),
            (Purpose::ReadConfig, Err(error)) => {
                out.notice(
                    Level::Warning,
                    format!("codex did not show its configuration: {error}"),
                );
                self.open_thread(&Value::Null, out);
            }
            (Purpose::OpenThread, Ok(opened)) => self.thread_opened(&opened, out),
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
                if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.has_started) {
                    turn.id = accepted["turn"]["id"].string();
                }
            }
            (Purpose::Explain(denial), _) => out.send(denial),
            (Purpose::Steer(_) | Purpose::Ignored, _) => {}
        }
    }

    fn read_config(&mut self, out: &mut Reports) {
        let params = json!({"cwd": self.options.cwd});
        self.client.request(Purpose::ReadConfig, "config/read", params, out);
    }

    fn open_thread(&mut self, user_config: &Value, out: &mut Reports) {
        match thread::request(&self.options, user_config, &mut self.sandbox) {
            Ok((method, params)) => self.client.request(Purpose::OpenThread, method, params, out),
            Err(cause) => out.push(Report::Unsupported(cause)),
        }
    }

    fn thread_opened(&mut self, opened: &Value, out: &mut Reports) {
        self.thread = opened["thread"]["id"].text().into();
        self.model = opened["model"].string();
        let has_profile =
            matches!(self.sandbox.containment, Containment::Held | Containment::UntilAsked);
        if has_profile && opened["activePermissionProfile"]["id"] != sandbox::PROFILE {
            let cause = format!("this codex cannot be held to its sandbox; {}", sandbox::REMEDY);
            return out.push(Report::Unsupported(cause));
        }
        let options = &mut self.options;
        if !options.add_dirs.is_empty() && opened["sandbox"]["type"] == "readOnly" {
            let message = "codex's sandbox is read-only, in the added folders too \
                           (--sandbox workspace-write opens them)";
            out.notice(Level::Warning, message);
        }
        let mut items = match (&options.resume, &self.project.instructions, &options.system_prompt)
        {
            (None, Some(text), _) => vec![opening::instructions(&options.cwd, text)],
            // A resumed thread keeps the instructions that it began with.
            (Some(_), _, Some(text)) => vec![opening::message("developer", text)],
            _ => Vec::new(),
        };
        items.extend(opening::history(&std::mem::take(&mut options.history)));
        if items.is_empty() {
            return self.ready(out);
        }
        let params = json!({"threadId": self.thread, "items": items});
        self.client.request(Purpose::Inject, "thread/inject_items", params, out);
    }

    fn ready(&mut self, out: &mut Reports) {
        out.push(Report::Ready { session: self.thread.clone(), model: self.model.take() });
    }

    /// Sends the steers and the interrupt that are waiting, once the turn has started.
    fn send_orders(&mut self, out: &mut Reports) {
        let Some(CodexTurn {
            id: Some(id), has_started: true, waiting_steers, is_interrupted, ..
        }) = &mut self.turn
        else {
            return;
        };
        for text in waiting_steers.drain(..) {
            let input = input(Prompt { text: &text, images: &[] });
            let params = json!({"threadId": self.thread, "expectedTurnId": id, "input": input});
            self.client.request(Purpose::Steer(text), "turn/steer", params, out);
        }
        if *is_interrupted {
            let params = json!({"threadId": self.thread, "turnId": id});
            self.client.request(Purpose::Ignored, "turn/interrupt", params, out);
        }
    }
}

impl Adapter for Codex {
    fn open(&mut self, out: &mut Reports) {
        self.secrets.drain(..).for_each(|secret| out.conceal(secret));
        for warning in self.project.warnings.drain(..) {
            out.notice(Level::Warning, warning);
        }
        if self.schema.take_if(|schema| !dialect::is_strict(schema)).is_some() {
            let why = "codex takes only a schema that OpenAI's strict mode does";
            out.push(Report::InPrompt(Feature::Schema, why.into()));
        }
        out.order(ProcessOrder::Launch(std::mem::take(&mut self.launch)));
        let unwanted = ["item/commandExecution/outputDelta", "turn/diff/updated"];
        let introduction = json!({
            "clientInfo": {"name": "agent-pipe", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true, "optOutNotificationMethods": unwanted},
        });
        self.client.request(Purpose::Initialize, "initialize", introduction, out);
    }

    fn prompt(&mut self, prompt: Prompt<'_>, out: &mut Reports) {
        self.turn = Some(CodexTurn::default());
        let mut params = json!({"threadId": self.thread, "input": input(prompt)});
        if let Some(effort) = &self.options.effort {
            params["effort"] = json!(effort);
        }
        if let Some(schema) = &self.schema {
            params["outputSchema"] = schema.clone();
        }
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
            turn.is_interrupted = true;
        }
        self.send_orders(out);
    }

    fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        let answer = approvals::answer(token, reply);
        match approvals::explanation(token, reply) {
            Some(params) if self.turn.is_some() => {
                self.client.request(Purpose::Explain(answer), "thread/inject_items", params, out);
            }
            _ => out.send(answer),
        }
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        match self.client.classify(frame, out) {
            Some(Incoming::Request { id, method, params }) => {
                let none = HashMap::new();
                let calls = self.turn.as_ref().map_or(&none, |turn| &turn.calls);
                approvals::requested(id.into(), &method, params, calls, &mut self.sandbox, out);
            }
            Some(Incoming::Notification { method, params }) => self.notified(&method, params, out),
            Some(Incoming::Reply(purpose, outcome)) => {
                let outcome = outcome.map(tree).map_err(|error| rpc::describe(&tree(error)));
                self.replied(purpose, outcome, out);
            }
            None => {}
        }
    }

    fn own_denials(&self) -> Vec<(String, String)> {
        self.project.denials.clone()
    }

    fn holds_steps(&self) -> bool {
        self.options.ask_always || sandbox::asks_for_steps(&self.options)
    }

    fn unasked(&self) -> Option<&str> {
        Some(
            "codex asks about commands, file changes and MCP tools; its other tools, and the \
             commands that your own Codex rules allow, are judged only after they have run",
        )
    }
}

fn input(Prompt { text, images }: Prompt<'_>) -> Vec<Value> {
    let images = images.iter().map(|image| json!({"type": "image", "url": image.data_url()}));
    std::iter::once(json!({"type": "text", "text": text})).chain(images).collect()
}
