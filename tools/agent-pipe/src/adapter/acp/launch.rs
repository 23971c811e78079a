//! Turns a profile and the options into the agent's arguments and environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use serde_json::{Value, json};

use super::profile::{Carrier, Distrust, LaunchChange, Profile};
use super::{settings, setup_file};
use crate::adapter::{AgentLaunch, HostSystem, Options};

/// The launch of an agent that is known before it starts.
pub fn prepare(profile: &Profile, options: &Options, host: &dyn HostSystem) -> Result<AgentLaunch> {
    let mut builder = Builder {
        launch: AgentLaunch::default(),
        cwd: &options.cwd,
        host,
        copies: BTreeMap::new(),
    };
    let mut script = String::new();
    if let Some((name, text)) = profile.script {
        script = host.private_file(name, text)?;
        setup_file::add(options, host, &mut builder.launch)?;
    }
    builder.apply(profile.always, &script)?;
    if options.confined {
        builder.apply(profile.confined, &script)?;
    }
    if options.ask_always {
        refuse_laxness(profile, options, host)?;
        builder.apply(profile.asking.launch, &script)?;
    }
    match profile.distrust {
        Distrust::Launch(changes) if !options.trust_workspace => builder.apply(changes, &script)?,
        Distrust::Refuse { file, runs } if !options.trust_workspace => {
            for (path, settings) in file.read(&options.cwd, host)? {
                refuse_programs(&path, &settings, runs)?;
            }
        }
        _ => {}
    }

    let carriers = profile.carriers;
    let mut servers = None;
    if matches!(carriers.mcp_config, Carrier::Launch(_)) && !options.mcp_servers.is_empty() {
        let file = json!({"mcpServers": setup_file::servers_by_name(&options.mcp_servers)});
        servers = Some(host.private_file("mcp.json", &file.to_string())?);
    }
    for (carrier, values) in [
        (carriers.model, options.model.as_slice()),
        (carriers.effort, options.effort.as_slice()),
        (carriers.system_prompt, options.system_prompt.as_slice()),
        (carriers.add_dir, options.add_dirs.as_slice()),
        (carriers.mcp_config, servers.as_slice()),
    ] {
        if let Carrier::Launch(changes) = carrier {
            values.iter().try_for_each(|value| builder.apply(changes, value))?;
        }
    }
    for (variable, copy) in std::mem::take(&mut builder.copies) {
        builder.set(
            variable,
            &host.private_file(&format!("{variable}/settings.json"), &copy.to_string())?,
        );
    }
    Ok(builder.launch)
}

/// The first of `flags` that is among `words`, alone or as `FLAG=VALUE`.
pub fn flag_among(words: &[String], flags: &[&'static str]) -> Option<&'static str> {
    let is_given = |flag: &&str| words.iter().any(|word| word.split('=').next() == Some(flag));
    flags.iter().copied().find(is_given)
}

/// Where every request is allowed, asking changes nothing but that the call past `--max-steps` can
/// be refused. So the agent is made to ask, unless the user has told it otherwise.
pub fn asking_for_steps(profile: &Profile, options: Options, host: &dyn HostSystem) -> Options {
    let asks = options.limits.steps.is_some()
        && options.skip_permissions
        && options.session_mode.is_none()
        && profile.asking.impossible.is_none()
        // A script of ours counts the steps inside the agent.
        && profile.script.is_none()
        && refuse_laxness(profile, &options, host).is_ok();
    Options { ask_always: options.ask_always || asks, ..options }
}

fn refuse_laxness(profile: &Profile, options: &Options, host: &dyn HostSystem) -> Result<()> {
    let is_on = |name: &&str| {
        let value = host.variable(name).unwrap_or_default().trim().to_lowercase();
        !["", "0", "false", "no", "n", "off"].contains(&value.as_str())
    };
    let variable = profile.asking.lax_variables.iter().copied().find(is_on);
    match flag_among(&options.words, profile.asking.lax_flags).or(variable) {
        Some(name) => {
            let cause = format_args!(
                "with {name}, {} would not ask, and no verdict or hard stop would bind",
                profile.program
            );
            Err(Failure::usage(cause).advising("leave it out, and allow by rule"))
        }
        None => Ok(()),
    }
}

fn refuse_programs(path: &Path, settings: &Value, runs: &[&str]) -> Result<()> {
    let is_set = |value: &Value| !value.is_null() && *value != json!({});
    match runs.iter().find(|pointer| settings.pointer(pointer).is_some_and(is_set)) {
        Some(pointer) => {
            let member = pointer.trim_start_matches('/').replace('/', ".");
            let cause = format_args!(
                "the agent would run the programs under {member} in {}",
                path.display()
            );
            Err(Failure::usage(cause).advising("pass --trust-workspace if you trust them"))
        }
        None => Ok(()),
    }
}

struct Builder<'a> {
    launch: AgentLaunch,
    cwd: &'a str,
    host: &'a dyn HostSystem,
    /// The settings files to write, by the variable that names each.
    copies: BTreeMap<&'static str, Value>,
}

impl Builder<'_> {
    fn apply(&mut self, changes: &[LaunchChange], value: &str) -> Result<()> {
        changes.iter().try_for_each(|change| self.apply_one(change, value))
    }

    fn apply_one(&mut self, change: &LaunchChange, value: &str) -> Result<()> {
        let parse = |json: &str| {
            settings::parse("a profile", &json.replace("\"{}\"", &json!(value).to_string()))
        };
        match *change {
            LaunchChange::Arguments(words) => {
                self.launch.arguments.extend(words.iter().map(|word| word.replace("{}", value)));
            }
            LaunchChange::Variable(name, text) => self.set(name, &text.replace("{}", value)),
            LaunchChange::Fallback(name, text) => {
                if self.variable(name).is_none() {
                    self.set(name, text);
                }
            }
            LaunchChange::Merge { variable, json, outranks } => {
                let mut ours = parse(json)?;
                for (place, pointer) in outranks {
                    for (_, file) in place.read(self.cwd, self.host)? {
                        settings::spare_prohibitions(
                            &mut ours,
                            file.pointer(pointer).unwrap_or(&Value::Null),
                        );
                    }
                }
                let theirs =
                    settings::parse(variable, &self.variable(variable).unwrap_or_default())?;
                self.set(variable, &merged(theirs, ours).to_string());
            }
            LaunchChange::MergeFile { variable, usual, json, neighbour: (other, name) } => {
                let path = PathBuf::from(self.variable(variable).unwrap_or_else(|| usual.into()));
                if self.variable(other).is_none() {
                    self.set(other, &path.with_file_name(name).to_string_lossy());
                }
                let theirs = match self.copies.remove(variable) {
                    Some(copy) => copy,
                    None => settings::read(&path, self.host)?.unwrap_or_default(),
                };
                self.copies.insert(variable, merged(theirs, parse(json)?));
            }
        }
        Ok(())
    }

    /// As the agent would see it after the changes so far.
    fn variable(&self, name: &str) -> Option<String> {
        let ours = self.launch.environment.iter().find(|(set, _)| set == name);
        ours.map(|(_, value)| value.clone())
            .or_else(|| self.host.variable(name))
            .filter(|value| !value.is_empty())
    }

    fn set(&mut self, name: &str, value: &str) {
        self.launch.environment.retain(|(set, _)| set != name);
        self.launch.set(name, value);
    }
}

fn merged(mut theirs: Value, mut ours: Value) -> Value {
    settings::spare_prohibitions(&mut ours, &theirs);
    settings::merge(&mut theirs, ours);
    theirs
}
