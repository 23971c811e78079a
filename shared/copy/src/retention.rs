//! Giving up a copy's files, and removing what has been kept long enough.

use std::path::Path;
use std::time::Duration;

use hf_base::Result;

use crate::changes::Changes;
use crate::dir::{Dir, remove_path};
use crate::error::{Context, if_present};
use crate::find::find_changes;
use crate::record::{CopyFolder, EVENTS, IN_PLACE, LEFT_OUT, MARK, save};
use crate::slot::{BASE, Slot};
use crate::store::{Store, entries, state_folder};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LEFT_OUT_TIME: Duration = DAY.saturating_mul(3);
const UNDO_TIME: Duration = DAY.saturating_mul(14);
const TIDYING_PAUSE: Duration = Duration::from_secs(60 * 60);
/// The policy by which `apply NAME PATH` judges what was left out.
pub const POLICY: &str = "policy.json";

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.symlink_metadata().and_then(|it| it.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

/// Gives up the files of a copy whose `changes` have been dealt with. What they left out is kept.
pub fn release(copy: &CopyFolder, slot: Option<&Slot>, changes: &Changes) -> Result<()> {
    let left_out = changes.left_out.clone();
    if let Some(slot) = slot.filter(|slot| !slot.base.is_in_place && !left_out.is_empty()) {
        copy.remove(LEFT_OUT)?;
        let root = slot.open_root()?;
        let kept = Dir::open_ours(&copy.path).and_then(|it| it.make_folder(LEFT_OUT, 0o700));
        let kept = kept.cannot("write in", copy.path.display())?;
        for path in left_out.iter().filter(|it| !it.is_removal).map(|it| &it.path) {
            let moved = root.descend(&path.parent()).and_then(|folder| {
                folder.allow(0o700)?;
                if_present(folder.folder(path.last()).and_then(|it| it.allow(0o700)))?;
                folder.rename(path.last(), &kept.make_all(&path.parent())?, path.last())
            });
            if_present(moved).cannot("keep", path)?;
        }
        save(&copy.path.join(POLICY), &slot.base.policy)?;
    }
    copy.save_pending(&Changes { left_out, ..Changes::default() })?;
    [MARK, "tmp"].iter().try_for_each(|name| copy.remove(name))?;
    copy.drop_unused_blobs()?;
    abandon(copy)
}

/// Gives up a copy's files, and its folder too unless something is kept there.
pub fn abandon(copy: &CopyFolder) -> Result<()> {
    release_slot(copy)?;
    let is_kept = !copy.deliveries().is_empty()
        || [LEFT_OUT, EVENTS].iter().any(|it| copy.path.join(it).exists());
    if is_kept { Ok(()) } else { copy.store.discard(&copy.path) }
}

fn release_slot(copy: &CopyFolder) -> Result<()> {
    match copy.slot() {
        Some(slot) if slot.ends_with(IN_PLACE) => copy.remove(IN_PLACE),
        Some(slot) => copy.store.release_tree(&slot),
        None => Ok(()),
    }
}

/// Removes a copy and all that is kept with it.
pub fn remove(copy: &CopyFolder) -> Result<()> {
    release_slot(copy)?;
    copy.store.discard(&copy.path)
}

/// Tidies every workspace's copies, at most once an hour, and closes what killed runs left in this
/// one. A failure here is no reason to fail a run.
pub fn tidy_if_due(store: &Store) {
    let owners = store.trees().into_iter().filter_map(|(_, owner)| owner);
    owners.for_each(|name| _ = CopyFolder::new(store, &name).and_then(|copy| tidy_copy(&copy)));
    let Ok(marker) = state_folder().map(|it| it.join("tidied")) else { return };
    if (!marker.exists() || is_older(&marker, TIDYING_PAUSE))
        && std::fs::write(&marker, "\n").is_ok()
    {
        Store::all().iter().flatten().for_each(tidy);
    }
}

pub fn tidy(store: &Store) {
    if crate::journal::is_pending(store) {
        return;
    }
    store
        .names()
        .iter()
        .for_each(|name| _ = CopyFolder::new(store, name).and_then(|copy| tidy_copy(&copy)));
    let _ = store.trash_trees(|tree, owner| match owner {
        Some(name) => !store.copy_folder(name).exists(),
        None => !store.workspace.exists() || is_older(tree, UNDO_TIME),
    });
    entries(&store.folder.join("trash")).iter().for_each(|path| _ = remove_path(path));
    if !store.workspace.exists() && store.names().is_empty() {
        let _ = remove_path(&store.folder);
    }
}

fn tidy_copy(copy: &CopyFolder) -> Result<()> {
    let Some(record) = copy.record()? else {
        // A run was killed as it made the folder, or is making it now.
        let is_dead =
            is_older(&copy.path, TIDYING_PAUSE) && copy.try_claim(Duration::ZERO)?.is_some();
        return if is_dead { remove(copy) } else { Ok(()) };
    };
    let is_whole = || copy.slot().is_some_and(|slot| slot.join(BASE).exists());
    if is_whole() && (record.is_named || !record.is_open) {
        return Ok(());
    }
    let Some(_lock) = copy.try_claim(Duration::ZERO)? else { return Ok(()) };
    // A run may have had it between the reading and the lock.
    let Some(record) = copy.record()?.filter(|it| !(is_whole() && it.is_named)) else {
        return Ok(());
    };
    if copy.slot().is_some() {
        let Some(mut slot) = Slot::of(copy)? else { return abandon(copy) };
        let policy = slot.policy()?;
        let changes = find_changes(copy, &mut slot, &policy)?;
        copy.save_record(&crate::record::Record { is_open: false, ..record })?;
        return if changes.is_empty() { release(copy, Some(&slot), &changes) } else { Ok(()) };
    }
    if is_older(&copy.path.join(LEFT_OUT), LEFT_OUT_TIME) {
        copy.remove(LEFT_OUT)?;
    }
    let old: Vec<_> = entries(&copy.path.join("applies"))
        .into_iter()
        .filter(|it| is_older(it, UNDO_TIME))
        .collect();
    if !old.is_empty() {
        old.iter().try_for_each(|path| remove_path(path)).cannot("tidy", copy.path.display())?;
        copy.drop_unused_blobs()?;
    }
    if is_older(&copy.path.join(EVENTS), UNDO_TIME) && copy.deliveries().is_empty() {
        copy.remove(EVENTS)?;
    }
    if !copy.deliveries().is_empty() || !copy.pending()?.is_empty() {
        Ok(())
    } else {
        abandon(copy)
    }
}
