//! The private file from which a script of ours, inside the agent, learns the run's options.

use hf_base::Result;
use serde_json::{Map, Value, json};

use crate::adapter::{AgentLaunch, HostSystem, McpServer, Options, Transport};

/// Writes the file, and names it in the variable `AGENT_PIPE_SETUP`.
pub fn add(options: &Options, host: &dyn HostSystem, launch: &mut AgentLaunch) -> Result<()> {
    let system_prompt = options.system_prompt.as_deref();
    let system_prompt =
        system_prompt.map(|text| host.private_file("system-prompt.md", text)).transpose()?;
    let setup = json!({
        "ask": options.ask_always,
        "maxSteps": options.limits.steps,
        "trustWorkspace": options.trust_workspace,
        "systemPromptFile": system_prompt,
        "addDirs": options.add_dirs,
        "mcpServers": servers_by_name(&options.mcp_servers),
    });
    launch.set("AGENT_PIPE_SETUP", &host.private_file("setup.json", &setup.to_string())?);
    Ok(())
}

/// The servers as `mcpServers` usually has them.
pub fn servers_by_name(servers: &[McpServer]) -> Value {
    let object = |pairs: &[(String, String)]| -> Map<String, Value> {
        pairs.iter().map(|(name, value)| (name.clone(), json!(value))).collect()
    };
    let entry = |server: &McpServer| match &server.transport {
        Transport::Stdio { command, args, env } => {
            json!({"command": command, "args": args, "env": object(env)})
        }
        Transport::Http { url, headers } => {
            json!({"type": "http", "url": url, "headers": object(headers)})
        }
        Transport::Sse { url, headers } => {
            json!({"type": "sse", "url": url, "headers": object(headers)})
        }
    };
    Value::Object(servers.iter().map(|server| (server.name.clone(), entry(server))).collect())
}
