use hf_tests::Scratch;
use hf_tests::events::schema;
use serde_json::{Value, json};

use crate::agent_pipe::{harness, run};

/// Each call is a writer that comes and goes.
fn tell(scratch: &Scratch, text: impl AsRef<[u8]>) {
    std::fs::write(scratch.path("fifo"), text).unwrap();
}

fn verdict(request: &Value, decision: &str) -> String {
    format!("{}\n", json!({"id": request["id"], "decision": decision, "reason": "because"}))
}

#[test]
fn with_nobody_to_ask_a_request_is_denied_with_advice() {
    let scratch = Scratch::new();
    let events = run(&scratch, "", "run touch made").succeeds().events();
    assert_eq!(events.summary("permission.resolved", "decision by"), ["deny default"]);
    assert_eq!(events.one("tool.finished")["status"], "denied");
    assert!(events.notices("--skip-permissions"));
    assert!(!scratch.path("made").exists());
}

#[test]
fn verdicts_decide_in_any_order() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "");
    live.prompt("together\nrun touch no\nrun echo once >>yes");
    let [first, second] = [(); 2].map(|()| live.until("permission.requested"));
    assert!(schema("verdict").is_valid(&verdict(&first, "deny").parse().unwrap()));
    tell(&scratch, verdict(&second, "allow"));
    live.until("tool.finished");
    tell(
        &scratch,
        verdict(&second, "allow") + &verdict(&first, "deny") + &verdict(&first, "allow"),
    );
    let events = live.finish().succeeds().events();
    let resolved = events.summary("permission.resolved", "decision by reason");
    assert_eq!(resolved, ["allow fifo because", "deny fifo because"]);
    assert_eq!((scratch.read("yes"), scratch.path("no").exists()), ("once\n".into(), false));
}

#[test]
fn nothing_but_a_sound_verdict_for_the_open_request_allows() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "");
    live.prompt("run touch made");
    let request = live.until("permission.requested");
    let id = &request["id"];
    for line in [
        "allow".into(),
        r#"{"decision":"allow"}"#.into(),
        r#"{"id":"c1","decision":"allow"}"#.into(),
        format!(r#"{{"id":{id},"decision":"yes"}}"#),
        format!(r#"{{"id":{id},"decision":true}}"#),
        format!(r#"[{id},"allow",null]"#),
        format!(r#"{{"id":{id},"decision":"allow","reason":"#),
        "x".repeat(100_000),
    ] {
        tell(&scratch, line + "\n");
        assert!(live.until("notice")["message"].as_str().unwrap().starts_with("ignored a"));
    }
    tell(&scratch, verdict(&request, "deny"));
    assert_eq!(live.finish().succeeds().events().one("tool.finished")["status"], "denied");
    assert!(!scratch.path("made").exists());
}

#[test]
fn a_verdict_may_lack_its_newline_or_be_pretty_printed() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "");
    live.prompt("run true\nrun true");
    let allow = |request: Value| json!({"id": request["id"], "decision": "allow"});
    tell(&scratch, allow(live.until("permission.requested")).to_string());
    tell(&scratch, format!("{:#}\r\n", allow(live.until("permission.requested"))));
    assert_eq!(live.finish().succeeds().events().summary("tool.finished", "status"), ["ok", "ok"]);
}

#[test]
fn no_verdict_in_time_denies_and_a_late_one_allows_nothing() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent --ask-timeout 50ms");
    live.prompt("run touch made");
    let request = live.until("permission.requested");
    live.until("turn.finished");
    tell(&scratch, verdict(&request, "allow"));
    live.until("notice");
    let events = live.finish().succeeds().events();
    assert_eq!(events.summary("permission.resolved", "decision by"), ["deny timeout"]);
    assert!(!scratch.path("made").exists());
}

#[test]
fn an_interrupt_withdraws_the_request() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent");
    live.prompt("run touch made");
    live.until("permission.requested");
    live.interrupt();
    let events = live.finish().succeeds().events();
    assert_eq!(events.one("permission.resolved")["decision"], "withdrawn");
    assert_eq!(events.one("turn.finished")["status"], "interrupted");
}

#[test]
fn a_hard_stop_outranks_skip_permissions() {
    let scratch = Scratch::new();
    scratch.write("policy.toml", "deny = [\"run:echo *\"]\nhard-stop = [\"write:secret\"]\n");
    let flags = "--skip-permissions --hard-stop 'run:touch *' --hard-stop-file policy.toml";
    let prompt = "run true && env touch made\nwrite secret x\nrun echo fine";
    let events = run(&scratch, flags, prompt).succeeds().events();
    let resolved = events.summary("permission.resolved", "decision by");
    assert_eq!(resolved, ["deny hard-stop", "deny hard-stop", "allow skip"]);
    assert!(events.notices("chooses what to ask about"));
    assert!(!scratch.path("made").exists() && !scratch.path("secret").exists());
}

#[test]
fn the_runs_own_files_cannot_be_written() {
    let scratch = Scratch::new();
    let flags = "--skip-permissions --log-file log --response-fifo fifo --trace trace \
                 --history-file chat --save-history";
    let prompt = "run echo x >log\nrun echo x >./fifo\nwrite trace x\nwrite chat x\nrun cat $unknown </dev/null";
    run(&scratch, flags, prompt).succeeds();
    let by = scratch.logged_runs("log")[0].summary("permission.resolved", "by");
    assert_eq!(by, ["hard-stop", "hard-stop", "hard-stop", "hard-stop", "skip"]);
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_runs_when_the_log_cannot_be_written() {
    let scratch = Scratch::new();
    let flags = "--skip-permissions --log-file /dev/full --response-fifo fifo";
    run(&scratch, flags, "run touch made").fails(6, "cannot write to /dev/full");
    assert!(!scratch.path("made").exists());
}
