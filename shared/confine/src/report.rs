//! What a supervisor tells of a run while it lasts.

use std::sync::Arc;

use hf_proxy::Refusal;
use serde::{Deserialize, Serialize};

/// How much of a plan is enforced.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// All of it.
    Full,
    /// Less, because of `--partial` or of the engine.
    Partial,
}

impl Coverage {
    /// As `session.started` spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Coverage::Full => "full",
            Coverage::Partial => "partial",
        }
    }
}

/// The sandbox is ready.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Started {
    /// How much of the plan they enforce.
    pub coverage: Coverage,
    /// Lines for stderr, such as what `--partial` has lost.
    pub warnings: Vec<String>,
}

impl Started {
    pub(crate) fn with_losses(losses: &[String]) -> Self {
        let coverage = if losses.is_empty() { Coverage::Full } else { Coverage::Partial };
        let warnings = losses.iter().map(|loss| format!("not enforced: {loss}")).collect();
        Started { coverage, warnings }
    }
}

/// One piece of news.
#[derive(Clone, Debug)]
pub enum SandboxReport {
    /// The sandbox is ready, and the command is about to start.
    Sandboxed(Started),
    /// The command has started.
    Running,
    /// The proxy has refused a host for the first time.
    Refused(Refusal),
}

/// Takes reports, from any of the supervisor's threads.
pub(crate) type Reporter = Arc<dyn Fn(SandboxReport) + Send + Sync>;
