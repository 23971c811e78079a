//! `rpc-pipe` and `mcp-call` on real MCP and language servers. Each test is ignored, and
//! `make test-peers` runs them.

mod lsp;
mod mcp;

use hf_tests::{Run, Scratch};

#[track_caller]
fn run(scratch: &Scratch, peers: &str, script: &str) -> Run {
    let run = scratch.start_with_peer(peers, &format!("set -e\n{script}")).finish();
    scratch.wait_until_no_process_is_left();
    run
}
