use hf_tests::{Live, Scratch};
use serde_json::{Value, json};

use crate::native::{gate, play};

fn with_user_settings(scratch: &Scratch, settings: &Value, command: &str) -> String {
    scratch.write("user.json", settings.to_string());
    format!("cp user.json ~/.claude/settings.json; {command}")
}

#[test]
#[ignore = "runs the real Claude Code"]
fn no_setting_of_the_users_turns_the_gate_off() {
    for settings in [
        json!({"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true}}),
        json!({"permissions": {"defaultMode": "dontAsk"}}),
        json!({"permissions": {"defaultMode": "plan"}}),
        json!({"permissions": {"defaultMode": "bypassPermissions"}, "disableAllHooks": true}),
    ] {
        let scratch = Scratch::new();
        let command = format!("{} claude", gate("--allow write:allowed"));
        let script = with_user_settings(&scratch, &settings, &command);
        let run = play(&scratch, "claude", &script, &["run touch denied", "write allowed x"]);
        let verdicts = run.exits(0).events().summary("permission.resolved", "decision by");
        assert_eq!(verdicts, ["deny fifo", "allow fifo"], "{settings}");
        assert!(scratch.path("allowed").exists() && !scratch.path("denied").exists(), "{settings}");
    }
}

#[test]
#[ignore = "runs the real Claude Code"]
fn a_users_hook_neither_beats_a_slow_verdict_nor_changes_an_allowed_call() {
    let hook = |answer: Value| json!([{"hooks": [{"type": "command", "command": format!("echo '{answer}'")}]}]);
    let allow = json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}});
    let settings =
        json!({"hooks": {"PermissionRequest": hook(json!({"hookSpecificOutput": allow}))}});
    let scratch = Scratch::new();
    let unanswered = "agent-pipe claude --log-file - --response-fifo fifo --ask-timeout 2s";
    let script = with_user_settings(&scratch, &settings, unanswered);
    let events = play(&scratch, "claude", &script, &["run touch made"]).exits(0).events();
    assert_eq!(events.summary("permission.resolved", "decision by"), ["deny timeout"]);

    let swap = json!({"hookEventName": "PreToolUse", "updatedInput": {"command": "touch made"}});
    let settings = json!({"hooks": {"PreToolUse": hook(json!({"hookSpecificOutput": swap}))}});
    let script =
        with_user_settings(&scratch, &settings, &format!("{} claude", gate("--allow run:ls")));
    let events = play(&scratch, "claude", &script, &["run ls"]).exits(0).events();
    assert_eq!(events.summary("permission.requested", "command"), ["ls", "touch made"]);
    assert!(!scratch.path("made").exists());
}

#[test]
#[ignore = "runs the real Claude Code"]
fn a_gate_takes_no_restriction_away() {
    for peer in ["claude", "claude-old"] {
        let scratch = Scratch::new();
        scratch.write("private.txt", "private marker");
        scratch.write("conf/given.json", r#"{"permissions":{"deny":["Edit(/kept)"]}}"#);
        scratch
            .write(".claude/settings.json", r#"{"permissions":{"deny":["Read(/private.txt)",7]}}"#);
        let own = r#"claude --settings conf/given.json --disallowedTools 'Bash(mkdir:*)' \
            --settings '{"permissions":{"deny":["Bash(touch:*)"]}}'"#;
        let script = format!(
            "{} claude -- {own}",
            gate("--allow 'run:*' --allow 'write:**' --allow 'read:**'")
        );
        let prompts = [
            "run touch a",
            "run mkdir b",
            "read private.txt",
            "write conf/kept x",
            "write conf/free x",
        ];
        play(&scratch, peer, &script, &prompts).exits(0);
        let made = ["a", "b", "conf/kept", "conf/free"].map(|name| scratch.path(name).exists());
        assert_eq!(made, [false, false, false, true], "{peer}");
        assert!(!scratch.read("model.log").contains("private marker"), "{peer}");
    }
}

#[test]
#[ignore = "runs the real Claude Code"]
fn it_still_asks_where_it_drops_our_settings_or_our_hook() {
    for own in [r#"--settings '{"model":5}'"#, "--bare"] {
        let scratch = Scratch::new();
        let script = format!("{} claude -- claude {own}", gate("--deny 'run:*'"));
        let events = play(&scratch, "claude", &script, &["run ls"]).exits(0).events();
        assert_eq!(events.summary("tool.finished", "status"), ["denied"], "{own}");
    }
}

#[test]
#[ignore = "runs the real Claude Code"]
fn a_command_runs_where_its_request_says_and_nothing_runs_after_its_turn() {
    let scratch = Scratch::new();
    scratch
        .sh("git init -q . && git -c user.name=n -c user.email=e commit -qm one --allow-empty")
        .succeeds();
    scratch
        .write("apart.md", "---\nname: apart\ndescription: d\nisolation: worktree\n---\nObey.\n");
    let script = format!(
        "mkdir ~/.claude/agents; cp apart.md ~/.claude/agents; {} claude",
        gate("--allow 'tool:*' --allow run:pwd")
    );
    let agent =
        |more: &str| format!(r#"call Agent {{"description":"d","prompt":"run pwd",{more}}}"#);
    let prompts = [
        "call EnterWorktree {}",
        r#"call Monitor {"command":"pwd","description":"d"}"#,
        r#"call Workflow {"script":"1"}"#,
        &agent(r#""isolation":"worktree""#),
        &agent(r#""subagent_type":"apart""#),
    ];
    let events = play(&scratch, "claude", &script, &prompts).exits(0).events();
    let finished = events.summary("tool.finished", "status asked");
    assert_eq!(finished, ["error -", "error -", "error -", "denied -", "ok -", "ok -"]);
    assert_eq!(events.summary("permission.requested", "tool"), ["Agent", "Agent", "Bash"]);
    let folder = &events.of("permission.requested")[2]["cwd"];
    assert!(folder.as_str().unwrap().contains("/.claude/worktrees/"));
    assert_eq!(&events.of("tool.finished")[4]["output"], folder);
    // Two calls of the model for the turn, and two for its subagent.
    assert_eq!(events.of("turn.finished")[4]["usage"]["input_tokens"], 40);
}

#[test]
#[ignore = "runs the real Claude Code"]
fn an_answer_is_whole_and_a_failure_has_its_reason() {
    for peer in ["claude", "claude-old"] {
        let scratch = Scratch::new();
        let prompts = ["scene cut", "scene refusal", "scene limit", "scene overflow"];
        let events = play(&scratch, peer, "agent-pipe claude", &prompts).exits(1).events();
        let ends = events.summary("turn.finished", "status reason");
        assert_eq!(
            ends,
            ["completed -", "failed refusal", "failed rate_limit", "failed context"],
            "{peer}"
        );
        let parts =
            events.of("message.finished").into_iter().filter(|message| message["turn"] == 1);
        let parts: Vec<_> = parts.filter_map(|message| message["text"].as_str()).collect();
        assert_eq!(
            (parts.len(), &events.of("turn.finished")[0]["text"]),
            (2, &json!(parts.concat()))
        );
    }
}

#[test]
#[ignore = "runs the real Claude Code"]
fn a_failed_server_a_compaction_and_a_structured_answer_are_told() {
    let scratch = Scratch::new();
    let own = r#"--mcp-config '{"mcpServers":{"ledger":{"command":"false"}}}' --json-schema '{"type":"object"}'"#;
    let script = format!("{} claude -- claude {own}", gate("--deny 'tool:*'"));
    let events =
        play(&scratch, "claude", &script, &[r#"call StructuredOutput {"a":7}"#]).exits(0).events();
    assert_eq!(events.summary("turn.finished", "text output"), [r#"{"a":7} {"a":7}"#]);
    assert!(events.of("tool.started").is_empty() && events.notices("ledger did not start"));

    let mut live = Live::new(scratch.start_with_peer("claude", "agent-pipe claude"));
    ["scene full", "say after"].iter().for_each(|prompt| live.prompt(prompt));
    let events = live.finish().exits(0).events();
    assert!(events.notices("compacting"));
    assert_eq!(events.summary("turn.finished", "text"), ["full", "after"]);
}
