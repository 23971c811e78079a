//! `--mcp-config`: the `{"mcpServers":{...}}` files of Claude Code, Claude Desktop and others.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Json, Result, Status, files};
use serde_json::{Map, Value};

use crate::adapter::{McpServer, Transport};
use crate::secrets::Secrets;

const KNOWN_MEMBERS: [&str; 10] = [
    "type",
    "command",
    "args",
    "env",
    "url",
    "httpUrl",
    "serverUrl",
    "headers",
    "disabled",
    "description",
];

/// What the files hold.
#[derive(Default)]
pub struct McpConfig {
    pub servers: Vec<McpServer>,
    pub secrets: Secrets,
    /// About members that are not passed on.
    pub warnings: Vec<String>,
}

impl McpConfig {
    /// Reads the files, and expands `${VAR}` from our environment. Any fault is status 2.
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let mut config = McpConfig::default();
        for path in paths {
            let text = files::read_text(path)?;
            // The line with the mistake may hold a key.
            let added = config.add_file(path, &text).map_err(Failure::without_excerpt);
            added.map_err(|failure| failure.with_status(Status::Usage).at(path.display()))?;
        }
        Ok(config)
    }

    fn add_file(&mut self, path: &Path, text: &str) -> Result<()> {
        let file = Json::parse(text)?.to_value()?;
        let servers = file["mcpServers"].as_object().or(file["servers"].as_object());
        let servers = servers.ok_or_else(|| Failure::usage(r#"expected {"mcpServers":{...}}"#))?;
        for (name, entry) in servers.iter().filter(|(_, entry)| entry["disabled"] != true) {
            let transport = self.transport(entry).map_err(|failure| failure.at(name))?;
            let members = entry.as_object().into_iter().flat_map(Map::keys);
            for member in members.filter(|member| !KNOWN_MEMBERS.contains(&member.as_str())) {
                self.warnings
                    .push(format!("{}: {name}: {member:?} is not passed on", path.display()));
            }
            // As Claude Code spells it in a tool's name, so that one rule serves every agent.
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            if name.is_empty() || self.servers.iter().any(|server| server.name == name) {
                return Err(Failure::usage(format_args!(
                    "each server needs a name of its own, and {name:?} is none"
                )));
            }
            self.servers.push(McpServer { name, transport });
        }
        Ok(())
    }

    fn transport(&mut self, entry: &Value) -> Result<Transport> {
        let url = ["url", "httpUrl", "serverUrl"].into_iter().find(|key| !entry[key].is_null());
        match (entry["type"].as_str(), url) {
            (None | Some("stdio" | "local"), None) | (Some("stdio"), _) => {
                let args = match &entry["args"] {
                    Value::Null => &Vec::new(),
                    args => {
                        args.as_array().ok_or_else(|| Failure::usage("args must be an array"))?
                    }
                };
                Ok(Transport::Stdio {
                    command: self.text(&entry["command"], "command")?,
                    args: args
                        .iter()
                        .map(|arg| self.text(arg, "each of args"))
                        .collect::<Result<_>>()?,
                    env: self.pairs(&entry["env"], "env")?,
                })
            }
            (kind @ (None | Some("http" | "streamable-http" | "streamableHttp" | "sse")), url) => {
                let url = self.text(&entry[url.unwrap_or("url")], "url")?;
                self.secrets.add_setting("url", &url);
                let headers = self.pairs(&entry["headers"], "headers")?;
                Ok(match kind {
                    Some("sse") => Transport::Sse { url, headers },
                    _ => Transport::Http { url, headers },
                })
            }
            (Some(kind), _) => {
                Err(Failure::usage(format_args!("the type is stdio, http or sse, not {kind:?}")))
            }
        }
    }

    fn pairs(&mut self, object: &Value, what: &str) -> Result<Vec<(String, String)>> {
        if !object.is_null() && !object.is_object() {
            return Err(Failure::usage(format_args!("{what} must be an object")));
        }
        let mut pairs = Vec::new();
        for (name, value) in object.as_object().into_iter().flatten() {
            let value = self.text(value, name)?;
            self.secrets.add_setting(name, &value);
            pairs.push((name.clone(), value));
        }
        Ok(pairs)
    }

    fn text(&mut self, value: &Value, what: &str) -> Result<String> {
        match value {
            Value::String(text) => self.expand(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(Failure::usage(format_args!("{what} must be a string"))),
        }
    }

    /// Fills in `${VAR}`, `${env:VAR}` and `${VAR:-DEFAULT}`. `$${` stands for `${`.
    fn expand(&mut self, mut rest: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (inner, after) =
                after.split_once('}').ok_or_else(|| Failure::usage("a ${ is never closed"))?;
            let (name, default) = inner
                .split_once(":-")
                .map_or((inner, None), |(name, default)| (name, Some(default)));
            let name = name.strip_prefix("env:").unwrap_or(name);
            let value =
                std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
            if let Some(value) = &value {
                self.secrets.add_setting(name, value);
            }
            let unset = || {
                Failure::usage(format_args!("the variable {name} is not set"))
                    .advising(format_args!("set it, or write ${{{name}:-DEFAULT}}"))
            };
            expanded.extend([before, value.as_deref().or(default).ok_or_else(unset)?]);
            rest = after;
        }
        Ok(expanded + rest)
    }
}
