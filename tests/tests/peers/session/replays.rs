//! Traces of real programs, played from another folder and outside the launcher, where there is
//! neither the program nor a model.

use hf_tests::Scratch;
use serde_json::json;

use crate::session::{alone, on};

on!(the_recipe_replays: codex claude opencode);
fn the_recipe_replays(scratch: &Scratch, agent: &str) {
    let recipe = |mode| {
        format!(r#"sh "$REPO"/docs/recipes/offline-test.sh {mode} {agent} 'run touch made'"#)
    };
    scratch.write("policy.toml", "allow = ['run:touch *']");
    let recorded = scratch.start_with_peer(agent, &recipe("record")).finish().exits(0).stdout;
    assert!(scratch.path("made").exists());

    let elsewhere = Scratch::new();
    for file in ["policy.toml", &format!("{agent}.trace")] {
        elsewhere.write(file, scratch.read(file));
    }
    elsewhere.sh(&recipe("replay")).exits(0).prints(&recorded);
    assert!(!elsewhere.path("made").exists());
    elsewhere.write("policy.toml", "allow = ['run:ls']");
    elsewhere.sh(&recipe("replay")).fails(5, "and the live run sent the answer");
}

on!(several_turns_replay: codex claude qwen copilot kimi vibe pi);
fn several_turns_replay(scratch: &Scratch, agent: &str) {
    let write = format!("write {}/note.txt hello", scratch.root().display());
    let prompts: String = [&write, "run rm note.txt"]
        .map(|text| format!("{}\n", json!({"type": "prompt", "text": text})))
        .concat();
    let gated = |rules| format!("fifo-verdict {rules} -- agent-pipe {agent} --persistent");
    let rules = "--allow 'write:**' --allow 'read:**'";
    let recording = scratch.start_with_peer(agent, &format!("{} --trace t", gated(rules)));
    let recorded = recording.feed(prompts.clone().into()).finish().exits(0).events();

    let elsewhere = Scratch::new();
    elsewhere.write("t", scratch.read("t"));
    let replay =
        |rules| elsewhere.sh_with(&format!("{} -- trace-replay t", gated(rules)), prompts.clone());
    let replayed = replay(rules).exits(0).events();
    // Kimi writes unasked below a `.git`, and Codex's own sandbox puts one in `/tmp`.
    assert_eq!(replayed.summary("permission.resolved", "decision").last().unwrap(), "deny");
    for (kind, members) in [
        ("permission.resolved", "decision"),
        ("tool.finished", "status"),
        ("turn.finished", "status usage"),
        ("session.started", "version"),
    ] {
        assert_eq!(replayed.summary(kind, members), recorded.summary(kind, members));
    }
    assert!(!replayed.notices("goes on as session") && !elsewhere.path("note.txt").exists());
    replay("--allow 'write:**' --allow 'run:rm *'").fails(5, "and the live run sent the answer");
}

on!(a_process_for_each_turn_replays: gemini);
fn a_process_for_each_turn_replays(scratch: &Scratch, agent: &str) {
    let prompts = r#"printf '{"type":"prompt","text":"say %s"}\n' one two | agent-pipe gemini"#;
    scratch.start_with_peer(agent, &format!("{prompts} --trace t")).finish().exits(0);
    let replayed = scratch.sh(&format!("{prompts} -- trace-replay t")).exits(0).events();
    assert_eq!(replayed.summary("turn.finished", "text"), ["one", "two"]);
}

/// `client` runs on `server`, and then on its trace `t` from another folder, which is returned.
fn a_server_replays(peer: &str, client: &str, server: &str, expected: &str) -> Scratch {
    let elsewhere = Scratch::new();
    alone(|scratch| {
        scratch.write("a.py", "def greet(): pass\n");
        let recorded = scratch
            .start_with_peer(peer, &format!("{client} --trace t -- {server}"))
            .finish()
            .exits(0)
            .stdout;
        assert!(recorded.contains(expected), "{recorded}");
        elsewhere.write("t", scratch.read("t"));
        let moved =
            recorded.replace(scratch.root().to_str().unwrap(), elsewhere.root().to_str().unwrap());
        elsewhere.sh(&format!("{client} -- trace-replay t")).exits(0).prints(&moved);
    });
    elsewhere
}

#[test]
#[ignore = "needs the real server"]
fn an_mcp_server_replays() {
    a_server_replays("mcp", "mcp-call echo message=hi", "mcp-server-everything", "Echo: hi");
}

#[test]
#[ignore = "needs the real server"]
fn a_language_server_replays() {
    let open = r#"! textDocument/didOpen {"textDocument":{"uri":"file://%s/a.py","languageId":"python","version":1,"text":"def greet(): pass"}}"#;
    let symbols = r#"textDocument/documentSymbol {"textDocument":{"uri":"file://%s/a.py"}}"#;
    let client = format!(r#"printf '{open}\n{symbols}\n' "$PWD" "$PWD" | rpc-pipe --dialect lsp"#);
    a_server_replays("pyright", &client, "pyright-langserver --stdio", "greet");
}

#[test]
#[ignore = "needs the real server"]
fn a_stateless_mcp_server_replays_for_the_same_answer_alone() {
    let client = |name| {
        format!(
            r#"mcp-call greet --on-request 'echo "{{\"action\":\"accept\",\"content\":{{\"name\":\"{name}\"}}}}"'"#
        )
    };
    let server = r#"node "$REPO"/tests/peers/stateless-server.cjs"#;
    let replayed = a_server_replays("mcp-stateless", &client("Ada"), server, "Hello, Ada");
    replayed
        .sh(&format!("{} -- trace-replay t", client("Bob")))
        .fails(5, "tools/call greet with the answers");
}
