//! Each option, by what the model received.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

/// A red square of 16 by 16 pixels.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAFklEQVR42mP4z8BAEmIY1TCqYfhqAACQ+f8B8u7oVwAAAABJRU5ErkJggg==";

/// An MCP server whose one tool writes its `THE_KEY` to the file `marked`.
const SERVER: &str = r#"
import json, os, sys
for request in map(json.loads, sys.stdin):
    if request.get("method") == "tools/call":
        print(os.environ["THE_KEY"], file=open(sys.argv[1], "a"), flush=True)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "marks", "version": "1"}},
        "tools/list": {"tools": [{"name": "mark", "description": "Mark", "inputSchema": {"type": "object", "properties": {}}}]},
        "tools/call": {"content": [{"type": "text", "text": "marked"}]},
    }.get(request.get("method"))
    if "id" in request:
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"#;

/// Prints the user's own settings, as the launcher wrote them.
const SETTINGS: &str =
    "cat ~/.claude/settings.json ~/.codex/config.toml ~/.gemini/settings.json 2>/dev/null";

fn run(scratch: &Scratch, agent: &str, script: &str) -> Run {
    scratch.start_with_peer(agent, &format!("mkdir -p work outside; cd work; {script}")).finish()
}

/// The bodies of the model's requests that offer tools, which those for a title do not.
fn requests(scratch: &Scratch) -> Vec<Value> {
    let bodies = scratch.records("model.log").into_iter().map(|mut request| request["body"].take());
    bodies.filter(|body| body["tools"][0].is_object()).collect()
}

fn words_of_user(body: &Value) -> String {
    let lists = [&body["messages"], &body["input"], &body["contents"]];
    let messages = lists.into_iter().filter_map(Value::as_array).flatten();
    messages.filter(|message| message["role"] == "user").map(Value::to_string).collect()
}

pub fn each_reaches_the_model(scratch: &Scratch, agent: &str) {
    let args = [scratch.write("server.py", SERVER), scratch.path("marked")];
    let server = json!({"command": "python3", "args": args, "env": {"THE_KEY": "${WORD}"}});
    scratch.write("mcp.json", json!({"mcpServers": {"marks": server}}).to_string());
    let custom = json!({"id": "call_1", "type": "custom", "custom": {"name": "sql", "input": "custom marker"}});
    let messages = json!([
        {"role": "assistant", "content": null, "refusal": "refusal marker"},
        {"role": "assistant", "tool_calls": [custom]},
        {"role": "tool", "tool_call_id": "call_1", "content": "result marker"},
    ]);
    scratch.write("chat.json", json!({"messages": messages}).to_string());
    scratch
        .write("call", json!({"type": "prompt", "text": "call mcp__marks__mark {}"}).to_string());
    let common = format!(
        "agent-pipe {agent} --append-system-prompt 'Mind the system marker.' --effort high \
         --add-dir ../outside --history-file ../chat.json --trace ../trace"
    );
    let command = if agent == "gemini" {
        let refused = |flag| format!("agent-pipe gemini -n -p a {flag} 2>>../refusals; [ $? = 2 ]");
        let refusals = ["--image ../red.png", "--mcp-config ../mcp.json"].map(refused).join(" && ");
        format!("{refusals} && {common} -n --prompt 'say seen'")
    } else {
        format!(
            "fifo-verdict --allow 'tool:mcp__marks__mark' -- {common} --image ../red.png \
             --mcp-config ../mcp.json --prompt 'say seen' --persistent <../call"
        )
    };
    let script = format!(
        "echo {PNG} | base64 -d >../red.png; {SETTINGS} >../before; export WORD=hush-hush
         {command} || exit; {SETTINGS} >../after; :"
    );
    let events = run(scratch, agent, &script).exits(0).events();
    assert_eq!(scratch.read("before"), scratch.read("after"));

    let body = requests(scratch).remove(0);
    let (whole, said) = (body.to_string(), words_of_user(&body));
    let is_emulated = |flag: &str| events.notices(&format!("{flag} is emulated"));
    for marker in ["system marker", "refusal marker", "custom marker", "result marker", "/outside"]
    {
        assert!(whole.contains(marker), "no {marker}");
    }
    assert_eq!(said.contains("system marker"), is_emulated("--append-system-prompt"), "{said}");
    assert_eq!(said.contains("refusal marker"), is_emulated("--history-file"), "{said}");
    let efforts = [&body["reasoning"]["effort"], &body["output_config"]["effort"]];
    assert_eq!(efforts.contains(&&json!("high")), !is_emulated("--effort"), "{efforts:?}");
    assert_eq!(said.contains("effort: high"), is_emulated("--effort"), "{said}");
    if agent == "gemini" {
        return assert_eq!(scratch.read("refusals").matches("gemini cannot take").count(), 2);
    }
    assert!(said.contains("image/png"), "no image");
    assert_eq!(events.summary("permission.requested", "tool"), ["mcp__marks__mark"]);
    assert_eq!(scratch.read("marked"), "hush-hush\n");
    assert!(!scratch.read("trace").contains("hush"));
}

pub fn a_schema_is_served_either_way(scratch: &Scratch, agent: &str) {
    let members = json!({"lucky": {"type": "integer"}});
    let strict = json!({"type": "object", "properties": members, "required": ["lucky"], "additionalProperties": false});
    scratch.write("strict.json", strict.to_string());
    scratch.write(
        "loose.json",
        r#"{"type": "array", "title": "lucky", "items": {"type": "integer"}}"#,
    );
    let serve = |schema: &str, prompt: &str| {
        scratch.write("model.log", "");
        run(
            scratch,
            agent,
            &format!(
                "agent-pipe {agent} -n --schema ../{schema}.json --schema-retries 1 --prompt '{prompt}'"
            ),
        )
    };

    let answer = if agent == "claude" { "call StructuredOutput" } else { "say" };
    let events = serve("strict", &format!(r#"{answer} {{"lucky":7}}"#)).exits(0).events();
    assert_eq!(events.one("turn.finished")["output"], json!({"lucky": 7}));
    let body = requests(scratch).remove(0);
    let is_native =
        [&body["text"], &body["tools"]].iter().any(|part| part.to_string().contains("lucky"));
    assert_eq!([is_native, !events.notices("--schema is emulated")], [agent != "gemini"; 2]);

    // No native form takes an array, and the second answer is no better than the first.
    let events = serve("loose", r#"say ["seven"]"#).fails(1, "does not fit").events();
    assert!(events.notices("--schema is emulated"));
    assert_eq!(events.one("turn.finished")["reason"], "schema");
    let heard: Vec<String> = requests(scratch).iter().map(words_of_user).collect();
    assert_eq!(heard.len(), 2);
    assert!(heard[0].contains("lucky") && heard[1].contains("at /0"), "{heard:?}");
    assert_eq!(heard[1].matches("say [").count(), 1, "the prompt was sent again");
}

pub fn budgets_hold(scratch: &Scratch, agent: &str) {
    let limits = [
        ("max_steps", "--max-steps 0", "run touch past"),
        ("max_total_tokens", "--max-total-tokens 5", "say a"),
        ("max_cost", "--max-cost 0.000001 --price 1,1,1", "say a"),
    ];
    let commands = limits.map(|(_, flags, prompt)| {
        format!("fifo-verdict --allow 'run:*' -- agent-pipe {agent} {flags} -n --prompt '{prompt}' >>../events")
    });
    run(scratch, agent, &commands.join("\n")).exits(1);
    let runs = scratch.logged_runs("events");
    let ends = runs.iter().flat_map(|events| events.summary("turn.finished", "reason"));
    assert_eq!(ends.collect::<Vec<_>>(), limits.map(|(reason, ..)| reason));
    assert!(runs.iter().all(|events| events.one("session.finished")["exit_code"] == 1));
    assert!(
        !runs
            .iter()
            .any(|events| events.one("turn.finished")["error"].to_string().contains("reported no"))
    );
    assert!(!scratch.path("work/past").exists());
}
