//! Callers overlap, leave and come back, and each prompt gets one turn.

use hf_tests::{Scratch, Signal};
use serde_json::json;

use crate::agent_session::{HOLD, answer, release, started, status, status_once, turn};

const CAT: &str = "--allow 'run:cat *'";

fn prompts_in_log(scratch: &Scratch) -> Vec<String> {
    let log = scratch.sh("agent-session stop a; agent-session log a").succeeds();
    log.events().summary("turn.started", "prompt")
}

#[test]
fn a_turn_is_a_whole_stream_that_the_other_tools_can_follow() {
    let scratch = started("");
    assert_eq!(answer(scratch.sh("agent-session send a 'say one two'"), 1), "one two");
    scratch
        .sh("echo history | agent-session send a | result-validate --turn")
        .succeeds()
        .prints("2\n");
    scratch.sh("agent-session wait a --turn 1 | event-render").succeeds().prints("one two\n");
    assert_eq!(answer(scratch.sh("agent-session wait a"), 2), "2");
    scratch.sh("agent-session wait a --turn 3").fails(1, "there is no turn 3");
    let status = status(&scratch);
    assert_eq!((&status["state"], &status["turns"]), (&json!("idle"), &json!(2)));
    assert_eq!(status["usage"], json!({"input_tokens": 20, "output_tokens": 10}));
    assert_eq!(status["cwd"], json!(scratch.root()));
}

#[test]
fn a_failed_turn_fails_its_own_caller_and_no_other() {
    let scratch = started("");
    let failed = scratch.sh("agent-session send a fail").fails(1, "scripted failure");
    assert_eq!(turn(&failed, 1).one("session.finished")["exit_code"], 1);
    assert_eq!(answer(scratch.sh("agent-session send a 'say fine'"), 2), "fine");
    scratch.sh("agent-session wait a --turn 1 | result-validate --turn").exits(1);
}

#[test]
fn overlapping_callers_each_get_their_own_turn() {
    let scratch = started("");
    let callers: Vec<_> = (0..20)
        .map(|n| scratch.start(&format!("agent-session send a 'flood 50\nsay caller {n}'")))
        .collect();
    for (n, caller) in callers.into_iter().enumerate() {
        let run = caller.finish();
        let number = run.records()[1]["turn"].as_u64().unwrap();
        assert!(answer(run, number).ends_with(&format!("49 caller {n}")));
    }
    assert_eq!(prompts_in_log(&scratch).len(), 20);
}

#[test]
fn a_caller_that_is_killed_or_times_out_leaves_its_turn_running_once() {
    let scratch = started(CAT);
    let mut killed = scratch.start(&format!("exec agent-session send a '{HOLD}'"));
    while killed.read_record()["type"] != "permission.resolved" {}
    killed.signal(Signal::KILL);
    killed.wait().exits(137);
    let queued = scratch.start("exec agent-session send a 'say second'");
    status_once(&scratch, |status| status["queued"] == 1 && status["state"] == "busy");
    queued.signal(Signal::KILL);
    let late =
        scratch.sh("agent-session send a --timeout 1s 'say third'").fails(124, "wait a --turn 3");
    assert_eq!(late.last_record()["error"]["exit_code"], 124);
    scratch.sh("agent-session wait a --turn 1 --timeout 50ms | result-validate --turn").exits(124);

    release(&scratch);
    assert_eq!(answer(scratch.sh("agent-session wait a"), 3), "third");
    assert_eq!(answer(scratch.sh("agent-session wait a --turn 1"), 1), "tool said: released");
    assert_eq!(prompts_in_log(&scratch), [HOLD, "say second", "say third"]);
}

#[test]
fn a_caller_that_does_not_read_holds_up_nobody() {
    let scratch = started("");
    let stalled = scratch.start("agent-session send a 'flood 20000' | { cat latch >/dev/null; result-validate --turn | wc -w; }");
    status_once(&scratch, |status| status["turns"] == 1);
    assert_eq!(answer(scratch.sh("agent-session send a 'say next'"), 2), "next");
    release(&scratch);
    assert_eq!(stalled.finish().succeeds().stdout.trim(), "20000");
}

#[test]
fn an_interrupt_ends_the_running_turn_alone() {
    let scratch = started("");
    scratch.sh("agent-session interrupt a").succeeds();
    scratch
        .sh("agent-session send a --no-wait hang")
        .succeeds()
        .prints("{\"name\":\"a\",\"turn\":1}\n");
    scratch.sh("agent-session send a --no-wait 'say next'; agent-session interrupt a").succeeds();
    let first = scratch.sh("agent-session wait a --turn 1").fails(1, "turn 1 was interrupted");
    assert_eq!(turn(&first, 1).one("turn.finished")["status"], "interrupted");
    assert_eq!(answer(scratch.sh("agent-session wait a"), 2), "next");
}

#[test]
fn a_steer_that_becomes_a_turn_takes_no_other_callers_number() {
    let scratch = started(CAT);
    scratch.sh("agent-session send a --steer early").fails(1, "none to steer");
    scratch
        .sh(&format!(
            "agent-session send a --no-wait '{HOLD}'; agent-session send a --no-wait 'say queued'"
        ))
        .succeeds();
    let steer = scratch.start("agent-session send a --steer history");
    status_once(&scratch, |status| status["queued"] == 2);
    release(&scratch);
    assert_eq!(answer(steer.finish(), 3), "2", "it ran second");
    assert_eq!(answer(scratch.sh("agent-session wait a --turn 2"), 2), "queued");
    assert_eq!(answer(scratch.sh("agent-session send a 'say last'"), 4), "last");
}

#[test]
fn what_is_no_prompt_is_not_sent() {
    let scratch = started("");
    scratch.sh("agent-session send a").fails(6, "the prompt is empty");
    scratch.sh("agent-session send a ' '").fails(6, "the prompt is empty");
    scratch.sh("echo '{}' | guard-check | agent-session send a").fails(5, "nothing was sent");
    scratch
        .sh("echo fail | agent-pipe acp -- scripted-agent | agent-session send a")
        .fails(1, "nothing was sent");
    scratch.sh("agent-session wait a").fails(1, "no prompt");
    scratch.sh("agent-session send b hello").fails(1, "b: no agent has this name");
    assert_eq!(status(&scratch)["turns"], 0);
    let line = r#"{"type":"interrupt"}"#;
    let events = turn(&scratch.sh_with("agent-session send a", line).succeeds(), 1);
    assert_eq!(events.one("turn.started")["prompt"], line, "text stays text");
}

#[test]
fn a_prompt_past_the_agents_limit_fails_and_hangs_nobody() {
    let scratch = Scratch::new();
    scratch
        .sh("agent-session start a -- agent-pipe acp --max-record 4KiB -- scripted-agent")
        .succeeds();
    scratch.sh_with("agent-session send a", "x".repeat(5000)).fails(6, "limit of 4 KiB");
    assert_eq!(answer(scratch.sh("agent-session send a hello"), 1), "ok");
}

#[test]
fn a_log_can_be_followed_to_the_agents_end() {
    let scratch = started("");
    let mut follower = scratch.start("agent-session log a --follow");
    assert_eq!(follower.read_record()["type"], "session.started");
    scratch.sh("agent-session send a 'say hi'").succeeds();
    while follower.read_record()["type"] != "turn.finished" {}
    scratch.sh("agent-session stop a").succeeds();
    assert_eq!(follower.finish().succeeds().last_record()["cause"], "it was stopped");
}
