//! AGENT and its rules, checked, and ready to be started any number of times.

use std::path::{Path, PathBuf};

use hf_base::flags::Size;
use hf_base::{Failure, Result};
use hf_gate::{AgentCommand, GatedAgent, GatedAgentSetup, Hosting};
use hf_policy::{Policy, PolicyDecision, Protect};

use crate::conversation::Conversation;
use crate::flags::AgentFlags;

/// What a conversation is started from.
pub struct ConversationSetup {
    command: AgentCommand,
    flags: AgentFlags,
}

/// How one start of AGENT differs from another.
#[derive(Default)]
pub struct Particulars {
    /// AGENT's folder, if it is not ours.
    pub folder: Option<PathBuf>,
    /// What `agent-pipe` is told.
    pub hosting: Hosting,
    /// Files of ours, which the agent must not write.
    pub own_files: Vec<PathBuf>,
}

impl ConversationSetup {
    /// Fails with status 2 on an AGENT that cannot be hosted.
    pub fn check(mut flags: AgentFlags) -> Result<ConversationSetup> {
        let Some(program) = flags.words.first_mut() else {
            return Err(Failure::usage("no AGENT was given")
                .advising("end with, say, -- agent-pipe claude"));
        };
        // A session of `serve` starts it in another folder.
        if program.as_encoded_bytes().contains(&b'/') {
            *program = std::path::absolute(&*program).map_err(Failure::usage)?.into();
        }
        Ok(ConversationSetup {
            command: AgentCommand::new(std::mem::take(&mut flags.words)),
            flags,
        })
    }

    /// Whether AGENT takes `agent-pipe`'s flags.
    pub fn takes_flags(&self) -> bool {
        self.command.takes_flags()
    }

    /// The longest line that is read.
    pub fn max_record(&self) -> Size {
        self.flags.limit.max_record
    }

    /// The merged policy, for an agent in `folder` or else in ours.
    pub fn policy(&self, folder: Option<&Path>) -> Result<Policy> {
        let gate = &self.flags.gate;
        let mut policy = folder.map_or_else(|| gate.policy(), |folder| gate.policy_in(folder))?;
        policy.assume_default(PolicyDecision::Ask);
        policy.judge_as_hosted();
        Ok(policy)
    }

    /// Starts AGENT under `policy`, with a pipe for its control lines.
    pub fn start(&self, mut policy: Policy, particulars: Particulars) -> Result<Conversation> {
        policy.check_workspace()?;
        let Particulars { folder, hosting, own_files } = particulars;
        for file in &own_files {
            policy.protect(file, "a file of agent-session", Protect::DefiniteWrites);
        }
        let agent = GatedAgent::start(GatedAgentSetup {
            command: &self.command,
            hosting: Some(hosting),
            policy,
            flags: &self.flags.gate,
            folder,
            stdin: None,
            log: None,
            child: self.flags.child,
            max_record: self.max_record(),
            fail_on_deny: false,
            format: None,
        })?;
        Ok(Conversation::new(agent, self.max_record()))
    }
}
