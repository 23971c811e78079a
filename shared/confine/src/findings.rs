//! What a plan's rules match on the disk, and the entries that this calls for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hf_base::{Result, deadline, signals};
use hf_copy::IgnoredFolders;

use crate::additions::Additions;
use crate::layout::{Access, Entry, Tree};
use crate::patterns::{self, PatternEffect, Patterns};
use crate::plan::Plan;
use crate::search::{Aliases, SearchSink, Thoroughness, search};

#[derive(Default)]
pub struct Found {
    pub covered: BTreeMap<PathBuf, PatternEffect>,
    pub links: BTreeSet<PathBuf>,
    unsearched: BTreeSet<PathBuf>,
    ignored: Option<Rc<IgnoredFolders>>,
}

impl SearchSink for Found {
    fn matched(&mut self, effect: PatternEffect, path: Option<&Path>, _: &[PathBuf]) -> bool {
        if let Some(path) = path {
            let strongest = self.covered.entry(path.to_owned()).or_insert(effect);
            *strongest = effect.max(*strongest);
        }
        effect != PatternEffect::Hide
    }

    fn followed(&mut self, link: &Path) {
        self.links.insert(link.to_owned());
    }

    fn thoroughness(&self, folder: &Path) -> Thoroughness {
        match self.ignored.as_ref().and_then(|ignored| ignored.at_start(folder)) {
            _ if self.unsearched.contains(folder) || check_stop().is_err() => Thoroughness::Nothing,
            Some(true) => Thoroughness::LargeIgnored,
            Some(false) => Thoroughness::Ignored,
            None => Thoroughness::Whole,
        }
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

    pub fn cover_of(&self, path: &Path) -> Option<PatternEffect> {
        path.ancestors().filter_map(|path| self.covered.get(path)).copied().max()
    }
}

/// Fails after a signal or at the deadline. Either cuts a search short, so what it found is of no use.
pub fn check_stop() -> Result<()> {
    signals::check()?;
    deadline::check("the search of the workspace")
}

/// Searches for what the plan's rules match, and gives the patterns that were used.
pub fn find(plan: &Plan, writable: &[PathBuf], additions: &Additions) -> (Patterns, Found) {
    let mut patterns = plan.patterns.clone();
    let tops = writable.iter().map(|path| patterns::glob(path, &[]));
    patterns.add(PatternEffect::Enter, tops.collect(), Vec::new());
    // Landlock lets a FIFO be written anywhere below a folder that can be written, as HOME can.
    let scanned = writable.iter().chain([&plan.workspace]).map(|it| patterns::tree(it));
    patterns.add(PatternEffect::Scan, scanned.collect(), Vec::new());
    let sealed = additions.sealed.iter().map(|path| patterns::tree(path));
    patterns.add(PatternEffect::Seal, sealed.collect(), Vec::new());
    let (unsearched, ignored) = (additions.unsearched.clone(), additions.ignored.clone());
    let mut found = Found { unsearched, ignored, ..Found::default() };
    let effects =
        [PatternEffect::Scan, PatternEffect::Seal, PatternEffect::HideFile, PatternEffect::Hide];
    search(patterns.start(&effects), writable, &Aliases::new(), &mut found);

    // A nested repository or an agent's settings may name scripts elsewhere in the workspace.
    let rules = plan.policy.path_query();
    let folders = BTreeSet::from_iter(found.covered.keys().filter_map(|path| path.parent()));
    let nested =
        folders.iter().filter(|it| it.starts_with(&plan.workspace) && **it != plan.workspace);
    let obeyed = nested.flat_map(|folder| rules.obeyed_from(folder));
    let obeyed = Vec::from_iter(obeyed.map(|path| patterns::tree(path.as_ref())));
    if !obeyed.is_empty() {
        let mut only = Patterns::default();
        only.add(PatternEffect::Seal, obeyed.clone(), Vec::new());
        search(only.start(&[PatternEffect::Seal]), writable, &Aliases::new(), &mut found);
        patterns.add(PatternEffect::Seal, obeyed, Vec::new());
    }
    let aliases = found.aliases();
    if !aliases.is_empty() {
        search(patterns.start(&[PatternEffect::Scan]), writable, &aliases, &mut found);
    }
    (patterns, found)
}

/// Whether the real file at `path` can be seen in `tree`, were it only through an overlay.
pub fn shows_real(tree: &Tree, path: &Path) -> bool {
    tree.entry_at(path).is_none_or(|(top, entry)| {
        entry.access != Access::Hidden
            && (entry.is_real() || entry.lower.iter().any(|it| it == top))
    })
}

/// Lays what was `found` over what is `wanted`, and leaves out each entry that changes nothing.
pub fn arrange(mut wanted: Tree, found: &Found, additions: &Additions, workspace: &Path) -> Tree {
    // A copy of the workspace lacks the hidden files already.
    let is_copied = wanted.entries.get(workspace).is_some_and(|entry| entry.source.is_some());
    let mut closed = Vec::new();
    for (path, effect) in
        found.covered.iter().filter(|(it, _)| !(is_copied && it.starts_with(workspace)))
    {
        if *effect == PatternEffect::Hide {
            let below = wanted.entries_below(path).filter(|(_, it)| **it == Entry::read_only());
            closed.extend(below.map(|(path, _)| path.to_owned()));
            if shows_real(&wanted, path) {
                wanted.insert(path, Entry::hidden());
            }
        } else if wanted.writes_in_place(path) {
            wanted.insert(path, Entry::read_only());
        }
    }
    for path in closed {
        wanted.entries.remove(&path);
    }
    let mut tree = Tree { shared: wanted.shared, ..Tree::default() };
    for (path, entry) in wanted.entries {
        let changes_nothing = match tree.entry_at(&path) {
            _ if !entry.is_real() => false,
            None => entry.access == Access::ReadOnly,
            Some((_, above)) if above.is_real() => entry.access == above.access,
            Some((top, _)) => {
                entry.access == Access::Hidden && additions.replaced.contains_key(top)
            }
        };
        if !changes_nothing {
            tree.insert(path, entry);
        }
    }
    let above = tree.entries.keys().chain(&found.links).flat_map(|path| path.ancestors());
    let can_move = |path: &&Path| tree.writes_in_place(path) && !tree.entries.contains_key(*path);
    tree.pinned = above.filter(can_move).map(Path::to_owned).collect();
    tree
}
