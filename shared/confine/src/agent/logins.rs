//! Choosing the logins that are there, and giving each secret a stand-in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use hf_agents::{Credential, Export, Exposed, Login, LoginFile, Place, Setup};
use hf_base::{Failure, Result};
use hf_policy::NamePattern;
use hf_proxy::{Route, host_of_url};
use serde_json::{Value, json};

use super::folders::Folders;
use super::stand_ins::StandIns;
use super::{AgentNeeds, helper};
use crate::additions::Additions;
use crate::engine::cannot;
use crate::environment::JAVA_TRUST;
use crate::layout::Entry;
use crate::plan::Plan;
use crate::run_folder::RunFolder;

/// The logins of one run.
pub struct Logins<'a> {
    setup: &'a Setup,
    keep: Vec<NamePattern>,
    /// Each real key, with where it may be sent.
    keys: BTreeMap<String, Vec<Route>>,
    /// The texts that stand for a key in the settings: each, the key, and what precedes its stand-in.
    spellings: Vec<(String, String, &'static str)>,
    /// The variables that get a stand-in.
    concealed: BTreeSet<String>,
    /// The variables that go in as they are.
    exposed: BTreeSet<String>,
    /// The private login files.
    files: Vec<(Place, Value)>,
    exposed_files: Vec<(Place, String)>,
    shown: Vec<PathBuf>,
    has_policy_secrets: bool,
}

impl<'a> Logins<'a> {
    /// Begins with the policy's `secrets`, whose hosts its own rules open.
    pub fn of_policy(plan: &Plan, setup: &'a Setup, additions: &mut Additions) -> Result<Self> {
        let mut logins = Logins {
            setup,
            keep: plan.keep_env.iter().filter_map(|glob| NamePattern::rule(glob)).collect(),
            keys: BTreeMap::new(),
            spellings: Vec::new(),
            concealed: BTreeSet::new(),
            exposed: BTreeSet::new(),
            files: Vec::new(),
            exposed_files: Vec::new(),
            shown: Vec::new(),
            has_policy_secrets: !plan.policy.secrets().is_empty(),
        };
        for secret in plan.policy.secrets() {
            let host = secret.host.rsplit_once(':').map_or(&*secret.host, |(host, _)| host);
            let is_local = host == "localhost" || host == "[::1]" || host.starts_with("127.");
            let scheme = if is_local || secret.port == Some(80) { "http" } else { "https" };
            let route = Route::new(&format!("{scheme}://{}", secret.host))?;
            let routes = [route];
            let of_servers = setup.server_values(&secret.name);
            of_servers.iter().for_each(|value| _ = logins.add_key(value, &routes));
            if !logins.add_variable(&secret.name, &routes) && of_servers.is_empty() {
                additions.warnings.push(format!("the secret {} is not set", secret.name));
            }
        }
        Ok(logins)
    }

    /// Adds each login of the agent that is there, and opens its hosts.
    pub fn add_agent(&mut self, agent: &AgentNeeds, additions: &mut Additions) -> Result<()> {
        let name = agent.record.name;
        for login in (agent.record.logins)(self.setup) {
            let Login { credential, routes, opens, warning } = login;
            let routes = proxied_routes(&routes);
            match self.add(credential, &routes, additions) {
                Ok(false) => continue,
                Ok(true) => {}
                // A recording needs no login.
                Err(_) if agent.words.iter().any(|it| Path::new(it).ends_with("trace-replay")) => {}
                Err(failure) => return Err(failure.at(format_args!("cannot confine {name}"))),
            }
            additions.hosts.extend(routes.iter().map(Route::host_rule));
            additions.hosts.extend(opens.iter().filter_map(|url| host_of_url(url)));
            additions.warnings.extend(warning);
        }
        for Login { credential, routes, .. } in self.setup.server_logins() {
            self.add(credential, &proxied_routes(&routes), additions)?;
        }
        additions.hosts.sort();
        additions.hosts.dedup();
        Ok(())
    }

    /// Whether the credential is there.
    fn add(&mut self, it: Credential, routes: &[Route], additions: &mut Additions) -> Result<bool> {
        Ok(match it {
            Credential::None => true,
            Credential::Variable(name) if self.is_kept(&name) => {
                self.setup.variable(&name).is_some()
            }
            Credential::Variable(name) => self.add_variable(&name, routes),
            Credential::Key { spelled, key } => {
                self.spellings.extend((spelled != key).then(|| (spelled, key.clone(), "")));
                self.add_key(&key, routes)
            }
            Credential::Command(text) => {
                let mut command = Command::new("/bin/sh");
                command.args(["-c", &text]);
                let key = helper::output(command, &self.home()).map_err(|cause| {
                    Failure::usage(format_args!("the command that prints its key failed: {cause}"))
                        .advising("try that command of its settings in your home folder")
                })?;
                self.spellings.push((text, key.clone(), "echo "));
                self.add_key(&key, routes)
            }
            Credential::File(file) => self.add_file(file, routes, additions)?,
            Credential::Traded { url, pointer } => {
                additions.secrets.add_trade(Route::new(&url)?, pointer, routes.into())?;
                true
            }
            Credential::Exposed(Exposed { variables, files, shown, export }) => {
                self.exposed.extend(variables);
                self.exposed_files.extend(files);
                self.shown.extend(shown);
                export.map_or(Ok(true), |export| self.add_exported(export))?
            }
            Credential::Unusable { cause, remedy } => {
                return Err(Failure::usage(cause).advising(remedy));
            }
        })
    }

    fn add_variable(&mut self, name: &str, routes: &[Route]) -> bool {
        let values = self.setup.values(name);
        let is_set = values.iter().filter(|value| self.add_key(value, routes)).count() > 0;
        self.concealed.extend(is_set.then(|| name.to_owned()));
        is_set
    }

    fn add_key(&mut self, key: &str, routes: &[Route]) -> bool {
        let key = key.trim();
        if !key.is_empty() {
            self.keys.entry(key.into()).or_default().extend_from_slice(routes);
        }
        !key.is_empty()
    }

    fn add_file(&mut self, it: LoginFile, routes: &[Route], run: &mut Additions) -> Result<bool> {
        let LoginFile { place, mut tokens, members, refresh } = it;
        let stored = self.setup.stored(place);
        let is_set = |at: &String| {
            stored.pointer(at).and_then(Value::as_str).is_some_and(|it| !it.is_empty())
        };
        let mut secrets = tokens.iter().chain(refresh.iter().map(|it| &it.refresh)).peekable();
        let has_secrets = secrets.peek().is_some();
        let Some(path) = self.setup.path(place).filter(|_| !has_secrets || secrets.any(is_set))
        else {
            return Ok(false);
        };
        let mut values =
            Vec::from_iter(members.into_iter().filter_map(|pointer| {
                stored.pointer(&pointer).cloned().map(|value| (pointer, value))
            }));
        if has_secrets {
            let refresh = refresh.map(proxied).transpose()?;
            if let Some(refresh) = &refresh {
                run.hosts.push(refresh.endpoint.host_rule());
                if !tokens.contains(&refresh.access) {
                    tokens.push(refresh.access.clone());
                }
            }
            // An agent wants the members to be there, even if one is blank.
            values.extend(
                tokens
                    .iter()
                    .filter(|it| stored.pointer(it).is_some())
                    .map(|it| (it.clone(), json!(""))),
            );
            let file = hf_proxy::LoginFile { path, tokens, routes: routes.into(), refresh };
            let stand_ins = run.secrets.add_login(file)?;
            values.extend(stand_ins.into_iter().map(|(pointer, text)| (pointer, text.into())));
        }
        let at = self.files.iter().position(|(own, _)| *own == place).unwrap_or_else(|| {
            self.files.push((place, json!({})));
            self.files.len() - 1
        });
        values.into_iter().for_each(|(pointer, value)| put(&mut self.files[at].1, &pointer, value));
        Ok(true)
    }

    fn add_exported(&mut self, export: Export) -> Result<bool> {
        let Some((program, arguments)) = export.command.split_first() else { return Ok(false) };
        let mut command = Command::new(program);
        command.args(arguments);
        let printed = helper::output(command, &self.home()).and_then(|text| {
            serde_json::from_str::<Value>(&text).map_err(|_| "it printed no JSON".to_owned())
        });
        match (printed, export.remedy) {
            (Ok(printed), _) => {
                let line = |line: &str| match line.split_once('{') {
                    Some((start, name)) => {
                        Some(format!("{start}{}\n", printed[name.trim_end_matches('}')].as_str()?))
                    }
                    None => Some(format!("{line}\n")),
                };
                let text = export.template.lines().filter_map(line).collect();
                self.exposed_files.push((export.place, text));
                Ok(true)
            }
            (Err(cause), Some(remedy)) => {
                let cause = format_args!("`{}` failed: {cause}", export.command.join(" "));
                Err(Failure::usage(cause).advising(remedy))
            }
            (Err(_), None) => Ok(false),
        }
    }

    /// Makes the stand-ins and the run's CA, and sets the variables that hold or name them.
    pub fn finish(&mut self, folder: &RunFolder, additions: &mut Additions) -> Result<StandIns> {
        let mut stand_ins = StandIns::default();
        for (key, routes) in std::mem::take(&mut self.keys) {
            stand_ins.add_key(&key, additions.secrets.add_key(&key, routes)?);
        }
        for (spelled, key, before) in &self.spellings {
            if let Some(stand_in) = stand_ins.of(key).map(|it| [before, it].concat()) {
                stand_ins.add_key(spelled, stand_in);
            }
        }
        for (name, value) in &self.setup.environment {
            if self.concealed.contains(name) {
                additions.set(name, stand_ins.of(value).unwrap_or_default());
            } else if self.exposed.contains(name) {
                additions.set(name, value);
            }
        }
        if !additions.secrets.is_empty() {
            let trust = folder.folder("trust")?;
            let mut variables = additions.secrets.write_trust(&trust)?;
            // No agent is written in Java, but a registry's client may be.
            if self.has_policy_secrets && !variables.is_empty() {
                let store = hf_proxy::write_for_java(&trust).map_err(cannot("write Java's CAs"))?;
                variables.push((JAVA_TRUST, store));
            }
            for (name, path) in variables {
                additions.set(name, path);
            }
            additions.add(trust, Entry::read_only());
        }
        self.shown.iter().for_each(|path| folder.show(path, additions));
        Ok(stand_ins)
    }

    /// Writes the private login files.
    pub fn write_files(
        &mut self,
        stand_ins: &StandIns,
        folders: &mut Folders,
        additions: &mut Additions,
    ) -> Result<()> {
        for (place, content) in &mut self.files {
            stand_ins.conceal_all("", content);
            folders.write(*place, &content.to_string(), additions)?;
        }
        self.exposed_files
            .iter()
            .try_for_each(|(place, text)| folders.write(*place, text, additions))
    }

    /// Whether a variable gets a stand-in.
    pub fn is_concealed(&self, name: &str) -> bool {
        self.concealed.contains(name)
    }

    /// Whether a variable goes in as it is, whatever it holds.
    pub fn is_kept(&self, name: &str) -> bool {
        let is_asked = self.exposed.contains(name) || self.keep.iter().any(|it| it.matches(name));
        is_asked && !self.is_concealed(name)
    }

    /// A helper is not run in the workspace, whose files an agent may have written.
    fn home(&self) -> PathBuf {
        self.setup.path(Place::in_home("")).filter(|it| it.is_dir()).unwrap_or_else(|| "/".into())
    }
}

/// An address that cannot be read opens nothing, and the agent has its own word for it.
fn proxied_routes(routes: &[hf_agents::Route]) -> Vec<Route> {
    routes.iter().filter_map(|it| Some(Route::new(&it.url).ok()?.only(it.paths))).collect()
}

/// A refresh, in the proxy's terms.
fn proxied(refresh: hf_agents::Refresh) -> Result<hf_proxy::Refresh> {
    use hf_agents::{Lock, Update};
    let update = |update| match update {
        Update::ExpiryMillis { early_seconds } => hf_proxy::Update::ExpiryMillis { early_seconds },
        Update::ExpirySeconds => hf_proxy::Update::ExpirySeconds,
        Update::Now => hf_proxy::Update::Now,
        Update::Words(name) => hf_proxy::Update::Words(name.into()),
        Update::Member(name) => hf_proxy::Update::Member(name.into()),
        Update::Remove => hf_proxy::Update::Remove,
    };
    let lock = |lock| match lock {
        Lock::Folder(path) => hf_proxy::Lock::Folder(path),
        Lock::File(path) => hf_proxy::Lock::File(path),
    };
    Ok(hf_proxy::Refresh {
        endpoint: Route::new(&refresh.url)?,
        access: refresh.access.unwrap_or_else(|| hf_proxy::Refresh::UNSAVED.into()),
        refresh: refresh.refresh,
        id: refresh.id,
        updates: refresh.updates.into_iter().map(|(at, it)| (at, update(it))).collect(),
        locks: refresh.locks.into_iter().map(lock).collect(),
    })
}

/// Sets the member at `pointer`, and makes the objects on the way.
fn put(document: &mut Value, pointer: &str, value: Value) {
    let names = pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"));
    *names.fold(document, |parent, name| &mut parent[name]) = value;
}
