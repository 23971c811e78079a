//! `--audit`.

use hf_tests::{Run, Scratch};
use serde_json::json;

use crate::guard_check::{RECORDED, check};

fn breaches(run: &Run) -> Vec<String> {
    let brief = |r: &serde_json::Value| format!("{} {}", r["rule"].as_str().unwrap(), r["id"]);
    let mut records = run.records();
    if run.code == 1 && !records.is_empty() {
        assert_eq!(records.pop().unwrap()["error"]["code"], "breach");
    }
    records.iter().map(brief).collect()
}

/// A trace, from steps such as `see a` and `act a executed`. Ids count from 1.
fn trace(steps: &[&str]) -> String {
    let exchange = |(step, id): (&&str, u64)| {
        let (method, handle, reply) = match step.split(' ').collect::<Vec<_>>()[..] {
            ["see", name] => ("observe", "", json!({"id": id, "result": {"observationId": name}})),
            ["act", name, "error", code] => {
                ("act", name, json!({"id": id, "error": {"code": code}}))
            }
            ["act", name, status] => ("act", name, json!({"id": id, "result": {"status": status}})),
            _ => panic!("{step}"),
        };
        let request = json!({"id": id, "method": method, "args": {"observationId": handle}});
        format!(
            "{}\n{}\n",
            json!({"dir": "send", "frame": request}),
            json!({"dir": "recv", "frame": reply})
        )
    };
    steps.iter().zip(1..).map(exchange).collect()
}

#[test]
fn each_rule_is_found_alike_in_a_trace_and_in_its_pairs() {
    let cases: [(&[&str], &[&str]); 12] = [
        (&["see a", "act a executed", "see b", "act b executed", "see c"], &[]),
        (&["see a", "act a executed", "act a stale", "see b"], &["stale_handle 3"]),
        (&["see a", "see b", "act a stale", "act b executed", "see c"], &["stale_handle 3"]),
        (&["see a", "act a error invalid_args", "act a executed", "see b"], &[]),
        (
            &["see a", "act a stale", "act a error invalid_args", "act a stale"],
            &["stale_handle 3", "stale_handle 4"],
        ),
        (&["act a executed", "see b"], &[]),
        (&["see a", "act a outcome_unknown", "act a stale"], &["stale_handle 3", "blind_replay 3"]),
        (&["act a error backend_error", "act b stale"], &["blind_replay 2"]),
        (&["see a", "act a outcome_unknown", "see b", "act b executed", "see c"], &[]),
        (&["see a", "act a blocked", "see b", "act b executed", "see c"], &["after_blocked 4"]),
        (&["see a", "act a executed"], &["unverified 2"]),
        (&["see a", "act a blocked"], &[]),
    ];
    let scratch = Scratch::new();
    for (steps, expected) in cases {
        for script in ["guard-check --audit", "jsonl-correlate | guard-check --audit"] {
            let run = scratch.sh_with(script, trace(steps)).exits(i32::from(!expected.is_empty()));
            assert_eq!(breaches(&run), expected, "{script}: {steps:?}");
        }
    }
}

#[test]
fn of_the_recordings_only_the_stale_one_is_a_breach() {
    let audit = |name| Scratch::new().sh(&format!("guard-check --audit {RECORDED}/{name}.jsonl"));
    for name in ["executed", "outcome-unknown", "blocked-and-errors"] {
        audit(name).succeeds().prints("");
    }
    assert_eq!(
        audit("stale").fails(1, "1 breach").records()[0],
        json!({"rule": "stale_handle", "id": 3, "message": "it names an observation that id 2 spent"}),
    );
}

#[test]
fn what_cannot_be_audited_is_not_clean() {
    check("--audit", &[]).exits(5);
    check("--audit", &[r#"{"id":1,"result":{"status":"executed"}}"#]).fails(6, "no requests");
    check("--audit --require .a", &[]).fails(2, "takes no checks");
    Scratch::new()
        .sh("jsonl-correlate missing 2>/dev/null | guard-check --audit")
        .fails(2, "jsonl-correlate failed");
}

#[test]
fn acts_that_are_never_answered_meet_a_limit() {
    let acts = r#"awk 'BEGIN { for (;;) print "{\"dir\":\"send\",\"frame\":{\"id\":" ++n ",\"method\":\"act\"}}" }' 2>/dev/null"#;
    Scratch::new().sh(&format!("{acts} | guard-check -q --audit")).fails(6, "limit of 100000");
}
