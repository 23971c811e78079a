//! A copy that no run has open: what `work-copy` does with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hf_base::{Failure, Result};

use crate::blobs::state_at;
use crate::changes::{Change, Changes, FileChange, RepositoryChange, State, hash_of, is_folder};
use crate::deliver::{deliver, flip};
use crate::dir::Dir;
use crate::error::{Context, Grace, if_present};
use crate::find::{Around, find_changes};
use crate::git::branch::{self, Uncommitted};
use crate::git::patch::Patch;
use crate::git::read::is_ref_name;
use crate::git::repository::Repository;
use crate::judge::judge;
use crate::left_out;
use crate::name::Name;
use crate::record::{CopyFolder, Delivery, EVENTS, LEFT_OUT, MARK, is_applied, load, save};
use crate::report::{Outcome, Report};
use crate::retention::{self, POLICY};
use crate::rules::{Rules, StoredPolicy};
use crate::slot::Slot;
use crate::store::Store;

pub struct Kept {
    pub(crate) folder: CopyFolder,
}

impl Store {
    pub fn copy(&self, name: &str) -> Result<Option<Kept>> {
        let folder = CopyFolder::new(self, name)?;
        Ok(folder.path.join("record.json").exists().then_some(Kept { folder }))
    }

    /// The copy whose apply is the latest that stands.
    pub fn last_applied(&self) -> Result<Option<Kept>> {
        let copies = self.names().into_iter().filter_map(|name| self.copy(&name).ok()?);
        let latest = |copy: Kept| Some((copy.last_apply()?.file_name()?.to_owned(), copy));
        Ok(copies.filter_map(latest).max_by(|one, other| one.0.cmp(&other.0)).map(|(_, copy)| copy))
    }
}

impl Kept {
    pub fn name(&self) -> &str {
        &self.folder.name
    }

    /// The file that keeps its events.
    pub fn log(&self) -> PathBuf {
        self.folder.path.join(EVENTS)
    }

    fn last_apply(&self) -> Option<PathBuf> {
        self.folder.deliveries().into_iter().rfind(|it| is_applied(it))
    }

    /// Its files and what waits in them. The copy must be ours.
    fn look(&self) -> Result<(Option<Slot>, Changes)> {
        let mut slot = Slot::of(&self.folder)?;
        let changes = match (self.folder.mark()?, &mut slot) {
            (Some(marked), _) => marked,
            (None, Some(slot)) => {
                let policy = slot.policy()?;
                find_changes(&self.folder, slot, &policy)?
            }
            (None, None) => self.folder.pending()?,
        };
        Ok((slot, changes))
    }

    /// What waits in it, or else all that it has applied. While a run has it, that is as of the
    /// last turn.
    pub(crate) fn summary(&self, is_ours: bool) -> Result<Changes> {
        let is_stale = is_ours
            && self.folder.record()?.is_some_and(|it| it.is_open)
            && self.folder.store.workspace.exists();
        let pending = match self.folder.mark()? {
            Some(marked) => marked,
            None if is_stale => self.look()?.1,
            None => self.folder.pending()?,
        };
        if !pending.is_empty() {
            return Ok(pending);
        }
        let mut files: BTreeMap<Name, FileChange> = BTreeMap::new();
        let mut repositories = Vec::new();
        let has_applied = self.last_apply().is_some();
        for path in self.folder.deliveries().iter().filter(|it| is_applied(it) == has_applied) {
            let Some(delivery) = load::<Delivery>(path)? else { continue };
            let changes = delivery.branched.unwrap_or(delivery.changes);
            for file in changes.files {
                let after = file.state.after.clone();
                files.entry(file.path.clone()).or_insert(file).state.after = after;
            }
            repositories.extend(changes.repositories);
        }
        Ok(Changes {
            files: files.into_values().filter(|it| it.state.is_change()).collect(),
            repositories,
            ..pending
        })
    }

    /// `changes` as a patch, and the files whose old content is lost, for which it starts from
    /// what the workspace has now.
    pub(crate) fn patch(&self, mut changes: Changes) -> Result<(Patch, Vec<String>)> {
        let (blobs, mut inexact) = (self.folder.blobs(), Vec::new());
        for file in &mut changes.files {
            let Some(hash) = hash_of(&file.state.before).filter(|&hash| !blobs.has(hash)) else {
                continue;
            };
            let path = Name::of(&self.folder.store.workspace).join(&file.path);
            for change in changes.repositories.iter().filter(|it| path.is_within(&it.top)) {
                let in_head =
                    [b"HEAD:", path.strip(&change.top).unwrap_or_default().bytes()].concat();
                let question =
                    [Path::new("cat-file"), Path::new("blob"), Name::new(in_head).path()]
                        .map(Path::to_owned);
                if let Ok(content) = crate::git::run::Git::at(change.top.path()).run(&question) {
                    blobs.add(&content[..]).cannot("keep", &file.path)?;
                }
            }
            if !blobs.has(hash) {
                let root = self.folder.store.open_workspace()?;
                file.state.before = state_at(&root, &file.path).cannot("read", &file.path)?;
                hash_of(&file.state.before)
                    .map(|it| blobs.keep(&root, &file.path, it))
                    .transpose()
                    .cannot("keep", &file.path)?;
                inexact.push(file.path.to_string());
            }
        }
        Ok((Patch::new(&changes.files, &blobs, &self.folder.temporary())?, inexact))
    }

    /// Its changed files in the form that git's `options` give, and the files for which that is not exact.
    pub fn diff(&self, options: &[&str]) -> Result<(File, Vec<String>)> {
        let lock = self.folder.try_claim(Duration::ZERO)?;
        if lock.is_some() && self.folder.store.workspace.exists() {
            self.look()?;
        }
        let (patch, inexact) = self.patch(self.summary(false)?)?;
        Ok((patch.show(options)?, inexact))
    }

    /// Applies all that is not denied, and the ignored changes at `paths`.
    pub fn apply(&self, paths: &[PathBuf]) -> Result<Report> {
        let _lock = self.folder.claim()?;
        let (slot, mut changes) = self.look()?;
        let undone: Vec<PathBuf> =
            self.folder.deliveries().into_iter().filter(|it| !is_applied(it)).collect();
        if let Some(first) =
            undone.first().filter(|_| slot.is_none() && changes.is_empty() && paths.is_empty())
        {
            return flip(&self.folder, first, false);
        }
        changes.leave_out_denied();
        if !paths.is_empty() {
            self.add_ignored(&mut changes, paths, slot.as_ref())?;
        }
        let report = deliver(&self.folder, &changes, None)?;
        if report.outcome == Outcome::Applied {
            let _grace = Grace::until_done();
            retention::release(&self.folder, slot.as_ref(), &changes)?;
        }
        Ok(report)
    }

    fn add_ignored(
        &self,
        changes: &mut Changes,
        paths: &[PathBuf],
        slot: Option<&Slot>,
    ) -> Result<()> {
        let workspace = &self.folder.store.workspace;
        let located = |path: &PathBuf| {
            let inner = path.strip_prefix(workspace).unwrap_or(path);
            let parts = inner.components().filter(|it| *it != std::path::Component::CurDir);
            let is_plain = parts.clone().all(|it| matches!(it, std::path::Component::Normal(_)));
            is_plain
                .then(|| Name::of(&parts.collect::<PathBuf>()))
                .ok_or_else(|| Failure::usage("it is outside the workspace").at(path.display()))
        };
        let paths: Vec<Name> = paths.iter().map(located).collect::<Result<_>>()?;
        let (source, policy) = match slot {
            Some(slot) => (slot.open_root()?, slot.policy()?),
            None => {
                let kept = if_present(Dir::open_ours(&self.folder.path.join(LEFT_OUT)))
                    .cannot("open", "what was left out")?;
                let gone = || {
                    Failure::usage("the copy keeps no ignored changes")
                        .advising("they are kept for three days")
                };
                let (kept, policy) = kept
                    .zip(load::<StoredPolicy>(&self.folder.path.join(POLICY))?)
                    .ok_or_else(gone)?;
                (kept, policy.load(workspace)?)
            }
        };
        let (rules, blobs) = (Rules::new(&policy, &[]), self.folder.blobs());
        let around = Around {
            workspace,
            root: self.folder.store.open_workspace()?,
            blobs: &blobs,
            links: Vec::new(),
        };
        let extra = left_out::gather(changes, &paths, &source, &around.root, &rules, &blobs)?;
        let own: BTreeSet<Name> = changes.files.iter().map(|it| it.path.clone()).collect();
        changes.files.extend(extra.files.into_iter().filter(|it| !own.contains(&it.path)));
        changes.files.sort_by(|one, other| one.path.cmp(&other.path));
        // They are judged together, since a repository's shape or a link's way can span both.
        judge(changes, &rules, &around);
        changes
            .files
            .iter_mut()
            .filter(|it| own.contains(&it.path))
            .for_each(|it| it.denial = None);
        changes.leave_out_denied();
        Ok(())
    }

    /// Makes the branch `name` of its commits, and one more of what is uncommitted. It gives the
    /// report, and whether the copy is kept for what no branch can hold.
    pub fn branch(&self, name: &str, message: Option<&str>) -> Result<(Report, bool)> {
        let full = format!("refs/heads/{name}");
        if !is_ref_name(&full) || name.starts_with('-') || name == "HEAD" {
            return Err(Failure::usage("git takes no branch of that name").quoting(name));
        }
        let _lock = self.folder.claim()?;
        let (slot, mut changes) = self.look()?;
        let workspace = Name::of(&self.folder.store.workspace);
        let Some(main) =
            changes.repositories.iter().find(|it| workspace.is_within(&it.top)).cloned()
        else {
            let cause = if slot.is_some() {
                "the workspace is no part of a git repository"
            } else {
                "no changes wait in that copy"
            };
            return Err(Failure::usage(cause));
        };
        if let Some(denial) = &main.denial {
            let failure = Failure::new(
                hf_base::Status::Blocked,
                hf_base::Code::Denied,
                "its commits are refused",
            );
            return Err(failure
                .quoting(denial)
                .advising(format_args!("{} brings its files", self.folder.command("apply"))));
        }
        let repository = Repository::open(main.top.path())?;
        if repository.state()?.refs.contains_key(&full) {
            return Err(Failure::check_failed(format_args!("the branch {name} exists"))
                .advising("choose another name"));
        }
        changes.leave_out_denied();
        let is_nested = |path: &Name| {
            changes
                .repositories
                .iter()
                .any(|it| it.top != main.top && workspace.join(path).is_within(&it.top))
        };
        let (nested, own): (Vec<_>, Vec<_>) =
            changes.files.iter().partition(|it| it.path.is_in_git_folder() || is_nested(&it.path));
        let from_top = |path: &Name| workspace.join(path).strip(&main.top).unwrap_or_default();
        let files = own.iter().filter(|it| it.without_folders().is_some());
        let files: Vec<Uncommitted> = files
            .map(|it| Uncommitted { path: from_top(&it.path), state: &it.state.after })
            .collect();
        let prompt = self.folder.record()?.and_then(|it| it.about.prompt);
        let message = message
            .map(String::from)
            .or(prompt)
            .unwrap_or_else(|| format!("Keep the work of the copy {}", self.name()));
        let tip = branch::commit(
            &repository,
            &main,
            &files,
            &message,
            &self.folder.blobs(),
            &self.folder.temporary(),
        )?;
        let tip =
            tip.ok_or_else(|| Failure::check_failed("there is nothing to put on a branch"))?;
        let mut made = main.clone();
        made.clear();
        made.head.before = repository.state()?.head;
        made.head.after = made.head.before.clone();
        made.refs.insert(full, Change { before: None, after: Some(tip) });
        let delivered = deliver(
            &self.folder,
            &Changes { repositories: vec![made], ..Changes::default() },
            Some(changes.clone()),
        )?;
        if delivered.outcome != Outcome::Applied {
            return Ok((delivered, true));
        }
        let is_kept = !nested.is_empty()
            || has_more_than_head(&main)
            || changes.repositories.iter().any(|it| it.top != main.top && it.is_change());
        if !is_kept {
            let _grace = Grace::until_done();
            retention::release(&self.folder, slot.as_ref(), &changes)?;
        }
        Ok((Report::new(Outcome::Applied, &changes, &self.folder), is_kept))
    }

    /// Takes back its latest apply that stands. `None` if there is none.
    pub fn undo(&self) -> Result<Option<Report>> {
        self.last_apply().map(|file| flip(&self.folder, &file, true)).transpose()
    }

    /// Removes it, with its record.
    pub fn remove(&self) -> Result<()> {
        let _lock = self.folder.claim()?;
        retention::remove(&self.folder)
    }

    /// Notes its changes as they are. Until [`Self::roll_back`], they are all that can come out.
    pub fn mark(&self) -> Result<()> {
        let _lock = self.folder.claim()?;
        match self.look()? {
            (Some(_), changes) => save(&self.folder.path.join(MARK), &changes),
            (None, _) => {
                Err(Failure::usage(format_args!("the copy {} has no files any more", self.name())))
            }
        }
    }

    /// Puts its files, refs and index back as they were at the mark. What is ignored stays.
    pub fn roll_back(&self) -> Result<()> {
        let _lock = self.folder.claim()?;
        let unmarked = || Failure::usage(format_args!("the copy {} has no mark", self.name()));
        let (marked, mut slot) =
            self.folder.mark()?.zip(Slot::of(&self.folder)?).ok_or_else(unmarked)?;
        let policy = slot.policy()?;
        // Restoring a `.gitignore` can bring more of what was written to light.
        for _ in 0..8 {
            let now = find_changes(&self.folder, &mut slot, &policy)?;
            if !self.restore_files(&mut slot, &now, &marked)? {
                slot.restore_git(&marked)?;
                slot.save()?;
                self.folder.save_pending(&marked)?;
                return self.folder.remove(MARK);
            }
        }
        Err(Failure::bad_data("the copy keeps changing")
            .advising("is a process still at work in it?"))
    }

    /// False if every file was as at the mark already.
    fn restore_files(&self, slot: &mut Slot, now: &Changes, marked: &Changes) -> Result<bool> {
        let mut wanted: BTreeMap<&Name, Option<State>> =
            now.files.iter().map(|it| (&it.path, it.state.before.clone())).collect();
        wanted.extend(marked.files.iter().map(|it| (&it.path, it.state.after.clone())));
        let (root, workspace, blobs) =
            (slot.open_root()?, self.folder.store.open_workspace()?, self.folder.blobs());
        let mut has_changed = false;
        for (path, mut state) in wanted {
            if now.file(path).is_some_and(|it| it.state.after == state)
                || state_at(&root, path).cannot("read the copy of", path)? == state
            {
                continue;
            }
            if hash_of(&state).is_some_and(|hash| !blobs.has(hash)) {
                // The user has changed it too, so theirs is all that is left of the start.
                state = state_at(&workspace, path)
                    .cannot("read", path)?
                    .filter(|it| matches!(it, State::File { .. }));
                hash_of(&state)
                    .map(|hash| blobs.keep(&workspace, path, hash))
                    .transpose()
                    .cannot("keep", path)?;
                let old = slot.manifest.remove(path);
                slot.manifest.extend(
                    old.zip(state.clone()).map(|(old, state)| {
                        (path.clone(), crate::manifest::Entry { state, ..old })
                    }),
                );
            }
            let restore = || {
                let Some(parent) = if_present(root.descend(&path.parent()))? else { return Ok(()) };
                parent.allow(0o700)?;
                let is_kept = is_folder(&state) && parent.folder(path.last()).is_ok();
                if !is_kept {
                    parent.remove(path.last())?;
                }
                state.iter().try_for_each(|state| blobs.make(state, &parent, path.last()))
            };
            restore().cannot("restore", path)?;
            has_changed |=
                !is_folder(&state) || now.file(path).is_some_and(|it| !is_folder(&it.state.after));
        }
        Ok(has_changed)
    }
}

/// Whether the run made commits, tags or stashes that its last commit does not stand for.
fn has_more_than_head(change: &RepositoryChange) -> bool {
    let mut new = change.refs.values().filter_map(|it| it.after.as_ref());
    new.any(|id| Some(id) != change.tip.as_ref())
        || change.stash.after.iter().any(|it| !change.stash.before.contains(it))
}
