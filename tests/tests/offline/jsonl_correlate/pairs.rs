//! Pairing a whole stream.

use hf_tests::{Scratch, repository};

use crate::jsonl_correlate::{RECORDED, correlate, reply, request, summary};

#[test]
fn a_pair_holds_both_frames_byte_for_byte() {
    let run = correlate(
        "",
        &[
            r#"{"dir":"send","ms":5,"frame":{"method":"m", "id":9007199254740993,"x":1.10}}"#,
            r#"{"dir":"recv","ms":6,"text":"a debug line"}"#,
            r#"{"dir":"recv","ms":47,"frame":{"result":1E5,"id":9007199254740993}}"#,
        ],
    );
    run.succeeds().prints(concat!(
        r#"{"id":9007199254740993,"method":"m","status":"ok","#,
        r#""request":{"method":"m", "id":9007199254740993,"x":1.10},"#,
        r#""response":{"result":1E5,"id":9007199254740993},"ms":42}"#,
        "\n"
    ));
}

#[test]
fn ids_compare_as_values() {
    correlate("", &[request("10"), reply("1.0e1")]).succeeds();
    let run = correlate("", &[request("1"), reply(r#""1""#)]).exits(5);
    assert_eq!(summary(&run), [r#""1" orphan"#, "1 unanswered", "exit 5"]);
    correlate("", &[request("9007199254740992"), reply("9007199254740993")]).exits(5);
}

#[test]
fn lines_come_in_reply_order_unless_ordered() {
    let input = [request("1"), request("2"), request("3"), reply("3"), reply("2")];
    let run = correlate("", &input).fails(5, "id 1: no reply came");
    assert_eq!(summary(&run), ["3 ok", "2 ok", "1 unanswered", "exit 5"]);
    let run = correlate("--ordered", &input);
    assert_eq!(summary(&run), ["1 unanswered", "2 ok", "3 ok", "exit 5"]);
}

#[test]
fn a_pair_is_printed_when_its_reply_arrives() {
    let scratch = Scratch::new();
    let mut running = scratch.start("jsonl-correlate --ordered");
    running
        .send_line(&[request("1"), request("2"), request("3"), reply("2"), reply("1")].join("\n"));
    assert_eq!([running.read_record(), running.read_record()].map(|r| r["id"].clone()), [1, 2]);
    running.finish().exits(5);
}

#[test]
fn an_id_may_be_used_again_but_is_answered_once() {
    let run = correlate("", &[request("1"), reply("1"), request("1"), reply("1"), reply("1")]);
    assert_eq!(
        summary(&run.fails(6, "line 5: id 1: a reply that answers no")),
        ["1 ok", "1 ok", "1 orphan", "exit 6"]
    );
    let run = correlate(
        "",
        &[r#"{"id":1,"method":"a"}"#, r#"{"id":1,"method":"b"}"#, &reply("1"), &reply("1")],
    );
    assert_eq!(run.succeeds().records()[0]["method"], "a");
}

#[test]
fn the_guarded_recordings_have_their_statuses() {
    for (name, status, expected) in [
        ("executed", 0, &["1 ok", "2 ok", "3 ok"][..]),
        ("stale", 1, &["1 ok", "2 ok", "3 error", "4 ok"]),
        ("outcome-unknown", 5, &["1 ok", "2 error", "3 ok"]),
        ("blocked-and-errors", 5, &["1 ok", "2 error", "3 error", "4 error", "5 error"]),
    ] {
        let run = Scratch::new().sh(&format!("jsonl-correlate {RECORDED}/guarded/{name}.jsonl"));
        assert_eq!(summary(&run.exits(status)), expected, "{name}");
    }
}

#[test]
fn the_codex_recordings_have_their_statuses() {
    let folder = std::fs::read_dir(repository().join("tests/transcripts/codex")).unwrap();
    for name in folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let run = Scratch::new().sh(&format!("jsonl-correlate {RECORDED}/codex/{name}"));
        match name.trim_end_matches(".jsonl") {
            "before-initialize" | "unknown-method" => run.fails(1, "error -32600"),
            // The server withdraws its approval request, so that one is never answered.
            "interrupt-during-approval" => run.fails(5, "id 0: no reply came"),
            _ => run.succeeds(),
        };
    }
}

#[test]
fn the_two_directions_have_separate_ids() {
    let run =
        Scratch::new().sh(&format!("jsonl-correlate {RECORDED}/codex/command-accepted.jsonl"));
    assert_eq!(summary(&run), ["0 ok", "1 ok", "2 ok", "0 ok"]);
    assert_eq!(run.last_record()["response"]["result"]["decision"], "accept");

    let run = correlate(
        "",
        &[
            r#"{"dir":"send","frame":{"id":0,"method":"ours"}}"#,
            r#"{"dir":"recv","frame":{"id":0,"method":"theirs"}}"#,
            r#"{"dir":"send","frame":{"id":0,"result":"theirs"}}"#,
            r#"{"dir":"recv","frame":{"id":0,"result":"ours"}}"#,
        ],
    );
    let pairs = run.succeeds().records();
    assert_eq!(pairs.iter().filter(|pair| pair["method"] == pair["response"]["result"]).count(), 2);
}

#[test]
fn an_error_without_an_id_is_placed_only_where_that_is_certain() {
    let harness = r#"{"id":null,"error":{"code":"invalid_json"}}"#.to_owned();
    let jsonrpc = r#"{"id":null,"error":{"code":-32700}}"#.to_owned();
    let run = correlate("", &[request("1"), request("2"), harness, reply("2")]);
    assert_eq!(summary(&run.exits(1)), ["1 error", "2 ok"]);
    assert_eq!(summary(&correlate("", &[request("1"), jsonrpc.clone()])), ["1 error"]);
    let run = correlate("", &[request("1"), request("2"), jsonrpc, reply("2")]);
    assert_eq!(summary(&run), ["null orphan", "2 ok", "1 unanswered", "exit 5"]);
}

#[test]
fn requests_may_be_in_a_file_of_their_own() {
    let scratch = Scratch::new();
    scratch.write("requests", ["1", "2", "3"].map(request).join("\r\n"));
    let servers_own = request("1");
    let replies = [reply("2"), servers_own, reply("1")].join("\n");
    let run = scratch.sh_with("jsonl-correlate --requests requests --ordered", replies);
    assert_eq!(summary(&run.exits(5)), ["1 ok", "2 ok", "3 unanswered", "exit 5"]);
    scratch.sh("jsonl-correlate --requests requests").fails(5, "nor to 2 more");
    scratch.sh("jsonl-correlate --requests -").exits(2);

    scratch.write("requests", "{\"id\":\"a\",\"method\":\"observe\",\"args\":{}}\n");
    let run = scratch
        .sh("practice-server serve --app Demo <requests | jsonl-correlate --requests requests");
    assert_eq!(summary(&run.fails(1, "invalid_args")), [r#""a" error"#]);
}

#[test]
fn a_failure_record_keeps_its_status() {
    let record =
        |id| format!(r#"{{"id":{id},"error":{{"message":"m","source":"t","exit_code":3}}}}"#);
    assert_eq!(summary(&correlate("", &[record("null")]).exits(3)), ["exit 3"]);
    assert_eq!(
        summary(&correlate("", &[request("1"), record("1")]).exits(3)),
        ["1 error", "exit 3"]
    );
}

#[test]
fn a_malformed_line_stops_it_unless_skipped() {
    let input = [request("1"), reply("1"), "debug: hello".into(), request("2"), reply("2")];
    assert_eq!(
        summary(&correlate("", &input).fails(6, "line 3: not valid JSON")),
        ["1 ok", "exit 6"]
    );
    assert_eq!(summary(&correlate("--skip-invalid", &input).succeeds()), ["1 ok", "2 ok"]);
    correlate("--skip-invalid --max-record 10", &input).fails(6, "--max-record");
}

#[test]
fn input_with_nothing_to_pair_fails_unless_allowed() {
    for input in [&[][..], &[r#"{"method":"note"}"#]] {
        assert_eq!(summary(&correlate("", input).fails(6, "--allow-empty")), ["exit 6"]);
        correlate("--allow-empty", input).succeeds().prints("");
    }
}

#[test]
fn what_is_held_meets_a_limit() {
    let endless = format!("yes '{}' 2>/dev/null | jsonl-correlate", request("1"));
    Scratch::new().sh(&endless).fails(6, "line 100001: the requests that are held pass the limit");
    let input = [request("1"), request("2"), reply("2"), request("3"), reply("3"), reply("1")];
    correlate("--max-open 2", &input).succeeds();
    correlate("--max-open 2 --ordered", &input).fails(6, "limit of 2 (--max-open)");
}

#[test]
fn a_time_limit_ends_the_wait() {
    Scratch::new().start("jsonl-correlate --timeout 50ms").wait().fails(124, "--timeout");
}
