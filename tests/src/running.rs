//! A command while it runs, and what it left when it ended.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

use crate::processes::PATIENCE;

pub struct Running {
    pid: Pid,
    command: String,
    stdin: Option<ChildStdin>,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    exit: Receiver<ExitStatus>,
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    thread::spawn(move || {
        let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
        while stream.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            line.clear();
        }
    });
    lines
}

#[track_caller]
fn rest_of(lines: &Receiver<String>) -> String {
    let mut text = String::new();
    loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => text.push_str(&line),
            Err(RecvTimeoutError::Disconnected) => return text,
            Err(RecvTimeoutError::Timeout) => panic!("the output never closed; so far:\n{text}"),
        }
    }
}

impl Running {
    pub fn spawn(command: &mut Command) -> Running {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).spawn().unwrap();
        let (pid, stdin) = (Pid::from_child(&child), child.stdin.take());
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, exit) = channel();
        thread::spawn(move || sender.send(child.wait().unwrap()));
        let command = format!("{:?}", command.get_args());
        Running { pid, command, stdin, stdout: lines_of(stdout), stderr: lines_of(stderr), exit }
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Writes all of stdin in the background. The command need not read it.
    pub fn feed(mut self, bytes: Vec<u8>) -> Self {
        let mut stdin = self.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&bytes));
        self
    }

    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn send_line(&mut self, line: &str) {
        self.send(format!("{line}\n"));
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// The next line of stdout, without its newline.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        match self.stdout.recv_timeout(PATIENCE) {
            Ok(line) => line.trim_end_matches('\n').to_owned(),
            Err(why) => panic!("no line came ({why}); stderr:\n{}", rest_of(&self.stderr)),
        }
    }

    #[track_caller]
    pub fn read_record(&mut self) -> Value {
        parse_records(&self.read_line()).remove(0)
    }

    #[track_caller]
    pub fn read_stderr_line(&mut self) -> String {
        self.stderr.recv_timeout(PATIENCE).unwrap().trim_end_matches('\n').to_owned()
    }

    #[track_caller]
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid, signal).unwrap();
    }

    #[track_caller]
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(self.pid, signal).unwrap();
    }

    /// Closes stdin and waits. The result has the output that was not read yet.
    #[track_caller]
    pub fn finish(mut self) -> Run {
        self.close_stdin();
        self.wait()
    }

    /// Waits with stdin left open.
    #[track_caller]
    pub fn wait(self) -> Run {
        let Ok(status) = self.exit.recv_timeout(PATIENCE) else {
            self.signal_group(Signal::KILL);
            panic!(
                "it never ended: {}\nstdout:\n{}stderr:\n{}",
                self.command,
                rest_of(&self.stdout),
                rest_of(&self.stderr)
            );
        };
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        Run {
            code,
            signal: status.signal(),
            stdout: rest_of(&self.stdout),
            stderr: rest_of(&self.stderr),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// As a shell reports it.
    pub code: i32,
    pub signal: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let stdout: String = self.stdout.chars().take(4000).collect();
        assert_eq!(self.code, code, "\nstdout:\n{stdout}\nstderr:\n{}", self.stderr);
        self
    }

    /// Status 0, and nothing on stderr.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.stderr, "", "status {}", self.code);
        self.exits(0)
    }

    /// This status, with `cause` on stderr.
    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) -> Self {
        let run = self.exits(code);
        assert!(run.stderr.contains(cause), "stderr lacks {cause:?}:\n{}", run.stderr);
        run
    }

    #[track_caller]
    pub fn prints(self, stdout: &str) -> Self {
        assert_eq!(self.stdout, stdout, "\nstderr:\n{}", self.stderr);
        self
    }

    /// Each line of stdout, as JSON.
    #[track_caller]
    pub fn records(&self) -> Vec<Value> {
        parse_records(&self.stdout)
    }

    #[track_caller]
    pub fn last_record(&self) -> Value {
        self.records().pop().unwrap_or_else(|| panic!("stdout is empty; stderr:\n{}", self.stderr))
    }
}

#[track_caller]
pub(crate) fn parse_records(text: &str) -> Vec<Value> {
    let parse =
        |line: &str| serde_json::from_str(line).unwrap_or_else(|why| panic!("{why}: {line}"));
    text.split_terminator('\n').map(parse).collect()
}
