//! The policy's answers about the paths of a workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_policy::{
    FileAccess, Glob, List, NamePattern, Origin, Part, PathQuery, Policy, Protect, Workspace,
    WriteRefusal,
};
use serde::{Deserialize, Serialize};

use crate::name::Name;

const GIT_FOLDER_RULE: &str = "write:**/.git/**";

/// A policy in a form that a later release can read.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredPolicy {
    file: String,
    protected: Vec<String>,
}

impl StoredPolicy {
    pub fn of(policy: &Policy) -> Self {
        let protected = policy.protected().map(|(path, _)| path.to_owned()).collect();
        StoredPolicy { file: policy.to_toml(), protected }
    }

    pub fn load(&self, workspace: &Path) -> Result<Policy> {
        let mut policy = Policy::new(Workspace::new(workspace).map_err(Failure::usage)?);
        policy.add_file("the copy's policy", &self.file).map_err(Failure::bad_data)?;
        for path in &self.protected {
            policy.protect(path.as_ref(), "a file of the run", Protect::PossibleWrites);
        }
        Ok(policy)
    }
}

pub struct Rules<'a> {
    policy: &'a Policy,
    query: PathQuery<'a>,
    /// The files that the run writes from outside, and our own state.
    absent: BTreeSet<Name>,
    has_hiding_rule: bool,
    /// A hidden path has a part that one of these matches. `None` if a rule gives no such part.
    last_names: Option<Vec<NamePattern>>,
}

/// The last part of a glob that is no `**`.
fn last_name(glob: &Glob) -> Option<NamePattern> {
    let last = glob.parts.iter().rev().find_map(|part| match part {
        Part::Name(name) => Some(name.clone()),
        Part::Deep => None,
    });
    let of_root = || Some(NamePattern::Exact(Path::new(&glob.root).file_name()?.to_str()?.into()));
    last.or_else(of_root).filter(|_| !glob.is_folded)
}

/// Those of `outputs` that lie in `workspace`, as paths from there.
pub fn within(workspace: &Path, outputs: &[PathBuf]) -> Vec<Name> {
    let located = |path: &PathBuf| {
        let unmade = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        Some(Name::of(path.canonicalize().ok().or_else(unmade)?.strip_prefix(workspace).ok()?))
    };
    outputs.iter().filter_map(located).collect()
}

impl<'a> Rules<'a> {
    pub fn new(policy: &'a Policy, absent: &[Name]) -> Self {
        let is_hiding = |list| matches!(list, List::Deny | List::HardStop);
        let hiding = || policy.path_rules().filter(|rule| !rule.writes && is_hiding(rule.list));
        let outputs = absent.iter().map(|path| String::from_utf8_lossy(path.last()).into_owned());
        let outputs = outputs.map(|name| Some(NamePattern::Exact(name)));
        Rules {
            last_names: hiding()
                .flat_map(|rule| rule.globs())
                .map(last_name)
                .chain(outputs)
                .collect(),
            policy,
            query: policy.path_query(),
            absent: absent.iter().cloned().collect(),
            has_hiding_rule: hiding().next().is_some(),
        }
    }

    pub fn hides_anything(&self) -> bool {
        self.has_hiding_rule || !self.absent.is_empty()
    }

    /// Whether a path with this part can be hidden. It costs far less than [`Self::hides`].
    pub fn may_hide(&self, part: &[u8]) -> bool {
        let (Some(names), Ok(part)) = (&self.last_names, str::from_utf8(part)) else { return true };
        names.iter().any(|name| name.matches(part))
    }

    pub fn is_own_output(&self, path: &Name) -> bool {
        self.absent.contains(path)
    }

    pub fn hides(&self, path: &Name, is_folder: bool) -> bool {
        self.is_own_output(path)
            || match is_folder {
                _ if !self.has_hiding_rule => false,
                true => self.query.hides_tree(path.path()),
                false => self.query.hidden(path.path(), false).is_some(),
            }
    }

    /// Whether a `write:` rule brings out `path`, which lies in the ignored `root`.
    pub fn names(&self, root: &Name, path: &Name) -> bool {
        self.policy.names(FileAccess::Write, root.path(), path.path())
    }

    /// Whether one brings out anything in `folder`.
    pub fn names_under(&self, root: &Name, folder: &Name) -> bool {
        let folder = folder.under(self.policy.workspace().root().as_ref());
        let mut globs = self.policy.naming(FileAccess::Write, root.path());
        globs.any(|glob| {
            folder.starts_with(&glob.root) || Path::new(&glob.root).starts_with(&folder)
        })
    }

    pub fn may_change_git(&self) -> bool {
        self.policy.may_change_git()
    }

    /// Why `path` may not be changed. The guard on `.git` is passed over where git may be used,
    /// since what lies there is judged by its shape.
    pub fn refusal(&self, path: &Name) -> Option<WriteRefusal> {
        self.query.unwritable(path.path()).filter(|refusal| {
            let is_guard = matches!(refusal, WriteRefusal::Rule { text, origin: Origin::Git } if text == GIT_FOLDER_RULE);
            !(is_guard && self.may_change_git())
        })
    }
}

/// Whether `policy` lets a new git folder be at the absolute `path`, if its shape is plain.
pub fn may_be_repository(policy: &Policy, path: &Path) -> bool {
    Rules::new(policy, &[]).refusal(&Name::of(path)).is_none()
}
