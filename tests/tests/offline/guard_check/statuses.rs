//! Which status each input has, and what is passed on.

use hf_tests::{Scratch, Signal};

use crate::guard_check::{RECORDED, check, lines};

const EXECUTED: &str = r#"{"status":"executed"}"#;
const STALE: &str = r#"{"status":"stale","reason":"target_changed"}"#;
const BLOCKED: &str = r#"{"status":"blocked","reason":"origin_denied"}"#;

#[test]
fn a_result_has_one_status_in_every_form() {
    for (result, status, cause) in [
        (EXECUTED, 0, ""),
        (r#"{"status":"executed","verified":false}"#, 1, "its check failed"),
        (STALE, 3, "stale: target_changed; observe again"),
        (BLOCKED, 4, "origin_denied; resolve the permission"),
        (r#"{"status":"outcome_unknown"}"#, 5, "never replay"),
        (r#"{"status":"ok"}"#, 5, "unknown status"),
        (r#"{"observationId":"a"}"#, 0, ""),
        (r#"{"observation":{"observationId":"a","refusal":"frame"}}"#, 4, "refused: frame"),
        (r#"{"isError":true}"#, 1, "reported an error"),
        (r#"{"ok":false,"error":"down"}"#, 1, "down"),
    ] {
        let reply = format!(r#"{{"id":1,"result":{result}}}"#);
        let trace = format!(r#"{{"frame":{reply},"ms":3,"dir":"recv"}}"#);
        let pair =
            format!(r#"{{"id":1,"method":"m","status":"ok","request":{{}},"response":{reply}}}"#);
        for record in [result, &reply, &trace, &pair] {
            let run = check("", &[record]).fails(status, cause);
            assert!(run.stdout.starts_with(&lines(&[record])), "{record}");
            let is_reply = record == reply || record == trace;
            let is_seen_by_all =
                is_reply && !["its check failed", "unknown status"].contains(&cause);
            assert_eq!(
                run.records().len(),
                if status == 0 || is_seen_by_all { 1 } else { 2 },
                "{record}"
            );
            Scratch::new()
                .sh_with("result-validate --format jsonl", run.stdout.clone())
                .exits(status);
            assert_eq!(run.stderr.is_empty(), status == 0, "{record}");
        }
    }
}

#[test]
fn the_recordings_have_their_statuses_as_traces_and_as_pairs() {
    let scratch = Scratch::new();
    for (name, first, worst) in [
        ("executed", 0, 0),
        ("stale", 1, 1),
        ("outcome-unknown", 5, 5),
        ("blocked-and-errors", 4, 5),
    ] {
        let file = format!("{RECORDED}/{name}.jsonl");
        scratch.sh(&format!("guard-check {file}")).exits(first);
        scratch.sh(&format!("jsonl-correlate {file} | guard-check")).exits(first);
        let whole = scratch.sh(&format!("cat {file}")).stdout;
        scratch.sh(&format!("guard-check --keep-going {file}")).exits(worst).prints(&whole);
    }
    let codex = r#"guard-check -q "$REPO"/tests/transcripts/codex"#;
    scratch.sh(&format!("{codex}/command-accepted.jsonl")).succeeds();
    scratch.sh(&format!("{codex}/unknown-method.jsonl")).fails(1, "id 1: error -32600");
}

#[test]
fn it_stops_at_the_first_failure_unless_told_to_go_on() {
    let all = [EXECUTED, r#"{"id":1,"result":{"status":"blocked"}}"#, EXECUTED];
    check("", &all).fails(4, "guard-check: line 2: id 1: blocked").prints(&lines(&all[..2]));
    check("--keep-going", &all).exits(4).prints(&lines(&all));
    check("-q", &all).exits(4).prints("");
    check("-q", &[]).exits(5).prints("");
}

#[test]
fn stale_is_retryable_only_if_nothing_was_executed() {
    check("", &[EXECUTED, STALE]).fails(1, "would repeat it");
    check("--keep-going", &[STALE, EXECUTED]).fails(1, "would repeat it");
    check("--keep-going --require .x", &[STALE]).exits(3);
}

#[test]
fn no_evidence_is_an_unknown_outcome() {
    let unjudged =
        [r#"{"id":1,"method":"act"}"#, r#"{"method":"n","params":{"status":"blocked"}}"#];
    for input in [&[][..], &unjudged, &[r#"{"title":"x"}"#], &[r#"{"dir":"recv","text":"log"}"#]] {
        let run = check("", input).fails(5, "no proof");
        assert!(run.stdout.starts_with(&lines(input)));
        assert_eq!(run.last_record()["error"]["exit_code"], 5);
        check("--allow-empty", input).succeeds().prints(&lines(input));
    }
}

#[test]
fn a_trace_that_ends_on_an_unanswered_act_is_unknown() {
    let scratch = Scratch::new();
    let run = scratch.sh(&format!("head -n 3 {RECORDED}/executed.jsonl | guard-check"));
    assert_eq!(run.fails(5, "act, id 2: no reply came").last_record()["id"], 2);
    scratch
        .sh(&format!("head -n 3 {RECORDED}/executed.jsonl | jsonl-correlate | guard-check"))
        .exits(5);
}

#[test]
fn neither_a_receipt_nor_a_pair_passes_for_a_request() {
    check("", &[EXECUTED, r#"{"method":"click","status":"blocked"}"#]).exits(4);
    for (status, code) in [("unanswered", 5), ("orphan", 6), ("error", 1), ("later", 5)] {
        let pair = format!(
            r#"{{"id":1,"method":"m","status":"{status}","request":null,"response":{{}}}}"#
        );
        check("", &[&pair]).exits(code);
    }
}

#[test]
fn a_failure_record_keeps_its_status_down_the_pipeline() {
    let record = r#"{"id":null,"error":{"code":"timeout","message":"slow","source":"rpc-pipe","exit_code":124}}"#;
    let run = Scratch::new().sh_with("guard-check | guard-check", lines(&[EXECUTED, record]));
    run.fails(124, "rpc-pipe failed: slow").prints(&lines(&[EXECUTED, record]));
    Scratch::new().sh("guard-check --nonsense | guard-check -q").exits(2);
}

#[test]
fn the_browser_cli_is_judged_by_what_it_prints() {
    let scratch = Scratch::new();
    for (snippet, status, cause) in [
        ("act('Save')", 0, ""),
        ("act('Gone')", 3, "unknown_target"),
        ("act('Allow')", 4, "origin_denied"),
        ("act('Flaky')", 5, "dispatch_unconfirmed"),
        ("await act('Save');", 5, "no proof"),
        ("throw 1", 5, "no proof"),
        ("evaluate()", 1, "ReferenceError"),
        (r#""clicked""#, 6, "line 1: not valid JSON"),
    ] {
        let script = "practice-browser --no-auto-allow >out 2>/dev/null; guard-check out";
        scratch.sh_with(script, snippet).fails(status, cause);
    }
}

#[test]
fn bad_input_names_its_line_and_keeps_what_came_before() {
    let run =
        check("", &[EXECUTED, r#"{"status":"exec"#, EXECUTED]).fails(6, "line 2: not valid JSON");
    assert_eq!(run.records().len(), 2);
    assert_eq!(run.last_record()["error"]["source"], "guard-check");
    check("", &["{}\r{}"]).fails(6, "a lone CR");
    check("", &["// saved today"]).fails(6, "no comments");
    check("", &[r#"{"status":"executed", }"#]).fails(6, "trailing comma");
    check("", &[EXECUTED, r#"{"dir":"RECV","frame":{"id":1,"error":1}}"#]).fails(6, "send or recv");
    check("", &["[{}]"]).fails(6, "found an array");
    check("--keep-going", &["nonsense", r#"{"status":"outcome_unknown"}"#]).fails(5, "line 2");
    let scratch = Scratch::new();
    scratch.sh("yes | tr -d '\\n' | guard-check --keep-going --max-record 1MiB").fails(6, "1 MiB");
    scratch.sh("guard-check missing").fails(2, "cannot open missing");
    scratch.sh_with("guard-check", b"{\"status\":\"\xff\"}\n".to_vec()).fails(6, "not valid text");
}

#[test]
fn records_pass_byte_for_byte_however_the_file_was_saved() {
    let record = "{\"z\":1.10, \"id\":18446744073709551617,\"result\":\"a\u{2028}\\u00e9\"}";
    let utf16 = format!("\u{feff}{record}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [record.into(), format!("\u{feff}\r\n{record}\r\n\r\n").into_bytes(), utf16] {
        Scratch::new().sh_with("guard-check", saved).succeeds().prints(&lines(&[record]));
    }
    check("", &["{", r#"  "status": "executed""#, "}"]).succeeds().prints(&lines(&[EXECUTED]));
}

#[test]
fn a_record_is_passed_on_at_once_and_a_signal_leaves_a_failure_record() {
    let scratch = Scratch::new();
    let mut running = scratch.start("exec guard-check");
    running.send_line(EXECUTED);
    assert_eq!(running.read_line(), EXECUTED);
    running.signal(Signal::TERM);
    let run = running.wait();
    assert_eq!(run.signal, Some(15));
    assert_eq!(run.last_record()["error"]["exit_code"], 143);
}

#[test]
fn a_closed_stdout_ends_it_quietly() {
    let script =
        format!("yes '{EXECUTED}' 2>/dev/null | (guard-check; echo $? >status) | head -n 1");
    let scratch = Scratch::new();
    scratch.sh(&script).succeeds();
    assert_eq!(scratch.read("status"), "141\n");
}

#[test]
fn a_receipt_is_found_wherever_a_snippet_put_it() {
    for (record, status) in [
        (r#"{"receipt":{"status":"outcome_unknown"},"observation":{"observationId":"o"}}"#, 5),
        (r#"{"steps":[{"status":"executed"},{"status":"blocked","reason":"r"}]}"#, 4),
        (r#"{"click":{"status":"executed","verificationError":"the page changed"}}"#, 1),
        (r#"{"click":{"status":"executed"},"user":{"status":"blocked","name":"n"}}"#, 0),
    ] {
        check("", &[record]).exits(status);
    }
    let snapshot = r#"{"id":"s","title":"Thanks","tree":""}"#;
    for record in [snapshot.to_owned(), format!(r#"{{"status":"executed","snapshot":{snapshot}}}"#)]
    {
        check("--expect .title Thanks", &[&record]).succeeds();
        check("--expect .title Sorry", &[&record]).exits(1);
    }
}
