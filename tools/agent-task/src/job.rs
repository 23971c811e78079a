//! The job: flags that have been checked, so that no mistake shows only after the agents' work.

use std::process::{Command, Stdio};
use std::time::Instant;

use hf_base::{Failure, Result, deadline};
use hf_confine::ConfineFlags;
use hf_policy::RuleFlags;

use crate::commands::Commands;
use crate::flags::{self, Flags};
use crate::prompt;

/// All that the attempts share.
pub struct Job {
    pub flags: Flags,
    /// The agent of each attempt, in the order in which they start.
    pub agents: Vec<String>,
    pub task: String,
    pub commands: Commands,
    pub start: Instant,
    pub deadline: Option<Instant>,
}

impl Job {
    pub fn new(flags: Flags) -> Result<Job> {
        let (start, deadline) = (Instant::now(), deadline::start(flags.deadline, "--deadline"));
        let named = Vec::from_iter(flags.agents.split(',').map(str::trim));
        let is_name = |name: &&str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        if !named.iter().all(is_name) {
            let failure = Failure::usage("the agents come before the prompt, as in claude,codex");
            return Err(failure.quoting(hf_base::text::excerpt(&flags.agents, 40)));
        }
        let agents =
            Vec::from_iter((0..flags.attempts).flat_map(|_| &named).map(|it| it.to_string()));
        if agents.len() > 1 && flags.check.is_none() && !flags.keep {
            return Err(Failure::usage("several attempts need --check to choose one, or --keep"));
        }
        if flags.sandbox.copy.is_some() || flags.sandbox.in_place {
            return Err(Failure::usage(
                "each attempt has its own copy, so drop --copy or --in-place",
            ));
        }
        if let Some(path) = flags.rules.policy.iter().find(|it| it.exists() && !it.is_file()) {
            return Err(read_once(path.display()));
        }
        if flags.rules.reads_stdin() {
            return Err(read_once("stdin"));
        }
        let mut rules = flags::typed::<RuleFlags>();
        if !flags.rules.load()?.has_preset() {
            rules.push("--preset=work".into());
        }
        if let Some(branch) = &flags.branch {
            check_branch(&flags.rules, branch)?;
        }
        let commands = Commands::new(&flags, rules, flags::typed::<ConfineFlags>());
        Ok(Job { task: prompt::task(&flags)?, flags, agents, commands, start, deadline })
    }
}

fn read_once(name: impl std::fmt::Display) -> Failure {
    Failure::usage(format_args!("--policy must be a file, and {name} can be read only once"))
}

fn check_branch(rules: &RuleFlags, branch: &str) -> Result<()> {
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.arg("-C").arg(rules.directory.as_deref().unwrap_or(".".as_ref())).args(arguments);
        let status = git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
        status.map(|it| it.success()).map_err(|it| Failure::usage(it).at("--branch needs git"))
    };
    let name = format!("refs/heads/{branch}");
    let cause = if branch.starts_with('-') || !git(&["check-ref-format", &name])? {
        "is not a valid name for a branch"
    } else if git(&["show-ref", "--verify", "--quiet", &name])? {
        "exists already"
    } else {
        return Ok(());
    };
    Err(Failure::usage(format_args!("--branch {branch} {cause}")))
}
