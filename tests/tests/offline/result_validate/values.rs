//! Formats, replies, checks and what is printed.

use std::os::unix::fs::PermissionsExt;

use hf_tests::Scratch;

use crate::result_validate::validate;

const FAILURE: &str =
    r#"{"id":2,"error":{"code":"timeout","message":"slow","source":"rpc-pipe","exit_code":124}}"#;

#[test]
fn sound_input_is_printed_as_it_came() {
    for (format, input) in [
        ("json", "{\n  \"z\": 1.10,\n  \"a\": 18446744073709551617\n}\n"),
        ("json", "null"),
        ("json", "{\"status\":\"blocked\"}\n"),
        ("jsonl", "1\n\n{\"a\": \"\u{2028}\"}\r\n"),
        ("text", "two\nlines"),
    ] {
        validate(&format!("--format {format}"), input).exits(0).prints(input);
    }
    let utf16: Vec<u8> = "\u{feff}[\"é\"]".encode_utf16().flat_map(u16::to_be_bytes).collect();
    validate("", utf16).prints("[\"é\"]");
}

#[test]
fn unsound_input_is_6_with_its_cause() {
    validate("", " \n").fails(6, "empty");
    validate("", "{\"a\":").fails(6, "not valid JSON");
    validate("", "{}\n{}\n").fails(6, "--format jsonl");
    validate("", "Saved").fails(6, "--format text");
    validate("--format jsonl --require .a", "{}\n{\n").fails(6, "line 2");
    validate("--format text", b"ok\n\xff".to_vec()).fails(6, "line 2: not valid text");
    validate("--max-size 4", "nonsense").fails(6, "4 bytes (--max-size)");
    validate("--max-size 4", "1234").exits(0);
    validate("--max-record 4", "12345").fails(6, "4 bytes (--max-record)");
    validate("--max-record 4", "1234\n").exits(0);
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    validate("--require '[0]'", nested(128)).exits(0);
    validate("", nested(100_000)).fails(6, "128 levels");
}

#[test]
fn empty_input_can_be_allowed_but_passes_no_check() {
    validate("--allow-empty", "").exits(0).prints("");
    validate("--allow-empty --require .a", "").exits(1);
    validate("--allow-empty --format jsonl --require .a", "").exits(0);
}

#[test]
fn a_failure_record_wins_in_every_format() {
    for flags in ["", "--format jsonl", "--format text", "--reply", "--turn", "--get .id"] {
        let input = format!("{{\"id\":1,\"result\":1}}\n{FAILURE}\n");
        validate(flags, input).fails(124, "rpc-pipe failed: slow");
    }
    for flags in ["", "--format jsonl --require .id", "--format text"] {
        validate(flags, format!("{FAILURE}\n{{\"id\":3,\"result\":1}}\n")).exits(124);
    }
}

#[test]
fn a_reply_is_judged_and_unwrapped() {
    let reply = |body| format!(r#"{{"id":1,{body}}}"#);
    validate("--reply", reply(r#""result":{"status":"ok","n":1.0}"#))
        .prints("{\"status\":\"ok\",\"n\":1.0}\n");
    validate("--reply --expect .n 1 --get .t", reply(r#""result":{"n":1,"t":"x"}"#)).prints("x\n");
    for (body, status) in [
        (r#""result":{"isError":true}"#, 1),
        (r#""error":{"code":-32601}"#, 1),
        (r#""result":{"status":"stale"}"#, 3),
        (r#""error":{"code":"scope_denied"}"#, 4),
        (r#""error":{"code":"backend_error"}"#, 5),
    ] {
        validate("--reply", reply(body)).exits(status);
        let pair = format!(
            r#"{{"id":1,"method":"m","status":"error","request":{{}},"response":{}}}"#,
            reply(body)
        );
        let traced = format!(r#"{{"dir":"recv","ms":1,"frame":{}}}"#, reply(body));
        for input in [reply(body), pair, traced] {
            for flags in ["", "--get .id", "--require .result", "--format text"] {
                validate(flags, input.as_str()).exits(status);
            }
        }
    }
    validate("--reply", reply(r#""method":"m""#)).fails(6, "not an RPC reply");
    let both = [r#""result":{"status":"stale"}"#, r#""result":{"status":"executed"}"#].map(reply);
    validate("--reply --format jsonl", both.join("\n")).fails(1, "would repeat it");
}

#[test]
fn a_failed_reply_passes_only_where_a_query_asks_about_the_failure() {
    let error = r#"{"id":1,"error":{"code":-32601,"message":"no"}}"#;
    validate("--expect .error.code -32601", error).exits(0);
    validate("--get .error.message", error).prints("no\n");
    validate("--expect .error.code 7", error).fails(1, "not \"7\"");
    let unknown = r#"{"id":1,"result":{"status":"outcome_unknown"}}"#;
    validate("--expect .result.status executed", unknown).fails(5, "never replay");
    let failed_tool = r#"{"id":1,"result":{"isError":true,"content":[{"text":"no"}]}}"#;
    validate("--get '.result.content[0].text'", failed_tool).fails(1, "reported an error");
}

#[test]
fn data_that_resembles_a_failed_reply_is_only_data() {
    let row = r#"{"id":1,"name":"job","error":"timeout"}"#;
    validate("--get .name", row).prints("job\n");
    validate("--format text", row).prints(row);
    validate("", r#"{"id":1,"status":500,"request":{},"response":{"ok":false}}"#).exits(0);
    validate("", format!("[\n  {FAILURE}\n]\n")).exits(0);
}

#[test]
fn checks_apply_to_the_value_or_to_each_line() {
    let value = r#"{"a":{"n":1.0,"off":false}}"#;
    validate(r#"--require .a --expect .a.n 1.0 --expect-json .a '{"off":false,"n":1}'"#, value)
        .exits(0);
    validate("--require .a.off", value).fails(1, ".a.off is required");
    validate("--format jsonl --require .a", "{\"a\":1}\n{\"b\":1}\n").fails(1, "line 2: .a");
    validate("--format text --expect . Saved", "Saved\n").prints("Saved\n");
    validate("--format text --expect . Saved", "Save\n").exits(1);
}

#[test]
fn get_prints_exactly_one_value() {
    let value = "{\"t\":\"a\\nb\",\"o\":{\n\"z\":1.10,\"a\":9007199254740993},\"l\":[1,2],\"h\":\"\\ud83d\"}";
    validate("--get .t", value).prints("a\nb\n");
    validate("--get .o", value).prints("{\"z\":1.10,\"a\":9007199254740993}\n");
    validate("--get .none", value).fails(1, "selects nothing");
    validate("--get .h", value).prints("\u{fffd}\n");
    validate("--get '[*]'", "[1,2]").fails(1, "2 values");
    validate("--format jsonl --get .a", "{\"a\":1}\n{\"a\":\"x\"}\n").prints("1\nx\n");
}

#[test]
fn what_is_redacted_shows_on_neither_stream() {
    let value = r#"{"n":1.10,"u":[{"key":"s3cret"},{"key":{"a":"s3cret"}}]}"#;
    validate("--redact ..key", value)
        .prints("{\"n\":1.10,\"u\":[{\"key\":\"[redacted]\"},{\"key\":\"[redacted]\"}]}\n");
    validate("--redact ..key --expect '.u[0].key' s3cret --get '.u[0].key'", value)
        .prints("[redacted]\n");
    validate("--redact .typo", value).fails(1, "selects nothing");
    for run in [
        validate("--redact ..key --expect '.u[0].key' other", value).exits(1),
        validate("--redact ..key", &value[..40]).exits(6),
    ] {
        assert!(!run.stderr.contains("s3cret"), "{}", run.stderr);
    }
}

#[test]
fn the_target_is_replaced_only_on_success() {
    let scratch = Scratch::new();
    scratch.sh("echo '{' | result-validate -o target; ls -A").prints("");
    scratch.sh("echo 1 | result-validate -o target && chmod 640 target").succeeds().prints("");
    scratch.sh("echo null | result-validate --require . -o target").exits(1);
    assert_eq!(scratch.read("target"), "1\n");
    scratch.sh("echo 2 | result-validate -o target; ls -A; cat target").prints("target\n2\n");
    assert_eq!(scratch.path("target").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    validate("-o -", "3").prints("3");
}

#[test]
fn a_word_out_of_place_gets_a_hint() {
    validate("answer.json", "1").fails(2, "a command goes after --, and input comes on stdin");
    let run = validate("--bogus", "1").fails(2, "'--bogus'");
    assert!(!run.stderr.contains("-- --bogus"), "{}", run.stderr);
}

#[test]
fn a_usage_error_starts_nothing() {
    let scratch = Scratch::new();
    for flags in [
        "--turn --reply",
        "--format text --get .a",
        "--format text --reply",
        "--get .a --choose .a --among a",
        "--choose .a",
        "--choose .a --among a --otherwise b",
        "--choose .a --among a --min-confidence 80",
        "--choose .a --among a,,b",
        "--get .a-b",
        "--schema missing",
        "-o missing/target",
        "-o .",
    ] {
        scratch.sh(&format!("result-validate {flags} -- touch ran")).exits(2).prints("");
        assert!(!scratch.path("ran").exists(), "{flags}");
    }
}

#[test]
fn half_a_pair_or_a_huge_number_spoils_nothing_else() {
    for odd in [r#""cut \ud83d""#, "1e999"] {
        let value = format!(r#"{{"token":"secret","list":[7],"odd":{odd}}}"#);
        validate("--get '.list[0]'", value.as_str()).prints("7\n");
        let redacted = value.replace("secret", "[redacted]") + "\n";
        validate("--redact .token", value.as_str()).prints(&redacted);
        let refused = validate("--redact .token", value + "x").exits(6);
        assert!(!refused.stderr.contains("secret"), "{}", refused.stderr);
    }
}

#[test]
fn an_arg_is_a_string_in_every_query() {
    let flags = r#"--arg label "Don't" --require '[?@.l==:label]' --get '[?@.l==:label].id'"#;
    validate(flags, r#"[{"l":"Do","id":1},{"l":"Don't","id":2}]"#).prints("2\n");
    validate("--get '[?@.l==:label]'", "[]").fails(2, "--arg label TEXT");
}

#[test]
fn a_reply_may_come_among_notifications() {
    let note = r#"{"method":"notifications/progress","params":{}}"#;
    validate("--reply", format!("{note}\n{{\"id\":1,\"result\":7}}\n{note}\n")).prints("7\n");
    validate("--reply --allow-empty", note).fails(6, "only notifications");
    validate("--reply", r#"{"id":1,"result":{"resultType":"input_required"}}"#).exits(4);
}
