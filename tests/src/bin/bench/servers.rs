//! One tool call on a real MCP server that is kept running: `mcp-call --held` beside mcporter
//! with its own daemon, and beside `cat`.

use hf_tests::Scratch;
use serde_json::json;

use crate::measure::{Job, race, row, speed, time};

const ROUNDS: usize = 500;
/// It takes a hundred times as long.
const PEERS_ROUNDS: usize = 15;

pub fn run(scratch: &Scratch) {
    print!(
        "{}",
        scratch.start_with_peer("mcp+mcporter", "bench --inside-servers").finish().exits(0).stdout
    );
}

/// The part that runs under the launcher.
pub fn run_inside() {
    let scratch = Scratch::new();
    let server = json!({"command": "mcp-server-everything", "lifecycle": "keep-alive"});
    scratch.write(
        "config/mcporter.json",
        json!({"imports": [], "mcpServers": {"e": server}}).to_string(),
    );
    scratch.write("empty", "");
    scratch
        .sh("rpc-pipe open e --dialect mcp -- mcp-server-everything && mcporter daemon start")
        .exits(0);
    let ours = Job::new(&scratch, &["mcp-call", "--held", "e", "get-sum", "a=2", "b=3"], "empty");
    let peer = Job::new(&scratch, &["mcporter", "call", "e.get-sum", "a=2", "b=3"], "empty");
    scratch.write("answer", ours.output());
    assert_eq!(peer.output(), scratch.read("answer"));
    let status = scratch.sh("mcporter daemon status").exits(0).stdout;
    assert!(
        status.contains("e: connected"),
        "mcporter's daemon does not hold the server:\n{status}"
    );
    let cat = Job::new(&scratch, &["cat"], "answer");
    let [ours, cat] = race(ROUNDS, [&mut || ours.time(), &mut || cat.time()]);
    let [peer] = race(PEERS_ROUNDS, [&mut || peer.time()]);
    row(
        "`mcp-call --held`, start to exit, real `server-everything`",
        &time(ours),
        &format!("`mcporter call` with its daemon {}, `cat` {}", time(peer), time(cat)),
        &format!("{}; {:.1} `cat`s", speed(ours, peer), ours / cat),
    );
    scratch.sh("rpc-pipe stop e && mcporter daemon stop").exits(0);
}
