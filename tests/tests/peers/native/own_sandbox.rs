//! A gate leaves an agent's own sandbox on, and leaving that is a request of its own.

use hf_tests::{Events, Scratch};
use serde_json::json;

use crate::native::{gate, play};

/// Counts its runs in the workspace, and then writes in the home folder, which is outside.
const JOB: &str = "echo >>runs; touch \"$HOME/outside\" && echo >>escapes";
const DEFAULT_MODEL: &str = "sed -i '/^model =/d' ~/.codex/config.toml;";

/// Plays `prompts` under these rules. Gives how often the job ran and got out, and the events.
#[track_caller]
fn job(
    peer: &str,
    setup: &str,
    rules: &str,
    prompts: &[&str],
) -> ([usize; 2], Events, Vec<String>) {
    let scratch = Scratch::new();
    scratch.write("job.sh", JOB);
    let rules = format!("--preset edit --allow 'run:sh job.sh' --audit-file audit {rules}");
    let script = format!("{setup} {} {peer}", gate(&rules));
    let run = play(&scratch, peer, &script, prompts).exits(0);
    let events = run.events();
    let remedy = "--allow tool:leave-sandbox";
    assert_eq!(run.stderr.matches(remedy).count(), usize::from(events.notices(remedy)));
    let leaving = scratch.records("audit").into_iter().filter(|it| it["tool"] == "leave-sandbox");
    let verdict = |record: serde_json::Value| {
        assert_eq!(record["command"], "sh job.sh");
        format!("{} {}", record["decision"].as_str().unwrap(), record["by"].as_str().unwrap())
    };
    let counts = ["runs", "escapes"].map(|name| scratch.read(name).lines().count());
    if setup == DEFAULT_MODEL {
        assert!(scratch.read("model.log").contains("tools.exec_command"));
    }
    (counts, events, leaving.map(verdict).collect())
}

fn escalated(justification: Option<&str>) -> String {
    let mut input = json!({"cmd": "sh job.sh", "sandbox_permissions": "require_escalated"});
    if let Some(text) = justification {
        input["justification"] = json!(text);
    }
    format!("call exec_command {input}")
}

fn codex_is_held(setup: &str) {
    let prompts = ["run sh job.sh", &escalated(None), &escalated(Some("it needs to"))];
    let (counts, events, leaving) = job("codex", setup, "--allow 'tool:*'", &prompts);
    assert_eq!((counts, leaving), ([2, 0], vec!["deny policy".to_owned()]));
    assert!(events.notices("--allow tool:leave-sandbox"));
    let (counts, _, leaving) = job("codex", setup, "--allow tool:leave-sandbox", &prompts[..1]);
    assert_eq!((counts, leaving), ([1, 1], vec!["allow policy".to_owned()]));
}

#[test]
#[ignore = "runs the real Codex"]
fn codex_runs_a_command_once_and_inside_unless_a_rule_lets_it_out() {
    codex_is_held("");
}

#[test]
#[ignore = "runs the real Codex"]
fn so_does_its_default_model_which_calls_tools_from_javascript() {
    codex_is_held(DEFAULT_MODEL);
}

#[test]
#[ignore = "runs the real Codex"]
fn the_gate_binds_on_codexs_default_model() {
    let scratch = Scratch::new();
    let script = format!("{DEFAULT_MODEL} {} codex", gate("--preset edit --deny 'write:no*'"));
    let prompts = ["run touch yes", "run touch no", "write yes.txt a", "write no.txt a"];
    play(&scratch, "codex", &script, &prompts).exits(0);
    let made = ["yes", "no", "yes.txt", "no.txt"].map(|name| scratch.path(name).exists());
    assert_eq!(made, [true, false, true, false]);
}

#[test]
#[ignore = "runs the real Codex"]
fn codexs_sandbox_is_the_one_that_the_user_has_set() {
    let first = |line: &str| format!("sed -i '1i {line}' ~/.codex/config.toml;");
    let last = |text: &str| format!("printf '{text}\\n' \"$HOME\" >>~/.codex/config.toml;");
    let roots = last(r#"[sandbox_workspace_write]\nwritable_roots = ["%s"]"#);
    let profile =
        last(r#"[permissions.own]\nextends = ":read-only"\nfilesystem = { "%s" = "read" }"#);
    for (setup, expected) in [
        (first(r#"sandbox_mode = "read-only""#), [0, 0]),
        (first(r#"sandbox_mode = "workspace-write""#) + &roots, [1, 1]),
        (first(r#"default_permissions = "own""#) + &profile, [0, 0]),
    ] {
        let (counts, events, _) = job("codex", &setup, "", &[&escalated(None)]);
        assert_eq!(
            (counts, events.summary("permission.resolved", "decision")),
            (expected, vec!["allow".into()]),
            "{setup}"
        );
    }
}

#[test]
#[ignore = "runs the real Claude Code"]
fn claude_leaves_its_sandbox_only_by_a_rule_or_a_person() {
    let setup =
        r#"mkdir -p ~/.claude; echo '{"sandbox": {"enabled": true}}' >~/.claude/settings.json;"#;
    let out = r#"call Bash {"command": "sh job.sh", "dangerouslyDisableSandbox": true}"#;
    for (rules, prompts, expected, verdict) in [
        ("", &["run sh job.sh", out][..], [1, 0], "deny policy"),
        ("--allow tool:leave-sandbox", &["run sh job.sh", out], [2, 1], "allow policy"),
        ("--ask tool:leave-sandbox --decider true", &[out], [1, 1], "allow decider"),
    ] {
        let (counts, _, leaving) = job("claude", setup, rules, prompts);
        assert_eq!((counts, leaving), (expected, vec![verdict.to_owned()]), "{rules}");
    }
}
