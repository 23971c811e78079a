//! Running `agent-pipe` on a real agent, through the launcher.

use std::sync::{Mutex, PoisonError};

use hf_tests::{Live, Run, Running, Scratch};
use serde_json::{Value, json};

/// Persistent mode, with the log on stdout.
pub const HARNESS: &str = "--log-file - --response-fifo fifo --persistent";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Codex,
    Claude,
    Gemini,
    Acp,
}

impl Peer {
    /// Runs `scenario` while no other does, since the agents are heavy, and checks that it
    /// leaves no process.
    pub fn alone(self, scenario: impl FnOnce(Peer, &Scratch)) {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let scratch = Scratch::new();
        scenario(self, &scratch);
        scratch.assert_no_process_is_left();
    }

    fn program(self) -> &'static str {
        match self {
            Peer::Codex => "codex",
            Peer::Claude => "claude",
            Peer::Gemini | Peer::Acp => "gemini",
        }
    }

    pub fn command(self, flags: &str) -> String {
        let agent = if self == Peer::Acp { "acp -- gemini --acp" } else { self.program() };
        format!("agent-pipe {flags} {agent}")
    }

    /// Starts `script` with the agent on `PATH`. The model's requests go to `model.log`.
    pub fn start(self, scratch: &Scratch, script: &str) -> Running {
        scratch.start_with_peer(self.program(), script)
    }

    pub fn live(self, scratch: &Scratch, flags: &str) -> Live {
        Live::new(self.start(scratch, &format!("exec {}", self.command(flags))))
    }

    #[track_caller]
    pub fn run(self, scratch: &Scratch, flags: &str, prompts: &[&str]) -> Run {
        let mut live = self.live(scratch, flags);
        prompts.iter().for_each(|prompt| live.prompt(prompt));
        live.finish()
    }
}

pub fn decide(scratch: &Scratch, request: &Value, decision: &str) {
    let verdict = json!({"id": request["id"], "decision": decision});
    std::fs::write(scratch.path("fifo"), format!("{verdict}\n")).unwrap();
}
