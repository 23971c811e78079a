//! What comes back: pairing, statuses, and the child's own frames.

use hf_tests::Scratch;
use serde_json::json;

use crate::rpc_pipe::{OBSERVE, PRACTICE, click, failures, jsonrpc};

#[test]
fn each_receipt_has_its_status_and_stops_the_run() {
    let look = format!("look = {OBSERVE}");
    for (steps, status, cause, effects) in [
        (vec![look.clone(), OBSERVE.into(), click("Save")], 3, "observe again, and retry", ""),
        (vec![look.clone(), click("Save"), click("Save")], 1, "would repeat it", "Save\n"),
        (vec![look.clone(), click("Allow")], 4, "blocked", ""),
        (vec![look.clone(), click("Flaky")], 5, "never replay", "Flaky\n"),
        (vec![OBSERVE.replace("Demo", "Other")], 4, "scope_denied", ""),
        (vec![OBSERVE.replace("Demo", "Broken")], 5, "backend_error", ""),
        (vec!["click".into()], 1, "unknown_method", ""),
        (vec![r#"{"id":"a","method":"observe","args":{}}"#.into()], 1, "invalid_args", ""),
        (vec![r#"{"id":1,"id":1}"#.into()], 1, "invalid_json", ""),
        (vec![format!("observe \"{}\"", "x".repeat(131_072))], 1, "line_too_large", ""),
    ] {
        let scratch = Scratch::new();
        let input = format!("{}\n{look}\n{}\n", steps.join("\n"), click("Save"));
        let run = scratch.sh_with(&format!("rpc-pipe -- {PRACTICE}"), input).fails(status, cause);
        assert_eq!(run.records().len(), steps.len(), "{cause}");
        assert_eq!(scratch.read("effects"), effects);
    }
}

#[test]
fn keep_going_reports_the_worst_and_never_invites_a_repeat() {
    let run = |labels: &[&str]| {
        let mut steps = format!("look = {OBSERVE}\n{OBSERVE}\n{}\n", click("Save"));
        steps.extend(labels.iter().map(|label| format!("look = {OBSERVE}\n{}\n", click(label))));
        Scratch::new().sh_with(&format!("rpc-pipe --keep-going -- {PRACTICE}"), steps)
    };
    run(&[]).exits(3);
    run(&["Save"]).fails(1, "a later act was executed");
    assert_eq!(run(&["Allow", "Flaky", "Allow"]).exits(5).records().len(), 9);
}

#[test]
fn a_tool_error_is_not_success() {
    let run = jsonrpc(&Scratch::new(), "", r#"m {"isError":true,"content":[{"text":"no\nway"}]}"#);
    assert_eq!(
        run.exits(1).stderr,
        "rpc-pipe: id 1 (line 1): the tool reported an error: no\\nway\n"
    );
    jsonrpc(&Scratch::new(), "", r#"m {"status":"ok"}"#).succeeds();
    Scratch::new()
        .sh_with("rpc-pipe -- scripted-server", r#"m {"status":"ok"}"#)
        .fails(5, "unknown status");
}

#[test]
fn replies_out_of_order_are_printed_in_order() {
    let run = jsonrpc(&Scratch::new(), "--window 3", "hold [1]\nm [2]\nhold [3]\nrelease [4]\n")
        .succeeds();
    let expected: Vec<_> = (1..=4).map(|id| json!({"id": id, "result": [id]})).collect();
    assert_eq!(run.records(), expected);
}

#[test]
fn ids_are_told_apart_as_json_values() {
    let ids = ["9007199254740992", "9007199254740993", "\"9007199254740993\""];
    let steps: String = ids
        .iter()
        .map(|id| format!("{{\"id\":{id},\"method\":\"hold\",\"params\":[{id}]}}\n"))
        .collect();
    let replies: String =
        ids.iter().map(|id| format!("{{\"id\":{id},\"result\":[{id}]}}\n")).collect();
    let run = jsonrpc(&Scratch::new(), "--window 4", &(steps + "release")).succeeds();
    run.prints(&(replies + "{\"id\":1,\"result\":{}}\n"));
}

#[test]
fn an_id_that_is_in_flight_is_not_used_again_until_it_is_answered() {
    let scratch = Scratch::new();
    jsonrpc(&scratch, "--window 4 --trace trace", &"{\"id\":7,\"method\":\"m\"}\n".repeat(2))
        .succeeds();
    let directions: Vec<_> =
        scratch.records("trace").iter().map(|record| record["dir"].clone()).collect();
    assert_eq!(directions, ["send", "recv", "send", "recv"]);
}

#[test]
fn long_lines_and_line_separators_arrive_whole() {
    let run = jsonrpc(&Scratch::new(), "", "big {\"bytes\":3000000}\nm [\"a\u{2028}b\u{85}\"]\n")
        .succeeds();
    assert_eq!(run.records()[0]["result"].as_str().unwrap().len(), 3_000_000);
    assert_eq!(run.records()[1]["result"][0], "a\u{2028}b\u{85}");
}

#[test]
fn large_requests_and_full_pipes_do_not_deadlock() {
    let step =
        format!("big {{\"bytes\":500000,\"stderr\":500000,\"pad\":\"{}\"}}\n", "p".repeat(500_000));
    assert_eq!(
        jsonrpc(&Scratch::new(), "--window 4", &step.repeat(4)).succeeds().records().len(),
        4
    );
}

#[test]
fn a_reply_past_the_limit_names_it() {
    let run = jsonrpc(&Scratch::new(), "--max-record 1KiB", r#"big {"bytes":2000}"#)
        .fails(5, "limit of 1 KiB");
    assert_eq!(failures(&run), ["1 outcome_unknown 5"]);
}

#[test]
fn stray_output_is_skipped_by_jsonrpc_and_breaks_a_harness() {
    let scratch = Scratch::new();
    let steps = r#"print {"lines":["debug: hello","{\"id\":99,\"result\":1}",""]}"#;
    jsonrpc(&scratch, "--trace trace", steps).succeeds().prints("{\"id\":1,\"result\":{}}\n");
    assert_eq!(scratch.records("trace")[1]["text"], "debug: hello");
    assert_eq!(
        failures(&jsonrpc(&scratch, "--strict", steps).fails(6, "debug: hello")),
        ["null bad_data 6"]
    );
    let run = scratch
        .sh_with("rpc-pipe -- scripted-server", steps)
        .fails(5, "broke the harness protocol");
    assert_eq!(failures(&run), ["1 outcome_unknown 5"]);
    let twice = r#"after {"lines":["{\"id\":1,\"result\":{}}"]}"#;
    scratch.sh_with("rpc-pipe -- scripted-server", twice).fails(6, "broke the harness protocol");
}

#[test]
fn an_anonymous_error_answers_only_a_lone_request() {
    let anonymous = r#"print {"lines":["{\"id\":null,\"error\":{\"code\":-32700}}"]}"#;
    jsonrpc(&Scratch::new(), "", anonymous).fails(1, "id 1 (line 1): error -32700");
    jsonrpc(&Scratch::new(), "--window 3", &format!("hold\n{anonymous}\nrelease")).succeeds();
}

#[test]
fn the_childs_request_under_our_id_is_not_our_reply() {
    let scratch = Scratch::new();
    let answer = |flags: &str| {
        jsonrpc(&scratch, flags, r#"ask {"method":"$(touch ran)"}"#).succeeds().last_record()["result"].clone()
    };
    assert_eq!(answer("")["error"]["code"], -32601);
    assert_eq!(
        answer(r#"--on-request 'cat > asked; printf "{\n \"a\": 1\n}"'"#),
        json!({"jsonrpc":"2.0","id":1,"result":{"a":1}})
    );
    assert_eq!(scratch.records("asked")[0]["method"], "$(touch ran)");
    assert!(!scratch.path("ran").exists());
    for hook in ["echo {}; exit 1", "true", "echo yes"] {
        assert_eq!(answer(&format!("--on-request '{hook}'"))["error"]["code"], -32603, "{hook}");
    }
}

#[test]
fn mcp_answers_ping_itself() {
    let run = Scratch::new().sh_with(
        "rpc-pipe --dialect mcp --on-request false -- scripted-server",
        r#"ask {"method":"ping"}"#,
    );
    assert_eq!(run.succeeds().last_record()["result"]["result"], json!({}));
}

#[test]
fn notifications_are_printed_on_request_up_to_the_awaited_one() {
    let scratch = Scratch::new();
    let steps =
        r#"after {"lines":["{\"method\":\"a\"}","{\"method\":\"done\"}","{\"method\":\"b\"}"]}"#;
    let reply = "{\"id\":1,\"result\":{}}\n";
    jsonrpc(&scratch, "--until done", steps).succeeds().prints(reply);
    let all = format!("{reply}{{\"method\":\"a\"}}\n{{\"method\":\"done\"}}\n");
    jsonrpc(&scratch, "--until done --notifications", steps).succeeds().prints(&all);
    jsonrpc(&scratch, "--until never --timeout 2s", steps).exits(124);
    scratch.write("server", r#"read l; echo '{"id":1,"result":{}}'"#);
    let run = scratch.sh_with("rpc-pipe --dialect jsonrpc --until done -- sh server", "m");
    assert_eq!(failures(&run.fails(5, "done has not come")), ["null outcome_unknown 5"]);
}
