//! The sandbox as real paths, variables and hosts: all that an engine is told.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::process::Command;

use hf_proxy::HostTable;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::flags::Network;
use crate::wire;

/// What a command can do with a path, and with all under it that has no entry of its own.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing.
    Hidden,
    /// Read it. It cannot be removed or renamed.
    ReadOnly,
    /// Read and change it.
    Writable,
}

/// What is at one path inside the sandbox.
///
/// `source` and `lower` are only for an engine that [redirects](crate::Capabilities::redirects).
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub access: Access,
    /// The folder or file that is shown. Without one it is the real one, whatever is above it.
    #[serde(with = "wire")]
    pub source: Option<PathBuf>,
    /// The folders that show through `source`, topmost first. They never change.
    #[serde(with = "wire")]
    pub lower: Vec<PathBuf>,
}

impl Entry {
    /// A path that cannot be opened.
    pub fn hidden() -> Self {
        Access::Hidden.into()
    }

    /// The real path, to read.
    pub fn read_only() -> Self {
        Access::ReadOnly.into()
    }

    /// The real path, to read and change.
    pub fn writable() -> Self {
        Access::Writable.into()
    }

    /// Shows `source` in the place of the real path.
    pub fn with_source(self, source: impl Into<PathBuf>) -> Self {
        Entry { source: Some(source.into()), ..self }
    }

    /// Shows `lower` under `upper`, which takes the changes. The engine makes `UPPER.work`.
    pub fn overlay(upper: impl Into<PathBuf>, lower: Vec<PathBuf>) -> Self {
        Entry { access: Access::Writable, source: Some(upper.into()), lower }
    }

    /// Whether it is the real path that is shown.
    pub fn is_real(&self) -> bool {
        self.source.is_none()
    }
}

impl From<Access> for Entry {
    fn from(access: Access) -> Self {
        Entry { access, source: None, lower: Vec::new() }
    }
}

/// The files inside the sandbox. The nearest entry decides, and a path under none is read-only.
/// Paths are absolute, and have no link before their last name.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct Tree {
    /// Parents come first.
    #[serde(with = "wire")]
    pub entries: BTreeMap<PathBuf, Entry>,
    /// Real folders and links in a writable tree that cannot be removed or renamed.
    #[serde(with = "wire")]
    pub pinned: BTreeSet<PathBuf>,
    /// An overlay that is never shown whole. An entry whose source lies in its upper folder shows
    /// that part of it, which costs far less than an overlay of its own.
    pub shared: Option<Entry>,
}

impl Tree {
    /// Adds an entry, in the place of any that `path` had.
    pub fn insert(&mut self, path: impl Into<PathBuf>, entry: Entry) {
        self.entries.insert(path.into(), entry);
    }

    /// The entry that decides for `path`, and its own path.
    pub fn entry_at(&self, path: &Path) -> Option<(&Path, &Entry)> {
        let found = path.ancestors().find_map(|path| self.entries.get_key_value(path));
        found.map(|(path, entry)| (&**path, entry))
    }

    /// The entry that would decide for `path` if that had none of its own.
    pub fn entry_above(&self, path: &Path) -> Option<(&Path, &Entry)> {
        self.entry_at(path.parent()?)
    }

    /// The entries strictly below `folder`.
    pub fn entries_below(&self, folder: &Path) -> impl Iterator<Item = (&Path, &Entry)> {
        let later = self.entries.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later.map(|(path, entry)| (&**path, entry)).take_while(move |it| it.0.starts_with(folder))
    }

    /// The access that holds at `path`, or `None` outside every entry.
    pub fn access_at(&self, path: &Path) -> Option<Access> {
        self.entry_at(path).map(|(_, entry)| entry.access)
    }

    /// Whether a write to `path` changes the real file of that name.
    pub fn writes_in_place(&self, path: &Path) -> bool {
        self.entry_at(path).is_some_and(|(_, it)| it.access == Access::Writable && it.is_real())
    }

    /// Whether the folder that holds `path` is written in place.
    pub fn has_writable_parent(&self, path: &Path) -> bool {
        path.parent().is_some_and(|parent| self.writes_in_place(parent))
    }

    /// Whether `path` is a read-only spot in a folder that is written in place.
    pub fn seals(&self, path: &Path) -> bool {
        self.entries.get(path).is_some_and(|it| it.access == Access::ReadOnly && it.is_real())
            && self.has_writable_parent(path)
    }

    /// The paths whose own entry has `access`.
    pub fn paths(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter(move |(_, it)| it.access == access).map(|(path, _)| &**path)
    }

    /// Where on the disk a write to `path` would go.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        let moved = self.entry_at(path).and_then(|(top, entry)| {
            Some(
                entry
                    .source
                    .as_ref()?
                    .components()
                    .chain(path.strip_prefix(top).ok()?.components()),
            )
        });
        moved.map_or_else(|| path.to_owned(), PathBuf::from_iter)
    }
}

/// What an engine that [watches](crate::Capabilities::watches) is to report. It lets the calls go
/// on, so a command that races it can get past: it adds to the sandbox, and is no part of it.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default)]
pub struct Watch {
    /// The names that are made in place. A file there with other names is copied before a write.
    pub writes: bool,
    /// The paths that are refused or hidden. It makes every use of a path slow.
    pub denials: bool,
    /// The uses of [`Layout::absent`], which fail. That is as slow.
    pub absent: bool,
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
    pub watch: Watch,
    /// The Unix sockets outside that may be connected to, as they are named inside.
    #[serde(with = "wire")]
    pub sockets: Vec<PathBuf>,
    /// The hidden files that are to look missing, if the engine watches.
    #[serde(with = "wire")]
    pub absent: Vec<PathBuf>,
    pub hosts: HostTable,
    /// The real keys, for the proxy alone.
    pub secrets: hf_proxy::Secrets,
    /// Every variable of the command. The engine adds only those that name the proxy.
    #[serde(with = "wire")]
    pub environment: BTreeMap<OsString, OsString>,
    /// The command's working directory, as it is named inside.
    #[serde(with = "wire")]
    pub directory: PathBuf,
}

impl Layout {
    /// `program`, with this environment and no other variable.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.environment);
        command
    }
}
