//! Ten times the input should take ten times as long, and no more.

use std::io::Write;
use std::process::Stdio;

use hf_tests::Scratch;

use crate::inputs::{self, LINES_IN_100_MB, Stream};
use crate::measure::{Job, race, row, seconds, time};

const PIECE: usize = 512;

/// Each tool, a stream of its kind, and the line of that stream that may be made long.
const TOOLS: [(&[&str], Stream, usize); 7] = [
    (&["rpc-pipe", "--window", "64", "--", "bench", "--serve"], inputs::steps, 0),
    (&["jsonl-correlate"], inputs::trace, 9),
    (&["guard-check"], inputs::frames, 9),
    (&["result-validate", "--turn"], inputs::events, 4),
    (&["fifo-verdict", "--preset", "edit", "--dry-run"], inputs::events, 4),
    (&["event-render"], inputs::events, 7),
    (&["agent-pipe", "acp", "--", "scripted-agent"], |_, _| "the quick\n".into(), 0),
];

pub fn run(scratch: &Scratch) {
    let short_lines = TOOLS[..6].iter().map(|&(argv, stream, _)| {
        inputs::save(scratch, "small", stream, LINES_IN_100_MB / 10);
        inputs::save(scratch, "large", stream, LINES_IN_100_MB);
        let [small, large] = ["small", "large"].map(|input| Job::new(scratch, argv, input));
        (argv[0], race(5, [&mut || small.time(), &mut || large.time()]))
    });
    report("10 to 100 MB of short lines", short_lines);
    let long_line = TOOLS.iter().map(|&(argv, stream, long)| {
        let [small, large] = [6_000_000, 60_000_000].map(|length| {
            let line = |n| {
                stream(n, 10).replacen(
                    "the quick",
                    &"x".repeat(if n == long { length } else { 1 }),
                    1,
                )
            };
            (0..10).map(line).collect::<String>()
        });
        (
            argv[0],
            race(
                3,
                [&mut || trickle(scratch, argv, &small), &mut || trickle(scratch, argv, &large)],
            ),
        )
    });
    report("one line of 6 to 60 MB in 512-byte writes", long_line);
}

fn trickle(scratch: &Scratch, argv: &[&str], input: &str) -> f64 {
    seconds(|| {
        let mut tool = scratch
            .command(argv[0])
            .args(&argv[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut stdin = tool.stdin.take().unwrap();
        input.as_bytes().chunks(PIECE).for_each(|piece| stdin.write_all(piece).unwrap());
        drop(stdin);
        assert!(tool.wait().unwrap().success(), "{argv:?}");
    })
}

/// Reports the tool that grows the most.
fn report<'a>(work: &str, tools: impl Iterator<Item = (&'a str, [f64; 2])>) {
    let growth = |(_, [small, large]): &(&str, [f64; 2])| large / small;
    let worst @ (tool, [small, large]) =
        tools.max_by(|a, b| growth(a).total_cmp(&growth(b))).unwrap();
    let (work, ratio) =
        (format!("{work}, the steepest tool: `{tool}`"), format!("{:.1}×", growth(&worst)));
    row(&work, &time(large), &format!("a tenth of it {}", time(small)), &ratio);
}
