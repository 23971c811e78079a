mod advice;
mod against_bash;
mod asking;
mod attached;
mod commands;
mod confined;
mod files;
mod logs;
mod mapping;
mod paths;
mod presets;
mod reach;
mod running;
mod unasked;

use hf_tests::Scratch;
use serde_json::{Value, json};

const STARTED: &str = r#"{"type":"session.started","seq":1,"v":1,"agent":"acp","session":"s"}"#;
const FINISHED: &str = r#"{"type":"session.finished","seq":9,"exit_code":0}"#;

/// A `permission.requested` line for `KIND:TEXT`. Several paths have commas between them.
fn request(id: &str, asked: &str) -> String {
    let (kind, text) = asked.split_once(':').unwrap();
    let mut event = json!({"type": "permission.requested", "id": id, "tool": "T", "kind": kind});
    match kind {
        "run" => event["command"] = text.into(),
        "read" | "write" => event["paths"] = text.split(',').collect(),
        "fetch" => event["url"] = text.into(),
        _ => (event["kind"], event["tool"]) = ("other".into(), text.into()),
    }
    event.to_string()
}

fn resolved(id: &str, decision: &str) -> String {
    json!({"type": "permission.resolved", "id": id, "decision": decision, "by": "fifo"}).to_string()
}

/// The verdict on each request, under the rules that `flags` give.
#[track_caller]
fn verdicts(scratch: &Scratch, flags: &str, requests: &[impl AsRef<str>]) -> Vec<Value> {
    let input: String = requests.iter().map(|asked| request("r", asked.as_ref()) + "\n").collect();
    let script = format!("HOME=$PWD-home fifo-verdict {flags} --dry-run --allow-empty");
    let verdicts = scratch.sh_with(&script, input).succeeds().records();
    assert_eq!(verdicts.len(), requests.len());
    verdicts
}

/// Checks that every request gets `decision`, and names all that do not.
#[track_caller]
fn expect(scratch: &Scratch, flags: &str, decision: &str, requests: &[impl AsRef<str>]) {
    let answered = requests.iter().zip(verdicts(scratch, flags, requests));
    let wrong: Vec<_> = answered
        .filter(|(_, verdict)| verdict["decision"] != decision)
        .map(|(asked, verdict)| format!("{:?}\n    {}", asked.as_ref(), verdict["reason"]))
        .collect();
    assert!(wrong.is_empty(), "under {flags}, these did not get {decision}:\n{}", wrong.join("\n"));
}

fn runs(commands: &[&str]) -> Vec<String> {
    commands.iter().map(|command| format!("run:{command}")).collect()
}

#[track_caller]
fn reason(scratch: &Scratch, flags: &str, asked: &str) -> String {
    verdicts(scratch, flags, &[asked])[0]["reason"].as_str().unwrap().to_owned()
}
