//! Time limits, signals, and what is left running afterwards.

use hf_tests::{Events, Scratch, Signal, wait_until};
use serde_json::json;

use crate::agent_pipe::{harness, run};

#[test]
fn a_turn_that_runs_out_is_interrupted_and_a_willing_agent_goes_on() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent --timeout 2s --grace 1m");
    live.prompt("say so far\nhang");
    live.prompt("say next");
    let events = live.finish().fails(124, "turn 1 timed out: no end after 2s (--timeout)").events();
    assert_eq!(
        events.summary("turn.finished", "status text"),
        ["timeout so far", "completed next"]
    );
}

#[test]
fn an_agent_that_ignores_the_interrupt_is_ended_with_its_commands() {
    let scratch = Scratch::new();
    let run = run(&scratch, "--skip-permissions --idle-timeout 2s --grace 200ms", "run sleep 600");
    let events = run.fails(124, "silent for 2s (--idle-timeout)").events();
    assert_eq!(events.one("tool.finished")["status"], "unknown");
    scratch.assert_no_process_is_left();
}

#[test]
fn waiting_for_a_verdict_is_not_idleness() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--idle-timeout 2s --ask-timeout 2500ms");
    live.prompt("run true");
    assert_eq!(live.finish().succeeds().events().one("permission.resolved")["by"], "timeout");
}

#[test]
fn the_limit_covers_an_agent_that_never_gets_ready() {
    let scratch = Scratch::new();
    let run = scratch.sh_with("agent-pipe --timeout 100ms acp -- sleep 600", "hello");
    assert_eq!(run.fails(124, "did not get ready").events().types(), ["session.finished"]);
    scratch.assert_no_process_is_left();
}

#[test]
fn an_agent_that_fails_to_start_is_shown_with_its_stderr() {
    let scratch = Scratch::new();
    let run = scratch.sh_with("agent-pipe codex -- sh -c 'echo bad config >&2; exit 3'", "hello");
    run.fails(1, "sh exited with status 3 before it was ready\n  | bad config").events();
}

#[test]
fn a_missing_program_is_one_line_and_127() {
    for agent in ["codex", "claude", "gemini", "acp"] {
        let run = Scratch::new().sh_with(&format!("agent-pipe {agent} -- no-such-agent"), "hello");
        assert_eq!(
            run.stderr,
            "agent-pipe: no-such-agent: command not found; install it, or give its path\n"
        );
        run.exits(127).events();
    }
}

#[test]
fn an_agent_that_closes_its_output_or_leaves_it_to_a_child_holds_nothing_up() {
    for script in ["exec sleep 600 >&-", "sleep 600 & exit 0"] {
        let scratch = Scratch::new();
        let run =
            scratch.sh_with(&format!("agent-pipe --grace 200ms acp -- sh -c '{script}'"), "hello");
        run.fails(1, "before it was ready").events();
        scratch.assert_no_process_is_left();
    }
}

#[test]
fn a_signal_closes_the_stream_and_ends_everything() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let scratch = Scratch::new();
        let mut live = harness(&scratch, "--skip-permissions");
        live.prompt("run touch started; sleep 600");
        wait_until("the command runs", || scratch.path("started").exists());
        live.running.signal(signal);
        let run = live.wait();
        assert_eq!(run.signal, Some(signal.as_raw()));
        assert_eq!(run.events().one("turn.finished")["status"], "interrupted");
        scratch.assert_no_process_is_left();
    }
}

#[test]
fn after_a_kill_the_agent_is_ended_all_the_same() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "");
    live.prompt("say frozen\nfreeze");
    live.until("text.delta");
    live.running.signal_group(Signal::KILL);
    scratch.wait_until_no_process_is_left();
}

#[test]
fn a_reader_that_leaves_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let script = "{ agent-pipe acp -- scripted-agent; echo $? >status; } | head -n 1";
    scratch.sh_with(script, "hang").succeeds();
    assert_eq!(scratch.read("status"), "141\n");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_slow_reader_loses_nothing_and_is_not_the_agents_silence() {
    let scratch = Scratch::new();
    let script = "agent-pipe --idle-timeout 2s acp -- scripted-agent | { sleep 3; cat; }";
    let events = Events::parse(&scratch.sh_with(script, "flood 20000").succeeds().stdout);
    assert_eq!(events.of("text.delta").len(), 20000);
    assert_eq!(events.one("session.finished")["exit_code"], json!(0));
}
