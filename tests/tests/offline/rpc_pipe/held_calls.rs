//! `rpc-pipe call`: many callers, one child.

use hf_tests::{Scratch, Signal, wait_until};
use serde_json::json;

use crate::rpc_pipe::{OBSERVE, PRACTICE, click, failures, sent};

fn holding(arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.sh(&format!("rpc-pipe open s --trace trace {arguments}")).succeeds().prints("");
    scratch
}

fn wait_until_sent(scratch: &Scratch, word: &str) {
    wait_until("the request was sent", || scratch.read("trace").contains(word));
}

#[test]
fn a_handle_from_one_call_works_in_the_next_and_only_once() {
    let scratch = holding(&format!("-- {PRACTICE}"));
    scratch.sh_with("rpc-pipe call s > look", OBSERVE).succeeds();
    let act = || scratch.sh_with(r#"rpc-pipe call s --argjson look "$(cat look)""#, click("Save"));
    act().succeeds().prints("{\"id\":1,\"result\":{\"status\":\"executed\"}}\n");
    act().fails(3, "observe again");
    assert_eq!(scratch.read("effects"), "Save\n");
}

#[test]
fn a_hundred_callers_with_the_same_id_each_get_their_own_reply() {
    for (dialect, method) in [("harness", "m"), ("jsonrpc", "hold")] {
        let scratch = holding(&format!("--dialect {dialect} -- scripted-server"));
        let callers: Vec<_> = (0..100)
            .map(|n| scratch.start(&format!("exec rpc-pipe call s {method} '[{n}]'")))
            .collect();
        wait_until("all were sent", || scratch.read("trace").matches("\"send\"").count() == 100);
        scratch.sh("rpc-pipe call s release").succeeds();
        for (n, caller) in callers.into_iter().enumerate() {
            assert_eq!(caller.finish().succeeds().records(), [json!({"id": 1, "result": [n]})]);
        }
    }
}

#[test]
fn a_late_reply_goes_to_nobody() {
    let scratch = holding("--dialect jsonrpc -- scripted-server");
    let caller = scratch.start("exec rpc-pipe call s hold '[\"late\"]'");
    wait_until_sent(&scratch, "late");
    caller.signal(Signal::KILL);
    scratch
        .sh("rpc-pipe call s --strict release '[2]'")
        .succeeds()
        .prints("{\"id\":1,\"result\":[2]}\n");
    let run = scratch.sh("rpc-pipe call s --timeout 2s silent").fails(124, "no reply within 2s");
    assert_eq!(failures(&run), ["1 outcome_unknown 124"]);
    scratch.sh("rpc-pipe call s m").succeeds();
}

#[test]
fn the_steps_of_a_caller_that_gave_up_are_never_sent() {
    let scratch = Scratch::new();
    scratch.write(
        "server",
        r#"read l; read go < go; echo '{"id":1,"result":{}}'; exec scripted-server"#,
    );
    scratch.sh("mkfifo go; rpc-pipe open s --trace trace -- sh server").succeeds();
    let first = scratch.start("rpc-pipe call s slow");
    wait_until_sent(&scratch, "slow");
    let run = scratch.sh("rpc-pipe call s --timeout 2s effect").exits(124);
    assert_eq!(failures(&run), ["1 not_sent 124"]);
    let mut killed = scratch.start("exec rpc-pipe call s --trace own");
    killed.send_line("effect");
    wait_until("the step has left its caller", || !scratch.read("own").is_empty());
    killed.signal(Signal::KILL);
    killed.wait();
    scratch.sh("echo > go; rpc-pipe call s m").succeeds();
    first.finish().succeeds();
    assert_eq!(scratch.read("effects"), "");
}

#[test]
fn a_caller_that_stalls_holds_up_no_other() {
    let scratch = holding("-- scripted-server");
    let mut stalled =
        scratch.start("mkfifo out; exec 3<> out; exec rpc-pipe call s --window 50 > out");
    stalled.send("big {\"bytes\":1000000}\n".repeat(50));
    wait_until_sent(&scratch, "recv");
    scratch.sh("rpc-pipe call s m").succeeds();
    stalled.signal(Signal::STOP);
    scratch.sh("rpc-pipe call s m").succeeds();
}

#[test]
fn a_child_that_dies_is_never_restarted() {
    let scratch = holding("-- scripted-server");
    let run = scratch
        .sh(r#"rpc-pipe call s m && rpc-pipe call s exit '{"code":7}'"#)
        .fails(5, "exited with status 7");
    assert_eq!(failures(&run), ["1 outcome_unknown 5"]);
    assert!(run.stderr.contains("told to exit"));
    assert_eq!(
        failures(&scratch.sh("rpc-pipe call s effect").fails(1, "exited with status 7")),
        ["1 not_sent 1"]
    );
    scratch
        .sh("rpc-pipe wait s")
        .succeeds()
        .prints("{\"name\":\"s\",\"state\":\"exited\",\"exit_code\":7}\n");
    assert_eq!(scratch.sh("rpc-pipe list").last_record()["exit_code"], 7);
    let page = scratch.sh("rpc-pipe read s").last_record();
    assert_eq!((&page["text"], &page["eof"]), (&json!("{\"id\":1,\"result\":{}}\n"), &json!(true)));
    scratch.sh("rpc-pipe open s -- scripted-server").fails(1, "never restarted");
    assert_eq!(
        failures(
            &scratch.sh("rpc-pipe stop s; rpc-pipe call s m").fails(1, "no process is held as s")
        ),
        ["1 not_sent 1"]
    );
    assert_eq!(scratch.read("effects"), "");
}

#[test]
fn a_harness_that_breaks_its_protocol_is_ended() {
    let scratch = holding("-- scripted-server");
    scratch.sh(r#"rpc-pipe call s print '{"lines":["oops"]}'"#).fails(5, "printing oops");
    assert_eq!(failures(&scratch.sh("rpc-pipe call s m").exits(1)), ["1 not_sent 1"]);
}

#[test]
fn an_anonymous_error_reaches_the_caller_under_its_id() {
    let run = holding(&format!("-- {PRACTICE}"))
        .sh_with("rpc-pipe call s", r#"{"id":"mine","args":{},"args":{}}"#);
    assert_eq!(run.fails(1, "invalid_json").last_record()["id"], "mine");
}

#[test]
fn the_handshake_happens_once_and_a_last_notification_is_delivered() {
    let scratch = holding("--dialect mcp -- scripted-server");
    let again =
        scratch.sh("rpc-pipe open s --dialect mcp --show-handshake -- scripted-server").succeeds();
    assert_eq!(again.last_record()["id"], 0);
    scratch.sh("rpc-pipe call s m; rpc-pipe call s m").succeeds();
    let cancel = r#"{"method":"notifications/cancelled","params":{"requestId":1}}"#;
    scratch.sh_with("rpc-pipe call s", cancel).succeeds().prints("");
    assert_eq!(sent(&scratch).len(), 5);
    assert_eq!(sent(&scratch)[4], cancel.replace('1', "-1"), "request 1 was another caller's");
}

#[test]
fn a_callers_hook_answers_only_while_it_is_alone() {
    let scratch = holding("--dialect jsonrpc --on-request 'echo 1' -- scripted-server");
    let ask = |flags: &str| {
        let run = scratch.sh(&format!(r#"rpc-pipe call s {flags} ask '{{"method":"q"}}'"#));
        run.succeeds().last_record()["result"]["result"].clone()
    };
    assert_eq!((ask(""), ask("--on-request 'echo 2'")), (json!(1), json!(2)));
    let _other = scratch.start("rpc-pipe call s --on-request 'echo 3' silent");
    wait_until_sent(&scratch, "silent");
    assert_eq!(ask(""), 1);
}

#[test]
fn notifications_and_strictness_work_through_a_holder() {
    let scratch = holding("--dialect jsonrpc -- scripted-server");
    let run = scratch.sh(r#"rpc-pipe call s --notifications --until done after '{"lines":["{\"method\":\"done\"}"]}'"#);
    run.succeeds().prints("{\"id\":1,\"result\":{}}\n{\"method\":\"done\"}\n");
    let stray = r#"print '{"lines":["{\"id\":1,\"result\":\"wrong\"}"]}'"#;
    scratch.sh(&format!("rpc-pipe call s {stray}")).succeeds().prints("{\"id\":1,\"result\":{}}\n");
    assert_eq!(
        scratch.sh(&format!("rpc-pipe call s --strict {stray}")).exits(6).records()[0]["result"],
        json!({})
    );
}

#[test]
fn a_caller_traces_skipped_text_as_it_was_printed() {
    let scratch = holding("--dialect jsonrpc -- scripted-server");
    let debug = "x".repeat(1000);
    scratch
        .sh(&format!(r#"rpc-pipe call s --trace own print '{{"lines":["{debug}"]}}'"#))
        .succeeds();
    assert_eq!(scratch.records("own")[1]["text"], debug);
}

#[test]
fn each_verb_belongs_to_its_dialect() {
    holding("--dialect none -- cat").sh("rpc-pipe call s m").fails(2, "use write, read and watch");
    let run = Scratch::new().sh("rpc-pipe list extra").fails(2, "'extra'");
    assert!(!run.stderr.contains("after --"), "{}", run.stderr);
    holding("-- scripted-server").sh("echo x | rpc-pipe write s").fails(2, "use call");
}
