//! `agent-pipe` against the scripted ACP agent, and against shell scripts that misbehave.

mod attachments;
mod budgets;
mod confined;
mod controls;
mod copies;
mod ending;
mod history;
mod input;
mod own_files;
mod permissions;
mod restarts;
mod schema;
mod stdin;
mod turns;
mod unasked;
mod usage;

use hf_tests::{Live, Run, Scratch};

/// Runs `agent-pipe FLAGS` on the scripted agent, with `stdin`.
#[track_caller]
fn run(scratch: &Scratch, flags: &str, stdin: impl Into<Vec<u8>>) -> Run {
    scratch.sh_with(&format!("agent-pipe {flags} acp -- scripted-agent"), stdin)
}

/// The same with stdin left open, in harness mode, with the log on stdout.
fn harness(scratch: &Scratch, flags: &str) -> Live {
    let script =
        format!("exec agent-pipe --log-file - --response-fifo fifo {flags} acp -- scripted-agent");
    Live::new(scratch.start(&script))
}

/// A control line for each of `prompts`.
fn prompts(prompts: &[&str]) -> String {
    let line = |text| format!("{}\n", serde_json::json!({"type": "prompt", "text": text}));
    prompts.iter().map(line).collect()
}
