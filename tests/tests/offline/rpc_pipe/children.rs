//! Children that fail, hang or linger, and signals to the tool itself.

use hf_tests::{Scratch, Signal, wait_until};

use crate::rpc_pipe::{failures, jsonrpc};

const REPLY: &str = r#"echo '{"id":1,"result":{}}'"#;

fn with_server(script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("server", script);
    scratch
}

#[test]
fn a_command_that_cannot_run_has_the_shells_status() {
    let scratch = with_server("");
    assert_eq!(
        failures(&scratch.sh_with("rpc-pipe -- no-such-program", "m").fails(127, "not found")),
        ["null not_found 127"]
    );
    scratch.sh_with("rpc-pipe -- ./server", "m").fails(126, "cannot run ./server");
}

#[test]
fn a_child_that_exits_0_without_answering_is_an_unknown_outcome() {
    let scratch = Scratch::new();
    let run = jsonrpc(&scratch, "--keep-going", "m\neffect {\"then\":\"exit\"}\neffect\n")
        .fails(5, "exited with status 0");
    assert_eq!(failures(&run), ["2 outcome_unknown 5", "3 not_sent 1"]);
    assert!(run.stderr.ends_with("  | scripted-server: told to exit\n"));
    assert_eq!(scratch.read("effects"), "effect\n");
}

#[test]
fn a_request_that_a_closed_stdin_refused_was_not_sent() {
    let scratch = with_server(&format!("read l; exec <&-; {REPLY}; exec sleep 1000"));
    let run = scratch
        .sh_with("rpc-pipe --grace 200ms -- sh server", "m\nm\n")
        .fails(1, "closed its stdin");
    assert_eq!(failures(&run), ["2 not_sent 1"]);
    let run = scratch.sh_with(
        "rpc-pipe --dialect jsonrpc --grace 200ms -- sh server",
        "m\n{\"method\":\"note\"}\n",
    );
    run.fails(1, "never took this notification");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_request_that_timed_out_is_never_sent_again() {
    for limit in ["--timeout 1s", "--deadline 2s"] {
        let scratch = with_server("trap '' TERM; cat >> requests");
        let run = scratch.sh_with(
            &format!("trap '' TERM; rpc-pipe {limit} --grace 60s --keep-going -- sh server"),
            "a\nb\n",
        );
        assert_eq!(failures(&run.fails(124, &limit[..9])), ["1 outcome_unknown 124"]);
        assert_eq!(scratch.records("requests").len(), 1);
    }
}

#[test]
fn a_timeout_accounts_for_every_open_request_in_order() {
    let run = jsonrpc(&Scratch::new(), "--window 3 --timeout 3s", "silent\nm\nsilent\n").exits(124);
    assert_eq!(failures(&run), ["1 outcome_unknown 124", "3 outcome_unknown 124"]);
    assert_eq!(run.records()[1]["id"], 2);
}

#[test]
fn stdin_stays_open_until_the_last_reply() {
    // The reader ends the server at the end of its input, as Codex does.
    let scratch = with_server(&format!(
        "read l; exec 3<&0; (cat <&3; kill $$) & read go < go; {REPLY}; wait"
    ));
    let running = scratch.start("mkfifo go; echo m | rpc-pipe -- sh server & echo > go; wait $!");
    assert_eq!(running.finish().succeeds().records().len(), 1);
}

#[test]
fn a_child_that_answers_and_never_exits_is_ended_with_all_that_it_started() {
    let scratch = with_server(&format!(
        "trap '' TERM; (rpc-pipe --allow-empty -- sleep 1000 &); sleep 1000 & read l; {REPLY}; wait"
    ));
    scratch.sh_with("rpc-pipe --grace 200ms --strict -- sh server", "m").succeeds();
    scratch.assert_no_process_is_left();
}

#[test]
fn after_a_clean_end_only_what_was_detached_survives() {
    let script = "nohup sh -c 'echo > ready; exec sleep 1001' 2>&1 & read l < ready; sleep 1002 &";
    let scratch = with_server(&format!("mkfifo ready; {script} read l; {REPLY}"));
    scratch.sh_with("rpc-pipe --grace 60s -- sh server", "m").succeeds();
    wait_until("only the daemon is left", || scratch.processes() == ["sleep 1001"]);
}

#[test]
fn an_exit_in_the_middle_of_a_reply_is_no_clean_end() {
    let daemon = "nohup sh -c 'echo > ready; exec sleep 1001' >/dev/null 2>&1 & read l < ready";
    let server = format!(r#"mkfifo ready; read l; {daemon}; printf '{{"id":1,"result":"cu'"#);
    for script in [
        "rpc-pipe --dialect jsonrpc -- sh server",
        "rpc-pipe open s --dialect jsonrpc -- sh server && rpc-pipe call s",
    ] {
        let scratch = with_server(&server);
        scratch.sh_with(script, "m").fails(5, "cannot be read");
        wait_until("the daemon is gone", || !scratch.processes().contains(&"sleep 1001".into()));
    }
}

#[test]
fn a_failing_exit_after_the_last_reply_counts_only_when_strict() {
    let scratch = with_server(&format!("read l; {REPLY}; echo why >&2; exit 9"));
    scratch.sh_with("rpc-pipe -- sh server", "m").succeeds();
    scratch
        .sh_with("rpc-pipe --strict --grace 60s -- sh server", "m")
        .fails(1, "exited with status 9 after its last reply");
    assert_eq!(
        scratch.sh_with("rpc-pipe --stderr pass --grace 60s -- sh server", "m").exits(0).stderr,
        "why\n"
    );
}

#[test]
fn only_the_end_of_stderr_is_kept() {
    let run = jsonrpc(&Scratch::new(), "", "big {\"stderr\":100000}\nexit").exits(5);
    assert!((8000..8500).contains(&run.stderr.len()), "{}", run.stderr.len());
}

const WRAPPER: &str = "sleep 1000 & read l; echo > ready; wait";

#[test]
fn a_signal_gives_a_closing_record_and_is_died_by() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let scratch = with_server(WRAPPER);
        let mut running = scratch.start("exec rpc-pipe -- sh server");
        running.send_line("m");
        wait_until("the request has arrived", || scratch.path("ready").exists());
        running.signal(signal);
        let run = running.wait();
        assert_eq!(run.signal, Some(signal.as_raw()));
        assert_eq!(failures(&run), [format!("1 outcome_unknown {}", run.code)]);
        scratch.assert_no_process_is_left();
    }
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let scratch = Scratch::new();
    let mut running = scratch.start("trap '' HUP; exec rpc-pipe -- scripted-server");
    running.send_line("m");
    running.read_line();
    running.signal(Signal::HUP);
    running.send_line("m");
    assert_eq!(running.finish().succeeds().last_record()["id"], 2);
}

#[test]
fn killing_the_tool_or_its_group_leaves_no_child() {
    for whole_group in [false, true] {
        let scratch = with_server(&format!("trap '' TERM; {WRAPPER}"));
        let mut running = scratch.start("exec rpc-pipe -- sh server");
        running.send_line("m");
        wait_until("the request has arrived", || scratch.path("ready").exists());
        if whole_group {
            running.signal_group(Signal::KILL)
        } else {
            running.signal(Signal::KILL)
        }
        scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let run = scratch
        .sh_with("(rpc-pipe -- scripted-server; echo $? > status) | head -n 1", "m\nsilent\n");
    assert_eq!(run.succeeds().records().len(), 1);
    assert_eq!(scratch.read("status"), "141\n");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_stalled_reader_does_not_hold_off_a_signal() {
    let scratch = Scratch::new();
    let mut running = scratch
        .start("mkfifo out; exec 3<> out; exec rpc-pipe --trace trace -- scripted-server > out");
    running.send_line(r#"big {"bytes":2000000}"#);
    wait_until("the reply has come", || scratch.read("trace").contains("recv"));
    running.signal(Signal::TERM);
    assert_eq!(running.wait().signal, Some(15));
    scratch.assert_no_process_is_left();
}

#[test]
#[cfg(target_os = "linux")]
fn a_frame_that_cannot_be_traced_is_not_sent() {
    let scratch = Scratch::new();
    jsonrpc(&scratch, "--trace /dev/full", "effect").fails(6, "cannot write to /dev/full");
    assert_eq!(scratch.read("effects"), "");
    scratch
        .sh_with("rpc-pipe -- scripted-server > /dev/full", "m")
        .fails(6, "cannot write to stdout");
}
