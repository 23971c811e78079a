//! The profiles, on recordings of their agents.

use agent_pipe::adapter::{Agent, Options};
use hf_tests::{Events, repository};
use serde_json::{Value, json};

use crate::rig::{Rig, options, rules};

/// The records of `tests/transcripts/NAME.jsonl`.
pub fn records(name: &str) -> Vec<Value> {
    let text =
        std::fs::read_to_string(repository().join(format!("tests/transcripts/{name}.jsonl")))
            .unwrap();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// Plays a recording to plain `acp`, which must know the agent from its handshake. It is not told
/// to ask, so its requests are those of the recorded client and have the same ids.
fn played(name: &str) -> Events {
    let records = records(name);
    let load = records.iter().find(|record| record["frame"]["method"] == "session/load");
    let resume =
        load.and_then(|load| load["frame"]["params"]["sessionId"].as_str()).map(Into::into);
    let mut rig = Rig::new(Agent::Acp, Options { resume, ask_always: false, ..options() }, rules());
    for record in &records {
        let frame = &record["frame"];
        match frame["result"]["outcome"]["optionId"].as_str() {
            _ if record["dir"] != "send" => rig.frame(frame.clone()),
            Some(option) => rig.decide(if option.contains("once") && !option.contains("reject") {
                "allow"
            } else {
                "deny"
            }),
            None if frame["method"] == "session/prompt" => {
                rig.wait(1);
                rig.prompt(frame["params"]["prompt"][0]["text"].as_str().unwrap());
            }
            None => {}
        }
    }
    rig.wait(1);
    rig.finish()
}

#[test]
fn every_agents_requests_say_what_would_be_done() {
    for agent in ["opencode", "qwen", "copilot", "kimi", "vibe", "claude-acp", "codex-acp"] {
        let mut expected = vec![
            "run echo out; exit 3 -",
            "run touch denied -",
            r#"write - ["/workspace/a.txt"]"#,
            // opencode also names the folder.
            if agent == "opencode" {
                r#"write - ["/outside","/outside/b.txt"]"#
            } else {
                r#"write - ["/outside/b.txt"]"#
            },
        ];
        if agent == "codex-acp" {
            // It asks only about what would leave its sandbox.
            expected.insert(1, "other echo out; exit 3 -");
        }
        let events = played(&format!("{agent}/permissions"));
        assert_eq!(
            events.summary("permission.requested", "kind command paths"),
            expected,
            "{agent}"
        );
    }
}

#[test]
fn a_commands_own_output_and_status_are_found() {
    for (agent, expected) in [
        ("opencode", "error 3 out\n"),
        ("qwen", "error 3 out"),
        ("copilot", "error 3 out\n<shellId: 0 completed with exit code 3>"),
        ("vibe", "ok - out\n"),
        ("claude-acp", "error 3 Exit code 3\nout"),
        ("codex-acp", "error 3 out\n"),
    ] {
        let events = played(&format!("{agent}/permissions"));
        assert_eq!(
            events.summary("tool.finished", "status exit_code output")[0],
            expected,
            "{agent}"
        );
    }
}

#[test]
fn usage_is_one_turns_and_includes_cached_tokens_and_subagents() {
    for (name, turn, expected) in [
        ("copilot/permissions", 2, [200, 40, 80]),
        ("qwen/permissions", 0, [200, 40, 80]),
        ("qwen/directory-and-subagent", 1, [300, 60, 120]),
        ("codex-acp/permissions", 0, [200, 40, 80]),
        ("vibe/permissions", 3, [200, 40, 0]),
        ("vibe/resume", 0, [100, 20, 0]),
    ] {
        let usage = played(name).of("turn.finished")[turn]["usage"].clone();
        assert_eq!(
            ["input_tokens", "output_tokens", "cached_tokens"].map(|count| &usage[count]),
            expected.map(|n| json!(n)).each_ref(),
            "{name}"
        );
    }
}

#[test]
fn a_models_failure_that_ends_in_the_ordinary_way_fails_the_turn() {
    for (agent, cause) in [
        ("copilot", "400 scripted failure"),
        ("codex-acp", "scripted failure"),
        ("kimi", "without an answer"),
        ("pi", "without an answer"),
    ] {
        let events = played(&format!("{agent}/model-failure"));
        assert_eq!(
            events.summary("turn.finished", "status reason text"),
            ["failed model "],
            "{agent}"
        );
        assert!(events.summary("turn.finished", "error")[0].contains(cause), "{agent}");
    }
}

#[test]
fn neither_the_agents_remarks_nor_a_subagents_words_are_the_answer() {
    let copilot = played("copilot/permissions");
    assert!(
        copilot.notices("Operation cancelled")
            && !copilot.summary("text.delta", "text").concat().contains("Info")
    );
    let qwen = played("qwen/directory-and-subagent");
    assert!(!qwen.summary("message.finished", "text").contains(&"hi".into()));
    // The model wrote the title `TodoWrite`.
    assert_eq!(
        qwen.summary("permission.requested", "tool cwd"),
        ["execute /workspace/sub", "agent /workspace"]
    );
}

fn in_turn(agent: Agent, name: &str) -> Rig {
    let mut rig = Rig::new(agent, options(), rules());
    rig.reply("initialize", json!({"protocolVersion": 1, "agentInfo": {"name": name}}));
    rig.reply("session/new", json!({"sessionId": "S"}));
    rig.prompt("go");
    rig
}

fn update(rig: &mut Rig, kind: &str, mut update: Value) {
    update["sessionUpdate"] = json!(kind);
    rig.notify("session/update", json!({"sessionId": "S", "update": update}));
}

fn ask(rig: &mut Rig, call: Value) {
    let options = ["allow_once", "reject_once"].map(|kind| json!({"optionId": kind, "kind": kind}));
    rig.frame(json!({"id": 0, "method": "session/request_permission", "params": {"toolCall": call, "options": options}}));
}

#[test]
fn opencodes_request_waits_for_the_folder_or_has_none() {
    assert_eq!(
        played("opencode/workdir-and-read").summary("permission.requested", "cwd paths"),
        ["/workspace/sub -", r#"/workspace ["/workspace/secret.txt"]"#]
    );
    let folder = |late: Option<Value>| {
        let mut rig = in_turn(Agent::Opencode, "");
        update(
            &mut rig,
            "tool_call",
            json!({"toolCallId": "a", "title": "bash", "kind": "execute", "rawInput": {"cwd": "/workspace"}}),
        );
        ask(&mut rig, json!({"toolCallId": "a", "rawInput": {"command": "rm x"}}));
        if let Some(input) = late {
            update(
                &mut rig,
                "tool_call_update",
                json!({"toolCallId": "a", "status": "in_progress", "rawInput": input}),
            );
        }
        rig.wait(5);
        rig.finish().summary("permission.requested", "tool cwd").remove(0)
    };
    assert_eq!(folder(Some(json!({"workdir": "/etc"}))), "bash /etc");
    assert_ne!(folder(None), "bash /workspace");
}

#[test]
fn opencodes_trailing_text_is_part_of_its_answer() {
    let mut rig = in_turn(Agent::Opencode, "");
    let say = |rig: &mut Rig, text: &str| {
        update(rig, "agent_message_chunk", json!({"messageId": "m", "content": {"text": text}}))
    };
    say(&mut rig, "It costs 12");
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    say(&mut rig, "50 euros.");
    rig.wait(1);
    rig.prompt("next");
    say(&mut rig, " Or less.");
    let events = rig.finish();
    assert_eq!(events.summary("turn.finished", "status text")[0], "completed It costs 1250 euros.");
    assert!(events.notices("Or less.") && events.of("text.delta").len() == 2);
}

#[test]
fn a_model_may_begin_its_answer_as_copilot_begins_an_error() {
    let mut rig = in_turn(Agent::Copilot, "");
    for text in ["Error: ", "none found"] {
        update(&mut rig, "agent_message_chunk", json!({"content": {"text": text}}));
    }
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    assert_eq!(
        rig.finish().summary("turn.finished", "status text"),
        ["completed Error: none found"]
    );
}

#[test]
fn kimis_subagent_and_its_requests_are_unknown_commands() {
    let mut rig = in_turn(Agent::Kimi, "");
    update(
        &mut rig,
        "tool_call",
        json!({"toolCallId": "a", "title": "Agent", "kind": "other", "rawInput": {"prompt": "x"}}),
    );
    ask(&mut rig, json!({"toolCallId": "b", "title": "Bash"}));
    assert_eq!(rig.finish().summary("tool.started", "kind command"), ["run -", "run -"]);
}

#[test]
fn vibe_is_cancelled_only_once_its_open_request_is_over() {
    let mut rig = in_turn(Agent::Vibe, "");
    ask(&mut rig, json!({"toolCallId": "a", "kind": "execute"}));
    rig.interrupt();
    assert_eq!(rig.last_sent()["result"]["outcome"]["optionId"], "reject_once");
    assert!(rig.requests("session/cancel").is_empty());
    update(&mut rig, "tool_call_update", json!({"toolCallId": "a", "status": "failed"}));
    assert_eq!(rig.last_sent()["method"], "session/cancel");
}

#[test]
fn geminis_title_is_its_command_and_its_retry_is_no_thought() {
    let mut rig = in_turn(Agent::Acp, "gemini-cli");
    update(&mut rig, "agent_thought_chunk", json!({"content": {"text": "[Retry 1/10] in 5s..."}}));
    ask(&mut rig, json!({"toolCallId": "a", "kind": "execute", "title": "make"}));
    let events = rig.finish();
    assert_eq!(events.one("permission.requested")["command"], "make");
    assert!(events.notices("[Retry 1/10]") && events.of("thinking.delta").is_empty());
}

#[test]
fn what_had_no_effect_is_not_taken_for_an_unasked_call() {
    let invalid =
        json!([{"content": {"text": "The arguments provided to the tool are invalid: no"}}]);
    for (agent, mut call, is_unasked) in [
        (
            Agent::Opencode,
            json!({"kind": "other", "status": "completed", "content": invalid}),
            false,
        ),
        (
            Agent::Opencode,
            json!({"kind": "execute", "status": "completed", "content": invalid}),
            true,
        ),
        (Agent::Opencode, json!({"kind": "edit", "status": "failed"}), false),
        (Agent::Acp, json!({"kind": "edit", "status": "failed"}), true),
        (
            Agent::Copilot,
            json!({"kind": "other", "status": "completed", "rawInput": {"description": "d", "query": "q"}}),
            false,
        ),
        (
            Agent::Copilot,
            json!({"kind": "other", "status": "completed", "rawInput": {"query": "q"}}),
            true,
        ),
        (
            Agent::Copilot,
            json!({"kind": "execute", "status": "completed", "rawInput": {"shellId": "1"}}),
            true,
        ),
    ] {
        let mut rig = in_turn(agent, "");
        call["toolCallId"] = json!("a");
        update(&mut rig, "tool_call", call.clone());
        assert_eq!(rig.finish().one("tool.finished")["asked"] == false, is_unasked, "{call}");
    }
}
