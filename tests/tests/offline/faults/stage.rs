//! Runs a tool, and brings its trouble upon it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use hf_tests::{Scratch, Signal, wait_until};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, kill_process, kill_process_group};
use serde_json::Value;

use crate::faults::plan::Trouble;

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// One run's place among those that start together. A run that fails early gives it up.
pub struct Muster(Arc<()>);

impl Muster {
    pub fn alone() -> Muster {
        Muster(Arc::default())
    }

    pub fn of(count: usize) -> impl Iterator<Item = Muster> {
        std::iter::repeat_n(Arc::default(), count).map(Muster)
    }
}

pub struct Stage {
    pub scratch: Scratch,
    cue: UnixDatagram,
    place: Mutex<Option<Muster>>,
    unstarted: Weak<()>,
}

pub struct Outcome {
    /// As a shell reports it.
    pub code: i32,
    /// Its whole lines.
    pub records: Vec<Value>,
    /// Whether nothing kept the tool from printing all that it owes.
    pub is_whole: bool,
    pub stderr: String,
}

/// The start of a script in which no file grows past `blocks`: a write then fails, as on a full disk.
pub fn with_full_disk(blocks: usize) -> String {
    format!("trap '' XFSZ; ulimit -S -f {blocks};")
}

impl Stage {
    pub fn new(muster: Muster) -> Stage {
        let scratch = Scratch::new();
        let cue = UnixDatagram::bind(scratch.path("cue")).unwrap();
        cue.set_nonblocking(true).unwrap();
        Stage {
            scratch,
            cue,
            unstarted: Arc::downgrade(&muster.0),
            place: Mutex::new(Some(muster)),
        }
    }

    pub fn is_cued(&self) -> bool {
        self.cue.recv(&mut [0]).is_ok()
    }

    /// Runs `tool` on `input` to its end. `name` keeps its files apart from those of other callers.
    pub fn run(&self, name: &str, tool: &str, input: String, trouble: Trouble) -> Outcome {
        let file = |kind: &str| format!("{name}.{kind}");
        let next =
            if tool.starts_with("rpc") { "guard-check --keep-going" } else { "event-render" };
        let script = match trouble {
            Trouble::FullDisk(blocks) => {
                format!("{} exec {tool} >{name}.out", with_full_disk(blocks))
            }
            Trouble::NextStage => {
                format!("{{ {tool}; echo $? >{name}.status; }} | tee {name}.out | {next} 2>&1")
            }
            _ => format!("exec {tool}"),
        };
        let (mut code, mut stdout, was_signalled) =
            self.drive(&script, &file("err"), input, trouble);
        let stderr = self.scratch.read(&file("err"));
        if matches!(trouble, Trouble::FullDisk(_) | Trouble::NextStage) {
            stdout = self.scratch.read(&file("out"));
        }
        if trouble == Trouble::NextStage {
            let last = code;
            code = self.scratch.read(&file("status")).trim().parse().unwrap();
            assert_eq!(last == 0, code == 0, "{tool} gave {code}, and {next} {last}: {stderr}");
        }
        let by_trouble = match trouble {
            Trouble::Signal(signal) | Trouble::StalledReader(signal) => 128 + signal.as_raw(),
            Trouble::ClosedReader | Trouble::NextStage => 128 + Signal::PIPE.as_raw(),
            _ => 0,
        };
        assert!([0, 1, 5, 6, 124, by_trouble].contains(&code), "status {code}: {stderr}");
        assert!(code >= 128 || stderr.is_empty() == (code == 0), "status {code}: {stderr}");

        let lines = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let records = lines.map(|line| line.parse().expect(line)).collect();
        let is_whole = match trouble {
            Trouble::ClosedReader => false,
            Trouble::FullDisk(_) => code == 0,
            Trouble::NextStage => code < 128,
            // A killed stage owes a record that it cannot write: docs/reliability.md states the limit.
            Trouble::Signal(Signal::KILL) | Trouble::StalledReader(_) => !was_signalled,
            // After a signal, only what the pipe takes at once is sure to be written.
            _ => !was_signalled || stdout.len() < 4000,
        };
        Outcome { code, records, is_whole, stderr }
    }

    /// Gives the status, stdout, and whether a signal was sent.
    fn drive(
        &self,
        script: &str,
        err: &str,
        input: String,
        trouble: Trouble,
    ) -> (i32, String, bool) {
        let mut command = self.scratch.command("sh");
        command.args(["-c", script]).env("TMPDIR", self.scratch.root()).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut tool =
            command.stderr(File::create(self.scratch.path(err)).unwrap()).spawn().unwrap();
        drop(self.place.lock().unwrap().take());
        wait_until("all have started", || self.unstarted.strong_count() == 0);
        let (mut stdin, mut reader) = (tool.stdin.take().unwrap(), tool.stdout.take());
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));

        let (started, mut stdout, mut piece) = (Instant::now(), Vec::new(), vec![0; 16 << 10]);
        let (mut is_stalled, mut was_signalled) = (false, false);
        let awaits_cue = !trouble.is_harmless() && !matches!(trouble, Trouble::FullDisk(_));
        // It is reaped only here, so its pid is never another's when it is signalled.
        let status = loop {
            if let Some(status) = tool.try_wait().unwrap() {
                break status;
            }
            assert!(started.elapsed() < PATIENCE, "it never ended: {:?}", self.scratch.processes());
            let mut watched = Vec::new();
            let source = reader.as_ref().filter(|_| !is_stalled);
            watched.extend(source.map(|reader| PollFd::new(reader, PollFlags::IN)));
            watched.extend(awaits_cue.then(|| PollFd::new(&self.cue, PollFlags::IN)));
            let _ = poll(&mut watched, Some(&Timespec { tv_sec: 0, tv_nsec: 5_000_000 }));
            if source.is_some() && !watched[0].revents().is_empty() {
                match reader.as_mut().unwrap().read(&mut piece).unwrap() {
                    0 => reader = None,
                    count => stdout.extend(&piece[..count]),
                }
            }
            match trouble {
                Trouble::SlowReader => std::thread::sleep(Duration::from_millis(3)),
                _ if !awaits_cue || !self.is_cued() => {}
                Trouble::Signal(signal) => {
                    was_signalled = kill_process(Pid::from_child(&tool), signal).is_ok();
                }
                // To the whole group, as from a terminal.
                Trouble::StalledReader(signal) => {
                    std::thread::sleep(Duration::from_millis(100));
                    let _ = kill_process_group(Pid::from_child(&tool), signal);
                    (is_stalled, was_signalled) = (true, true);
                }
                _ => reader = None,
            }
        };
        reader.map(|mut reader| reader.read_to_end(&mut stdout).unwrap());
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        (code, String::from_utf8(stdout).unwrap(), was_signalled)
    }
}
