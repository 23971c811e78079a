use agent_pipe::adapter::{Agent, Options};
use serde_json::{Value, json};

use crate::recordings::played;
use crate::rig::{Rig, options, rules};

/// Answers the last control request of this subtype.
pub fn answer(rig: &mut Rig, subtype: &str, response: Value) {
    let request = rig.sent().into_iter().rfind(|frame| frame["request"]["subtype"] == subtype);
    let id = &request.unwrap()["request_id"];
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    rig.frame(json!({"type": "control_response", "response": response}));
}

fn ready(options: Options) -> Rig {
    let mut rig = Rig::new(Agent::Claude, options, rules());
    answer(&mut rig, "initialize", json!({}));
    rig
}

fn uuids(rig: &Rig) -> Vec<Value> {
    rig.sent().iter().filter_map(|frame| frame.get("uuid").cloned()).collect()
}

fn result(text: &str, cost: f64) -> Value {
    json!({"type": "result", "subtype": "success", "is_error": false, "result": text, "total_cost_usd": cost})
}

#[test]
fn the_session_starts_before_any_prompt_under_the_id_that_claude_was_given() {
    let rig = ready(options());
    let naming = format!("--session-id={}", rig.events[0]["session"].as_str().unwrap());
    assert!(rig.launches()[0].arguments.contains(&naming));
}

#[test]
fn prompts_go_one_at_a_time_and_each_has_a_fresh_uuid() {
    let mut rig = ready(options());
    rig.prompt("same");
    rig.prompt("same");
    assert_eq!(uuids(&rig).len(), 1);
    rig.frame(result("one", 0.0));
    let mut other_run = ready(options());
    other_run.prompt("same");
    let all: std::collections::HashSet<_> =
        [uuids(&rig), uuids(&other_run)].concat().into_iter().collect();
    assert_eq!(all.len(), 3);
}

#[test]
fn a_background_tasks_turn_answers_no_prompt() {
    let mut rig = ready(options());
    rig.prompt("go");
    let uuid = uuids(&rig).remove(0);
    rig.frame(json!({"type": "command_lifecycle", "command_uuid": uuid, "state": "queued"}));
    let content = json!([{"type": "text", "text": "the task is done"}]);
    rig.frame(json!({"type": "assistant", "message": {"id": "m", "content": content}}));
    let mut foreign = result("the task is done", 0.0);
    foreign["origin"] = json!({"kind": "task-notification"});
    rig.frame(foreign);
    rig.frame(json!({"type": "command_lifecycle", "command_uuid": uuid, "state": "started"}));
    rig.frame(result("ours", 0.0));
    let events = rig.finish();
    assert_eq!(events.summary("text.delta", "text"), ["ours"]);
    assert_eq!(events.summary("turn.finished", "status text"), ["completed ours"]);
}

#[test]
fn text_that_arrives_three_times_is_written_once() {
    assert_eq!(played("claude/plain").summary("text.delta", "text").concat(), "hello there");
}

#[test]
fn void_deltas_are_abandoned() {
    for name in ["claude/stream-cut-retried", "claude/stream-error-fallback"] {
        let messages = played(name).summary("message.finished", "status text");
        assert_eq!(messages, ["abandoned partial ", "complete whole answer"]);
    }
}

#[test]
fn cost_is_for_the_turn_alone_even_after_a_resume() {
    let mut rig = ready(Options { resume: Some("S".into()), ..options() });
    answer(&mut rig, "get_usage", json!({"session": {"total_cost_usd": 0.1}}));
    for total in [0.3, 0.7] {
        rig.prompt("go");
        rig.frame(result("done", total));
    }
    assert_eq!(
        rig.finish().summary("turn.finished", "usage"),
        [r#"{"cost_usd":0.2}"#, r#"{"cost_usd":0.4}"#]
    );

    let mut untold = ready(Options { resume: Some("S".into()), ..options() });
    untold.prompt("go");
    untold.frame(result("done", 0.3));
    assert!(untold.finish().one("turn.finished")["usage"]["cost_usd"].is_null());
}

#[test]
fn a_prompt_that_is_cancelled_in_the_queue_ends_without_a_result() {
    let mut rig = ready(options());
    rig.prompt("go");
    rig.interrupt();
    assert_eq!(rig.last_sent()["request"]["cancel_queued"], true);
    let cancelled = json!({"cancelled": uuids(&rig)});
    answer(&mut rig, "interrupt", cancelled);
    assert_eq!(rig.finish().summary("turn.finished", "status"), ["interrupted"]);
}

#[test]
fn the_end_of_our_input_does_not_end_claudes_while_it_waits_for_a_verdict() {
    let mut rig = ready(options());
    rig.prompt("go");
    rig.session.end_input();
    let request = json!({"subtype": "can_use_tool", "tool_name": "Glob", "tool_use_id": "t", "input": {"pattern": "../*"}});
    rig.frame(json!({"type": "control_request", "request_id": "r", "request": request}));
    assert!(!rig.session.is_over());
    rig.decide("allow");
    assert_eq!(rig.last_sent()["response"]["response"]["behavior"], "allow");
    assert_eq!(rig.finish().one("permission.requested")["paths"], json!([".", "./../*"]));
}

#[test]
fn an_unknown_session_says_what_to_do() {
    let error =
        played("claude/resume-unknown").summary("session.finished", "exit_code error").remove(0);
    assert!(
        error.starts_with("1 cannot resume") && error.ends_with("leave out --resume"),
        "{error}"
    );
}
