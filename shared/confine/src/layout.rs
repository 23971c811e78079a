//! A plan with real paths in the place of its patterns: all that an engine is told.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::flags::{Engine, Network};
use crate::hosts::HostTable;

/// What a confined command can do with a path, and with all under it that has no entry of its own.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathRights {
    /// Change it, for good.
    Writable,
    /// Change it, until the run ends.
    Scratch,
    /// Read it. It cannot be removed or renamed.
    Sealed,
    /// Nothing.
    Hidden,
}

/// Absolute paths without links, parents first. Whatever is under none of them is read-only.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
#[serde(from = "Spelled", into = "Spelled")]
pub struct Tree {
    pub access: BTreeMap<PathBuf, PathRights>,
    /// Folders and links in a writable tree that cannot be removed or renamed.
    pub pinned: BTreeSet<PathBuf>,
}

impl Tree {
    /// The access that holds at `path`, or `None` outside every entry.
    pub fn access_at(&self, path: &Path) -> Option<PathRights> {
        path.ancestors().find_map(|path| self.access.get(path)).copied()
    }

    /// The paths whose own entry is `access`.
    pub fn paths(&self, access: PathRights) -> impl Iterator<Item = &Path> {
        self.access.iter().filter(move |(_, own)| **own == access).map(|(path, _)| &**path)
    }
}

/// A [`Tree`] as it is sent to a supervisor. JSON has no place for a path that is not UTF-8.
#[derive(Serialize, Deserialize)]
struct Spelled(Vec<(OsString, PathRights)>, Vec<OsString>);

impl From<Tree> for Spelled {
    fn from(tree: Tree) -> Self {
        let access = tree.access.into_iter().map(|(path, access)| (path.into(), access));
        Spelled(access.collect(), tree.pinned.into_iter().map(Into::into).collect())
    }
}

impl From<Spelled> for Tree {
    fn from(Spelled(access, pinned): Spelled) -> Self {
        let access = access.into_iter().map(|(path, access)| (path.into(), access)).collect();
        Tree { access, pinned: pinned.into_iter().map(Into::into).collect() }
    }
}

/// The sandbox for one process.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Layout {
    pub engine: Engine,
    pub network: Network,
    pub accepts_partial: bool,
    /// What the flags have given up already.
    pub losses: Vec<String>,
    pub tree: Tree,
    /// False if there is no cache folder to write in, so that the command must be given one.
    pub has_cache: bool,
    pub hosts: HostTable,
    pub keep_env: Vec<String>,
}
