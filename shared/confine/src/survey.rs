//! From a plan to a layout, by looking at the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use hf_base::{Failure, Result};
use serde_json::{Value, json};

use crate::flags::Network;
use crate::layout::{Access, Entry, Layout, Tree};
use crate::needs::Surroundings;
use crate::patterns::{self, PatternEffect, Patterns};
use crate::plan::{self, Extent, Plan, WritablePath};
use crate::report::SandboxReport;
use crate::search::{Aliases, SearchSink, search};
use crate::{environment, supervisor, sweep};

/// A plan, and what its patterns matched at one moment.
pub struct Survey {
    plan: Plan,
    /// The plan's patterns, and those that lead a search to the writable trees.
    patterns: Patterns,
    pub(crate) layout: Layout,
    /// The links that patterns went through.
    links: BTreeSet<PathBuf>,
    warnings: Vec<String>,
}

#[derive(Default)]
struct Found {
    covered: BTreeMap<PathBuf, PatternEffect>,
    discarded: Vec<PathBuf>,
    links: BTreeSet<PathBuf>,
}

impl SearchSink for Found {
    fn matched(&mut self, effect: PatternEffect, path: Option<&Path>, _: &[PathBuf]) -> bool {
        match (effect, path) {
            (_, None) => {}
            (PatternEffect::Discard, Some(path)) => self.discarded.push(path.to_owned()),
            (_, Some(path)) => {
                let strongest = self.covered.entry(path.to_owned()).or_insert(effect);
                *strongest = effect.max(*strongest);
            }
        }
        effect != PatternEffect::Hide
    }

    fn followed(&mut self, link: &Path) {
        self.links.insert(link.to_owned());
    }

    fn fifo(&mut self, path: &Path) {
        self.covered.insert(path.to_owned(), PatternEffect::Hide);
    }

    /// The command could change the folder's mode, or guess a name in it.
    fn unreadable(&mut self, folder: &Path, _: io::Error) {
        self.covered.insert(folder.to_owned(), PatternEffect::Hide);
    }
}

impl Found {
    /// The covered files that have a second name somewhere.
    fn aliases(&self) -> Aliases {
        let alias = |(path, effect): (&PathBuf, &PatternEffect)| {
            let file = path.metadata().ok().filter(|file| file.is_file() && file.nlink() > 1)?;
            Some((file.ino(), (file.dev(), *effect)))
        };
        self.covered.iter().filter_map(alias).collect()
    }

    fn cover_of(&self, path: &Path) -> Option<PatternEffect> {
        path.ancestors().filter_map(|path| self.covered.get(path)).copied().max()
    }
}

impl Survey {
    /// Searches the disk. The only thing that it changes is to make an agent's state folders.
    pub fn take(plan: Plan) -> Result<Survey> {
        for folder in &plan.required {
            DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| {
                Failure::usage(format_args!("cannot make {}: {error}", folder.display()))
            })?;
        }
        let mut warnings = Vec::from_iter(plan.hosts.portless().map(|host| {
            format!("fetch:{host} opens nothing; name a port, as in fetch:{host}:8080")
        }));
        let writable = writable_paths(&plan, &mut warnings)?;
        let folder =
            |path: &PathBuf| path.canonicalize().ok().filter(|it| it.is_dir() && it != "/");
        let cache = plan.cache.as_ref().and_then(folder);
        let scratch: Vec<_> = plan.scratch.iter().filter_map(folder).chain(cache.clone()).collect();
        let is_amid_scratch = scratch.iter().any(|folder| plan.workspace.starts_with(folder))
            && !scratch.contains(&plan.workspace);

        let mut patterns = plan.patterns.clone();
        let tops = writable.iter().map(|path| patterns::glob(path, &[]));
        patterns.add(PatternEffect::Enter, tops.collect(), Vec::new());
        // Landlock lets a FIFO be written anywhere below a folder that can be written.
        let scanned = writable.iter().chain(is_amid_scratch.then_some(&plan.workspace));
        patterns.add(
            PatternEffect::Scan,
            scanned.map(|it| patterns::tree(it)).collect(),
            Vec::new(),
        );
        let mut found = Found::default();
        let effects =
            [PatternEffect::Scan, PatternEffect::Discard, PatternEffect::Seal, PatternEffect::Hide];
        let changeable = [&*writable, &*scratch].concat();
        search(patterns.start(&effects), &changeable, &Aliases::new(), &mut found);
        let aliases = found.aliases();
        if !aliases.is_empty() {
            search(patterns.start(&[PatternEffect::Scan]), &writable, &aliases, &mut found);
        }

        let mut wanted =
            BTreeMap::from_iter(scratch.into_iter().map(|it| (it.clone(), Entry::scratch(it))));
        if is_amid_scratch && !writable.iter().any(|top| plan.workspace.starts_with(top)) {
            wanted.insert(plan.workspace.clone(), Entry::read_only());
        }
        for path in writable {
            if found.cover_of(&path).is_some() {
                warnings.push(format!("{} stays closed, since it is denied too", path.display()));
            } else {
                wanted.insert(path, Entry::writable());
            }
        }
        let mut environment = environment::finished(&plan.keep_env, []);
        if cache.is_none() {
            environment.insert("XDG_CACHE_HOME".into(), "/dev/shm".into());
        }
        let layout = Layout {
            engine: plan.engine.clone(),
            network: plan.network,
            accepts_partial: plan.accepts_partial,
            losses: plan.losses(),
            tree: arrange(wanted, &found),
            watch: Default::default(),
            sockets: Vec::new(),
            hosts: plan.hosts.clone(),
            secrets: Default::default(),
            environment,
            directory: Surroundings::current().directory,
        };
        Ok(Survey { plan, patterns, layout, links: found.links, warnings })
    }

    /// The allow rules that open nothing, each with the reason.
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
        supervisor::run(&self.layout, command, std::sync::Arc::new(report))
    }

    /// Renames each path that is denied for writing and has appeared since the survey. Fails with
    /// status 4 if there was one, and with 5 if that cannot be ruled out.
    pub fn sweep(&self) -> Result<()> {
        sweep::sweep(&self.patterns, &self.layout.tree, &self.links)
    }

    /// Makes the layout that of `command`, with its additions to the environment and its directory.
    pub(crate) fn fit_to(&mut self, command: &std::process::Command) {
        let layout = &mut self.layout;
        let cache = layout.environment.remove_entry(std::ffi::OsStr::new("XDG_CACHE_HOME"));
        layout.environment = environment::finished(&self.plan.keep_env, command.get_envs());
        layout.environment.extend(cache);
        layout.directory = Surroundings::current().directory;
        layout.directory.extend(command.get_current_dir());
    }

    /// The same plan, on the disk as it is now.
    pub(crate) fn retake(&self) -> Result<Survey> {
        Survey::take(self.plan.clone())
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
        let withheld = environment::withheld(&plan.keep_env);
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
            "hosts": if has_proxy { plan.hosts.opened() } else { Vec::new() },
            "denied_hosts": if has_proxy { plan.hosts.deny_rules() } else { Vec::new() },
            "withheld_env": Vec::from_iter(withheld.iter().map(|name| name.to_string_lossy())),
            "lost": self.layout.losses,
            "warnings": self.warnings,
        })
    }
}

/// The real paths that the plan opens. A rule that opens nothing adds to `warnings`.
fn writable_paths(plan: &Plan, warnings: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let home = Surroundings::current().real_home;
    let mut writable = Vec::new();
    let mut closed = Vec::new();
    for WritablePath { path, extent, rule } in &plan.openings {
        let shown = path.display();
        let why = match (path.canonicalize(), rule) {
            (Err(_), None) if *extent == Extent::File => continue,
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
                plan::check_opening(&real, rule.as_deref(), home.as_deref())?;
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

/// Lays what was `found` over what is `wanted`, and leaves out each entry that changes nothing.
fn arrange(mut wanted: BTreeMap<PathBuf, Entry>, found: &Found) -> Tree {
    for (path, effect) in &found.covered {
        let access =
            if *effect == PatternEffect::Hide { Entry::hidden() } else { Entry::read_only() };
        wanted.insert(path.clone(), access);
    }
    for path in found.discarded.iter().filter(|it| found.cover_of(it) != Some(PatternEffect::Hide))
    {
        wanted.insert(path.clone(), Entry::scratch(path));
    }
    let mut tree = Tree::default();
    for (path, entry) in wanted {
        match (tree.access_at(&path), entry.access) {
            (Some(Access::Hidden), _) | (None | Some(Access::ReadOnly), Access::ReadOnly) => {}
            (_, Access::Writable) if entry.is_real() && tree.writes_in_place(&path) => {}
            _ => tree.insert(path, entry),
        }
    }
    let above = tree.entries.keys().chain(&found.links).flat_map(|path| path.ancestors());
    let can_move = |path: &&Path| tree.writes_in_place(path) && !tree.entries.contains_key(*path);
    tree.pinned = above.filter(can_move).map(Path::to_owned).collect();
    tree
}
