//! `--turn`.

use hf_tests::Scratch;
use serde_json::json;

use crate::result_validate::validate;

fn turn(status: &str, text: &str) -> String {
    let finished = json!({"type": "turn.finished", "status": status, "text": text});
    format!("{}\n{finished}\n", json!({"type": "turn.started", "prompt": "p"}))
}

fn end(exit_code: u8) -> String {
    format!("{}\n", json!({"type": "session.finished", "exit_code": exit_code, "error": "why"}))
}

fn answer(text: &str) -> String {
    turn("completed", text) + &end(0)
}

#[test]
fn the_result_is_the_last_turns_text() {
    let events = turn("completed", "first") + &answer("last") + "{\"type\":\"later.on\"}\n";
    validate("--turn", events).exits(0).prints("last\n");
    validate("--turn", answer("```\nkept\n```\n")).prints("```\nkept\n```\n");
}

#[test]
fn a_run_that_did_not_end_well_has_its_status() {
    let good = turn("completed", "ok");
    for (events, status, cause) in [
        (good.clone(), 5, "without session.finished"),
        (good.clone() + "{\"type\":\"session.fin", 5, "line 3: not valid JSON"),
        (answer("ok") + &good, 5, "without session.finished"),
        (good.clone() + &end(4), 4, "why"),
        (turn("interrupted", "") + &answer("ok"), 1, "turn 1 was interrupted"),
        (turn("timeout", "") + &end(0), 124, "timed out"),
        (turn("splendid", "ok") + &end(0), 5, "no known outcome"),
        (good.clone() + "{\"type\":\"turn.started\"}\n" + &end(0), 5, "turn 2"),
        (good.clone() + "{\"type\":\"session.finished\"}\n", 6, "exit_code"),
        (good.clone() + "{\"torn\n" + &end(0), 6, "line 3"),
        ("plain text\n".to_owned(), 6, "line 1"),
        (end(0), 6, "no answer"),
        (answer(""), 6, "no answer"),
        (String::new(), 6, "no answer"),
    ] {
        validate("--turn", events).fails(status, cause);
    }
}

#[test]
fn json_may_be_bare_or_in_one_fence() {
    for text in [
        "{\"a\":1.0}",
        "```json\n{\"a\":1.0}\n```",
        "Here:\r\n\r\n```\r\n{\"a\":1.0}\r\n```\r\nDone.",
    ] {
        validate("--turn --format json", answer(text)).prints("{\"a\":1.0}\n");
        validate("--turn --get .a", answer(text)).prints("1.0\n");
    }
    validate("--turn --format jsonl", answer("```\n1\n2\n```")).prints("1\n2\n");
    for (text, cause) in [
        ("Sorry, no.", "the turn's answer: not valid JSON"),
        ("```\n1\n```\n```\n2\n```", "more than one"),
        ("```json\n{}", "never closed"),
    ] {
        validate("--turn --require .", answer(text)).fails(6, cause);
    }
    validate("--turn --format jsonl", answer("```\n```")).exits(6);
}

#[test]
fn the_size_limit_is_the_answers_and_not_the_streams() {
    let deltas = "{\"type\":\"text.delta\",\"message\":\"m\",\"text\":\"x\"}\n".repeat(5000);
    validate("--turn --max-size 5", deltas + &answer("short")).prints("short\n");
    validate("--turn --max-size 5", answer("longer")).fails(6, "--max-size");
}

#[test]
fn a_make_recipe_leaves_a_target_only_for_a_sound_answer() {
    let scratch = Scratch::new();
    scratch.write("schema", r#"{"required":["score"]}"#);
    scratch.write(
        "Makefile",
        "%.json: %.txt\n\tagent-pipe acp -- scripted-agent <$< | result-validate --turn --schema schema -o $@\n",
    );
    scratch.write("good.txt", r#"say {"score":3}"#);
    scratch.write("unfit.txt", "say {}");
    scratch.write("dead.txt", "say {\"score\":3}\nexit 0");
    scratch.sh("make -k good.json unfit.json dead.json").exits(2);
    scratch.sh("ls *.json; cat good.json").prints("good.json\n{\"score\":3}\n");
}

#[test]
fn as_a_command_the_agent_keeps_its_own_status() {
    let script = "result-validate --turn -- agent-pipe acp -- scripted-agent";
    Scratch::new().sh_with(script, "say hi").succeeds().prints("hi\n");
    Scratch::new().sh_with(script, "exit 0").exits(5).prints("");
}
