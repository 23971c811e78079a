//! From Claude Code's settings.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

use crate::policy_draft::{expect, rules};

fn draft(scratch: &Scratch, file: &str, permissions: Value) -> Run {
    let settings = json!({"model": "opus", "permissions": permissions});
    scratch.write(file, format!("\u{feff}{settings:#}"));
    let run = scratch.sh(&format!("HOME=$PWD/home policy-draft {file}")).exits(0);
    scratch.write("draft.toml", &run.stdout);
    run
}

#[test]
fn each_kind_of_rule_means_the_same_afterwards() {
    let scratch = Scratch::new();
    scratch.sh("mkdir docs").succeeds();
    let permissions = json!({
        "allow": [
            "Bash(npm run test:*)", "Bash(git *)", "Bash(make)", "Bash(cargo b*)", "Read", "Edit(/src/**)",
            "Write(./docs)", "Edit(*.md)", "Edit(//var/x)", "WebFetch(domain:docs.rs)", "mcp__docs",
            "mcp__db__query", "WebSearch",
        ],
        "ask": ["Bash(git commit:*)"],
        "deny": ["Bash(git push:*)", "Read(./.env)", "Read(secrets)", "Read(~/notes/**)"],
        "additionalDirectories": ["/opt/lib/", "~/code"],
    });
    let run = draft(&scratch, ".claude/settings.json", permissions).succeeds();
    assert_eq!(rules(&run.stdout)[0], r#""run:npm run test *",  # Bash(npm run test:*)"#);
    expect(
        &scratch,
        "allow",
        &[
            "run:npm run test -- a",
            "run:git log",
            "run:make",
            "run:cargo build -v",
            "read:a/b",
            "write:src/a",
            "write:docs/a",
            "write:a/b.md",
            "write:/var/x",
            "fetch:https://docs.rs/a",
            "tool:mcp__docs__find",
            "tool:mcp__db__query",
            "tool:WebSearch",
            "read:/opt/lib/a",
            "read:home/code/a",
        ],
    );
    expect(&scratch, "ask", &["run:git commit -m a"]);
    expect(
        &scratch,
        "deny",
        &[
            "run:npm run testing",
            "run:make install",
            "run:git push",
            "read:.env",
            "read:a/.env",
            "read:a/secrets/b",
            "read:home/notes/a",
            "read:/etc/hosts",
            "write:a/src/a",
            "tool:mcp__db__drop",
        ],
    );
}

#[test]
fn what_cannot_be_carried_over_is_named() {
    let scratch = Scratch::new();
    let lost = [
        "Bash(git * --force)",
        "Agent(Explore)",
        "Read(!a)",
        "WebFetch(x)",
        "Bash(a && b)",
        "Bash(",
        "7",
    ];
    let mut deny = json!(lost);
    deny[6] = 7.into();
    let run = draft(&scratch, "settings.json", json!({"deny": deny, "defaultMode": "acceptEdits"}));
    for entry in lost.map(|entry| format!("deny {entry}")).iter().chain([&"defaultMode".to_owned()])
    {
        let note = format!("not carried over: {entry}");
        assert!(
            run.stderr.contains(&note) && run.stdout.contains(&format!("# {note}")),
            "{note}\n{}",
            run.stderr
        );
    }
    assert_eq!(rules(&run.stdout), [""; 0]);
}

#[test]
fn a_path_in_the_users_own_settings_starts_at_their_folder() {
    let scratch = Scratch::new();
    let permissions = json!({"allow": ["Read(/plans/**)"], "defaultMode": "default"});
    draft(&scratch, "home/.claude/settings.json", permissions).succeeds();
    expect(&scratch, "allow", &["read:home/.claude/plans/a"]);
    expect(&scratch, "ask", &["read:plans/a"]);
}

#[test]
fn settings_may_have_comments_and_a_slip_is_named_by_its_line() {
    let scratch = Scratch::new();
    let settings =
        "{\n  \"permissions\": {\n    // ours\n    \"allow\": [\"Bash(make)\",],\n  }\n}\n";
    scratch.write("settings.json", settings);
    assert!(scratch.sh("policy-draft settings.json").exits(0).stdout.contains("run:make"));
    scratch.write("settings.json", settings.replace("\",]", "\" \"Read\"]"));
    scratch
        .sh("policy-draft settings.json")
        .fails(6, "settings.json: not valid JSON (expected comma, at line 4");
}
