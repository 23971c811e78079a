mod one_reply;
mod pages;
mod pairs;
mod protocols;

use hf_tests::{Run, Scratch};
use proptest::test_runner::{Config, RngSeed};

const RECORDED: &str = r#""$REPO"/tests/transcripts"#;

#[track_caller]
fn correlate(flags: &str, lines: &[impl AsRef<str>]) -> Run {
    let input: String = lines.iter().map(|line| format!("{}\n", line.as_ref())).collect();
    Scratch::new().sh_with(&format!("jsonl-correlate {flags}"), input)
}

fn request(id: &str) -> String {
    format!(r#"{{"id":{id},"method":"m"}}"#)
}

fn reply(id: &str) -> String {
    format!(r#"{{"id":{id},"result":{id}}}"#)
}

/// The id and status of each pair, and the exit code of a failure record.
fn summary(run: &Run) -> Vec<String> {
    let brief = |record: &serde_json::Value| match record["status"].as_str() {
        Some(status) => format!("{} {status}", record["id"]),
        None => format!("exit {}", record["error"]["exit_code"]),
    };
    run.records().iter().map(brief).collect()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
