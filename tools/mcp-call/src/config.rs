//! `--server NAME`: an entry of `.mcp.json`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use hf_base::{Failure, Json, Result, Status, files};
use hf_child::{ChildFlags, Launch};
use serde::Deserialize;

use crate::near;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<String>,
    #[serde(default)]
    disabled: bool,
}

/// How to start the server `name` of the file at `path`. Every failure has status 2.
pub fn launch(name: &str, path: Option<&Path>, flags: ChildFlags) -> Result<Launch> {
    let path = path.unwrap_or(Path::new(".mcp.json"));
    let text = files::read_text(path)?;
    let launch =
        entry(&text, name).and_then(|entry| entry.launch(flags).map_err(|why| why.at(name)));
    launch.map_err(|failure| failure.with_status(Status::Usage).at(path.display()))
}

fn entry(text: &str, name: &str) -> Result<Entry> {
    // The file may hold keys, so none of it is quoted.
    let whole = Json::parse(text).map_err(Failure::without_excerpt)?;
    let [usual, editors] = whole.members(["mcpServers", "servers"]);
    let servers = usual.or(editors).ok_or_else(|| Failure::usage("it has no mcpServers"))?;
    let entry = servers.get(name).ok_or_else(|| {
        let names: Vec<Cow<'_, str>> =
            servers.entries().iter().map(|(name, _)| name.text()).collect();
        Failure::usage(format_args!("there is no server {name}"))
            .advising(near::advice(name, &names))
    })?;
    serde_json::from_str(entry.raw()).map_err(|_| {
        Failure::usage(
            "command and cwd must be strings, args a list of strings, and env an object of strings",
        )
        .at(name)
    })
}

impl Entry {
    fn launch(&self, flags: ChildFlags) -> Result<Launch> {
        let command = match (&self.command, &self.url) {
            _ if self.disabled => return Err(Failure::usage("it is disabled")),
            (Some(command), _) => command,
            (None, Some(url)) => return Err(hf_engine::needs_bridge(url)),
            (None, None) => return Err(Failure::usage("it has no command")),
        };
        let words = std::iter::once(command).chain(&self.args).map(|word| expand(word));
        let mut launch = Launch::new(&words.collect::<Result<Vec<_>>>()?, flags)?;
        for (name, value) in &self.env {
            launch.command.env(name, expand(value)?);
        }
        if let Some(cwd) = &self.cwd {
            let cwd = expand(cwd)?;
            if !Path::new(&cwd).is_dir() {
                return Err(Failure::usage(format_args!("its cwd, {cwd}, is no folder")));
            }
            launch.command.current_dir(cwd);
        }
        Ok(launch)
    }
}

/// `text` with `${NAME}` and `${NAME:-DEFAULT}` replaced from the environment.
fn expand(text: &str) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = match (std::env::var(name).ok(), default) {
            (Some(value), _) if !value.is_empty() || default.is_none() => value,
            (_, Some(default)) => default.to_owned(),
            (_, None) => {
                return Err(Failure::usage(format_args!("the variable {name} is not set")));
            }
        };
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}
