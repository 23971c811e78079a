//! The log, the FIFO, the history and `--events` belong to one run at a time.

use hf_tests::{Scratch, wait_until};

use crate::agent_pipe::run;

#[test]
fn a_second_run_is_refused_and_touches_nothing() {
    let scratch = Scratch::new();
    let flags =
        "--log-file log --response-fifo fifo --events events --history-file chat --persistent";
    let mut first = scratch.start(&format!("agent-pipe {flags} acp -- scripted-agent"));
    for turns in 1..=2 {
        first.send_line(r#"{"type":"prompt","text":"say a"}"#);
        wait_until("a turn", || scratch.read("log").matches("turn.finished").count() == turns);
        for flags in [
            "--log-file log --response-fifo other",
            "--log-file - --response-fifo fifo",
            "--events events",
            "--history-file chat --save-history",
        ] {
            run(&scratch, flags, "say b").fails(2, "in use by another run").events();
        }
    }
    run(&scratch, "--history-file chat", "say b").succeeds();
    first.finish().succeeds();
    assert_eq!(scratch.logged_runs("log").len(), 1);
    assert_eq!(scratch.read("log"), scratch.read("events"));
    run(&scratch, flags, "").succeeds();
}

#[test]
fn events_are_copied_in_any_mode_and_start_on_a_fresh_line() {
    let scratch = Scratch::new();
    run(&scratch, "--events events -n -p 'say a'", "").succeeds().prints("a\n");
    run(&scratch, "--events events --bogus", "").exits(2);
    let runs = scratch.logged_runs("events");
    assert_eq!(runs[0].one("turn.finished")["text"], "a");
    assert_eq!(runs[1].one("session.finished")["exit_code"], 2);
    scratch.write("torn", "{\"ty");
    let run = run(&scratch, "--events torn", "say b").succeeds();
    assert_eq!(scratch.read("torn"), format!("{{\"ty\n{}", run.stdout));
}

#[test]
fn a_wait_for_a_fifos_reader_ends_at_the_deadline() {
    let scratch = Scratch::new();
    scratch.sh("mkfifo unread").succeeds();
    for flags in [
        "--events unread",
        "--trace unread",
        "--log-file unread --response-fifo fifo",
        "--image unread",
    ] {
        run(&scratch, &format!("--deadline 100ms {flags}"), "a").fails(124, "--deadline");
    }
}
