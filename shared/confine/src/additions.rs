//! What the parts of a run add to its sandbox: toolchains, the copy, an agent's state and logins.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hf_copy::IgnoredFolders;

use crate::layout::{Access, Entry, Tree, Watch};

/// Entries, variables and hosts, which win over those of the plan. A later one wins over an earlier.
#[derive(Clone, Default)]
pub struct Additions {
    /// The entries for the layout.
    pub tree: Tree,
    /// These are set whatever their names and values are. `None` removes one.
    pub variables: BTreeMap<OsString, Option<OsString>>,
    /// These pass the filter with this value, unless the driving tool sets them.
    pub(crate) passed: BTreeMap<OsString, OsString>,
    /// The real keys, for the proxy alone.
    pub(crate) secrets: hf_proxy::Secrets,
    /// Hosts to open, each as after `fetch:`. Only a deny rule that spells one closes it.
    pub hosts: Vec<String>,
    /// For stderr.
    pub warnings: Vec<String>,
    /// The command's working directory, if it is not the current one.
    pub directory: Option<PathBuf>,
    /// What the engine is to report.
    pub watch: Watch,
    /// The Unix sockets outside that may be reached, as they are named inside.
    pub sockets: Vec<PathBuf>,
    /// Each package cache that has another path inside: the project's file and key that name it,
    /// and that path.
    pub(crate) moved: Vec<((&'static str, &'static str), PathBuf)>,
    /// The hidden files that are to look missing, where they would otherwise be refused.
    pub(crate) absent: Vec<PathBuf>,
    /// For work in place: the private copies of denied folders that each install writes anew.
    pub(crate) generated: Vec<(PathBuf, Entry)>,
    /// Each real folder that a private one stands for, and where that one is on disk.
    pub(crate) replaced: BTreeMap<PathBuf, PathBuf>,
    /// The real paths that the plan makes writable. They need no entry here.
    pub(crate) writable: Vec<PathBuf>,
    /// The folders whose real files the command does not see, and which no search need enter.
    pub(crate) unsearched: BTreeSet<PathBuf>,
    /// For work in place: the folders that searches pass over.
    pub(crate) ignored: Option<Rc<IgnoredFolders>>,
    /// For work in place: the settings and hooks of bare repositories, which are not to change.
    pub(crate) sealed: Vec<PathBuf>,
    /// The workspace's files that its copy lacks, since a rule hides them.
    pub(crate) hidden_from_copy: Vec<PathBuf>,
    /// The settings files whose copies lack a secret.
    pub(crate) filtered_settings: Vec<PathBuf>,
}

impl Additions {
    /// Adds an entry, in the place of any that `path` had.
    pub fn add(&mut self, path: impl Into<PathBuf>, entry: Entry) {
        self.tree.insert(path, entry);
    }

    /// Sets a variable.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.insert(name.into(), Some(value.into()));
    }

    /// Removes a variable.
    pub fn unset(&mut self, name: impl Into<OsString>) {
        self.variables.insert(name.into(), None);
    }

    /// Whether the real file at `path`, which has no links, is out of the command's sight.
    pub(crate) fn is_closed(&self, path: &Path) -> bool {
        self.tree.entry_at(path).is_some_and(|(top, entry)| {
            let is_opened = |open: &PathBuf| path.starts_with(open) && open.starts_with(top);
            (entry.access == Access::Hidden || !entry.is_real())
                && !self.writable.iter().any(is_opened)
        })
    }

    /// The private folder that stands for `path` or a folder above it, and the way from there.
    pub(crate) fn replacement_of<'a>(&self, path: &'a Path) -> Option<(&Path, &'a Path)> {
        let (real, on_disk) = path.ancestors().find_map(|it| self.replaced.get_key_value(it))?;
        Some((on_disk, path.strip_prefix(real).ok()?))
    }
}
