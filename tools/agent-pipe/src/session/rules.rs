//! What a session holds the agent to.

use std::rc::Rc;
use std::time::Instant;

use hf_base::Result;
use hf_base::flags::{Size, TimeLimit};
use hf_events::{Confined, ImageSource, Raw, ToolCall};

use super::budget::Budget;
use super::workspace::{Relocation, TurnWorkspace};
use crate::adapter::Image;

/// When a run ends by itself, once no turn is running or queued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// At the end of the input.
    #[default]
    Filter,
    /// After a turn, even if the input stays open.
    Harness,
    /// At the end of the input; an interrupted turn is no failure.
    Persistent,
}

/// What happens to a request that no hard stop denies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Approver {
    #[default]
    Nobody,
    Fifo,
    Skip,
}

/// Gives the reason why a call in a folder must be denied, if there is one.
pub type HardStop = Box<dyn Fn(&ToolCall, &str) -> Option<String>>;

/// Gives the value in an answer, or why it does not fit. It fails if it could not tell.
pub type SchemaCheck = Box<dyn Fn(&str) -> Result<Result<Raw, String>>>;

/// Reads an image that a control line names.
pub type ImageLoader = fn(&ImageSource) -> Result<Image>;

/// The limits and judges of a run.
#[derive(Default)]
pub struct RunRules {
    pub lifetime: Lifetime,
    /// A run with no turn is a success.
    pub allow_empty: bool,
    pub approver: Approver,
    pub hard_stop: Option<HardStop>,
    /// A turn waits for the FIFO's verdict on each call that ran unasked.
    pub awaits_judgement: bool,
    pub confined: Option<Confined>,
    /// The name of the private copy that the agent works in.
    pub copy: Option<String>,
    pub relocation: Option<Relocation>,
    pub workspace: Option<Rc<dyn TurnWorkspace>>,
    pub schema: Option<SchemaCheck>,
    /// How often in one turn a misfit is put back to the agent.
    pub schema_retries: u32,
    pub budget: Budget,
    pub load_image: Option<ImageLoader>,
    /// When the whole run must end.
    pub deadline: Option<Instant>,
    pub timeout: TimeLimit,
    pub idle_timeout: TimeLimit,
    pub ask_timeout: TimeLimit,
    pub grace: TimeLimit,
    pub max_message: Option<Size>,
}

impl RunRules {
    /// Why a call in the folder `cwd` must be denied, if it must.
    pub(super) fn check_hard_stops(&self, call: &ToolCall, cwd: &str) -> Option<String> {
        let check = self.hard_stop.as_ref()?;
        let Some(relocation) = &self.relocation else { return check(call, cwd) };
        let (mut call, mut cwd) = (call.clone(), cwd.to_owned());
        relocation.call(&mut call);
        relocation.text(&mut cwd);
        check(&call, &cwd)
    }
}

/// When a limit that began at `start` runs out.
pub(super) fn later(start: Instant, limit: TimeLimit) -> Option<Instant> {
    start.checked_add(limit.0?)
}
