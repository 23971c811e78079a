//! A session with its events and orders collected.

use std::time::{Duration, Instant};

use agent_pipe::adapter::{Agent, Exit, Launch, Options, Order};
use agent_pipe::session::{Action, Approver, Lifetime, Rules, Session};
use hf_tests::Events;
use serde_json::{Value, json};

pub struct Rig {
    pub session: Session,
    pub orders: Vec<Order>,
    pub events: Vec<Value>,
    now: Instant,
}

pub fn options() -> Options {
    Options { cwd: "/workspace".into(), ask_always: true, ..Options::default() }
}

pub fn rules() -> Rules {
    Rules { lifetime: Lifetime::Persistent, approver: Approver::Fifo, ..Rules::default() }
}

impl Rig {
    pub fn new(agent: Agent, options: Options, rules: Rules) -> Rig {
        let now = Instant::now();
        let session = Session::open(agent, options, rules, now);
        let mut rig = Rig { session, orders: Vec::new(), events: Vec::new(), now };
        rig.collect();
        rig
    }

    fn collect(&mut self) {
        while let Some(action) = self.session.next_action() {
            match action {
                Action::Emit(record) => self.events.push(json!(record)),
                Action::Order(order) => self.orders.push(order),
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
    pub fn decide(&mut self, decision: &str) {
        let asked = self.events.iter().rfind(|event| event["type"] == "permission.requested");
        let verdict = json!({"id": asked.map(|asked| &asked["id"]), "decision": decision});
        self.session.verdict_line(verdict.to_string().as_bytes());
        self.collect();
    }

    pub fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.session.advance(self.now);
        self.collect();
    }

    pub fn exit(&mut self, code: i32, stderr: &str) {
        let how = format!("it exited with status {code}");
        self.session.agent_exited(&Exit { code: Some(code), how, stderr: stderr.into() });
        self.collect();
    }

    pub fn sent(&self) -> Vec<&Value> {
        let frames = self.orders.iter().map(|order| match order {
            Order::Send(frame) => Some(frame),
            _ => None,
        });
        frames.flatten().collect()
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

    pub fn launches(&self) -> Vec<&Launch> {
        let launches = self.orders.iter().map(|order| match order {
            Order::Launch(launch) => Some(launch),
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
            if let Action::Emit(record) = action {
                self.events.push(json!(record));
            }
        }
        Events::check(self.events)
    }
}
