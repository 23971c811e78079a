//! What differs between the agents' hooks: the event, the project's root and the answer.

use std::path::PathBuf;

use hf_base::{Failure, Result};
use hf_policy::{Decision, Verdict};
use serde_json::{Value, json};

/// An agent that has hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    /// The word for it on our command line.
    pub fn name(self) -> &'static str {
        match self {
            Agent::Claude => "claude",
            Agent::Codex => "codex",
            Agent::Gemini => "gemini",
        }
    }

    /// Its name for the moment before a tool runs.
    pub fn event(self) -> &'static str {
        match self {
            Agent::Claude | Agent::Codex => "PreToolUse",
            Agent::Gemini => "BeforeTool",
        }
    }

    /// The folder of the project that the agent was started in. A call's own `cwd` plays no part,
    /// since the model chooses that.
    pub fn project_root(self) -> Result<PathBuf> {
        let stated = match self {
            Agent::Claude => std::env::var_os("CLAUDE_PROJECT_DIR"),
            Agent::Gemini => std::env::var_os("GEMINI_PROJECT_DIR"),
            Agent::Codex => None,
        };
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
        Ok(folders.find(|folder| folder.join(".git").exists()).unwrap_or(&start).to_owned())
    }

    /// The verdict as this agent can carry it out.
    pub fn enforceable(self, verdict: Verdict) -> Verdict {
        if self != Agent::Codex || verdict.decision != Decision::Ask {
            return verdict;
        }
        let reason = format!(
            "{}. Codex lets no hook ask, so the call is denied: the user can make it themselves",
            verdict.reason.trim_end_matches('.')
        );
        Verdict { decision: Decision::Deny, reason, ..verdict }
    }

    /// What to print for an enforceable verdict. `None` leaves the call to the agent.
    pub fn answer(self, verdict: Option<&Verdict>) -> Value {
        let Some(Verdict { decision, reason, .. }) = verdict else { return json!({}) };
        match (self, decision) {
            // Codex takes any word but "deny" for a fault of the hook.
            (Agent::Codex, Decision::Allow) => json!({}),
            (Agent::Claude | Agent::Codex, _) => json!({"hookSpecificOutput": {
                "hookEventName": self.event(),
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }}),
            // Only `systemMessage` is shown beside the question.
            (Agent::Gemini, Decision::Ask) => {
                json!({"decision": decision, "reason": reason, "systemMessage": reason})
            }
            (Agent::Gemini, _) => json!({"decision": decision, "reason": reason}),
        }
    }
}
