//! What a session has open: queued prompts, the running turn, and the verdicts that it waits for.

use std::time::Instant;

use hf_events::{PermissionRequested, Raw, Reason, Usage};
use serde_json::Value;

use super::budget::sum;
use super::ledger::TurnLedger;
use crate::adapter::{Image, Token, TurnEnd};

/// The text of a prompt or a steer, and the id of its control line.
pub struct UserText {
    pub text: String,
    pub control_id: Option<Value>,
}

/// A prompt that waits for its turn.
pub struct Queued {
    pub prompt: UserText,
    pub images: Vec<Image>,
    pub interrupted: bool,
    /// Steers that came for it before the agent was ready.
    pub steers: Vec<UserText>,
    pub was_steer: bool,
}

impl Queued {
    /// A prompt with no images and no steers.
    pub fn new(prompt: UserText, was_steer: bool) -> Self {
        Queued { prompt, images: Vec::new(), interrupted: false, steers: Vec::new(), was_steer }
    }
}

/// Why a turn was told to stop.
pub enum StopCause {
    Interrupt,
    Timeout(String),
    Budget(Reason, String),
}

/// What a turn waits for.
pub enum Waiting {
    Agent,
    /// The agent is at work in silence, which is not idleness.
    BusyAgent,
    /// The agent has ended so, and the gate has yet to judge an unasked call.
    Judgement(TurnEnd),
}

/// The running turn.
pub struct Turn {
    pub control_id: Option<Value>,
    pub ledger: TurnLedger,
    pub pending: Vec<PendingPermission>,
    /// Sent, and not yet seen to reach the model.
    pub steers: Vec<UserText>,
    pub stopping: Option<(StopCause, Instant)>,
    pub waiting: Waiting,
    /// What the earlier prompts of this turn used.
    pub earlier_usage: Option<Usage>,
    /// What the latest one has used so far.
    pub usage: Option<Usage>,
    /// The agent's native structured answer.
    pub output: Option<Raw>,
    /// The model's API refused the schema, which must now be said in words.
    pub owes_schema: bool,
    pub misfits: u32,
    pub has_begun_in_workspace: bool,
    /// Its changes are applied even if an interrupt ends it.
    pub applies_if_interrupted: bool,
}

impl Turn {
    /// Whether the agent is still at work on it.
    pub fn awaits_agent(&self) -> bool {
        !matches!(self.waiting, Waiting::Judgement(_))
    }

    /// What all of its prompts have used so far.
    pub fn total_usage(&self) -> Option<Usage> {
        sum(self.earlier_usage, self.usage)
    }
}

/// A request that waits for its verdict.
pub struct PendingPermission {
    pub id: String,
    pub token: Token,
    pub agents_call: String,
    /// The request that follows if this one is allowed: for leave to run outside the agent's sandbox.
    pub next: Option<PermissionRequested>,
    pub deadline: Option<Instant>,
}

/// An unasked call that waits for the gate's verdict.
pub struct UnaskedCall {
    pub id: String,
    pub deadline: Option<Instant>,
}
