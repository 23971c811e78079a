//! The peer's streams, and the faults.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::net::UnixDatagram;
use std::process::{Command, exit};

use rustix::process::{self as sys, Resource, Rlimit, Signal};
use serde_json::{Value, json};

pub struct Wire {
    has_version: bool,
    journal: File,
    faults: Vec<(String, usize)>,
    steps: usize,
    /// The fault that waits for the next frame.
    spoiler: Option<String>,
    has_closed_stdin: bool,
}

/// Holds whatever pipes it has, for good.
pub fn linger(detaches: bool) -> ! {
    if detaches {
        sys::setsid().expect("a session of its own");
    }
    loop {
        std::thread::park();
    }
}

fn null() -> File {
    File::options().read(true).write(true).open("/dev/null").expect("/dev/null")
}

fn print(bytes: &[u8]) {
    let mut stdout = io::stdout();
    // A peer that nobody reads any more goes on with its work.
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

impl Wire {
    pub fn open(has_version: bool, faults: impl Iterator<Item = String>) -> Wire {
        // The tool's full disk must not cost us the journal.
        let maximum = sys::getrlimit(Resource::Fsize).maximum;
        sys::setrlimit(Resource::Fsize, Rlimit { current: maximum, maximum }).expect("no limit");
        let parse = |fault: String| {
            let (name, step) = fault.split_once('@').expect("FAULT@STEP");
            (name.to_owned(), step.parse().expect("a step"))
        };
        let mut wire = Wire {
            has_version,
            journal: File::options().create(true).append(true).open("journal").expect("a journal"),
            faults: faults.map(parse).collect(),
            steps: 0,
            spoiler: None,
            has_closed_stdin: false,
        };
        wire.step();
        wire
    }

    pub fn note(&mut self, what: &str, name: &str) {
        self.journal.write_all(format!("{what} {name}\n").as_bytes()).expect("room in the journal");
    }

    pub fn step(&mut self) {
        let now = self.steps;
        self.steps += 1;
        let due: Vec<_> = self.faults.extract_if(.., |(_, step)| *step == now).collect();
        due.iter().for_each(|(fault, _)| self.commit(fault));
    }

    pub fn commit(&mut self, fault: &str) {
        self.note("fault", fault);
        match fault {
            // No fault: it tells the test that the moment for its own has come.
            "cue" => drop(UnixDatagram::unbound().and_then(|socket| socket.send_to(b"!", "cue"))),
            "exit-0" => exit(0),
            "exit-1" => exit(1),
            "crash" => drop(sys::kill_process(sys::getpid(), Signal::KILL)),
            "hang" => linger(false),
            "ignore-term" => {
                let ignored = std::sync::Arc::default();
                signal_hook::flag::register(Signal::TERM.as_raw(), ignored).expect("a handler");
            }
            "close-stdin" => self.has_closed_stdin = rustix::stdio::dup2_stdin(null()).is_ok(),
            "close-stdout" => rustix::stdio::dup2_stdout(null()).expect("a closed stdout"),
            "close-stderr" => rustix::stdio::dup2_stderr(null()).expect("a closed stderr"),
            "flood-stderr" => drop(io::stderr().write_all(&b"warning \xff\n".repeat(30_000))),
            "garbage" => print(b"\x1b[1mready\xff\xfe\0\n[]\nnull\n"),
            "prompt" => print(b"> "),
            "linger-attached" | "linger-detached" => {
                let program = std::env::current_exe().expect("our own path");
                drop(Command::new(program).arg(fault).spawn());
            }
            "half" | "half-exit" | "wrong-id" | "twice" | "mute" | "no-result" | "refuse" => {
                self.spoiler = Some(fault.into());
            }
            _ => panic!("no fault is called {fault}"),
        }
    }

    /// The next frame. Exits at the end of the input.
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        let _ = io::stdin().read_line(&mut line);
        if line.ends_with('\n') {
            return line.parse().inspect_err(|_| self.note("malformed", "-")).unwrap_or_default();
        }
        if self.has_closed_stdin {
            linger(false);
        }
        self.step();
        exit(0)
    }

    pub fn reply(&mut self, id: &Value, result: Value, answers: Option<&str>) {
        self.send(json!({"id": id, "result": result}), answers);
    }

    pub fn send(&mut self, mut frame: Value, answers: Option<&str>) {
        self.step();
        let spoiler = self.spoiler.take().unwrap_or_default();
        match (&*spoiler, frame.get("id").cloned()) {
            ("wrong-id", Some(id)) => frame["id"] = json!(id.to_string()),
            ("no-result", Some(id)) => frame = json!({"id": id}),
            ("refuse", Some(id)) if frame.get("result").is_some() => {
                frame = json!({"id": id, "error": {"code": -32000, "message": "refused"}});
                answers.inspect(|name| self.note("refused", name));
            }
            ("" | "twice", _) => drop(answers.inspect(|name| self.note("answered", name))),
            _ => {}
        }
        if self.has_version {
            frame["jsonrpc"] = json!("2.0");
        }
        let line = format!("{frame}\n").into_bytes();
        match &*spoiler {
            "mute" => {}
            "half" | "half-exit" => print(&line[..line.len() / 2]),
            "twice" => print(&line.repeat(2)),
            _ => print(&line),
        }
        if spoiler == "half-exit" {
            exit(0);
        }
    }
}
