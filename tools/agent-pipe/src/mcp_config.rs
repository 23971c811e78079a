//! `--mcp-config`: the servers that the agent is to be given.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_mcp_config::{ServerEntry, ServerList};

use crate::adapter::{McpServer, Transport};
use crate::secrets::Secrets;

/// What the files hold.
#[derive(Default)]
pub struct McpConfig {
    pub servers: Vec<McpServer>,
    pub secrets: Secrets,
    /// About members that are not passed on.
    pub warnings: Vec<String>,
}

impl McpConfig {
    /// Reads the files, for an agent that works in `cwd`. Any fault is status 2.
    pub fn load(paths: &[PathBuf], cwd: &Path) -> Result<Self> {
        let mut config = McpConfig::default();
        for path in paths {
            let list = ServerList::read(path, cwd)?;
            for name in list.names() {
                let Some(entry) = list.server(name)? else { continue };
                let warning =
                    |member| format!("{}: {name}: {member:?} is not passed on", path.display());
                config.warnings.extend(entry.ignored.iter().map(warning));
                config.add(name, entry).map_err(|failure| failure.at(path.display()))?;
            }
        }
        Ok(config)
    }

    fn add(&mut self, name: &str, entry: ServerEntry) -> Result<()> {
        // As Claude Code spells it in a tool's name, so that one rule serves every agent.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if name.is_empty() || self.servers.iter().any(|server| server.name == name) {
            return Err(Failure::usage(format_args!(
                "each server needs a name of its own, and {name:?} is none"
            )));
        }
        let ServerEntry { mut transport, cwd, variables, .. } = entry;
        let settings = match &mut transport {
            Transport::Stdio { command, args, env } => {
                // Few agents can start a server in another folder.
                if let Some(cwd) = cwd {
                    let (script, program) = (r#"cd -- "$0" && exec "$@""#, command.clone());
                    args.splice(..0, ["-c".into(), script.into(), cwd, program]);
                    *command = "sh".into();
                }
                env
            }
            Transport::Http { url, headers } | Transport::Sse { url, headers } => {
                self.secrets.add_setting("url", url);
                headers
            }
        };
        for (name, value) in variables.iter().chain(&*settings) {
            self.secrets.add_setting(name, value);
        }
        self.servers.push(McpServer { name, transport });
        Ok(())
    }
}
