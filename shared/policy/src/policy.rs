//! A set of rules, rooted in a workspace, and the questions that it answers.

use std::path::{Path, PathBuf};

use crate::disk::{self, Disk};
use crate::error::PolicyError;
use crate::judge::{self, Findings};
use crate::request::{Judgement, PolicyDecision, PolicyVerdict, Request};
use crate::rules::{AssumedSandbox, List, Protect, Protected, RuleSource, Rules};
use crate::secret::Secret;
use crate::view::{HostRule, PathRule};
use crate::workspace::Workspace;
use crate::{analysis, warnings};

pub(crate) const ALL_LISTS: [List; 4] = [List::HardStop, List::Deny, List::Ask, List::Allow];

/// Merged rules and settings, from flags, files and presets. It can be serialized, for another
/// process to judge by without reading any of those again.
#[derive(Clone)]
pub struct Policy {
    pub(crate) rules: Rules,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) confine: bool,
    pub(crate) keep_env: Vec<String>,
    pub(crate) secrets: Vec<Secret>,
}

impl Policy {
    /// A policy with no rules, which denies everything and stops nothing.
    pub fn new(workspace: Workspace) -> Self {
        Self {
            rules: Rules::new(workspace),
            files: Vec::new(),
            confine: false,
            keep_env: Vec::new(),
            secrets: Vec::new(),
        }
    }

    /// Adds one rule, such as `run:make *`.
    pub fn add(&mut self, list: List, rule: &str) -> Result<(), PolicyError> {
        self.rules.add(list, RuleSource::new(rule))
    }

    /// Refuses writes to `path`, which need not exist yet, whatever the rules say. `what` names it
    /// in the reason, as in "the run's log". A relative path starts at the current directory.
    pub fn protect(&mut self, path: &Path, what: &str, from: Protect) {
        let what = what.to_owned();
        // A path that cannot be resolved here cannot be resolved in a request either.
        self.rules.protected.extend(disk::locate(path).map(|path| Protected { path, what, from }));
    }

    /// Adds a name to `keep-env`.
    pub fn keep_variable(&mut self, name: &str) {
        if !self.keep_env.iter().any(|kept| kept == name) {
            self.keep_env.push(name.to_owned());
        }
    }

    /// Sets `default`, unless a file has.
    pub fn assume_default(&mut self, decision: PolicyDecision) {
        self.rules.default.get_or_insert(decision);
    }

    /// For an agent that `agent-session` hosts. A command that cannot be read could approve that
    /// agent's own requests, so from now on not even the rule for its whole tool allows one.
    pub fn judge_as_hosted(&mut self) {
        self.rules.is_hosted = true;
    }

    /// From now on, judges requests as those of an agent inside `sandbox`.
    pub fn judge_as_confined(&mut self, sandbox: AssumedSandbox) {
        self.rules.sandbox = Some(sandbox);
    }

    /// The policy for calls that ran unasked: this one, with the allow rules of `read-only`.
    pub fn for_unasked_calls(&self) -> Result<Self, PolicyError> {
        let mut looking = Self::new(self.workspace().clone());
        looking.add_preset("read-only")?;
        let mut wider = self.clone();
        for rule in &looking.rules.allow {
            wider.rules.add(List::Allow, rule.source())?;
        }
        Ok(wider)
    }

    /// Fails if the workspace is `/` or the home folder, where `**` takes in every key and
    /// every shell profile.
    pub fn check_workspace(&self) -> hf_base::Result<()> {
        let root = self.workspace().root();
        let home = self.workspace().home().and_then(|home| disk::locate(home.as_ref()));
        let what = match home {
            _ if root == "/" => "the top of the file system",
            Some(home) if home == root => "the home folder",
            _ if matches!(root, "/home" | "/Users") => "the folder of all homes",
            _ => return Ok(()),
        };
        Err(hf_base::Failure::usage(format_args!("the workspace {root} is {what}"))
            .advising("work in a folder below it, or name one with -C DIR"))
    }

    /// Whether it has an allow rule.
    pub fn allows_anything(&self) -> bool {
        !self.rules.allow.is_empty()
    }

    /// The directories that the rules start from.
    pub fn workspace(&self) -> &Workspace {
        &self.rules.workspace
    }

    /// The absolute path of each file that was read for this policy, included ones too.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The absolute path of each protected file, and what it is.
    pub fn protected(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rules.protected.iter().map(|file| (&*file.path, &*file.what))
    }

    /// What `default` was set to, if it was.
    pub fn default_decision(&self) -> Option<PolicyDecision> {
        self.rules.default
    }

    /// Whether a file or preset holds `confine = true`.
    pub fn confines(&self) -> bool {
        self.confine
    }

    /// The names in `keep-env`.
    pub fn keep_env(&self) -> &[String] {
        &self.keep_env
    }

    /// The `read:` and `write:` rules of every list, the strictest list first.
    pub fn path_rules(&self) -> impl Iterator<Item = PathRule<'_>> {
        self.rules.of(ALL_LISTS).filter_map(PathRule::of)
    }

    /// The `fetch:` rules of every list, the strictest list first.
    pub fn host_rules(&self) -> impl Iterator<Item = HostRule<'_>> {
        self.rules.of(ALL_LISTS).filter_map(HostRule::of)
    }

    /// One line for each deny or ask rule that is likely to miss what its author meant.
    pub fn warnings(&self) -> Vec<String> {
        warnings::of(&self.rules)
    }

    /// The verdict on `request`, as the file system stands now.
    pub fn judge(&self, request: &Request) -> PolicyVerdict {
        self.judge_on(request, &mut Disk::default())
    }

    /// As [`Self::judge`], reusing what `disk` has already seen.
    pub fn judge_on(&self, request: &Request, disk: &mut Disk) -> PolicyVerdict {
        self.examine(request, disk, Findings::default()).judgement(self.fallback()).verdict
    }

    /// As [`Self::judge_on`], with where the verdict came from and the rules that would change it.
    pub fn judgement(&self, request: &Request, disk: &mut Disk) -> Judgement {
        self.examine(request, disk, Findings::with_wanted()).judgement(self.fallback())
    }

    /// The denial, if a hard stop, a deny rule or a protected file refuses `request`. The allow
    /// rules and the default play no part.
    pub fn hard_stop(&self, request: &Request) -> Option<PolicyVerdict> {
        self.hard_stop_on(request, &mut Disk::default())
    }

    /// As [`Self::hard_stop`], on `disk`.
    pub fn hard_stop_on(&self, request: &Request, disk: &mut Disk) -> Option<PolicyVerdict> {
        self.examine(request, disk, Findings::default()).denial()
    }

    fn examine<'a>(
        &'a self,
        request: &Request,
        disk: &mut Disk,
        findings: Findings<'a>,
    ) -> Findings<'a> {
        let effects = analysis::effects(request, self.workspace(), disk);
        judge::examine(&self.rules, request, &effects, disk, findings)
    }

    /// What a part gets if no rule matches it.
    fn fallback(&self) -> PolicyDecision {
        self.rules.default.unwrap_or(PolicyDecision::Deny)
    }
}
