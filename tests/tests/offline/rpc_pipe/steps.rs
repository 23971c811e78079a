//! What goes in: steps, `@get`, envelopes and flags.

use std::os::unix::fs::PermissionsExt;

use hf_tests::Scratch;
use serde_json::json;

use crate::rpc_pipe::{OBSERVE, PRACTICE, click, failures, jsonrpc, sent};

#[test]
fn each_dialect_has_its_envelope_and_handshake() {
    let client =
        format!(r#""clientInfo":{{"name":"rpc-pipe","version":"{}"}}"#, env!("CARGO_PKG_VERSION"));
    let mcp = format!(
        r#"{{"jsonrpc":"2.0","id":0,"method":"initialize","params":{{"protocolVersion":"2025-06-18","capabilities":{{}},{client}}}}}"#
    );
    let codex = format!(r#"{{"id":0,"method":"initialize","params":{{{client}}}}}"#);
    let bare = r#"{"jsonrpc":"2.0","id":1,"method":"m"}"#;
    for (dialect, frames) in [
        ("harness", vec![r#"{"id":1,"method":"m","args":{}}"#]),
        ("jsonrpc", vec![bare]),
        ("mcp", vec![&mcp, r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, bare]),
        (
            "codex",
            vec![&codex, r#"{"method":"initialized"}"#, r#"{"id":1,"method":"m","params":{}}"#],
        ),
    ] {
        let scratch = Scratch::new();
        let run = scratch.sh_with(
            &format!("rpc-pipe --dialect {dialect} --trace trace -- scripted-server"),
            "m",
        );
        run.succeeds().prints("{\"id\":1,\"result\":{}}\n");
        assert_eq!(sent(&scratch), frames);
        assert_eq!(scratch.path("trace").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn the_handshake_is_shown_on_request_and_gives_way_to_the_users_own() {
    let scratch = Scratch::new();
    let run =
        scratch.sh("rpc-pipe --dialect mcp --show-handshake --allow-empty -- scripted-server");
    assert_eq!(run.succeeds().last_record()["result"]["clientInfo"]["name"], "rpc-pipe");
    let run = scratch.sh_with(
        "rpc-pipe --dialect mcp --trace trace -- scripted-server",
        "# mine\ninitialize {\"a\":1}",
    );
    run.succeeds().prints("{\"id\":1,\"result\":{\"a\":1}}\n");
    assert_eq!(sent(&scratch).len(), 1);
}

#[test]
fn a_refused_handshake_sends_no_step() {
    let server = r#"read l; echo '{"id":0,"error":{"code":-1,"message":"too old"}}'; cat > rest"#;
    let scratch = Scratch::new();
    scratch.write("server", server);
    let run = scratch.sh_with("rpc-pipe --dialect mcp --keep-going -- sh server", "m\n");
    assert_eq!(run.fails(1, "the handshake failed: error -1: too old").records().len(), 1);
    let methods: Vec<_> =
        scratch.records("rest").iter().map(|frame| frame["method"].clone()).collect();
    assert_eq!(methods, ["server/discover"]);
}

#[test]
fn objects_pass_byte_for_byte_and_shorthand_steps_over_their_ids() {
    let scratch = Scratch::new();
    let object = r#"{ "method":"m", "id":1, "params":{"z":1.10,"a":9007199254740993} }"#;
    let run = jsonrpc(
        &scratch,
        "--trace trace",
        &format!("{object}\n{{\"method\":\"note\"}}\nm [1E2]\n"),
    );
    run.succeeds().prints(
        "{\"id\":1,\"result\":{\"z\":1.10,\"a\":9007199254740993}}\n{\"id\":2,\"result\":[1E2]}\n",
    );
    assert_eq!(sent(&scratch)[..2], [object, r#"{"method":"note"}"#]);
}

#[test]
fn the_harness_dialect_numbers_an_object_without_an_id() {
    let step = r#"{"method":"observe","args":{"scope":{"app":"Demo"}}}"#;
    let run = Scratch::new().sh_with(&format!("rpc-pipe -- {PRACTICE}"), step).succeeds();
    assert_eq!(run.last_record()["id"], 1);
}

#[test]
fn get_takes_from_replies_and_arguments_and_text_stays_text() {
    let flags =
        r#"--window 8 --arg t '"$(x)" {"@get":".n"}' --argjson n '{"big":18446744073709551617}'"#;
    let steps = r#"a = m {"k":[1.50]}
m {"t":{"@get":".t"},"n":{"@get":"$.n.big"},"k":{"@get":".a.result.k[0]"}}"#;
    let run = jsonrpc(&Scratch::new(), flags, steps).succeeds();
    let expected =
        r#"{"id":2,"result":{"t":"\"$(x)\" {\"@get\":\".n\"}","n":18446744073709551617,"k":1.50}}"#;
    assert_eq!(run.stdout.lines().last(), Some(expected));
}

#[test]
fn get_without_exactly_one_match_sends_nothing_more() {
    for (label, cause) in
        [("Absent", "selects nothing"), ("Save' || @.label=='Flaky", "selects 2 values")]
    {
        let scratch = Scratch::new();
        let steps = format!("look = {OBSERVE}\n{}\n{}\n", click(label), click("Save"));
        let run =
            scratch.sh_with(&format!("rpc-pipe --keep-going -- {PRACTICE}"), steps).fails(1, cause);
        assert!(run.stderr.starts_with("rpc-pipe: line 2: @get"), "{}", run.stderr);
        assert_eq!(failures(&run), ["2 not_sent 1"]);
        assert_eq!(scratch.read("effects"), "");
    }
    jsonrpc(&Scratch::new(), "", r#"m {"@get":".lok.id"}"#)
        .fails(1, "no earlier step or --arg is named lok");
}

#[test]
fn an_unsent_step_has_its_record_in_its_place_after_another_failure() {
    let steps = "a = error {\"code\":1}\nm\nm {\"@get\":\".a.result\"}\nm\n";
    let run = jsonrpc(&Scratch::new(), "--keep-going --window 4", steps).exits(1);
    assert_eq!(failures(&run), ["3 not_sent 1"]);
    assert_eq!(run.records().iter().map(|record| &record["id"]).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn a_harness_that_refuses_a_notification_has_not_refused_the_next_request() {
    let steps =
        format!("look = {OBSERVE}\n{{\"jsonrpc\":\"2.0\",\"method\":\"n\"}}\n{}\n", click("Save"));
    let run = Scratch::new().sh_with(&format!("rpc-pipe -- {PRACTICE}"), steps).fails(5, "id 2");
    assert_eq!(failures(&run), ["2 outcome_unknown 5"]);
}

#[test]
fn a_bad_step_is_named_by_its_line_and_earlier_replies_are_kept() {
    let deep = format!("m {}{{\"@get\":\".a\"}}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (step, cause) in [
        (&b"m {\"a\":}"[..], "not valid JSON"),
        (b"{\"id\":1,\"meth", "not valid JSON"),
        (b"[1]", "found an array"),
        (b"m {\"a\":\"\xe9\"}", "not valid text"),
        (b"m {\"@get\":\".a[]\"}", ".a[*]"),
        (deep.as_bytes(), "128 levels"),
        (&[b'x'; 300_000], "256 KiB"),
    ] {
        let scratch = Scratch::new();
        let steps = [b"m\n\n", step, b"\neffect\n"].concat();
        let run = scratch
            .sh_with("rpc-pipe --max-record 256KiB -- scripted-server", steps)
            .fails(6, cause);
        assert!(
            run.stderr.starts_with("rpc-pipe: line 3: ") && run.stderr.lines().count() == 1,
            "{}",
            run.stderr
        );
        assert_eq!(run.records()[0], json!({"id":1,"result":{}}));
        assert_eq!(run.last_record()["error"]["exit_code"], 6);
        assert_eq!(scratch.read("effects"), "");
    }
}

#[test]
fn steps_as_people_save_them_give_the_same_replies() {
    let clean =
        "a = m {\"k\":[1,\"é {\"]}\n{\"id\":\"x\",\"method\":\"m\",\"params\":{\"b\":{}}}\n";
    let pretty = "# it's {\na = m {\n  \"k\": [\n    1, \"é {\"\n  ]\n}\n\n{\"id\": \"x\", \"method\": \"m\", \"params\": {\"b\": {}}\n}";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect()
    };
    let scratch = Scratch::new();
    let expected = jsonrpc(&scratch, "", clean).succeeds().stdout;
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")).into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        pretty.replace('\n', "\r\n").into_bytes(),
    ] {
        scratch
            .sh_with("rpc-pipe --dialect jsonrpc -- scripted-server", saved)
            .succeeds()
            .prints(&expected);
    }
}

#[test]
fn empty_input_and_an_upstream_failure_fail_the_run() {
    let scratch = Scratch::new();
    assert_eq!(failures(&jsonrpc(&scratch, "", "# nothing\n").exits(6)), ["null empty_input 6"]);
    jsonrpc(&scratch, "--allow-empty", "").succeeds().prints("");
    let upstream =
        r#"{"id":null,"error":{"code":"timeout","message":"slow","source":"x","exit_code":124}}"#;
    assert_eq!(
        failures(&jsonrpc(&scratch, "", upstream).fails(124, "x failed: slow")),
        ["null upstream_failed 124"]
    );
}

#[test]
fn meaningless_flags_start_nothing() {
    for flags in [
        "--window 0",
        "--timeout soon",
        "--until done",
        "--on-request cat",
        "--show-handshake",
        "--dialect none",
        "--argjson a '{'",
        "--arg a-b c",
        "--trace no/folder",
        "--progress",
        "--all-pages",
        "--protocol 2025-06-18",
        "--dialect mcp --protocol 2030-01-01",
        "--dialect mcp --all-pages --window 2",
        "--rawfile a absent",
        "--rawfile a -",
        "--nonsense",
    ] {
        let scratch = Scratch::new();
        let run = scratch.sh_with(&format!("rpc-pipe {flags} -- touch started"), "m").exits(2);
        assert_eq!(
            (failures(&run), run.stderr.lines().count()),
            (vec!["null usage 2".to_owned()], 1),
            "{flags}"
        );
        assert!(!scratch.path("started").exists());
    }
}

#[test]
fn a_reply_is_printed_before_the_next_step_is_read() {
    let scratch = Scratch::new();
    let mut running = scratch.start("rpc-pipe -- scripted-server");
    for id in 1..=3 {
        running.send_line("m");
        assert_eq!(running.read_record()["id"], id);
    }
    running.finish().succeeds();
}
