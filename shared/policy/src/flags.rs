//! The flags that give a policy, which are the same in every tool that takes one.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};

use crate::policy::Policy;
use crate::presets::PRESETS;
use crate::rules::{List, Protect};
use crate::workspace::Workspace;

// No doc comment: clap would take it for the description of the tool that flattens this in.
#[derive(clap::Args, Clone, Default)]
pub struct RuleFlags {
    /// Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<String>,

    /// Ask about what RULE matches; this beats --allow
    #[arg(long, value_name = "RULE")]
    pub ask: Vec<String>,

    /// Deny what RULE may match; this beats both
    #[arg(long, value_name = "RULE")]
    pub deny: Vec<String>,

    /// Add the rules of a TOML file
    #[arg(long, value_name = "FILE")]
    pub policy: Vec<PathBuf>,

    /// Add a built-in set of rules
    #[arg(long, value_name = "NAME", value_parser = PRESETS)]
    pub preset: Vec<String>,

    /// The workspace that path rules start from [default: the current directory]
    #[arg(short = 'C', value_name = "DIR")]
    pub directory: Option<PathBuf>,
}

impl RuleFlags {
    /// The merged policy, in which its own files are never writable. Any fault is a usage failure.
    pub fn load(&self) -> Result<Policy> {
        self.load_in(Path::new("."))
    }

    /// As [`Self::load`], with `directory` as the workspace unless `-C` names one.
    pub fn load_in(&self, directory: &Path) -> Result<Policy> {
        let workspace = Workspace::new(self.directory.as_deref().unwrap_or(directory));
        let mut policy = Policy::new(workspace.map_err(Failure::usage)?);
        for name in &self.preset {
            policy.add_preset(name).map_err(Failure::usage)?;
        }
        for path in &self.policy {
            policy.read_file(path).map_err(Failure::usage)?;
        }
        for (list, rules) in
            [(List::Allow, &self.allow), (List::Ask, &self.ask), (List::Deny, &self.deny)]
        {
            rules.iter().try_for_each(|rule| policy.add(list, rule)).map_err(Failure::usage)?;
        }
        for path in policy.files().to_vec() {
            policy.protect(&path, "the policy file", Protect::PossibleWrites);
        }
        Ok(policy)
    }

    /// Whether `--policy -` was given, so that loading uses up stdin.
    pub fn reads_stdin(&self) -> bool {
        self.policy.iter().any(|path| files::is_dash(path))
    }

    /// Whether no rule, file or preset was given.
    pub fn is_empty(&self) -> bool {
        self.policy.is_empty()
            && [&self.allow, &self.ask, &self.deny, &self.preset].iter().all(|list| list.is_empty())
    }
}
