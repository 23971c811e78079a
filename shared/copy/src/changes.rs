//! What a run changed, as plain data. File contents are named by their hash, and lie in
//! [`Blobs`](crate::blobs::Blobs), so a set of changes needs its copy no longer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::blobs::Hash;
use crate::name::Name;

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    File { mode: u16, hash: Hash },
    Link { target: Name },
    Folder { mode: u16 },
}

pub fn is_folder(state: &Option<State>) -> bool {
    matches!(state, Some(State::Folder { .. }))
}

pub fn hash_of(state: &Option<State>) -> Option<Hash> {
    match state {
        Some(State::File { hash, .. }) => Some(*hash),
        _ => None,
    }
}

/// One value at the start and at the end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change<T> {
    pub before: T,
    pub after: T,
}

impl<T: PartialEq> Change<T> {
    pub fn is_change(&self) -> bool {
        self.before != self.after
    }

    /// Whether somebody else has made it `now`, which is neither of ours.
    pub fn conflicts_with(&self, now: &T) -> bool {
        self.is_change() && *now != self.before && *now != self.after
    }

    fn invert(&mut self) {
        std::mem::swap(&mut self.before, &mut self.after);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: Name,
    pub state: Change<Option<State>>,
    /// Why the policy refuses it.
    pub denial: Option<String>,
}

impl FileChange {
    /// The same change without its folders, which git and people do not count.
    pub fn without_folders(&self) -> Option<Change<Option<&State>>> {
        let Change { before, after } = &self.state;
        let [before, after] =
            [before, after].map(|side| side.as_ref().filter(|_| !is_folder(side)));
        Some(Change { before, after }).filter(Change::is_change)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Ignored,
    Hidden,
    /// A link that leads out of the workspace.
    Link,
    Special,
    /// Git's settings or hooks, or something of git's that is not carried.
    Git,
    Denied,
}

/// A change that does not come out. It covers all below its path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: Name,
    pub reason: Reason,
    pub is_removal: bool,
    /// What people are told of: the ignored folder that it lies in, or else the path itself.
    pub listed_as: Name,
}

impl LeftOut {
    pub fn new(path: Name, reason: Reason, is_removal: bool) -> Self {
        LeftOut { listed_as: path.clone(), path, reason, is_removal }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    /// The full name of a branch, which may have no commit yet.
    Branch(String),
    Detached(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StashEntry {
    pub id: String,
    pub message: String,
}

/// One of a path's entries in the index. It has several during a merge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry {
    pub mode: String,
    pub id: String,
    pub stage: u8,
    pub is_intent_to_add: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

/// A path that a new commit or the index changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touched {
    /// From the top of its repository.
    pub path: Name,
    pub mode: String,
    /// `None` for a removal.
    pub id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepositoryChange {
    /// The absolute path of its work tree.
    pub top: Name,
    pub head: Change<Head>,
    pub refs: BTreeMap<String, Change<Option<String>>>,
    /// The oldest entry first.
    pub stash: Change<Vec<StashEntry>>,
    pub index: Vec<(Name, Change<Vec<IndexEntry>>)>,
    /// The files of an unfinished merge or rebase, such as `MERGE_HEAD`.
    pub operation: BTreeMap<String, Change<Option<Name>>>,
    /// The commit that the copy has checked out.
    pub tip: Option<String>,
    /// The new commits, the oldest first, without those of the stash.
    pub commits: Vec<Commit>,
    /// The objects that `after` needs, and those that only `before` does.
    pub pack: Change<Option<Hash>>,
    /// Why it is refused.
    pub denial: Option<String>,
}

impl RepositoryChange {
    pub fn is_change(&self) -> bool {
        self.head.is_change()
            || self.stash.is_change()
            || !(self.refs.is_empty() && self.index.is_empty() && self.operation.is_empty())
            || self.denial.is_some()
    }

    /// The objects that one side names.
    pub fn objects(&self, after: bool) -> Vec<&str> {
        fn side<T>(change: &Change<T>, after: bool) -> &T {
            if after { &change.after } else { &change.before }
        }
        let mut ids: Vec<&str> = Vec::new();
        if let Head::Detached(id) = side(&self.head, after) {
            ids.push(id);
        }
        ids.extend(self.refs.values().filter_map(|change| side(change, after).as_deref()));
        ids.extend(side(&self.stash, after).iter().map(|entry| &*entry.id));
        let entries = self.index.iter().flat_map(|(_, change)| side(change, after));
        let stored = entries.filter(|entry| entry.mode != SUBMODULE && !entry.is_intent_to_add);
        ids.extend(stored.map(|entry| &*entry.id));
        ids
    }
}

/// Git's mode for an entry that names a commit of another repository.
pub const SUBMODULE: &str = "160000";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// Each repository of the copy, changed or not, since a switch of branch concerns files too.
    pub repositories: Vec<RepositoryChange>,
    pub left_out: Vec<LeftOut>,
}

impl Changes {
    /// Whether there is nothing to apply or to refuse.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.repositories.iter().any(RepositoryChange::is_change)
    }

    pub fn file(&self, path: &Name) -> Option<&FileChange> {
        let found = self.files.binary_search_by(|change| change.path.cmp(path));
        found.ok().map(|index| &self.files[index])
    }

    /// A line for each refusal.
    pub fn denials(&self) -> Vec<String> {
        let is_told = |change: &&FileChange| {
            let parent = self.file(&change.path.parent());
            parent.is_none_or(|parent| parent.denial.is_none())
        };
        let files = self.files.iter().filter(is_told);
        let files =
            files.filter_map(|file| Some(format!("{} ({})", file.path, file.denial.as_ref()?)));
        files.chain(self.repositories.iter().filter_map(|each| each.denial.clone())).collect()
    }

    /// Moves what is refused to `left_out`, so that the rest can be applied.
    pub fn leave_out_denied(&mut self) {
        let denied = self.files.iter().filter(|file| file.denial.is_some());
        let denied = denied.map(|file| {
            LeftOut::new(file.path.clone(), Reason::Denied, file.state.after.is_none())
        });
        self.leave_out(denied.collect());
        for repository in self.repositories.iter_mut().filter(|each| each.denial.is_some()) {
            repository.clear();
            self.left_out.push(LeftOut::new(Name::new(".git"), Reason::Denied, true));
        }
    }

    /// Takes these paths, and all below them, out of `files`.
    pub fn leave_out(&mut self, paths: Vec<LeftOut>) {
        let mut roots: BTreeMap<Name, LeftOut> = BTreeMap::new();
        let covers = |roots: &BTreeMap<Name, LeftOut>, path: &Name| {
            !roots.is_empty() && path.ancestors().any(|above| roots.contains_key(&above))
        };
        for path in paths {
            if !covers(&roots, &path.path) {
                roots.insert(path.path.clone(), path);
            }
        }
        self.files.retain(|file| !covers(&roots, &file.path));
        self.left_out.extend(roots.into_values());
    }

    /// The changes that take these back.
    pub fn inverse(&self) -> Changes {
        let mut inverse = Changes { left_out: Vec::new(), ..self.clone() };
        for file in &mut inverse.files {
            file.state.invert();
        }
        for repository in &mut inverse.repositories {
            repository.head.invert();
            repository.stash.invert();
            repository.pack.invert();
            repository.refs.values_mut().for_each(Change::invert);
            repository.operation.values_mut().for_each(Change::invert);
            repository.index.iter_mut().for_each(|(_, change)| change.invert());
        }
        inverse
    }

    /// The contents that it names.
    pub fn hashes(&self) -> impl Iterator<Item = Hash> {
        let states = self.files.iter().flat_map(|file| [&file.state.before, &file.state.after]);
        let files = states.filter_map(hash_of);
        let packs = self.repositories.iter().flat_map(|each| [each.pack.before, each.pack.after]);
        files.chain(packs.flatten())
    }
}

impl RepositoryChange {
    /// Makes it a change of nothing.
    pub fn clear(&mut self) {
        self.head.after = self.head.before.clone();
        self.stash = Change::default();
        self.refs.clear();
        self.index.clear();
        self.operation.clear();
        self.commits.clear();
        self.pack = Change::default();
        self.denial = None;
    }
}
