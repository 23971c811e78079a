//! A held server or agent can be reached, or it ends.

use hf_tests::{Scratch, wait_until};

const AGENT: &str = "agent-pipe acp -- scripted-agent";

#[test]
fn a_holder_whose_socket_is_removed_ends_before_stop_succeeds() {
    for (start, stop) in [
        ("rpc-pipe open s -- scripted-server".into(), "rpc-pipe stop s"),
        (
            format!("agent-session start a -- {AGENT} && agent-session send a --no-wait hang"),
            "agent-session stop a",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.sh(&format!("{start} && rm -r held && {stop}")).succeeds();
        if cfg!(target_os = "linux") {
            let is_child = |command: &String| command.starts_with("scripted-");
            assert!(!scratch.processes().iter().any(is_child), "{:?}", scratch.processes());
        }
        scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn a_holder_that_lost_its_name_leaves_its_successor_alone() {
    let scratch = Scratch::new();
    let open = "rpc-pipe open s -- scripted-server";
    scratch.sh(&format!("{open} first && rm -r held && {open} second")).succeeds();
    wait_until("the first has ended", || {
        !scratch.processes().iter().any(|it| it.ends_with("first"))
    });
    scratch.sh("rpc-pipe call s m").succeeds();
}

#[test]
fn serve_ends_when_its_socket_is_removed() {
    let scratch = Scratch::new();
    let server = scratch.start(&format!("agent-session serve --socket s -- {AGENT}"));
    wait_until("it listens", || scratch.path("s").exists());
    scratch.sh("sleep 0.1; rm s").succeeds();
    server.finish().fails(1, "its socket was removed");
}

/// With 48 descriptors a holder has room for five callers.
#[test]
fn waiting_callers_do_not_keep_out_the_verbs_that_end_their_wait() {
    let scratch = Scratch::new();
    let start = format!("agent-session start a -- {AGENT} && agent-session send a --no-wait hang");
    scratch.sh(&format!("ulimit -n 48; {start}")).succeeds();
    let callers = scratch.start("for n in $(seq 20); do agent-session send a hang & done; wait");
    let queued = || scratch.sh("agent-session status a").succeeds().last_record()["queued"].take();
    wait_until("the host is full", || queued() == 5);
    scratch.sh("agent-session approve a 7").fails(1, "no such request");
    scratch.sh("agent-session interrupt a && agent-session stop a").succeeds();
    callers.finish();

    scratch
        .sh("ulimit -n 48; rpc-pipe open s --dialect jsonrpc --trace trace -- scripted-server")
        .succeeds();
    let callers =
        scratch.start("for n in $(seq 20); do rpc-pipe call s silent --timeout 0 & done; wait");
    wait_until("the holder is full", || scratch.read("trace").lines().count() == 5);
    assert_eq!(scratch.sh("rpc-pipe list").succeeds().last_record()["state"], "running");
    scratch.sh("rpc-pipe read s && rpc-pipe stop s").succeeds();
    callers.finish();
    scratch.wait_until_no_process_is_left();
}

#[test]
fn no_verb_waits_for_ever_behind_a_suspended_holder() {
    let scratch = Scratch::new();
    scratch
        .sh(&format!("agent-session start a -- {AGENT}; rpc-pipe open s --dialect none -- cat"))
        .succeeds();
    let host = scratch.sh("agent-session status a").last_record()["pid"].take();
    let holder = scratch.sh("rpc-pipe list").last_record()["holder_pid"].take();
    scratch.sh(&format!("kill -STOP {host} {holder}")).succeeds();
    let verbs = [
        "rpc-pipe stop s",
        "rpc-pipe read s",
        "rpc-pipe wait s --timeout 1s",
        "echo x | rpc-pipe write s --timeout 1s",
        "agent-session stop a",
        "agent-session interrupt a",
        "agent-session deny a 1",
        "agent-session wait a --timeout 1s",
    ];
    for running in verbs.map(|verb| scratch.start(verb)) {
        running.finish().exits(124);
    }
}

#[test]
fn a_killed_run_leaves_no_key_on_the_disk() {
    let scratch = Scratch::new();
    scratch.write("mcp.json", r#"{"s":{"command":"true","env":{"TOKEN":"made-up"}}}"#);
    scratch.write_program(
        "agent",
        r#"case "$*" in *--version*) exec echo '2.1.358 (Claude Code)' ;; esac; touch started; exec sleep 600"#,
    );
    let run = scratch.start(
        "mkdir tmp; HOME=$PWD TMPDIR=$PWD/tmp exec agent-pipe claude -n --mcp-config mcp.json --prompt hi -- bin/agent",
    );
    wait_until("the agent has started", || scratch.path("started").exists());
    scratch.sh("grep -rq made-up tmp").succeeds();
    run.signal(hf_tests::Signal::KILL);
    scratch.wait_until_no_process_is_left();
    scratch.sh("ls -A tmp").prints("");
}
