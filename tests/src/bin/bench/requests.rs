//! `rpc-pipe` against a server that answers at once.

use std::io::{BufRead, Write};

use hf_tests::Scratch;

use crate::measure::{Job, Talker, race, row, seconds};

const REQUESTS: usize = 50_000;
const ROUNDS: usize = 9;

/// Answers each request with one write, without parsing more than its id.
pub fn serve() {
    let (mut stdin, mut stdout) = (std::io::stdin().lock(), std::io::stdout().lock());
    let mut line = Vec::new();
    while stdin.read_until(b'\n', &mut line).unwrap() > 0 {
        line.truncate(line.iter().position(|&byte| byte == b',').unwrap());
        line.extend_from_slice(b",\"result\":{\"status\":\"executed\"}}\n");
        stdout.write_all(&line).unwrap();
        line.clear();
    }
}

pub fn run(scratch: &Scratch) {
    let requests: Vec<_> = (1..=REQUESTS)
        .map(|id| format!("{{\"id\":{id},\"method\":\"act\",\"args\":{{}}}}\n"))
        .collect();
    scratch.write("requests", requests.concat());
    let through = |window| {
        Job::new(scratch, &["rpc-pipe", "--window", window, "--", "bench", "--serve"], "requests")
    };
    let (single, windowed, alone) =
        (through("1"), through("64"), Job::new(scratch, &["bench", "--serve"], "requests"));
    assert!(single.output() == alone.output() && windowed.output() == alone.output());
    let mut bare = || {
        seconds(|| {
            let mut server = Talker::start(scratch.command("bench").arg("--serve"));
            requests.iter().for_each(|request| _ = server.exchange(request, "executed"));
            server.finish();
        })
    };
    let times = race(
        ROUNDS,
        [&mut || single.time(), &mut bare, &mut || windowed.time(), &mut || alone.time()],
    );
    let [single, bare, windowed, alone] = times.map(|seconds| REQUESTS as f64 / seconds);
    let rate = |rate: f64| format!("{:.0}k/s", rate / 1000.0);
    let share = single / bare;
    let peer = format!("a bare loop {}", rate(bare));
    row(
        "`rpc-pipe`, one in flight",
        &rate(single),
        &peer,
        &format!("{:.0}% of its rate", share * 100.0),
    );
    let peer = format!("one in flight {}, the server alone {}", rate(single), rate(alone));
    row(
        "`rpc-pipe --window 64`",
        &rate(windowed),
        &peer,
        &format!("{:.0}× one in flight", windowed / single),
    );
}
