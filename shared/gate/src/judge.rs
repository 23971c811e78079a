//! Holding a call against the policy, given what is known of the agent's sandbox.
//!
//! A policy that confines allows more than it could read from a command's words, because the
//! kernel holds the rest. So it allows nothing until the agent has said that it is confined, and
//! leaves a doubt to the kernel only where the agent has said `full`.

use std::cell::OnceCell;
use std::path::Path;

use hf_base::{Code, Failure, Result, Status};
use hf_confine::{Engine, Needs, Plan, Surroundings};
use hf_events::{Confined, RequestedCall};
use hf_policy::{Action, Disk, Policy, PolicyDecision, PolicyVerdict, Protect, Request};

use crate::GateFlags;

/// A call in the form that a policy judges.
pub fn request<'a>(call: &'a RequestedCall<'_>) -> Request<'a> {
    let action = Action::of(call.kind, call.command.as_deref(), &call.paths, call.url.as_deref());
    // An unknown folder must not read as the workspace, and no path holds a NUL.
    let cwd = call.cwd.as_deref().map(|cwd| if cwd.is_empty() { "\0" } else { cwd });
    Request { tool: &call.tool, cwd, action }
}

/// A policy, and the same policy for calls that ran unasked.
struct Rules {
    asked: Policy,
    unasked: OnceCell<Option<Policy>>,
}

impl Rules {
    fn new(asked: Policy) -> Self {
        Rules { asked, unasked: OnceCell::new() }
    }
}

/// The policy of one gate.
pub struct Judge {
    /// The rules without a sandbox, or behind partial ones.
    plain: Rules,
    /// With doubts left to the kernel. `None` unless the agent is to be confined.
    confined: Option<Rules>,
    /// What the current run's `session.started` said.
    said: Option<Confined>,
}

impl Judge {
    /// Fails with status 2 if the agent is to be confined, and the policy cannot make sandbox.
    pub fn new(mut policy: Policy, flags: &GateFlags) -> Result<Self> {
        let mut confined = None;
        if policy.confines() {
            let plan = Plan::new(
                &policy,
                &Needs::default(),
                &flags.sandbox,
                &Surroundings::current(),
                Engine::choose(&flags.sandbox)?,
            )?;
            let mut behind_full_sandbox = policy.clone();
            behind_full_sandbox.judge_as_confined(plan.sandbox());
            policy.judge_as_confined(plan.sandbox_if_partial());
            confined = Some(Rules::new(behind_full_sandbox));
        }
        Ok(Judge { plain: Rules::new(policy), confined, said: None })
    }

    /// Makes the FIFO and the log unwritable: an agent could forge a verdict or a request there.
    pub fn protect_channel(policy: &mut Policy, fifo: &Path, log: Option<&Path>) {
        policy.protect(fifo, "the verdict FIFO", Protect::DefiniteWrites);
        if let Some(log) = log {
            policy.protect(log, "the run's log", Protect::DefiniteWrites);
        }
    }

    /// For verdicts that go nowhere: those that an agent behind a full sandbox would get.
    pub fn assuming_sandbox(self) -> Self {
        Judge { said: Some(Confined::Full), ..self }
    }

    /// The rules as they were given.
    pub fn policy(&self) -> &Policy {
        &self.plain.asked
    }

    /// Whether the agent is to be confined.
    pub fn confines(&self) -> bool {
        self.confined.is_some()
    }

    /// Another run begins, which has said nothing yet.
    pub(crate) fn forget_sandbox(&mut self) {
        self.said = None;
    }

    /// Takes the `confined` of `session.started`, and fails if that is not what was demanded.
    pub(crate) fn hear(&mut self, confined: Option<Confined>) -> Result<()> {
        self.said = confined;
        self.check_sandbox()
    }

    /// Fails if the agent is to be confined, and has not said that it is.
    pub(crate) fn check_sandbox(&self) -> Result<()> {
        if self.rules().is_some() {
            return Ok(());
        }
        let cause = "the agent is not confined, so nothing was allowed";
        Err(Failure::new(Status::Blocked, Code::Denied, cause)
            .advising("AGENT must be agent-pipe, or pass the flags that it is given on to it"))
    }

    fn rules(&self) -> Option<&Rules> {
        match (&self.confined, self.said) {
            (None, _) | (_, Some(Confined::Partial)) => Some(&self.plain),
            (Some(confined), Some(Confined::Full)) => Some(confined),
            _ => None,
        }
    }

    /// The verdict on a request.
    pub fn asked(&self, call: &RequestedCall, disk: &mut Disk) -> PolicyVerdict {
        match self.rules() {
            Some(rules) => rules.asked.judge_on(&request(call), disk),
            None => not_confined(),
        }
    }

    /// The verdict on a call that ran without a request. Nobody was asked, so an ask is a deny.
    pub fn unasked(&self, call: &RequestedCall, disk: &mut Disk) -> PolicyVerdict {
        let Some(rules) = self.rules() else { return not_confined() };
        let policy = rules.unasked.get_or_init(|| rules.asked.for_unasked_calls().ok());
        let verdict = policy.as_ref().unwrap_or(&rules.asked).judge_on(&request(call), disk);
        match verdict.decision {
            PolicyDecision::Allow => verdict,
            _ => PolicyVerdict { decision: PolicyDecision::Deny, ..verdict },
        }
    }
}

/// A denial that no rule gave.
pub(crate) fn refusal(reason: &str) -> PolicyVerdict {
    PolicyVerdict { decision: PolicyDecision::Deny, reason: reason.into(), rule: None }
}

fn not_confined() -> PolicyVerdict {
    refusal("the agent has not said that it is confined, so nothing is allowed")
}
