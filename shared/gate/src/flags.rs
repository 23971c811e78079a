//! The flags of every tool that gates an agent.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};
use hf_confine::ConfineFlags;
use hf_policy::{Policy, Protect, RuleFlags};

// No doc comment: clap would take it for the description of the tool that flattens this in.
#[derive(clap::Args, Clone, Default)]
pub struct GateFlags {
    #[command(flatten)]
    pub rules: RuleFlags,

    /// Append each verdict to FILE before it is sent
    #[arg(long, value_name = "FILE")]
    pub audit_file: Option<PathBuf>,

    /// Also have the kernel hold AGENT to the read, write and fetch rules
    #[arg(long)]
    pub confine: bool,

    #[command(flatten)]
    pub sandbox: ConfineFlags,
}

impl GateFlags {
    /// The merged policy, in which its own files and the audit file are never writable.
    pub fn policy(&self) -> Result<Policy> {
        self.policy_in(Path::new("."))
    }

    /// As [`policy`](GateFlags::policy), with `folder` as the workspace unless `-C` names one.
    pub fn policy_in(&self, folder: &Path) -> Result<Policy> {
        if self.audit_file.as_deref().is_some_and(files::is_dash) {
            return Err(Failure::usage("stdout is already in use, so --audit-file must be a file"));
        }
        let mut policy = self.sandbox.with_secrets(self.rules.load_in(folder)?)?;
        if let Some(path) = &self.audit_file {
            policy.protect(path, "the audit file", Protect::PossibleWrites);
        }
        if self.confine {
            policy.add_file("--confine", "confine = true").map_err(Failure::usage)?;
        }
        if self.sandbox.is_given() && !policy.confines() {
            let cause =
                "--copy, --partial and the other flags of the sandbox are for a confined agent";
            return Err(Failure::usage(cause).advising("add --confine"));
        }
        Ok(policy)
    }
}
