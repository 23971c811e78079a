//! Each tool from start to exit, on as little as it can succeed with.

use hf_tests::Scratch;

use crate::inputs;
use crate::measure::{Job, race, row, speed, time};

const ROUNDS: usize = 300;

const AGENTS_FRAMES: &str = "agent-pipe --trace sent acp -- scripted-agent < prompt > /dev/null
    jq -c 'select(.dir == \"send\").frame' sent";

pub fn run(scratch: &Scratch) {
    scratch.write("reply", inputs::frames(9, 10));
    scratch.write("step", "act {}\n");
    scratch.write("pair", inputs::trace(0, 10) + &inputs::trace(9, 10));
    scratch.write("prompt", "say hi\n");
    inputs::save(scratch, "turn", inputs::events, 10);
    scratch.sh("rpc-pipe open held -- bench --serve").succeeds();
    scratch.write("frames", scratch.sh(AGENTS_FRAMES).succeeds().stdout);
    scratch.write("request", "{\"id\":1,\"method\":\"act\",\"args\":{}}\n");
    for (ours, input) in [
        (&["jsonl-correlate"][..], "pair"),
        (&["guard-check"], "reply"),
        (&["result-validate"], "reply"),
        (&["fifo-verdict", "--preset", "edit", "--dry-run"], "turn"),
        (&["event-render"], "turn"),
    ] {
        compare(scratch, &ours.join(" "), Job::new(scratch, ours, input), None, &["jq", "."]);
    }
    for (tool, input, child, childs_input) in [
        (&["rpc-pipe"][..], "step", &["bench", "--serve"][..], "request"),
        (&["agent-pipe", "acp"], "prompt", &["scripted-agent"], "frames"),
    ] {
        let ours = Job::new(scratch, &[tool, &["--"], child].concat(), input);
        compare(scratch, tool[0], ours, Some(Job::new(scratch, child, childs_input)), &["jq", "."]);
    }
    let call = Job::new(scratch, &["rpc-pipe", "call", "held"], "step");
    compare(scratch, "rpc-pipe call", call, None, &["jq", "-n", "1"]);
    scratch.sh("rpc-pipe stop held").succeeds();
}

/// The time of `child` alone, for the same exchange, is shown beside the whole.
fn compare(scratch: &Scratch, work: &str, ours: Job, child: Option<Job>, jq: &[&str]) {
    let (peer, cat) = (Job::new(scratch, jq, "reply"), Job::new(scratch, &["cat"], "reply"));
    let mut alone = || child.as_ref().map_or(0.0, Job::time);
    let [whole, alone, peer, cat] =
        race(ROUNDS, [&mut || ours.time(), &mut alone, &mut || peer.time(), &mut || cat.time()]);
    let childs = child.map(|_| format!(", of which its child {}", time(alone))).unwrap_or_default();
    let peers = format!("`{}` {}, `cat` {}", jq.join(" "), time(peer), time(cat));
    let ratio = format!("{} than jq", speed(whole, peer));
    row(&format!("start to exit: `{work}`"), &(time(whole) + &childs), &peers, &ratio);
}
