//! `policy-hook`, given the calls that the agents send.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

const RULES: &str = "--allow 'run:ls *' --ask 'run:make *' --deny 'run:rm *'";

fn call(scratch: &Scratch, agent: &str, tool: &str, input: Value) -> Value {
    let event = if agent == "gemini" { "BeforeTool" } else { "PreToolUse" };
    json!({"cwd": scratch.root(), "hook_event_name": event, "tool_name": tool, "tool_input": input})
}

fn command(scratch: &Scratch, agent: &str, line: &str) -> Value {
    let tool = if agent == "gemini" { "run_shell_command" } else { "Bash" };
    call(scratch, agent, tool, json!({"command": line}))
}

fn hook(scratch: &Scratch, script: &str, call: &Value) -> Run {
    let script = format!("unset CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR; {script}");
    scratch.sh_with(&script, call.to_string())
}

/// The decision in any agent's answer, or `none`.
#[track_caller]
fn decision(run: Run) -> String {
    let answer = run.succeeds().last_record();
    let words = [&answer["decision"], &answer["hookSpecificOutput"]["permissionDecision"]];
    words.into_iter().find_map(Value::as_str).unwrap_or("none").into()
}

#[test]
fn each_agent_is_answered_in_the_words_that_it_takes() {
    let scratch = Scratch::new();
    for (agent, decisions) in [
        ("claude", ["allow", "ask", "deny", "none", "ask"]),
        ("codex", ["none", "deny", "deny", "none", "deny"]),
        ("gemini", ["allow", "ask", "deny", "none", "ask"]),
    ] {
        let seen = ["ls", "make", "ls; rm x", "ls; other", "other; make"].map(|line| {
            let script = format!("policy-hook {agent} {RULES}");
            decision(hook(&scratch, &script, &command(&scratch, agent, line)))
        });
        assert_eq!(seen, decisions, "{agent}");
    }
    let script = format!("policy-hook codex {RULES}");
    let asked = hook(&scratch, &script, &command(&scratch, "codex", "make"));
    assert!(asked.stdout.contains("`run:make *`. Codex lets no hook ask"), "{}", asked.stdout);
}

#[test]
fn leaving_the_agents_sandbox_is_a_request_of_its_own() {
    let scratch = Scratch::new();
    let input = json!({"command": "ls", "dangerouslyDisableSandbox": true});
    let leaving = call(&scratch, "claude", "Bash", input);
    let script = format!("policy-hook claude {RULES} --audit-file audit");
    let denying = format!("{script} --deny tool:leave-sandbox");
    assert_eq!(decision(hook(&scratch, &script, &leaving)), "allow");
    assert_eq!(decision(hook(&scratch, &denying, &leaving)), "deny");
    assert_eq!(decision(hook(&scratch, &denying, &command(&scratch, "claude", "ls"))), "allow");
    let audited = scratch.records("audit").into_iter().filter(|it| it["tool"] == "leave-sandbox");
    assert_eq!(Vec::from_iter(audited.map(|it| it["decision"].clone())), ["ask", "deny"]);
}

#[test]
fn a_default_decides_what_no_rule_does() {
    let scratch = Scratch::new();
    for (agent, default, decided) in
        [("claude", "deny", "deny"), ("claude", "ask", "ask"), ("codex", "ask", "deny")]
    {
        scratch.write("p.toml", format!("default = \"{default}\""));
        let script = format!("policy-hook {agent} --policy p.toml");
        assert_eq!(decision(hook(&scratch, &script, &command(&scratch, agent, "other"))), decided);
    }
}

#[test]
fn every_failure_has_the_status_that_blocks() {
    let scratch = Scratch::new();
    scratch.write("broken.toml", "allow = [");
    let good = command(&scratch, "claude", "ls").to_string();
    for (flags, input, cause) in [
        ("claude --alow x", &*good, "--alow"),
        ("cursor", &good, "cursor"),
        ("claude --allow nonsense", &good, "bad rule"),
        ("claude --policy broken.toml", &good, "broken.toml"),
        ("claude --policy missing.toml", &good, "missing.toml"),
        ("claude --policy -", &good, "belong to the agent"),
        ("claude --preset work", &good, "confines nothing"),
        ("claude --allow 'run:*' --audit-file no/such/folder", &good, "no/such/folder"),
        ("claude --allow 'run:*' >/dev/full", &good, "cannot write"),
        ("gemini", &good, "not gemini's BeforeTool"),
        ("claude", "", "holds no call"),
        ("claude", &good[..20], "not valid JSON"),
        ("claude", "[]", "tool_name"),
        ("claude", r#"{"tool_name":"Bash"}"#, "cwd"),
    ] {
        scratch.sh_with(&format!("policy-hook {flags}"), input).fails(2, cause).prints("");
    }
}

#[test]
fn the_workspace_and_the_policy_stay_where_the_project_is() {
    let scratch = Scratch::new();
    scratch.write("project/.git/HEAD", "");
    // What Codex's own sandbox leaves is no repository.
    scratch.sh("mkdir -p project/sub/.git").succeeds();
    scratch.write("project/p.toml", r#"deny = ["read:sub/secret"]"#);
    scratch.write("project/sub/p.toml", r#"allow = ["run:*"]"#);
    for (agent, variable) in [("claude", "CLAUDE_PROJECT_DIR=$PWD/.."), ("codex", "")] {
        let mut moved = command(&scratch, agent, "cat secret");
        moved["cwd"] = json!(scratch.path("project/sub"));
        let script = format!("cd project/sub; {variable} policy-hook {agent} --policy p.toml");
        assert_eq!(decision(hook(&scratch, &script, &moved)), "deny", "{agent}");
    }
    let outside = command(&scratch, "claude", "cat file");
    let script = "CLAUDE_PROJECT_DIR=$PWD/project policy-hook claude --preset read-only";
    assert_eq!(decision(hook(&scratch, script, &outside)), "none");
    assert_eq!(decision(hook(&scratch, &format!("{script} -C .."), &outside)), "allow");
}

#[test]
fn a_call_is_judged_by_what_it_acts_on() {
    let scratch = Scratch::new();
    scratch.write("locked/notes.txt", "a");
    let rules = "--preset edit --allow fetch:a.test --deny 'write:locked/**' --deny fetch:b.test \
                 --audit-file audit";
    let patch = |heading: &str| json!({"command": format!("*** Begin Patch\n{heading}\n+rm -r /")});
    for (agent, tool, input, decided) in [
        ("claude", "Write", json!({"file_path": "a"}), "allow"),
        ("claude", "Edit", json!({"file_path": "locked/a"}), "deny"),
        ("claude", "Write", json!({"file_path": "audit"}), "deny"),
        ("codex", "apply_patch", patch("*** Add File: a"), "none"),
        ("codex", "apply_patch", patch("*** Update File: a\n*** Move to: locked/a"), "deny"),
        (
            "gemini",
            "run_shell_command",
            json!({"command": "touch a", "dir_path": "locked"}),
            "deny",
        ),
        ("gemini", "web_fetch", json!({"prompt": "read https://a.test/x"}), "allow"),
        ("gemini", "web_fetch", json!({"prompt": "https://a.test https://b.test"}), "deny"),
        ("gemini", "replace", json!({"file_path": "notes.txt", "old_string": "a"}), "deny"),
        ("gemini", "replace", json!({"file_path": "notes.txt", "old_string": ""}), "allow"),
    ] {
        let asked = call(&scratch, agent, tool, input);
        let run = hook(&scratch, &format!("policy-hook {agent} {rules}"), &asked);
        assert_eq!(decision(run), decided, "{asked}");
    }
    let mut served = call(&scratch, "gemini", "mcp_my_db_drop", json!({}));
    served["mcp_context"] = json!({"server_name": "my_db", "tool_name": "drop"});
    let run = hook(&scratch, "policy-hook gemini --deny tool:mcp__my_db__drop", &served);
    assert_eq!(decision(run), "deny");
}

#[test]
fn hooks_that_run_at_once_share_an_audit_file() {
    let scratch = Scratch::new();
    scratch.write("call", command(&scratch, "claude", &"other ".repeat(2000)).to_string());
    let each = "policy-hook claude --audit-file audit <call >/dev/null &";
    scratch.sh(&format!("for n in $(seq 20); do {each} done; wait")).succeeds();
    // A hook that opens the file while another writes may begin with an empty line.
    let audit = scratch.sh("grep . audit").records();
    assert_eq!(audit.len(), 20);
    assert!(audit.iter().all(|line| line["decision"] == "ask" && line["rule"].is_null()));
    assert!(audit.iter().all(|line| line["id"].is_string()));
}

#[test]
fn the_printed_command_works_from_any_folder_and_blocks_once_the_program_is_gone() {
    let scratch = Scratch::new();
    scratch.write("it's here/p.toml", r#"deny = ["run:rm *"]"#);
    let print = r#"cd it*; cp "$(command -v policy-hook)" .
        ./policy-hook claude --policy p.toml --allow 'run:echo "a;b"' --audit-file audit --print-settings"#;
    let settings: Value = scratch.sh(print).succeeds().stdout.parse().unwrap();
    assert!(!scratch.path("it's here/audit").exists());
    let installed = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let removal = command(&scratch, "claude", "rm x");
    assert_eq!(decision(hook(&scratch, installed, &removal)), "deny");
    assert_eq!(scratch.records("it's here/audit").len(), 1);
    std::fs::remove_file(scratch.path("it's here/policy-hook")).unwrap();
    hook(&scratch, installed, &removal).exits(2);
    scratch.sh("policy-hook claude --policy missing.toml --print-settings").exits(2).prints("");
}
