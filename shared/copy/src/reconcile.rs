//! Holding a run's changes against the workspace as it is now. Nothing is merged: a file, an index
//! entry or a ref that both have changed, in different ways, is a conflict.

use std::collections::BTreeSet;
use std::path::Path;

use hf_base::Result;

use crate::blobs::state_at;
use crate::changes::{Changes, is_folder};
use crate::dir::Dir;
use crate::error::{Context, if_present};
use crate::git::repository::Repository;
use crate::git::write;
use crate::name::Name;

pub struct Reconciled {
    /// The changes that the workspace does not have yet.
    pub changes: Changes,
    /// A line for each conflict.
    pub conflicts: Vec<String>,
    pub conflicting_files: BTreeSet<Name>,
    /// By their tops.
    pub conflicting_repositories: BTreeSet<Name>,
}

pub fn reconcile(
    workspace: &Path,
    wanted: &Changes,
    is_undo: bool,
    temporary: &Path,
) -> Result<Reconciled> {
    let root = Dir::open(workspace).cannot("open", workspace.display())?;
    let mut changes = wanted.clone();
    let mut conflicting_files = sift_files(&root, &mut changes)?;
    let mut conflicts: Vec<String> = conflicting_files.iter().map(Name::to_string).collect();
    let mut conflicting_repositories = BTreeSet::new();
    let tops: Vec<Name> = changes.repositories.iter().map(|it| it.top.clone()).collect();
    let owner = |path: &Name| {
        let path = Name::of(&path.under(workspace));
        tops.iter().filter(|top| path.is_within(top)).max()
    };
    for change in &mut changes.repositories {
        let files: Vec<&Name> = changes
            .files
            .iter()
            .map(|it| &it.path)
            .filter(|it| owner(it) == Some(&change.top))
            .collect();
        if !change.is_change() && (is_undo || files.is_empty()) {
            continue;
        }
        let repository = Repository::open(change.top.path())?;
        let found = write::reconcile(&repository, change, !is_undo, temporary)?;
        if found.iter().any(|conflict| conflict == write::SWITCHED) {
            conflicting_files.extend(files.into_iter().cloned());
        }
        if !found.is_empty() {
            conflicting_repositories.insert(change.top.clone());
        }
        conflicts.extend(found);
    }
    Ok(Reconciled { changes, conflicts, conflicting_files, conflicting_repositories })
}

/// Drops what is there already, and gives the paths that conflict.
fn sift_files(root: &Dir, changes: &mut Changes) -> Result<BTreeSet<Name>> {
    let folded = |path: &Name| path.bytes().to_ascii_lowercase();
    let removals = changes.files.iter().filter(|file| file.state.after.is_none());
    let removed_names: BTreeSet<Vec<u8>> = removals.map(|file| folded(&file.path)).collect();
    let (mut conflicts, mut removed) = (BTreeSet::new(), BTreeSet::new());
    let made: BTreeSet<Name> = changes
        .files
        .iter()
        .filter(|it| is_folder(&it.state.after))
        .map(|it| it.path.clone())
        .collect();
    let names_in = |path: &Name| -> Result<Vec<Name>> {
        let names = if_present(root.descend(path).and_then(|it| it.list())).cannot("list", path)?;
        Ok(names.into_iter().flatten().map(|(name, _)| path.join(name)).collect())
    };
    for file in changes.files.iter_mut().rev() {
        let (path, state) = (&file.path, &mut file.state);
        let mut now = state_at(root, path).cannot("read", path)?;
        // Where case is ignored, a file that was renamed to another case answers to both names.
        if state.before.is_none() && now.is_some() && removed_names.contains(&folded(path)) {
            let is_spelled_so = |above: &Name| {
                above.is_root() || names_in(&above.parent()).is_ok_and(|it| it.contains(above))
            };
            now = now.filter(|_| path.ancestors().all(|above| is_spelled_so(&above)));
        }
        let mut is_conflict = false;
        if is_folder(&now) && is_folder(&state.after) && !is_folder(&state.before) {
            state.after.clone_from(&now);
        } else if is_folder(&now) && is_folder(&state.before) && !is_folder(&state.after) {
            // A folder stays for what is ignored, hidden or new in it.
            let is_emptied = names_in(path)?.iter().all(|inner| removed.contains(inner));
            is_conflict = !is_emptied && state.after.is_some();
            if !is_emptied {
                state.after.clone_from(&now);
            }
        } else {
            is_conflict = state.conflicts_with(&now);
        }
        state.before = now;
        let parent = path.parent();
        if state.after.is_some() && !parent.is_root() && !made.contains(&parent) {
            is_conflict |= if_present(root.descend(&parent)).cannot("open", &parent)?.is_none();
        }
        if is_conflict {
            conflicts.insert(path.clone());
        }
        if state.after.is_none() {
            removed.insert(path.clone());
        }
    }
    changes.files.retain(|file| file.state.is_change());
    Ok(conflicts)
}
