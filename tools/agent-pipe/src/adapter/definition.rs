//! What an agent's module provides.

use hf_base::{Json, Result};

use super::host::HostSystem;
use super::offer::Offer;
use super::options::{Options, Prompt};
use super::report::{AgentExit, Reply, Reports, Token};

/// All that the rest of the program knows about an agent.
pub(crate) struct Definition {
    /// Its program, folders and logins. With none, COMMAND is required.
    pub record: Option<&'static hf_agents::Agent>,
    pub offer: Offer,
    /// Makes its adapter. It takes [`Options`] apart without `..`, so that none is overlooked.
    pub start: fn(Options, &dyn HostSystem) -> Result<Box<dyn Adapter>>,
}

/// What becomes of a steer.
pub(crate) enum Steering {
    /// A `Report::Steered` may follow.
    Sent,
    NextTurn,
    Impossible,
}

/// One agent's protocol.
///
/// The session calls `prompt` only when the agent is ready and idle, and `steer` and `interrupt`
/// only while it works on a prompt. One turn of the stream may take several prompts.
pub(crate) trait Adapter {
    fn open(&mut self, out: &mut Reports);
    fn prompt(&mut self, prompt: Prompt<'_>, out: &mut Reports);
    fn interrupt(&mut self, out: &mut Reports);

    /// Takes one JSON object, which is at most 128 levels deep.
    fn frame(&mut self, frame: Json<'_>, out: &mut Reports);

    fn steer(&mut self, _text: &str, _out: &mut Reports) -> Steering {
        Steering::NextTurn
    }

    fn answer(&mut self, _token: &Token, _reply: Reply, _out: &mut Reports) {}

    fn stderr_line(&mut self, _line: &str, _out: &mut Reports) {}

    /// The time of the newest `Report::Timer` has come.
    fn timer(&mut self, _out: &mut Reports) {}

    /// True if this end is part of the protocol, and the session can go on.
    fn exited(&mut self, _exit: &AgentExit, _out: &mut Reports) -> bool {
        false
    }

    /// Rules of the agent's own that the gate would otherwise lose, each with its reason. They are
    /// denied as hard stops are.
    fn own_denials(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Whether the call past `--max-steps` is kept from running, whatever tool it is.
    fn holds_steps(&self) -> bool {
        false
    }

    /// Whether the agent is given `--max-cost` as a limit of its own.
    fn holds_cost(&self) -> bool {
        false
    }

    /// What the agent does without asking, even when told to ask.
    fn unasked(&self) -> Option<&str>;
}
