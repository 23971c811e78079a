//! The log and the audit file of a run that the gate starts.

use hf_tests::{Scratch, Signal, wait_until};
use serde_json::json;

const AGENT: &str = "agent-pipe acp --persistent -- scripted-agent";

fn take_turn(gate: &mut hf_tests::Running, text: &str) {
    gate.send_line(&json!({"type": "prompt", "text": text}).to_string());
    while gate.read_record()["type"] != "turn.finished" {}
}

#[test]
fn a_log_belongs_to_one_run_at_a_time() {
    let scratch = Scratch::new();
    let mut first = scratch.start(&format!("fifo-verdict --log-file log -- {AGENT}"));
    take_turn(&mut first, "say one");
    let before = scratch.read("log");
    for second in [
        format!("fifo-verdict --log-file log -- {AGENT}"),
        "agent-pipe acp --log-file log --response-fifo other -- scripted-agent".into(),
    ] {
        scratch.sh_with(&second, "say two").fails(2, "in use by another run");
    }
    assert_eq!(scratch.read("log"), before);
    first.finish().succeeds();
}

#[test]
fn a_run_goes_on_in_its_log_when_that_is_rotated() {
    let scratch = Scratch::new();
    let script = format!("fifo-verdict --allow 'run:echo *' --log-file log -- {AGENT}");
    let mut gate = scratch.start(&script);
    take_turn(&mut gate, "say one");
    let mut follower = scratch.start("event-render --follow log");
    assert_eq!(follower.read_line(), "one");
    scratch.sh("mv log log.1; : > log").succeeds();
    take_turn(&mut gate, "run echo a");
    let mut other = scratch.start(&script);
    take_turn(&mut other, "say other");
    take_turn(&mut gate, "say two");
    gate.finish().succeeds();
    let followed = follower.wait().succeeds().stdout;
    assert!(followed.ends_with("two\n") && !followed.contains("other"), "{followed}");
    other.finish().succeeds();
}

#[test]
fn the_private_log_keeps_nothing_that_was_read() {
    let scratch = Scratch::new();
    let mut gate = scratch.start(&format!("TMPDIR=$PWD fifo-verdict -- {AGENT}"));
    (0..3).for_each(|_| take_turn(&mut gate, "big 700000"));
    let size = |how: &str| -> u64 {
        let script = format!("{how} fifo-verdict.*/events.jsonl | awk '{{print $1}}'");
        scratch.sh(&script).stdout.trim().parse().unwrap()
    };
    assert!(size("wc -c") > 6 << 20);
    assert!(size("du -k") < 2 << 10);
    gate.finish().succeeds();
}

#[test]
fn an_audit_record_starts_on_a_fresh_line_and_is_read_back() {
    let scratch = Scratch::new();
    scratch.write("audit", "{\"time\":\"2026-01-01T00:00:00Z\",\"kind\":\"ru");
    let script =
        "fifo-verdict --allow 'run:echo *' --audit-file audit -- agent-pipe acp -- scripted-agent";
    scratch.sh_with(script, "run echo a").succeeds();
    let replayed = scratch.sh("fifo-verdict --dry-run audit").fails(0, "line 1").last_record();
    assert_eq!([&replayed["command"], &replayed["decision"]], ["echo a", "deny"]);
}

#[test]
fn a_signal_ends_the_wait_for_an_audit_fifo() {
    let scratch = Scratch::new();
    scratch.sh("mkfifo audit").succeeds();
    let gate =
        scratch.start(&format!("exec fifo-verdict --audit-file audit --log-file log -- {AGENT}"));
    wait_until("the gate has come as far as the audit file", || scratch.path("log").exists());
    gate.signal(Signal::TERM);
    gate.wait().exits(143);
}
