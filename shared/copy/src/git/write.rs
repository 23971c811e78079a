//! Changing a repository of the user's: its objects, refs, HEAD, stash and index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use hf_base::{Code, Failure, Result, Status};
use rustix::fs::{RenameFlags, renameat_with};
use rustix::io::Errno;

use super::index::Index;
use super::repository::{GitState, OPERATION_FOLDERS, Repository, STASH};
use super::run::{Input, joined, line};
use super::scratch::Scratch;
use crate::blobs::{Blobs, Hash};
use crate::changes::{Change, Head, RepositoryChange, StashEntry};
use crate::dir::Dir;
use crate::durable::{force, force_all};
use crate::error::{Context, check_stop};
use crate::name::Name;

pub const SWITCHED: &str = "HEAD (another branch is checked out)";
/// A second copy of the new index, by which `index.lock` is known for ours.
const WITNESS: &str = "index.work-copy";
const UNFINISHED: &str = "work-copy.next";
/// Git holds a lock for less than this, unless it waits for an editor or has been killed.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Drops from `change` what the repository has already, and names what it has otherwise.
/// `needs_same_branch` says whether a switch of branch is in the way by itself.
pub fn reconcile(
    repository: &Repository,
    change: &mut RepositoryChange,
    needs_same_branch: bool,
    temporary: &Path,
) -> Result<Vec<String>> {
    let now = repository.state()?;
    let mut conflicts = Vec::new();
    let is_switched = now.head != change.head.before && now.head != change.head.after;
    if is_switched && (needs_same_branch || change.head.is_change() || !change.index.is_empty()) {
        conflicts.push(SWITCHED.to_owned());
    } else if now.head == change.head.after || is_switched {
        change.head = Change { before: now.head.clone(), after: now.head.clone() };
    }
    fn sift<T: Clone + PartialEq>(
        changes: &mut BTreeMap<String, Change<Option<T>>>,
        now: &BTreeMap<String, T>,
        conflicts: &mut Vec<String>,
    ) {
        changes.retain(|name, change| now.get(name) != change.after.as_ref());
        let differing =
            changes.iter().filter(|(name, it)| it.conflicts_with(&now.get(*name).cloned()));
        conflicts.extend(differing.map(|(name, _)| name.clone()));
    }
    sift(&mut change.refs, &now.refs, &mut conflicts);
    sift(&mut change.operation, &now.operation, &mut conflicts);
    if change.stash.conflicts_with(&now.stash) {
        conflicts.push("the stash".into());
    } else if now.stash == change.stash.after {
        change.stash = Change::default();
    }
    if !change.index.is_empty() {
        let scratch = Scratch::beside(temporary, repository)?;
        let index = Index::load(&scratch, &repository.open_folder()?)?;
        conflicts.extend(sift_index(&index, change)?);
    }
    if change.head.is_change() || !change.refs.is_empty() {
        let listing = line(&repository.git().run(&["worktree", "list", "--porcelain"])?);
        for worktree in listing.split("\n\n") {
            let field = |name: &str| worktree.lines().find_map(|line| line.strip_prefix(name));
            let (Some(path), Some(branch)) = (field("worktree "), field("branch ")) else {
                continue;
            };
            let is_own = [&repository.top, &repository.folder].iter().any(|own| own.text() == path);
            let is_taken =
                change.head.is_change() && change.head.after == Head::Branch(branch.into());
            if !is_own && (is_taken || change.refs.contains_key(branch)) {
                conflicts.push(format!("{branch} (it is checked out in {path})"));
            }
        }
    }
    Ok(conflicts)
}

fn sift_index(index: &Index, change: &mut RepositoryChange) -> Result<Vec<String>> {
    let entries = index.entries_of(&change.index)?;
    let now = |path: &Name| entries.get(path).cloned().unwrap_or_default();
    change.index.retain(|(path, entry)| now(path) != entry.after);
    let differing = change.index.iter().filter(|(path, entry)| entry.conflicts_with(&now(path)));
    Ok(differing.map(|(path, _)| format!("{path} in the index")).collect())
}

/// Keeps the objects that `change` makes unreachable, which `git gc` could remove before an undo.
pub fn keep_replaced(
    repository: &Repository,
    change: &mut RepositoryChange,
    blobs: &Blobs,
    temporary: &Path,
) -> Result<()> {
    let scratch = Scratch::beside(temporary, repository)?;
    let mut state = repository.state()?;
    let old_tip = state.tip().cloned();
    advance(&mut state, change);
    let mut kept = scratch.existing(state.tips())?;
    // The old index mostly holds the files of the old commit, which history keeps.
    let is_history = |tip: &String| {
        let walk = scratch
            .git
            .feed(&["rev-list", "-1", "--stdin"], super::scratch::revisions(&[tip], &kept));
        walk.is_ok_and(|unreachable| unreachable.is_empty())
    };
    if let Some(tip) = old_tip.filter(is_history) {
        kept.insert(format!("{tip}^{{tree}}"));
    }
    let old = scratch.existing(change.objects(false))?;
    let pack = scratch.pack(&old.iter().map(|id| &**id).collect::<Vec<_>>(), &kept)?;
    change.pack.before =
        pack.map(|pack| blobs.add(pack)).transpose().cannot("keep", "git's objects")?;
    Ok(())
}

/// Makes `state` what it is after `change`.
pub fn advance(state: &mut GitState, change: &RepositoryChange) {
    fn set<T: Clone>(map: &mut BTreeMap<String, T>, changes: &BTreeMap<String, Change<Option<T>>>) {
        for (name, change) in changes {
            match &change.after {
                Some(value) => map.insert(name.clone(), value.clone()),
                None => map.remove(name),
            };
        }
    }
    set(&mut state.refs, &change.refs);
    set(&mut state.operation, &change.operation);
    if change.head.is_change() {
        state.head = change.head.after.clone();
    }
    if change.stash.is_change() {
        state.stash.clone_from(&change.stash.after);
    }
}

/// Adds objects, which changes nothing that the user sees, and checks that `needed` are whole.
pub fn add_objects(
    repository: &Repository,
    blobs: &Blobs,
    pack: Option<Hash>,
    needed: &[&str],
) -> Result<()> {
    let git = repository.git();
    if let Some(pack) = pack {
        let pack = blobs.open(pack).cannot("read", "a kept pack")?;
        let is_small = pack.metadata().is_ok_and(|it| it.len() < 64 << 10);
        let take = if is_small { ["unpack-objects", "-q"] } else { ["index-pack", "--stdin"] };
        git.pipe(&take, Input::File(pack), None)?;
    }
    let walk = [
        "rev-list",
        "--objects",
        "--quiet",
        "--missing=allow-promisor",
        "--stdin",
        "--not",
        "--all",
    ];
    git.feed(&walk, joined(needed, b'\n')).map(drop)
}

/// Brings all but the index from `before` to `after`. When taking back a broken apply, what has
/// neither value is left alone; otherwise git refuses it.
pub fn move_refs(
    repository: &Repository,
    change: &RepositoryChange,
    is_recovery: bool,
    why: &str,
) -> Result<()> {
    let (git, now, null) = (repository.git(), repository.state()?, repository.null_id());
    let moves_head = change.head.is_change() && now.head == change.head.before;
    if change.head.is_change() && !moves_head && !is_recovery {
        return Err(conflict("HEAD"));
    }
    if let (true, Head::Detached(id)) = (moves_head, &change.head.after) {
        git.run(&["update-ref", "-m", why, "--no-deref", "HEAD", id])?;
    }
    // `a` must have gone before `a/b` can be made, which one transaction does not allow.
    for removes in [true, false] {
        let mut script = String::new();
        for (name, Change { before, after }) in &change.refs {
            let is_due = !is_recovery || now.refs.get(name) == before.as_ref();
            if after.is_none() == removes && is_due {
                let [old, new] = [before, after].map(|id| id.as_deref().unwrap_or(&null));
                script += &format!("update {name} {new} {old}\n");
            }
        }
        if !script.is_empty() {
            // Without the last line, as when we are killed, git changes nothing.
            let script = format!("start\n{script}prepare\ncommit\n");
            git.feed(&["update-ref", "-m", why, "--no-deref", "--stdin"], script)?;
        }
    }
    if let (true, Head::Branch(name)) = (moves_head, &change.head.after) {
        git.run(&["symbolic-ref", "-m", why, "HEAD", name])?;
    }
    let Change { before, after } = &change.stash;
    let is_ours = |entry: &StashEntry| before.iter().chain(after).any(|known| known.id == entry.id);
    if change.stash.is_change() && now.stash.iter().all(is_ours) {
        let kept = if after.starts_with(&now.stash) { now.stash.len() } else { 0 };
        if kept == 0 {
            git.run(&["update-ref", "-d", STASH])?;
        }
        for StashEntry { id, message } in &after[kept..] {
            let message = if message.is_empty() { why } else { message };
            git.run(&["update-ref", "--create-reflog", "-m", message, STASH, id])?;
        }
    } else if change.stash.is_change() && !is_recovery {
        return Err(conflict("the stash"));
    }
    let folder = repository.open_folder()?;
    for (name, file) in &change.operation {
        let path = Name::new(name);
        let write = || {
            let parent = folder.make_all(&path.parent())?;
            let Some(content) = &file.after else { return parent.remove(path.last()) };
            folder.write(UNFINISHED, content)?;
            folder.rename(UNFINISHED.as_bytes(), &parent, path.last())
        };
        if now.operation.get(name) == file.before.as_ref() {
            write().cannot("write", name)?;
        }
    }
    if !change.operation.is_empty() {
        OPERATION_FOLDERS.iter().for_each(|name| _ = folder.remove_empty(name.as_bytes()));
    }
    Ok(())
}

pub fn conflict(what: impl std::fmt::Display) -> Failure {
    Failure::new(Status::No, Code::Conflict, format_args!("{what} changed during the apply"))
}

/// Writes the new index as `index.lock`, which keeps git from changing the old one meanwhile.
pub fn lock_index(
    repository: &Repository,
    change: &RepositoryChange,
    temporary: &Path,
) -> Result<()> {
    let folder = repository.open_folder()?;
    let stamp =
        || folder.stat("index").map(|stat| stat.map(|it| it.stamp)).cannot("read", "git's index");
    if change.index.iter().flat_map(|(_, it)| &it.after).any(|it| it.is_intent_to_add) {
        // Such an entry names the empty file, which is in no pack of ours.
        repository.git().feed(&["hash-object", "-w", "--no-filters", "--stdin"], b"")?;
    }
    let started = std::time::Instant::now();
    loop {
        let (read, scratch) = (stamp()?, Scratch::beside(temporary, repository)?);
        let index = Index::load(&scratch, &folder)?;
        if let Some(entry) = sift_index(&index, &mut change.clone())?.first() {
            return Err(conflict(entry));
        }
        index.update(&change.index, &repository.null_id())?;
        index.save(&folder, WITNESS)?;
        index.save(&folder, UNFINISHED)?;
        force_all([WITNESS, UNFINISHED].map(|name| repository.folder.path().join(name)))?;
        match renameat_with(&folder, UNFINISHED, &folder, "index.lock", RenameFlags::NOREPLACE) {
            Ok(()) if stamp()? == read => return Ok(()),
            Ok(()) => folder.remove("index.lock").cannot("unlock", "git's index")?,
            Err(Errno::EXIST) => {}
            Err(error) => return Err(error).cannot("lock", "git's index"),
        }
        if started.elapsed() > LOCK_PATIENCE {
            let cause = format_args!("{}/index.lock exists", repository.folder);
            return Err(
                Failure::new(Status::No, Code::Conflict, cause).advising("is git running there?")
            );
        }
        check_stop()?;
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Makes our `index.lock` the index, or removes it. A lock of git's own is left alone.
pub fn unlock_index(repository: &Repository, commits: bool) -> Result<()> {
    let finish = |folder: Dir| {
        let witness = folder.read(WITNESS, u64::from(u32::MAX))?;
        if witness.is_some() && witness == folder.read("index.lock", u64::from(u32::MAX))? {
            if commits {
                folder.rename(b"index.lock", &folder, b"index")?;
                force(&folder)?;
            } else {
                folder.remove("index.lock")?;
            }
        }
        folder.remove(UNFINISHED).and_then(|()| folder.remove(WITNESS))
    };
    finish(repository.open_folder()?).cannot("write", "git's index")
}

/// Removes the locks on the refs of `change` that a killed git of ours has left.
pub fn break_locks(repository: &Repository, change: &RepositoryChange, since: SystemTime) {
    let shared = change.refs.keys().map(|name| &**name).chain([STASH, "packed-refs"]);
    let shared = shared.map(|name| repository.common.path().join(format!("{name}.lock")));
    let others = [
        repository.folder.path().join("HEAD.lock"),
        repository.common.path().join("packed-refs.new"),
    ];
    let locks: BTreeSet<_> = shared.chain(others).collect();
    let made =
        |lock: &Path| lock.metadata().and_then(|it| it.modified()).ok().filter(|&it| it >= since);
    for lock in &locks {
        let Some(time) = made(lock) else { continue };
        let age = time.elapsed().unwrap_or_default();
        std::thread::sleep((LOCK_PATIENCE / 2).saturating_sub(age));
        if made(lock) == Some(time) {
            // If this fails, so does the next step, with git's own words.
            let _ = std::fs::remove_file(lock);
        }
    }
}
