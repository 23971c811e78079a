//! The one way that tests read an event stream: checked against the schema and its promises.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::running::parse_records;
use crate::{Run, Running, Scratch, repository};

static EVENT: LazyLock<Validator> = LazyLock::new(|| schema("event"));

/// The published schema of an `event`, a `control` line or a `verdict`.
pub fn schema(name: &str) -> Validator {
    let path = repository().join(format!("docs/schema/{name}.schema.json"));
    let schema = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    jsonschema::options().should_validate_formats(true).build(&schema).unwrap()
}

/// The whole stream of one run, known to be sound.
#[derive(Clone, Debug)]
pub struct Events(Vec<Value>);

impl Events {
    #[track_caller]
    pub fn parse(text: &str) -> Events {
        Events::check(parse_records(text))
    }

    #[track_caller]
    pub fn check(events: Vec<Value>) -> Events {
        if let Err(breach) = breach(&events) {
            let lines =
                events.iter().take(200).map(|event| format!("{:.300}\n", event.to_string()));
            panic!("{breach}\n{}", lines.collect::<String>());
        }
        Events(events)
    }

    pub fn all(&self) -> &[Value] {
        &self.0
    }

    pub fn types(&self) -> Vec<&str> {
        self.0.iter().map(|event| text(event, "type")).collect()
    }

    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event["type"] == kind).collect()
    }

    /// The only event of this type.
    #[track_caller]
    pub fn one(&self, kind: &str) -> &Value {
        let found = self.of(kind);
        assert_eq!(
            found.len(),
            1,
            "{kind} among {:?}; the last is {:?}",
            self.types(),
            self.0.last()
        );
        found[0]
    }

    /// For each event of this type, these members joined by spaces; a missing one is `-`.
    /// `summary("turn.finished", "status text")` may give `["completed hello"]`.
    pub fn summary(&self, kind: &str, members: &str) -> Vec<String> {
        let show = |value: &Value| match value {
            Value::Null => "-".into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let line = |event: &Value| {
            members.split(' ').map(|member| show(&event[member])).collect::<Vec<_>>().join(" ")
        };
        self.of(kind).into_iter().map(line).collect()
    }

    /// Whether a notice contains `words`.
    pub fn notices(&self, words: &str) -> bool {
        self.of("notice").iter().any(|notice| text(notice, "message").contains(words))
    }
}

impl Run {
    /// Stdout as one run's events, whose `exit_code` must be the status.
    #[track_caller]
    pub fn events(&self) -> Events {
        let events = Events::parse(&self.stdout);
        assert_eq!(events.one("session.finished")["exit_code"], self.code, "{}", self.stderr);
        events
    }
}

impl Scratch {
    /// The events of each run in a log.
    #[track_caller]
    pub fn logged_runs(&self, name: &str) -> Vec<Events> {
        let events = self.records(name);
        let runs = events.split_inclusive(|event| event["type"] == "session.finished");
        runs.map(|run| Events::check(run.to_vec())).collect()
    }
}

/// A running command whose stdout is events, and whose stdin is control lines.
pub struct Live {
    pub running: Running,
    seen: String,
}

impl Live {
    pub fn new(running: Running) -> Live {
        Live { running, seen: String::new() }
    }

    pub fn prompt(&mut self, text: &str) {
        self.control(json!({"type": "prompt", "text": text}));
    }

    pub fn steer(&mut self, text: &str) {
        self.control(json!({"type": "steer", "text": text}));
    }

    pub fn interrupt(&mut self) {
        self.control(json!({"type": "interrupt"}));
    }

    #[track_caller]
    pub fn control(&mut self, line: Value) {
        static CONTROL: LazyLock<Validator> = LazyLock::new(|| schema("control"));
        assert!(CONTROL.is_valid(&line), "{line}");
        self.running.send_line(&line.to_string());
    }

    /// Reads on to the next event of this type.
    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Value {
        loop {
            let line = self.running.read_line();
            self.seen += &line;
            self.seen += "\n";
            let event = parse_records(&line).remove(0);
            if event["type"] == kind {
                return event;
            }
            assert!(event["type"] != "session.finished", "no {kind} came:\n{:.8000}", self.seen);
        }
    }

    /// Closes stdin and waits. The result has all of the output.
    #[track_caller]
    pub fn finish(mut self) -> Run {
        self.running.close_stdin();
        self.wait()
    }

    /// Waits with stdin left open.
    #[track_caller]
    pub fn wait(self) -> Run {
        let run = self.running.wait();
        Run { stdout: self.seen + &run.stdout, ..run }
    }
}

fn text<'a>(event: &'a Value, member: &str) -> &'a str {
    event[member].as_str().unwrap_or_default()
}

/// What a stream has started, and what of that is still open.
#[derive(Default)]
struct Books<'a> {
    has_session: bool,
    turns: u64,
    in_turn: bool,
    used: HashSet<(&'a str, &'a str)>,
    /// For a message, the text of its deltas.
    open: HashMap<(&'a str, &'a str), String>,
}

/// The first promise that `events` break.
pub fn breach(events: &[Value]) -> Result<(), String> {
    let mut books = Books::default();
    for (seq, event) in (1..).zip(events) {
        let place = |cause: String| format!("event {seq}: {cause}");
        EVENT.validate(event).map_err(|error| place(error.to_string()))?;
        ensure(event["seq"] == seq, "seq has a gap").map_err(place)?;
        let is_last = seq == events.len();
        ensure((event["type"] == "session.finished") == is_last, "session.finished must be last")
            .map_err(place)?;
        books.enter(event).map_err(place)?;
    }
    ensure(!events.is_empty(), "the stream is empty")
}

fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl<'a> Books<'a> {
    fn enter(&mut self, event: &'a Value) -> Result<(), String> {
        let kind = text(event, "type");
        if kind == "turn.started" {
            ensure(self.has_session && !self.in_turn, "a turn needs a session with no turn open")?;
            (self.turns, self.in_turn) = (self.turns + 1, true);
        }
        ensure(event["turn"].as_u64() == self.in_turn.then_some(self.turns), "the wrong turn")?;
        let key = |member| (member, text(event, member));
        match kind {
            "session.started" => {
                ensure(!std::mem::replace(&mut self.has_session, true), "a second session")?
            }
            "text.delta" | "thinking.delta" => {
                if !self.open.contains_key(&key("message")) {
                    self.start(key("message"))?;
                }
                let said = self.open.entry(key("message")).or_default();
                said.push_str(if kind == "text.delta" { text(event, "text") } else { "" });
            }
            "message.finished" => {
                ensure(
                    self.finish(key("message"))? == text(event, "text"),
                    "not the text of its deltas",
                )?;
            }
            "tool.started" => self.start(key("call"))?,
            "tool.finished" => drop(self.finish(key("call"))?),
            "permission.requested" => {
                ensure(self.open.contains_key(&key("call")), "its call is not open")?;
                self.start(key("id"))?;
            }
            "permission.resolved" => drop(self.finish(key("id"))?),
            "turn.finished" => {
                ensure(self.open.is_empty(), "the turn leaves something open")?;
                self.in_turn = false;
            }
            "session.finished" => ensure(!self.in_turn, "a turn is open")?,
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, key: (&'a str, &'a str)) -> Result<(), String> {
        self.open.insert(key, String::new());
        ensure(self.used.insert(key), "its id was used before")
    }

    fn finish(&mut self, key: (&'a str, &'a str)) -> Result<String, String> {
        self.open.remove(&key).ok_or_else(|| "it finishes what is not open".into())
    }
}
