use hf_tests::Scratch;
use serde_json::json;

use crate::agent_pipe::{harness, prompts, run};

#[test]
fn each_queued_prompt_gets_one_turn_even_after_a_failure() {
    let run = run(&Scratch::new(), "", prompts(&["history", "fail", "history"]))
        .fails(1, "turn 2 failed");
    assert_eq!(
        run.events().summary("turn.finished", "status text"),
        ["completed 1", "failed ", "completed 3"]
    );
}

#[test]
fn a_long_queue_is_served_whole() {
    let run = run(&Scratch::new(), "", prompts(&["history"; 3000])).succeeds();
    assert_eq!(run.events().of("turn.finished")[2999]["text"], "3000");
}

#[test]
fn prompts_behind_a_dead_agent_are_told_that_they_were_not_sent() {
    let events = run(&Scratch::new(), "", prompts(&["exit 3", "say no"])).exits(5).events();
    assert_eq!(events.summary("turn.finished", "status"), ["unknown", "failed"]);
    assert!(events.summary("turn.finished", "error")[1].starts_with("not sent"));
}

#[test]
fn a_steer_is_the_next_turn_or_is_rejected_when_idle() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent");
    live.steer("say idle");
    live.until("interjection");
    live.control(json!({"type": "prompt", "text": "say busy\nhang", "id": 7}));
    live.prompt("say queued");
    live.until("text.delta");
    live.control(json!({"type": "steer", "text": "say first", "id": "s"}));
    live.steer("say second");
    live.interrupt();
    let events = live.finish().succeeds().events();
    assert_eq!(
        events.summary("interjection", "status control_id"),
        ["rejected -", "queued s", "queued -"]
    );
    assert_eq!(
        events.summary("turn.finished", "status text control_id"),
        ["interrupted busy 7", "completed first s", "completed second -", "completed queued -"]
    );
}

#[test]
fn an_interrupt_takes_the_oldest_turn_however_early_it_comes() {
    let scratch = Scratch::new();
    let lines = prompts(&["hang", "say second"]) + r#"{"type":"interrupt"}"#;
    let run = run(&scratch, "", lines);
    let events = run.fails(1, "turn 1 was interrupted").events();
    assert_eq!(events.summary("turn.finished", "status"), ["interrupted", "completed"]);
}

#[test]
fn an_interrupt_does_nothing_when_idle() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent");
    live.control(json!({"type": "interrupt", "id": 1}));
    live.prompt("say fine");
    let events = live.finish().succeeds().events();
    assert!(
        events.summary("notice", "control_id message").contains(&"1 no turn to interrupt".into())
    );
    assert_eq!(events.summary("turn.finished", "status"), ["completed"]);
}

#[test]
fn a_bad_line_gets_a_notice_and_status_6_and_the_run_goes_on() {
    let bad = "{\"type\":\"prompt\",\"id\":1}\nnonsense\n[\"interrupt\"]\n{\"type\":\"steer\",\"text\":\" \"}\n";
    let events = run(&Scratch::new(), "", bad.to_owned() + &prompts(&["say fine"]))
        .fails(6, "line 1")
        .events();
    assert_eq!(
        events.summary("notice", "level control_id"),
        ["error 1", "error -", "error -", "error -"]
    );
    assert_eq!(events.one("turn.finished")["text"], "fine");
}

#[test]
fn harness_mode_ends_with_its_turn_and_persistent_mode_with_its_input() {
    let scratch = Scratch::new();
    let mut once = harness(&scratch, "");
    once.prompt("say one");
    once.wait().succeeds().events();

    let mut persistent = harness(&scratch, "--persistent");
    persistent.until("session.started");
    for count in ["1", "2"] {
        persistent.prompt("history");
        assert_eq!(persistent.until("turn.finished")["text"], count);
    }
    persistent.finish().succeeds().events();
}

#[test]
fn runs_are_appended_to_a_private_log_on_lines_of_their_own() {
    let scratch = Scratch::new();
    let flags = "--log-file log --response-fifo fifo";
    run(&scratch, flags, "say one").succeeds().prints("");
    run(&scratch, flags, "").exits(6).prints("");
    let runs = scratch.logged_runs("log");
    assert_eq!(runs[1].summary("session.finished", "exit_code"), ["6"]);
    scratch.sh("ls -l fifo log | cut -c1-10").prints("prw-------\n-rw-------\n");

    scratch.write("log", "{\"type\":\"text.del");
    run(&scratch, flags, "say one").succeeds();
    hf_tests::Events::parse(scratch.read("log").split_once('\n').unwrap().1);
}
