//! From `initialize` to a session that is ready for a prompt.
//!
//! The steps are `initialize`, perhaps `authenticate`, the request that opens the session, and one
//! request for each of the mode, the model and the effort. An option that the agent turns out not
//! to offer is said in words or refused here, before any prompt is sent.

use hf_events::Level;
use serde_json::{Value, json};

use super::frames::ConfigOption;
use super::profile::{Carrier, Profile, SAVES_LOGIN};
use super::profiles;
use crate::adapter::reading::{Lenient, unknown_session};
use crate::adapter::{Feature, McpServer, Options, Report, Reports, Transport, rpc};

const PROTOCOL_VERSION: u64 = 1;

/// The error code that asks for a login.
pub const AUTHENTICATION_REQUIRED: i64 = -32000;

/// What a request of the handshake is for.
#[derive(Clone, Copy)]
pub enum HandshakeStep {
    Initialize,
    Authenticate,
    Open,
    Choose(Setting),
}

/// The settings of a session, in the order in which they are chosen: the model decides which
/// efforts there are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Mode,
    Model,
    Effort,
}

/// What follows a reply.
pub enum Next {
    Request(HandshakeStep, &'static str, Value),
    Ready,
    /// A report has said why.
    GiveUp,
}

/// What the handshake has learned so far.
pub struct AcpHandshake {
    /// The agent's ways, as far as it has been recognised.
    pub profile: &'static Profile,
    /// The launch was made for that profile, so it has carried what the profile has it carry.
    pub is_prepared: bool,
    pub session: String,
    pub model: Option<String>,
    /// The agent has replayed an earlier conversation.
    pub has_replayed: bool,
    /// The reply to `initialize`.
    agent: Value,
    /// The reply that opened the session.
    opened: Value,
    settings: Vec<ConfigOption>,
    /// How many of the ways to sign in that need no person have been tried.
    logins_tried: usize,
}

impl AcpHandshake {
    /// `launched` is the profile that the launch was made for, if any.
    pub fn new(launched: Option<&'static Profile>, options: &Options) -> AcpHandshake {
        AcpHandshake {
            profile: launched.unwrap_or(&Profile::UNKNOWN),
            is_prepared: launched.is_some(),
            session: options.resume.clone().unwrap_or_default(),
            model: None,
            has_replayed: false,
            agent: Value::Null,
            opened: Value::Null,
            settings: Vec::new(),
            logins_tried: 0,
        }
    }

    /// The `initialize` request.
    pub fn first() -> (&'static str, Value) {
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {"session": {"notices": {}, "compaction": {}}},
            "clientInfo": {"name": "agent-pipe", "version": env!("CARGO_PKG_VERSION")},
        });
        ("initialize", params)
    }

    /// Whether the agent has declared that a prompt may hold images.
    pub fn takes_images(&self) -> bool {
        self.agent["agentCapabilities"]["promptCapabilities"]["image"] == true
    }

    /// Takes the result of a step.
    pub fn succeeded(
        &mut self,
        step: HandshakeStep,
        result: Value,
        options: &Options,
        out: &mut Reports,
    ) -> Next {
        let next = match step {
            HandshakeStep::Initialize => self.initialized(result, options, out),
            HandshakeStep::Authenticate => self.open(options),
            HandshakeStep::Open => {
                if options.resume.is_none() {
                    self.session = result["sessionId"].text().into();
                }
                self.settings = ConfigOption::all_in(&result).unwrap_or_default();
                self.opened = result;
                self.choose_after(None, options, out)
            }
            HandshakeStep::Choose(done) => {
                if let Some(settings) = ConfigOption::all_in(&result) {
                    self.settings = settings;
                }
                self.choose_after(Some(done), options, out)
            }
        };
        next.unwrap_or_else(|report| {
            out.push(*report);
            Next::GiveUp
        })
    }

    /// Takes the error of a step.
    pub fn failed(
        &mut self,
        step: HandshakeStep,
        error: &Value,
        options: &Options,
        out: &mut Reports,
    ) -> Next {
        let cause = rpc::describe(error);
        let needs_login =
            error["code"] == AUTHENTICATION_REQUIRED || matches!(step, HandshakeStep::Authenticate);
        if needs_login && options.auth.is_none() && !self.profile.carriers.saves_login {
            let mut unattended = self.agent["authMethods"]
                .items()
                .iter()
                .filter(|method| method["type"] == "env_var");
            if let Some(method) = unattended.nth(self.logins_tried) {
                self.logins_tried += 1;
                return Next::Request(
                    HandshakeStep::Authenticate,
                    "authenticate",
                    json!({"methodId": method["id"]}),
                );
            }
        }
        out.push(match (step, &options.resume) {
            _ if needs_login => Report::NeedsLogin(login_advice(&cause)),
            (HandshakeStep::Choose(setting), _) => {
                let offered = self
                    .setting(setting)
                    .map(|option| offering(option.choices().map(|(value, _)| value)));
                Report::Refused(format!(
                    "the agent did not take {}: {cause}{}",
                    setting.flag(),
                    offered.unwrap_or_default()
                ))
            }
            (HandshakeStep::Open, Some(session)) => {
                Report::Refused(unknown_session(&cause, session))
            }
            _ => Report::Refused(format!("the agent cannot start a session: {cause}")),
        });
        Next::GiveUp
    }

    /// Takes a `config_option_update`.
    pub fn settings_changed(&mut self, update: &Value, out: &mut Reports) {
        let before = self.current(Setting::Model);
        self.settings = ConfigOption::all_in(update).unwrap_or_default();
        if let (Some(before), Some(now)) = (before, self.current(Setting::Model))
            && before != now
        {
            out.notice(Level::Warning, format!("the model has changed from {before} to {now}"));
        }
    }

    fn initialized(&mut self, agent: Value, options: &Options, out: &mut Reports) -> Outcome {
        let version = &agent["protocolVersion"];
        if *version != PROTOCOL_VERSION {
            return Err(Report::Refused(format!(
                "the agent speaks ACP version {version}, not {PROTOCOL_VERSION}"
            ))
            .into());
        }
        let info = &agent["agentInfo"];
        if !self.is_prepared {
            self.profile = profiles::by_agent_name(info["name"].text()).unwrap_or(self.profile);
        }
        if let Some(found) = info["version"].string() {
            out.push(Report::Version {
                found,
                oldest_tested: self.profile.tested.unwrap_or(""),
                asks_from: None,
            });
        }
        self.agent = agent;
        self.check_options(options, out)?;
        let Some(method) = &options.auth else { return self.open(options) };
        let methods = || self.agent["authMethods"].items().iter().map(|method| method["id"].text());
        if self.profile.carriers.saves_login {
            return unsupported(format!("cannot take --auth: {SAVES_LOGIN}"));
        }
        if !methods().any(|offered| offered == method) {
            return unsupported(format!("the agent has no --auth {method}{}", offering(methods())));
        }
        Ok(Next::Request(HandshakeStep::Authenticate, "authenticate", json!({"methodId": method})))
    }

    /// Whether an option is left for the protocol to carry.
    fn is_ours(&self, carrier: Carrier) -> bool {
        !self.is_prepared || !matches!(carrier, Carrier::Launch(_))
    }

    fn can(&self, capability: &str) -> bool {
        self.agent["agentCapabilities"]["sessionCapabilities"][capability].is_object()
    }

    fn check_options(&self, options: &Options, out: &mut Reports) -> Result<(), Box<Report>> {
        if let (Some(cause), true) = (self.profile.asking.impossible, options.ask_always) {
            return unsupported(cause.into());
        }
        let carriers = self.profile.carriers;
        for (feature, is_given, carrier, capability) in [
            (
                Feature::SystemPrompt,
                options.system_prompt.is_some(),
                carriers.system_prompt,
                "systemPrompt",
            ),
            (
                Feature::AddDir,
                !options.add_dirs.is_empty(),
                carriers.add_dir,
                "additionalDirectories",
            ),
        ] {
            if is_given && self.is_ours(carrier) && !self.can(capability) {
                out.push(Report::InPrompt(feature, "this agent does not offer it".into()));
            }
        }
        let servers =
            if self.is_ours(carriers.mcp_config) { &options.mcp_servers[..] } else { &[] };
        for server in servers {
            let transport = match server.transport {
                Transport::Stdio { .. } => continue,
                Transport::Http { .. } => "http",
                Transport::Sse { .. } => "sse",
            };
            if self.agent["agentCapabilities"]["mcpCapabilities"][transport] != true {
                let name = &server.name;
                return unsupported(format!(
                    "the agent takes no {transport} server, which {name} in --mcp-config is"
                ));
            }
        }
        Ok(())
    }

    fn open(&mut self, options: &Options) -> Outcome {
        let carriers = self.profile.carriers;
        let mut params = json!({"cwd": options.cwd, "mcpServers": []});
        if self.is_ours(carriers.mcp_config) {
            params["mcpServers"] = options.mcp_servers.iter().map(server).collect();
        }
        if let Some(text) = &options.system_prompt
            && self.is_ours(carriers.system_prompt)
            && self.can("systemPrompt")
        {
            params["systemPrompt"] =
                json!({"mode": "append", "content": [{"type": "text", "text": text}]});
        }
        if !options.add_dirs.is_empty()
            && self.is_ours(carriers.add_dir)
            && self.can("additionalDirectories")
        {
            params["additionalDirectories"] = json!(options.add_dirs);
        }
        if let Some(meta) = self.profile.asking.session_meta
            && options.ask_always
        {
            params["_meta"] = serde_json::from_str(meta).unwrap_or_default();
        }
        if let (Some(path), Some(cost)) = (self.profile.usage.cost_limit, options.limits.cost) {
            *path.iter().fold(&mut params, |value, key| &mut value[key]) = json!(cost);
        }
        let Some(session) = &options.resume else {
            return Ok(Next::Request(HandshakeStep::Open, "session/new", params));
        };
        params["sessionId"] = json!(session);
        if self.can("resume") {
            return Ok(Next::Request(HandshakeStep::Open, "session/resume", params));
        }
        if self.agent["agentCapabilities"]["loadSession"] != true {
            return Err(Report::Refused(
                "this agent cannot resume a session; --history-file works with any".into(),
            )
            .into());
        }
        self.has_replayed = true;
        Ok(Next::Request(HandshakeStep::Open, "session/load", params))
    }

    fn setting(&self, setting: Setting) -> Option<&ConfigOption> {
        self.settings.iter().find(|option| option.category.as_deref() == Some(setting.category()))
    }

    fn current(&self, setting: Setting) -> Option<String> {
        self.setting(setting)?.current_value.string()
    }

    /// Chooses the first setting after `done` that there is a wish for.
    fn choose_after(
        &mut self,
        done: Option<Setting>,
        options: &Options,
        out: &mut Reports,
    ) -> Outcome {
        for setting in [Setting::Mode, Setting::Model, Setting::Effort]
            .into_iter()
            .filter(|next| Some(*next) > done)
        {
            let request = match setting {
                Setting::Mode => self.choose_mode(options)?,
                Setting::Model => self.choose_model(options)?,
                Setting::Effort => self.choose_effort(options, out)?,
            };
            if let Some((method, mut params)) = request {
                params["sessionId"] = json!(self.session);
                return Ok(Next::Request(HandshakeStep::Choose(setting), method, params));
            }
        }
        let reported =
            || self.current(Setting::Model).or(self.opened["models"]["currentModelId"].string());
        self.model = options.model.clone().or_else(reported);
        Ok(Next::Ready)
    }

    fn choose_mode(&self, options: &Options) -> Choice {
        let (asking, modes) = (&self.profile.asking, &self.opened["modes"]);
        let is_lax = |mode: &str| options.ask_always && asking.lax_modes.contains(&mode);
        let current = modes["currentModeId"].string().or_else(|| self.current(Setting::Mode));
        let wanted = match &options.session_mode {
            Some(mode) if is_lax(mode) => {
                return unsupported(format!(
                    "in --session-mode {mode} the agent would not ask, and no verdict or hard stop would bind"
                ));
            }
            Some(mode) => mode,
            None if current.as_deref().is_some_and(is_lax) => asking.mode,
            None => return Ok(None),
        };
        let listed = || modes["availableModes"].items().iter().map(|mode| mode["id"].text());
        if listed().any(|mode| mode == wanted) {
            return Ok(Some(("session/set_mode", json!({"modeId": wanted}))));
        }
        let Some(option) = self.setting(Setting::Mode) else {
            return unsupported(format!(
                "the agent has no session mode {wanted}{}",
                offering(listed())
            ));
        };
        option.request(wanted, "session mode")
    }

    fn choose_model(&self, options: &Options) -> Choice {
        let carriers = self.profile.carriers;
        let (Some(model), true) = (options.model.as_deref(), self.is_ours(carriers.model)) else {
            return Ok(None);
        };
        if carriers.saves_choices {
            let program = self.profile.program;
            return unsupported(format!(
                "the agent would save --model in your settings; start it as {program}, or give it the model itself"
            ));
        }
        Ok(Some(match self.setting(Setting::Model) {
            // The list need not be whole, so the agent has the last word on a model.
            Some(option) => option.set_to(option.value_for(model).unwrap_or(model)),
            // What agents offered before the protocol had settings.
            None => ("session/set_model", json!({"modelId": model})),
        }))
    }

    fn choose_effort(&self, options: &Options, out: &mut Reports) -> Choice {
        let carriers = self.profile.carriers;
        let (Some(effort), true) = (options.effort.as_deref(), self.is_ours(carriers.effort))
        else {
            return Ok(None);
        };
        match self.setting(Setting::Effort) {
            Some(option) if !carriers.saves_choices => option.request(effort, "effort"),
            _ => {
                out.push(Report::InPrompt(
                    Feature::Effort,
                    "this agent offers none for one session of this model".into(),
                ));
                Ok(None)
            }
        }
    }
}

/// The next step, or the report that ends the run.
type Outcome = Result<Next, Box<Report>>;

/// The method and parameters that choose a setting, if there is anything to choose.
type Choice = Result<Option<(&'static str, Value)>, Box<Report>>;

impl Setting {
    fn category(self) -> &'static str {
        match self {
            Setting::Mode => "mode",
            Setting::Model => "model",
            Setting::Effort => "thought_level",
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Setting::Mode => "the session mode",
            Setting::Model => "--model",
            Setting::Effort => "--effort",
        }
    }
}

impl ConfigOption {
    fn set_to(&self, value: &str) -> (&'static str, Value) {
        ("session/set_config_option", json!({"configId": self.id, "value": value}))
    }

    fn request(&self, value: &str, what: &str) -> Choice {
        let values = || self.choices().map(|(value, _)| value);
        if values().any(|offered| offered == value) {
            Ok(Some(self.set_to(value)))
        } else {
            unsupported(format!("the agent has no {what} {value}{}", offering(values())))
        }
    }

    /// The value that is, or else is named, `wanted`.
    fn value_for(&self, wanted: &str) -> Option<&str> {
        let exact = self.choices().find(|(value, _)| *value == wanted);
        exact
            .or_else(|| self.choices().find(|(_, name)| *name == Some(wanted)))
            .map(|(value, _)| value)
    }
}

fn unsupported<T>(cause: String) -> Result<T, Box<Report>> {
    Err(Report::Unsupported(cause).into())
}

/// The end of a message that lists what may be chosen instead.
fn offering<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let list = values.collect::<Vec<_>>().join(", ");
    if list.is_empty() {
        list
    } else {
        format!("; it offers {}", hf_base::text::excerpt(&list, 600))
    }
}

/// `cause`, with what to do about a missing login.
pub fn login_advice(cause: &str) -> String {
    format!(
        "{}; sign in with the agent's own command, or set its API key",
        cause.trim_end_matches('.')
    )
}

fn server(McpServer { name, transport }: &McpServer) -> Value {
    let list = |pairs: &[(String, String)]| -> Value {
        pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
    };
    match transport {
        Transport::Stdio { command, args, env } => {
            json!({"name": name, "command": command, "args": args, "env": list(env)})
        }
        Transport::Http { url, headers } => {
            json!({"type": "http", "name": name, "url": url, "headers": list(headers)})
        }
        Transport::Sse { url, headers } => {
            json!({"type": "sse", "name": name, "url": url, "headers": list(headers)})
        }
    }
}
