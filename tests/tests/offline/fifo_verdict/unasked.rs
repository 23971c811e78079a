//! Calls that ran without a request.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::fifo_verdict::attached::Agent;
use crate::fifo_verdict::{request, resolved};

const TURN: &str = r#"{"type":"turn.finished","status":"completed","text":"done","n":1.10}"#;

fn started(call: &str, command: &str) -> String {
    json!({"type": "tool.started", "call": call, "tool": "Bash", "kind": "run", "command": command})
        .to_string()
}

fn finished(call: &str) -> String {
    json!({"type": "tool.finished", "call": call, "status": "ok", "asked": false, "id": call})
        .to_string()
}

fn gets_stop(agent: &mut Agent) -> String {
    let line: Value = serde_json::from_str(&agent.verdict_line()).unwrap();
    assert_eq!(line["type"], "stop");
    line["reason"].as_str().unwrap().to_owned()
}

#[test]
fn what_the_policy_or_read_only_allows_lets_the_run_go_on() {
    let (mut agent, gate) = Agent::started("--allow 'run:make *'");
    agent.log(&[
        &started("a", "make x"),
        &started("b", "cat notes"),
        &finished("b"),
        &finished("a"),
    ]);
    agent.gets("b", "allow");
    agent.gets("a", "allow");
    agent.log(&[TURN]);
    assert!(agent.finish(gate).succeeds().stdout.contains(TURN));
    assert_eq!(agent.scratch.read("audit"), "");
}

#[test]
fn a_refused_one_stops_the_run_even_if_the_agent_goes_on() {
    let (mut agent, gate) = Agent::started("--deny read:.env");
    agent.log(&[&started("a", "cat .env"), &finished("a"), &request("b", "run:ls")]);
    assert!(gets_stop(&mut agent).contains("read:.env"));
    agent.gets("b", "deny");
    agent.log(&[TURN]);
    let run = agent.finish(gate).fails(4, "the agent ran Bash without being allowed to");
    let [.., turn, end] = &run.records()[..] else { panic!() };
    assert_eq!((&turn["status"], &turn["reason"]), (&json!("failed"), &json!("policy")));
    assert!(run.stdout.contains(r#""n":1.10"#) && end["exit_code"] == 4);
    let record = &agent.scratch.records("audit")[0];
    assert_eq!(
        [&record["by"], &record["decision"], &record["command"]],
        ["unasked", "deny", "cat .env"]
    );
}

#[test]
fn an_ask_a_doubt_and_a_call_that_was_denied_are_refusals() {
    let mut denied: Value = serde_json::from_str(&request("r", "run:ls")).unwrap();
    denied["call"] = "a".into();
    let lost =
        json!({"type": "tool.finished", "call": "a", "status": "ok", "asked": false, "cwd": ""});
    for lines in [
        vec![started("a", "git log"), finished("a")],
        vec![finished("a")],
        vec![started("a", "cat notes"), lost.to_string()],
        vec![denied.to_string() + "\n" + &resolved("r", "deny"), finished("a")],
        vec![denied.to_string(), started("a", "ls"), resolved("r", "deny"), finished("a")],
    ] {
        let (mut agent, gate) = Agent::started("--ask 'run:git log *'");
        agent.log(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        gets_stop(&mut agent);
        agent.finish(gate).exits(4);
        let replayed =
            agent.scratch.sh("fifo-verdict --ask 'run:git log *' --dry-run log").last_record();
        assert_eq!([&replayed["decision"], &replayed["by"]], ["deny", "unasked"]);
    }
}

#[test]
fn agent_pipe_itself_fails_the_turn_and_starts_no_other() {
    let scratch = Scratch::new();
    let script =
        "fifo-verdict --allow 'run:touch later' --log-file log -- agent-pipe acp -- scripted-agent";
    scratch.sh_with(script, "unasked run ls").succeeds();
    let prompts = ["unasked run touch early", "run touch later"];
    let prompts = prompts.map(|text| json!({"type": "prompt", "text": text}).to_string() + "\n");
    std::fs::remove_file(scratch.path("log")).unwrap();
    let script = format!("{script} > out; status=$?; cat out; exit $status");
    let run = scratch.sh_with(&script, prompts.concat()).fails(4, "touch early");
    assert_eq!(run.stdout, scratch.read("log"), "the gate had to restate an event");
    let turn = run.records().into_iter().find(|event| event["type"] == "turn.finished").unwrap();
    assert_eq!([&turn["status"], &turn["reason"]], ["failed", "policy"]);
    assert!(scratch.path("early").exists() && !scratch.path("later").exists());
}
