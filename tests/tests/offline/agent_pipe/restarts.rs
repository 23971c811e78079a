//! The one death after which an agent is started again: a clash with another copy at the start.

use hf_tests::{Run, Scratch};

const CLASH: &str = "echo 'database is locked' >&2; exit 1";

/// Runs a program called `name`, whose first `deaths` starts do `dying`. Also gives its starts.
fn start(scratch: &Scratch, name: &str, deaths: usize, dying: &str) -> (Run, usize) {
    let script =
        format!("echo >>starts; [ $(wc -l <starts) -gt {deaths} ] && exec scripted-agent; {dying}");
    scratch.write_program(name, &script);
    let run =
        scratch.sh(&format!("agent-pipe -n --trace t --prompt 'say hi' opencode -- bin/{name}"));
    scratch.assert_no_process_is_left();
    (run, scratch.read("starts").lines().count())
}

#[test]
fn a_clash_is_outlived_with_a_notice_and_the_trace_replays() {
    let scratch = Scratch::new();
    let (run, starts) = start(&scratch, "opencode", 2, CLASH);
    let events = run.succeeds().events();
    assert_eq!(starts, 3);
    assert_eq!(events.summary("turn.finished", "status text"), ["completed hi"]);
    let notices = events.summary("notice", "message");
    let told = notices.iter().filter(|notice| notice.contains("is started again"));
    assert_eq!(told.count(), 2, "{notices:?}");
    scratch.sh("agent-pipe -n -p 'say hi' opencode -- trace-replay t").succeeds().prints("hi\n");
}

#[test]
fn a_fault_that_lasts_is_reported_after_three_restarts() {
    let (run, starts) = start(&Scratch::new(), "opencode", 9, CLASH);
    run.fails(1, "before it was ready\n  | database is locked").events();
    assert_eq!(starts, 4);
}

#[test]
fn no_other_death_is_followed_by_a_restart() {
    let reply = r#"{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}"#;
    let after_answering = format!("read -r _; echo '{reply}'; read -r _; {CLASH}");
    for (name, dying) in [
        ("opencode", "echo 'bad config' >&2; exit 1"),
        ("opencode", "echo 'database is locked' >&2; kill -9 $$"),
        ("opencode", &after_answering),
        ("wrapper", CLASH),
    ] {
        let (run, starts) = start(&Scratch::new(), name, 1, dying);
        run.fails(1, "before it was ready").events();
        assert_eq!(starts, 1, "{name}: {dying}");
    }
}
