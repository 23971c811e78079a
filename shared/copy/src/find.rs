//! A slot's changes: found, kept in its copy's folder, and judged.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use hf_base::Result;
use hf_policy::Policy;

use crate::blobs::{Blobs, Hash};
use crate::changes::{Changes, RepositoryChange, State, hash_of};
use crate::dir::{Dir, Kind};
use crate::error::Context;
use crate::judge::{Surroundings, judge};
use crate::manifest::{Class, Entry};
use crate::name::Name;
use crate::record::CopyFolder;
use crate::rules::Rules;
use crate::scan::Scan;
use crate::slot::Slot;

/// The real workspace.
pub struct Around<'a> {
    pub workspace: &'a Path,
    pub root: Dir,
    pub blobs: &'a Blobs,
    pub links: Vec<Name>,
}

impl Surroundings for Around<'_> {
    fn root(&self) -> &Path {
        self.workspace
    }

    fn state(&self, path: &Name) -> Option<State> {
        let folder = self.root.descend(&path.parent()).ok()?;
        let stat = folder.stat(path.last()).ok()??;
        Some(match stat.kind {
            Kind::Folder => State::Folder { mode: stat.mode },
            Kind::Link => State::Link { target: folder.link_target(path.last()).ok()? },
            _ => State::File { mode: stat.mode, hash: Hash::default() },
        })
    }

    fn names_in(&self, folder: &Name) -> Vec<Name> {
        let names = self.root.descend(folder).and_then(|folder| folder.list());
        names.into_iter().flatten().map(|(name, _)| name).collect()
    }

    fn links(&self) -> Vec<Name> {
        self.links.clone()
    }

    fn text(&self, hash: Hash) -> Option<String> {
        const LIMIT: u64 = 1 << 20;
        let mut text = String::new();
        let length = self.blobs.open(hash).ok()?.take(LIMIT).read_to_string(&mut text).ok()?;
        (length < LIMIT as usize).then_some(text)
    }
}

/// Finds and judges the changes in `slot`, and makes them the pending ones of `copy`.
pub fn find_changes(copy: &CopyFolder, slot: &mut Slot, policy: &Policy) -> Result<Changes> {
    let (outputs, blobs) = (slot.base.outputs.clone(), copy.blobs());
    let rules = Rules::new(policy, &outputs);
    let mut changes = slot.read_git(&rules, &blobs)?;
    if !slot.base.is_in_place {
        scan(slot, &rules, &blobs, &mut changes)?;
        let is_link = |entry: &Entry| {
            entry.class == Class::Source && matches!(entry.state, State::Link { .. })
        };
        let links = slot
            .manifest
            .iter()
            .filter(|(_, entry)| is_link(entry))
            .map(|(path, _)| path.clone())
            .collect();
        let around = Around {
            workspace: &slot.workspace,
            root: copy.store.open_workspace()?,
            blobs: &blobs,
            links,
        };
        judge(&mut changes, &rules, &around);
        // A patch needs the old content, and the user may change the workspace's at any time.
        for file in &changes.files {
            let kept =
                hash_of(&file.state.before).map(|hash| blobs.keep(&around.root, &file.path, hash));
            kept.transpose().cannot("keep", &file.path)?;
        }
    }
    keep_verdicts(&mut changes, &copy.pending()?);
    copy.save_pending(&changes)?;
    Ok(changes)
}

fn scan(slot: &mut Slot, rules: &Rules, blobs: &Blobs, changes: &mut Changes) -> Result<()> {
    let mut indexed = BTreeMap::new();
    for repository in changes.repositories.iter().filter(|it| it.denial.is_none()) {
        let located = |(path, change): &(Name, crate::changes::Change<Vec<_>>)| {
            Some((slot.in_workspace(&repository.top, path)?, !change.after.is_empty()))
        };
        indexed.extend(repository.index.iter().filter_map(located));
    }
    let (root, relocation) = (slot.open_root()?, slot.relocation());
    let mut scan = Scan {
        manifest: &mut slot.manifest,
        rules,
        blobs,
        relocation: relocation.as_ref(),
        at_start: &slot.base.ignores,
        at_end: slot.base.ignores.above_workspace(),
        indexed,
        files: Vec::new(),
        left_out: Vec::new(),
        bytes: 0,
    };
    scan.run(&root)?;
    changes.files = scan.files;
    changes.left_out.append(&mut scan.left_out);
    Ok(())
}

/// A change is judged by the policy of the run that made it. A later run in the same copy, with
/// other rules, neither lifts a denial nor adds one.
fn keep_verdicts(changes: &mut Changes, earlier: &Changes) {
    for file in &mut changes.files {
        // Whether a link may arrive depends on the other changes.
        let is_link = matches!(file.state.after, Some(State::Link { .. }));
        if let Some(old) = earlier.file(&file.path).filter(|old| old.state == file.state)
            && (!is_link || old.denial.is_some())
        {
            file.denial.clone_from(&old.denial);
        }
    }
    for new in changes.repositories.iter_mut().filter(|it| it.is_change() && it.denial.is_none()) {
        let is_same =
            |old: &&RepositoryChange| old.top == new.top && old.objects(true) == new.objects(true);
        let old =
            earlier.repositories.iter().filter(|old| !old.objects(true).is_empty()).find(is_same);
        new.denial = old.and_then(|old| old.denial.clone());
    }
}
