use hf_tests::Scratch;
use serde_json::json;

use crate::agent_pipe::run;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let schema = json!({"required": ["n"], "properties": {"n": {"type": "integer"}}});
    scratch.write("schema", schema.to_string());
    scratch
}

#[test]
fn an_answer_that_fits_is_the_output_with_every_digit() {
    let value = r#"{"n":18446744073709551617}"#;
    let run = run(&scratch(), "--schema schema", r#"say { "n": 18446744073709551617 }"#).succeeds();
    assert!(run.events().notices("--schema is emulated"));
    assert_eq!(run.events().one("turn.finished")["text"], value);
    assert!(run.stdout.contains(&format!(r#""output":{value}"#)), "{}", run.stdout);
}

#[test]
fn a_misfit_is_put_back_with_its_cause_and_nothing_is_repeated() {
    let scratch = scratch();
    let prompt =
        "run echo once >>effects\nsay {\"n\":\"seven\"}\nnext say no JSON\nnext say {\"n\":7}";
    let events = run(&scratch, "--schema schema --skip-permissions --trace trace", prompt)
        .succeeds()
        .events();
    let turn = events.one("turn.finished");
    assert_eq!((&turn["output"], &turn["usage"]["input_tokens"]), (&json!({"n": 7}), &json!(30)));
    assert_eq!(scratch.read("effects"), "once\n");
    let trace = scratch.read("trace");
    let sent: Vec<&str> = trace.lines().filter(|line| line.contains("session/prompt")).collect();
    assert_eq!(sent.len(), 3);
    assert!(
        sent[0].contains("required") && sent[1].contains("at /n") && !sent[1].contains("effects"),
        "{sent:?}"
    );
}

#[test]
fn when_the_retries_are_spent_the_turn_fails() {
    for (flags, answers) in [("", 3), ("--schema-retries 0", 1)] {
        let run = run(&scratch(), &format!("--schema schema {flags}"), "say {}");
        let events = run.fails(1, "does not fit the schema").events();
        assert_eq!(events.summary("turn.finished", "status reason output"), ["failed schema -"]);
        assert_eq!(events.of("message.finished").len(), answers);
    }
}

#[test]
fn a_failed_turn_is_not_put_back_and_its_text_is_no_output() {
    let run =
        run(&scratch(), "--schema schema", "say {\"n\":1}\nfail").fails(1, "scripted failure");
    assert_eq!(run.events().summary("turn.finished", "status output"), ["failed -"]);
}

#[test]
fn print_shows_only_the_value_that_fits() {
    let prompt = "say {}\nnext say {\"n\":1}";
    run(&scratch(), "--schema schema -p go", prompt).exits(0).prints("{\"n\":1}\n");
    run(&scratch(), "--schema schema -p go", "say {}").exits(1).prints("");
}
