//! Calls that ran without a request.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::agent_pipe::{harness, prompts, run};

fn tell(scratch: &Scratch, line: Value) {
    assert!(hf_tests::events::schema("verdict").is_valid(&line));
    std::fs::write(scratch.path("fifo"), format!("{line}\n")).unwrap();
}

#[test]
fn a_call_is_marked_only_where_the_agent_was_told_to_ask() {
    let prompt = "unasked run true\nunasked run false\nrun true";
    let asked = |flags| {
        run(&Scratch::new(), flags, prompt).succeeds().events().summary("tool.finished", "asked")
    };
    assert_eq!(asked("--skip-permissions --hard-stop 'run:rm *'"), ["false", "false", "-"]);
    assert_eq!(asked("--skip-permissions"), ["-", "-", "-"]);
}

#[test]
fn a_hard_stop_that_was_passed_by_ends_the_run() {
    let scratch = Scratch::new();
    let input = prompts(&["unasked run touch a\nrun touch b", "run mkdir c"]);
    let events = run(&scratch, "--skip-permissions --hard-stop 'run:touch a'", input)
        .fails(4, "ran unasked")
        .events();
    assert_eq!(
        events.summary("turn.finished", "status reason"),
        ["failed policy", "failed policy"]
    );
    scratch.sh("ls").prints("a\n");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_stop_line_ends_the_run_in_a_turn_and_between_turns() {
    for (prompt, moment, turn) in
        [("hang", "turn.started", "failed policy"), ("a", "turn.finished", "completed -")]
    {
        let scratch = Scratch::new();
        let mut live = harness(&scratch, "--persistent");
        live.prompt(prompt);
        live.until(moment);
        tell(&scratch, json!({"type": "stop", "reason": "enough"}));
        let events = live.wait().fails(4, "enough").events();
        assert_eq!(events.summary("turn.finished", "status reason"), [turn]);
    }
}

#[test]
fn a_turn_waits_for_the_judgement_of_an_unasked_call() {
    for (decision, status, turn) in [("allow", 0, "completed -"), ("deny", 4, "failed policy")] {
        let scratch = Scratch::new();
        let mut live = harness(&scratch, "--await-judgement");
        live.prompt("unasked run true");
        let id = live.until("tool.finished")["id"].clone();
        // The agent has ended its turn by now.
        live.until("message.finished");
        tell(&scratch, json!({"id": id, "decision": decision}));
        let events = live.finish().exits(status).events();
        assert_eq!(events.summary("turn.finished", "status reason"), [turn]);
    }
}

#[test]
fn a_judgement_that_never_comes_is_no_success() {
    let scratch = Scratch::new();
    let flags = "--log-file - --response-fifo fifo --await-judgement";
    run(&scratch, &format!("{flags} --ask-timeout 100ms"), "unasked run true")
        .fails(4, "no verdict")
        .events();
    run(&scratch, &format!("{flags} --deadline 1s"), "unasked run true").exits(124).events();
}
