//! The request that starts or resumes the thread, from our options and the user's configuration.

use serde_json::{Map, Value, json};

use super::launch::NO_SANDBOX;
use super::sandbox::{self, Sandbox};
use crate::adapter::reading::{Lenient, object_of};
use crate::adapter::{McpServer, Options, Transport};

const SERVER_START_MS: u32 = 30_000;

/// The method and its parameters, or why the options cannot be served. A resume resets the
/// sandbox, so it states everything too.
pub fn request(
    options: &Options,
    user_config: &Value,
    sandbox: &mut Sandbox,
) -> Result<(&'static str, Value), String> {
    let Options {
        cwd,
        model,
        resume,
        ask_always,
        system_prompt,
        add_dirs,
        mcp_servers,
        // Served by `add_permissions`.
        skip_permissions: _,
        trust_workspace: _,
        sandbox: _,
        confined: _,
        leaving_sandbox: _,
        limits: _,
        // Served at the launch, with the thread's first items, or with each turn.
        program: _,
        words: _,
        history: _,
        effort: _,
        schema: _,
        // Its server expands nothing in a prompt.
        expand: _,
        // Refused by the offer.
        session_mode: _,
        auth: _,
    } = options;
    let mut params = json!({"cwd": cwd});
    add_permissions(&mut params, options, user_config, sandbox);
    if let Some(model) = model {
        params["model"] = json!(model);
    }
    if let Some(ours) = system_prompt {
        // It replaces the user's own.
        let texts = [user_config["developer_instructions"].text(), ours];
        params["developerInstructions"] = json!(texts.join("\n\n").trim_start_matches('\n'));
    }
    if !add_dirs.is_empty() {
        let mut roots = user_config["sandbox_workspace_write"]["writable_roots"].items().to_vec();
        roots.extend(add_dirs.iter().map(|folder| json!(folder)));
        params["config"]["sandbox_workspace_write"]["writable_roots"] = json!(roots);
        roots.insert(0, json!(cwd));
        params["runtimeWorkspaceRoots"] = json!(roots);
    }
    let servers = servers(mcp_servers, &user_config["mcp_servers"], *ask_always)?;
    if !servers.is_empty() {
        params["config"]["mcp_servers"] = Value::Object(servers);
    }
    // Otherwise the first turn begins after a second, without the servers that are not up yet.
    if !mcp_servers.is_empty() && user_config["mcp_optional_startup_grace_ms"].is_null() {
        params["config"]["mcp_optional_startup_grace_ms"] = json!(SERVER_START_MS);
    }
    // It never asks about a search, which would then end the run as an unasked call.
    if *ask_always && user_config["web_search"].is_null() {
        params["config"]["web_search"] = json!("disabled");
    }
    if *ask_always {
        // Nor about making an image.
        if user_config["features"]["image_generation"].is_null() {
            params["config"]["features"]["image_generation"] = json!(false);
        }
        params["config"]["apps"] = Value::Object(apps(&user_config["apps"]));
    }
    let Some(thread) = resume else { return Ok(("thread/start", params)) };
    params["threadId"] = json!(thread);
    params["excludeTurns"] = json!(true);
    Ok(("thread/resume", params))
}

fn add_permissions(
    params: &mut Value,
    options: &Options,
    user_config: &Value,
    sandbox: &mut Sandbox,
) {
    if options.ask_always || sandbox::asks_for_steps(options) {
        params["approvalPolicy"] = json!("untrusted");
        params["approvalsReviewer"] = json!("user");
    } else {
        // Marking a folder untrusted changes these two defaults, so they are put back.
        params["approvalPolicy"] = match &user_config["approval_policy"] {
            Value::Null => json!("on-request"),
            chosen => chosen.clone(),
        };
        let chosen = ["sandbox_mode", "default_permissions"].map(|key| &user_config[key]);
        if !options.trust_workspace && chosen.into_iter().all(Value::is_null) {
            params["sandbox"] = json!("read-only");
        }
    }
    let may_allow = options.ask_always || options.skip_permissions;
    if may_allow && params["approvalPolicy"] == "untrusted" {
        sandbox.containment = sandbox::contain(params, options, user_config, sandbox);
        return;
    }
    match &options.sandbox {
        Some(sandbox) => params["sandbox"] = json!(sandbox),
        None if options.confined => params["sandbox"] = json!(NO_SANDBOX),
        None => {}
    }
}

/// What to lay over the user's table of servers. Unless it is told to prompt, Codex runs a tool
/// unasked that its server calls harmless.
fn servers(
    ours: &[McpServer],
    theirs: &Value,
    ask_always: bool,
) -> Result<Map<String, Value>, String> {
    let mut servers = Map::new();
    for McpServer { name, transport } in ours {
        if !theirs[name].is_null() {
            return Err(format!(
                "codex's own configuration has an MCP server called {name} too, and would mix \
                 the two; rename the one in --mcp-config"
            ));
        }
        let entry = match transport {
            Transport::Stdio { command, args, env } => {
                json!({"command": command, "args": args, "env": object_of(env)})
            }
            Transport::Http { url, headers } | Transport::Sse { url, headers } => {
                json!({"url": url, "http_headers": object_of(headers)})
            }
        };
        servers.insert(name.clone(), entry);
    }
    if ask_always {
        for (name, server) in theirs.as_object().into_iter().flatten() {
            servers.insert(name.clone(), prompting(server));
        }
        for server in servers.values_mut() {
            server["default_tools_approval_mode"] = json!("prompt");
        }
    }
    Ok(servers)
}

/// What to lay over the user's table of connected apps, which a ChatGPT login brings.
fn apps(theirs: &Value) -> Map<String, Value> {
    let named = theirs.as_object().into_iter().flatten().filter(|(name, _)| *name != "_default");
    let mut apps: Map<_, _> = named.map(|(name, app)| (name.clone(), prompting(app))).collect();
    apps.insert("_default".into(), json!({"default_tools_approval_mode": "prompt"}));
    apps
}

/// Settings under which each tool of a server or an app is asked about.
fn prompting(theirs: &Value) -> Value {
    let tools = theirs["tools"].as_object().into_iter().flat_map(Map::keys);
    let tools: Map<_, _> =
        tools.map(|tool| (tool.clone(), json!({"approval_mode": "prompt"}))).collect();
    json!({"tools": tools, "default_tools_approval_mode": "prompt"})
}
