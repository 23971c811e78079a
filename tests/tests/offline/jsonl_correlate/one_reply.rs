//! `--id`.

use hf_tests::Scratch;
use proptest::prelude::*;

use crate::jsonl_correlate::{RECORDED, correlate, reply, request, seeded};

#[test]
fn it_exits_at_once_with_that_replys_status() {
    let scratch = Scratch::new();
    let mut running = scratch.start("jsonl-correlate --id 7");
    let blocked = r#"{"id":7,"result":{"status":"blocked"}}"#;
    let others = [r#"{"id":6,"error":{"code":1}}"#, "garbage", &request("7"), &reply(r#""7""#)];
    running.send_line(&format!("{}\n{blocked}", others.join("\n")));
    running.wait().fails(4, "line 5: blocked").prints(&format!("{blocked}\n"));
}

#[test]
fn an_id_is_an_integer_or_else_a_string() {
    let input = ["7", r#""7""#, r#""a-1""#, "-3", "18446744073709551617"].map(reply);
    for (index, typed) in ["7", r#"'"7"'"#, "a-1", "-3", "18446744073709551617"].iter().enumerate()
    {
        correlate(&format!("--id {typed}"), &input)
            .succeeds()
            .prints(&format!("{}\n", input[index]));
    }
    correlate("--id 18446744073709551616", &input).exits(5);
}

#[test]
fn the_wait_ends_on_an_error_without_an_id_on_the_inputs_end_or_in_time() {
    let error = r#"{"id":null,"error":{"code":"invalid_json"}}"#;
    correlate("--id 7", &[error, &reply("7")]).exits(1).prints(&format!("{error}\n"));
    let run = correlate("--id 7", &[reply("8")]).fails(5, "id 7: the input ended");
    assert_eq!(run.last_record()["id"], 7);
    let run = Scratch::new().start("jsonl-correlate --id 7 --timeout 50ms").wait().exits(124);
    assert_eq!(run.last_record()["error"]["exit_code"], 124);
    correlate("--id 7 --ordered", &[reply("7")]).exits(2);
}

#[test]
fn in_a_trace_our_own_reply_is_not_taken_for_it() {
    let script =
        format!("tail -n +3 {RECORDED}/codex/command-accepted.jsonl | jsonl-correlate --id");
    Scratch::new().sh(&format!("{script} 0")).exits(5);
    assert!(Scratch::new().sh(&format!("{script} 2")).last_record()["result"]["turn"].is_object());
}

#[test]
fn a_line_past_the_limit_is_refused_even_among_skipped_ones() {
    let long = format!(r#"{{"method":"{}"}}"#, "x".repeat(200));
    let input = [reply("1"), reply("2"), long, reply("3"), reply("7")];
    correlate("--id 7 --max-record 100", &input).fails(6, "line 3: longer than");
}

/// The id to ask for, and a reply that spells it so that a plain search would miss it.
const SPELLINGS: [(&str, &str); 9] = [
    ("70", r#"{"id":70,"error":1}"#),
    ("70", r#"{"error":1,"id" : 70 }"#),
    ("70", r#"{"error":1,"id":7e1}"#),
    ("70", r#"{"error":1,"id":70.0}"#),
    ("70", r#"{"error":1,"\u0069d":70}"#),
    ("70", "{\"error\":[\n{\"a\":1},\n{\"a\":2}\n],\n\"id\":\n70}"),
    ("70", r#"{"error":1,"id":null}"#),
    ("ab", r#"{"error":1,"id":"a\u0062"}"#),
    ("a/é", r#"{"error":1,"id":"a\/\u00e9"}"#),
];

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn skipping_ahead_misses_no_spelling_and_no_line_number(before in 0..6000usize, crlf: bool) {
        let noise = [r#"{"method":"n","params":{"id":"abc"}}"#, r#"{"id":700,"result":7}"#];
        let scratch = Scratch::new();
        for (id, wanted) in SPELLINGS {
            let lines: Vec<_> = noise.into_iter().cycle().take(before).chain([wanted]).chain(noise).collect();
            scratch.write("log", lines.join(if crlf { "\r\n" } else { "\n" }));
            scratch.sh(&format!("jsonl-correlate --id {id} <log")).fails(1, &format!(": line {}: error", before + 1));
        }
    }
}
