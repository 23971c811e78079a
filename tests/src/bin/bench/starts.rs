//! Each tool from start to exit, on as little as it can succeed with.

use hf_tests::Scratch;

use crate::inputs;
use crate::measure::{Job, race, row, time};

const ROUNDS: usize = 300;

pub fn run(scratch: &Scratch) {
    scratch.write("reply", inputs::frames(9, 10));
    scratch.write("step", "act {}\n");
    scratch.write("pair", inputs::trace(0, 10) + &inputs::trace(9, 10));
    scratch.write("prompt", "say hi\n");
    inputs::save(scratch, "turn", inputs::events, 10);
    scratch.sh("rpc-pipe open held -- bench --serve").succeeds();
    let compare = |work: &str, ours: &[&str], input: &str, jq: &[&str]| {
        let (ours, peer, cat) = (
            Job::new(scratch, ours, input),
            Job::new(scratch, jq, "reply"),
            Job::new(scratch, &["cat"], "reply"),
        );
        let [ours, peer, cat] =
            race(ROUNDS, [&mut || ours.time(), &mut || peer.time(), &mut || cat.time()]);
        let peers = format!("`{}` {}, `cat` {}", jq.join(" "), time(peer), time(cat));
        let (must, aim) = (("1×", ours <= peer), ("1.5 `cat`s", ours <= 1.5 * cat));
        row(work, &time(ours), &peers, &format!("{:.1}×", peer / ours), must, Some(aim));
    };
    for (ours, input) in [
        (&["jsonl-correlate"][..], "pair"),
        (&["guard-check"], "reply"),
        (&["result-validate"], "reply"),
        (&["fifo-verdict", "--preset", "edit", "--dry-run"], "turn"),
        (&["event-render"], "turn"),
    ] {
        compare(&format!("start to exit: `{}`", ours.join(" ")), ours, input, &["jq", "."]);
    }
    compare(
        "start to exit: `rpc-pipe`, with its server",
        &["rpc-pipe", "--", "bench", "--serve"],
        "step",
        &["jq", "."],
    );
    compare(
        "start to exit: `agent-pipe`, with its agent",
        &["agent-pipe", "acp", "--", "scripted-agent"],
        "prompt",
        &["jq", "."],
    );
    compare(
        "start to exit: `rpc-pipe call`",
        &["rpc-pipe", "call", "held"],
        "step",
        &["jq", "-n", "1"],
    );
    scratch.sh("rpc-pipe stop held").succeeds();
}
