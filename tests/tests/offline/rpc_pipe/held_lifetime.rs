//! `open`, `stop`, `list`, the TTL and the folder.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};

use hf_tests::{Scratch, Signal, wait_until};
use serde_json::json;

use crate::rpc_pipe::failures;

fn holder_pid(scratch: &Scratch) -> u64 {
    scratch.sh("rpc-pipe list").succeeds().last_record()["holder_pid"].as_u64().unwrap()
}

#[test]
fn open_lets_go_of_everything_that_its_caller_waits_on() {
    let scratch = Scratch::new();
    scratch.write("Makefile", "all:\n\t+@rpc-pipe open made -- scripted-server\n");
    scratch
        .sh("x=$(rpc-pipe open captured -- scripted-server 2>&1 7>&1) && make -s -j2")
        .succeeds();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let mut open = scratch.command("rpc-pipe");
    open.args(["open", "socket", "--", "scripted-server"]);
    open.stdout(OwnedFd::from(theirs.try_clone().unwrap())).stderr(OwnedFd::from(theirs));
    assert!(open.status().unwrap().success());
    drop(open);
    assert_eq!(ours.read_to_end(&mut Vec::new()).unwrap(), 0);
    let names: Vec<_> =
        scratch.sh("rpc-pipe list").records().iter().map(|held| held["name"].clone()).collect();
    assert_eq!(names, ["captured", "made", "socket"]);
}

#[test]
fn the_holder_survives_a_kill_of_the_openers_group() {
    let scratch = Scratch::new();
    let mut opener = scratch.start("rpc-pipe open s -- scripted-server; echo opened; read l");
    opener.read_line();
    opener.signal_group(Signal::KILL);
    opener.wait();
    scratch.sh("rpc-pipe call s m").succeeds();
}

#[test]
fn a_child_that_fails_to_start_fails_open_and_leaves_the_name_free() {
    let scratch = Scratch::new();
    for dialect in ["harness", "mcp", "none"] {
        let run = scratch.sh(&format!(
            "rpc-pipe open s --dialect {dialect} -- sh -c 'echo no licence >&2; exit 3'"
        ));
        assert!(run.fails(1, "exited with status 3").stderr.ends_with("  | no licence\n"));
    }
    scratch.sh("rpc-pipe open s -- no-such-program").fails(127, "not found");
    scratch
        .sh("rpc-pipe open s --dialect mcp --timeout 200ms -- sleep 1000")
        .fails(124, "handshake");
    scratch.sh("rpc-pipe list").succeeds().prints("");
    scratch.wait_until_no_process_is_left();
}

#[test]
fn racing_opens_start_one_child() {
    let scratch = Scratch::new();
    let open =
        "rpc-pipe open s --dialect mcp -- sh -c 'echo started >> starts; exec scripted-server'";
    let racers: Vec<_> = (0..30).map(|_| scratch.start(open)).collect();
    racers.into_iter().for_each(|racer| drop(racer.finish().succeeds()));
    assert_eq!(scratch.read("starts"), "started\n");
    scratch.sh("rpc-pipe open s --dialect mcp -- cat").fails(2, "the name is taken by `sh -c");
}

#[test]
fn a_killed_holder_leaves_no_child_and_does_not_block_its_name() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s --trace trace -- sh -c 'sleep 1000 & scripted-server'").succeeds();
    let caller = scratch.start("rpc-pipe call s silent");
    wait_until("the request was sent", || scratch.read("trace").contains("silent"));
    scratch.sh(&format!("kill -KILL {}", holder_pid(&scratch))).succeeds();
    assert_eq!(failures(&caller.finish().exits(5)), ["1 outcome_unknown 5"]);
    scratch.wait_until_no_process_is_left();
    scratch.sh("rpc-pipe list && rpc-pipe stop s").succeeds().prints("");
    scratch.sh("rpc-pipe open s -- scripted-server && rpc-pipe call s m").succeeds();
}

#[test]
fn stop_ends_that_one_only_and_tells_its_callers() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open a --trace trace -- scripted-server; rpc-pipe open b --dialect none -- cat").succeeds();
    let caller = scratch.start("rpc-pipe call a silent");
    wait_until("the request was sent", || scratch.read("trace").contains("silent"));
    scratch.sh("rpc-pipe stop a && rpc-pipe stop a && rpc-pipe stop never").succeeds().prints("");
    assert!(!scratch.processes().contains(&"scripted-server".to_owned()));
    assert_eq!(failures(&caller.finish().fails(5, "stopped")), ["1 outcome_unknown 5"]);
    let held = scratch.sh("rpc-pipe list").records();
    assert_eq!(
        (held.len(), &held[0]["state"], &held[0]["command"]),
        (1, &json!("running"), &json!(["cat"]))
    );
}

#[test]
fn an_idle_holder_ends_at_its_ttl_however_often_it_is_listed() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s --ttl 500ms -- scripted-server").succeeds();
    wait_until("it has ended", || scratch.sh("rpc-pipe list").succeeds().stdout.is_empty());
    scratch.wait_until_no_process_is_left();
    assert!(!scratch.path("held/s.sock").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_holder_is_never_woken() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s -- scripted-server && rpc-pipe call s m").succeeds();
    let status = format!("/proc/{}/status", holder_pid(&scratch));
    let activity = || {
        let status = std::fs::read_to_string(&status).unwrap();
        status
            .lines()
            .filter(|line| line.contains("ctxt") || line.starts_with("State"))
            .collect::<String>()
    };
    wait_until("it sleeps through half a second", || {
        let before = activity();
        std::thread::sleep(std::time::Duration::from_millis(500));
        before.contains("sleeping") && before == activity()
    });
}

#[test]
fn names_and_folders_that_are_not_safe_are_refused() {
    let scratch = Scratch::new();
    for name in ["../up", "a/b", ".", "''"] {
        scratch.sh(&format!("rpc-pipe open {name} -- cat")).fails(2, "a name is");
    }
    scratch
        .sh(&format!("rpc-pipe open {} -- cat", "n".repeat(120)))
        .fails(2, "too long for a socket");
    for verb in ["open s -- cat", "call s m", "list"] {
        scratch
            .sh(&format!("mkdir -p held; chmod 755 held; rpc-pipe {verb}"))
            .fails(2, "open to others");
    }
    let foreign = if rustix::process::geteuid().is_root() {
        "chmod 700 held; chown 12345 held;"
    } else {
        "HARNESS_FILTERS_DIR=/"
    };
    scratch.sh(&format!("{foreign} rpc-pipe open s -- cat")).fails(2, "another user");
    scratch.assert_no_process_is_left();
}

#[test]
fn the_folder_falls_back_to_the_runtime_and_temporary_directories() {
    let scratch = Scratch::new();
    let open = "unset HARNESS_FILTERS_DIR XDG_RUNTIME_DIR; export TMPDIR=$PWD/t; rpc-pipe open a -- cat; \
                XDG_RUNTIME_DIR=$PWD/x rpc-pipe open b -- cat; ls t/harness-filters-$(id -u) x/harness-filters | grep sock";
    scratch.sh(open).succeeds().prints("a.sock\na.sock.lock\nb.sock\nb.sock.lock\n");
}

#[test]
fn a_holder_of_another_version_is_met_with_a_clear_message() {
    let scratch = Scratch::new();
    scratch.sh("mkdir -m 700 held").succeeds();
    let listener = UnixListener::bind(scratch.path("held/s.sock")).unwrap();
    let caller = scratch.start("rpc-pipe call s m");
    listener.accept().unwrap().0.write_all(b"0 4242 something else\n").unwrap();
    caller.finish().fails(
        2,
        "version 0 of the socket protocol, and this program version 2; end it with `kill 4242`",
    );
}
