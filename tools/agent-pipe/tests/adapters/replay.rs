//! Plays a recording to a session. What the recorded client sent becomes what a user would do to
//! cause it, and the ids in the agent's frames become those that the session chose.

use std::collections::HashMap;

use agent_pipe::adapter::{Agent, Options};
use serde_json::{Value, json};

use crate::rig::{Rig, options, rules};

pub struct Recording {
    pub agent: Agent,
    pub records: Vec<Value>,
}

pub struct Replay {
    pub rig: Rig,
    agent: Agent,
    /// The method of each recorded request, by its id.
    methods: HashMap<String, String>,
}

/// Every recording, as `PEER/NAME`.
pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    for peer in ["claude", "codex", "gemini"] {
        for file in hf_tests::repository().join("tests/transcripts").join(peer).read_dir().unwrap()
        {
            names.push(format!("{peer}/{}", file.unwrap().path().file_stem().unwrap().display()));
        }
    }
    names.sort();
    names
}

impl Recording {
    pub fn load(name: &str) -> Recording {
        let path = hf_tests::repository().join(format!("tests/transcripts/{name}.jsonl"));
        let text = std::fs::read_to_string(path).unwrap();
        let agent = match name.split_once('/').unwrap() {
            ("codex", _) => Agent::Codex,
            ("claude", _) => Agent::Claude,
            (_, name) if name.starts_with("acp-") => Agent::Acp,
            _ => Agent::Gemini,
        };
        Recording { agent, records: text.lines().map(|line| line.parse().unwrap()).collect() }
    }

    /// A session that is where the recording begins.
    pub fn begin(&self) -> Replay {
        let frames = || self.records.iter().map(|record| &record["frame"]);
        let has_sent = self.records.iter().any(|record| record["dir"] == "send");
        let resume = frames().find_map(|frame| match frame["method"].as_str() {
            Some("thread/resume") => frame["params"]["threadId"].as_str(),
            Some("session/load") => frame["params"]["sessionId"].as_str(),
            _ => frame["session_id"].as_str().filter(|_| !has_sent && self.agent == Agent::Claude),
        });
        // The recorded client set no permission profile.
        let sandbox = (self.agent == Agent::Codex).then(|| "danger-full-access".into());
        let options = Options { resume: resume.map(Into::into), sandbox, ..options() };
        let mut rig = Rig::new(self.agent, options, rules());
        match self.agent {
            Agent::Claude if has_sent => crate::claude::answer(&mut rig, "initialize", json!({})),
            Agent::Gemini => rig.prompt("the recorded prompt"),
            _ => {}
        }
        Replay { rig, agent: self.agent, methods: HashMap::new() }
    }

    pub fn play(&self) -> Rig {
        let mut replay = self.begin();
        self.records.iter().for_each(|record| replay.step(record));
        if self.agent == Agent::Gemini {
            replay.rig.exit(0, "");
        }
        replay.rig
    }
}

impl Replay {
    pub fn step(&mut self, record: &Value) {
        if record["dir"] == "send" {
            self.cause(&record["frame"]);
        } else {
            let line = self.translate(&record["frame"]);
            self.rig.line(line.as_bytes());
            // The recorded client did not read the configuration.
            if self.rig.sent().last().is_some_and(|frame| frame["method"] == "config/read") {
                self.rig.reply("config/read", json!({}));
            }
        }
    }

    fn cause(&mut self, frame: &Value) {
        let params = &frame["params"];
        if let Some(method) = frame["method"].as_str() {
            self.methods.insert(frame["id"].to_string(), method.into());
        }
        let kind = [&frame["method"], &frame["request"]["subtype"], &frame["type"]];
        match kind.into_iter().find_map(Value::as_str) {
            Some("turn/start") => {
                self.rig.prompt(params["input"][0]["text"].as_str().unwrap_or(""))
            }
            Some("session/prompt") => {
                self.rig.prompt(params["prompt"][0]["text"].as_str().unwrap_or(""))
            }
            Some("user") => self.rig.prompt(frame["message"]["content"].as_str().unwrap_or("")),
            Some("turn/steer") => self.rig.steer(params["input"][0]["text"].as_str().unwrap_or("")),
            Some("turn/interrupt" | "session/cancel" | "interrupt") => self.rig.interrupt(),
            _ => {
                let (result, answer) = (&frame["result"], &frame["response"]["response"]);
                let word =
                    [&result["decision"], &result["outcome"]["optionId"], &answer["behavior"]];
                match word.into_iter().find_map(Value::as_str) {
                    Some("accept" | "proceed_once" | "allow") => self.rig.decide("allow"),
                    Some(_) => self.rig.decide("deny"),
                    None => {}
                }
            }
        }
    }

    pub fn translate(&self, frame: &Value) -> String {
        let mut frame = frame.clone();
        if let Some(method) = frame.get("id").and_then(|id| self.methods.get(&id.to_string()))
            && frame.get("method").is_none()
        {
            frame["id"] =
                self.rig.requests(method).pop().map_or(Value::Null, |ours| ours["id"].clone());
        }
        let mut line = frame.to_string();
        if self.agent == Agent::Claude {
            for (number, uuid) in
                (1..).zip(self.rig.sent().iter().filter_map(|f| f["uuid"].as_str()))
            {
                line = line.replace(&format!("00000000-0000-4000-8000-{number:012}"), uuid);
            }
        }
        line
    }
}
