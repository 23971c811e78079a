//! `--request-key` and `--response-key`.

use hf_tests::Scratch;

use crate::jsonl_correlate::{RECORDED, correlate, summary};

const TOOLS: &str = r#"--request-key '.message.content[?@.type=="tool_use"].id' --response-key '.message.content[*].tool_use_id'"#;

#[test]
fn claudes_recorded_tool_calls_are_paired() {
    let run = |name| {
        Scratch::new().sh(&format!("jsonl-correlate {TOOLS} {RECORDED}/claude/{name}.jsonl"))
    };
    let pairs = run("tool-allowed").succeeds().records();
    assert_eq!(pairs.len(), 1);
    assert_eq!(pairs[0]["method"], "Bash");
    assert_eq!(pairs[0]["response"]["message"]["content"][0]["tool_use_id"], pairs[0]["id"]);
    assert_eq!(run("tool-denied").fails(1, "is_error").last_record()["status"], "error");
}

#[test]
fn one_record_may_hold_several_calls() {
    let input = [
        r#"{"message":{"content":[{"type":"tool_use","id":"a"},{"type":"tool_use","id":"b"},{"type":"tool_use","id":"c"}]}}"#,
        r#"{"message":{"content":[{"tool_use_id":"b","is_error":true},{"tool_use_id":"a"}]}}"#,
    ];
    let run = correlate(TOOLS, &input);
    assert_eq!(summary(&run), [r#""b" error"#, r#""a" ok"#, r#""c" unanswered"#, "exit 5"]);
    correlate(&format!("{TOOLS} --id a"), &input).succeeds().prints(&format!("{}\n", input[1]));
    correlate(&format!("{TOOLS} --id b"), &input).exits(1);
}

#[test]
fn one_key_for_both_asks_first_and_then_answers() {
    let input = [
        r#"{"ready":{}}"#,
        r#"{"id":1,"op":"run"}"#,
        r#"{"id":2,"op":"run"}"#,
        r#"{"id":2,"ok":false,"error":{"code":22}}"#,
        r#"{"id":1,"ok":true,"result":{}}"#,
    ];
    let run = correlate("--request-key .id --response-key .id", &input).exits(1);
    assert_eq!(summary(&run), ["2 error", "1 ok"]);
}

#[test]
fn keys_that_select_nothing_are_no_success() {
    correlate("--request-key .a --response-key .b", &["{}"]).fails(6, "no request or reply");
    correlate("--request-key .a", &["{}"]).fails(2, "--response-key");
}
