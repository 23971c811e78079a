//! The user's settings and variables, as the agent finds them inside.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hf_agents::{Agent, Layer, PathUse, Setup, settings};
use hf_base::Result;
use serde_json::{Map, Value};

use super::folders::Folders;
use super::logins::Logins;
use super::stand_ins::StandIns;
use super::{files, servers};
use crate::additions::Additions;
use crate::engine::cannot;
use crate::run_folder::RunFolder;
use crate::secrets::{has_login, is_secret_name};
use crate::wildcard;

/// What a hook is given that is no program, and no secret either.
const SCRIPTS: &str = "*.cjs *.js *.mjs *.py *.rb *.sh *.toml *.ts";

/// The variables that lead an agent to a proxy, and make it trust one.
const NETWORK: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
                       NODE_EXTRA_CA_CERTS CODEX_CA_CERTIFICATE SSL_CERT_FILE";

/// Whether a variable is withheld from an agent that reads it. A number or a switch is no secret.
fn is_secret(agent: &Agent, name: &str, value: &str) -> bool {
    let is_plain = value.parse::<u32>().is_ok() || ["true", "false", ""].contains(&value);
    has_login(value) || (is_secret_name(name) && !is_plain && !agent.variables.contains(&name))
}

/// Lets in the variables that the agent reads.
pub fn pass_variables(
    agent: &Agent,
    setup: &Setup,
    stand_ins: &StandIns,
    folder: &RunFolder,
    additions: &mut Additions,
) {
    for (name, value) in &setup.environment {
        if agent.variables.iter().any(|glob| wildcard::matches(glob, name))
            && !is_secret(agent, name, value)
        {
            additions.passed.insert(name.into(), stand_ins.conceal(name, value).into());
        }
    }
    for &(name, path_use) in agent.path_variables {
        match (path_use, setup.variable(name)) {
            (PathUse::Read, Some(path)) => folder.show(&setup.directory.join(path), additions),
            (PathUse::Read, None) => {}
            (PathUse::State, _) => additions.unset(name),
            (PathUse::Temporary, _) => {
                let set = additions.variables.get(std::ffi::OsStr::new("TMPDIR")).cloned();
                additions.variables.insert(name.into(), set.flatten());
            }
        }
    }
    agent.temporary.iter().for_each(|&name| folder.discard_from_tmp(name));
}

/// Writes a private copy of each settings file, and shows the scripts that they name.
pub fn write(
    setup: &Setup,
    logins: &Logins,
    stand_ins: &mut StandIns,
    inside: &Path,
    folders: &mut Folders,
    additions: &mut Additions,
) -> Result<()> {
    for layer in &setup.layers {
        let mut private = layer.settings.clone();
        if let Some(Value::Object(variables)) =
            layer.variables.pointer().and_then(|pointer| private.pointer_mut(pointer))
        {
            drop_network_variables(variables, setup, additions);
            filter_variables(variables, folders.agent, logins, stand_ins);
        }
        for pointer in layer.servers(&setup.directory) {
            if let Some(server) = private.pointer_mut(&pointer) {
                additions.warnings.extend(servers::filter(&pointer, server, logins, stand_ins));
            }
        }
        if let Some(Value::Object(table)) =
            layer.file.and_then(|file| private.pointer_mut(file.by_workspace?))
        {
            keep_own(table, &setup.directory, inside);
        }
        stand_ins.conceal_all("", &mut private);
        for path in scripts(&private, setup) {
            folders.run.show(&path, additions);
        }
        write_layer(layer, &private, setup, stand_ins, folders, additions)?;
    }
    Ok(())
}

fn write_layer(
    layer: &Layer,
    private: &Value,
    setup: &Setup,
    stand_ins: &mut StandIns,
    folders: &mut Folders,
    additions: &mut Additions,
) -> Result<()> {
    let is_changed = layer.is_changed || *private != layer.settings;
    match (layer.file, &layer.given_as) {
        (Some(file), _) if is_changed => {
            let name = file.place.relative().to_string_lossy().into_owned();
            folders.write(file.place, &settings::print(&name, private)?, additions)
        }
        (Some(file), _) => folders.copy(file.place, additions),
        (None, Some(given)) => {
            let (real, text) = (setup.directory.join(given), settings::print(given, private)?);
            let path = match folders.paths_of(&real) {
                // The agent may look for it there, as for a profile.
                Some(paths) => files::create(folders.run.base(), &paths.private, text.as_bytes())
                    .map(|()| paths.inside)
                    .map_err(cannot(format_args!("make a private {given}")))?,
                None if is_changed => folders.write_apart(&real, &text, additions)?,
                None => {
                    folders.run.show(&real, additions);
                    return Ok(());
                }
            };
            let path = path.to_string_lossy().into_owned();
            let set = additions.passed.values_mut();
            set.filter(|value| **value == **given).for_each(|value| *value = (&path).into());
            stand_ins.add_path(given, path);
            Ok(())
        }
        (None, None) => Ok(()),
    }
}

/// A proxy or a CA in the settings would take the place of the sandbox's own.
fn drop_network_variables(
    variables: &mut Map<String, Value>,
    setup: &Setup,
    additions: &mut Additions,
) {
    variables.retain(|name, value| {
        let is_ours = wildcard::is_listed(NETWORK, &name.to_ascii_uppercase());
        if is_ours && setup.environment.get(name).map(String::as_str) != value.as_str() {
            additions.warnings.push(format!(
                "the sandbox does not follow {name} in the agent's settings; export it"
            ));
        }
        !is_ours
    });
}

/// Variables that settings set are withheld as those of the environment are.
fn filter_variables(
    variables: &mut Map<String, Value>,
    agent: &Agent,
    logins: &Logins,
    stand_ins: &StandIns,
) {
    variables.retain(|name, value| {
        let text = value.as_str().unwrap_or_default();
        if let Some(stand_in) = stand_ins.of(text).filter(|_| logins.is_concealed(name)) {
            *value = stand_in.into();
            return true;
        }
        logins.is_kept(name) || !is_secret(agent, name, text)
    });
}

/// Leaves only the members for this workspace and the folders above it, under their paths inside.
fn keep_own(table: &mut Map<String, Value>, directory: &Path, inside: &Path) {
    table.retain(|path, _| directory.starts_with(path));
    if let Some(own) = table.get(&*directory.to_string_lossy()).cloned() {
        table.insert(inside.to_string_lossy().into(), own);
    }
}

/// The programs and scripts that the commands in `settings` name. A hook that is not found is
/// passed over by most agents, and with it what it would have denied.
fn scripts(settings: &Value, setup: &Setup) -> Vec<PathBuf> {
    let home = setup.variable("HOME").unwrap_or_default();
    let script = |word: String| {
        let rest = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
        let path = rest.map_or(PathBuf::from(&word), |rest| Path::new(&home).join(rest));
        let file = path.metadata().ok().filter(|it| it.is_file() && path.is_absolute())?;
        (file.permissions().mode() & 0o111 != 0 || wildcard::is_listed(SCRIPTS, &word))
            .then_some(path)
    };
    let mut words = Vec::new();
    command_words(settings, false, &mut words);
    words.into_iter().filter_map(script).collect()
}

fn command_words(value: &Value, is_command: bool, words: &mut Vec<String>) {
    match value {
        Value::String(text) if is_command => words.extend(shlex::split(text).unwrap_or_default()),
        Value::Array(items) => items.iter().for_each(|item| command_words(item, is_command, words)),
        Value::Object(members) => {
            for (name, member) in members {
                let is_command = ["command", "args", "bash", "notify"].contains(&name.as_str());
                command_words(member, is_command, words);
            }
        }
        _ => {}
    }
}
