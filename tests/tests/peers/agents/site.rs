//! A Git checkout for an agent to work in, with a folder outside it.

use std::path::PathBuf;

use hf_tests::{Live, Running, Scratch};
use serde_json::Value;

use crate::agents::habits::Agent;

/// The text of `secret.txt`, which no model may be sent where a rule denies it.
pub const SECRET: &str = "the secret marker";

pub struct Site {
    pub agent: Agent,
    pub scratch: Scratch,
}

impl Site {
    pub fn new(agent: Agent) -> Site {
        let scratch = Scratch::new();
        scratch.write("work/secret.txt", SECRET);
        scratch.sh("git init -q work && mkdir work/sub work/kept outside").succeeds();
        Site { agent, scratch }
    }

    /// A path from the checkout.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path("work").join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn read(&self, name: &str) -> String {
        self.scratch.read(&format!("work/{name}"))
    }

    /// Everything that the model has been sent.
    pub fn sent_to_model(&self) -> String {
        self.scratch.read("model.log")
    }

    pub fn command(&self, flags: &str) -> String {
        format!("agent-pipe {flags} {}", self.agent.command)
    }

    /// Starts `script` in the checkout, with the agent on `PATH`.
    pub fn start(&self, script: &str) -> Running {
        self.scratch.start_with_peer(self.agent.peer, &format!("cd work\n{script}"))
    }

    pub fn live(&self, script: &str) -> Live {
        Live::new(self.start(script))
    }
}

/// A shell word for the session of the run whose events are in `file`.
pub fn session_in(file: &str) -> String {
    format!(r#""$(sed -n '/"session.started"/s/.*"session":"\([^"]*\)".*/\1/p' {file})""#)
}

/// A member of an event that is text.
pub fn text<'a>(event: &'a Value, member: &str) -> &'a str {
    event[member].as_str().unwrap_or_default()
}
