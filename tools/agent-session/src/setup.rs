//! AGENT and its rules, checked, and ready to be started any number of times.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hf_base::flags::Size;
use hf_base::{Failure, Result};
use hf_gate::{GatedAgent, GatedAgentSetup};
use hf_policy::{Policy, PolicyDecision, Protect};

use crate::conversation::Conversation;
use crate::flags::AgentFlags;

/// What a conversation is started from.
pub struct ConversationSetup {
    flags: AgentFlags,
}

/// How one start of AGENT differs from another.
#[derive(Default)]
pub struct Particulars {
    /// AGENT's folder, if it is not ours.
    pub folder: Option<PathBuf>,
    /// More flags of `agent-pipe`.
    pub flags: Vec<OsString>,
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
        hf_gate::check_words(&flags.words)?;
        let setup = ConversationSetup { flags };
        if let Some(flag) =
            ["--prompt", "--prompt-file"].into_iter().find(|flag| setup.has_flag(flag))
        {
            return Err(Failure::usage(format_args!("AGENT cannot have {flag} here")).advising(
                "a hosted agent gets its prompts one by one, as from `agent-session send`",
            ));
        }
        Ok(setup)
    }

    /// AGENT, as it was typed.
    pub fn words(&self) -> &[OsString] {
        &self.flags.words
    }

    /// The longest line that is read.
    pub fn max_record(&self) -> Size {
        self.flags.limit.max_record
    }

    /// Whether AGENT takes `agent-pipe`'s flags. One with `{log}` or `{fifo}` spells its own.
    pub fn takes_flags(&self) -> bool {
        let is_placeholder = |word: &str| word.contains("{log}") || word.contains("{fifo}");
        !self.words().iter().filter_map(|word| word.to_str()).any(is_placeholder)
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
        let Particulars { folder, mut flags, own_files } = particulars;
        if self.takes_flags() && !self.has_flag("--persistent") {
            flags.push("--persistent".into());
        }
        let mut words = self.words().to_vec();
        let end = self.own_words().len();
        words.splice(end..end, flags);
        for file in &own_files {
            policy.protect(file, "a file of agent-session", Protect::DefiniteWrites);
        }
        let agent = GatedAgent::start(GatedAgentSetup {
            words,
            policy,
            flags: &self.flags.gate,
            folder,
            stdin: None,
            log: None,
            guarded: Vec::new(),
            child: self.flags.child,
            max_record: self.max_record(),
            fail_on_deny: false,
            format: None,
        })?;
        Ok(Conversation::new(agent, self.max_control_line()))
    }

    /// Our own limit, or AGENT's if its words show a lower one.
    fn max_control_line(&self) -> Size {
        let words: Vec<_> = self.own_words().iter().filter_map(|word| word.to_str()).collect();
        let mut parts = words.iter().flat_map(|word| word.splitn(2, '='));
        let theirs =
            parts.find(|part| *part == "--max-record").and_then(|_| parts.next()?.parse().ok());
        Size(self.max_record().0.min(theirs.unwrap_or(Size::MAX_RECORD).0))
    }

    /// The words before AGENT's own `--`.
    fn own_words(&self) -> &[OsString] {
        self.words().split(|word| word == "--").next().unwrap_or_default()
    }

    fn has_flag(&self, flag: &str) -> bool {
        let mut words = self.own_words().iter().filter_map(|word| word.to_str());
        words.any(|word| word.split('=').next() == Some(flag))
    }
}
