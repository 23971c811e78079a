//! Applying a set of changes and taking one back, with the record that each leaves.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hf_base::{Failure, Result};

use crate::changes::{Changes, hash_of};
use crate::durable::force_all;
use crate::error::Context;
use crate::git::branch::not_in_commit;
use crate::git::repository::Repository;
use crate::git::write::{add_objects, keep_replaced};
use crate::journal::Journal;
use crate::name::Name;
use crate::reconcile::reconcile;
use crate::record::{CopyFolder, Delivery, load, save_durably};
use crate::report::{Outcome, Report};
use crate::store::make_private;

/// Applies `changes`, in which nothing is denied, unless they conflict.
pub fn deliver(copy: &CopyFolder, changes: &Changes, branched: Option<Changes>) -> Result<Report> {
    let mut report = Report::new(Outcome::Applied, changes, copy);
    if changes.is_empty() {
        return Ok(report);
    }
    let _turn = copy.store.lock_to_change()?;
    let mut done = match prepare(copy, changes, false)? {
        Ok(done) => done,
        Err(conflicts) => return Ok(Report::new(Outcome::Conflict(conflicts), changes, copy)),
    };
    if done.is_empty() {
        return Ok(report);
    }
    report.lost = uncommitted_removals(copy, &done)?;
    for change in done.repositories.iter_mut().filter(|it| it.is_change()) {
        keep_replaced(
            &Repository::open(change.top.path())?,
            change,
            &copy.blobs(),
            &copy.temporary(),
        )?;
    }
    let started = SystemTime::now();
    let number = started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
    let file = PathBuf::from(format!("applies/{number:020}.prepared"));
    make_private(&copy.path.join("applies"))?;
    let delivery = Delivery { changes: done, branched };
    let blobs = copy.blobs();
    let contents = delivery.changes.hashes().map(|hash| blobs.path(hash));
    force_all(contents.chain([blobs.folder().to_owned(), copy.path.clone()]))?;
    save_durably(&copy.path.join(&file), &delivery)?;
    let outcome = (file.clone(), file.with_extension("applied"));
    Journal { changes: delivery.changes, copy: copy.name.clone(), outcome, started }
        .run(&copy.store)?;
    Ok(report)
}

/// Takes back the apply that `file` records, or does it again if it was taken back.
pub fn flip(copy: &CopyFolder, file: &Path, is_undo: bool) -> Result<Report> {
    let _turn = copy.store.lock_to_change()?;
    let gone = || Failure::check_failed("another call has just done that");
    let delivery: Delivery = load(file)?.ok_or_else(gone)?;
    let changes = if is_undo { delivery.changes.inverse() } else { delivery.changes.clone() };
    let changes = match prepare(copy, &changes, true)? {
        Ok(changes) => changes,
        Err(conflicts) => {
            return Ok(Report::new(Outcome::Conflict(conflicts), &delivery.changes, copy));
        }
    };
    let outcome =
        (file.to_owned(), file.with_extension(if is_undo { "undone" } else { "applied" }));
    Journal { changes, copy: copy.name.clone(), outcome, started: SystemTime::now() }
        .run(&copy.store)?;
    Ok(Report::new(Outcome::Applied, &delivery.changes, copy))
}

/// What is left to do, with the old contents kept and the new objects added; or else the conflicts.
fn prepare(
    copy: &CopyFolder,
    changes: &Changes,
    is_undo: bool,
) -> Result<Result<Changes, Vec<String>>> {
    let found = reconcile(&copy.store.workspace, changes, is_undo, &copy.temporary())?;
    if !found.conflicts.is_empty() {
        return Ok(Err(found.conflicts));
    }
    let (blobs, root) = (copy.blobs(), copy.store.open_workspace()?);
    for file in &found.changes.files {
        hash_of(&file.state.before)
            .map(|hash| blobs.keep(&root, &file.path, hash))
            .transpose()
            .cannot("keep", &file.path)?;
    }
    for change in found.changes.repositories.iter().filter(|it| it.is_change()) {
        add_objects(
            &Repository::open(change.top.path())?,
            &blobs,
            change.pack.after,
            &change.objects(true),
        )?;
    }
    Ok(Ok(found.changes))
}

/// The files that `changes` remove, whose content is neither committed nor moved elsewhere.
fn uncommitted_removals(copy: &CopyFolder, changes: &Changes) -> Result<Vec<String>> {
    let moved: std::collections::HashSet<_> =
        changes.files.iter().filter_map(|it| hash_of(&it.state.after)).collect();
    let removed = changes.files.iter().filter(|it| hash_of(&it.state.after).is_none());
    let removed = removed.filter_map(|it| {
        Some((&it.path, hash_of(&it.state.before).filter(|hash| !moved.contains(hash))?))
    });
    let mut removed: Vec<_> = removed.map(|(path, hash)| (path, copy.blobs().path(hash))).collect();
    let workspace = Name::of(&copy.store.workspace);
    let mut repositories: Vec<_> = changes.repositories.iter().collect();
    repositories.sort_by(|one, other| other.top.cmp(&one.top));
    let mut lost = Vec::new();
    for change in repositories {
        let own: Vec<_> = removed
            .extract_if(.., |(path, _)| workspace.join(&**path).is_within(&change.top))
            .collect();
        if !own.is_empty() {
            let from_top =
                |path: &Name| workspace.join(path).strip(&change.top).unwrap_or_default();
            let files =
                own.iter().map(|(path, content)| (*path, from_top(path), &**content)).collect();
            lost.extend(not_in_commit(&Repository::open(change.top.path())?, "HEAD", files)?);
        }
    }
    lost.extend(removed.iter().map(|(path, _)| *path));
    Ok(lost.into_iter().filter(|path| !path.is_in_git_folder()).map(Name::to_string).collect())
}
