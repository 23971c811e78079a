//! From a request in the log to its verdict, read from the FIFO.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use hf_tests::Scratch;

use crate::inputs::events;
use crate::measure::{percentile, row, seconds, time};

const REQUESTS: usize = 5000;

pub fn run(scratch: &Scratch) {
    scratch.sh("mkfifo verdicts there back; : > log").succeeds();
    let open =
        |name: &str| File::options().read(true).append(true).open(scratch.path(name)).unwrap();
    let (mut log, mut there) = (open("log"), open("there"));
    let (mut verdicts, mut back) = (BufReader::new(open("verdicts")), BufReader::new(open("back")));
    let gate = scratch.start("exec fifo-verdict --preset edit --allow 'run:cargo test *' --log-file log --response-fifo verdicts > /dev/null");
    let echo = scratch.start("exec cat < there > back");
    let count = 10 * REQUESTS + 10;
    log.write_all((events(0, count) + &events(1, count)).as_bytes()).unwrap();
    let round_trip = |request: &str, out: &mut File, answers: &mut BufReader<File>, id: &str| {
        // An agent asks after a pause, when the gate is asleep.
        std::thread::sleep(Duration::from_micros(300));
        let mut answer = String::new();
        let took = seconds(|| {
            out.write_all(request.as_bytes()).unwrap();
            answers.read_line(&mut answer).unwrap();
        });
        assert!(answer.contains(id), "{answer}");
        took
    };
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for n in 0..REQUESTS {
        let (request, id) = (events(10 * n + 2, count), format!("\"r{n}\""));
        ours.push(round_trip(&request, &mut log, &mut verdicts, &id));
        log.write_all(events(10 * n + 3, count).as_bytes()).unwrap();
        bare.push(round_trip(&request, &mut there, &mut back, &id));
    }
    log.write_all((events(count - 2, count) + &events(count - 1, count)).as_bytes()).unwrap();
    drop(there);
    gate.finish().succeeds();
    echo.finish().succeeds();
    let [ours, bare] =
        [ours, bare].map(|mut samples| [50, 99].map(|percent| percentile(&mut samples, percent)));
    let show = |[median, p99]: [f64; 2]| format!("{}, p99 {}", time(median), time(p99));
    let (must, aim) = (("1 ms", ours[0] < 1e-3), ("p99 200 µs", ours[1] <= 200e-6));
    let ratio = format!("{:.1} round trips", ours[0] / bare[0]);
    row(
        "request in the log to verdict read",
        &show(ours),
        &format!("FIFO round trip {}", show(bare)),
        &ratio,
        must,
        Some(aim),
    );
}
