//! The files of one copy, with the record of what they were at the start.
//!
//! ```text
//! SLOT/tree/TOP/...     the top of the repository, of which only the workspace is filled
//!      manifest, base.json
//!      git/KEY/         each repository's index as it was handed in
//!      objects/KEY/     where the real objects are mounted
//! ```

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hf_base::Result;
use hf_policy::Policy;
use serde::{Deserialize, Serialize};

use crate::changes::{Changes, State};
use crate::dir::{Dir, Kind};
use crate::error::{Context, if_present};
use crate::git::repository::{GitState, Repository};
use crate::ignores::Ignores;
use crate::manifest::{self, Class, Entry, Manifest};
use crate::name::Name;
use crate::overlay;
use crate::progress::Progress;
use crate::record::{CopyFolder, load, save};
use crate::relocate::{Relocation, drop_cargo_records};
use crate::rules::{Rules, StoredPolicy};
use crate::survey::{Node, Survey, Way};
use crate::sync::{self, Keep, Sync, Target};

/// Written last, so that it describes only a slot that is whole.
pub const BASE: &str = "base.json";
/// Its name while the tree is no copy's.
pub const SPARE_BASE: &str = "base.spare";

/// Files that people add while a run is under way. One that the policy hides must not show through.
const LIKELY_SECRETS: [&str; 6] =
    [".env", ".env.local", ".env.development", ".env.production", ".env.test", ".envrc"];

/// Where a command finds the copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// Mounted at the workspace's path. With `overlay`, large ignored folders need not be copied.
    OwnPath {
        overlay: bool,
    },
    OtherPath,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub repository: Repository,
    pub state: GitState,
    /// The real objects are shown inside. Otherwise they were copied.
    pub borrows: bool,
    /// The paths in which git is to see no change, from its top.
    pub skipped: Vec<Name>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Base {
    /// The top of the enclosing repository, or else the workspace.
    pub top: Name,
    /// `None` until a command has been given the copy.
    pub placement: Option<Placement>,
    /// The workspace is an overlay's lower layer.
    pub is_layered: bool,
    /// It has git folders only.
    pub is_in_place: bool,
    pub ignores: Ignores,
    pub repositories: Vec<Baseline>,
    /// That of the last run.
    pub policy: StoredPolicy,
    /// The files that runs have written from outside.
    pub outputs: Vec<Name>,
}

pub struct Slot {
    pub folder: PathBuf,
    pub workspace: PathBuf,
    pub temporary: PathBuf,
    pub base: Base,
    pub manifest: Manifest,
    /// One that has just been taken, for the next refresh to use.
    pub surveyed: Option<Survey>,
}

/// How to bring a slot in step with the workspace.
pub struct Refresh<'a> {
    pub tool: &'static str,
    pub policy: &'a Policy,
    pub placement: Option<Placement>,
    pub keep: Keep,
    /// What the run has done to git and is to keep, and the repositories that lose what it did.
    pub git: &'a Changes,
    pub discarded: &'a [Name],
    /// The mounted overlay.
    pub view: Option<&'a Path>,
    /// A sandbox is using it, so nothing more can be shown.
    pub is_live: bool,
}

impl Slot {
    /// One whose files count for nothing.
    pub fn empty(folder: PathBuf, copy: &CopyFolder) -> Slot {
        let (workspace, temporary) = (copy.store.workspace.clone(), copy.temporary());
        Slot {
            folder,
            workspace,
            temporary,
            base: Base::default(),
            manifest: Manifest::new(),
            surveyed: None,
        }
    }

    /// That of `copy`. `None` if it has given up its files, or never got them all.
    pub fn of(copy: &CopyFolder) -> Result<Option<Slot>> {
        copy.slot().map_or(Ok(None), |folder| Slot::load(folder, BASE, copy))
    }

    /// A tree that has waited for reuse. It is only a cache, so one that cannot be read is made anew.
    pub fn reuse(folder: PathBuf, copy: &CopyFolder) -> Result<Slot> {
        let loaded = Slot::load(folder.clone(), SPARE_BASE, copy).ok().flatten();
        let mut slot = loaded.unwrap_or_else(|| Slot::empty(folder, copy));
        slot.dir()?.remove(SPARE_BASE).cannot("write in", slot.folder.display())?;
        slot.base.outputs.clear();
        Ok(slot)
    }

    fn load(folder: PathBuf, name: &str, copy: &CopyFolder) -> Result<Option<Slot>> {
        let Some(base) = load(&folder.join(name))? else { return Ok(None) };
        let manifest = manifest::load(&folder.join("manifest"))
            .cannot("read the manifest in", folder.display())?;
        Ok(Some(Slot { base, manifest, ..Slot::empty(folder, copy) }))
    }

    pub fn save(&self) -> Result<()> {
        manifest::save(&self.manifest, &self.folder.join("manifest"))
            .cannot("write in", self.folder.display())?;
        save(&self.folder.join(BASE), &self.base)
    }

    /// The policy of its last run.
    pub fn policy(&self) -> Result<Policy> {
        self.base.policy.load(&self.workspace)
    }

    pub fn dir(&self) -> Result<Dir> {
        Dir::open_ours(&self.folder).cannot("open", self.folder.display())
    }

    /// Where the real `path`, which lies under the top, is in the slot.
    pub fn inner(&self, path: &Path) -> Name {
        let top = if self.base.top.last().is_empty() { b"top" } else { self.base.top.last() };
        Name::new("tree")
            .join(top)
            .join(Name::of(path.strip_prefix(self.base.top.path()).unwrap_or(path)))
    }

    /// The copy of the workspace.
    pub fn root(&self) -> PathBuf {
        self.inner(&self.workspace).under(&self.folder)
    }

    pub fn open_root(&self) -> Result<Dir> {
        self.dir()?.make_all(&self.inner(&self.workspace)).cannot("open", self.root().display())
    }

    /// Removes what the overlays of earlier runs have left beside the copy.
    pub fn remove_work_folders(&self) -> Result<()> {
        let path = Name::of(&self.inner(&self.workspace).path().with_added_extension("work"));
        let removed = self.dir()?.descend(&path.parent()).and_then(|it| it.remove(path.last()));
        if_present(removed).map(drop).cannot("tidy", self.folder.display())
    }

    /// The folder through which the copy is changed.
    pub fn target(&self, view: Option<&Path>) -> Result<Target> {
        let view = view.filter(|_| self.base.is_layered);
        let view =
            view.map(|path| Dir::open_ours(path).cannot("open", path.display())).transpose()?;
        Ok(Target { upper: self.open_root()?, view, is_merged: self.base.is_layered })
    }

    /// Whether a sandbox that has `placement` can show it as it is.
    pub fn fits(&self, placement: Option<Placement>) -> bool {
        match (self.base.placement, placement) {
            _ if self.base.is_in_place => false,
            (None, _) => true,
            (Some(Placement::OwnPath { .. }), Some(Placement::OwnPath { overlay })) => {
                overlay || !self.base.is_layered
            }
            (made, wanted) => made == wanted,
        }
    }

    pub fn relocation(&self) -> Option<Relocation> {
        let is_moved = self.base.placement == Some(Placement::OtherPath);
        is_moved.then(|| Relocation { workspace: self.workspace.clone(), copy: self.root() })
    }

    /// Gives the warnings.
    pub fn refresh(&mut self, how: &Refresh) -> Result<Vec<String>> {
        let is_reset = matches!(how.keep, Keep::Nothing);
        let is_fresh = is_reset || self.base.placement.is_none();
        if self.base.placement != how.placement {
            // What points at the copy's own path must be written anew.
            let is_pointed = |entry: &Entry| {
                entry.class == Class::Ignored || matches!(entry.state, State::Link { .. })
            };
            self.manifest.retain(|_, entry| !is_reset || !is_pointed(entry));
            self.base.placement = how.placement;
        }
        self.base.policy = StoredPolicy::of(how.policy);
        let outputs = self.base.outputs.clone();
        let rules = Rules::new(how.policy, &outputs);
        let started = SystemTime::now();
        let mut survey = self.survey(&rules, is_fresh)?;
        if is_reset {
            self.move_top(&survey.top)?;
        }
        if self.base.placement == Some(Placement::OtherPath) {
            self.link_surroundings().cannot("write in", self.folder.display())?;
        }
        if is_fresh {
            self.base.is_layered = survey.root.holds_lower();
        }
        if !self.base.is_in_place {
            self.sync_files(how, &mut survey.root, &rules, is_fresh, started)?;
        }
        if !matches!(how.keep, Keep::All) {
            self.base.ignores = std::mem::take(&mut survey.ignores);
        }
        drop(survey.root);
        self.sync_git(how, survey.repositories, is_fresh)?;
        if !self.base.is_in_place {
            sync::await_tick(&self.dir()?).cannot("write in", self.folder.display())?;
        }
        self.save().map(|()| survey.warnings)
    }

    fn survey(&mut self, rules: &Rules, is_fresh: bool) -> Result<Survey> {
        let surveyed = self.surveyed.take();
        let may_layer = self.base.placement == Some(Placement::OwnPath { overlay: true })
            && !self.base.is_in_place
            && is_fresh
            && overlay::takes_marks(&self.folder).is_ok();
        let way = |path: &Name| match self.manifest.get(path).map(|entry| entry.class) {
            _ if self.base.is_in_place || self.base.placement.is_none() => Way::Skip,
            _ if may_layer => Way::LowerUnlessSmall,
            Some(Class::Lower) if !is_fresh => Way::Lower,
            None if !is_fresh && self.base.is_layered && path.parent().is_root() => {
                Way::LowerUnlessSmall
            }
            _ => Way::Copy,
        };
        let take = || Survey::take(&self.workspace, rules, &way, !self.base.is_in_place);
        let mut survey = surveyed.map_or_else(take, Ok)?;
        if self.base.is_in_place {
            self.manifest.clear();
            survey.root.each(&Name::default(), &mut |path, node| {
                let entry = Entry { is_tracked: node.is_tracked, ..Entry::bare(node.class) };
                self.manifest.extend((node.class == Class::Hidden).then(|| (path.clone(), entry)));
            });
        }
        if self.base.placement.is_none() {
            drop_ignored(&mut survey.root);
        }
        Ok(survey)
    }

    /// Empties what lies around the workspace in the tree, and all of it if the top is another.
    fn move_top(&mut self, top: &Path) -> Result<()> {
        let slot = self.dir()?;
        if self.base.top != Name::of(top) {
            self.base.top = Name::of(top);
            self.manifest.retain(|_, _| self.base.is_in_place);
            slot.remove("tree").cannot("empty", self.folder.display())?;
        }
        let clear = || {
            let mut folder = slot.make_folder("tree", 0o700)?;
            for part in self.inner(&self.workspace).parts().skip(1) {
                let is_stray =
                    |(name, kind): &(Name, Kind)| name.bytes() != part || *kind != Kind::Folder;
                folder
                    .list()?
                    .into_iter()
                    .filter(is_stray)
                    .try_for_each(|(name, _)| folder.remove(name))?;
                folder = folder.make_folder(part, 0o755)?;
            }
            slot.remove("git")
        };
        clear().cannot("empty", self.folder.display())
    }

    /// Links in what lies around the workspace in its repository, such as a monorepo's dependencies.
    fn link_surroundings(&self) -> std::io::Result<()> {
        let (slot, top) = (Dir::open_ours(&self.folder)?, self.base.top.path());
        for real in self.workspace.ancestors().skip(1).take_while(|it| it.starts_with(top)) {
            let folder = slot.make_all(&self.inner(real))?;
            for entry in real.read_dir()?.flatten() {
                let (name, path) = (Name::of(entry.file_name().as_ref()), entry.path());
                let is_own = name.bytes() == b".git" || self.workspace.starts_with(&path);
                if !is_own && folder.stat(&name)?.is_none() {
                    folder.make_link(&name, &Name::of(&path))?;
                }
            }
        }
        Ok(())
    }

    fn sync_files(
        &mut self,
        how: &Refresh,
        root: &mut Node,
        rules: &Rules,
        is_fresh: bool,
        started: SystemTime,
    ) -> Result<()> {
        let relocation = self.relocation();
        if relocation.is_some() {
            drop_cargo_records(root, &self.workspace);
        }
        let mut total = 0;
        root.each(&Name::default(), &mut |_, _| total += 1);
        let target = self.target(how.view)?;
        if is_fresh {
            crate::dir::set_mode(&target.upper, root.stat.mode | 0o700)
                .cannot("open", "the copy")?;
        }
        let progress = Progress::new(how.tool, total);
        let (workspace, manifest) = (&*self.workspace, &mut self.manifest);
        Sync {
            workspace,
            manifest,
            keep: &how.keep,
            is_fresh,
            relocation: relocation.as_ref(),
            progress,
            started,
        }
        .run(root, &target)?;
        if let Some(relocation) = &relocation {
            sync::point_links(&mut self.manifest, &target.upper, relocation)
                .cannot("write", "the copy's links")?;
        }
        if target.is_merged && target.view.is_none() {
            for name in LIKELY_SECRETS.map(Name::new).iter().filter(|name| rules.hides(name, false))
            {
                if target.upper.stat(name).cannot("read", name)?.is_none() {
                    overlay::make_whiteout(&target.upper, name.bytes()).cannot("hide", name)?;
                }
            }
        }
        Ok(())
    }
}

fn drop_ignored(node: &mut Node) {
    let children = std::mem::take(&mut node.children).into_iter();
    node.children = children.filter(|child| child.class != Class::Lower).collect();
    node.children.iter_mut().for_each(drop_ignored);
}
