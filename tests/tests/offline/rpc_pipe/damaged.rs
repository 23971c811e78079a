//! Frames that are not one JSON object on a line: read if they can be, and else failed at once.

use hf_tests::{Run, Scratch};

use crate::rpc_pipe::failures;

/// The filter's run and a held call's, against a server that answers with `printf FORMAT`.
fn answered_with(format: &str, flags: &str) -> [Run; 2] {
    let server = "--dialect jsonrpc -- sh server";
    [
        format!("echo m | rpc-pipe --timeout 0 {flags} {server}"),
        format!("rpc-pipe open s {server} && rpc-pipe call s --timeout 0 {flags} m"),
    ]
    .map(|script| {
        let scratch = Scratch::new();
        scratch.write("server", format!(r"read l; printf '{format}\n'; cat > rest"));
        scratch.sh(&script)
    })
}

#[test]
fn a_frame_that_can_be_recovered_is_read() {
    for (format, result, warning) in [
        (r#"\357\273\277{"id":1,"result":7}"#, "7", ""),
        (r#"\033]0;busy\007{"id":1,"result":7}"#, "7", ""),
        (r#"[{"method":"n"},{"id":1,"result":7}]"#, "7", ""),
        (r#"sending {"jsonrpc":"2.0","id":1,"result":6}\n{"id":1,"result":7}"#, "7", ""),
        (r#"{"id":1,"result":[NaN]}"#, "[null]", "became null"),
        (r#"{"id":1,"result":"\377"}"#, "\"\u{fffd}\"", "not UTF-8"),
    ] {
        for run in answered_with(format, "") {
            assert_eq!(run.stderr.is_empty(), warning.is_empty(), "{format}");
            run.fails(0, warning).prints(&format!("{{\"id\":1,\"result\":{result}}}\n"));
        }
        for run in answered_with(format, "--strict") {
            run.fails(6, "--strict");
        }
    }
}

#[test]
fn a_frame_that_cannot_be_used_fails_its_request_at_once() {
    for format in [
        r#"{"id":1,"result":undefined}"#,
        r#"{"result":{"cut":"sho"#,
        r#"{"jsonrpc":"2.0","id":1}"#,
        r#"Loading...{"jsonrpc":"2.0","id":1,"result":7}"#,
    ] {
        for run in answered_with(format, "") {
            assert_eq!(
                failures(&run.fails(5, "never replay")),
                ["1 outcome_unknown 5"],
                "{format}"
            );
        }
    }
    for run in answered_with(r#"{"jsonrpc":"2.0","error":{"code":-32700}}"#, "") {
        run.fails(1, "error -32700");
    }
    for run in
        answered_with(r#"{"id":1,"result":7}\n{"method":"done","params":oops}"#, "--until done")
    {
        run.fails(6, "cannot be read");
    }
}

#[test]
fn a_request_that_had_to_be_altered_is_refused_and_reaches_no_hook() {
    let scratch = Scratch::new();
    let ask = r#"printf '{"id":9,"method":"run","params":"\377"}\n'; read -r answer"#;
    scratch
        .write("server", format!(r#"read l; {ask}; printf '{{"id":1,"result":%s}}\n' "$answer""#));
    let run = scratch.sh(
        "echo m | rpc-pipe --dialect jsonrpc --on-request 'touch asked; echo true' -- sh server",
    );
    assert_eq!(run.exits(0).last_record()["result"]["error"]["code"], -32700);
    assert!(!scratch.path("asked").exists());
}

#[test]
fn an_oversized_reply_fails_its_own_call_and_the_held_server_lives() {
    for server in [
        "-- scripted-server",
        "--dialect jsonrpc -- scripted-server",
        "--dialect lsp -- scripted-server --headers",
    ] {
        let scratch = Scratch::new();
        scratch.sh(&format!("rpc-pipe open s --max-record 4KiB {server}")).succeeds();
        let run =
            scratch.sh(r#"rpc-pipe call s big '{"bytes":500000}'"#).fails(5, "limit of 4 KiB");
        assert_eq!(failures(&run), ["1 outcome_unknown 5"]);
        scratch
            .sh(r#"rpc-pipe call s --max-record 1KiB big '{"bytes":2000}'"#)
            .fails(5, "limit of 1 KiB");
        scratch.sh("rpc-pipe call s m").succeeds();
    }
}

#[test]
fn a_question_that_is_too_long_for_its_caller_is_refused_at_once() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s --dialect jsonrpc -- scripted-server").succeeds();
    let step = format!(r#"ask '{{"method":"q","pad":"{}"}}'"#, "x".repeat(2000));
    let run = scratch
        .sh(&format!("rpc-pipe call s --timeout 0 --max-record 1KiB --on-request cat {step}"));
    assert_eq!(run.succeeds().last_record()["result"]["error"]["code"], -32700);
}

#[test]
fn an_oversized_reply_leaves_the_other_open_requests_alone() {
    let steps = "hold\nbig {\"bytes\":9000}\nrelease\n";
    let run = crate::rpc_pipe::jsonrpc(
        &Scratch::new(),
        "--window 3 --keep-going --max-record 1KiB",
        steps,
    )
    .exits(5);
    assert_eq!((failures(&run), run.records().len()), (vec!["2 outcome_unknown 5".to_owned()], 3));
}

#[test]
fn a_receipt_that_only_the_harness_dialect_fails_reaches_the_last_stage() {
    for (receipt, status) in
        [(r#"{"status":"executed","verified":false}"#, 1), (r#"{"status":"pending"}"#, 5)]
    {
        let script = "rpc-pipe -- scripted-server | result-validate --reply";
        Scratch::new().sh_with(script, format!("act {receipt}")).exits(status).prints("");
    }
}
