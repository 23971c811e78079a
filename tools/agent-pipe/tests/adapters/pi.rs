use agent_pipe::adapter::{Agent, Options};
use serde_json::{Value, json};

use crate::acp_profiles::records;
use crate::rig::{Rig, options, rules};

fn give_state(rig: &mut Rig) {
    let state = json!({"sessionId": "S", "model": {"id": "one"}});
    rig.frame(json!({"type": "response", "command": "get_state", "success": true, "data": state}));
}

fn in_turn(prompt: &str) -> Rig {
    let mut rig = Rig::new(Agent::Pi, options(), rules());
    rig.frame(json!({"type": "extension_ui_request", "id": "s", "method": "setStatus", "statusKey": "agent-pipe", "statusText": "1.10.0"}));
    give_state(&mut rig);
    rig.prompt(prompt);
    rig
}

fn ask(rig: &mut Rig, tool: &str, input: Value) {
    let title =
        format!("agent-pipe {}", json!({"toolCallId": "a", "toolName": tool, "args": input}));
    rig.frame(
        json!({"type": "extension_ui_request", "id": "q", "method": "input", "title": title}),
    );
}

fn end_message(rig: &mut Rig, text: &str, stop: &str) {
    let message = json!({"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": stop});
    rig.frame(json!({"type": "message_end", "message": message}));
}

#[test]
fn recorded_turns_end_as_they_did() {
    for (name, expected) in [
        ("plain", r#"completed - {"input_tokens":100,"output_tokens":20,"cached_tokens":40}"#),
        ("abort", "interrupted - -"),
        ("model-failure", "failed model -"),
    ] {
        let mut rig = in_turn("go");
        let received =
            records(&format!("pi/rpc-{name}")).into_iter().filter(|record| record["dir"] != "send");
        received.for_each(|record| rig.frame(record["frame"].clone()));
        assert_eq!(rig.finish().summary("turn.finished", "status reason usage"), [expected]);
    }
}

#[test]
fn without_our_extension_nothing_is_sent_where_asking_matters() {
    for ask_always in [true, false] {
        let mut rig = Rig::new(Agent::Pi, Options { ask_always, ..options() }, rules());
        rig.prompt("go");
        give_state(&mut rig);
        assert_eq!(rig.last_sent()["type"] == "prompt", !ask_always);
        assert_eq!(rig.finish().one("session.finished")["exit_code"] == 2, ask_always);
    }
}

#[test]
fn a_path_is_the_one_that_pi_will_use_or_is_unknown() {
    for (written, paths) in [
        ("@.env", json!([".env"])),
        ("file:///etc/x", Value::Null),
        ("~/x", Value::Null),
        ("a\u{a0}b", Value::Null),
    ] {
        let mut rig = in_turn("go");
        ask(&mut rig, "write", json!({"path": written}));
        assert_eq!(rig.finish().one("permission.requested")["paths"], paths, "{written}");
    }
}

#[test]
fn only_a_verdict_answers_a_dialog_with_allow() {
    let mut rig = in_turn("go");
    rig.frame(json!({"type": "extension_ui_request", "id": "x", "method": "confirm", "title": "Delete all?"}));
    assert_eq!(
        rig.last_sent(),
        &json!({"type": "extension_ui_response", "id": "x", "cancelled": true})
    );
    for decision in ["deny", "allow"] {
        ask(&mut rig, "bash", json!({"command": "make"}));
        rig.decide(decision);
        assert_eq!(rig.last_sent()["value"] == "allow", decision == "allow");
    }
}

#[test]
fn an_abort_waits_for_the_run_to_start_and_a_slash_is_only_text() {
    let mut rig = in_turn("/share");
    rig.interrupt();
    assert_eq!(rig.last_sent()["message"], " /share");
    rig.frame(json!({"type": "agent_start"}));
    assert_eq!(rig.last_sent()["type"], "abort");
}

#[test]
fn the_last_message_decides_the_turn() {
    for (stops, expected) in [
        (&["error", "stop"][..], "completed stop"),
        (&["toolUse", "error"], "failed toolUse"),
        (&["length"], "failed length"),
        (&["new"], "unknown new"),
        (&[], "failed "),
    ] {
        let mut rig = in_turn("go");
        stops.iter().for_each(|stop| end_message(&mut rig, stop, stop));
        rig.frame(json!({"type": "agent_settled"}));
        assert_eq!(rig.finish().summary("turn.finished", "status text"), [expected]);
    }
}
