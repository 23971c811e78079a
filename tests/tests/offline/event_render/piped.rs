//! With no terminal.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

use crate::event_render::{command, completed, delta, end, message, prompt, stream};

fn render(flags: &str, events: &[Value]) -> Run {
    Scratch::new().sh_with(&format!("event-render {flags}"), stream(events))
}

fn busy_turn() -> Vec<Value> {
    let usage = json!({"input_tokens": 1200, "cached_tokens": 900, "output_tokens": 34, "cost_usd": 0.0123});
    vec![
        json!({"type": "session.started", "v": 1, "agent": "codex", "session": "s1", "model": "gpt"}),
        prompt("Fix it\nplease"),
        json!({"type": "thinking.delta", "message": "m", "text": "Hmm."}),
        command("tool.started", "a", "cargo test"),
        command("tool.started", "b", "git push"),
        command("permission.requested", "b", "git push"),
        json!({"type": "permission.resolved", "id": "b", "decision": "deny", "by": "hard-stop", "reason": "no"}),
        json!({"type": "tool.finished", "call": "b", "status": "denied"}),
        json!({"type": "tool.finished", "call": "a", "status": "error", "exit_code": 101, "output": "\x1b[31mboom\n"}),
        json!({"type": "notice", "level": "warning", "message": "retrying"}),
        json!({"type": "interjection", "text": "hurry", "status": "queued"}),
        json!({"type": "later.on"}),
        delta("Done."),
        message("Done.", "complete"),
        json!({"type": "turn.finished", "status": "completed", "text": "Done.", "usage": usage}),
        end(0),
    ]
}

#[test]
fn only_the_answer_is_shown_by_default() {
    render("", &busy_turn()).succeeds().prints("Done.\n");
    assert_eq!(render("--thinking", &busy_turn()).prints("Done.\n").stderr, "Hmm.\n");
}

#[test]
fn verbose_puts_the_work_on_stderr() {
    let notes = "codex · gpt · s1
❯ Fix it (+1 line)
● run cargo test
● run git push
  ? asks for permission
  ⊘ denied by a hard stop · no
● run cargo test
  │ boom
  ✗ failed · exit 101 · 1 line · 5.0s
! retrying
» hurry · queued
✓ completed · 13.0s · 1.2k in (900 cached) · 34 out · $0.0123
";
    assert_eq!(render("-v", &busy_turn()).exits(0).prints("Done.\n").stderr, notes);
    render("-v 2>&1", &busy_turn()).prints(&notes.replace('✓', "Done.\n✓"));
}

#[test]
fn a_message_is_written_whole_when_it_finishes_and_never_if_abandoned() {
    let scratch = Scratch::new();
    let mut running = scratch.start("event-render");
    running.send(stream(&[
        delta("void"),
        message("void", "abandoned"),
        message("a\x1b\r", "complete"),
    ]));
    assert_eq!(running.read_line(), "a\x1b\r");
    running.send(stream(&[
        message("", "complete"),
        message("cut\n", "cut"),
        delta("open"),
        end(0),
    ]));
    running.finish().succeeds().prints("cut\n");
}

#[test]
fn it_exits_as_the_run_did() {
    let failed =
        json!({"type": "turn.finished", "status": "failed", "text": "", "error": "no key"});
    let finished =
        json!({"type": "session.finished", "exit_code": 1, "error": "turn 1 failed: no key"});
    let events = [prompt("p"), failed, finished];
    render("", &events).fails(1, "event-render: turn 1 failed: no key");
    assert_eq!(render("-v", &events).exits(1).stderr.matches("no key").count(), 1);
    render("", &[end(124)]).fails(124, "status 124");
    render("", &[end(1), prompt("p"), completed(), end(0)]).succeeds();
    render("", &[end(0), message("kept", "complete")])
        .fails(5, "without session.finished")
        .prints("kept\n");
    render("", &[]).exits(5);
    render("--allow-empty", &[]).succeeds();
    render("", &[json!({"id": null, "error": {"source": "t", "exit_code": 2}})])
        .fails(2, "t failed");
}

#[test]
fn bad_input_names_its_line_and_keeps_what_came_before() {
    let run = |rest: &str| {
        Scratch::new().sh_with("event-render", stream(&[message("kept", "complete")]) + rest)
    };
    run("nonsense\n").fails(6, "line 2: not valid JSON").prints("kept\n");
    run("{\"type\":\"message.finished\"}\n").fails(6, "line 2: not a valid event");
    run("{\"type\":\"mess").fails(5, "line 2");
    Scratch::new().sh("event-render missing").fails(2, "cannot open missing");
}

#[test]
fn a_real_run_is_shown_as_agent_pipe_shows_it_itself() {
    let scratch = Scratch::new();
    scratch
        .sh("echo 'say hello there' | agent-pipe acp -- scripted-agent | event-render")
        .succeeds()
        .prints("hello there\n");
    scratch.sh("agent-pipe -n -p 'say hello there' acp -- scripted-agent").prints("hello there\n");
    scratch
        .sh("echo hi | agent-pipe acp -- no-such-agent 2>/dev/null | event-render")
        .fails(127, "no-such-agent");
}

#[test]
fn a_warning_about_the_set_up_shows_with_no_terminal() {
    let agent = "agent-pipe acp -p 'say x' -- scripted-agent";
    for script in [
        format!("false | {agent}"),
        format!("false | {} | event-render", agent.replace("-p ", "--prompt ")),
    ] {
        Scratch::new().sh(&script).prints("x\n").fails(0, "--require-stdin");
    }
}

#[test]
fn a_call_that_a_rule_allowed_takes_one_line_and_an_approval_reads_as_one() {
    let call = |id: &str, by: &str, status: &str| {
        let grounds = json!({"cause": "rule", "by": by});
        [
            command("tool.started", id, id),
            command("permission.requested", id, id),
            json!({"type": "permission.resolved", "id": id, "decision": "allow", "by": "fifo",
                   "reason": "`make` is not allowed", "grounds": grounds}),
            json!({"type": "tool.finished", "call": id, "status": status}),
        ]
    };
    let calls = [
        call("ls", "policy", "ok"),
        call("false", "policy", "error"),
        call("make", "terminal", "ok"),
    ];
    let notes = "● run ls
● run false
  ✗ failed · 1.0s
● run make
  ? asks for permission
  → allowed by you
  ✓ done · 1.0s
";
    assert_eq!(render("-v", &[&calls.concat()[..], &[end(0)]].concat()).exits(0).stderr, notes);
}
