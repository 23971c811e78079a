use agent_pipe::adapter::{Agent, Options};
use agent_pipe::session::RunRules;
use serde_json::{Value, json};

use crate::recordings::played;
use crate::rig::{Rig, options, rules};

pub fn configured(options: Options, config: Value) -> Rig {
    let mut rig = Rig::new(Agent::Codex, options, rules());
    rig.reply("initialize", json!({}));
    rig.reply("config/read", json!({"config": config}));
    rig
}

fn opened(options: Options) -> Rig {
    configured(options, json!({}))
}

fn thread() -> Value {
    json!({"thread": {"id": "T"}, "activePermissionProfile": {"id": "agent-pipe"}})
}

fn ready() -> Rig {
    let mut rig = opened(options());
    rig.reply("thread/start", thread());
    rig
}

fn start_turn(rig: &mut Rig, turn: &str) {
    rig.reply("turn/start", json!({"turn": {"id": turn}}));
    rig.notify("turn/started", json!({"threadId": "T", "turn": {"id": turn}}));
}

fn in_turn() -> Rig {
    let mut rig = ready();
    rig.prompt("go");
    start_turn(&mut rig, "1");
    rig
}

fn end_turn(rig: &mut Rig, turn: &str, status: &str) {
    rig.notify("turn/completed", json!({"threadId": "T", "turn": {"id": turn, "status": status}}));
}

fn item(rig: &mut Rig, stage: &str, item: Value) {
    rig.notify(&format!("item/{stage}"), json!({"threadId": "T", "turnId": "1", "item": item}));
}

fn delta(rig: &mut Rig, text: &str) {
    rig.notify("item/agentMessage/delta", json!({"threadId": "T", "turnId": "1", "delta": text}));
}

#[test]
fn status_0_in_the_middle_of_a_turn_is_unknown() {
    let mut rig = in_turn();
    delta(&mut rig, "half");
    rig.prompt("next");
    rig.exit(0, "");
    let events = rig.finish();
    assert_eq!(events.summary("turn.finished", "status text"), ["unknown half", "failed "]);
    assert_eq!(events.one("session.finished")["exit_code"], 5);
}

#[test]
fn an_interrupt_waits_for_turn_started() {
    let mut rig = ready();
    rig.prompt("go");
    rig.interrupt();
    rig.reply("turn/start", json!({"turn": {"id": "1"}}));
    assert!(rig.requests("turn/interrupt").is_empty());
    rig.notify("turn/started", json!({"threadId": "T", "turn": {"id": "1"}}));
    assert_eq!(rig.request("turn/interrupt")["params"], json!({"threadId": "T", "turnId": "1"}));
}

#[test]
fn a_second_prompt_waits_so_that_it_is_no_steer() {
    let mut rig = in_turn();
    rig.prompt("next");
    assert_eq!(rig.requests("turn/start").len(), 1);
    end_turn(&mut rig, "1", "completed");
    assert_eq!(rig.request("turn/start")["params"]["input"][0]["text"], "next");
}

#[test]
fn a_steer_is_delivered_only_once_codex_echoes_it() {
    assert_eq!(
        played("codex/steer").summary("interjection", "status text"),
        ["delivered say steered"]
    );
    let mut rig = in_turn();
    rig.steer("dropped");
    rig.reply("turn/steer", json!({"turnId": "1"}));
    rig.interrupt();
    end_turn(&mut rig, "1", "interrupted");
    assert_eq!(rig.finish().summary("interjection", "status"), ["rejected"]);
}

#[test]
fn a_resume_states_the_sandbox_again_and_counts_only_its_own_usage() {
    let sandbox = Some("workspace-write".into());
    let rig = opened(Options { resume: Some("T".into()), sandbox, ..options() });
    let params = &rig.request("thread/resume")["params"];
    let profile = params["permissions"].as_str().unwrap();
    assert_eq!(params["config"]["permissions"][profile]["extends"], ":workspace");
    let usage = json!({"input_tokens": 100, "output_tokens": 20, "cached_tokens": 40});
    assert_eq!(played("codex/resume").one("turn.finished")["usage"], usage);
}

#[test]
fn a_command_that_outlives_its_turn_is_unknown_and_stays_out_of_the_next() {
    let mut rig = in_turn();
    let command = json!({"type": "commandExecution", "id": "c", "command": "sleep 99"});
    item(&mut rig, "started", command.clone());
    end_turn(&mut rig, "1", "completed");
    rig.prompt("next");
    start_turn(&mut rig, "2");
    item(&mut rig, "completed", command);
    end_turn(&mut rig, "2", "completed");
    assert_eq!(rig.finish().summary("tool.finished", "turn status"), ["1 unknown"]);
}

#[test]
fn the_whole_message_outranks_its_deltas() {
    let mut rig = in_turn();
    for (streamed, whole) in [("", "whole"), ("be", "begun"), ("wrong", "right")] {
        item(&mut rig, "started", json!({"type": "agentMessage", "id": "m"}));
        delta(&mut rig, streamed);
        item(&mut rig, "completed", json!({"type": "agentMessage", "id": "m", "text": whole}));
    }
    let messages = rig.finish().summary("message.finished", "status text");
    assert_eq!(messages, ["complete whole", "complete begun", "abandoned wrong", "complete right"]);
}

#[test]
fn a_subagent_neither_speaks_for_the_turn_nor_ends_it() {
    let mut rig = in_turn();
    rig.notify("item/agentMessage/delta", json!({"threadId": "S", "turnId": "1", "delta": "psst"}));
    rig.notify(
        "turn/completed",
        json!({"threadId": "S", "turn": {"id": "1", "status": "completed"}}),
    );
    assert_eq!(rig.finish().summary("turn.finished", "status text"), ["unknown "]);
}

#[test]
fn only_a_system_shell_is_taken_off_a_command() {
    for (sent, shown) in [
        ("/usr/bin/zsh -c 'ls -l'", "ls -l"),
        ("/bin/sh -c 'ls &>a rm b'", "/bin/sh -c 'ls &>a rm b'"),
        ("./tools/bash -lc ls", "./tools/bash -lc ls"),
        ("/bin/bash -lc ls extra", "/bin/bash -lc ls extra"),
    ] {
        let mut rig = in_turn();
        item(&mut rig, "started", json!({"type": "commandExecution", "id": "c", "command": sent}));
        assert_eq!(rig.finish().one("tool.started")["command"], shown);
    }
}

#[test]
fn a_move_names_both_of_its_paths() {
    let mut rig = in_turn();
    let changes = json!([{"path": "/a", "kind": {"type": "update", "move_path": "/b"}}]);
    item(&mut rig, "started", json!({"type": "fileChange", "id": "c", "changes": changes}));
    rig.frame(
        json!({"id": 0, "method": "item/fileChange/requestApproval", "params": {"itemId": "c"}}),
    );
    assert_eq!(rig.finish().one("permission.requested")["paths"], json!(["/a", "/b"]));
}

#[test]
fn every_kind_of_request_is_answered() {
    let wanted = json!({"network": {"enabled": true}});
    let decisions = (json!({"decision": "accept"}), json!({"decision": "decline"}));
    let either = |result: Value| (result.clone(), result);
    let kinds = [
        ("item/commandExecution/requestApproval", decisions.clone()),
        ("item/fileChange/requestApproval", decisions),
        (
            "item/permissions/requestApproval",
            (json!({"permissions": wanted, "scope": "turn"}), json!({"permissions": {}})),
        ),
        ("execCommandApproval", either(Value::Null)),
        ("item/tool/requestUserInput", either(json!({"answers": {}}))),
        ("mcpServer/elicitation/request", either(json!({"action": "decline"}))),
        ("item/tool/call", either(json!({"success": false, "contentItems": []}))),
        ("account/chatgptAuthTokens/refresh", either(Value::Null)),
        ("attestation/generate", either(Value::Null)),
    ];
    for (method, (if_allowed, if_denied)) in kinds {
        for (decision, result) in [("allow", if_allowed), ("deny", if_denied)] {
            let mut rig = in_turn();
            // The id is also that of one of our own requests.
            rig.frame(json!({"id": 1, "method": method, "params": {"permissions": wanted}}));
            rig.decide(decision);
            let answer = rig.last_sent();
            assert_eq!((&answer["id"], &answer["result"]), (&json!(1), &result), "{method}");
            assert_eq!(answer["error"].is_object(), result.is_null(), "{method}");
        }
    }
}

#[test]
fn an_untrusted_folder_keeps_the_defaults_and_the_users_choices() {
    for (config, policy, sandbox) in [
        (json!({}), "on-request", json!("read-only")),
        (
            json!({"approval_policy": "never", "sandbox_mode": "workspace-write"}),
            "never",
            Value::Null,
        ),
    ] {
        let rig = configured(Options { ask_always: false, ..options() }, config);
        let params = &rig.request("thread/start")["params"];
        assert_eq!((&params["approvalPolicy"], &params["sandbox"]), (&json!(policy), &sandbox));
    }
}

#[test]
fn a_history_becomes_items_with_their_roles() {
    let call =
        json!({"id": "k", "type": "function", "function": {"name": "Bash", "arguments": "{}"}});
    let history = vec![
        json!({"role": "system", "content": "be brief"}),
        json!({"role": "user", "content": [{"type": "text", "text": "hello"}]}),
        json!({"role": "assistant", "content": null, "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "k", "content": "out"}),
    ];
    let mut rig = opened(Options { history, ..options() });
    rig.reply("thread/start", thread());
    let said = |role, text| json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]});
    let items = json!([
        said("developer", "be brief"),
        said("user", "hello"),
        {"type": "function_call", "call_id": "k", "name": "Bash", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "k", "output": "out"},
    ]);
    assert_eq!(rig.request("thread/inject_items")["params"]["items"], items);
}

#[test]
fn a_turn_may_fail_without_having_started() {
    let mut rig = ready();
    rig.prompt("go");
    rig.reply("turn/start", json!({"turn": {"id": "1"}}));
    end_turn(&mut rig, "1", "failed");
    assert_eq!(rig.finish().one("turn.finished")["status"], "failed");
}

#[test]
fn a_denial_waits_until_its_reason_is_in_the_thread_that_asked() {
    for outcome in ["result", "error"] {
        let mut rig = Rig::new(Agent::Codex, options(), RunRules::default());
        rig.reply("initialize", json!({}));
        rig.reply("config/read", json!({}));
        rig.reply("thread/start", thread());
        rig.prompt("go");
        start_turn(&mut rig, "1");
        let params = json!({"threadId": "sub", "itemId": "c", "command": "ls"});
        rig.frame(
            json!({"id": 0, "method": "item/commandExecution/requestApproval", "params": params}),
        );
        let told = rig.last_sent().clone();
        assert_eq!([&told["method"], &told["params"]["threadId"]], ["thread/inject_items", "sub"]);
        assert!(told["params"]["items"].to_string().contains("nobody is here to allow it"));
        rig.frame(json!({"id": told["id"], outcome: {}}));
        assert_eq!(rig.last_sent()["result"], json!({"decision": "decline"}));
    }
}

#[test]
fn an_mcp_approval_names_its_own_tool_among_several() {
    let asked = |mut meta: Value| {
        let mut rig = in_turn();
        for tool in ["peek", "poke"] {
            let call = json!({"type": "mcpToolCall", "id": tool, "server": "s", "tool": tool, "arguments": {}});
            item(&mut rig, "started", call);
        }
        meta["codex_approval_kind"] = json!("mcp_tool_call");
        let params = json!({"serverName": "s", "_meta": meta});
        rig.frame(json!({"id": 0, "method": "mcpServer/elicitation/request", "params": params}));
        rig.decide("allow");
        assert_eq!(rig.last_sent()["result"], json!({"action": "accept"}));
        rig.finish().summary("permission.requested", "call tool")
    };
    assert_eq!(asked(json!({"tool_name": "poke", "tool_params": {}})), ["c2 mcp__s__poke"]);
    assert_eq!(asked(json!({"tool_name": "other"})), ["c3 mcp__s__other"]);
    assert_eq!(asked(json!({})), ["c3 "]);
}

#[test]
fn a_folder_that_a_file_change_would_open_is_among_its_paths() {
    let mut rig = in_turn();
    item(
        &mut rig,
        "started",
        json!({"type": "fileChange", "id": "c", "changes": [{"path": "/a/b"}]}),
    );
    let params = json!({"itemId": "c", "grantRoot": "/a"});
    rig.frame(json!({"id": 0, "method": "item/fileChange/requestApproval", "params": params}));
    assert_eq!(rig.finish().one("permission.requested")["paths"], json!(["/a/b", "/a"]));
}

#[test]
fn the_answer_is_whichever_item_carries_it() {
    let said =
        |text: &str, phase: &str| json!({"type": "agentMessage", "text": text, "phase": phase});
    for (items, repeated, answer) in [
        (
            vec![said("a", "partial_answer"), said("b", "commentary"), said("c", "final_answer")],
            vec![],
            "a\n\nc",
        ),
        (vec![json!({"type": "plan", "text": "the plan"})], vec![], "the plan"),
        (vec![], vec![said("only at the end", "final_answer")], "only at the end"),
    ] {
        let mut rig = in_turn();
        items.into_iter().for_each(|one| item(&mut rig, "completed", one));
        let turn = json!({"id": "1", "status": "completed", "items": repeated});
        rig.notify("turn/completed", json!({"threadId": "T", "turn": turn}));
        assert_eq!(rig.finish().one("turn.finished")["text"], answer);
    }
}

#[test]
fn a_subagents_tokens_count_and_a_repeated_figure_does_not() {
    let mut rig = in_turn();
    for thread in ["T", "T", "S"] {
        let tokens = json!({"inputTokens": 10, "outputTokens": 1});
        let usage = json!({"total": tokens, "last": tokens});
        rig.notify(
            "thread/tokenUsage/updated",
            json!({"threadId": thread, "turnId": "1", "tokenUsage": usage}),
        );
    }
    end_turn(&mut rig, "1", "completed");
    assert_eq!(rig.finish().one("turn.finished")["usage"]["input_tokens"], 20);
}

#[test]
fn unknown_content_a_new_model_and_late_text_are_told() {
    let mut rig = in_turn();
    item(&mut rig, "completed", json!({"type": "hologram"}));
    rig.notify("model/rerouted", json!({"fromModel": "one", "toModel": "two"}));
    delta(&mut rig, "done");
    end_turn(&mut rig, "1", "completed");
    rig.prompt("next");
    start_turn(&mut rig, "2");
    delta(&mut rig, "one more thing");
    let events = rig.finish();
    assert!(
        events.notices("\"hologram\"")
            && events.notices("now two")
            && events.notices("one more thing")
    );
    assert_eq!(events.summary("text.delta", "text"), ["done"]);
}

#[test]
fn a_request_that_says_too_little_has_its_items_folder_and_no_paths_to_allow() {
    let mut rig = in_turn();
    let command = json!({"type": "commandExecution", "id": "c", "command": "ls", "cwd": "/etc"});
    item(&mut rig, "started", command);
    item(
        &mut rig,
        "started",
        json!({"type": "fileChange", "id": "f", "changes": [{"path": "/a"}, {}]}),
    );
    for (id, kind) in [("c", "commandExecution"), ("f", "fileChange")] {
        rig.frame(json!({"id": id, "method": format!("item/{kind}/requestApproval"), "params": {"itemId": id}}));
    }
    let asked = rig.finish().summary("permission.requested", "cwd command paths");
    assert_eq!(asked, ["/etc ls -", "/workspace - -"]);
}

#[test]
fn a_codex_that_ignores_our_profile_gets_no_prompt() {
    let mut rig = opened(options());
    rig.prompt("go");
    rig.reply("thread/start", json!({"thread": {"id": "T"}}));
    assert!(rig.requests("turn/start").is_empty());
    assert_eq!(rig.finish().one("session.finished")["exit_code"], 2);
}

#[test]
fn its_sandbox_is_off_inside_the_sandbox() {
    let rig = opened(Options { ask_always: false, confined: true, ..options() });
    assert_eq!(rig.request("thread/start")["params"]["sandbox"], "danger-full-access");
}
