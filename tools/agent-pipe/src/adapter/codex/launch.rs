//! The command line of Codex.
//!
//! `codex app-server` accepts the flags of the interactive program and ignores them. So those that
//! the thread can carry are moved into our options, and the rest are refused.

use std::path::Path;

use hf_base::{Failure, Result};
use serde_json::json;

use crate::adapter::words::{RefusedFlag, Words};
use crate::adapter::{AgentLaunch, Options, Transport};

/// The sandbox mode that is no sandbox.
pub const NO_SANDBOX: &str = "danger-full-access";

const REFUSED: &[RefusedFlag] = &[
    (&["--image", "-i"], "give agent-pipe --image FILE"),
    (&["--cd", "-C", "--worktree"], "give agent-pipe -C DIR"),
    (&["--profile", "-p"], "its server takes no profile; give each setting as -c KEY=VALUE"),
    (&["--oss", "--local-provider"], "give it -c model_provider=NAME"),
    (&["--remote", "--cloud"], "the session must run in this process"),
    (
        &[
            "--dangerously-bypass-approvals-and-sandbox",
            "--yolo",
            "--full-auto",
            "--approve-for-me",
        ],
        "give agent-pipe --skip-permissions and --sandbox MODE",
    ),
    (&["--dangerously-bypass-hook-trust"], "trust the hooks in codex itself, under /hooks"),
];

const WE_ASK: &str = "under a gate or a hard stop, codex asks agent-pipe about every call";

/// Takes the user's own flags into `options`, and returns the command for the rest.
pub fn prepare(options: &mut Options, project_folders: &[String]) -> Result<AgentLaunch> {
    let mut words = Words::of(options, "codex");
    words.refuse(REFUSED)?;
    words.merge(&["--model", "-m"], &mut options.model, "--model")?;
    words.merge(&["--sandbox", "-s"], &mut options.sandbox, "--sandbox")?;
    let folders = words.take(&["--add-dir"])?.into_iter();
    let cwd = Path::new(&options.cwd);
    options.add_dirs.extend(folders.map(|name| cwd.join(name).to_string_lossy().into_owned()));

    let mut settings = words.take(&["--config", "-c"])?;
    let policies = words.take(&["--ask-for-approval", "-a"])?.into_iter();
    settings.extend(policies.map(|policy| format!("approval_policy={}", json!(policy))));
    if words.take_switch(&["--search"]) {
        settings.push(r#"web_search="live""#.into());
    }
    let mut launch = AgentLaunch::default();
    launch.add(&["app-server"]);
    for setting in &settings {
        check_setting(setting, options, &words)?;
        launch.add(&["-c", setting]);
    }
    // Where a folder's trust is not stated, Codex writes "trusted" into the user's config.
    let trust = if options.trust_workspace { "trusted" } else { "untrusted" };
    let projects: Vec<String> = (project_folders.iter())
        .map(|folder| format!("{}={{trust_level=\"{trust}\"}}", json!(folder)))
        .collect();
    launch.add(&["-c", &format!("projects={{{}}}", projects.join(","))]);
    launch.words = Some(words.rest());
    check_options(options)?;
    Ok(launch)
}

/// Holds a `-c KEY=VALUE` against what the thread would put in its place.
fn check_setting(setting: &str, options: &mut Options, words: &Words) -> Result<()> {
    let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
    let (key, value) = (key.trim(), value.trim().trim_matches(['"', '\'']));
    let refusal = |advice: &str| Err(words.refusal(&format!("setting {key}"), advice));
    let (ours, flag) = match (key.split('.').next().unwrap_or(key), value) {
        ("projects", _) => return refusal("give agent-pipe --trust-workspace, or leave it out"),
        ("approval_policy", "untrusted") | ("approvals_reviewer", "user") => return Ok(()),
        ("approval_policy" | "approvals_reviewer", _) if options.ask_always => {
            return refusal(WE_ASK);
        }
        ("sandbox_mode", _) => (&mut options.sandbox, "--sandbox"),
        ("model", _) => (&mut options.model, "--model"),
        ("model_reasoning_effort", _) => (&mut options.effort, "--effort"),
        _ => return Ok(()),
    };
    match ours.get_or_insert_with(|| value.into()) {
        same if same == value => Ok(()),
        other => refusal(&format!("it says {value}, and {flag} is already {other}")),
    }
}

fn check_options(options: &Options) -> Result<()> {
    if options.confined && options.sandbox.as_deref().is_some_and(|mode| mode != NO_SANDBOX) {
        return Err(Failure::usage("codex's own sandbox cannot start inside the sandbox")
            .advising("leave out --sandbox: the policy says what can be written"));
    }
    let mut servers = options.mcp_servers.iter();
    match servers.find(|server| matches!(server.transport, Transport::Sse { .. })) {
        Some(server) => {
            Err(Failure::usage(format_args!("codex cannot reach the MCP server {}", server.name))
                .advising("it speaks stdio and streamable HTTP, and not SSE"))
        }
        None => Ok(()),
    }
}
