//! From a policy to a plan. Nothing here changes the disk, or searches it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_policy::{AssumedSandbox, List, NamePattern, Origin, Part, PathRule, Policy};
use hf_proxy::HostTable;

use crate::agent::AgentNeeds;
use crate::engine::Engine;
use crate::flags::{ConfineFlags, Network};
use crate::inside::toolchains::INSTALLED;
use crate::needs::Needs;
use crate::patterns::{self, PatternEffect, Patterns, RootedGlob};
use crate::stores;
use crate::surroundings::Surroundings;

/// How much of what lies at a path an allow rule names. The kernel always opens all of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    File,
    Tree,
    /// Only some of the tree, so the kernel is coarser than the rule.
    Part,
}

/// A path that is to be writable.
#[derive(Clone)]
pub(crate) struct WritablePath {
    pub path: PathBuf,
    pub extent: Extent,
    /// The allow rule that asks for it. An added folder has none.
    pub rule: Option<String>,
}

/// What is to be enforced, still as patterns.
#[derive(Clone)]
pub struct Plan {
    pub(crate) policy: Policy,
    pub(crate) around: Surroundings,
    pub(crate) engine: Engine,
    pub(crate) network: Network,
    /// The names of the held processes that may be called.
    pub(crate) held: Vec<String>,
    pub(crate) accepts_partial: bool,
    pub(crate) workspace: PathBuf,
    pub(crate) openings: Vec<WritablePath>,
    pub(crate) agent: Option<AgentNeeds>,
    /// The program that is started, and the files that it may be given.
    pub(crate) programs: Vec<OsString>,
    /// The driving tool's files that are to be readable.
    pub(crate) shown: Vec<PathBuf>,
    /// Its files that cannot be written, and those that cannot be opened.
    pub(crate) guarded: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) patterns: Patterns,
    /// What hides the secret stores, wherever they would be seen.
    pub(crate) stores: Patterns,
    /// The list and text of each path rule that refuses.
    pub(crate) denials: Vec<(List, String)>,
    /// The secret stores that nothing opens, even in part.
    pub(crate) closed_stores: Vec<PathBuf>,
    pub(crate) hosts: HostTable,
    pub(crate) keep_env: Vec<String>,
}

impl Plan {
    /// Fails, as a usage failure, where the policy would open too much or the flags undo a rule.
    pub fn new(
        policy: &Policy,
        needs: &Needs,
        flags: &ConfineFlags,
        around: &Surroundings,
        engine: Engine,
    ) -> Result<Plan> {
        let policy = &flags.with_secrets(policy.clone())?;
        let keep_env = [policy.keep_env(), &flags.keep_env].concat();
        let absolute = |path: &PathBuf| around.directory.join(path);
        let mut plan = Plan {
            policy: policy.clone(),
            around: around.clone(),
            engine,
            network: flags.network.unwrap_or(Network::Proxy),
            held: flags.held.clone(),
            accepts_partial: flags.partial,
            workspace: policy.workspace().root().into(),
            openings: Vec::new(),
            agent: needs.agent.clone(),
            programs: needs.programs.clone(),
            shown: needs.shown.iter().map(absolute).collect(),
            guarded: needs.guarded.iter().map(absolute).collect(),
            hidden: needs.hidden.iter().chain(&around.held).map(absolute).collect(),
            patterns: Patterns::default(),
            stores: Patterns::default(),
            denials: Vec::new(),
            closed_stores: Vec::new(),
            hosts: HostTable::new(policy, &[])?,
            keep_env,
        };
        check_names(needs, absolute)?;
        let add_dirs: Vec<PathBuf> = needs.add_dirs.iter().map(absolute).collect();
        for rule in policy.path_rules() {
            match rule.list {
                List::Allow if rule.writes => plan.open(rule),
                List::Allow | List::Ask => {}
                List::Deny | List::HardStop => plan.deny(rule, &add_dirs),
            }
        }
        for path in add_dirs {
            plan.openings.push(WritablePath { path, extent: Extent::Tree, rule: None });
        }
        let protected = policy.protected().map(|(path, _)| PathBuf::from(path));
        plan.cover(PatternEffect::Seal, protected.chain(plan.guarded.clone()));
        plan.cover(PatternEffect::Hide, plan.hidden.clone().into_iter());
        plan.hide_stores(policy, around);
        plan.check(around)?;
        Ok(plan)
    }

    /// What a gate may leave to the kernel, once the agent has started with a full sandbox.
    pub fn sandbox(&self) -> AssumedSandbox {
        if !self.engine.capabilities().is_complete {
            return self.sandbox_if_partial();
        }
        AssumedSandbox {
            exact: self.denials.clone(),
            bounds_writes: self.openings.iter().all(|it| it.extent != Extent::Part),
            guards_protected: true,
            ..self.sandbox_if_partial()
        }
    }

    /// As [`Self::sandbox`], where something was lost: nothing is left to the kernel.
    pub fn sandbox_if_partial(&self) -> AssumedSandbox {
        let around = &self.around;
        let cache =
            around.path("XDG_CACHE_HOME").or(around.path("HOME").map(|it| it.join(".cache")));
        let private = [Some("/tmp".into()), around.path("TMPDIR"), cache].into_iter().flatten();
        let scratch = private.chain(around.run_folders.iter().cloned()).collect();
        AssumedSandbox { hidden: self.closed_stores.clone(), scratch, ..AssumedSandbox::default() }
    }

    /// What its engine can enforce.
    pub fn capabilities(&self) -> crate::Capabilities {
        self.engine.capabilities()
    }

    /// Whether a setting's `value` only names a variable that will be set inside, as `${TOKEN}` does.
    pub(crate) fn is_reference(&self, value: &str) -> bool {
        let name = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        name.map(|name| name.trim_start_matches("env.")).is_some_and(|name| {
            let mut kept = self.keep_env.iter().filter_map(|glob| NamePattern::rule(glob));
            let is_secret = self.policy.secrets().iter().any(|secret| secret.name == name);
            self.around.variables.contains_key(OsStr::new(name))
                && (is_secret || kept.any(|glob| glob.matches(name)))
        })
    }

    /// What the flags give up, whatever the system can do.
    pub(crate) fn losses(&self) -> Vec<String> {
        let rules =
            if self.network == Network::Host { self.hosts.deny_rules() } else { Vec::new() };
        rules
            .iter()
            .map(|rule| format!("the deny rule {rule}, which --network host lifts"))
            .collect()
    }

    fn open(&mut self, rule: PathRule<'_>) {
        for glob in rule.globs() {
            let path = PathBuf::from(&glob.root);
            // A rule for /tmp as a whole means the run's own.
            if matches!(&*glob.root, "/tmp" | "/private/tmp") && path != self.workspace {
                continue;
            }
            let extent = match &*glob.parts {
                [] => Extent::File,
                parts if parts.iter().all(|part| matches!(part, Part::Deep)) => Extent::Tree,
                _ => Extent::Part,
            };
            self.openings.push(WritablePath { path, extent, rule: Some(rule.text.to_owned()) });
        }
    }

    fn deny(&mut self, rule: PathRule<'_>, add_dirs: &[PathBuf]) {
        let globs_of = |rule: PathRule<'_>| {
            let mut globs = Vec::new();
            for glob in rule.globs() {
                let root = Path::new(&glob.root);
                globs.push(patterns::glob(root, &glob.parts));
                if root == self.workspace && matches!(glob.parts.first(), Some(Part::Deep)) {
                    globs.extend(add_dirs.iter().map(|dir| patterns::glob(dir, &glob.parts)));
                }
            }
            globs
        };
        // A folder that may hold an exception cannot be sealed whole, and then takes new files. That
        // is accepted for a path that the user names, but not for a preset's own `**/`.
        let is_presets =
            |it: &PathRule<'_>| rule.origin == Origin::Preset && it.text.starts_with("write:**/");
        let exceptions = rule.exceptions().filter(|it| !is_presets(it));
        let (globs, mut exceptions) =
            (globs_of(rule), Vec::from_iter(exceptions.flat_map(globs_of)));
        if is_presets(&rule) {
            exceptions.extend(INSTALLED.map(|it| patterns::glob(&self.workspace.join(it), &[])));
        }
        let effect = match rule.origin {
            _ if rule.writes => PatternEffect::Seal,
            Origin::Untracked => PatternEffect::HideFile,
            _ => PatternEffect::Hide,
        };
        let add = if rule.origin == Origin::User { Patterns::add } else { Patterns::add_default };
        add(&mut self.patterns, effect, globs, exceptions);
        self.denials.push((rule.list, rule.text.to_owned()));
    }

    fn cover(&mut self, effect: PatternEffect, paths: impl Iterator<Item = PathBuf>) {
        let globs = paths.map(|path| patterns::glob(&path, &[])).collect();
        self.patterns.add(effect, globs, Vec::new());
    }

    /// Hides each store, but for what an allow rule spells in it.
    fn hide_stores(&mut self, policy: &Policy, around: &Surroundings) {
        let allow_rules = policy.path_rules().filter(|rule| rule.list == List::Allow);
        let allowed: Vec<_> = allow_rules.flat_map(|rule| rule.globs()).collect();
        for store in stores::all(around).into_iter().chain(stores::key_files(around)) {
            let spelled = allowed.iter().filter(|glob| Path::new(&glob.root).starts_with(&store));
            let opened = spelled.map(|glob| match &*glob.parts {
                [] => patterns::tree(glob.root.as_ref()),
                parts => patterns::glob(glob.root.as_ref(), parts),
            });
            let exceptions: Vec<RootedGlob> = opened.collect();
            let globs = vec![patterns::tree(&store)];
            if exceptions.is_empty() {
                self.closed_stores.push(store);
            }
            self.stores.add(PatternEffect::Hide, globs, exceptions);
        }
    }

    fn check(&self, around: &Surroundings) -> Result<()> {
        for opening in &self.openings {
            check_opening(&opening.path, opening.rule.as_deref(), around.real_home.as_deref())?;
        }
        check_opening(&self.workspace, None, around.real_home.as_deref())?;
        if let Some(glob) = self.keep_env.iter().find(|glob| NamePattern::rule(glob).is_none()) {
            return Err(Failure::usage("keep-env takes a name or a valid glob").quoting(glob));
        }
        match self.losses().first() {
            Some(loss) if !self.accepts_partial => {
                Err(Failure::usage(format_args!("cannot enforce {loss}"))
                    .advising("drop one of the two, or accept that with --partial"))
            }
            _ => Ok(()),
        }
    }
}

/// Patterns are text, so one for any other path would guard nothing.
fn check_names(needs: &Needs, absolute: impl Fn(&PathBuf) -> PathBuf) -> Result<()> {
    let listed = [&needs.add_dirs, &needs.guarded, &needs.hidden].into_iter().flatten();
    let mut paths = listed.map(absolute);
    match paths.find(|path| path.to_str().is_none()) {
        Some(path) => {
            Err(Failure::usage("cannot guard a path that is not UTF-8").quoting(path.display()))
        }
        None => Ok(()),
    }
}

/// Refuses to open a folder that would leave no sandbox worth the name.
pub(crate) fn check_opening(path: &Path, rule: Option<&str>, home: Option<&Path>) -> Result<()> {
    let is_system = ["/", "/dev", "/proc", "/home", "/Users"].map(Path::new).contains(&path);
    if !is_system && home != Some(path) {
        return Ok(());
    }
    let what = if is_system { "all of" } else { "the whole home folder," };
    let cause = format!("{} would open {what} {}", rule.unwrap_or("the run"), path.display());
    Err(Failure::usage(cause).advising("work in a folder below it, or name one with -C DIR"))
}
