//! Timing, and the rows of the table.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use hf_tests::Scratch;

/// A command with its stdin from a file of the scratch folder.
pub struct Job<'a> {
    scratch: &'a Scratch,
    program: PathBuf,
    arguments: Vec<String>,
    input: PathBuf,
}

impl<'a> Job<'a> {
    pub fn new(scratch: &'a Scratch, argv: &[&str], input: &str) -> Self {
        // Found once, so that no side pays for a search of PATH.
        let program =
            scratch.sh(&format!("command -v {}", argv[0])).succeeds().stdout.trim().into();
        let arguments = argv[1..].iter().map(|&word| word.to_owned()).collect();
        Job { scratch, program, arguments, input: scratch.path(input) }
    }

    fn command(&self) -> Command {
        let mut command = self.scratch.command(&self.program);
        command.args(&self.arguments).stdin(File::open(&self.input).unwrap());
        command
    }

    pub fn output(&self) -> String {
        let output = self.command().stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{:?} failed", self.command());
        String::from_utf8(output.stdout).unwrap()
    }

    /// Seconds from start to exit. Stdout is a file, since grep does less for /dev/null.
    pub fn time(&self) -> f64 {
        let mut command = self.command();
        let _ = std::fs::remove_file(self.scratch.path("output"));
        command.stdout(File::create(self.scratch.path("output")).unwrap());
        let started = Instant::now();
        assert!(command.status().unwrap().success(), "{command:?} failed");
        started.elapsed().as_secs_f64()
    }
}

/// A process to exchange lines with.
pub struct Talker {
    pub child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    line: String,
}

impl Talker {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Talker { child, stdin, stdout: BufReader::new(stdout), line: String::new() }
    }

    /// Sends `lines` in one write, and gives the first line back that has `marker`.
    pub fn exchange(&mut self, lines: &str, marker: &str) -> &str {
        self.stdin.write_all(lines.as_bytes()).unwrap();
        loop {
            self.line.clear();
            assert!(self.stdout.read_line(&mut self.line).unwrap() > 0, "no line had {marker}");
            if self.line.contains(marker) {
                return &self.line;
            }
        }
    }

    pub fn finish(mut self) {
        drop(self.stdin);
        std::io::copy(&mut self.stdout, &mut std::io::sink()).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

pub fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * percent / 100]
}

/// The median of each side. They take turns, so that a slow moment falls on all alike.
pub fn race<const N: usize>(rounds: usize, sides: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..rounds {
        for side in (0..N).map(|turn| (turn + round) % N) {
            samples[side].push(sides[side]());
        }
    }
    samples.map(|mut samples| percentile(&mut samples, 50))
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.0} µs", seconds * 1e6),
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

/// One line of the table.
pub fn row(work: &str, ours: &str, peer: &str, ratio: &str) {
    println!("| {work} | {ours} | {peer} | {ratio} |");
}

/// A row of two times in seconds, ours first.
pub fn speed_row(work: &str, [ours, theirs]: [f64; 2], peer: &str) {
    row(work, &time(ours), &format!("{peer} {}", time(theirs)), &speed(ours, theirs));
}

/// How two times compare, in words that need no legend.
pub fn speed(ours: f64, theirs: f64) -> String {
    let (ratio, word) =
        if ours <= theirs { (theirs / ours, "faster") } else { (ours / theirs, "slower") };
    format!("{ratio:.*}× {word}", if ratio < 10.0 { 1 } else { 0 })
}
