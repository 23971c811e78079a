//! What the session does above every adapter, where only exact timing or a recording shows it.

use std::time::Duration;

use agent_pipe::adapter::{Agent, Options};
use agent_pipe::session::{Budget, RunRules};
use hf_base::flags::TimeLimit;
use serde_json::{Value, json};

use crate::rig::{Rig, options, rules};

/// A plain ACP agent, in its first turn.
fn working(rules: RunRules) -> Rig {
    let mut rig = Rig::new(Agent::Acp, options(), rules);
    rig.reply("initialize", json!({"protocolVersion": 1}));
    rig.reply("session/new", json!({"sessionId": "S"}));
    rig.prompt("go");
    rig
}

fn update(rig: &mut Rig, update: Value) {
    rig.notify("session/update", json!({"sessionId": "S", "update": update}));
}

fn command(status: &str) -> Value {
    json!({
        "sessionUpdate": "tool_call", "toolCallId": "t", "kind": "execute", "status": status,
        "rawInput": {"command": "ls"},
    })
}

fn request(call: &Value) -> String {
    let options = json!([{"optionId": "yes", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]);
    let params = json!({"sessionId": "S", "toolCall": call, "options": options});
    json!({"id": 0, "method": "session/request_permission", "params": params}).to_string()
}

#[test]
fn a_call_that_runs_before_its_verdict_or_against_it_is_unasked() {
    for (verdict, status, expected) in [
        (None, "completed", "ok false"),
        (Some("deny"), "completed", "ok false"),
        (Some("deny"), "failed", "denied -"),
        (Some("allow"), "failed", "error -"),
    ] {
        let mut rig = working(rules());
        rig.line(request(&command("pending")).as_bytes());
        verdict.iter().for_each(|verdict| rig.decide(verdict));
        update(
            &mut rig,
            json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": status}),
        );
        assert_eq!(rig.finish().summary("tool.finished", "status asked"), [expected]);
    }
}

#[test]
fn a_call_that_is_left_running_is_unasked_unless_the_turn_was_cut_short() {
    for (reason, asked) in [("end_turn", "false"), ("cancelled", "-")] {
        let mut rig = working(rules());
        update(&mut rig, command("in_progress"));
        rig.reply("session/prompt", json!({"stopReason": reason}));
        assert_eq!(rig.finish().summary("tool.finished", "asked"), [asked]);
    }
}

#[test]
fn an_interrupt_does_not_get_a_run_past_the_gate() {
    let mut rig = working(RunRules { awaits_judgement: true, ..rules() });
    update(&mut rig, command("completed"));
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    rig.interrupt();
    rig.prompt("more");
    rig.session.end_input();
    rig.wait(60);
    assert!(!rig.session.is_over() && rig.requests("session/prompt").len() == 1);
    rig.session.verdict_line(br#"{"type":"stop"}"#);
    assert_eq!(rig.finish().one("session.finished")["exit_code"], 4);
}

#[test]
fn waiting_for_a_judgement_is_not_idleness() {
    let idle_timeout = TimeLimit(Some(Duration::from_secs(1)));
    let mut rig = working(RunRules { awaits_judgement: true, idle_timeout, ..rules() });
    update(&mut rig, command("completed"));
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    rig.wait(60);
    let id = &rig.events.iter().find(|event| event["asked"] == false).unwrap()["id"];
    rig.session.verdict_line(json!({"id": id, "decision": "allow"}).to_string().as_bytes());
    assert_eq!(rig.finish().one("turn.finished")["status"], "completed");
}

#[test]
fn a_request_that_had_to_be_altered_is_never_allowed() {
    let mut rig = working(rules());
    let mut line = request(&command("pending")).replace("ls", "ls ?").into_bytes();
    line.iter_mut().filter(|byte| **byte == b'?').for_each(|byte| *byte = 0xff);
    rig.line(&line);
    rig.decide("allow");
    assert_eq!(rig.finish().summary("permission.resolved", "decision by"), ["deny default"]);
}

#[test]
fn ids_and_input_keep_every_digit() {
    const HUGE: &str = "18446744073709551617";
    let mut rig = working(rules());
    let line = request(&command("pending")).replace(r#""id":0"#, &format!(r#""id":{HUGE}"#));
    rig.session.agent_line(line.replace(r#""ls""#, &format!(r#""ls","n":{HUGE}"#)).as_bytes());
    let actions: Vec<_> = std::iter::from_fn(|| rig.session.next_action()).collect();
    assert_eq!(format!("{actions:?}").matches(HUGE).count(), 2, "{actions:?}");
    rig.interrupt();
    assert!(format!("{:?}", rig.orders).contains(HUGE), "{:?}", rig.orders);
}

#[test]
fn a_budget_that_is_reached_within_a_turn_interrupts_it() {
    let budget = Budget { max_steps: Some(0), ..Budget::default() };
    let mut rig = working(RunRules { budget, ..rules() });
    rig.line(request(&command("pending")).as_bytes());
    assert_eq!(rig.requests("session/cancel").len(), 1);
    // Even if the agent then says that all went well.
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    let events = rig.finish();
    assert_eq!(events.one("permission.resolved")["decision"], "withdrawn");
    assert_eq!(events.summary("turn.finished", "status reason"), ["failed max_steps"]);
}

#[test]
fn an_agent_may_leave_while_its_last_turn_waits_for_the_gate() {
    for (has_more, status) in [(false, 0), (true, 1)] {
        let mut rig = working(RunRules { awaits_judgement: true, ..rules() });
        update(&mut rig, command("completed"));
        rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
        if has_more {
            rig.prompt("more");
        }
        rig.session.end_input();
        rig.exit(0, "");
        let id = &rig.events.iter().find(|event| event["asked"] == false).unwrap()["id"];
        rig.session.verdict_line(json!({"id": id, "decision": "allow"}).to_string().as_bytes());
        let events = rig.finish();
        assert_eq!(events.of("turn.finished")[0]["status"], "completed");
        assert_eq!(events.one("session.finished")["exit_code"], status);
    }
}

#[test]
fn a_schema_that_refers_to_another_file_is_not_given_natively() {
    let schema = json!({"type": "object", "properties": {"a": {"$ref": "other.json"}}});
    let rig =
        Rig::new(Agent::Claude, Options { schema: Some(schema.into()), ..options() }, rules());
    assert!(!format!("{:?}", rig.orders).contains("other.json"));
    assert!(rig.finish().notices("--schema is emulated"));
}
