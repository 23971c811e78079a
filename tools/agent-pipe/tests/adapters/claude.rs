use agent_pipe::adapter::{Agent, Options, ProcessOrder};
use agent_pipe::session::RunRules;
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

fn said(content: Value) -> Value {
    json!({"type": "assistant", "message": {"id": "m", "content": content}})
}

#[test]
fn ids_and_input_go_back_with_every_digit() {
    let mut rig = ready(options());
    rig.prompt("go");
    let input = r#"{"n":12345678901234567890123.10}"#;
    let request = format!(
        r#"{{"subtype":"can_use_tool","tool_name":"T","tool_use_id":"t","input":{input}}}"#
    );
    rig.line(
        format!(r#"{{"type":"control_request","request_id":1.0,"request":{request}}}"#).as_bytes(),
    );
    rig.decide("allow");
    let Some(ProcessOrder::Send(answer)) = rig.orders.last() else { panic!("{:?}", rig.orders) };
    let answer = answer.to_string();
    assert!(answer.contains(r#""request_id":1.0"#) && answer.contains(input), "{answer}");
}

#[test]
fn a_verdict_at_the_hook_covers_one_request_for_the_same_call() {
    for (decision, path, asks) in
        [("allow", "/workspace/a", 1), ("allow", "/workspace/b", 2), ("deny", "/workspace/a", 2)]
    {
        let mut rig = ready(options());
        rig.prompt("go");
        let input =
            json!({"cwd": "/workspace", "tool_name": "Read", "tool_input": {"file_path": "a"}});
        let request = json!({"subtype": "hook_callback", "tool_use_id": "t", "input": input});
        rig.frame(json!({"type": "control_request", "request_id": "h", "request": request}));
        rig.decide(decision);
        let request = json!({"subtype": "can_use_tool", "tool_use_id": "t", "tool_name": "Read", "input": {"file_path": path}});
        rig.frame(json!({"type": "control_request", "request_id": "c", "request": request}));
        assert_eq!(rig.last_sent()["response"]["response"]["behavior"] == "allow", asks == 1);
        assert_eq!(rig.finish().of("permission.requested").len(), asks, "{decision} {path}");
    }
}

#[test]
fn a_result_that_cannot_be_read_ends_the_run_at_once() {
    let mut rig = ready(options());
    rig.prompt("go");
    rig.frame(json!({"type": "result", "subtype": "success", "is_error": "no", "result": "fine"}));
    assert!(rig.session.is_over());
    assert_eq!(rig.finish().one("session.finished")["exit_code"], 5);
}

#[test]
fn unknown_content_a_new_model_and_late_text_are_told() {
    let mut rig = ready(options());
    rig.prompt("go");
    for model in ["one", "two"] {
        rig.frame(json!({"type": "system", "subtype": "init", "model": model}));
    }
    rig.frame(said(json!([{"type": "hologram"}, {"type": "text", "text": "done"}])));
    rig.frame(result("done", 0.0));
    rig.frame(said(json!([{"type": "text", "text": "one more thing"}])));
    let events = rig.finish();
    assert!(
        events.notices("\"hologram\"")
            && events.notices("now two")
            && events.notices("one more thing")
    );
    assert_eq!(events.one("session.finished")["exit_code"], 5);
}

#[test]
fn an_answer_that_stays_cut_fails() {
    let mut rig = ready(options());
    rig.prompt("go");
    let mut cut = said(json!([{"type": "text", "text": "half"}]));
    cut["message"]["stop_reason"] = json!("max_tokens");
    rig.frame(cut);
    rig.frame(result("half", 0.0));
    assert_eq!(rig.finish().summary("turn.finished", "status reason"), ["failed model"]);
}

#[test]
fn a_plans_rate_limit_says_when_it_lifts() {
    for (seconds, retry_at) in [(4_102_444_800, "2100-01-01T00:00:00Z"), (u64::MAX, "-")] {
        let mut rig = ready(options());
        rig.prompt("go");
        let limit = json!({"status": "rejected", "resetsAt": seconds});
        rig.frame(json!({"type": "rate_limit_event", "rate_limit_info": limit}));
        rig.frame(json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429}));
        let ends = rig.finish().summary("turn.finished", "reason retry_at");
        assert_eq!(ends, [format!("rate_limit {retry_at}")]);
    }
}

#[test]
fn compaction_is_not_idleness() {
    for (status, end) in [("compacting", "completed"), ("requesting", "timeout")] {
        let rules = RunRules { idle_timeout: "5s".parse().unwrap(), ..rules() };
        let mut rig = Rig::new(Agent::Claude, options(), rules);
        answer(&mut rig, "initialize", json!({}));
        rig.prompt("go");
        rig.frame(json!({"type": "system", "subtype": "status", "status": status}));
        rig.wait(6);
        rig.frame(result("done", 0.0));
        assert_eq!(rig.finish().one("turn.finished")["status"], end);
    }
}
