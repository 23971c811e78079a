//! Images, MCP servers and the system prompt, as the agent receives them.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

use crate::agent_pipe::run;

const GIF: &str = "GIF89a..";
const GIF_IN_BASE64: &str = "R0lGODlhLi4=";

fn setup(run: Run) -> Value {
    run.succeeds().events().one("turn.finished")["text"].as_str().unwrap().parse().unwrap()
}

#[test]
fn an_image_is_known_by_its_content() {
    let scratch = Scratch::new();
    scratch.write("misnamed.png", GIF);
    let line = json!({"type": "prompt", "text": "setup", "images": ["misnamed.png", {"data": GIF_IN_BASE64}]});
    let blocks = setup(run(&scratch, "--image misnamed.png", line.to_string()))["blocks"].clone();
    let seen: Vec<_> = blocks
        .as_array()
        .unwrap()
        .iter()
        .map(|block| [&block["mimeType"], &block["data"]])
        .collect();
    assert_eq!(seen, [["image/gif", GIF_IN_BASE64]; 3]);
}

#[test]
fn an_image_that_cannot_be_sent_sends_no_prompt() {
    let scratch = Scratch::new();
    scratch.write("huge", GIF.to_owned() + &".".repeat(20 << 20));
    run(&scratch, "--image huge", "a").fails(2, "limit of 20 MiB");
    run(&scratch, "--image /dev/zero", "a").fails(2, "not a PNG");
    let line = json!({"type": "prompt", "text": "a", "images": ["none"], "id": 7});
    let events = run(&scratch, "", line.to_string()).fails(6, "the image none").events();
    assert_eq!(events.summary("notice", "level control_id"), ["error 7"]);
    assert!(events.of("turn.started").is_empty());
}

#[test]
fn mcp_servers_reach_the_agent_and_their_secrets_do_not_reach_the_trace() {
    let scratch = Scratch::new();
    let servers = json!({
        "my files": {
            "command": "serve", "args": ["${ROOT:-/srv}", "$${LITERAL}"], "timeout": 5,
            "env": {"API_KEY": "${THE_KEY}", "PIN": "zq9"},
        },
        "web": {"type": "http", "url": "http://127.0.0.1:1/", "headers": {"Authorization": "Bearer \"t0ken\""}},
        "off": {"command": "${UNSET}", "disabled": true},
    });
    scratch.write("mcp.json", json!({"globalShortcut": "", "mcpServers": servers}).to_string());
    let command = "agent-pipe acp --mcp-config mcp.json -- scripted-agent";
    let run = scratch.sh_with(&format!("THE_KEY=hunter22 {command}"), "setup");
    assert!(run.events().notices("\"timeout\" is not passed on"));
    let received = setup(run)["session"]["mcpServers"].clone();
    assert_eq!(received[0]["name"], "my_files");
    assert_eq!(received[0]["args"], json!(["/srv", "${LITERAL}"]));
    assert_eq!(received[0]["env"][0]["value"], "hunter22");
    assert_eq!(received[1]["headers"][0]["value"], "Bearer \"t0ken\"");
    assert_eq!(received.as_array().unwrap().len(), 2);

    let traced = command.replace("acp", "acp --trace trace");
    scratch.sh_with(&format!("THE_KEY=hunter22 {traced}"), "say hunter22").succeeds();
    let trace = scratch.read("trace");
    assert!(trace.contains("API_KEY"), "{trace}");
    assert!(!["hunter22", "zq9", "t0ken"].iter().any(|secret| trace.contains(secret)), "{trace}");
    scratch.sh_with(command, "setup").fails(2, "THE_KEY is not set");
}

#[test]
fn a_broken_mcp_config_is_not_quoted() {
    let scratch = Scratch::new();
    scratch.write("mcp.json", r#"{"mcpServers":{"a":{"env":{"KEY":"hunter22" "B":1}}}}"#);
    assert!(
        !run(&scratch, "--mcp-config mcp.json", "a")
            .fails(2, "expected comma, at line 1")
            .stderr
            .contains("hunter22")
    );
}

#[test]
fn an_emulated_system_prompt_is_said_until_a_turn_has_completed() {
    let scratch = Scratch::new();
    scratch.write("more", "Be kind.\n");
    let flags = "--append-system-prompt 'Be brief.' --append-system-prompt-file more";
    let events = run(&scratch, flags, crate::agent_pipe::prompts(&["fail", "echo", "echo"]))
        .exits(1)
        .events();
    assert!(events.notices("--append-system-prompt is emulated"));
    assert_eq!(events.summary("turn.started", "prompt"), ["fail", "echo", "echo"]);
    let heard = events.summary("turn.finished", "text");
    assert!(heard[1].contains("Be brief.\n\nBe kind.") && heard[2] == "echo", "{heard:?}");
}
