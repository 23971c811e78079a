//! The git folders of a [`Slot`].

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hf_base::Result;

use crate::blobs::{Blobs, Hash};
use crate::changes::{Changes, LeftOut, Reason, RepositoryChange, State};
use crate::dir::Dir;
use crate::error::{Context, if_present};
use crate::git::generate::{self, MARKER};
use crate::git::index::{Index, MAX_INDEX, is_shared_index};
use crate::git::read::Reader;
use crate::git::repository::Repository;
use crate::git::restamp::restamp;
use crate::git::run::joined;
use crate::git::scratch::{Scratch, copy_file, copy_objects};
use crate::git::settings::Settings;
use crate::git::write::advance;
use crate::manifest::Class;
use crate::name::Name;
use crate::overlay;
use crate::rules::Rules;
use crate::slot::{Baseline, Placement, Refresh, Slot};
use crate::sync::Keep;

fn key(path: &Path) -> String {
    String::from(Hash::of(Name::of(path).bytes()))[..12].to_owned()
}

impl Slot {
    /// The generated git folder of `repository`, from the slot.
    pub fn git_folder(&self, repository: &Repository) -> Name {
        self.inner(repository.top.path()).join(".git")
    }

    /// Our own files about `repository`, from the slot.
    pub fn notes(repository: &Repository) -> Name {
        Name::new("git").join(key(repository.top.path()))
    }

    /// Where the real object folder `real` is, as seen inside.
    pub fn objects_inside(&self, real: &Path) -> PathBuf {
        match self.base.placement {
            Some(Placement::OtherPath) => real.to_owned(),
            _ => self.folder.join("objects").join(key(real)),
        }
    }

    /// The path from the workspace of what is `path` from the top of `repository`.
    pub fn in_workspace(&self, repository: &Name, path: &Name) -> Option<Name> {
        repository.join(path).strip(&Name::of(&self.workspace))
    }

    fn open_notes(&self, repository: &Repository) -> Result<Dir> {
        self.dir()?.make_all(&Slot::notes(repository)).cannot("write in", self.folder.display())
    }

    /// The generated folder, unless the run has removed or replaced it.
    fn open_git(&self, repository: &Repository) -> Result<Option<Dir>> {
        let folder = if_present(self.dir()?.descend(&self.git_folder(repository)));
        let folder = folder.cannot("open", "the copy's git folder")?;
        Ok(folder.filter(|folder| folder.stat(MARKER).is_ok_and(|marker| marker.is_some())))
    }

    /// The folder that holds it, for making changes in.
    fn open_top(&self, repository: &Repository, view: Option<&Path>) -> Result<Option<Dir>> {
        let folder = match self.in_workspace(&repository.top, &Name::default()) {
            Some(path) if !self.base.is_in_place => self.target(view)?.writer().descend(&path),
            _ => self.dir()?.make_all(&self.inner(repository.top.path())),
        };
        if_present(folder).cannot("open the copy of", &repository.top)
    }

    /// The entries of the manifest that `select`s, from the top of `repository`.
    fn paths_in(
        &self,
        repository: &Repository,
        select: impl Fn(&Name, &crate::manifest::Entry) -> bool,
    ) -> Vec<Name> {
        let selected = self.manifest.iter().filter(|(path, entry)| select(path, entry));
        selected
            .filter_map(|(path, _)| Name::of(&self.workspace).join(path).strip(&repository.top))
            .collect()
    }

    /// The tracked files that the copy lacks, or has otherwise than git expects.
    fn skipped(&self, repository: &Repository) -> Vec<Name> {
        let relocation = self.relocation();
        self.paths_in(repository, |path, entry| {
            let is_moved =
                |target| relocation.as_ref().is_some_and(|it| it.link(path, target).is_some());
            entry.is_tracked
                && (entry.class == Class::Hidden
                    || matches!(&entry.state, State::Link { target } if is_moved(target)))
        })
    }

    pub fn sync_git(
        &mut self,
        how: &Refresh,
        found: Vec<(Repository, Settings)>,
        is_fresh: bool,
    ) -> Result<()> {
        let mut old = std::mem::take(&mut self.base.repositories);
        if matches!(how.keep, Keep::Nothing) {
            old.clear();
        }
        let shown: BTreeSet<Name> =
            old.iter().filter(|it| it.borrows).map(|it| it.repository.common.clone()).collect();
        for (repository, settings) in
            found.into_iter().filter(|(it, _)| it.top.is_within(&self.base.top))
        {
            let known = old
                .iter()
                .position(|it| it.repository.top == repository.top)
                .map(|index| old.swap_remove(index));
            let pending = how.git.repositories.iter().find(|it| it.top == repository.top);
            let is_new = known.is_none();
            let is_frozen = matches!(how.keep, Keep::All);
            let is_intact = known.is_some() && self.open_git(&repository)?.is_some();
            let skipped = self.skipped(&repository);
            let mut baseline = match known {
                Some(known) if is_frozen && !is_intact => {
                    self.base.repositories.push(known);
                    continue;
                }
                Some(known) if is_intact => known,
                _ if is_frozen || (how.is_live && self.base.is_in_place && is_new) => continue,
                _ => {
                    let borrows = !how.is_live || shown.contains(&repository.common);
                    Baseline {
                        state: repository.state()?,
                        repository,
                        borrows,
                        skipped: Vec::new(),
                    }
                }
            };
            let Some(top) = self.open_top(&baseline.repository, how.view)? else { continue };
            if !is_intact {
                top.remove(".git").cannot("empty", "the copy's git folder")?;
            }
            let folder = top.make_folder(".git", 0o755).cannot("make", "the copy's git folder")?;
            if is_fresh || !is_intact {
                self.furnish(&folder, &baseline, &settings, how.view.is_none())?;
            }
            let is_stale = !is_intact
                || skipped != baseline.skipped
                || how.discarded.contains(&baseline.repository.top);
            baseline.skipped = skipped;
            let source = if is_frozen {
                self.open_notes(&baseline.repository)?
            } else {
                baseline.repository.open_folder()?
            };
            let state = if is_frozen || !is_intact {
                baseline.state.clone()
            } else {
                baseline.repository.state()?
            };
            if is_stale
                || state != baseline.state
                || (!is_frozen && self.has_other_index(&baseline.repository)?)
            {
                baseline.state = state;
                let is_plain = pending.is_none() && !is_frozen;
                if !(is_plain && self.hand_in_unchanged(&folder, &baseline, &source)?) {
                    let scratch = Scratch::beside(&self.temporary, &baseline.repository)?;
                    self.hand_in(&folder, &baseline, &Index::load(&scratch, &source)?, pending)?;
                }
            }
            self.base.repositories.push(baseline);
        }
        if matches!(how.keep, Keep::All) {
            self.base.repositories.append(&mut old);
        }
        Ok(())
    }

    fn has_other_index(&self, repository: &Repository) -> Result<bool> {
        let [old, new] = [(); 2].map(|()| Scratch::beside(&self.temporary, repository));
        let (old, new) = (old?, new?);
        let old = Index::load(&old, &self.open_notes(repository)?)?;
        Ok(!old.changes_to(&Index::load(&new, &repository.open_folder()?)?)?.is_empty())
    }

    /// Gives a git folder its settings, its hooks and the way to the objects.
    fn furnish(
        &self,
        folder: &Dir,
        baseline: &Baseline,
        settings: &Settings,
        is_unmounted: bool,
    ) -> Result<()> {
        let repository = &baseline.repository;
        let prefix = Name::of(&self.workspace).strip(&repository.top).unwrap_or_default();
        let excluded = self.paths_in(repository, |_, entry| {
            entry.class == Class::ReadOnly
                || (entry.class == Class::Hidden && self.base.is_in_place)
        });
        generate::write_settings(folder, repository, settings, &prefix, &excluded)?;
        let notes = self.open_notes(repository)?;
        copy_file(folder, b"config", &notes, &mut { u64::MAX }).cannot("copy", "git's settings")?;
        let link = || {
            if self.base.is_layered && is_unmounted {
                overlay::set_opaque(folder, true)?;
            }
            if !baseline.borrows {
                return copy_objects(
                    &Dir::open(repository.common.path())?,
                    folder,
                    &[".pack", ".idx"],
                );
            }
            let inside: Vec<PathBuf> =
                repository.object_folders().iter().map(|it| self.objects_inside(it)).collect();
            inside
                .iter()
                .filter(|it| it.starts_with(&self.folder))
                .try_for_each(std::fs::create_dir_all)?;
            folder.write(
                "objects/info/alternates",
                joined(inside.iter().map(|it| Name::of(it)), b'\n'),
            )?;
            let own = Name::of(&self.git_folder(repository).under(&self.folder));
            notes.write("pointer", [b"gitdir: ", own.bytes(), b"\n"].concat()).map(drop)
        };
        link().cannot("write", "the copy's git folder")
    }

    /// As [`Self::hand_in`], without a scratch folder. False if the index of `source` needs a change.
    fn hand_in_unchanged(&self, folder: &Dir, baseline: &Baseline, source: &Dir) -> Result<bool> {
        let repository = &baseline.repository;
        let names = source.list().cannot("list", &repository.folder)?;
        let is_split = names.iter().any(|(name, _)| is_shared_index(name));
        if is_split
            || !baseline.skipped.is_empty()
            || !repository.top.path().starts_with(&self.workspace)
        {
            return Ok(false);
        }
        let notes = self.open_notes(repository)?;
        let copy = |from: &Dir, to: &Dir| {
            let copied =
                to.remove("index").and_then(|()| copy_file(from, b"index", to, &mut { MAX_INDEX }));
            copied.cannot("copy", "git's index")
        };
        copy(source, &notes)?;
        self.restamp(&notes, repository)?;
        copy(&notes, folder)?;
        generate::write_state(folder, &baseline.state).map(|()| true)
    }

    fn restamp(&self, folder: &Dir, repository: &Repository) -> Result<()> {
        if self.base.is_in_place {
            return Ok(());
        }
        restamp(folder, &repository.object_format, &self.manifest).cannot("write", "git's index")
    }

    /// Makes `index` the baseline's, and writes both into `folder`, with `pending` on top.
    fn hand_in(
        &self,
        folder: &Dir,
        baseline: &Baseline,
        index: &Index,
        pending: Option<&RepositoryChange>,
    ) -> Result<()> {
        let Baseline { repository, skipped, .. } = baseline;
        let prefix = Name::of(&self.workspace).strip(&repository.top).unwrap_or_default();
        if !skipped.is_empty() || !prefix.is_root() {
            let skipped: BTreeSet<&Name> = skipped.iter().collect();
            let is_skipped = |path: &Name| {
                !path.is_within(&prefix) || path.ancestors().any(|it| skipped.contains(&it))
            };
            index.skip(index.list()?.paths().filter(is_skipped).collect())?;
        }
        let notes = self.open_notes(repository)?;
        index.save(&notes, "index")?;
        self.restamp(&notes, repository)?;
        let mut state = baseline.state.clone();
        if let Some(pending) = pending {
            advance(&mut state, pending);
            index.update(&pending.index, &repository.null_id())?;
        }
        index.save(folder, "index")?;
        self.restamp(folder, repository)?;
        generate::write_state(folder, &state)
    }

    /// Puts the git folders back to the baseline, with `changes` on top.
    pub fn restore_git(&self, changes: &Changes) -> Result<()> {
        for baseline in &self.base.repositories {
            let repository = &baseline.repository;
            let Some(top) = self.open_top(repository, None)? else { continue };
            let Some(folder) = self.open_git(repository)?.and(top.folder(".git").ok()) else {
                continue;
            };
            let scratch = Scratch::beside(&self.temporary, repository)?;
            let index = Index::load(&scratch, &self.open_notes(repository)?)?;
            self.hand_in(
                &folder,
                baseline,
                &index,
                changes.repositories.iter().find(|it| it.top == repository.top),
            )?;
        }
        Ok(())
    }

    /// Makes the first repository's git folder that of a fresh checkout of `commit`.
    pub fn check_out_git(&mut self, commit: &str) -> Result<()> {
        let baseline = &mut self.base.repositories[0];
        if baseline.state.tip().is_none_or(|tip| tip != commit) {
            baseline.state.head = crate::changes::Head::Detached(commit.to_owned());
        }
        baseline.state.operation.clear();
        self.base.repositories[0].skipped = self.skipped(&self.base.repositories[0].repository);
        let baseline = &self.base.repositories[0];
        let scratch = Scratch::beside(&self.temporary, &baseline.repository)?;
        let index = Index::load(&scratch, &baseline.repository.open_folder()?)?;
        // This keeps the sizes and times of the files that are as the commit has them.
        scratch.git.run(&["read-tree", "--reset", "-i", commit])?;
        let folder = self.dir()?.descend(&self.git_folder(&baseline.repository));
        self.hand_in(&folder.cannot("open", "the copy's git folder")?, baseline, &index, None)
    }

    /// What the run did in each repository.
    pub fn read_git(&self, rules: &Rules, blobs: &Blobs) -> Result<Changes> {
        let mut changes = Changes::default();
        for Baseline { repository, state, .. } in &self.base.repositories {
            let refusal = |path: &Name| match self.in_workspace(&repository.top, path) {
                None => Some("it is outside the workspace".to_owned()),
                Some(path) if rules.is_own_output(&path) => None,
                Some(path) if rules.hides(&path, false) => Some("it is hidden".to_owned()),
                Some(path) => rules.refusal(&path).map(|it| it.to_string()),
            };
            let (base_folder, temporary) = (&self.open_notes(repository)?, &*self.temporary);
            let reader = Reader {
                repository,
                base: state,
                base_folder,
                blobs,
                temporary,
                refusal: &refusal,
            };
            let dot_git = Name::new(".git");
            let place = self.in_workspace(&repository.top, &dot_git).unwrap_or(dot_git);
            let mut leave_out =
                |path: Name| changes.left_out.push(LeftOut::new(path, Reason::Git, true));
            let Some(folder) = self.open_git(repository)? else {
                leave_out(place);
                changes.repositories.push(reader.no_change());
                continue;
            };
            let settings = |folder: &Dir| folder.read("config", 16 << 20).ok().flatten();
            if settings(&folder) != settings(base_folder) {
                leave_out(place.join("config"));
            }
            let (mut change, refs) = reader.read(&folder)?;
            refs.iter().for_each(|name| leave_out(place.join(name)));
            if change.is_change() && !rules.may_change_git() {
                leave_out(place.join("refs"));
                change = reader.no_change();
            }
            changes.repositories.push(change);
        }
        Ok(changes)
    }

    /// Makes what was applied part of the baseline.
    pub fn advance_git(&mut self, applied: &Changes) -> Result<()> {
        for change in applied.repositories.iter().filter(|it| it.is_change()) {
            let Some(position) =
                self.base.repositories.iter().position(|it| it.repository.top == change.top)
            else {
                continue;
            };
            advance(&mut self.base.repositories[position].state, change);
            let repository = &self.base.repositories[position].repository;
            let (scratch, notes) =
                (Scratch::beside(&self.temporary, repository)?, self.open_notes(repository)?);
            let index = Index::load(&scratch, &notes)?;
            index.update(&change.index, &repository.null_id())?;
            index.save(&notes, "index")?;
        }
        Ok(())
    }
}
