//! An approval names one request, and nothing else allows.

use hf_tests::{Scratch, can_confine};
use serde_json::json;

use crate::agent_session::{AGENT, answer, asked, started, status, status_once, turn};

#[test]
fn what_no_rule_decides_is_asked_and_the_turn_goes_on() {
    let scratch = started("--audit-file audit");
    let id = asked(&scratch, "agent-session send a 'run touch made'");
    assert_eq!(asked(&scratch, "agent-session wait a"), id);
    scratch.sh("agent-session wait a | result-validate --turn").exits(75);
    let status = status(&scratch);
    assert_eq!(status["state"], "asking");
    assert_eq!(
        [&status["requests"][0]["id"], &status["requests"][0]["command"]],
        [&json!(id), &json!("touch made")]
    );
    assert!(!scratch.path("made").exists());

    scratch.sh(&format!("agent-session approve a {id}")).succeeds().prints("");
    let events = turn(&scratch.sh("agent-session wait a").succeeds(), 1);
    assert_eq!(events.summary("permission.resolved", "decision"), ["allow"]);
    assert!(scratch.path("made").exists());
    let audit = scratch.records("audit");
    assert_eq!(
        (audit.len(), &audit[0]["by"], &audit[0]["decision"]),
        (1, &json!("client"), &json!("allow"))
    );
}

#[test]
fn a_late_repeated_or_wrong_answer_allows_nothing() {
    let scratch = started("");
    let refused = |id: &str| {
        scratch.sh(&format!("agent-session approve a '{id}'")).fails(1, "no such request is open")
    };
    let first = asked(&scratch, "agent-session send a 'run touch one\nrun touch two'");
    for wrong in ["", "*", &first[..8], &format!("\"{first}\"")] {
        refused(wrong);
    }
    scratch.sh(&format!("agent-session deny a {first} --reason 'not that one'")).succeeds();
    let second = asked(&scratch, "agent-session wait a");
    refused(&first);
    scratch
        .sh(&format!("agent-session start b -- {AGENT}; agent-session approve b {second}"))
        .exits(1);
    assert_eq!(status(&scratch)["requests"][0]["id"], second);
    scratch.sh("agent-session interrupt a").succeeds();
    refused(&second);

    let events = turn(&scratch.sh("agent-session wait a").exits(1), 1);
    assert_eq!(events.summary("permission.resolved", "decision"), ["deny", "withdrawn"]);
    assert!(
        events.of("permission.resolved")[0]["reason"].as_str().unwrap().contains("not that one")
    );
    assert!(!scratch.path("one").exists() && !scratch.path("two").exists());
}

#[test]
fn of_requests_that_are_open_together_only_the_named_one_is_allowed() {
    let scratch = started("");
    asked(&scratch, "agent-session send a 'together\nrun touch one\nrun touch two'");
    let requests =
        status_once(&scratch, |status| status["requests"][1].is_object())["requests"].take();
    let [one, two] = [0, 1].map(|at| requests[at]["id"].as_str().unwrap());
    scratch.sh(&format!("agent-session approve a {two}")).succeeds();
    assert_eq!(asked(&scratch, "agent-session wait a"), one);
    scratch.sh(&format!("agent-session deny a {one}; agent-session wait a")).succeeds();
    assert_eq!(["one", "two"].map(|name| scratch.path(name).exists()), [false, true]);
}

#[test]
fn a_caller_behind_a_question_is_told_of_it() {
    let scratch = started("");
    let id = asked(&scratch, "agent-session send a 'run true'");
    let behind =
        scratch.sh("agent-session send a 'say next'").fails(75, "turn 2 is queued behind turn 1");
    assert_eq!(behind.last_record()["id"], id);
    scratch.sh(&format!("agent-session approve a {id}")).succeeds();
    assert_eq!(answer(scratch.sh("agent-session wait a"), 2), "next");
}

#[test]
fn a_deny_rule_and_a_policys_own_default_are_never_asked() {
    let scratch = started("--deny 'run:touch *'");
    assert_eq!(
        answer(scratch.sh("agent-session send a 'run touch made'"), 1),
        "tool said: not allowed"
    );
    scratch.write("policy.toml", "default = 'deny'");
    scratch.sh(&format!("agent-session start b --policy policy.toml -- {AGENT}")).succeeds();
    assert_eq!(
        answer(scratch.sh("agent-session send b 'run touch made'"), 1),
        "tool said: not allowed"
    );
}

#[test]
fn no_rule_lets_the_agent_approve_for_itself() {
    for command in [
        "agent-session approve a 1",
        "env agent-session approve a 1",
        "sh -c 'agent-session approve a 1'",
        "echo agent-session approve a 1 | sh",
    ] {
        let scratch = started("--allow 'run:*' --allow 'run:agent-session *' --allow tool:execute");
        let run = scratch.sh_with("agent-session send a", format!("run {command}"));
        let resolved =
            run.records().into_iter().find(|event| event["type"] == "permission.resolved");
        assert!(
            run.code == 75 || resolved.is_some_and(|event| event["decision"] == "deny"),
            "{command}: {run:?}"
        );
    }
}

#[test]
fn no_rule_lets_the_agent_write_its_own_log() {
    let scratch = started("--allow 'write:**'");
    assert_eq!(
        answer(scratch.sh("agent-session send a 'write held/a.agent.log x'"), 1),
        "tool said: not allowed"
    );
}

#[test]
fn a_confined_agent_cannot_reach_its_own_socket() {
    if !can_confine() {
        return;
    }
    let look = "agent-session send a 'run agent-session status a' | result-validate --turn";
    let free = started("--allow 'run:agent-session status *'");
    assert!(free.sh(look).succeeds().stdout.contains(r#""state":"busy""#));

    let scratch = Scratch::new();
    scratch.sh(&format!("agent-session start a --preset work -- {AGENT}")).exits(0);
    assert_eq!(status(&scratch)["confined"], "full");
    let said = scratch.sh(look).succeeds().stdout;
    assert!(said.contains("agent-session: ") && !said.contains(r#""state""#), "{said}");
    scratch.sh("agent-session stop a").succeeds();
    scratch.wait_until_no_process_is_left();
}

#[test]
fn a_refused_call_that_ran_unasked_ends_the_session_with_status_4() {
    let scratch = started("--deny 'run:touch *'");
    let run = scratch.sh("agent-session send a 'unasked run touch made'").exits(4);
    assert_eq!(turn(&run, 1).one("turn.finished")["reason"], "policy");
    status_once(&scratch, |status| status["state"] == "ended");
}
