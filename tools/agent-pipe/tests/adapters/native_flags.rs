//! What becomes of the user's own flags and settings for Claude Code, Codex and Gemini CLI.

use agent_pipe::adapter::{Agent, AgentLaunch, Options};
use serde_json::{Value, json};

use crate::rig::{FakeHost, Rig, options, rules};

fn with_command(command: &str) -> Options {
    let mut words = shlex::split(command).unwrap();
    Options { program: words.remove(0), words, model: Some("ours".into()), ..options() }
}

fn launched(agent: Agent, options: Options, host: &FakeHost) -> hf_base::Result<AgentLaunch> {
    let mut rig = Rig::with_host(agent, options, rules(), host)?;
    rig.prompt("go");
    Ok(rig.launches()[0].clone())
}

#[test]
fn a_flag_that_would_be_lost_is_refused_with_what_to_do() {
    for (agent, command, advice) in [
        (Agent::Claude, "claude --model theirs", "--model is already ours"),
        (Agent::Claude, "openclaude -c", "--resume"),
        (Agent::Claude, "npx -y @anthropic-ai/claude-code@2 -w", "make the worktree first"),
        (Agent::Claude, "wrapper --output-format=json", "stream-json"),
        (Agent::Claude, "claude --permission-mode bypassPermissions", "must see every call"),
        (Agent::Claude, "claude --setting-sources user,project", "--trust-workspace"),
        (Agent::Claude, "claude --settings missing.json", "does not exist"),
        (Agent::Claude, "claude --settings {broken", "not valid JSON"),
        (Agent::Claude, "claude --effort utmost", "low, medium, high"),
        (Agent::Claude, "claude --settings", "no value"),
        (Agent::Claude, "claude -- x", "taken for a prompt"),
        (Agent::Codex, "codex -mtheirs", "--model is already ours"),
        (Agent::Codex, "codex -c model=theirs", "--model is already ours"),
        (Agent::Codex, "codex -i a.png", "agent-pipe --image"),
        (Agent::Codex, "codex -a never", "asks agent-pipe about every call"),
        (Agent::Codex, "codex -c projects.x.trust_level=trusted", "--trust-workspace"),
        (Agent::Codex, "codex --yolo", "--skip-permissions"),
        (Agent::Gemini, "gemini -p hi", "give the prompt to agent-pipe"),
        (Agent::Gemini, "gemini -y", "no verdict"),
    ] {
        let failure = launched(agent, with_command(command), &FakeHost::default()).unwrap_err();
        assert!(
            failure.status.code() == 2 && failure.to_string().contains(advice),
            "{command}: {failure}"
        );
    }
}

#[test]
fn a_wrappers_flags_and_the_agents_other_flags_are_passed_on() {
    for (agent, command, rest) in [
        (
            Agent::Codex,
            "docker run -i -m 2g image codex -m ours --enable x",
            "run -i -m 2g image codex --enable x",
        ),
        (Agent::Codex, "sh -c script", "-c script"),
        (Agent::Claude, "claude --model=ours --agent claude", "--agent claude"),
        (Agent::Gemini, "python3 -m fake", "-m fake"),
    ] {
        let launch = launched(agent, with_command(command), &FakeHost::default()).unwrap();
        assert_eq!(launch.words.unwrap().join(" "), rest);
    }
}

#[test]
fn codexs_sandbox_is_refused_inside_the_sandbox() {
    let options = Options { confined: true, ..with_command("codex -s workspace-write") };
    let failure = launched(Agent::Codex, options, &FakeHost::default()).unwrap_err();
    assert!(failure.to_string().contains("cannot start inside the sandbox"));
}

#[test]
fn an_untrusted_project_gives_claude_its_restrictions_and_nothing_else() {
    let project = json!({
        "permissions": {"allow": ["Bash"], "deny": ["Read(/a)", "Read(//b)", "Bash(/c)", 5], "defaultMode": "auto"},
        "sandbox": {"enabled": true, "excludedCommands": ["rm"], "filesystem": {"denyRead": ["d"], "allowWrite": ["/"]}},
        "hooks": {"PreToolUse": [{"hooks": []}]},
        "env": {"ANTHROPIC_BASE_URL": "http://elsewhere.test"},
    });
    let mut host = FakeHost::default();
    host.files.insert("/workspace/.claude/settings.json".into(), project.to_string());
    host.files.insert("/workspace/.claude/settings.local.json".into(), "{".into());
    let rig = Rig::with_host(Agent::Claude, options(), rules(), &host).unwrap();
    let settings: Value = host.written.borrow()["/private/claude-settings.json"].parse().unwrap();
    let expected = json!({
        "permissions": {"deny": ["Read(//workspace/a)", "Read(//b)", "Bash(/c)"], "ask": ["*"]},
        "sandbox": {"filesystem": {"denyRead": ["/workspace/d"]}, "enabled": true, "autoAllowBashIfSandboxed": false},
    });
    assert_eq!(settings, expected);
    let events = rig.finish();
    assert!(events.notices("PreToolUse hooks") && events.notices("settings.local.json is ignored"));
}
