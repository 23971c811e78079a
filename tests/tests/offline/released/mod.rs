//! What each release stored still opens, and what it documented still runs.

use hf_tests::Scratch;
use serde_json::Value;

/// A scratch folder with a copy of one release's files.
fn released(commit: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.sh(&format!(r#"cp "$REPO"/tests/released/{commit}/* ."#)).succeeds();
    scratch
}

/// The same for every release, which all stored these kinds of file.
fn each_release() -> [Scratch; 2] {
    ["8b0e20d", "5a8648b"].map(released)
}

fn column(records: &[Value], key: &str) -> Vec<Value> {
    records.iter().map(|record| record[key].clone()).collect()
}

/// Whether `new` has every member of `old`, with the same value.
fn extends(new: &Value, old: &Value) -> bool {
    match old.as_object() {
        Some(members) => members.iter().all(|(key, value)| extends(&new[key], value)),
        None => new == old,
    }
}

/// The verdicts on `file`, whose requests were made in another folder.
fn decisions(scratch: &Scratch, rules: &str, file: &str) -> Vec<Value> {
    let script = format!(r#"sed "s|/tmp/project|$PWD|g" {file} | fifo-verdict {rules} --dry-run"#);
    column(&scratch.sh(&script).exits(0).records(), "decision")
}

#[test]
fn every_flag_is_still_there() {
    for scratch in each_release() {
        for (tool, flags) in
            scratch.read("flags.txt").lines().filter_map(|line| line.split_once(": "))
        {
            for flag in flags.split_whitespace() {
                let refusal = scratch.sh(&format!("{tool} {flag} --no-such-flag")).stderr;
                assert!(!refusal.contains(&format!("unexpected argument '{flag}'")), "{refusal}");
            }
            scratch.sh(&format!("{tool} --no-such-flag")).fails(
                if tool == "policy-exec" { 125 } else { 2 },
                "unexpected argument '--no-such-flag'",
            );
        }
    }
}

#[test]
fn its_examples_and_its_demo_run() {
    for scratch in each_release() {
        let home = Scratch::new();
        let at_home = format!("export HOME={}; unset XDG_STATE_HOME;", home.root().display());
        scratch.sh(&format!("{at_home} sh examples.sh")).exits(0);
        scratch.sh(&format!("{at_home} sh demo.sh")).succeeds();
    }
}

#[test]
fn its_event_logs_read_the_same() {
    for scratch in each_release() {
        let answer = scratch.read("rendered.txt");
        scratch.sh("event-render <events.jsonl").exits(0).prints(&answer);
        scratch.sh("result-validate --turn <events.jsonl").succeeds().prints(&answer);
        for reader in ["event-render", "result-validate --turn"] {
            scratch.sh(&format!("{reader} <failed-events.jsonl")).fails(1, "scripted failure");
        }
        let summary = scratch.sh("event-render --summary json <events.jsonl").exits(0).stdout;
        assert!(summary.contains("echo hello") && summary.contains("git push origin"), "{summary}");
    }
}

#[test]
fn its_policies_give_the_same_verdicts_on_its_log_and_its_audit_file() {
    for scratch in each_release() {
        let expected = column(&scratch.records("verdicts.jsonl"), "decision");
        for policy in ["--policy policy.toml", "--policy printed-policy.toml"] {
            for file in ["events.jsonl", "audit.jsonl"] {
                assert_eq!(decisions(&scratch, policy, file), expected, "{policy} on {file}");
            }
        }
    }
}

#[test]
fn its_mapping_still_maps() {
    let request =
        r#"{"event":"approval","ticket":1,"action":{"name":"shell","args":{"cmd":"echo a"}}}"#;
    let script = "fifo-verdict --policy policy.toml --mapping mapping.toml --dry-run";
    for scratch in each_release() {
        assert_eq!(scratch.sh_with(script, request).exits(0).last_record()["decision"], "allow");
    }
}

#[test]
fn its_traces_pair_and_replay() {
    for scratch in each_release() {
        let pairs = scratch.sh("jsonl-correlate server.trace").succeeds().records();
        assert_eq!(pairs, scratch.records("pairs.jsonl"));
        let replayed = scratch.sh("rpc-pipe -- trace-replay server.trace <save.steps").succeeds();
        assert_eq!(replayed.records(), scratch.records("replies.jsonl"));
        // 8b0e20d took the title "TodoWrite" for the tool's name, though a model may write a title.
        let is_first = !scratch.path("mcp.trace").exists();
        let more = if is_first { "--allow tool:other" } else { "" };
        let gated = format!(
            "fifo-verdict --policy policy.toml {more} -- agent-pipe acp -- trace-replay agent.trace"
        );
        let script = format!("{gated} <prompt | result-validate --turn");
        scratch.sh(&script).succeeds().prints(&scratch.read("rendered.txt"));
    }
}

#[test]
fn its_history_is_read_whole_and_added_to() {
    for scratch in each_release() {
        let messages =
            || serde_json::from_str::<Vec<Value>>(&scratch.read("history.json")).unwrap();
        let before = messages();
        let script = "agent-pipe acp --history-file history.json --save-history -n -p echo -- scripted-agent";
        assert!(scratch.sh(script).exits(0).stdout.contains("née “finished”"));
        assert_eq!(messages()[..before.len()], before);
        assert!(messages().len() > before.len());
    }
}

#[test]
fn the_same_run_still_writes_every_member() {
    for scratch in each_release() {
        let gated = "fifo-verdict --policy policy.toml --audit-file new -- agent-pipe acp -- scripted-agent";
        let events = scratch.sh(&format!("mkdir src; {gated} <prompt")).exits(0).records();
        // Ids, times and wording differ from run to run.
        let fixed = [
            "type",
            "v",
            "agent",
            "turn",
            "kind",
            "tool",
            "command",
            "url",
            "status",
            "decision",
            "by",
            "rule",
            "text",
            "exit_code",
            "usage",
        ];
        for (new, old) in [(events, "events.jsonl"), (scratch.records("new"), "audit.jsonl")] {
            let is_compared = |record: &Value| record["type"] != "notice";
            let new: Vec<_> = new.into_iter().filter(is_compared).collect();
            let old: Vec<_> = scratch.records(old).into_iter().filter(is_compared).collect();
            assert_eq!(column(&new, "type"), column(&old, "type"));
            for (new, old) in new.iter().zip(&old) {
                for (key, value) in old.as_object().unwrap() {
                    assert!(new.get(key).is_some(), "{key} is gone from {new}");
                    assert!(
                        !fixed.contains(&key.as_str()) || extends(&new[key], value),
                        "{new} was {old}"
                    );
                }
            }
        }
    }
}

#[test]
fn printed_presets_give_the_same_verdicts() {
    let scratch = released("5a8648b");
    for preset in ["read-only", "edit", "work"] {
        let mut expected =
            column(&scratch.records(&format!("verdicts-{preset}.jsonl")), "decision");
        if preset == "work" {
            // An untracked `.env` has been hidden since: see CHANGELOG.md.
            expected[4] = "deny".into();
        }
        let policy = format!("--policy printed-{preset}.toml");
        assert_eq!(decisions(&scratch, &policy, "events.jsonl"), expected, "{preset}");
    }
}

#[test]
fn a_printed_preset_confines_and_opens_no_home_folder() {
    if !hf_tests::can_confine() {
        return;
    }
    let project = hf_tests::Project::new();
    let run = |script: &str| {
        let policy = r#"--policy "$REPO/tests/released/5a8648b/printed-work.toml""#;
        project.sh(&format!("echo canary > ~/notes; policy-exec {policy} -- sh -c '{script}'"))
    };
    run("echo made > file").exits(0);
    assert_eq!(std::fs::read_to_string(project.path("file")).unwrap(), "made\n");
    run(&format!("cat {}/notes", project.home().display())).exits(1).prints("");
}

#[test]
fn the_files_of_the_later_tools_open_whole() {
    let scratch = released("5a8648b");
    let summary = scratch.sh("event-render --summary json <events.jsonl").exits(0).last_record();
    assert!(extends(&summary, &scratch.records("summary.json")[0]), "{summary}");
    let session = scratch.sh("event-render --summary json <session.jsonl").exits(0).last_record();
    assert!(session["turns"] == 2 && session["usage"]["cost_usd"] == 0.25, "{session}");
    scratch
        .sh("mcp-call echo text=hi -- trace-replay mcp.trace")
        .succeeds()
        .prints("{\"text\":\"hi\"}\n");
    assert_eq!(decisions(&scratch, "--policy policy.toml", "hook-audit.jsonl"), ["deny"]);

    let draft =
        r#"sed "s|/tmp/project|$PWD|g" audit.jsonl | policy-draft --preset read-only >new.toml"#;
    scratch.sh(draft).exits(0);
    let [old, new] = ["drafted-policy.toml", "new.toml"]
        .map(|file| decisions(&scratch, &format!("--policy {file}"), "events.jsonl"));
    assert_eq!(old[7], "allow");
    assert_eq!(new[7], "allow");
}
