//! `agent-session`, on the scripted agent.

mod approvals;
mod chat;
mod copies;
mod endings;
mod recipes;
mod scale;
mod serve;
mod starting;
mod tmux;
mod turns;

use std::sync::LazyLock;

use hf_tests::{Events, Run, Scratch, wait_until};
use jsonschema::Validator;
use serde_json::Value;

const AGENT: &str = "agent-pipe acp -- scripted-agent";

/// A directive that holds its turn until the test calls [`release`]. It needs `--allow 'run:cat *'`.
const HOLD: &str = "run cat latch";

/// A scratch folder with the agent `a` started in it.
#[track_caller]
fn started(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .sh(&format!("mkfifo latch; agent-session start a {flags} -- {AGENT}"))
        .succeeds()
        .prints("");
    scratch
}

fn release(scratch: &Scratch) {
    scratch.sh("echo released > latch").succeeds();
}

/// The status of `a`, known to fit the published schema.
#[track_caller]
fn status(scratch: &Scratch) -> Value {
    static SCHEMA: LazyLock<Validator> = LazyLock::new(|| hf_tests::events::schema("status"));
    let line = scratch.sh("agent-session status a").succeeds().last_record();
    assert!(SCHEMA.is_valid(&line), "{line}");
    line
}

#[track_caller]
fn status_once(scratch: &Scratch, holds: impl Fn(&Value) -> bool) -> Value {
    wait_until("the status is as expected", || holds(&status(scratch)));
    status(scratch)
}

/// The stream that `send` or `wait` printed, known to be sound and to hold turn `number` alone.
#[track_caller]
fn turn(run: &Run, number: u64) -> Events {
    let mut events = run.records();
    for turn in events.iter_mut().filter_map(|event| event.get_mut("turn")) {
        assert_eq!(*turn, number, "{}", run.stdout);
        *turn = 1.into();
    }
    Events::check(events)
}

#[track_caller]
fn answer(run: Run, number: u64) -> String {
    turn(&run.succeeds(), number).one("turn.finished")["text"].as_str().unwrap().to_owned()
}

/// Runs a `send` or a `wait` that must end in a question, and gives the request's id.
#[track_caller]
fn asked(scratch: &Scratch, script: &str) -> String {
    let record = scratch.sh(script).fails(75, "waits for an answer").last_record();
    assert_eq!(record["error"]["code"], "not_yet");
    record["id"].as_str().unwrap().to_owned()
}
