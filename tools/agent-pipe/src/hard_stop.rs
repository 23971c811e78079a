//! The denials that no verdict and no flag lifts.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};
use hf_policy::{Action, Disk, List, Policy, Protect, Request, Workspace};

use crate::flags::Flags;
use crate::session::HardStop;

/// The user's hard stops, and the built-in one on the run's own files.
pub struct HardStops(Policy);

impl HardStops {
    /// A rule or a file that cannot be used is status 2.
    pub fn load(flags: &Flags, cwd: &Path) -> Result<Self> {
        let mut policy = Policy::new(Workspace::new(cwd).map_err(Failure::usage)?);
        for rule in &flags.hard_stop {
            policy.add(List::HardStop, rule).map_err(Failure::usage)?;
        }
        for path in &flags.hard_stop_file {
            let name = path.display().to_string();
            policy.add_hard_stop_file(&name, &files::read_text(path)?).map_err(Failure::usage)?;
        }
        for (path, what) in flags.own_files() {
            policy.protect(path, what, Protect::DefiniteWrites);
        }
        Ok(HardStops(policy))
    }

    /// The check, with what starting the adapter has added: its private files, and the agent's
    /// own denials with their reasons. `view` is where the files of the agent's copy are found.
    pub fn into_check(
        self,
        private_files: &[PathBuf],
        own_denials: Vec<(String, String)>,
        view: Option<String>,
    ) -> Result<HardStop> {
        let HardStops(mut policy) = self;
        for path in private_files {
            policy.protect(path, "the agent's settings for this run", Protect::DefiniteWrites);
        }
        for (rule, _) in &own_denials {
            policy.add(List::HardStop, rule).map_err(Failure::usage)?;
        }
        Ok(Box::new(move |call, cwd| {
            let action =
                Action::of(call.kind, call.command.as_deref(), &call.paths, call.url.as_deref());
            let action = action.with_input(&call.tool, Some(call.input.json()));
            let root = policy.workspace().root();
            let mut disk = view.as_ref().map_or_else(Disk::default, |it| Disk::showing(root, it));
            let request = Request { tool: &call.tool, cwd: Some(cwd), action };
            let denial = policy.hard_stop_on(&request, &mut disk)?;
            let own = own_denials.iter().find(|(rule, _)| denial.rule.as_ref() == Some(rule));
            Some(own.map_or(denial.reason, |(_, reason)| reason.clone()))
        }))
    }
}
