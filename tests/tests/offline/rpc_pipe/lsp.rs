//! The lsp dialect: headers, the handshake and the farewell.

use hf_tests::{Scratch, Signal, wait_until};
use serde_json::{Value, json};

use crate::rpc_pipe::{failures, sent};

const SERVER: &str = "--dialect lsp --trace trace -- scripted-server --headers";

fn methods(scratch: &Scratch) -> Vec<Value> {
    let sent = scratch.records("trace").into_iter().filter(|record| record["dir"] == "send");
    sent.map(|record| record["frame"]["method"].clone()).collect()
}

#[test]
fn a_session_opens_on_the_current_folder_and_is_shut_down() {
    let steps = "! note {\"text\":{\"@get\":\".text\"}}\nseen";
    for script in [
        format!("rpc-pipe --strict --rawfile text file {SERVER}"),
        format!(
            "rpc-pipe open s {SERVER} </dev/null && rpc-pipe call s --rawfile text file && rpc-pipe stop s"
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("file", "é 😀\n");
        let seen = scratch.sh_with(&script, steps).succeeds().last_record();
        let frame = |at: usize| {
            serde_json::from_str::<Value>(seen["result"][at].as_str().unwrap()).unwrap()
        };
        assert_eq!(frame(0)["params"]["rootUri"], format!("file://{}", scratch.root().display()));
        assert_eq!(
            frame(2),
            json!({"jsonrpc": "2.0", "method": "note", "params": {"text": "é 😀\n"}})
        );
        assert_eq!(
            methods(&scratch),
            ["initialize", "initialized", "note", "seen", "shutdown", "exit"]
        );
    }
}

#[test]
fn the_steps_own_shutdown_is_not_repeated() {
    let scratch = Scratch::new();
    scratch.sh_with(&format!("rpc-pipe {SERVER}"), "shutdown").succeeds();
    assert_eq!(methods(&scratch), ["initialize", "initialized", "shutdown", "exit"]);
}

#[test]
fn a_held_server_is_read_as_lines_and_its_settings_are_answered() {
    let scratch = Scratch::new();
    scratch.sh(&format!("rpc-pipe open s {SERVER} && rpc-pipe call s '!note' '[1]'")).succeeds();
    let asked =
        scratch.sh(r#"rpc-pipe call s ask '{"method":"workspace/configuration","items":[{},{}]}'"#);
    assert_eq!(asked.succeeds().last_record()["result"]["result"], json!([null, null]));
    let page = scratch.sh("rpc-pipe read s").last_record();
    assert!(page["text"].as_str().unwrap().lines().all(|line| line.starts_with('{')), "{page}");
    scratch
        .sh(&format!("mkdir other; cd other; rpc-pipe open s {SERVER}"))
        .fails(2, "its workspace");
}

/// Waits for `$/cancelRequest`, and checks that it names the one `silent` request.
fn assert_silent_is_cancelled(scratch: &Scratch) {
    wait_until("it is cancelled", || scratch.read("trace").contains("$/cancelRequest"));
    let frames: Vec<Value> =
        sent(scratch).iter().map(|frame| serde_json::from_str(frame).unwrap()).collect();
    let [.., request, cancel] = &frames[..] else { panic!("{frames:?}") };
    assert_eq!(request["method"], "silent");
    assert_eq!(
        *cancel,
        json!({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": request["id"]}})
    );
}

#[test]
fn a_request_that_times_out_is_cancelled() {
    let scratch = Scratch::new();
    let run = scratch.sh_with(&format!("rpc-pipe --timeout 2s {SERVER}"), "silent");
    assert_eq!(failures(&run.exits(124)), ["1 outcome_unknown 124"]);
    assert_silent_is_cancelled(&scratch);
}

#[test]
fn a_request_whose_caller_dies_is_cancelled_under_the_servers_id() {
    let scratch = Scratch::new();
    scratch.sh(&format!("rpc-pipe open s {SERVER} && rpc-pipe call s echo")).succeeds();
    let caller = scratch.start("exec rpc-pipe call s silent");
    wait_until("the request is open", || scratch.read("trace").contains("silent"));
    caller.signal(Signal::KILL);
    assert_silent_is_cancelled(&scratch);
    let seen = scratch.sh("rpc-pipe call s seen").succeeds().stdout;
    assert!(seen.contains("$/cancelRequest"), "the server lives on, and has it: {seen}");
}

#[test]
fn a_bad_header_is_a_clear_error() {
    for (output, cause) in [
        (r"Content-Length: many\r\n\r\n".to_owned(), "is no length"),
        (r"Content-Type: x\r\n\r\n".into(), "has no Content-Length"),
        (
            r"Listening on stdio\n".into(),
            "bad LSP header (invalid header name): Listening on stdio",
        ),
        (r#"{"id":0,"result":{}}\n"#.into(), "is it --dialect jsonrpc or mcp?"),
        (format!("X: {}", "x".repeat(9000)), "limit of 8 KiB"),
        (r"Content-Length: 99999999999\r\n\r\n".into(), "limit of 64 MiB"),
    ] {
        let scratch = Scratch::new();
        scratch.write("server", format!("read l; printf '{output}'; exec sleep 1000"));
        let run = scratch.sh_with("rpc-pipe --dialect lsp -- sh server", "m").fails(6, cause);
        assert_eq!(failures(&run), ["null not_sent 6"]);
    }
}

#[test]
fn a_body_over_several_lines_is_printed_on_one() {
    let scratch = Scratch::new();
    scratch.write(
        "server",
        r#"read l; printf 'Content-Length: 24\r\n\r\n{\n "id":1,\n "result":2\n}'; cat >/dev/null"#,
    );
    let run = scratch.sh_with("rpc-pipe --dialect lsp --grace 200ms -- sh server", "initialize");
    run.succeeds().prints("{\"id\":1,\"result\":2}\n");
}

#[test]
fn headers_from_a_child_of_another_dialect_are_named_at_once() {
    for (arguments, status) in
        [("", 5), ("--dialect jsonrpc", 5), ("--dialect mcp", 6), ("open s --dialect mcp", 6)]
    {
        let scratch = Scratch::new();
        scratch.write("server", r"read l; printf 'Content-Length: 2\r\n\r\n{}'; exec sleep 1000");
        scratch
            .sh_with(&format!("rpc-pipe {arguments} --timeout 0 -- sh server"), "m")
            .fails(status, "use --dialect lsp");
    }
}
