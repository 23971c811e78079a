//! From a plan to a layout, by looking at the disk.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex};

use hf_base::{Failure, Result};
use hf_proxy::HostTable;
use serde_json::{Value, json};

use crate::additions::Additions;
use crate::environment::Filtered;
use crate::findings::{Found, arrange, check_stop, find, shows_real};
use crate::flags::Network;
use crate::layout::{Access, Entry, Layout, Watch};
use crate::patterns::{PatternEffect, Patterns};
use crate::plan::{self, Extent, Plan, WritablePath};
use crate::report::SandboxReport;
use crate::search::{Aliases, search};
use crate::sweep::Sweep;
use crate::{environment, supervisor};

/// How many names of each kind a hint gives.
const MAX_NAMED: usize = 20;

/// A plan, and what its patterns matched at one moment.
pub struct Survey {
    plan: Plan,
    additions: Additions,
    variables: Filtered,
    /// The paths in the workspace that are hidden.
    hidden: Vec<PathBuf>,
    /// The plan's patterns, and those that lead a search to the writable trees.
    patterns: Patterns,
    pub(crate) layout: Layout,
    /// The links that patterns went through.
    links: BTreeSet<PathBuf>,
    /// The tops of the trees that are written in place.
    in_place: Vec<PathBuf>,
    /// The names that the command of [`Self::run`] has made there.
    made: Arc<Mutex<Vec<PathBuf>>>,
    warnings: Vec<String>,
}

impl Survey {
    /// Searches the disk, and changes nothing.
    pub fn take(plan: Plan, additions: Additions) -> Result<Survey> {
        let mut warnings = Vec::from_iter(plan.hosts.portless().map(|host| {
            format!("fetch:{host} opens nothing; name a port, as in fetch:{host}:8080")
        }));
        warnings.extend(additions.warnings.iter().cloned());
        let writable = writable_paths(&plan, &mut warnings)?;
        let (patterns, found) = find(&plan, &writable, &additions);

        let mut wanted = additions.tree.clone();
        let is_replaced = additions.unsearched.contains(&plan.workspace)
            || wanted.entries.get(&plan.workspace).is_some_and(|it| *it != Entry::read_only());
        let mut in_place = Vec::new();
        for path in writable {
            if found.cover_of(&path).is_some() {
                warnings.push(format!("{} stays closed, since it is denied too", path.display()));
            } else if !(is_replaced && path.starts_with(&plan.workspace)) {
                in_place.push(path.clone());
                let entry = wanted.entries.entry(path.clone()).or_insert(Entry::writable());
                // A rule opens the real one of a folder that would be private.
                if additions.replaced.contains_key(&path) {
                    *entry = Entry::writable();
                }
            }
        }
        let mut stores = Found::default();
        search(plan.stores.start(&[PatternEffect::Hide]), &[], &Aliases::new(), &mut stores);
        check_stop()?;
        for store in stores.covered.into_keys() {
            if shows_real(&wanted, &store) && !additions.tree.entries.contains_key(&store) {
                wanted.insert(store, Entry::hidden());
            }
        }
        let hidden = found.covered.iter().filter(|(_, effect)| **effect == PatternEffect::Hide);
        let hidden = hidden.map(|(path, _)| path).filter(|path| path.starts_with(&plan.workspace));
        let hidden = hidden.chain(&additions.hidden_from_copy);
        let layout = Layout {
            engine: plan.engine.clone(),
            network: plan.network,
            accepts_partial: plan.accepts_partial,
            losses: plan.losses(),
            tree: arrange(wanted, &found, &additions, &plan.workspace),
            hosts: HostTable::new(&plan.policy, &additions.hosts)?,
            watch: Watch { writes: !in_place.is_empty(), ..additions.watch },
            absent: additions.absent.clone(),
            sockets: additions.sockets.clone(),
            secrets: additions.secrets.clone(),
            environment: Default::default(),
            directory: PathBuf::new(),
        };
        let (variables, hidden) = (environment::filter(&plan), hidden.cloned().collect());
        let links = found.links;
        let mut survey = Survey {
            plan,
            additions,
            variables,
            hidden,
            patterns,
            layout,
            links,
            in_place,
            made: Arc::default(),
            warnings,
        };
        survey.fit_to(&Command::new(""));
        Ok(survey)
    }

    /// The files and folders in the workspace that cannot be read.
    pub fn hidden_in_workspace(&self) -> &[PathBuf] {
        &self.hidden
    }

    /// For when the command has failed: what it was not given, and how to give it that.
    pub fn failure_hint(&self) -> String {
        let rules = self.plan.policy.path_query();
        let by_rule = self.hidden.iter().filter(|path| rules.hidden(path, path.is_dir()).is_some());
        let files = by_rule.filter_map(|path| path.strip_prefix(&self.plan.workspace).ok());
        let shown = |path: &Path| path.display().to_string();
        let kinds = [
            ("the variables", self.withheld(), "--keep-env NAME"),
            ("the files", files.map(shown).collect(), "--allow read:PATH"),
            (
                "the secrets in",
                self.additions.filtered_settings.iter().map(|it| shown(it)).collect(),
                "--allow read:PATH",
            ),
        ];
        let mut hint = "the sandbox withheld ".to_owned();
        for (kind, mut names, remedy) in kinds.into_iter().filter(|(_, names, _)| !names.is_empty())
        {
            if names.len() > MAX_NAMED {
                let more = format!("{} more", names.len() - MAX_NAMED);
                names.splice(MAX_NAMED.., [more]);
            }
            hint += &format!("{kind} {} ({remedy}), ", names.join(", "));
        }
        hint + "the home folder and /tmp; `policy-exec --log-denials FILE` records what a command \
                missed there, and `policy-draft FILE` makes the rules"
    }

    /// The names of the caller's variables that do not go in whole, nor as a stand-in.
    fn withheld(&self) -> Vec<String> {
        let Additions { variables, passed, .. } = &self.additions;
        let is_given = |name: &&String| {
            variables.contains_key(OsStr::new(name)) || passed.contains_key(OsStr::new(name))
        };
        self.variables.withheld.iter().filter(|name| !is_given(name)).cloned().collect()
    }

    /// The allow rules that open nothing, each with the reason, and the warnings of the additions.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Runs `command` inside the sandbox, with this process as its supervisor, and gives its status.
    /// The process must have one thread, and loses its stdin and stdout once the command has them.
    pub fn run(
        &self,
        command: &[OsString],
        report: impl Fn(SandboxReport) + Send + Sync + 'static,
    ) -> Result<ExitStatus> {
        let made = Arc::clone(&self.made);
        let reporter = move |news| match news {
            SandboxReport::Made(path) => {
                made.lock().iter_mut().for_each(|made| made.push(path.clone()))
            }
            other => report(other),
        };
        supervisor::run(&self.layout, command, Arc::new(reporter))
    }

    /// Renames each path that is denied for writing and that the command has made, and warns of the
    /// others that have appeared. Fails with status 4 if it renamed one, and with 5 if one cannot be
    /// ruled out. `reported` are the names made by a command that another process supervised.
    pub fn sweep(&self, mut reported: Vec<PathBuf>) -> Result<Option<String>> {
        self.made.lock().iter_mut().for_each(|made| reported.append(made));
        let sweep = Sweep {
            policy: &self.plan.policy,
            patterns: &self.patterns,
            tree: &self.layout.tree,
            old_links: &self.links,
            writable: &self.in_place,
            ignored: self.additions.ignored.as_deref(),
            made: self.layout.engine.capabilities().watches.then(|| reported.into_iter().collect()),
        };
        sweep.run()
    }

    /// Makes the layout that of `command`, with its additions to the environment and its directory.
    pub(crate) fn fit_to(&mut self, command: &Command) {
        let (layout, mut variables) = (&mut self.layout, self.variables.variables.clone());
        variables.extend(self.additions.passed.clone());
        let added =
            self.additions.variables.iter().map(|(name, value)| (&**name, value.as_deref()));
        environment::change(&mut variables, command.get_envs().chain(added));
        let opens_hosts = layout.network == Network::Proxy && !layout.hosts.opened().is_empty();
        environment::set_up_runtimes(
            &mut variables,
            !layout.engine.capabilities().redirects,
            opens_hosts,
        );
        layout.environment = variables;
        let own =
            self.plan.around.directory.join(command.get_current_dir().unwrap_or(".".as_ref()));
        layout.directory = self.additions.directory.clone().unwrap_or(own.components().collect());
    }

    /// The same plan, on the disk as it is now.
    pub(crate) fn retake(&self) -> Result<Survey> {
        Survey::take(self.plan.clone(), self.additions.clone())
    }

    /// What would be enforced, for `--print-plan`.
    pub fn to_json(&self) -> Value {
        let (plan, tree) = (&self.plan, &self.layout.tree);
        let paths = |access, is_real| {
            let listed = tree
                .entries
                .iter()
                .filter(|(_, it)| it.access == access && it.is_real() == is_real);
            Vec::from_iter(listed.map(|(path, _)| path.to_string_lossy()))
        };
        let is_open = |it: &&WritablePath| tree.writes_in_place(&it.path);
        let coarser = plan.openings.iter().filter(|it| it.extent == Extent::Part).filter(is_open);
        let denied = plan.denials.iter().map(|(_, rule)| rule);
        let has_proxy = plan.network == Network::Proxy;
        json!({
            "engine": plan.engine.name(),
            "workspace": plan.workspace.to_string_lossy(),
            "writable": paths(Access::Writable, true),
            "scratch": paths(Access::Writable, false),
            "read_only": paths(Access::ReadOnly, true),
            "hidden": paths(Access::Hidden, true),
            "pinned": Vec::from_iter(tree.pinned.iter().map(|path| path.to_string_lossy())),
            "renamed_if_new": Vec::from_iter(denied.filter(|rule| rule.starts_with("write:"))),
            "coarser": Vec::from_iter(coarser.map(|it| json!({"rule": it.rule, "opens": it.path.to_string_lossy()}))),
            "network": plan.network,
            "hosts": if has_proxy { self.layout.hosts.opened() } else { Vec::new() },
            "denied_hosts": if has_proxy { plan.hosts.deny_rules() } else { Vec::new() },
            "withheld_env": self.withheld(),
            "lost": self.layout.losses,
            "warnings": self.warnings,
        })
    }
}

/// The real paths that the plan opens. A rule that opens nothing adds to `warnings`.
fn writable_paths(plan: &Plan, warnings: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let mut writable = Vec::new();
    let mut closed = Vec::new();
    for WritablePath { path, extent, rule } in &plan.openings {
        let shown = path.display();
        let why = match (path.canonicalize(), rule) {
            (Err(error), None) => return Err(Failure::usage(format_args!("{shown}: {error}"))),
            (Err(error), _) if error.kind() == io::ErrorKind::NotFound => {
                "does not exist; make it first".to_owned()
            }
            (Err(error), _) => format!("cannot be reached: {error}"),
            // A rule that may go through a link names both forms of its path.
            (Ok(real), Some(_)) if real != *path => {
                if plan.openings.iter().any(|other| other.path == real) {
                    continue;
                }
                format!("goes through a link; name {} itself", real.display())
            }
            (Ok(real), _) if *extent == Extent::File && real.is_dir() => {
                "is a folder; end the rule in /**".to_owned()
            }
            (Ok(real), _) => {
                plan::check_opening(&real, rule.as_deref(), plan.around.real_home.as_deref())?;
                writable.push(real);
                continue;
            }
        };
        closed.push((
            path,
            format!(
                "{} opens nothing at {shown}, which {why}",
                rule.as_deref().unwrap_or_default()
            ),
        ));
    }
    closed
        .retain(|(path, _)| path.is_symlink() || !writable.iter().any(|top| path.starts_with(top)));
    warnings.extend(closed.into_iter().map(|(_, warning)| warning));
    writable.sort();
    writable.dedup();
    Ok(writable)
}
