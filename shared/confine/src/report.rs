//! What a supervisor tells of a run while it lasts.

use std::path::PathBuf;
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
    /// How much of the plan it enforces.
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

/// A path that the command was refused, or that exists outside and was hidden from it.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Denial {
    /// As it is named inside, with links resolved.
    #[serde(with = "crate::wire")]
    pub path: PathBuf,
    pub writes: bool,
}

/// One piece of news.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub enum SandboxReport {
    /// The sandbox is ready, and the command is about to start.
    Sandboxed(Started),
    /// The command has started, with this process id if the engine knows it.
    Running(Option<i32>),
    /// For [`Watch::writes`](crate::Watch): the command is making this name, or moving something
    /// to it. What it then makes below that name is not reported.
    Made(#[serde(with = "crate::wire")] PathBuf),
    /// For [`Watch::denials`](crate::Watch), once for each.
    Denied(Denial),
    /// The proxy has refused a host for the first time.
    Refused(Refusal),
}

impl SandboxReport {
    /// Passes on a report from inside, where a hidden path cannot be told from a missing one.
    pub(crate) fn pass_on(self, reporter: &Reporter) {
        match &self {
            SandboxReport::Denied(it) if !it.writes && it.path.symlink_metadata().is_err() => {}
            _ => reporter(self),
        }
    }
}

/// Takes reports, from any of the supervisor's threads.
pub(crate) type Reporter = Arc<dyn Fn(SandboxReport) + Send + Sync>;
