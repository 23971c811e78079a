//! `rpc-pipe` on a real MCP server and on `codex app-server`, as a filter and held.

use hf_tests::{Run, Scratch};
use serde_json::json;

const MCP: &str = "--dialect mcp -- mcp-server-everything";
const CODEX: &str = "--dialect codex -- codex app-server";

#[track_caller]
fn run(scratch: &Scratch, peer: &str, script: &str, stdin: &str) -> Run {
    let run = scratch.start_with_peer(peer, script).feed(stdin.into()).finish();
    scratch.wait_until_no_process_is_left();
    run
}

fn call(tool: &str, arguments: serde_json::Value) -> String {
    format!("tools/call {}\n", json!({"name": tool, "arguments": arguments}))
}

fn turn(text: &str) -> String {
    let params = json!({"threadId": {"@get": ".t.result.thread.id"}, "input": [{"type": "text", "text": text}]});
    format!("turn/start {params}\n")
}

#[test]
#[ignore = "needs npm"]
fn mcp_lists_and_calls_tools() {
    let steps = format!("tools/list\n{}", call("get-sum", json!({"a": 2, "b": 3})));
    let replies = run(&Scratch::new(), "mcp", &format!("rpc-pipe --strict {MCP}"), &steps)
        .succeeds()
        .records();
    assert!(
        replies[0]["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == "get-sum")
    );
    assert_eq!(replies[1]["result"]["content"][0]["text"], "The sum of 2 and 3 is 5.");
}

#[test]
#[ignore = "needs npm"]
fn an_mcp_tool_error_fails_the_last_stage() {
    let script = format!("rpc-pipe {MCP} | result-validate --reply");
    run(&Scratch::new(), "mcp", &script, &call("no-such-tool", json!({})))
        .fails(1, "no-such-tool")
        .prints("");
}

#[test]
#[ignore = "needs npm"]
fn mcp_replies_out_of_order_are_put_back_in_order() {
    let scratch = Scratch::new();
    let steps = call("trigger-long-running-operation", json!({"duration": 1, "steps": 1})) + "ping";
    let printed = run(&scratch, "mcp", &format!("rpc-pipe --window 2 --trace trace {MCP}"), &steps);
    let ids = |run: Run| {
        run.succeeds().records().iter().map(|record| record["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ids(printed), [1, 2]);
    assert_eq!(ids(scratch.sh("jsonl-correlate trace")), [0, 2, 1]);
}

#[test]
#[ignore = "needs npm"]
fn an_mcp_servers_request_is_answered_by_the_hook() {
    let scratch = Scratch::new();
    let sampled = json!({"role": "assistant", "model": "hook", "content": {"type": "text", "text": "from the hook"}});
    scratch.write(
        "hook",
        format!("if grep -q sampling/; then echo '{sampled}'; else echo '{{\"roots\":[]}}'; fi"),
    );
    let steps =
        "tools/list\n".to_owned() + &call("trigger-sampling-request", json!({"prompt": "hi"}));
    let run =
        run(&scratch, "mcp", &format!("rpc-pipe --on-request 'sh hook' {MCP}"), &steps).succeeds();
    assert!(
        run.last_record()["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("from the hook")
    );
}

#[test]
#[ignore = "needs npm"]
fn a_codex_turn_is_driven_to_its_end_and_its_trace_pairs() {
    let scratch = Scratch::new();
    let steps = format!(
        "t = thread/start {}\n",
        json!({"approvalPolicy": "untrusted", "sandbox": "danger-full-access"})
    );
    let flags = r#"--trace trace --notifications --until turn/completed --on-request 'echo {\"decision\":\"accept\"}'"#;
    let run = run(
        &scratch,
        "codex",
        &format!("rpc-pipe {flags} {CODEX}"),
        &(steps + &turn("run echo once >> effects")),
    );
    assert_eq!(run.succeeds().last_record()["params"]["turn"]["status"], "completed");
    assert_eq!(scratch.read("effects"), "once\n");
    let pairs = scratch.sh("jsonl-correlate trace").succeeds().records();
    let pairs: Vec<_> = pairs
        .iter()
        .map(|pair| format!("{} {}", pair["id"], pair["method"].as_str().unwrap()))
        .collect();
    assert_eq!(
        pairs,
        [
            "0 initialize",
            "1 thread/start",
            "2 turn/start",
            "0 item/commandExecution/requestApproval"
        ]
    );
}

#[test]
#[ignore = "needs npm"]
fn one_mcp_server_answers_calls_from_several_shells() {
    let scratch = Scratch::new();
    let one = r#"rpc-pipe call m tools/call "{\"name\":\"get-sum\",\"arguments\":{\"a\":$0,\"b\":1}}" > "sum$0""#;
    let script = format!(
        "rpc-pipe open m {MCP} && for n in 1 2 3 4 5; do sh -c '{one}' $n & done; wait; rpc-pipe stop m"
    );
    run(&scratch, "mcp", &script, "").succeeds();
    for n in 1..=5 {
        let reply = scratch.records(&format!("sum{n}")).remove(0);
        assert_eq!(reply["id"], 1);
        assert_eq!(
            reply["result"]["content"][0]["text"],
            format!("The sum of {n} and 1 is {}.", n + 1)
        );
    }
}

#[test]
#[ignore = "needs npm"]
fn a_codex_thread_from_one_call_takes_its_turn_in_another() {
    let script = format!(
        r#"rpc-pipe open c {CODEX} && t=$(rpc-pipe call c thread/start </dev/null) &&
           rpc-pipe call c --argjson t "$t" --notifications --until turn/completed && rpc-pipe stop c"#
    );
    let run = run(&Scratch::new(), "codex", &script, &turn("say held")).succeeds();
    assert_eq!(run.last_record()["params"]["turn"]["items"][0]["text"], "held");
}

#[test]
#[ignore = "needs npm"]
fn a_held_claude_takes_two_prompts() {
    let script = r#"set -e
        rpc-pipe open chat --dialect none -- agent-pipe claude --persistent --log-file - --response-fifo fifo
        offset=0
        for text in 'say first' history; do
            printf '{"type":"prompt","text":"%s"}\n' "$text" | rpc-pipe write chat
            rpc-pipe watch chat --literal '"type":"turn.finished"' --offset "$offset" > found
            offset=$(result-validate --get .next < found)
            result-validate --get .line < found | result-validate --get .text
        done
        rpc-pipe stop chat"#;
    run(&Scratch::new(), "claude", script, "").succeeds().prints("first\n2\n");
}

#[test]
#[ignore = "needs npm"]
fn the_smoke_test_recipe_passes_a_real_server_and_fails_a_missing_tool() {
    let smoke = |tool: &str| {
        let script = format!(
            r#"sh "$REPO/docs/recipes/mcp-smoke.sh" {tool} '{{"message":"hi"}}' mcp-server-everything"#
        );
        run(&Scratch::new(), "mcp", &script, "")
    };
    smoke("echo").succeeds().prints("echo works\n");
    smoke("ecko").fails(1, "selects nothing");
}
