//! What differs between the agents' hooks: the event, the project's root and the answer.

use std::path::PathBuf;

use hf_base::{Failure, Result};
use hf_policy::{PolicyDecision, PolicyVerdict};
use serde_json::{Value, json};

/// An agent that has hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum HookedAgent {
    Claude,
    Codex,
    Gemini,
}

impl HookedAgent {
    fn record(self) -> &'static hf_agents::Agent {
        match self {
            HookedAgent::Claude => &hf_agents::CLAUDE,
            HookedAgent::Codex => &hf_agents::CODEX,
            HookedAgent::Gemini => &hf_agents::GEMINI,
        }
    }

    /// The word for it on our command line.
    pub fn name(self) -> &'static str {
        self.record().name
    }

    /// Its name for the moment before a tool runs.
    pub fn event(self) -> &'static str {
        self.record().hook.map_or("", |hook| hook.event)
    }

    /// The folder of the project that the agent was started in. A call's own `cwd` plays no part,
    /// since the model chooses that.
    pub fn project_root(self) -> Result<PathBuf> {
        let stated = self.record().hook.and_then(|hook| std::env::var_os(hook.project_variable?));
        if let Some(root) = stated.filter(|root| !root.is_empty()) {
            return Ok(root.into());
        }
        // Codex starts a hook in the session's folder, wherever the call itself runs.
        let start = std::env::current_dir()
            .map_err(|error| Failure::usage(format_args!("no current directory: {error}")))?;
        // A home folder that is under version control is no project.
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut folders = start
            .ancestors()
            .take_while(|&folder| Some(folder) != home.as_deref() && folder.parent().is_some());
        Ok(folders.find(|folder| hf_policy::is_repository(folder)).unwrap_or(&start).to_owned())
    }

    /// The verdict as this agent can carry it out.
    pub fn enforceable(self, verdict: PolicyVerdict) -> PolicyVerdict {
        if self != HookedAgent::Codex || verdict.decision != PolicyDecision::Ask {
            return verdict;
        }
        let reason = format!(
            "{}. Codex lets no hook ask, so the call is denied: the user can make it themselves",
            verdict.reason.trim_end_matches('.')
        );
        PolicyVerdict { decision: PolicyDecision::Deny, reason, ..verdict }
    }

    /// What to print for an enforceable verdict. `None` leaves the call to the agent.
    pub fn answer(self, verdict: Option<&PolicyVerdict>) -> Value {
        let Some(PolicyVerdict { decision, reason, .. }) = verdict else { return json!({}) };
        match (self, decision) {
            // Codex takes any word but "deny" for a fault of the hook.
            (HookedAgent::Codex, PolicyDecision::Allow) => json!({}),
            (HookedAgent::Claude | HookedAgent::Codex, _) => json!({"hookSpecificOutput": {
                "hookEventName": self.event(),
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }}),
            // Only `systemMessage` is shown beside the question.
            (HookedAgent::Gemini, PolicyDecision::Ask) => {
                json!({"decision": decision, "reason": reason, "systemMessage": reason})
            }
            (HookedAgent::Gemini, _) => json!({"decision": decision, "reason": reason}),
        }
    }
}
