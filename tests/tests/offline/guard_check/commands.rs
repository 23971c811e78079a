//! `--exec`, `--retry-stale` and `--wait`.

use hf_tests::{Run, Scratch};

const STALE: &str = r#"echo '{"status":"stale"}'"#;
const EXECUTED: &str = r#"echo '{"status":"executed"}'"#;

/// Runs `script` as COMMAND, in which `$run` counts from 1. Gives the run, and that count.
fn exec(flags: &str, script: &str) -> (Run, usize) {
    let scratch = Scratch::new();
    scratch.write("command", format!("echo >> runs; run=$(($(wc -l < runs)))\n{script}"));
    let run = scratch.sh_with(&format!("guard-check {flags} --exec -- sh command"), "the input\n");
    (run, scratch.read("runs").len())
}

fn look(title: &str) -> String {
    format!(r#"echo "{{\"observationId\":\"o\",\"title\":\"{title}\"}}""#)
}

#[test]
fn a_command_that_ends_badly_without_a_record_is_an_unknown_outcome() {
    let failure =
        r#"echo '{"id":null,"error":{"code":"c","message":"m","source":"s","exit_code":124}}'"#;
    for (script, status, cause) in [
        (EXECUTED.to_owned(), 0, ""),
        (String::new(), 5, "never replay"),
        ("echo why >&2; exit 1".into(), 5, "  | why"),
        ("echo words; exit 1".into(), 5, "exited with status 1"),
        (format!("{EXECUTED}; exit 1"), 5, "exited with status 1"),
        (format!("{STALE}; kill -KILL $$"), 5, "killed by SIGKILL"),
        (format!("{STALE}; exit 1"), 5, "exited with status 1"),
        (format!("{STALE}; exit 3"), 3, "observe again"),
        (format!("{STALE}; {EXECUTED}"), 1, "would repeat it"),
        (r#"echo '{"status":"blocked"}'; exit 4"#.into(), 4, "blocked"),
        (format!("{failure}; exit 124"), 124, "s failed: m"),
    ] {
        let run = exec("", &script).0.fails(status, cause);
        Scratch::new().sh_with("guard-check --keep-going", run.stdout).exits(status);
    }
    Scratch::new().sh("guard-check --exec -- no-such-program").fails(127, "not found");
}

#[test]
fn only_status_3_is_retried_on_the_same_input_and_only_the_last_run_is_printed() {
    let script = format!(
        r#"[ "$(cat)" = 'the input' ] || exit; if [ $run -lt 3 ]; then {STALE}; else {EXECUTED}; fi"#
    );
    let (run, runs) = exec("--retry-stale 5", &script);
    assert_eq!((run.succeeds().stdout.as_str(), runs), ("{\"status\":\"executed\"}\n", 3));
    for (script, status, expected_runs) in [
        (STALE.to_owned(), 3, 3),
        (format!("{EXECUTED}; {STALE}"), 1, 1),
        (format!("{STALE}; {EXECUTED}"), 1, 1),
        (format!("{STALE}; echo cut"), 6, 1),
        (format!("{STALE}; exit 1"), 5, 1),
    ] {
        let (run, runs) = exec("--retry-stale 2", &script);
        assert_eq!((run.code, runs), (status, expected_runs), "{script}");
    }
}

#[test]
fn a_stdin_that_stays_open_holds_up_no_command() {
    let scratch = Scratch::new();
    scratch.write("command", STALE);
    scratch.start("guard-check --retry-stale 1 --exec -- sh command").wait().exits(3);
}

#[test]
fn wait_looks_again_until_the_checks_hold() {
    let (run, runs) = exec("--wait 60s --arg n 3 --require '[?@==:n]'", &look("$run"));
    assert_eq!((run.succeeds().records().len(), runs), (1, 3));
    let (run, _) = exec("--wait 2s --expect .title Saved", &look("Draft"));
    assert_eq!(run.fails(124, r#".title is "Draft""#).last_record()["error"]["code"], "timeout");
    exec("--wait 200ms --require .title", "exec sleep 1000").0.fails(124, "never replay");
}

#[test]
fn wait_never_repeats_a_run_that_may_have_acted() {
    let look = look("Draft");
    for (script, status) in [
        (format!("{EXECUTED}; {look}"), 1),
        (
            r#"echo '{"receipt":{"status":"executed"},"observation":{"observationId":"o"}}'"#
                .into(),
            1,
        ),
        (r#"echo '{"observationId":"o","receipt":{"status":"executed"}}'"#.into(), 1),
        (
            r#"echo '{"observationId":"o","title":"Saved","receipt":{"status":"blocked"}}'"#.into(),
            4,
        ),
        (
            format!(
                r#"echo '{{"a":{{"observationId":"o","receipt":{{"status":"executed"}}}}}}'; {look}"#
            ),
            1,
        ),
        (format!(r#"echo '{{"id":1,"method":"act"}}'; {look}"#), 1),
        (format!("{look}; exit 1"), 5),
        (r#"echo '{"id":1,"result":{}}'"#.into(), 1),
        (String::new(), 5),
    ] {
        let (run, runs) = exec("--wait 60s --expect .title Saved", &script);
        assert_eq!((run.code, runs), (status, 1), "{script}");
    }
}

#[test]
fn flags_that_cannot_work_run_nothing() {
    for flags in [
        "--exec",
        "--wait 1s --require .a",
        "--retry-stale 1",
        "--wait 1s --exec -- touch ran",
        "--audit --exec -- touch ran",
    ] {
        let scratch = Scratch::new();
        scratch.sh(&format!("guard-check {flags}")).exits(2);
        assert!(!scratch.path("ran").exists());
    }
    let scratch = Scratch::new();
    scratch.write("-file", r#"{"status":"stale"}"#);
    scratch.sh("guard-check -- -file").exits(3);
}
