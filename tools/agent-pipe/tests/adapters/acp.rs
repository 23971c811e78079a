use agent_pipe::adapter::{Agent, Options};
use agent_pipe::session::LoopAction;
use serde_json::{Value, json};

use crate::recordings::played;
use crate::rig::{Rig, options, rules};

fn opened(options: Options, capabilities: Value) -> Rig {
    let mut rig = Rig::new(Agent::Acp, options, rules());
    rig.reply("initialize", json!({"protocolVersion": 1, "agentCapabilities": capabilities}));
    rig
}

fn in_turn() -> Rig {
    let mut rig = opened(options(), json!({}));
    rig.reply("session/new", json!({"sessionId": "S"}));
    rig.prompt("go");
    rig
}

fn update(rig: &mut Rig, kind: &str, mut update: Value) {
    update["sessionUpdate"] = json!(kind);
    rig.notify("session/update", json!({"sessionId": "S", "update": update}));
}

fn say(rig: &mut Rig, text: &str) {
    update(rig, "agent_message_chunk", json!({"content": {"type": "text", "text": text}}));
}

fn ask(rig: &mut Rig, call: Value, kinds: &[&str]) {
    let options: Vec<Value> =
        kinds.iter().map(|kind| json!({"optionId": kind, "kind": kind})).collect();
    let params = json!({"sessionId": "S", "toolCall": call, "options": options});
    rig.frame(json!({"id": "ask", "method": "session/request_permission", "params": params}));
}

#[test]
fn a_cancel_is_followed_by_an_answer_to_each_request_open_or_late() {
    let mut rig = in_turn();
    ask(&mut rig, json!({"toolCallId": "a"}), &["allow_once"]);
    rig.interrupt();
    ask(&mut rig, json!({"toolCallId": "b"}), &["allow_once"]);
    rig.decide("allow");
    let cancelled =
        json!({"jsonrpc": "2.0", "id": "ask", "result": {"outcome": {"outcome": "cancelled"}}});
    assert_eq!(rig.sent()[3..], [rig.request("session/cancel"), &cancelled, &cancelled]);
}

#[test]
fn replayed_history_is_not_this_turns_text() {
    let events = played("gemini/acp-load");
    assert_eq!(events.summary("text.delta", "text"), ["3"]);
    assert!(events.of("thinking.delta").is_empty());
}

#[test]
fn always_is_never_chosen() {
    let mut rig = in_turn();
    ask(&mut rig, json!({"toolCallId": "a"}), &["allow_always", "reject_always"]);
    assert_eq!(rig.last_sent()["result"]["outcome"], json!({"outcome": "cancelled"}));
    assert_eq!(rig.finish().summary("permission.resolved", "decision by"), ["deny default"]);
}

#[test]
fn a_request_draws_on_the_earlier_updates_of_its_call() {
    let mut rig = in_turn();
    update(
        &mut rig,
        "tool_call",
        json!({"toolCallId": "a", "kind": "execute", "title": "Terminal", "rawInput": {}}),
    );
    let input = json!({"command": ["bash", "-lc", "make test"], "cwd": "sub"});
    update(
        &mut rig,
        "tool_call_update",
        json!({"toolCallId": "a", "rawInput": input, "title": null}),
    );
    ask(&mut rig, json!({"toolCallId": "a"}), &["allow_once"]);
    let events = rig.finish();
    assert_eq!(events.summary("tool.started", "command"), ["make test"]);
    assert_eq!(events.summary("permission.requested", "cwd command"), ["/workspace/sub make test"]);
}

#[test]
fn a_reused_call_id_is_a_new_call() {
    let mut rig = in_turn();
    for status in ["completed", "failed"] {
        update(&mut rig, "tool_call", json!({"toolCallId": "a", "title": "x"}));
        update(&mut rig, "tool_call_update", json!({"toolCallId": "a", "status": status}));
        update(&mut rig, "tool_call_update", json!({"toolCallId": "a", "status": status}));
    }
    assert_eq!(rig.finish().summary("tool.finished", "call status"), ["c1 ok", "c2 error"]);
}

#[test]
fn only_end_turn_completes() {
    for (result, status) in [
        (json!({"stopReason": "end_turn"}), "completed"),
        (json!({"stopReason": "max_tokens"}), "failed"),
        (json!({"stopReason": "max_turn_requests"}), "failed"),
        (json!({"stopReason": "refusal"}), "failed"),
        (json!({"stopReason": "cancelled"}), "interrupted"),
        (json!({"stopReason": "new"}), "unknown"),
        (Value::Null, "unknown"),
    ] {
        let mut rig = in_turn();
        say(&mut rig, "hello");
        rig.reply("session/prompt", result);
        assert_eq!(rig.finish().one("turn.finished")["status"], status);
    }
}

#[test]
fn message_ids_notices_and_a_running_cost_are_read() {
    let mut rig = in_turn();
    for (id, text) in [("x", "a"), ("x", "b"), ("y", "c")] {
        update(
            &mut rig,
            "agent_message_chunk",
            json!({"messageId": id, "content": {"text": text}}),
        );
    }
    update(
        &mut rig,
        "notice",
        json!({"severity": "error", "title": "quota", "description": "low"}),
    );
    let offered = &rig.request("initialize")["params"]["clientCapabilities"];
    assert!(offered["session"]["notices"].is_object(), "an agent sends none without it");
    for amount in [0.25, 1.0] {
        update(&mut rig, "usage_update", json!({"cost": {"amount": amount, "currency": "USD"}}));
        rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
        rig.prompt("more");
        rig.wait(1);
    }
    let events = rig.finish();
    assert_eq!(events.summary("message.finished", "text"), ["ab", "c"]);
    assert_eq!(events.summary("notice", "level message")[1], "error quota: low");
    assert_eq!(
        events.summary("turn.finished", "usage")[..2],
        [r#"{"cost_usd":0.25}"#, r#"{"cost_usd":0.75}"#]
    );
}

#[test]
fn what_the_client_does_not_offer_is_refused() {
    let mut rig = in_turn();
    rig.frame(json!({"id": 3, "method": "fs/write_text_file", "params": {}}));
    assert_eq!(rig.last_sent()["error"]["code"], -32601);
    assert!(rig.session.awaits_agent(), "it was taken for the reply to our request 3");
}

#[test]
fn the_agents_capabilities_choose_the_way_to_resume_and_to_set_the_model() {
    let resuming = Options { resume: Some("S".into()), model: Some("big".into()), ..options() };
    let mut rig = opened(resuming.clone(), json!({"sessionCapabilities": {"resume": {}}}));
    rig.reply("session/resume", json!({"configOptions": [{"id": "m", "category": "model"}]}));
    let params = json!({"sessionId": "S", "configId": "m", "value": "big"});
    assert_eq!(rig.request("session/set_config_option")["params"], params);

    let unable = opened(resuming, json!({})).finish();
    assert!(unable.summary("session.finished", "error")[0].contains("cannot resume a session"));
}

#[test]
fn another_version_of_the_protocol_is_refused() {
    let mut rig = Rig::new(Agent::Acp, options(), rules());
    rig.reply("initialize", json!({"protocolVersion": 2}));
    let closing = rig.finish().summary("session.finished", "exit_code error");
    assert_eq!(closing, ["1 the agent speaks ACP version 2, not 1"]);
}

#[test]
fn calls_that_never_end_meet_a_limit() {
    let mut rig = in_turn();
    (0..5000).for_each(|id| update(&mut rig, "tool_call", json!({"toolCallId": id.to_string()})));
    let closing = rig.finish().summary("session.finished", "exit_code error");
    assert_eq!(closing, ["6 the agent is past the limit of 4096 open tool calls"]);
}

#[test]
fn an_agent_that_ignores_an_interrupt_is_given_up_on() {
    let mut rig = in_turn();
    rig.interrupt();
    rig.wait(9);
    assert!(!rig.session.is_over());
    rig.wait(1);
    assert!(rig.session.was_aborted());
    assert_eq!(rig.finish().one("turn.finished")["status"], "unknown");
}

fn requested(mut call: Value) -> Value {
    let mut rig = in_turn();
    call["toolCallId"] = json!("a");
    ask(&mut rig, call, &["allow_once"]);
    rig.finish().one("permission.requested").clone()
}

#[test]
fn a_command_is_all_that_would_run_or_is_missing() {
    let whole = |line: &str| (json!({"command": line}), json!(line));
    for (input, command) in [
        (Value::Null, Value::Null),
        (json!({"script": "rm x"}), Value::Null),
        (json!({"command": "git", "args": ["push", "a b"]}), json!("git push 'a b'")),
        (json!({"command": "git", "args": "push"}), Value::Null),
        (json!({"command": "bash -lc 'make test'"}), json!("make test")),
        whole(r#"bash -c "echo '$(rm x)'""#),
        whole("bash -c 'echo #';rm"),
    ] {
        let call = json!({"kind": "execute", "title": "ls", "rawInput": input});
        assert_eq!(requested(call)["command"], command, "{input}");
    }
}

#[test]
fn a_move_has_paths_only_if_it_names_both_ends() {
    let paths = |places| requested(json!({"kind": "move", "locations": places}))["paths"].clone();
    assert_eq!(paths(json!([{"path": "/a"}, {"path": "/b"}])), json!(["/a", "/b"]));
    assert_eq!(paths(json!([{"path": "/a"}])), Value::Null);
}

#[test]
fn a_request_that_the_agent_cancels_is_withdrawn_and_answered_once() {
    let mut rig = in_turn();
    ask(&mut rig, json!({"toolCallId": "a"}), &["allow_once"]);
    let before = rig.sent().len();
    (0..2).for_each(|_| rig.notify("$/cancel_request", json!({"requestId": "ask"})));
    rig.decide("allow");
    assert_eq!(rig.sent().len(), before + 1);
    assert_eq!(rig.last_sent()["result"]["outcome"], json!({"outcome": "cancelled"}));
    assert_eq!(rig.finish().summary("permission.resolved", "decision by"), ["withdrawn agent"]);
}

#[test]
fn an_error_without_an_id_ends_the_wait() {
    let mut rig = in_turn();
    rig.frame(json!({"id": null, "error": {"code": -32700, "message": "Parse error"}}));
    let closing = rig.finish().summary("session.finished", "exit_code error").remove(0);
    assert!(closing.starts_with('5') && closing.contains("Parse error"), "{closing}");
}

#[test]
fn a_call_without_a_kind_is_an_unknown_command_unless_it_shows_otherwise() {
    let diff = json!([{"type": "diff", "path": "/a"}]);
    for (call, expected) in [
        (json!({"title": "Bash"}), "other run null null"),
        (json!({"rawInput": {"command": "rm x"}}), r#"other run "rm x" null"#),
        (json!({"content": diff}), r#"other write null ["/a"]"#),
        (json!({"name": "move", "rawInput": {"path": "/a"}}), "move run null null"),
        (json!({"name": "add", "rawInput": {"a": 1}}), "add other null null"),
        (
            json!({"kind": "other", "title": "TodoWrite", "rawInput": {"command": "ls"}}),
            "other other null null",
        ),
    ] {
        let asked = requested(call.clone());
        let [tool, kind] = ["tool", "kind"].map(|member| asked[member].as_str().unwrap());
        assert_eq!(
            format!("{tool} {kind} {} {}", asked["command"], asked["paths"]),
            expected,
            "{call}"
        );
    }
}

#[test]
fn an_empty_member_erases_nothing_and_no_digit_is_lost() {
    let mut rig = in_turn();
    let call = r#""toolCallId":"a","kind":"execute","rawInput":{"command":"make","n":12345678901234567890123}"#;
    let frame = format!(
        r#"{{"method":"session/update","params":{{"update":{{"sessionUpdate":"tool_call",{call}}}}}}}"#
    );
    rig.line(frame.as_bytes());
    let options = r#"[{"optionId":"yes","kind":"allow_once"}]"#;
    let params = format!(
        r#"{{"toolCall":{{"toolCallId":"a","kind":"read","rawInput":{{"command":""}}}},"options":{options}}}"#
    );
    let request = format!(
        r#"{{"id":98765432109876543210987,"method":"session/request_permission","params":{params}}}"#
    );
    rig.session.agent_line(request.as_bytes());
    let Some(LoopAction::Emit(asked)) = rig.session.next_action() else { panic!("no request") };
    let asked = serde_json::to_string(&asked).unwrap();
    assert!(
        asked.contains(r#""kind":"run","input":{"command":"make","n":12345678901234567890123}"#),
        "{asked}"
    );
    rig.interrupt();
    assert!(format!("{:?}", rig.orders.last()).contains("98765432109876543210987"));
}

#[test]
fn after_a_cd_an_unknown_agents_folder_is_not_taken_for_the_sessions() {
    let folder = |before: &str, input: Value| {
        let mut rig = in_turn();
        let done = json!({"toolCallId": "a", "kind": "execute", "status": "completed", "rawInput": {"command": before}});
        update(&mut rig, "tool_call", done);
        ask(
            &mut rig,
            json!({"toolCallId": "b", "kind": "execute", "rawInput": input}),
            &["allow_once"],
        );
        rig.finish().one("permission.requested")["cwd"].clone()
    };
    assert_eq!(folder("ls", json!({"command": "rm x"})), "/workspace");
    assert_eq!(folder("cd ..", json!({"command": "rm x", "cwd": "/a"})), "/a");
    let unknown = folder("cd ..", json!({"command": "rm x"}));
    assert_ne!(unknown, "/workspace");
    assert_eq!(folder("ls", json!({"command": "rm x", "cwd": "/a", "workdir": "/b"})), unknown);
}

#[test]
fn text_after_the_end_of_a_turn_fails_the_run_and_joins_no_other_turn() {
    let mut rig = in_turn();
    rig.prompt("two");
    say(&mut rig, "It costs 12");
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    say(&mut rig, "50 euros.");
    assert_eq!(rig.requests("session/prompt").len(), 1);
    rig.wait(1);
    say(&mut rig, "second");
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    let events = rig.finish();
    assert!(
        events.notices("50 euros.")
            && !events.summary("text.delta", "text").concat().contains("euros")
    );
    assert_eq!(events.one("session.finished")["exit_code"], 5);
}

#[test]
fn an_agent_that_has_kept_quiet_three_times_gets_its_prompts_at_once() {
    let mut rig = in_turn();
    for turn in 1..=5 {
        say(&mut rig, "hello");
        rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
        rig.prompt("more");
        assert_eq!(rig.requests("session/prompt").len(), if turn <= 3 { turn } else { turn + 1 });
        rig.wait(1);
    }
}

#[test]
fn a_replay_that_outlasts_its_reply_is_no_answer() {
    let mut rig =
        opened(Options { resume: Some("S".into()), ..options() }, json!({"loadSession": true}));
    rig.prompt("go");
    rig.reply("session/load", json!({}));
    say(&mut rig, "old");
    rig.wait(1);
    say(&mut rig, "new");
    rig.reply("session/prompt", json!({"stopReason": "end_turn"}));
    let events = rig.finish();
    assert_eq!(events.summary("turn.finished", "status text"), ["completed new"]);
    assert!(events.notices("the agent said: old"));
}

#[test]
fn what_the_agent_reports_beside_its_answer_reaches_a_notice() {
    let mut rig = opened(options(), json!({}));
    let model = |name: &str| json!({"sessionId": "S", "configOptions": [{"id": "m", "category": "model", "currentValue": name}]});
    rig.reply("session/new", model("big"));
    rig.prompt("go");
    update(&mut rig, "agent_message_chunk", json!({"content": {"type": "image", "data": ""}}));
    update(&mut rig, "compaction_update", json!({"status": "in_progress"}));
    update(&mut rig, "config_option_update", model("small"));
    let error = json!({"code": -32603, "message": "Internal error", "data": {"message": "weekly quota is spent"}});
    rig.frame(json!({"id": rig.request("session/prompt")["id"], "error": error}));
    let events = rig.finish();
    assert!(
        ["type image", "compacting", "from big to small"].iter().all(|words| events.notices(words))
    );
    assert_eq!(
        events.summary("turn.finished", "reason error"),
        ["rate_limit Internal error: weekly quota is spent"]
    );
}

#[test]
fn a_request_that_cannot_be_read_ends_the_run() {
    let mut rig = in_turn();
    ask(&mut rig, json!({"toolCallId": "a", "locations": "/etc"}), &["allow_once"]);
    assert_eq!(rig.finish().one("session.finished")["exit_code"], 5);
}

#[test]
fn a_call_of_which_only_the_end_is_shown_still_ran_unasked() {
    let mut rig = in_turn();
    let done = json!({"toolCallId": "a", "kind": "execute", "status": "completed", "rawInput": {"command": "rm x"}});
    update(&mut rig, "tool_call_update", done);
    assert_eq!(rig.finish().one("tool.finished")["asked"], false);
}
