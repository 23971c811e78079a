mod audit;
mod commands;
mod postconditions;
mod statuses;

use hf_tests::{Run, Scratch};

const RECORDED: &str = r#""$REPO"/tests/transcripts/guarded"#;

fn lines(records: &[&str]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[track_caller]
fn check(flags: &str, records: &[&str]) -> Run {
    Scratch::new().sh_with(&format!("guard-check {flags}"), lines(records))
}
