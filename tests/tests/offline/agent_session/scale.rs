//! Long conversations, many names, and more callers than descriptors.

use hf_tests::Scratch;

#[cfg(target_os = "linux")]
use crate::agent_session::status;
use crate::agent_session::{AGENT, HOLD, answer, release, status_once};

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_over_ten_thousand_turns() {
    use std::io::{BufRead, BufReader, Write};

    let scratch = crate::agent_session::started("");
    let process = format!("/proc/{}/status", status(&scratch)["pid"]);
    let kib_in_use = || {
        let status = std::fs::read_to_string(&process).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    };
    // What `send --no-wait` does, without the time that 10,000 processes take.
    let a_thousand_turns = || {
        for _ in 0..1000 {
            let mut socket =
                std::os::unix::net::UnixStream::connect(scratch.path("held/a.agent")).unwrap();
            socket.write_all(b"1 {\"Prompt\":\"history\"}\n").unwrap();
            assert!(BufReader::new(socket).lines().next().unwrap().unwrap().contains("Turn"));
        }
        scratch.sh("agent-session wait a").succeeds();
        kib_in_use()
    };
    let used: Vec<u64> = (0..10).map(|_| a_thousand_turns()).collect();
    // 9,000 turns of 32 bytes each would show.
    assert!(used[9] < used[0] + 256, "{used:?}");
    assert_eq!(answer(scratch.sh("agent-session wait a --turn 4321"), 4321), "4321");
    assert_eq!(status(&scratch)["turns"], 10_000);
}

#[test]
fn a_hundred_names_work_at_once() {
    let scratch = Scratch::new();
    let for_each = |command: &str| {
        scratch.sh(&format!("for n in $(seq 100); do {command} & done; wait")).succeeds()
    };
    for_each(&format!("agent-session start n$n -- {AGENT}"));
    for_each(r#"agent-session send n$n "say $n" | result-validate --turn > $n.answer"#);
    assert!((1..=100).all(|n| scratch.read(&format!("{n}.answer")) == format!("{n}\n")));
    let lines = scratch.sh("agent-session status").succeeds().records();
    assert_eq!(
        lines.iter().filter(|line| line["state"] == "idle" && line["turns"] == 1).count(),
        100
    );
    for_each("agent-session stop n$n");
    scratch.wait_until_no_process_is_left();
}

#[test]
fn a_limit_of_descriptors_makes_callers_wait() {
    let scratch = Scratch::new();
    let start =
        format!("mkfifo latch; ulimit -n 48; agent-session start a --allow 'run:cat *' -- {AGENT}");
    scratch.sh(&format!("{start}; agent-session send a --no-wait '{HOLD}'")).succeeds();
    status_once(&scratch, |status| status["turns"] == 1);
    let callers =
        scratch.start("for n in $(seq 60); do agent-session send a history >$n.out & done; wait");
    hf_tests::wait_until("all have been started", || scratch.path("60.out").exists());
    release(&scratch);
    callers.finish().succeeds();
    assert_eq!(answer(scratch.sh("agent-session wait a"), 61), "61");
}
