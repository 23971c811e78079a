//! What a sandbox or a copy asks about each file of a tree: is it hidden, and may it be written.
//!
//! Paths are absolute or start at the workspace, and links in them are not followed. Ask rules
//! play no part, since the kernel has nobody to ask.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use crate::disk::{self, Disk};
use crate::guards;
use crate::naming::FileAccess;
use crate::pattern;
use crate::policy::Policy;
use crate::rules::path::{Glob, PathGlobs};
use crate::rules::{List, Origin, Rule};

/// Why a path may not be written.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteRefusal {
    /// A rule denies it.
    Rule {
        /// The rule as it was written.
        text: String,
        /// Whose rule it is.
        origin: Origin,
    },
    /// It is this file of the run itself.
    Protected(String),
    /// No rule allows it.
    NotAllowed,
}

impl fmt::Display for WriteRefusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rule { text, .. } => write!(formatter, "denied by `{text}`"),
            Self::Protected(what) => write!(formatter, "{what} is never writable"),
            Self::NotAllowed => formatter.write_str("no rule allows writing it"),
        }
    }
}

/// The denials of one kind, by a name that a path must have for them to match.
#[derive(Default)]
struct Denials<'a> {
    by_name: HashMap<&'a str, Vec<(&'a Glob, &'a Rule)>>,
    others: Vec<(&'a Glob, &'a Rule)>,
}

impl<'a> Denials<'a> {
    fn new(policy: &'a Policy, access: FileAccess) -> Self {
        let mut denials = Self::default();
        for (_, rule) in policy.rules.of([List::HardStop, List::Deny]) {
            for glob in access.paths(&rule.matcher).into_iter().flat_map(PathGlobs::globs) {
                match glob.fixed_name().filter(|_| !glob.is_folded) {
                    Some(name) => denials.by_name.entry(name).or_default().push((glob, rule)),
                    None => denials.others.push((glob, rule)),
                }
            }
        }
        denials
    }

    /// The rules that match `path`, perhaps more than once.
    fn matching(&self, path: &str) -> impl Iterator<Item = &'a Rule> {
        let named = path.split('/').filter_map(|name| self.by_name.get(name)).flatten();
        let matching = named.chain(&self.others).filter(move |(glob, _)| glob.matches(path));
        matching.map(|(_, rule)| *rule).filter(move |rule| rule.names_path(path))
    }
}

/// A policy's path rules, arranged for asking about many paths.
pub struct PathQuery<'a> {
    policy: &'a Policy,
    unreadable: Denials<'a>,
    unwritable: Denials<'a>,
    writable: Vec<PathGlobs>,
    /// The rules that guard what is obeyed from each folder that has been looked at.
    nested: RefCell<HashMap<String, Vec<Rule>>>,
}

impl Policy {
    /// For a walk of the workspace.
    pub fn path_query(&self) -> PathQuery<'_> {
        PathQuery {
            policy: self,
            unreadable: Denials::new(self, FileAccess::Read),
            unwritable: Denials::new(self, FileAccess::Write),
            writable: self.writable().collect(),
            nested: RefCell::default(),
        }
    }
}

impl<'a> PathQuery<'a> {
    /// The rule that hides `path`, if one does. The disk is not looked at.
    pub fn hidden(&self, path: &Path, is_directory: bool) -> Option<&'a str> {
        let path = self.policy.absolute(path);
        self.hiding(&path, is_directory).next().map(|rule| &*rule.text)
    }

    /// Whether `directory` is hidden, and no exception shows anything under it.
    pub fn hides_tree(&self, directory: &Path) -> bool {
        let path = self.policy.absolute(directory);
        self.hiding(&path, true)
            .any(|rule| !rule.excepts(|it| it.paths().is_some_and(|it| it.may_match_under(&path))))
    }

    fn hiding(&self, path: &str, is_directory: bool) -> impl Iterator<Item = &'a Rule> {
        let rules = self.unreadable.matching(path);
        rules.filter(move |rule| !is_directory || rule.origin != Origin::Untracked)
    }

    /// Why `path` may not be written. Each folder above it is looked at once, in the workspace.
    pub fn unwritable(&self, path: &Path) -> Option<WriteRefusal> {
        let path = self.policy.absolute(path);
        let refusal =
            |rule: &Rule| WriteRefusal::Rule { text: rule.text.clone(), origin: rule.origin };
        let is_same = |other: &str| pattern::comparable(other) == pattern::comparable(&path);
        if let Some((_, what)) = self.policy.protected().find(|(file, _)| is_same(file)) {
            return Some(WriteRefusal::Protected(what.into()));
        }
        // A caller may pass over the guard on `.git`, so another rule comes first.
        if let Some(rule) = self.unwritable.matching(&path).min_by_key(|it| it.guards_git_folder())
        {
            return Some(refusal(rule));
        }
        let root = self.policy.workspace().root();
        let above = disk::ancestors(&path).skip(1);
        above
            .take_while(|folder| *folder != root && disk::is_within(folder, root))
            .find_map(|folder| {
                self.with_nested(folder, |rules| {
                    rules.iter().find(|rule| rule.names_path(&path)).map(refusal)
                })
            })
            .or_else(|| {
                let is_allowed = self.writable.iter().any(|paths| paths.matches(&path));
                (!is_allowed).then_some(WriteRefusal::NotAllowed)
            })
    }

    /// The absolute paths that a repository or an agent's hooks in `folder` would run, and that may
    /// not be written, with all under them. For the workspace's top, ordinary rules say the same.
    pub fn obeyed_from(&self, folder: &Path) -> Vec<String> {
        self.with_nested(&self.policy.absolute(folder), |rules| {
            let roots = rules.iter().flat_map(|rule| {
                let globs = rule.matcher.paths().into_iter().flat_map(PathGlobs::globs);
                globs.filter(|glob| !glob.is_folded && rule.names_path(&glob.root))
            });
            roots.map(|glob| glob.root.clone()).collect()
        })
    }

    fn with_nested<T>(&self, folder: &str, answer: impl FnOnce(&[Rule]) -> T) -> T {
        let mut nested = self.nested.borrow_mut();
        if let Some(rules) = nested.get(folder) {
            return answer(rules);
        }
        let rules = guards::nested_rules(&self.policy.rules, folder, &mut Disk::default());
        answer(nested.entry(folder.to_owned()).or_insert(rules))
    }
}
