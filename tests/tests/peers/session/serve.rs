//! `serve`, under the protocol's own SDK and under acpx.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::session::{alone, on};

/// acpx brings the SDK with it.
const FIND_SDK: &str =
    r#"export SDK="$(dirname "$(command -v acpx)")/../@agentclientprotocol/sdk""#;

/// The definition in the SDK's schema that a frame's body must fit, and that body.
fn definition(frame: &Value) -> (&'static str, &Value) {
    let result = &frame["result"];
    match frame["method"].as_str() {
        Some("session/update") => ("SessionNotification", &frame["params"]),
        Some("session/request_permission") => ("RequestPermissionRequest", &frame["params"]),
        Some("$/cancel_request") => ("CancelRequestNotification", &frame["params"]),
        Some(other) => panic!("an unknown method: {other}"),
        None if frame.get("error").is_some() => ("Error", &frame["error"]),
        None if result.get("protocolVersion").is_some() => ("InitializeResponse", result),
        None if result.get("sessionId").is_some() => ("NewSessionResponse", result),
        None if *result == json!({}) => ("CloseSessionResponse", result),
        None => ("PromptResponse", result),
    }
}

/// The whole schema accepts any extension method, so each body is also held to its own part.
fn check_against_schema(scratch: &Scratch) {
    let schema: Value = serde_json::from_str(&scratch.read("schema.json")).unwrap();
    let whole = jsonschema::validator_for(&schema).unwrap();
    let mut parts = std::collections::BTreeMap::new();
    for frame in scratch.records("frames.jsonl") {
        let (name, body) = definition(&frame);
        let part = parts.entry(name).or_insert_with(|| {
            jsonschema::validator_for(
                &json!({"$defs": schema["$defs"], "$ref": format!("#/$defs/{name}")}),
            )
            .unwrap()
        });
        assert!(whole.is_valid(&frame) && part.is_valid(body), "{name}: {frame}");
    }
    assert!(parts.len() >= 7, "{:?}", parts.keys());
}

on!(the_sdk_is_served: codex claude);
fn the_sdk_is_served(scratch: &Scratch, agent: &str) {
    let script = format!(
        r#"{FIND_SDK}; cp "$SDK"/schema/schema.json .
        node "$REPO"/tests/tests/peers/session/sdk-client.mjs agent-session serve -- agent-pipe {agent}"#
    );
    let run = scratch.start_with_peer(&format!("acpx+{agent}"), &script).finish().exits(0);
    let steps = run.records();
    let outcomes: Vec<_> = steps.iter().map(|step| &step["outcome"]).collect();
    assert_eq!(
        outcomes,
        ["end_turn", "end_turn", "end_turn", "end_turn", "cancelled", "error -32603"],
        "{run:?}"
    );
    assert_eq!(steps[0]["said"], "done");
    assert!(!run.stderr.contains("Error handling"), "{}", run.stderr);
    assert_eq!(
        ["one/allowed", "two/refused", "one/cancelled"].map(|file| scratch.path(file).exists()),
        [true, false, false]
    );
    assert!(scratch.read("model.log").contains("iVBORw0KGgo"), "the image reached the model");
    assert!(scratch.read("frames.jsonl").contains("agent_thought_chunk"));
    check_against_schema(scratch);
    scratch.wait_until_no_process_is_left();
}

#[test]
#[ignore = "needs acpx"]
fn acpx_is_served_and_its_approve_all_lifts_no_deny() {
    alone(|scratch| {
        scratch.write("policy.toml", "deny = ['run:touch denied']");
        let script = r#"set -e
            acpx() { command acpx --agent 'agent-session serve --policy policy.toml -- agent-pipe acp -- scripted-agent' --format quiet "$@"; }
            acpx --approve-all exec 'run touch denied
run touch approved
say first'
            acpx --deny-all exec 'run touch refused' >/dev/null 2>&1 || :
            acpx exec fail >/dev/null 2>&1 || echo failed
            acpx sessions new --name held >/dev/null
            acpx prompt -s held history
            acpx prompt -s held history
            acpx sessions close held >/dev/null"#;
        scratch.start_with_peer("acpx", script).finish().exits(0).prints("first\nfailed\n1\n2\n");
        assert_eq!(
            ["denied", "approved", "refused"].map(|file| scratch.path(file).exists()),
            [false, true, false]
        );
        scratch.wait_until_no_process_is_left();
    });
}

on!(the_round_trip_keeps_a_real_agents_calls: codex);
fn the_round_trip_keeps_a_real_agents_calls(scratch: &Scratch, agent: &str) {
    let script = format!(
        r#"printf '{{"type":"prompt","text":"run %s"}}\n' 'echo hi >made' 'sh made' |
        fifo-verdict --preset edit -- agent-pipe acp --persistent -- agent-session serve -- agent-pipe {agent}"#
    );
    let events = scratch.start_with_peer(agent, &script).finish().exits(0).events();
    assert_eq!(events.summary("permission.requested", "command"), ["echo hi >made", "sh made"]);
    assert_eq!(events.summary("tool.finished", "status"), ["ok", "denied"]);
    assert_eq!(events.summary("turn.finished", "status"), ["completed"; 2]);
}
