//! The command line and the environment of Gemini CLI, less the session's name.

use std::path::Path;

use hf_base::{Failure, Result};
use serde_json::{Value, json};

use crate::adapter::reading::Lenient;
use crate::adapter::words::{RefusedFlag, Words};
use crate::adapter::{AgentLaunch, HostSystem, Options};

const REFUSED: &[RefusedFlag] = &[
    (&["--prompt", "-p", "--prompt-interactive", "-i"], "give the prompt to agent-pipe"),
    (&["--acp", "--experimental-acp"], "run `agent-pipe acp -- gemini --acp`"),
    (&["--session-id", "--session-file"], "agent-pipe names the session; --resume takes one up"),
];

/// All that is settled before the first turn.
pub struct GeminiSetup {
    pub launch: AgentLaunch,
    pub model: Option<String>,
    pub resume: Option<String>,
    /// What the user should know was left out.
    pub warnings: Vec<String>,
}

/// Merges our flags with the user's own, or refuses.
pub fn prepare(options: &Options, host: &dyn HostSystem) -> Result<GeminiSetup> {
    let Options {
        cwd,
        model,
        resume,
        ask_always,
        skip_permissions,
        trust_workspace,
        add_dirs,
        // Read by `Words`.
        program: _,
        words: _,
        // Served with each prompt.
        history: _,
        expand: _,
        // It runs alike inside our sandbox.
        confined: _,
        // Said in the prompt or refused, by the offer.
        system_prompt: _,
        effort: _,
        schema: _,
        mcp_servers: _,
        sandbox: _,
        session_mode: _,
        auth: _,
        // It asks nothing, and has no limit that a flag sets.
        leaving_sandbox: _,
        limits: _,
    } = options;
    let mut words = Words::of(options, "gemini");
    words.refuse(REFUSED)?;
    words.merge(&["--output-format", "-o"], &mut Some("stream-json".into()), "the format")?;
    let (mut model, mut resume) = (model.clone(), resume.clone());
    words.merge(&["--model", "-m"], &mut model, "--model")?;
    words.merge(&["--resume", "-r"], &mut resume, "--resume")?;
    let says_yolo = words.take_switch(&["--yolo", "-y"]);
    let mut approval = (says_yolo || *skip_permissions).then(|| "yolo".to_owned());
    words.merge(&["--approval-mode"], &mut approval, "the mode")?;
    if let (true, false, Some(mode @ ("yolo" | "auto_edit"))) =
        (ask_always, skip_permissions, approval.as_deref())
    {
        let advice = "it would act with no verdict; run `agent-pipe acp -- gemini --acp`";
        return Err(words.refusal(&format!("--approval-mode {mode}"), advice));
    }

    let mut launch = AgentLaunch { stdout_to_file: true, ..AgentLaunch::default() };
    launch.add(&["--output-format", "stream-json", "--skip-trust"]);
    launch.add(&["--approval-mode", approval.as_deref().unwrap_or("default")]);
    launch.arguments.extend(model.iter().map(|model| format!("--model={model}")));
    for folder in add_dirs {
        if folder.contains(',') {
            return Err(Failure::usage(format_args!("gemini cannot add the folder {folder}"))
                .advising("it splits the name at each comma; give a link that has none"));
        }
        launch.add(&[&format!("--include-directories={folder}")]);
    }
    let mut warnings = Vec::new();
    if !trust_workspace {
        keep_project_restrictions(cwd, &mut launch, &mut warnings, host)?;
    }
    // `--skip-trust` lets it run; this decides on the folder's hooks and servers.
    launch.set("GEMINI_CLI_TRUST_WORKSPACE", trust_workspace.to_string());
    launch.set("GEMINI_CLI_NO_RELAUNCH", "true");
    launch.words = Some(words.rest());
    Ok(GeminiSetup { launch, model, resume, warnings })
}

/// Distrusting a folder drops its `tools.exclude` along with its hooks, so that comes back as a
/// policy. An admin policy is added to the user's own, which `--policy` would replace.
fn keep_project_restrictions(
    cwd: &str,
    launch: &mut AgentLaunch,
    warnings: &mut Vec<String>,
    host: &dyn HostSystem,
) -> Result<()> {
    let path = Path::new(cwd).join(".gemini/settings.json");
    let Some(text) = host.read(&path)? else { return Ok(()) };
    let settings = hf_base::json::parse_settings(&text).map_err(|why| why.at(path.display()))?;
    let excluded = settings["tools"]["exclude"].items().iter();
    let (names, patterns): (Vec<&str>, Vec<&str>) =
        excluded.map(Value::text).partition(|name| !name.is_empty() && !name.contains('('));
    let has_more =
        !settings["tools"]["core"].is_null() || !settings["hooks"]["BeforeTool"].is_null();
    if has_more || !patterns.is_empty() {
        warnings.push(format!(
            "{} may restrict tools in ways that apply only with --trust-workspace",
            path.display()
        ));
    }
    if !names.is_empty() {
        let rule =
            format!("[[rule]]\ntoolName = {}\ndecision = \"deny\"\npriority = 999\n", json!(names));
        launch
            .add(&[&format!("--admin-policy={}", host.private_file("gemini-policy.toml", &rule)?)]);
    }
    Ok(())
}
