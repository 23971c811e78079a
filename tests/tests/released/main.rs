//! What release 8b0e20d stored still opens, and what it documented still runs.

use hf_tests::Scratch;
use serde_json::Value;

/// A scratch folder with a copy of that release's files.
fn released() -> Scratch {
    let scratch = Scratch::new();
    scratch.sh(r#"cp "$REPO"/tests/released/8b0e20d/* ."#).succeeds();
    scratch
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
    let scratch = released();
    for (tool, flags) in scratch.read("flags.txt").lines().filter_map(|line| line.split_once(": "))
    {
        for flag in flags.split(' ') {
            let refusal = scratch.sh(&format!("{tool} {flag} --no-such-flag")).stderr;
            assert!(!refusal.contains(&format!("unexpected argument '{flag}'")), "{refusal}");
        }
        scratch
            .sh(&format!("{tool} --no-such-flag"))
            .fails(2, "unexpected argument '--no-such-flag'");
    }
}

#[test]
fn its_examples_and_its_demo_run() {
    let scratch = released();
    scratch.sh("sh examples.sh").exits(0);
    scratch.sh("sh demo.sh").succeeds();
}

#[test]
fn its_event_logs_read_the_same() {
    let scratch = released();
    let answer = scratch.read("rendered.txt");
    scratch.sh("event-render <events.jsonl").exits(0).prints(&answer);
    scratch.sh("result-validate --turn <events.jsonl").succeeds().prints(&answer);
    for reader in ["event-render", "result-validate --turn"] {
        scratch.sh(&format!("{reader} <failed-events.jsonl")).fails(1, "scripted failure");
    }
    let summary = scratch.sh("event-render --summary json <events.jsonl").exits(0).stdout;
    assert!(summary.contains("echo hello") && summary.contains("git push origin"), "{summary}");
}

#[test]
fn its_policies_give_the_same_verdicts_on_its_log_and_its_audit_file() {
    let scratch = released();
    let expected = column(&scratch.records("verdicts.jsonl"), "decision");
    for policy in ["--policy policy.toml", "--policy printed-policy.toml"] {
        for file in ["events.jsonl", "audit.jsonl"] {
            assert_eq!(decisions(&scratch, policy, file), expected, "{policy} on {file}");
        }
    }
}

#[test]
fn its_mapping_still_maps() {
    let request =
        r#"{"event":"approval","ticket":1,"action":{"name":"shell","args":{"cmd":"echo a"}}}"#;
    let script = "fifo-verdict --policy policy.toml --mapping mapping.toml --dry-run";
    assert_eq!(released().sh_with(script, request).exits(0).last_record()["decision"], "allow");
}

#[test]
fn its_traces_pair_and_replay() {
    let scratch = released();
    let pairs = scratch.sh("jsonl-correlate server.trace").succeeds().records();
    assert_eq!(pairs, scratch.records("pairs.jsonl"));
    let replayed = scratch.sh("rpc-pipe -- trace-replay server.trace <save.steps").succeeds();
    assert_eq!(replayed.records(), scratch.records("replies.jsonl"));
    // That release took the title "TodoWrite" for the tool's name, though a model may write a title.
    let gated = "fifo-verdict --policy policy.toml --allow tool:other -- agent-pipe acp -- trace-replay agent.trace";
    let script = format!("{gated} <prompt | result-validate --turn");
    scratch.sh(&script).succeeds().prints(&scratch.read("rendered.txt"));
}

#[test]
fn its_history_is_read_whole_and_added_to() {
    let scratch = released();
    let messages = || serde_json::from_str::<Vec<Value>>(&scratch.read("history.json")).unwrap();
    let before = messages();
    let script =
        "agent-pipe acp --history-file history.json --save-history -n -p echo -- scripted-agent";
    assert!(scratch.sh(script).exits(0).stdout.contains("née “finished”"));
    assert_eq!(messages()[..before.len()], before);
    assert!(messages().len() > before.len());
}

#[test]
fn the_same_run_still_writes_every_member() {
    let scratch = released();
    let gated =
        "fifo-verdict --policy policy.toml --audit-file new -- agent-pipe acp -- scripted-agent";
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
