//! Holding a call against the policy, given what is known of the agent's sandbox.
//!
//! A policy that confines allows more than it could read from a command's words, because the
//! kernel holds the rest. So it allows nothing until the agent has said that it is confined, and
//! leaves a doubt to the kernel only where the agent has said `full`.

use std::cell::OnceCell;
use std::path::Path;

use hf_base::{Code, Failure, Result, Status};
use hf_confine::{Engine, Needs, Plan, Surroundings};
use hf_events::{Cause, Confined, LEAVE_SANDBOX, LeavingSandbox, RequestedCall};
use hf_policy::{
    Action, AssumedSandbox, Disk, Policy, PolicyDecision, PolicyVerdict, Protect, Request,
};

use crate::{GateFlags, HandOverReply};

/// A call in the form that a policy judges.
pub fn request<'a>(call: &'a RequestedCall<'_>) -> Request<'a> {
    let action = Action::of(call.kind, call.command.as_deref(), &call.paths, call.url.as_deref());
    let action = action.with_input(&call.tool, call.input);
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
    /// As it was given.
    policy: Policy,
    /// What a full and a partial sandbox would enforce, for an agent that does not tell.
    planned: Option<(AssumedSandbox, AssumedSandbox)>,
    /// `None` while the agent is to be confined, and has not said that it is.
    rules: Option<Rules>,
    /// Where the workspace's files are found as the agent sees them, if it works on a copy.
    view: Option<String>,
}

impl Judge {
    /// Fails with status 2 if the agent is to be confined, and no sandbox can hold the policy.
    pub fn new(policy: Policy, flags: &GateFlags) -> Result<Self> {
        let mut planned = None;
        if policy.confines() {
            let engine = Engine::choose(&flags.sandbox)?;
            let plan = Plan::new(
                &policy,
                &Needs::default(),
                &flags.sandbox,
                &Surroundings::current(),
                engine,
            )?;
            planned = Some((plan.sandbox(), plan.sandbox_if_partial()));
        }
        Ok(Judge { planned, ..Judge::awaiting_reply(policy) })
    }

    /// For an `agent-pipe`, which plans the sandbox itself and replies with what that enforces.
    pub(crate) fn awaiting_reply(policy: Policy) -> Self {
        let rules = (!policy.confines()).then(|| Rules::new(policy.clone()));
        Judge { policy, planned: None, rules, view: None }
    }

    /// Makes the FIFO and the log unwritable: an agent could forge a verdict or a request there.
    pub fn protect_channel(policy: &mut Policy, fifo: &Path, log: Option<&Path>) {
        policy.protect(fifo, "the verdict FIFO", Protect::DefiniteWrites);
        if let Some(log) = log {
            policy.protect(log, "the run's log", Protect::DefiniteWrites);
        }
    }

    /// A judge for `--explain` and `--dry-run`, which assumes a full sandbox.
    pub fn assuming_sandbox(mut self) -> Self {
        self.take_sandbox(Some(Confined::Full), None);
        self
    }

    /// What it would say to a request to leave the agent's own sandbox.
    pub(crate) fn leaving_sandbox(&self) -> LeavingSandbox {
        let verdict =
            self.policy.judge(&Request { tool: LEAVE_SANDBOX, cwd: None, action: Action::Other });
        match (verdict.decision, verdict.cause) {
            (PolicyDecision::Deny, _) => LeavingSandbox::Denied,
            (_, Cause::Rule) => LeavingSandbox::ByRequest,
            _ => LeavingSandbox::Undecided,
        }
    }

    /// The rules as they were given.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Takes the `confined` of `session.started`, and the agent's reply to the hand-over.
    pub(crate) fn take_sandbox(&mut self, said: Option<Confined>, reply: Option<&HandOverReply>) {
        if !self.policy.confines() {
            return;
        }
        self.view = reply.and_then(|reply| reply.view.clone());
        let replied = reply.and_then(|reply| reply.sandbox.as_ref());
        let sandbox = match said {
            Some(Confined::Full) => replied.or(self.planned.as_ref().map(|(full, _)| full)),
            Some(Confined::Partial) => replied.or(self.planned.as_ref().map(|(_, less)| less)),
            _ => None,
        };
        self.rules = sandbox.map(|sandbox| {
            let mut policy = self.policy.clone();
            policy.judge_as_confined(sandbox.clone());
            Rules::new(policy)
        });
    }

    /// Fails if the agent is to be confined, and has not said that it is.
    pub(crate) fn check_sandbox(&self) -> Result<()> {
        if self.rules.is_some() {
            return Ok(());
        }
        let cause = "the agent is not confined, so nothing was allowed";
        Err(Failure::new(Status::Blocked, Code::Denied, cause)
            .advising("AGENT must be agent-pipe, or pass the flags that it is given on to it"))
    }

    /// The disk that the agent sees now.
    pub(crate) fn disk(&self) -> Disk {
        let workspace = self.policy.workspace().root();
        self.view.as_ref().map_or_else(Disk::default, |view| Disk::showing(workspace, view))
    }

    /// The verdict on a request.
    pub fn asked(&self, call: &RequestedCall, disk: &mut Disk) -> PolicyVerdict {
        match &self.rules {
            Some(rules) => rules.asked.judge_on(&request(call), disk),
            None => not_confined(),
        }
    }

    /// The verdict on a call that ran without a request. Nobody was asked, so an ask is a deny.
    pub fn unasked(&self, call: &RequestedCall, disk: &mut Disk) -> PolicyVerdict {
        let Some(rules) = &self.rules else { return not_confined() };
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
    let (decision, cause) = (PolicyDecision::Deny, Cause::Gate);
    PolicyVerdict { decision, reason: reason.into(), rule: None, cause }
}

fn not_confined() -> PolicyVerdict {
    refusal("the agent has not said that it is confined, so nothing is allowed")
}
