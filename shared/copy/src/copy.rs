//! A copy that a run has open.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hf_base::{Failure, Result};
use hf_policy::Policy;

use crate::changes::{Changes, Reason, RepositoryChange, is_folder};
use crate::deliver::deliver;
use crate::error::{Context, Grace, first_few};
use crate::find::find_changes;
use crate::manifest::{Class, Entry};
use crate::name::Name;
use crate::reconcile::reconcile;
use crate::record::{self, About, CopyFolder, IN_PLACE, MARK, Record};
use crate::report::{Outcome, Report};
use crate::retention;
use crate::rules::within;
use crate::shown::{Shown, shown};
use crate::slot::{Placement, Refresh, Slot};
use crate::store::{Store, make_private, state_folder};
use crate::survey::Survey;
use crate::sync::Keep;

/// The copy that a run needs.
pub struct Request<'a> {
    /// The tool's name, for the progress line.
    pub tool: &'static str,
    pub policy: &'a Policy,
    /// A named copy is made if it is missing, and follows the workspace no further.
    pub name: Option<&'a str>,
    /// The conversation whose kept copy is to be used, if there is one.
    pub resume: Option<&'a str>,
    pub placement: Placement,
    /// The files that the run writes from outside. The copy lacks them.
    pub outputs: &'a [PathBuf],
}

/// What kind of copy [`WorkCopy::start`] is to open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Run,
    /// No command is to be given it yet.
    Later,
    InPlace,
}

pub struct WorkCopy {
    tool: &'static str,
    pub(crate) policy: Policy,
    pub(crate) folder: CopyFolder,
    record: Record,
    pub(crate) slot: Slot,
    root: PathBuf,
    warnings: Vec<String>,
    /// What was set aside as it was opened.
    note: Option<String>,
    /// The changes that the last report told of.
    told: Changes,
    _lock: File,
}

impl WorkCopy {
    /// Makes the copy, or opens the one that is kept.
    pub fn open(request: &Request) -> Result<WorkCopy> {
        WorkCopy::start(request, Purpose::Run, None)
    }

    pub(crate) fn start(
        request: &Request,
        purpose: Purpose,
        surveyed: Option<Survey>,
    ) -> Result<WorkCopy> {
        let workspace = Path::new(request.policy.workspace().root());
        let store = Store::make(workspace)?;
        store.recover()?;
        retention::tidy_if_due(&store);
        let (folder, lock) = claim(&store, request)?;
        let old = folder.record()?;
        if purpose == Purpose::Later && old.is_some() {
            let cause = format_args!("there is a copy named {} already", folder.name);
            return Err(Failure::usage(cause)
                .advising(format_args!("{} removes it", folder.command("drop"))));
        }
        let is_named = old.as_ref().map_or(request.name.is_some(), |old| old.is_named);
        let about = old.as_ref().map(|old| old.about.clone()).unwrap_or_default();
        let record = Record { is_named, time: record::now(), is_open: true, about };
        let kept = Slot::of(&folder)?;
        let is_kept = kept.is_some();
        let mut slot = match kept {
            Some(slot) => slot,
            None if !folder.pending()?.is_empty() => {
                let cause = format_args!(
                    "the copy {} holds changes that were set aside, and no files to work in",
                    folder.name
                );
                return Err(Failure::usage(cause));
            }
            None if purpose == Purpose::InPlace => {
                make_private(&folder.path.join(IN_PLACE))?;
                Slot::empty(folder.path.join(IN_PLACE), &folder)
            }
            None => Slot::reuse(
                folder.slot().map_or_else(|| store.claim_tree(&folder.name), Ok)?,
                &folder,
            )?,
        };
        slot.surveyed = surveyed;
        slot.base.is_in_place |= purpose == Purpose::InPlace;
        let placement = (purpose != Purpose::Later).then_some(request.placement);
        if is_kept && !slot.fits(placement) {
            let cause =
                format_args!("the copy {} was made for another kind of sandbox", folder.name);
            return Err(Failure::usage(cause)
                .advising(format_args!("{} still brings its changes", folder.command("apply"))));
        }
        let mut told = Changes::default();
        if is_kept && old.is_some_and(|old| old.is_open) {
            // Its last run was killed, and what that did is to be judged by its own policy.
            let policy = slot.policy()?;
            find_changes(&folder, &mut slot, &policy)?;
        } else if is_kept {
            told = folder.pending()?;
        }
        if is_kept {
            slot.remove_work_folders()?;
            folder.remove("tmp")?;
        }
        folder.save_record(&record)?;
        let own = [request.outputs, &[state_folder()?]].concat();
        slot.base.outputs.extend(within(workspace, &own));
        slot.base.outputs.sort();
        slot.base.outputs.dedup();
        let mut copy = WorkCopy {
            tool: request.tool,
            policy: request.policy.clone(),
            folder,
            record,
            slot,
            root: PathBuf::new(),
            warnings: Vec::new(),
            note: None,
            told,
            _lock: lock,
        };
        let filled = match is_kept {
            false => copy.sync(placement, Keep::Nothing, &Changes::default(), &[], None, false),
            true if request.name.is_some() => {
                copy.sync(placement, Keep::All, &copy.folder.pending()?, &[], None, false)
            }
            true => copy.take_in(None, false).map(|note| copy.note = note),
        };
        if let Err(failure) = filled {
            if !is_kept {
                let _grace = Grace::if_stopped();
                // The first failure is the one to tell.
                let _ = retention::abandon(&copy.folder);
            }
            return Err(failure);
        }
        copy.root = copy.slot.root();
        Ok(copy)
    }

    pub fn name(&self) -> &str {
        &self.folder.name
    }

    /// The workspace as a command sees it.
    pub fn directory(&self) -> &Path {
        if self.slot.base.placement == Some(Placement::OtherPath) {
            &self.root
        } else {
            &self.slot.workspace
        }
    }

    /// Its files on the disk. Under an overlay this is the upper layer.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What the sandbox must show.
    pub fn shown(&self) -> Vec<Shown> {
        shown(&self.slot)
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The words for the agent, if the copy of a resumed conversation had changes to set aside.
    pub fn take_note(&mut self) -> Option<String> {
        self.note.take()
    }

    /// The files and folders of the workspace that the policy hides.
    pub fn hidden(&self) -> Vec<PathBuf> {
        let query = self.policy.path_query();
        let hidden = self.slot.manifest.iter().filter(|(_, entry)| entry.class == Class::Hidden);
        let hidden = hidden.map(|(path, _)| path.under(&self.slot.workspace));
        hidden.filter(|path| query.hidden(path, false).is_some()).collect()
    }

    /// Changes what `work-copy list` says of it.
    pub fn describe(&mut self, change: impl FnOnce(&mut About)) -> Result<()> {
        change(&mut self.record.about);
        let first_line = |prompt: &String| {
            let line = prompt.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            hf_base::text::excerpt(line.trim(), 200).into_owned()
        };
        self.record.about.prompt = self.record.about.prompt.as_ref().map(first_line);
        self.folder.save_record(&self.record)
    }

    /// Takes in what the user has changed, before a later turn. `view` is the mounted workspace, if
    /// that is an overlay. It gives the words for the agent, if some of its changes were set aside.
    pub fn refresh(&mut self, view: Option<&Path>) -> Result<Option<String>> {
        if self.record.is_named { Ok(None) } else { self.take_in(view, true) }
    }

    /// The changes so far, which stay in the copy.
    pub fn changes(&mut self) -> Result<Report> {
        let _grace = Grace::if_stopped();
        self.told = self.find()?;
        Ok(Report::new(Outcome::Kept, &self.told, &self.folder))
    }

    /// Brings the changes to the workspace, all or none.
    pub fn apply(&mut self) -> Result<Report> {
        let stays = |failure: Failure, folder: &CopyFolder| {
            failure.advising(format_args!("{} tries again", folder.command("apply")))
        };
        self.told = self.find().map_err(|it| stays(it, &self.folder))?;
        let denials = self.told.denials();
        if !denials.is_empty() {
            return Ok(Report::new(Outcome::Denied(denials), &self.told, &self.folder));
        }
        let report =
            deliver(&self.folder, &self.told, None).map_err(|it| stays(it, &self.folder))?;
        if report.outcome == Outcome::Applied && !self.told.is_empty() {
            let _grace = Grace::until_done();
            self.advance()?;
        }
        Ok(report)
    }

    /// For when its processes have gone. It gives a line for stderr if the copy keeps changes that
    /// no report has told of.
    pub fn close(mut self) -> Result<Option<String>> {
        let _grace = Grace::if_stopped();
        let changes = self
            .find()
            .map_err(|it| it.advising(format_args!("the copy {} is kept", self.folder.name)))?;
        self.record.is_open = false;
        self.folder.save_record(&self.record)?;
        if changes.is_empty() && !self.record.is_named {
            retention::release(&self.folder, Some(&self.slot), &changes)?;
        } else {
            self.folder.drop_unused_blobs()?;
        }
        let report = Report::new(Outcome::Kept, &changes, &self.folder);
        let is_told = changes.files == self.told.files
            && report.commits == Report::new(Outcome::Kept, &self.told, &self.folder).commits;
        // What is written after a mark will not come out.
        let is_marked = self.folder.path.join(MARK).exists();
        Ok(report.message().filter(|_| !is_told && !is_marked))
    }

    fn find(&mut self) -> Result<Changes> {
        find_changes(&self.folder, &mut self.slot, &self.policy)
    }

    /// Makes what was applied the new start, so that it is not applied again after an undo.
    fn advance(&mut self) -> Result<()> {
        for file in &self.told.files {
            let is_tracked =
                self.slot.manifest.remove(&file.path).is_some_and(|old| old.is_tracked);
            if let Some(state) = file.state.after.clone() {
                self.slot.manifest.insert(
                    file.path.clone(),
                    Entry { is_tracked, ..Entry::new(Class::Source, state) },
                );
            }
        }
        self.slot.advance_git(&self.told)?;
        self.slot.save()?;
        self.told =
            Changes { left_out: std::mem::take(&mut self.told.left_out), ..Changes::default() };
        self.folder.save_pending(&self.told)
    }

    fn sync(
        &mut self,
        placement: Option<Placement>,
        keep: Keep,
        git: &Changes,
        discarded: &[Name],
        view: Option<&Path>,
        is_live: bool,
    ) -> Result<()> {
        let _turn = self.folder.store.lock_to_read()?;
        let how = Refresh {
            tool: self.tool,
            policy: &self.policy,
            placement,
            keep,
            git,
            discarded,
            view,
            is_live,
        };
        self.warnings = self.slot.refresh(&how)?;
        Ok(())
    }

    fn take_in(&mut self, view: Option<&Path>, is_live: bool) -> Result<Option<String>> {
        let changes = self.find()?;
        let found = {
            let _turn = self.folder.store.lock_to_read()?;
            reconcile(&self.slot.workspace, &changes, false, &self.folder.temporary())?
        };
        let denied =
            changes.files.iter().filter(|it| it.denial.is_some()).map(|it| it.path.clone());
        let refused: BTreeSet<Name> = denied.chain(found.conflicting_files).collect();
        let is_refused = |path: &Name| {
            !refused.is_empty() && path.ancestors().any(|above| refused.contains(&above))
        };
        let holds_refused = |path: &Name| refused.range(path.contents()).next().is_some();
        // A folder that stays in the workspace, for what is ignored in it, is still gone in the copy.
        let is_due = |path: &Name| {
            found.changes.file(path).is_some()
                || self.slot.manifest.contains_key(path)
                    && changes
                        .file(path)
                        .is_some_and(|it| it.state.after.is_none() && is_folder(&it.state.before))
        };
        let kept = changes.files.iter().filter(|it| !is_refused(&it.path) && is_due(&it.path));
        let kept = kept.filter(|it| is_folder(&it.state.after) || !holds_refused(&it.path));
        let left_out =
            changes.left_out.iter().filter(|it| !(it.reason == Reason::Git && it.is_removal));
        let keep = Keep::Some {
            changed: kept.map(|it| it.path.clone()).collect(),
            left_out: left_out.map(|it| it.path.clone()).collect(),
        };
        let is_discarded = |it: &RepositoryChange| {
            it.denial.is_some() || found.conflicting_repositories.contains(&it.top)
        };
        let (discarded, repositories): (Vec<_>, Vec<_>) =
            changes.repositories.iter().cloned().partition(is_discarded);
        let discarded: Vec<Name> = discarded.into_iter().map(|it| it.top).collect();
        let reasons = [
            changes.denials(),
            found
                .conflicts
                .iter()
                .map(|it| format!("{it} (the user has changed it too)"))
                .collect(),
        ]
        .concat();
        let aside = if reasons.is_empty() || self.slot.base.is_in_place {
            None
        } else {
            Some(self.set_aside(&changes)?)
        };
        self.sync(
            self.slot.base.placement,
            keep,
            &Changes { repositories, ..Changes::default() },
            &discarded,
            view,
            is_live,
        )?;
        if aside.is_some() {
            self.folder.save_pending(&Changes::default())?;
        }
        Ok(aside.map(|name| {
            format!(
                "These changes of the earlier turn could not be applied, and are now as the user has them: {}. The user can find them in the copy {name}.",
                first_few(reasons)
            )
        }))
    }

    /// Keeps `changes` as a copy of their own, without files, and gives its name.
    fn set_aside(&self, changes: &Changes) -> Result<String> {
        let aside = CopyFolder::unnamed(&self.folder.store)?;
        let _lock = aside.claim()?;
        self.folder
            .blobs()
            .share(changes.hashes(), &aside.blobs())
            .cannot("write in", aside.path.display())?;
        aside.save_pending(&Changes { left_out: Vec::new(), ..changes.clone() })?;
        let about = About { session: None, cost: None, ..self.record.about.clone() };
        aside.save_record(&Record {
            is_named: false,
            time: record::now(),
            is_open: false,
            about,
        })?;
        Ok(aside.name)
    }
}

/// The folder for a request: the named one, that of the conversation, or a new one.
fn claim(store: &Store, request: &Request) -> Result<(CopyFolder, File)> {
    if let Some(name) = request.name {
        let folder = CopyFolder::new(store, name)?;
        make_private(&folder.path)?;
        return folder.claim().map(|lock| (folder, lock));
    }
    for name in store
        .trees()
        .into_iter()
        .filter_map(|(_, owner)| owner)
        .filter(|_| request.resume.is_some())
    {
        let folder = CopyFolder::new(store, &name)?;
        let is_its =
            |record: Record| !record.is_named && record.about.session.as_deref() == request.resume;
        if folder.record().is_ok_and(|record| record.is_some_and(is_its))
            && let Some(lock) = folder.try_claim(Duration::from_secs(2))?
        {
            return Ok((folder, lock));
        }
    }
    let folder = CopyFolder::unnamed(store)?;
    folder.claim().map(|lock| (folder, lock))
}
