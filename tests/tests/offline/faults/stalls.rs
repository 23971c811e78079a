//! A time limit binds although the next stage has stopped reading.

use hf_tests::{Scratch, wait_until};
use serde_json::json;

#[test]
fn every_time_limit_binds_behind_a_stalled_reader() {
    let scratch = Scratch::new();
    let long = "x".repeat(200_000);
    scratch.write("result", json!({"content": [{"type": "text", "text": long}]}).to_string());
    scratch.write("observation", json!({"observationId": "o", "text": long}).to_string() + "\n");
    scratch.write("reply", json!({"id": 1, "result": long}).to_string() + "\n");
    scratch.write("steps", r#"big {"bytes":200000}"#);
    let agent = "agent-pipe acp -- scripted-agent";
    scratch
        .sh(&format!(
            "agent-session start a -- {agent}; rpc-pipe open s --dialect none -- cat reply"
        ))
        .succeeds();
    let tools = [
        "mcp-call --deadline 2s echo text@result -- scripted-mcp",
        "rpc-pipe --deadline 2s -- scripted-server <steps",
        "rpc-pipe watch s --literal result --timeout 2s",
        "result-validate --timeout 2s <result",
        "jsonl-correlate --timeout 2s --id 1 reply",
        "guard-check --wait 2s --require .text --exec -- cat observation",
        "agent-session send a --timeout 2s 'big 200000'",
        "agent-pipe acp -n --deadline 2s --prompt 'big 200000' -- scripted-agent",
    ];
    let start =
        |(n, tool)| scratch.start(&format!("{{ {tool}; echo $? >{n}.status; }} | sleep 600"));
    let _running: Vec<_> = tools.iter().enumerate().map(start).collect();
    for (n, tool) in tools.iter().enumerate() {
        wait_until(tool, || !scratch.read(&format!("{n}.status")).is_empty());
        assert_eq!(scratch.read(&format!("{n}.status")), "124\n", "{tool}");
    }
}
