//! The recipes for held agents, each call from a shell of its own.

use hf_tests::{Run, Scratch};

use crate::agent_session::status;

const AGENT: &str = "AGENT='acp -- scripted-agent'";

/// As `pi.bash` calls it: no stdin, no pipefail, and the group is killed afterwards.
fn background(scratch: &Scratch, words: &str) -> Run {
    let script = format!(
        r#"{AGENT} PATIENCE=${{PATIENCE:-60s}} sh "$REPO"/docs/recipes/background.sh {words} </dev/null 2>&1"#
    );
    let call = scratch.start(&script);
    let group = call.pid();
    let run = call.finish();
    let _ = rustix::process::kill_process_group(group, hf_tests::Signal::KILL);
    run
}

#[test]
fn an_agent_is_started_approved_and_collected_from_separate_shells() {
    let scratch = Scratch::new();
    background(
        &scratch,
        "start a 'write notes.txt hello\nrun sh -c \"cat notes.txt; ./nonesuch\" 2>/dev/null'",
    )
    .exits(0);
    let question = background(&scratch, "check a").exits(75).stdout;
    let id = status(&scratch)["requests"][0]["id"].take();
    assert!(question.contains(&format!("approve a {}", id.as_str().unwrap())), "{question}");
    background(&scratch, "collect a").exits(75);
    background(&scratch, &format!("approve a {id}")).exits(0);
    background(&scratch, "collect a").exits(0).prints("tool said: hello\n");
    scratch.wait_until_no_process_is_left();
}

#[test]
fn make_runs_agents_side_by_side_and_sends_no_task_twice() {
    let scratch = Scratch::new();
    // Neither can finish unless the other is at work.
    scratch.write("left.task", "run cat ../pipe");
    scratch.write("right.task", "run sh ../speak\nsay spoken");
    scratch.write("speak", "echo met > ../pipe");
    scratch.write("a.task", "run ./deploy\nhistory");
    let rules = r#"RULES="--allow 'run:cat *' --allow 'run:sh ../speak'""#;
    let make = format!(r#"make -s -j 3 -k -f "$REPO"/docs/recipes/agents.mk {AGENT} {rules}"#);
    scratch.sh(&format!("mkfifo pipe; {make}")).fails(2, "waits for an answer");
    assert_eq!(
        ["left", "right", "a"].map(|name| scratch.read(&format!("{name}.answer"))),
        ["tool said: met\n", "spoken\n", ""]
    );

    scratch
        .sh(&format!("agent-session deny a {}; {make}", status(&scratch)["requests"][0]["id"]))
        .succeeds();
    assert_eq!(scratch.read("a.answer"), "1\n");
    scratch.wait_until_no_process_is_left();
}
