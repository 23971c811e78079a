//! The checks on the last observation.

use hf_tests::Scratch;

use crate::guard_check::{RECORDED, check};

const SAVED: &str = r#"--require '.candidates[?@.label=="Saved"]'"#;
const BEFORE: &str = r#"{"observationId":"a","candidates":[{"label":"Save"}]}"#;
const AFTER: &str = r#"{"observationId":"b","candidates":[{"label":"Saved"}]}"#;
const EXECUTED: &str = r#"{"status":"executed"}"#;

#[test]
fn only_the_last_observation_counts() {
    check(SAVED, &[BEFORE, EXECUTED, AFTER]).succeeds();
    let run = check(SAVED, &[AFTER, EXECUTED, BEFORE]).fails(1, "selects nothing");
    assert_eq!(run.last_record()["error"]["code"], "check_failed");
    assert!(!run.stderr.contains("truncated"));
}

#[test]
fn it_must_follow_the_last_receipt() {
    check(SAVED, &[AFTER, EXECUTED]).fails(1, "no observation follows the last receipt");
    check(SAVED, &[r#"{"id":1,"result":{}}"#]).fails(1, "no observation");
    check(SAVED, &[&format!(r#"{{"status":"executed","observation":{AFTER}}}"#)]).succeeds();
}

#[test]
fn a_truncated_observation_is_named() {
    check(SAVED, &[r#"{"observationId":"a","truncated":true}"#]).fails(1, "it is truncated");
}

#[test]
fn all_three_checks_reach_into_a_recorded_settle() {
    let run =
        |checks| Scratch::new().sh(&format!("guard-check {checks} {RECORDED}/executed.jsonl"));
    run("--expect .scope.app Demo --expect-json .truncated false --require .revision").succeeds();
    run("--expect .scope.app Other").fails(1, r#".scope.app is "Demo", not "Other""#);
    run("--require '.candidates[]'").fails(2, "[*]");
}

#[test]
fn a_live_server_is_observed_acted_on_and_verified() {
    let steps = |label: &str| {
        format!(
            r#"look = observe {{"scope":{{"app":"Demo"}}}}
            act {{"scope":{{"app":"Demo"}},"observationId":{{"@get":".look.result.observationId"}},"action":{{"operation":"click","targetId":{{"@get":".look.result.candidates[?@.label=='{label}'].id"}}}}}}
            observe {{"scope":{{"app":"Demo"}}}}"#
        )
    };
    let script = format!("rpc-pipe -- practice-server serve --app Demo | guard-check {SAVED}");
    for (label, status) in [("Save", 0), ("Allow", 4), ("Flaky", 5), ("Absent", 1)] {
        Scratch::new().sh_with(&script, steps(label)).exits(status);
    }
}
