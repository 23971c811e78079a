//! The folders that a copy would leave out as ignored, for the searches of a run in place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::dir::{Dir, Kind};
use crate::ignores::{Ignores, is_dependency_folder};
use crate::manifest::Class;
use crate::name::Name;
use crate::survey::Survey;

/// A folder with more entries than this is worth passing over altogether.
const LARGE: usize = 2000;

/// By the rules at the start, so that a command cannot hide a folder by ignoring it.
pub struct IgnoredFolders {
    workspace: PathBuf,
    rules: Ignores,
    /// Those that are there, and whether each is large.
    found: BTreeMap<Name, bool>,
    /// Those that the rules match, but that hold tracked or named files.
    exempt: BTreeSet<Name>,
}

impl IgnoredFolders {
    pub(crate) fn of(workspace: &Path, survey: &mut Survey) -> Self {
        let mut found = BTreeMap::new();
        survey.root.each(&Name::default(), &mut |path, node| {
            if node.class == Class::Lower && node.stat.kind == Kind::Folder {
                found.insert(path.clone(), is_large(&path.under(workspace)));
            }
        });
        let (rules, exempt) =
            (std::mem::take(&mut survey.ignores), std::mem::take(&mut survey.exempt));
        IgnoredFolders { workspace: workspace.to_owned(), rules, found, exempt }
    }

    fn name(&self, folder: &Path) -> Option<Name> {
        Some(Name::of(folder.strip_prefix(&self.workspace).ok()?)).filter(|name| !name.is_root())
    }

    /// Whether the absolute `folder` was one at the start, and if so, whether it is large.
    pub fn at_start(&self, folder: &Path) -> Option<bool> {
        self.found.get(&self.name(folder)?).copied()
    }

    /// Whether `folder`, which may be new, is one. The folders above it are not looked at.
    pub fn has(&self, folder: &Path) -> bool {
        self.name(folder).is_some_and(|name| {
            let matches = || is_dependency_folder(name.last()) || self.rules.matches(&name, true);
            self.found.contains_key(&name) || (!self.exempt.contains(&name) && matches())
        })
    }
}

fn is_large(folder: &Path) -> bool {
    let (mut unread, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = unread.pop().filter(|_| count <= LARGE) {
        let names = Dir::open(&folder).and_then(|it| it.list()).unwrap_or_default();
        count += names.len();
        let folders = names.iter().filter(|(_, kind)| *kind == Kind::Folder);
        unread.extend(folders.map(|(name, _)| name.under(&folder)));
    }
    count > LARGE
}
