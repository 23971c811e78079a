//! The command line and the environment of Claude Code.

use std::path::Path;

use hf_base::{Failure, Result};
use serde_json::{Map, Value, json};

use super::settings::Settings;
use crate::adapter::reading::{is_older, object_of, version_in};
use crate::adapter::words::{RefusedFlag, Words};
use crate::adapter::{
    AgentLaunch, Feature, HostSystem, McpServer, Options, Report, Transport, dialect,
};
use crate::ids;

/// The first release that is known to keep a prompt as data, and to bound its own schema retries.
const MODERN: &str = "2.1.252";

/// The first three need a person. The others return at once, and later start a turn of their own.
const TOOLS_OFF: &str =
    "AskUserQuestion,EnterPlanMode,ExitPlanMode,Workflow,Monitor,ScheduleWakeup,CronCreate";
const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
/// Linux takes no argument of 128 KiB.
const MAX_SCHEMA: usize = 64 << 10;

const NOT_FOR_A_GATE: &str = "the gate or a hard stop must see every call";
const REFUSED: &[RefusedFlag] = &[
    (&["--continue", "-c", "--from-pr", "--teleport"], "give agent-pipe --resume SESSION"),
    (&["--permission-prompt-tool"], "agent-pipe answers the requests; use fifo-verdict"),
    (
        &["--bg", "--background", "--cloud", "--environment", "--desktop", "--tmux"],
        "the session must run in this process",
    ),
];
const REFUSED_WHEN_ASKING: &[RefusedFlag] = &[
    (&["--dangerously-skip-permissions"], NOT_FOR_A_GATE),
    (&["--worktree", "-w"], "make the worktree first, and start there with -C"),
];

/// All that is settled before Claude Code starts.
pub struct ClaudeSetup {
    pub launch: AgentLaunch,
    pub session: String,
    pub model: Option<String>,
    pub is_resumed: bool,
    /// It will run no hooks, not even ours.
    pub is_bare: bool,
    /// Notices, and the options that must be said in words.
    pub reports: Vec<Report>,
}

/// Whether this release, as far as it is known, may lack what [`MODERN`] has.
pub fn is_old(version: Option<&str>) -> bool {
    version.and_then(version_in).is_none_or(|version| is_older(&version, MODERN))
}

/// Merges our flags with the user's own, or refuses.
pub fn prepare(options: &Options, host: &dyn HostSystem) -> Result<ClaudeSetup> {
    let Options {
        cwd,
        model,
        resume,
        ask_always,
        trust_workspace,
        confined,
        effort,
        add_dirs,
        mcp_servers,
        limits,
        // Served by the functions below.
        program: _,
        words: _,
        system_prompt: _,
        schema: _,
        // Served with each prompt, or by the session.
        history: _,
        expand: _,
        skip_permissions: _,
        leaving_sandbox: _,
        // Refused by the offer.
        sandbox: _,
        session_mode: _,
        auth: _,
    } = options;
    let mut words = Words::of(options, "claude");
    words.refuse(REFUSED)?;
    let mut launch = AgentLaunch::default();
    let mut reports = Vec::new();
    for flag in ["--input-format", "--output-format"] {
        words.merge(&[flag], &mut Some("stream-json".into()), "the format")?;
        launch.add(&[flag, "stream-json"]);
    }
    launch.add(&["-p", "--verbose", "--include-partial-messages"]);
    launch.add(&["--permission-prompt-tool", "stdio", "--disallowedTools", TOOLS_OFF]);
    if *ask_always {
        make_it_ask(&mut words, &mut launch)?;
    }

    let (mut model, mut effort, mut resume) = (model.clone(), effort.clone(), resume.clone());
    words.merge(&["--model"], &mut model, "--model")?;
    words.merge(&["--effort"], &mut effort, "--effort")?;
    words.merge(&["--resume", "-r"], &mut resume, "--resume")?;
    let is_resumed = resume.is_some();
    words.merge(&["--session-id"], &mut resume, "the session")?;
    // `init` would name the session only after the first prompt, so it is named here.
    let session = resume.unwrap_or_else(ids::uuid);
    launch.add(&[&format!("{}={session}", if is_resumed { "--resume" } else { "--session-id" })]);
    launch.arguments.extend(model.iter().map(|model| format!("--model={model}")));
    if let Some(effort) = effort {
        // It would go on with its default, and say so only on stderr.
        if !EFFORTS.contains(&effort.as_str()) {
            return Err(Failure::usage(format_args!("claude has no effort called {effort}"))
                .advising(format_args!("use one of {}", EFFORTS.join(", "))));
        }
        launch.add(&["--effort", &effort]);
    }
    if let Some(cost) = limits.cost {
        // It reports the cost only when a turn ends, but checks this after each call of the model.
        let own = words.take(&["--max-budget-usd"])?.into_iter().filter_map(|it| it.parse().ok());
        launch.add(&["--max-budget-usd", &own.fold(cost, f64::min).to_string()]);
    }
    for folder in add_dirs {
        launch.add(&["--add-dir", folder]);
    }
    if !mcp_servers.is_empty() {
        launch
            .add(&["--mcp-config", &host.private_file("claude-mcp.json", &servers(mcp_servers))?]);
    }
    reports.extend(add_system_prompt(options, is_resumed, &mut words, &mut launch, host)?);
    reports.extend(add_schema(options, &words, &mut launch, host)?);

    let mut settings = Settings::default();
    for given in words.take(&["--settings"])? {
        settings.add_given(&given, cwd, host)?;
    }
    if !trust_workspace {
        ignore_project_settings(cwd, &mut words, &mut launch)?;
        settings.add_project_restrictions(options, host)?;
    }
    if *ask_always {
        settings.add_asking();
    }
    if let Some(argument) = settings.argument(host)? {
        launch.add(&["--settings", &argument]);
    }
    let warnings = settings.warnings.into_iter();
    reports.extend(warnings.map(|warning| Report::Notice(hf_events::Level::Warning, warning)));

    // A background task would start turns that answer no prompt.
    launch.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    // `can_use_tool` names no folder, so every command must start in the same one.
    launch.set("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1");
    if *confined {
        // A later session obeys its memory, so the sandbox keeps that as it is.
        launch.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
    }
    let is_simple =
        host.variable("CLAUDE_CODE_SIMPLE").is_some_and(|set| !matches!(&*set, "" | "0"));
    let is_bare = is_simple || words.has(&["--bare"]);
    launch.words = Some(words.rest());
    Ok(ClaudeSetup { launch, session, model, is_resumed, is_bare, reports })
}

fn make_it_ask(words: &mut Words, launch: &mut AgentLaunch) -> Result<()> {
    words.refuse(REFUSED_WHEN_ASKING)?;
    // A `defaultMode` in the user's settings is for their terminal: some deny all, or cannot start.
    let mode = words.take(&["--permission-mode"])?.pop().unwrap_or_else(|| "default".into());
    if mode == "bypassPermissions" {
        return Err(words.refusal("--permission-mode bypassPermissions", NOT_FOR_A_GATE));
    }
    launch.add(&["--permission-mode", &mode, "--disallowedTools", "EnterWorktree,ExitWorktree"]);
    Ok(())
}

fn ignore_project_settings(cwd: &str, words: &mut Words, launch: &mut AgentLaunch) -> Result<()> {
    let sources = words.take(&["--setting-sources"])?.pop().unwrap_or_else(|| "user".into());
    if !matches!(sources.trim(), "" | "user") {
        let flag = format!("--setting-sources {sources}");
        return Err(words.refusal(&flag, "the folder's own settings need --trust-workspace"));
    }
    // The added folder brings back CLAUDE.md, without the folder's hooks and servers.
    launch.add(&["--setting-sources", &sources, "--add-dir", cwd]);
    launch.set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
    Ok(())
}

fn add_system_prompt(
    options: &Options,
    is_resumed: bool,
    words: &mut Words,
    launch: &mut AgentLaunch,
    host: &dyn HostSystem,
) -> Result<Option<Report>> {
    let Some(ours) = &options.system_prompt else { return Ok(None) };
    if is_resumed {
        let why = "claude keeps the system prompt that a session began with";
        return Ok(Some(Report::InPrompt(Feature::SystemPrompt, why.into())));
    }
    let mut texts = words.take(&["--append-system-prompt"])?;
    for name in words.take(&["--append-system-prompt-file"])? {
        let missing = || Failure::usage(format_args!("the system prompt {name} does not exist"));
        texts.push(host.read(&Path::new(&options.cwd).join(&name))?.ok_or_else(missing)?);
    }
    texts.push(ours.clone());
    let file = host.private_file("claude-system-prompt.md", &texts.join("\n\n"))?;
    launch.add(&["--append-system-prompt-file", &file]);
    Ok(None)
}

fn add_schema(
    options: &Options,
    words: &Words,
    launch: &mut AgentLaunch,
    host: &dyn HostSystem,
) -> Result<Option<Report>> {
    let Some(schema) = &options.schema else { return Ok(None) };
    if words.has(&["--json-schema"]) {
        return Err(words.refusal("--json-schema", "--schema is given too"));
    }
    let schema = dialect::without_names(schema.to_value());
    let text = schema.to_string();
    let why = if !dialect::is_plain(&schema) || text.len() > MAX_SCHEMA {
        "claude takes only a plain schema for an object"
    } else if is_old(host.version()?.as_deref()) {
        "this claude may ask the model again without end"
    } else {
        launch.add(&["--json-schema", &text]);
        return Ok(None);
    };
    Ok(Some(Report::InPrompt(Feature::Schema, why.into())))
}

fn servers(servers: &[McpServer]) -> String {
    let entries = servers.iter().map(|McpServer { name, transport }| {
        let entry = match transport {
            Transport::Stdio { command, args, env } => {
                json!({"command": command, "args": args, "env": object_of(env)})
            }
            Transport::Http { url, headers } => {
                json!({"type": "http", "url": url, "headers": object_of(headers)})
            }
            Transport::Sse { url, headers } => {
                json!({"type": "sse", "url": url, "headers": object_of(headers)})
            }
        };
        (name.clone(), entry)
    });
    json!({"mcpServers": entries.collect::<Map<String, Value>>()}).to_string()
}
