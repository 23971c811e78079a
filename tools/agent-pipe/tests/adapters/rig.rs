//! A session with its events and orders collected.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use agent_pipe::adapter::{Agent, AgentExit, AgentLaunch, HostSystem, Options, ProcessOrder};
use agent_pipe::session::{Approver, Lifetime, LoopAction, RunRules, Session};
use hf_tests::Events;
use serde_json::{Value, json};

pub struct Rig {
    pub session: Session,
    pub orders: Vec<ProcessOrder>,
    pub events: Vec<Value>,
    frames: Vec<Value>,
    now: Instant,
}

/// A machine that holds only what a test puts there.
#[derive(Default)]
pub struct FakeHost {
    pub files: BTreeMap<PathBuf, String>,
    pub variables: BTreeMap<String, String>,
    /// What `--version` prints.
    pub version: Option<String>,
    /// The private files that were written, by their paths under `/private`.
    pub written: RefCell<BTreeMap<String, String>>,
}

impl HostSystem for FakeHost {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn exists(&self, path: &Path) -> bool {
        self.files.keys().any(|file| file.starts_with(path))
    }

    fn read(&self, path: &Path) -> hf_base::Result<Option<String>> {
        Ok(self.files.get(path).cloned())
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let names =
            self.files.keys().filter_map(|file| file.strip_prefix(folder).ok()?.iter().next());
        let mut paths: Vec<PathBuf> = names.map(|name| folder.join(name)).collect();
        paths.dedup();
        paths
    }

    fn private_file(&self, name: &str, text: &str) -> hf_base::Result<String> {
        let path = format!("/private/{name}");
        self.written.borrow_mut().insert(path.clone(), text.into());
        Ok(path)
    }

    fn version(&self) -> hf_base::Result<Option<String>> {
        Ok(self.version.clone())
    }
}

pub fn options() -> Options {
    Options { cwd: "/workspace".into(), ask_always: true, ..Options::default() }
}

pub fn rules() -> RunRules {
    RunRules { lifetime: Lifetime::Persistent, approver: Approver::Fifo, ..RunRules::default() }
}

impl Rig {
    pub fn new(agent: Agent, options: Options, rules: RunRules) -> Rig {
        Rig::with_host(agent, options, rules, &FakeHost::default()).unwrap()
    }

    pub fn with_host(
        agent: Agent,
        options: Options,
        rules: RunRules,
        host: &FakeHost,
    ) -> hf_base::Result<Rig> {
        let now = Instant::now();
        let session = Session::open(agent, options, rules, host, now)?;
        let mut rig =
            Rig { session, orders: Vec::new(), events: Vec::new(), frames: Vec::new(), now };
        rig.collect();
        Ok(rig)
    }

    pub fn collect(&mut self) {
        while let Some(action) = self.session.next_action() {
            match action {
                LoopAction::Emit(record) => self.events.push(json!(record)),
                LoopAction::Order(order) => {
                    if let ProcessOrder::Send(frame) = &order {
                        self.frames.push(frame.to_value());
                    }
                    self.orders.push(order);
                }
            }
        }
    }

    pub fn control(&mut self, line: Value) {
        self.session.control_line(&line.to_string(), "a line");
        self.collect();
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

    pub fn line(&mut self, line: &[u8]) {
        self.session.agent_line(line);
        self.collect();
    }

    pub fn frame(&mut self, frame: Value) {
        self.line(frame.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.frame(json!({"method": method, "params": params}));
    }

    /// Answers the last request for `method`.
    pub fn reply(&mut self, method: &str, result: Value) {
        let id = self.request(method)["id"].clone();
        self.frame(json!({"id": id, "result": result}));
    }

    /// Gives a verdict on the last permission request.
    /// Answers the latest request, and the one to leave the sandbox if that follows.
    pub fn decide(&mut self, decision: &str) {
        let asked = self.events.iter().rfind(|event| event["type"] == "permission.requested");
        let verdict = json!({"id": asked.map(|asked| &asked["id"]), "decision": decision});
        let known = self.events.len();
        self.session.verdict_line(verdict.to_string().as_bytes());
        self.collect();
        if self.events[known..].iter().any(|event| event["tool"] == "leave-sandbox") {
            self.decide(decision);
        }
    }

    pub fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.session.advance(self.now);
        self.collect();
    }

    pub fn exit(&mut self, code: i32, stderr: &str) {
        let how = format!("it exited with status {code}");
        self.session.agent_exited(&AgentExit { code: Some(code), how, stderr: stderr.into() });
        self.collect();
    }

    pub fn sent(&self) -> Vec<&Value> {
        self.frames.iter().collect()
    }

    pub fn last_sent(&self) -> &Value {
        self.sent().pop().unwrap()
    }

    pub fn requests(&self, method: &str) -> Vec<&Value> {
        self.sent().into_iter().filter(|frame| frame["method"] == method).collect()
    }

    #[track_caller]
    pub fn request(&self, method: &str) -> &Value {
        self.requests(method).pop().unwrap_or_else(|| panic!("no {method} in {:?}", self.orders))
    }

    pub fn launches(&self) -> Vec<&AgentLaunch> {
        let launches = self.orders.iter().map(|order| match order {
            ProcessOrder::Launch(launch) => Some(launch),
            _ => None,
        });
        launches.flatten().collect()
    }

    /// Ends the input and the stream, and checks the stream.
    #[track_caller]
    pub fn finish(mut self) -> Events {
        self.session.end_input();
        self.collect();
        for action in self.session.finish().0 {
            if let LoopAction::Emit(record) = action {
                self.events.push(json!(record));
            }
        }
        Events::check(self.events)
    }
}
