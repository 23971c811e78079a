//! Running COMMAND, and the ways of the browser CLI.

use hf_tests::{Scratch, Signal, wait_until};

use crate::result_validate::validate;

const BROWSER: &str = "-- practice-browser --no-auto-allow";

#[test]
fn the_exit_status_comes_first_and_brings_the_commands_stderr() {
    validate("-- sh -c 'echo 1; echo oops >&2; exit 7'", "")
        .fails(1, "exited with status 7\n  | oops");
    validate("-- sh -c 'echo {; kill -9 $$'", "").fails(1, "killed by SIGKILL");
    validate("--turn -- sh -c 'echo Usage:; exit 2'", "").fails(1, "status 2");
    validate("-- sh -c 'echo oops >&2'", "").fails(6, "  | oops");
    validate("-- sh -c 'echo noise >&2; cat'", "\u{feff}[1]").exits(0).prints("[1]");
    Scratch::new()
        .sh("result-validate --stderr pass -- sh -c 'echo noise >&2; echo 1'")
        .fails(0, "noise");
    validate("-- no-such-program", "").exits(127);
    validate("-- /", "").exits(126);
}

#[test]
fn endless_output_meets_the_size_limit() {
    let scratch = Scratch::new();
    scratch.sh("result-validate -- yes").fails(6, "16 MiB").prints("");
    scratch.sh("result-validate --turn -- yes").fails(6, "line 1").prints("");
    scratch.assert_no_process_is_left();
}

#[test]
fn the_browsers_exit_status_of_0_is_not_trusted() {
    let scratch = Scratch::new();
    let run = |flags: &str, snippet: &str| {
        scratch.sh_with(&format!("result-validate {flags} {BROWSER}"), snippet)
    };
    run("--get .title", "return await observe()").succeeds().prints("Practice page\n");
    for silent in ["observe();", "{}", "undefined"] {
        run("", silent).fails(6, "printed nothing");
    }
    run("", r#""Saved""#).fails(6, "--format text");
    run("--format text", r#""two\nlines""#).succeeds().prints("two\nlines\n");
    run("", "throw new Error()").fails(1, "at snippet:1:1");
    run("--reply", "evaluate()").fails(1, "ReferenceError").prints("");
    run("--reply", "act('Allow')").exits(4);
    scratch.sh_with(&format!("result-validate {BROWSER} | guard-check"), "act('Allow')").exits(4);
}

#[test]
fn a_daemon_that_holds_the_pipes_neither_holds_us_nor_dies() {
    let scratch = Scratch::new();
    scratch.sh_with(&format!("result-validate {BROWSER}"), "act('Save')").succeeds();
    let label = format!("result-validate --get '.candidates[0].label' {BROWSER}");
    scratch.sh_with(&label, "observe()").prints("Saved\n");
    scratch.sh("practice-browser --stop").succeeds();
    scratch.wait_until_no_process_is_left();
}

#[test]
fn a_timeout_ends_the_command_alone() {
    // The limit grows until the daemon had started within it, however busy the machine is.
    let started = (0..10).map(|doublings| 200 << doublings).find_map(|ms| {
        let scratch = Scratch::new();
        let run = scratch.sh_with(&format!("result-validate --timeout {ms}ms {BROWSER}"), "hang()");
        run.fails(124, "its work may go on")
            .prints("")
            .stderr
            .contains("waiting")
            .then_some(scratch)
    });
    let scratch = started.unwrap();
    scratch.sh("practice-browser --status").succeeds();
    assert!(matches!(&scratch.processes()[..], [daemon] if daemon.ends_with("--daemon")));
}

#[test]
fn a_command_that_ignores_term_is_killed() {
    let scratch = Scratch::new();
    scratch
        .sh("trap '' TERM; result-validate --timeout 50ms --grace 100ms -- sleep 1000")
        .exits(124);
    scratch.assert_no_process_is_left();
    scratch.start("result-validate --timeout 50ms").wait().fails(124, "the input did not end");
}

#[test]
fn a_signal_reaches_the_command_and_leaves_no_target() {
    let scratch = Scratch::new();
    let running = scratch
        .start("exec result-validate -o target -- sh -c 'echo 1; : >ready; exec sleep 1000'");
    wait_until("the command runs", || scratch.path("ready").exists());
    running.signal(Signal::TERM);
    assert_eq!(running.wait().signal, Some(15));
    assert!(!scratch.path("target").exists());
    scratch.assert_no_process_is_left();
}
