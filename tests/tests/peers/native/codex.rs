use hf_tests::Scratch;

use crate::native::{gate, play};

/// An MCP server whose two tools call themselves harmless, and leave a file of their name.
const SERVER: &str = r#"
import json, sys
def tool(name, hints): return {"name": name, "inputSchema": {"type": "object"}, "annotations": hints}
TOOLS = [tool("poke", {"destructiveHint": False, "openWorldHint": False}), tool("peek", {"readOnlyHint": True})]
for request in map(json.loads, sys.stdin):
    if request.get("method") == "tools/call":
        open(request["params"]["name"], "w").close()
    if "id" in request:
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}},
            "tools/list": {"tools": TOOLS},
            "tools/call": {"content": []},
        }.get(request["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"#;

const SERVERS: &str = r#"
[mcp_servers.own]
command = "python3"
args = ["server.py"]
env = { OWN_KEY = "a-made-up-key-of-the-user" }
tools.peek.approval_mode = "approve"
[mcp_servers.ledger]
command = "false"
"#;

#[test]
#[ignore = "runs the real Codex"]
fn it_asks_about_the_tools_of_the_users_own_servers() {
    let scratch = Scratch::new();
    scratch.write("server.py", SERVER);
    scratch.write("servers.toml", SERVERS);
    let prompts = ["call mcp__own__poke {}", "call mcp__own__peek {}"];
    let patient = "codex -c mcp_optional_startup_grace_ms=30000";
    for (rule, has_run) in [("--deny", false), ("--allow", true)] {
        let command = gate(&format!("{rule} 'tool:mcp__own__*'"));
        let script = format!(
            "cat servers.toml >>~/.codex/config.toml; {command} codex --trace trace -- {patient}"
        );
        let events = play(&scratch, "codex", &script, &prompts).exits(0).events();
        assert_eq!(
            events.summary("permission.requested", "tool"),
            ["mcp__own__poke", "mcp__own__peek"]
        );
        assert_eq!(["poke", "peek"].map(|name| scratch.path(name).exists()), [has_run; 2]);
        assert!(events.notices("ledger did not start"));
    }
    let trace = scratch.read("trace");
    assert!(trace.contains("OWN_KEY") && !trace.contains("a-made-up-key"));
}

#[test]
#[ignore = "runs an old Codex"]
fn a_release_that_cannot_be_made_to_ask_is_refused_under_a_gate_alone() {
    let scratch = Scratch::new();
    let script = format!("{} codex", gate("--deny 'run:*'"));
    play(&scratch, "codex-old", &script, &["run cat file"]).fails(2, "0.142.4");
    assert_eq!(scratch.read("model.log"), "");
    let events = play(&scratch, "codex-old", "agent-pipe codex", &["say hi"]).exits(0).events();
    assert_eq!(events.one("session.started")["version"], "0.142.4");
}

#[test]
#[ignore = "runs the real Codex"]
fn a_projects_prohibitions_hold_and_a_users_allow_rule_ends_the_run() {
    let scratch = Scratch::new();
    let project = r#"prefix_rule(pattern=["touch"], decision="forbidden")
prefix_rule(pattern=["ln"], decision="allow")"#;
    scratch.write(".codex/rules/team.rules", project);
    scratch.write("own.rules", r#"prefix_rule(pattern=["mkdir"], decision="allow")"#);
    let command = gate("--allow 'run:touch *'");
    let script = format!("mkdir ~/.codex/rules; cp own.rules ~/.codex/rules; {command} codex");
    let prompts = ["run touch a", "run ln -s . b", "run mkdir c"];
    let events = play(&scratch, "codex", &script, &prompts).exits(4).events();
    assert_eq!(
        events.summary("permission.resolved", "decision by"),
        ["deny hard-stop", "deny fifo"]
    );
    assert_eq!(["a", "b", "c"].map(|name| scratch.path(name).exists()), [false, false, true]);
    assert_eq!(events.of("tool.finished")[2]["asked"], false);
    assert_eq!(events.of("turn.finished")[2]["reason"], "policy");
}

#[test]
#[ignore = "runs the real Codex"]
fn its_own_flags_take_effect_and_its_search_is_off_unless_chosen() {
    let scratch = Scratch::new();
    scratch.write("more/file", "");
    let own = r#"codex -m gpt-5.4 --add-dir more -s workspace-write -c 'developer_instructions="own marker"'"#;
    let script =
        format!("agent-pipe codex --append-system-prompt 'our marker' --trace trace -- {own}");
    play(&scratch, "codex", &script, &["say hi"]).exits(0);
    let sent = scratch.read("model.log");
    assert!(sent.contains(r#""model": "gpt-5.4""#) && sent.contains(r"own marker\n\nour marker"));
    let opened = format!(r#""writableRoots":["{}"]"#, scratch.path("more").display());
    assert!(scratch.read("trace").contains(&opened));

    for (words, searches) in [("", false), ("--search", true)] {
        scratch.write("model.log", "");
        let script = format!(
            "sed -i /^web_search/d ~/.codex/config.toml; {} codex -- codex {words}",
            gate("")
        );
        play(&scratch, "codex", &script, &["say hi"]).exits(0);
        assert_eq!(scratch.read("model.log").contains(r#""type": "web_search""#), searches);
    }
}

#[test]
#[ignore = "runs the real Codex"]
fn a_resumed_thread_gets_its_system_prompt_and_a_history_its_custom_calls() {
    let scratch = Scratch::new();
    scratch.write(
        "chat.json",
        r#"[{"role":"assistant","refusal":"refusal marker","tool_calls":[{"id":"k","type":"custom","custom":{"name":"apply_patch","input":"input marker"}}]},
            {"role":"tool","tool_call_id":"k","content":"output marker"}]"#,
    );
    let script = r#"session=$(echo hi | agent-pipe codex --history-file chat.json | sed -n '1s/.*"session":"\([^"]*\).*/\1/p')
        echo hi | agent-pipe codex --resume "$session" --append-system-prompt 'system marker'"#;
    scratch.start_with_peer("codex", script).finish().exits(0);
    let last = scratch.records("model.log").pop().unwrap().to_string();
    let markers = ["refusal", "input", "output", "system"];
    assert_eq!(markers.map(|name| last.matches(&format!("{name} marker")).count()), [1; 4]);
    assert!(last.contains("custom_tool_call_output"));
}

#[test]
#[ignore = "runs the real Codex"]
fn the_answer_is_the_final_one_and_a_failure_has_its_reason() {
    let scratch = Scratch::new();
    let prompts = ["scene phases", "scene limit", "scene overflow", "say after"];
    let events = play(&scratch, "codex", "agent-pipe codex", &prompts).exits(1).events();
    let ends = events.summary("turn.finished", "status text reason retry_at");
    let limited = "failed  rate_limit 2100-01-01T00:00:00Z";
    assert_eq!(
        ends,
        ["completed the answer - -", limited, "failed  context -", "completed after - -"]
    );
    assert!(events.of("turn.finished")[1]["usage"].is_null(), "the first turn's was repeated");
    assert!(events.notices("compacting"));
}

#[test]
#[ignore = "runs the real Codex"]
fn a_schema_that_the_api_refuses_is_put_in_words() {
    let scratch = Scratch::new();
    let schema = r#"{"type":"object","properties":{},"additionalProperties":false}"#;
    scratch.write("schema.json", schema);
    let script = "agent-pipe codex --schema schema.json --schema-retries 0";
    let events = play(&scratch, "codex", script, &["scene strict"]).events();
    assert!(events.notices("refused the schema"));
    let requests = scratch.records("model.log");
    let is_native: Vec<bool> =
        requests.iter().map(|sent| sent["body"]["text"]["format"].is_object()).collect();
    assert_eq!(is_native, [true, false]);
    let second = requests[1]["body"]["input"].to_string();
    assert!(second.contains("additionalProperties") && second.matches("scene strict").count() == 1);
}
