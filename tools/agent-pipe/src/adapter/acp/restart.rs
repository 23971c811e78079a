//! Whether to start an agent again that died before it answered `initialize`.
//!
//! It has had no session and no prompt by then, so no effect can be repeated.

use super::profiles;
use crate::adapter::AgentExit;

/// The same words can come from a fault that lasts, such as a damaged database.
const MAX_RESTARTS: u8 = 3;

/// The restarts that a run has left.
pub struct Restarts {
    clashes: &'static [&'static str],
    left: u8,
}

impl Restarts {
    /// Only the agent's own program gets any, since a wrapper may have effects of its own.
    pub fn of_program(program: &str) -> Self {
        let profile = profiles::by_program(program);
        Restarts {
            clashes: profile.map(|profile| profile.start_clashes).unwrap_or_default(),
            left: MAX_RESTARTS,
        }
    }

    /// Spends one if `exit` shows a clash with another copy, and gives the notice for it.
    pub fn grant(&mut self, exit: &AgentExit) -> Option<String> {
        if exit.code != Some(1) {
            return None;
        }
        let words = self.clashes.iter().find(|words| exit.stderr.contains(**words))?;
        self.left = self.left.checked_sub(1)?;
        Some(format!("{} before it was ready ({words}), and is started again", exit.how))
    }
}
