//! Changing the workspace wholly or not at all.
//!
//! The journal is written first. Then each new file is made in a staging folder, the new index is
//! written as its lock, refs are moved, and files are renamed into place. Renaming the journal is
//! the commit: before it a broken apply is taken back, and after it only renames and removals are
//! left, which need no free space. Each step is forced to the disk before the next.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hf_base::{Failure, Result};
use rustix::fs::{AtFlags, Gid, Uid, chownat, linkat};
use serde::{Deserialize, Serialize};

use crate::blobs::{Blobs, state_at};
use crate::changes::{Change, Changes, FileChange, RepositoryChange, State, is_folder};
use crate::dir::{Dir, Kind, Stat, set_mode};
use crate::durable::force_all;
use crate::error::{Context, Grace, check_stop, if_present};
use crate::git::repository::Repository;
use crate::git::write;
use crate::name::Name;
use crate::record::{load, save_durably};
use crate::store::{Store, entries};

const OPEN: &str = "journal.json";
const COMMITTED: &str = "journal.committed";
/// Freed before refs are moved back on a full disk.
const RESERVE: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// Each `before` is what the workspace has.
    pub changes: Changes,
    /// The copy whose contents it uses.
    pub copy: String,
    /// A rename in that copy's folder, which records the outcome.
    pub outcome: (PathBuf, PathBuf),
    pub started: SystemTime,
}

pub fn is_pending(store: &Store) -> bool {
    [OPEN, COMMITTED].iter().any(|name| store.folder.join(name).exists())
}

/// Finishes or reverses a broken apply. The workspace's lock must be held.
pub fn recover(store: &Store) -> Result<()> {
    let _grace = Grace::until_done();
    let (open, committed) = (
        load::<Journal>(&store.folder.join(OPEN))?,
        load::<Journal>(&store.folder.join(COMMITTED))?,
    );
    open.map_or(Ok(()), |journal| journal.reverse(store))?;
    committed.map_or(Ok(()), |journal| journal.finish(store))
}

impl Journal {
    /// Carries it out. The workspace's lock must be held.
    pub fn run(mut self, store: &Store) -> Result<()> {
        self.add_closed_folders(&store.open_workspace()?);
        save_durably(&store.folder.join(OPEN), &self)?;
        let done = self.stage(store).and_then(|()| {
            let _grace = Grace::until_done();
            self.switch(store)?;
            self.force_folders(store)?;
            std::fs::rename(store.folder.join(OPEN), store.folder.join(COMMITTED))
                .cannot("write", "the journal")
        });
        let _grace = Grace::until_done();
        let unfinished =
            |failure: Failure| failure.advising("the next call of work-copy will see to it");
        match done {
            Ok(()) => {
                self.finish(store).map_err(|it| unfinished(it.at("the apply is not finished")))
            }
            Err(failure) => match self.reverse(store) {
                Ok(()) => Err(failure.advising("nothing was applied")),
                Err(second) => Err(unfinished(
                    failure.advising(format_args!("it is not yet taken back ({second})")),
                )),
            },
        }
    }

    /// Lists each read-only folder in which a file changes, so that it is opened and closed again.
    fn add_closed_folders(&mut self, root: &Dir) {
        let parents: BTreeSet<Name> =
            self.changes.files.iter().map(|it| it.path.parent()).collect();
        let closed = |path: Name| {
            let Stat { kind, mode, .. } = root.stat_at(&path).ok()??;
            let state = Some(State::Folder { mode });
            let state = Change { before: state.clone(), after: state };
            (kind == Kind::Folder && mode & 0o200 == 0).then_some(FileChange {
                path,
                state,
                denial: None,
            })
        };
        let unlisted =
            parents.into_iter().filter(|it| !it.is_root() && self.changes.file(it).is_none());
        let closed: Vec<FileChange> = unlisted.filter_map(closed).collect();
        self.changes.files.extend(closed);
        self.changes.files.sort_by(|one, other| one.path.cmp(&other.path));
    }

    fn staging(&self) -> String {
        format!(
            ".work-copy-{}",
            self.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos()
        )
    }

    /// The folders in which names change.
    fn force_folders(&self, store: &Store) -> Result<()> {
        force_all(self.changes.files.iter().map(|it| it.path.parent().under(&store.workspace)))
    }

    fn repositories(
        changes: &Changes,
    ) -> impl Iterator<Item = Result<(Repository, &RepositoryChange)>> {
        let changed = changes
            .repositories
            .iter()
            .filter(|it| it.is_change() && it.top.path().join(".git").exists());
        changed.map(|change| Ok((Repository::open(change.top.path())?, change)))
    }

    fn stage(&self, store: &Store) -> Result<()> {
        let blobs = Blobs::of(&store.copy_folder(&self.copy));
        if !self.changes.files.is_empty() {
            let root = store.open_workspace()?;
            let staging =
                root.make_folder(self.staging(), 0o700).cannot("write in", "the workspace")?;
            staging.write(".gitignore", "*\n").cannot("write in", "the workspace")?;
            for (index, FileChange { path, state, .. }) in self.changes.files.iter().enumerate() {
                check_stop()?;
                let Some(after) = state.after.as_ref().filter(|_| !is_folder(&state.after)) else {
                    continue;
                };
                let name = format!("new-{index}");
                blobs.make(after, &staging, name.as_bytes()).cannot("write", path)?;
                keep_owner(&store.workspace, path, &staging, name.as_bytes());
            }
            let folder = store.workspace.join(self.staging());
            force_all(entries(&folder).into_iter().chain([folder, store.workspace.clone()]))?;
        }
        for found in Self::repositories(&self.changes) {
            let (repository, change) = found?;
            let reserve = repository.open_folder()?.write(self.staging(), vec![1; RESERVE]);
            reserve.cannot("write in", &repository.folder)?;
            if !change.index.is_empty() {
                write::lock_index(&repository, change, &store.temporary(&self.copy))?;
            }
        }
        Ok(())
    }

    fn switch(&self, store: &Store) -> Result<()> {
        for found in Self::repositories(&self.changes) {
            let (repository, change) = found?;
            write::move_refs(&repository, change, false, &format!("work-copy: {}", self.copy))?;
        }
        if self.changes.files.is_empty() {
            return Ok(());
        }
        let root = store.open_workspace()?;
        let staging = root.folder(self.staging()).cannot("open", "the staging folder")?;
        let files = || self.changes.files.iter().enumerate();
        open_folders(&root, &self.changes)?;
        for (index, FileChange { path, state, .. }) in
            files().rev().filter(|(_, it)| it.state.before.is_some())
        {
            if !is_folder(&state.before)
                && state_at(&root, path).cannot("read", path)? != state.before
            {
                return Err(write::conflict(path));
            }
            let parent = root.descend(&path.parent()).cannot("open", path.parent())?;
            if !put_away(&parent, path.last(), state, &staging, &format!("old-{index}"))
                .cannot("replace", path)?
            {
                return Err(write::conflict(path));
            }
        }
        for (index, FileChange { path, state, .. }) in
            files().filter(|(_, it)| it.state.after.is_some())
        {
            let parent = root.descend(&path.parent()).cannot("open", path.parent())?;
            if state.before.is_none() && parent.stat(path.last()).cannot("read", path)?.is_some() {
                return Err(write::conflict(path));
            }
            if is_folder(&state.after) {
                parent.make_folder(path.last(), 0o700).cannot("make", path)?;
                if state.before.is_none() {
                    keep_owner(&store.workspace, &path.parent(), &parent, path.last());
                }
            } else {
                staging
                    .rename(format!("new-{index}").as_bytes(), &parent, path.last())
                    .cannot("write", path)?;
            }
        }
        set_folder_modes(&root, &self.changes)
    }

    /// Takes back whatever was done. A path that the user has changed since is left as it is.
    fn reverse(&self, store: &Store) -> Result<()> {
        let inverse = self.changes.inverse();
        if let Some(root) =
            if_present(Dir::open(&store.workspace)).cannot("open", "the workspace")?
        {
            if let Some(staging) =
                if_present(root.folder(self.staging())).cannot("open", "the staging folder")?
            {
                reverse_files(&root, &staging, &inverse)?;
                self.force_folders(store)?;
            }
            root.remove(self.staging()).cannot("remove", self.staging())?;
        }
        for found in Self::repositories(&inverse) {
            let (repository, change) = found?;
            repository
                .open_folder()?
                .remove(self.staging())
                .cannot("write in", &repository.folder)?;
            write::unlock_index(&repository, false)?;
            // A file's time may lag behind the clock.
            write::break_locks(&repository, change, self.started - Duration::from_millis(20));
            write::move_refs(
                &repository,
                change,
                true,
                "work-copy: an unfinished apply is taken back",
            )?;
        }
        std::fs::remove_file(store.folder.join(OPEN)).cannot("remove", "the journal")
    }

    fn finish(&self, store: &Store) -> Result<()> {
        force_all([store.folder.clone()])?;
        for found in Self::repositories(&self.changes) {
            let (repository, _) = found?;
            write::unlock_index(&repository, true)?;
            repository
                .open_folder()?
                .remove(self.staging())
                .cannot("write in", &repository.folder)?;
        }
        let cleaned = Dir::open(&store.workspace).and_then(|root| root.remove(self.staging()));
        if_present(cleaned).cannot("remove", self.staging())?;
        let folder = store.copy_folder(&self.copy);
        if_present(std::fs::rename(folder.join(&self.outcome.0), folder.join(&self.outcome.1)))
            .cannot("record", "the apply")?;
        std::fs::remove_file(store.folder.join(COMMITTED)).cannot("remove", "the journal")
    }
}

/// Gives a new file the owner of the one at `like`, or of the nearest folder above. That matters
/// when root applies to a user's checkout, and in a folder that a group shares.
fn keep_owner(workspace: &Path, like: &Name, folder: &Dir, name: &[u8]) {
    let Some(old) = like.ancestors().find_map(|it| it.under(workspace).symlink_metadata().ok())
    else {
        return;
    };
    let user = rustix::process::geteuid().is_root().then(|| Uid::from_raw(old.uid()));
    // A user may own a file without being in its group.
    let _ = chownat(folder, name, user, Some(Gid::from_raw(old.gid())), AtFlags::SYMLINK_NOFOLLOW);
}

/// Makes room for `state.after`, and keeps a file as `kept`. False if a folder is not empty.
fn put_away(
    parent: &Dir,
    name: &[u8],
    state: &Change<Option<State>>,
    staging: &Dir,
    kept: &str,
) -> io::Result<bool> {
    if is_folder(&state.before) {
        return if is_folder(&state.after) { Ok(true) } else { parent.remove_empty(name) };
    }
    // With a second name kept, no reader finds the file missing before it is replaced.
    let is_replaced = state.after.is_some() && !is_folder(&state.after);
    if !is_replaced || linkat(parent, name, staging, kept, AtFlags::empty()).is_err() {
        parent.rename(name, staging, kept.as_bytes())?;
    }
    Ok(true)
}

fn reverse_files(root: &Dir, staging: &Dir, inverse: &Changes) -> Result<()> {
    let files = || inverse.files.iter().enumerate();
    open_folders(root, inverse)?;
    for (index, FileChange { path, state, .. }) in
        files().rev().filter(|(_, it)| it.state.before.is_some())
    {
        let take_away = || {
            let Some(parent) = if_present(root.descend(&path.parent()))? else { return Ok(()) };
            let kind = parent.stat(path.last())?.map(|stat| stat.kind);
            if !is_folder(&state.before) {
                let is_placed = staging.stat(format!("new-{index}"))?.is_none();
                let has_old = state.after.is_none()
                    || is_folder(&state.after)
                    || staging.stat(format!("old-{index}"))?.is_some();
                if is_placed
                    && has_old
                    && kind != Some(Kind::Folder)
                    && state_at(root, path)? == state.before
                {
                    parent.remove(path.last())?;
                }
            } else if kind == Some(Kind::Folder) && !is_folder(&state.after) {
                parent.remove_empty(path.last())?;
            }
            Ok::<_, io::Error>(())
        };
        take_away().cannot("take back", path)?;
    }
    for (index, FileChange { path, state, .. }) in
        files().filter(|(_, it)| it.state.after.is_some())
    {
        let put_back = || {
            let parent = root.descend(&path.parent())?;
            match parent.stat(path.last())? {
                Some(_) => Ok(()),
                None if is_folder(&state.after) => parent.make_folder(path.last(), 0o700).map(drop),
                None => staging.rename(format!("old-{index}").as_bytes(), &parent, path.last()),
            }
        };
        if_present(put_back()).cannot("put back", path)?;
    }
    set_folder_modes(root, inverse)
}

/// Lets us change what is in the changed folders, whatever their modes.
fn open_folders(root: &Dir, changes: &Changes) -> Result<()> {
    let mut folders = changes.files.iter().filter(|file| is_folder(&file.state.before));
    folders.try_for_each(|FileChange { path, .. }| {
        if_present(root.descend(path).and_then(|folder| folder.allow(0o700)))
            .map(drop)
            .cannot("open", path)
    })
}

fn set_folder_modes(root: &Dir, changes: &Changes) -> Result<()> {
    for FileChange { path, state, .. } in changes.files.iter().rev() {
        if let Some(State::Folder { mode }) = state.after {
            if_present(root.descend(path).and_then(|folder| set_mode(folder, mode)))
                .cannot("set the mode of", path)?;
        }
    }
    Ok(())
}
