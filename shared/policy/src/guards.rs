//! The denials of `edit` that depend on the workspace: whatever in it decides which programs run.
//!
//! They follow from the guard on `.git`, so a printed policy has them wherever it is used. They are
//! ordinary rules, which a sandbox enforces like any others.

use std::rc::Rc;

use crate::disk::{self, Disk};
use crate::error::PolicyError;
use crate::policy::Policy;
use crate::rules::{List, Matcher, Origin, Rule, RuleSource, Rules};
use crate::workspace::Workspace;
use crate::{pattern, repository, scripts};

pub const GIT_REASON: &str = "Git takes programs or settings from there.";
pub const HOOK_REASON: &str = "An agent's hook runs it. A write: rule that names it allows it.";
pub const PATH_REASON: &str = "It is on PATH, so it decides what a command runs.";

/// How many folders' hooks are remembered.
const MAX_FOLDERS: usize = 4096;

/// The shell never looks for these on `PATH`.
const BUILT_IN: [&str; 10] =
    ["[", "'[['", "cd", "echo", "exit", "false", "pwd", "test", "true", "type"];

/// A path that some program obeys, with all that lies under it.
pub struct Obeyed {
    pub path: String,
    pub origin: Origin,
    pub reason: &'static str,
}

impl Obeyed {
    /// The rule that denies writing it, if it lies in the workspace.
    pub fn rule(&self, workspace: &Workspace) -> Option<RuleSource> {
        let rest = disk::under(&self.path, workspace.root()).filter(|rest| !rest.is_empty())?;
        Some(derived(format!("write:{}/**", pattern::escape_path(rest)), self.origin, self.reason))
    }
}

/// The scripts that the hooks of the agents' settings in `folder` name.
pub fn hook_scripts(folder: &str, disk: &mut Disk) -> Rc<[String]> {
    if let Some(known) = disk.hook_scripts.get(folder) {
        return known.clone();
    }
    let scripts: Rc<[String]> = scripts::of_hooks(folder, folder, disk).into();
    if disk.hook_scripts.len() < MAX_FOLDERS {
        disk.hook_scripts.insert(folder.to_owned(), scripts.clone());
    }
    scripts
}

fn hook_script(path: String) -> Obeyed {
    Obeyed { path, origin: Origin::Preset, reason: HOOK_REASON }
}

/// What a repository at `folder`, and the agents' hooks there, would run.
pub fn obeyed_from(folder: &str, workspace: &Workspace, disk: &mut Disk) -> Vec<Obeyed> {
    let mut found = Vec::from_iter(hook_scripts(folder, disk).iter().cloned().map(hook_script));
    if disk.exists(folder, ".git") {
        let paths = &repository::settings_of(folder, workspace.home(), disk).paths;
        let obeyed =
            |path: &String| Obeyed { path: path.clone(), origin: Origin::Git, reason: GIT_REASON };
        found.extend(paths.iter().map(obeyed));
    }
    found
}

/// The denials for what is obeyed from a folder below the workspace's top. They are worked out
/// only when a path there is written, since finding them all would take a walk.
pub fn nested_rules(rules: &Rules, folder: &str, disk: &mut Disk) -> Vec<Rule> {
    if !rules.has_guards() {
        return Vec::new();
    }
    let obeyed = obeyed_from(folder, &rules.workspace, disk);
    let sources = obeyed.iter().filter_map(|it| it.rule(&rules.workspace));
    sources.filter_map(|source| rules.make(List::Deny, source).ok()).collect()
}

/// Replaces the derived rules by those that the workspace calls for now.
pub fn derive(policy: &mut Policy) -> Result<(), PolicyError> {
    let rules = &mut policy.rules;
    if !rules.has_guards() {
        return Ok(());
    }
    rules.deny.retain(|rule| !rule.is_derived);
    let workspace = rules.workspace.clone();
    let (root, disk) = (workspace.root(), &mut Disk::default());
    let mut obeyed = obeyed_from(root, &workspace, disk);
    if let Some(top) = repository::top(root, disk).filter(|top| *top != root) {
        obeyed.extend(obeyed_from(top, &workspace, disk));
    }
    // The user's own hooks run in every project.
    let users = workspace.home().map(|home| scripts::of_hooks(home, root, disk));
    obeyed.extend(users.into_iter().flatten().map(hook_script));
    let mut sources: Vec<_> = obeyed.iter().filter_map(|it| it.rule(&workspace)).collect();
    sources.extend(search_path_rules(rules, policy.confine, disk));
    sources.into_iter().try_for_each(|source| rules.add(List::Deny, source))
}

/// The rules for the folders on `PATH`. A confined command may install packages into theirs.
fn search_path_rules(rules: &Rules, is_confined: bool, disk: &mut Disk) -> Vec<RuleSource> {
    let root = rules.workspace.root();
    let mut sources = Vec::new();
    for folder in std::env::var("PATH").unwrap_or("/bin".into()).split(':') {
        let Some(real) = disk.resolve(root, folder) else { continue };
        for mut path in [disk::join(root, folder), real.path] {
            // Where the workspace itself or `.` is on it, only the names that would be run are denied.
            if path == root {
                let anywhere = if folder.starts_with('/') { "" } else { "**/" };
                let rule = format!("write:{anywhere}{{{}}}", checked_programs(rules).join(","));
                sources.push(derived(rule, Origin::Preset, PATH_REASON));
            }
            if path == root || !disk::is_within(&path, root) {
                continue;
            }
            let parent = disk::join(&path, "..");
            let is_environment =
                ["pyvenv.cfg", "conda-meta"].iter().any(|it| disk.exists(&parent, it));
            if is_confined && (is_environment || path.ends_with("/node_modules/.bin")) {
                continue;
            }
            // Python runs the `.pth` files of its environment whenever it starts.
            if is_environment && parent != root {
                path = parent;
            }
            let obeyed = Obeyed { path, origin: Origin::Preset, reason: PATH_REASON };
            sources.extend(obeyed.rule(&rules.workspace));
        }
    }
    sources
}

fn derived(text: String, origin: Origin, reason: &str) -> RuleSource {
    RuleSource { reason: Some(reason.into()), origin, is_derived: true, ..RuleSource::new(text) }
}

fn checked_programs(rules: &Rules) -> Vec<&str> {
    let checked = rules.allow.iter().filter(|rule| matches!(rule.matcher, Matcher::Checked(_)));
    let programs = checked.filter_map(|rule| rule.text.split([':', ' ']).nth(1));
    let mut names: Vec<_> = programs
        .filter(|name| !name.is_empty() && !BUILT_IN.contains(name) && !name.contains('{'))
        .chain(["bash", "sh", "zsh"])
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}
