//! Reads the files in which editors, agents and plugins list their MCP servers.
//!
//! Every failure has status 2, and none quotes the file, which may hold keys.

mod variables;

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files, json};
use serde_json::{Map, Value};

use variables::Variables;

const WRAPPERS: [&str; 3] = ["/mcpServers", "/servers", "/mcp/servers"];
const URL_MEMBERS: [&str; 3] = ["url", "httpUrl", "serverUrl"];
const OTHER_MEMBERS: [&str; 9] =
    ["type", "command", "args", "env", "envFile", "cwd", "headers", "disabled", "description"];

/// How an MCP server is reached.
#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: Vec<(String, String)> },
    Http { url: String, headers: Vec<(String, String)> },
    Sse { url: String, headers: Vec<(String, String)> },
}

/// One server's entry, with its variables filled in.
pub struct ServerEntry {
    pub transport: Transport,
    /// The folder in which its command is to start.
    pub cwd: Option<String>,
    /// What was taken from the environment, by name.
    pub variables: Vec<(String, String)>,
    /// The names of the members that mean nothing here.
    pub ignored: Vec<String>,
}

/// One file. An entry is checked only when it is asked for.
pub struct ServerList {
    path: PathBuf,
    directory: PathBuf,
    servers: Map<String, Value>,
}

impl ServerList {
    /// `directory` is the one in which the servers are to work.
    pub fn read(path: &Path, directory: &Path) -> Result<Self> {
        let file = json::parse_settings(&files::read_text(path)?);
        let file = file.map_err(|failure| failure.at(path.display()))?;
        let is_server = |entry: &Value| !entry["command"].is_null() || url_of(entry).is_some();
        let wrapped = WRAPPERS.iter().find_map(|pointer| file.pointer(pointer)?.as_object());
        let bare = file.as_object().filter(|members| members.values().any(is_server));
        let servers = wrapped.or(bare).cloned().ok_or_else(|| {
            Failure::usage(r#"it has no mcpServers; expected {"mcpServers":{...}}"#)
                .at(path.display())
        })?;
        Ok(ServerList { path: path.into(), directory: directory.into(), servers })
    }

    /// The servers' names, in the file's order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.servers.keys().map(String::as_str)
    }

    /// `None` if there is no such server, or it is disabled.
    pub fn server(&self, name: &str) -> Result<Option<ServerEntry>> {
        let entry = self.servers.get(name).filter(|entry| entry["disabled"] != true);
        let read = |entry| read_entry(entry, Variables::new(&self.path, &self.directory));
        entry.map(read).transpose().map_err(|failure| failure.at(name).at(self.path.display()))
    }
}

fn url_of(entry: &Value) -> Option<&Value> {
    URL_MEMBERS.iter().map(|key| &entry[key]).find(|url| !url.is_null())
}

fn read_entry(entry: &Value, mut variables: Variables) -> Result<ServerEntry> {
    let kind = entry["type"].as_str();
    let is_remote = matches!(kind, Some("http" | "streamable-http" | "streamableHttp" | "sse"));
    let transport = match (entry.get("command").filter(|it| !it.is_null()), url_of(entry)) {
        (Some(command), _) if !is_remote => read_command(command, entry, &mut variables)?,
        (_, Some(url)) if is_remote || kind.is_none() => {
            let url = variables.fill(url, "url")?;
            let headers = pairs(&entry["headers"], "headers", &mut variables)?;
            match kind {
                Some("sse") => Transport::Sse { url, headers },
                _ => Transport::Http { url, headers },
            }
        }
        _ if is_remote => return Err(Failure::usage("it has no url")),
        _ if matches!(kind, None | Some("stdio" | "local")) => {
            return Err(Failure::usage("it has no command"));
        }
        _ => return Err(Failure::usage("its type must be stdio, http or sse")),
    };
    let cwd = entry.get("cwd").filter(|cwd| !cwd.is_null());
    let cwd = cwd.map(|cwd| variables.fill(cwd, "cwd")).transpose()?;
    if let Some(cwd) = cwd.as_ref().filter(|cwd| !variables.directory.join(cwd).is_dir()) {
        return Err(Failure::usage(format_args!("its cwd, {cwd}, is no folder")));
    }
    let names = entry.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let ignored = names.filter(|name| !URL_MEMBERS.contains(name) && !OTHER_MEMBERS.contains(name));
    let ignored = ignored.map(String::from).collect();
    Ok(ServerEntry { transport, cwd, variables: variables.used, ignored })
}

fn read_command(command: &Value, entry: &Value, variables: &mut Variables) -> Result<Transport> {
    let args = match &entry["args"] {
        Value::Null => Vec::new(),
        Value::Array(args) => {
            args.iter().map(|arg| variables.fill(arg, "each of args")).collect::<Result<_>>()?
        }
        _ => return Err(Failure::usage("args must be an array")),
    };
    let mut env = match &entry["envFile"] {
        Value::Null => Vec::new(),
        file => variables.read_env_file(file)?,
    };
    for (name, value) in pairs(&entry["env"], "env", variables)? {
        env.retain(|(other, _)| *other != name);
        env.push((name, value));
    }
    Ok(Transport::Stdio { command: variables.fill(command, "command")?, args, env })
}

fn pairs(object: &Value, what: &str, variables: &mut Variables) -> Result<Vec<(String, String)>> {
    if !object.is_null() && !object.is_object() {
        return Err(Failure::usage(format_args!("give {what} an object of strings")));
    }
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, value)| Ok((name.clone(), variables.fill(value, name)?))).collect()
}
