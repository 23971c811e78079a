//! The options on the agents behind the ACP and pi adapters, judged by what the model received.

use serde_json::{Value, json};

use crate::agents::site::{SECRET, Site};

/// An MCP server whose one tool writes its environment's `MARK` to the file `marked`.
const SERVER: &str = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "tools/call":
        print(os.environ["MARK"], file=open(sys.argv[1], "a"), flush=True)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "marks", "version": "1"}},
        "tools/list": {"tools": [{"name": "mark", "description": "Mark", "inputSchema": {"type": "object", "properties": {}}}]},
        "tools/call": {"content": [{"type": "text", "text": "marked"}]},
    }.get(request.get("method"))
    if "id" in request:
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"#;

/// A red square of 16 by 16 pixels.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAFklEQVR42mP4z8BAEmIY1TCqYfhqAACQ+f8B8u7oVwAAAABJRU5ErkJggg==";

/// The user's own settings, as the launcher wrote them.
const SETTINGS: &str = "cat ~/.config/opencode/opencode.json ~/.*/settings.json ~/.*/config.toml ~/.pi/agent/settings.json 2>/dev/null";

pub fn each_reaches_the_model(site: &Site) {
    let (scratch, agent) = (&site.scratch, &site.agent);
    let server = json!({"command": "python3", "args": [scratch.write("server.py", SERVER), scratch.path("marked")], "env": {"MARK": "${WORD}"}});
    scratch.write("mcp.json", json!({"mcpServers": {"marks": server}}).to_string());
    scratch.write("schema.json", r#"{"type": "object", "required": ["n"]}"#);
    scratch.write("work/AGENTS.md", "Mind the instruction marker.");
    let options = format!(
        "--model {} --effort high --append-system-prompt 'Mind the system marker.' --add-dir ../outside \
         --mcp-config ../mcp.json --trace ../trace --image ../red.png --prompt 'see @secret.txt\nsay seen' --persistent",
        agent.model.0
    );
    let (call, tool) = agent.mcp_call;
    let script = format!(
        "echo {PNG} | base64 -d >../red.png; {SETTINGS} >../before
         WORD='!hush$hush' fifo-verdict --allow 'tool:*' -- {} || exit
         {} </dev/null >../shaped || exit; {SETTINGS} >../after; :",
        site.command(&options),
        site.command("--schema ../schema.json --prompt 'see @secret.txt\nsay {\"n\":1}'")
    );
    let mut live = site.live(&script);
    if !call.is_empty() {
        live.prompt(call);
    }
    let events = live.finish().exits(0).events();
    assert!(!site.sent_to_model().contains(SECRET), "a prompt is data");
    assert_eq!(scratch.read("before"), scratch.read("after"));
    assert!(events.one("session.started")["version"].is_string());

    // The turn's own request is the first that is long: a request for a title is not.
    let requests = scratch.records("model.log");
    let mut bodies = requests.iter().map(|request| (&request["body"], request["body"].to_string()));
    let (body, whole) =
        bodies.find(|(_, whole)| whole.len() > 5000 && whole.contains("say seen")).unwrap();
    assert!(body["model"].as_str().unwrap().contains(agent.model.1), "{}", body["model"]);
    assert!(whole.contains("image/png") || whole.contains("image/jpeg"), "no image");
    assert!(
        whole.contains("instruction marker") || agent.peer == "claude-acp" || agent.peer == "vibe",
        "no instructions"
    );

    // Each of the others arrived natively, or else in words and with a notice.
    let is_emulated = |flag: &str| events.notices(&format!("{flag} is emulated"));
    let said = words_of_user(body);
    assert!(whole.contains("system marker"));
    assert_eq!(said.contains("system marker"), is_emulated("--append-system-prompt"), "{said}");
    let efforts =
        [&body["reasoning_effort"], &body["reasoning"]["effort"], &body["output_config"]["effort"]];
    assert_eq!(efforts.contains(&&json!("high")), !is_emulated("--effort"), "{efforts:?}");
    assert!(said.contains("high") || !is_emulated("--effort"), "{said}");
    assert!(said.contains("/outside") || !is_emulated("--add-dir"), "{said}");

    if !call.is_empty() {
        assert_eq!(
            scratch.read("marked"),
            "!hush$hush\n",
            "{:?}",
            events.summary("turn.finished", "text")
        );
        assert!(
            events.summary("permission.requested", "tool").contains(&tool.into()),
            "{:?}",
            events.summary("turn.finished", "text")
        );
    }
    assert!(!scratch.read("trace").contains("hush"));
    assert_eq!(scratch.logged_runs("shaped")[0].one("turn.finished")["output"], json!({"n": 1}));
}

fn words_of_user(body: &Value) -> String {
    let messages =
        [&body["messages"], &body["input"]].into_iter().filter_map(Value::as_array).flatten();
    messages.filter(|message| message["role"] == "user").map(Value::to_string).collect()
}
