mod choices;
mod commands;
mod schemas;
mod targets;
mod turns;
mod values;

use hf_tests::{Run, Scratch};

/// Whatever the failure, nothing may be printed.
#[track_caller]
fn validate(flags: &str, input: impl Into<Vec<u8>>) -> Run {
    let run = Scratch::new().sh_with(&format!("result-validate {flags}"), input);
    if run.code == 0 { run.succeeds() } else { run.prints("") }
}
