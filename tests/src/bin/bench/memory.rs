//! The peak memory of each streaming tool, at 100 MB and at 1 GB.

use std::process::Stdio;

use hf_tests::Scratch;

use crate::inputs::{self, LINES_IN_100_MB, Stream};
use crate::measure::{Talker, row};

/// In MiB. It has to be read while the process lives.
pub fn peak(pid: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    kib.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

fn report(work: &str, measure: impl Fn(usize) -> f64) {
    let (small, large) = (measure(LINES_IN_100_MB), measure(10 * LINES_IN_100_MB));
    let (ours, peer) = (format!("{large:.1} MiB at 1 GB"), format!("{small:.1} MiB at 100 MB"));
    row(&format!("peak memory: `{work}`"), &ours, &peer, &format!("{:.2}×", large / small));
}

pub fn run(scratch: &Scratch) {
    for (work, rest, stream) in [
        ("rpc-pipe --window 64", "-- bench --serve", inputs::steps as Stream),
        ("jsonl-correlate", "", inputs::trace),
        ("guard-check", "", inputs::frames),
        ("result-validate --turn", "", inputs::events),
        ("fifo-verdict --dry-run", "--preset edit", inputs::events),
        ("event-render", "", inputs::events),
    ] {
        report(work, |count| {
            let mut command = scratch.command("sh");
            command
                .args(["-c", &format!("exec {work} {rest}")])
                .stdin(Stdio::piped())
                .stdout(Stdio::null());
            let mut tool = command.spawn().unwrap();
            let mut stdin = tool.stdin.take().unwrap();
            // All but the last line, at which a tool may exit.
            inputs::pour(stream, 0..count - 1, count, &mut stdin);
            let peak = peak(tool.id());
            inputs::pour(stream, count - 1..count, count, stdin);
            assert!(tool.wait().unwrap().success(), "{work}");
            peak
        });
    }
    report("agent-pipe --persistent", |count| {
        let flags = "--persistent --log-file - --response-fifo fifo acp -- scripted-agent";
        let mut agent = Talker::start(scratch.command("agent-pipe").args(flags.split(' ')));
        // A turn of 1000 small deltas makes a little over 100 kB of events.
        for _ in 0..count * inputs::LINE / 100_000 {
            agent.exchange("{\"type\":\"prompt\",\"text\":\"flood 1000\"}\n", "\"turn.finished\"");
        }
        let peak = peak(agent.child.id());
        agent.finish();
        peak
    });
}
