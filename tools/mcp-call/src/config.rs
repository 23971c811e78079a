//! `--server NAME`: an entry of `.mcp.json`.

use std::borrow::Cow;
use std::path::Path;

use hf_base::{Failure, Result};
use hf_child::{ChildFlags, Launch};
use hf_mcp_config::{ServerList, Transport};

use crate::near;

/// How to start the server `name` of the file at `path`. Every failure has status 2.
pub fn launch(name: &str, path: Option<&Path>, flags: ChildFlags) -> Result<Launch> {
    let path = path.unwrap_or(Path::new(".mcp.json"));
    let list = ServerList::read(path, Path::new("."))?;
    let names: Vec<Cow<'_, str>> = list.names().map(Cow::from).collect();
    let Some(entry) = list.server(name)? else {
        let failure = if names.iter().any(|other| other == name) {
            Failure::usage("it is disabled").at(name)
        } else {
            Failure::usage(format_args!("there is no server {name}"))
                .advising(near::advice(name, &names))
        };
        return Err(failure.at(path.display()));
    };
    match entry.transport {
        Transport::Stdio { command, args, env } => {
            let mut launch = Launch::new(&[command], flags)?;
            launch.command.args(args).envs(env);
            if let Some(cwd) = entry.cwd {
                launch.command.current_dir(cwd);
            }
            Ok(launch)
        }
        Transport::Http { url, .. } | Transport::Sse { url, .. } => {
            // A variable may have put a key in it.
            let shown = if entry.variables.is_empty() { &url } else { "URL" };
            Err(hf_engine::needs_bridge(shown).at(name).at(path.display()))
        }
    }
}
