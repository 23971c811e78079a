//! What is particular to the real Claude Code, Codex and Gemini CLI: each way around a gate that
//! one of them has, and each thing that it reports in a way of its own.

mod claude;
mod claude_old;
mod codex;
mod codex_apps;
mod confined;
mod gemini;
mod own_sandbox;

use hf_tests::{Live, Run, Scratch};

/// A gate whose agent reads control lines. The agent's name follows, and then its own words.
fn gate(rules: &str) -> String {
    format!("fifo-verdict {rules} -- agent-pipe --persistent")
}

/// Runs `script`, which ends in an agent that reads control lines, on these prompts.
#[track_caller]
fn play(scratch: &Scratch, peer: &str, script: &str, prompts: &[&str]) -> Run {
    let mut live = Live::new(scratch.start_with_peer(peer, script));
    prompts.iter().for_each(|prompt| live.prompt(prompt));
    live.finish()
}
