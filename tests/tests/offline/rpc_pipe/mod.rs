mod children;
mod damaged;
mod held_calls;
mod held_lifetime;
mod held_limits;
mod held_output;
mod lsp;
mod mcp;
mod replies;
mod steps;

use hf_tests::{Run, Scratch};
use serde_json::Value;

const PRACTICE: &str = "practice-server serve --app Demo --app Broken --effects effects";
const OBSERVE: &str = r#"observe {"scope":{"app":"Demo"}}"#;

/// The step that clicks `label` in the observation named `look`.
fn click(label: &str) -> String {
    format!(
        r#"act {{"scope":{{"app":"Demo"}},"observationId":{{"@get":".look.result.observationId"}},"action":{{"operation":"click","targetId":{{"@get":".look.result.candidates[?@.label=='{label}'].id"}}}}}}"#
    )
}

/// Runs `steps` against the scripted server, as JSON-RPC.
#[track_caller]
fn jsonrpc(scratch: &Scratch, flags: &str, steps: &str) -> Run {
    scratch.sh_with(&format!("rpc-pipe --dialect jsonrpc {flags} -- scripted-server"), steps)
}

/// The id, code and exit code of each failure record.
#[track_caller]
fn failures(run: &Run) -> Vec<String> {
    let is_failure = |record: &Value| record["error"]["source"] == "rpc-pipe";
    let brief = |r: Value| {
        format!("{} {} {}", r["id"], r["error"]["code"].as_str().unwrap(), r["error"]["exit_code"])
    };
    run.records().into_iter().filter(is_failure).map(brief).collect()
}

/// The frames that the trace shows as sent.
fn sent(scratch: &Scratch) -> Vec<String> {
    let trace = scratch.read("trace");
    let frames = trace.lines().filter(|line| line.starts_with(r#"{"dir":"send""#));
    frames
        .map(|line| line.split_once(r#""frame":"#).unwrap().1.strip_suffix('}').unwrap().to_owned())
        .collect()
}
