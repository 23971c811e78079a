//! Finding the files that a run changed, by a walk of its copy. What may come out is kept in
//! [`Blobs`] as it is read, so a process that is still running cannot change it afterwards.

use std::collections::BTreeMap;
use std::io::Read;

use hf_base::{Code, Failure, Result, Status};

use crate::blobs::Blobs;
use crate::changes::{Change, FileChange, LeftOut, Reason, State};
use crate::dir::{Dir, Kind, MAX_DEPTH, Stat};
use crate::error::{Context, check_stop, if_present};
use crate::ignores::{self, Ignores, is_dependency_folder};
use crate::manifest::{Class, Entry, Manifest, see_tree};
use crate::name::Name;
use crate::overlay;
use crate::relocate::Relocation;
use crate::rules::Rules;
use crate::survey::{MAX_BYTES, MAX_FILES};

/// The longest path that programs can open, less room for the workspace's own.
const MAX_PATH: usize = 3072;

pub struct Scan<'a> {
    pub manifest: &'a mut Manifest,
    pub rules: &'a Rules<'a>,
    pub blobs: &'a Blobs,
    pub relocation: Option<&'a Relocation>,
    pub at_start: &'a Ignores,
    pub at_end: Ignores,
    /// The paths that the run put into git's index, or took out of it.
    pub indexed: BTreeMap<Name, bool>,
    pub files: Vec<FileChange>,
    pub left_out: Vec<LeftOut>,
    pub bytes: u64,
}

/// The ignored folder that a walk is in.
#[derive(Clone)]
struct Ignored {
    root: Name,
    /// It is a dependency folder, from which not even `git add -f` brings anything out.
    is_dependency: bool,
}

impl Scan<'_> {
    pub fn run(&mut self, root: &Dir) -> Result<()> {
        self.manifest.values_mut().for_each(|entry| entry.is_seen = false);
        self.folder(root, &Name::default(), None)?;
        let mut last_ignored = None::<&Name>;
        for (path, entry) in self.manifest.iter().filter(|(_, entry)| !entry.is_seen) {
            if entry.class == Class::Source {
                let state = Change { before: Some(entry.state.clone()), after: None };
                self.files.push(FileChange { path: path.clone(), state, denial: None });
            } else if entry.class == Class::Ignored
                && !last_ignored.is_some_and(|it| path.is_within(it))
            {
                let is_ignored =
                    |it: &Name| self.manifest.get(it).is_some_and(|it| it.class == Class::Ignored);
                let listed_as = path.ancestors().take_while(is_ignored).last().unwrap_or_default();
                self.left_out.push(LeftOut {
                    listed_as,
                    ..LeftOut::new(path.clone(), Reason::Ignored, true)
                });
                last_ignored = Some(path);
            }
        }
        self.files.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Ok(())
    }

    fn leave_out(&mut self, path: &Name, reason: Reason, stat: &Stat, ignored: Option<&Ignored>) {
        see_tree(self.manifest, path);
        let listed_as = ignored.map_or(path, |it| &it.root).clone();
        self.left_out.push(LeftOut {
            listed_as,
            ..LeftOut::new(path.clone(), reason, stat.kind == Kind::Whiteout)
        });
    }

    fn folder(&mut self, folder: &Dir, path: &Name, mut ignored: Option<Ignored>) -> Result<()> {
        let names = folder.list().cannot("list the copy of", path)?;
        let has = |name: &str| names.iter().any(|(listed, _)| listed.bytes() == name.as_bytes());
        if has(".git") {
            let was_repository =
                self.manifest.get(&path.join(".git")).is_some_and(|it| it.class == Class::Git);
            ignored = ignored.filter(|_| !was_repository);
            self.at_end.add(path, b"", true);
        }
        if has(".gitignore") && ignored.is_none() {
            let lines = folder
                .read(".gitignore", ignores::MAX_FILE)
                .cannot("read", path.join(".gitignore"))?;
            self.at_end.add(path, &lines.unwrap_or_default(), false);
        }
        for (name, _) in names {
            check_stop()?;
            let path = path.join(&name);
            if let Some(stat) = folder.stat(&name).cannot("read the copy of", &path)? {
                self.entry(folder, &path, &stat, ignored.as_ref())?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, parent: &Dir, path: &Name, ignored: Option<Ignored>) -> Result<()> {
        let folder = if_present(parent.folder(path.last())).cannot("open the copy of", path)?;
        folder.map_or(Ok(()), |folder| self.folder(&folder, path, ignored))
    }

    fn entry(
        &mut self,
        parent: &Dir,
        path: &Name,
        stat: &Stat,
        ignored: Option<&Ignored>,
    ) -> Result<()> {
        let is_folder = stat.kind == Kind::Folder;
        let entry = self.manifest.get_mut(path).map(|entry| {
            entry.is_seen = stat.kind != Kind::Whiteout;
            entry.clone()
        });
        let Some(entry) = entry else {
            return if stat.kind == Kind::Whiteout {
                Ok(())
            } else {
                self.source(parent, path, stat, None, ignored)
            };
        };
        let was_folder = matches!(entry.state, State::Folder { .. });
        let within =
            || ignored.cloned().unwrap_or(Ignored { root: path.clone(), is_dependency: true });
        let is_merged = || parent.folder(path.last()).is_ok_and(|it| !overlay::is_opaque(&it));
        match entry.class {
            Class::Git | Class::ReadOnly => {}
            Class::Hidden | Class::Source if stat.kind == Kind::Whiteout => {}
            Class::Hidden => self.leave_out(path, Reason::Hidden, stat, None),
            Class::Source | Class::Ignored if !was_folder && stat.stamp == entry.copy => {}
            Class::Source => self.source(parent, path, stat, Some(entry), ignored)?,
            Class::Ignored | Class::Lower
                if is_folder && was_folder && (entry.class == Class::Ignored || is_merged()) =>
            {
                let is_dependency =
                    ignored.is_some_and(|it| it.is_dependency) || is_dependency_folder(path.last());
                self.enter(parent, path, Some(Ignored { is_dependency, ..within() }))?;
            }
            Class::Ignored | Class::Lower => {
                self.leave_out(path, Reason::Ignored, stat, Some(&within()))
            }
        }
        Ok(())
    }

    /// A path that is new, or was no ignored one at the start.
    fn source(
        &mut self,
        parent: &Dir,
        path: &Name,
        stat: &Stat,
        old: Option<Entry>,
        above: Option<&Ignored>,
    ) -> Result<()> {
        let is_folder = stat.kind == Kind::Folder;
        let ignored = self.ignored(path, stat, old.is_some(), above);
        if let Some(ignored) =
            ignored.as_ref().filter(|it| !self.is_brought_out(path, is_folder, old.as_ref(), it))
        {
            self.leave_out(path, Reason::Ignored, stat, Some(ignored));
            return Ok(());
        }
        let is_odd = stat.kind == Kind::Special
            || path.parts().count() >= MAX_DEPTH
            || path.bytes().len() > MAX_PATH;
        if is_odd || self.rules.hides(path, is_folder) {
            self.leave_out(path, if is_odd { Reason::Special } else { Reason::Hidden }, stat, None);
            return Ok(());
        }
        let before = old.map(|entry| entry.state);
        let after = match (stat.kind, &before) {
            // The copy of a folder is always open to its owner.
            (Kind::Folder, Some(State::Folder { mode })) if stat.mode == mode | 0o700 => {
                before.clone()
            }
            // What its owner cannot read could not be compared for an undo.
            (Kind::Folder, _) => Some(State::Folder { mode: stat.mode | 0o500 }),
            _ => self.keep(parent, path, stat, before.as_ref())?,
        };
        let count = self.files.len();
        if is_folder {
            self.enter(parent, path, ignored.clone())?;
        }
        let is_unneeded =
            ignored.is_some() && is_folder && before.is_none() && self.files.len() == count;
        let state = Change { before, after };
        if state.is_change() && !is_unneeded {
            self.files.push(FileChange { path: path.clone(), state, denial: None });
        }
        Ok(())
    }

    fn ignored(
        &self,
        path: &Name,
        stat: &Stat,
        was_source: bool,
        above: Option<&Ignored>,
    ) -> Option<Ignored> {
        let is_dependency =
            !was_source && stat.kind != Kind::File && is_dependency_folder(path.last());
        if let Some(above) = above {
            return Some(Ignored {
                is_dependency: above.is_dependency || is_dependency,
                ..above.clone()
            });
        }
        let matches = |rules: &Ignores| rules.matches(path, stat.kind == Kind::Folder);
        let is_ignored = !path.is_in_git_folder()
            && (is_dependency || matches(self.at_start) || matches(&self.at_end));
        is_ignored.then(|| Ignored { root: path.clone(), is_dependency })
    }

    /// Whether git tracks it despite its rules, or the policy names it. For a folder: anything in it.
    fn is_brought_out(
        &self,
        path: &Name,
        is_folder: bool,
        old: Option<&Entry>,
        ignored: &Ignored,
    ) -> bool {
        let was_tracked = old.is_some_and(|entry| entry.is_tracked);
        if is_folder {
            let is_indexed = self.indexed.range(path.contents()).any(|(_, &is_in)| is_in);
            was_tracked
                || (is_indexed && !ignored.is_dependency)
                || self.rules.names_under(&ignored.root, path)
        } else {
            self.indexed
                .get(path)
                .map_or(was_tracked, |&is_in| is_in && (was_tracked || !ignored.is_dependency))
                || self.rules.names(&ignored.root, path)
        }
    }

    /// Reads a file or a link out of the copy. `None` if it has gone meanwhile.
    fn keep(
        &mut self,
        parent: &Dir,
        path: &Name,
        stat: &Stat,
        before: Option<&State>,
    ) -> Result<Option<State>> {
        self.bytes = self.bytes.saturating_add(stat.size);
        if self.bytes > MAX_BYTES || self.files.len() as u64 > MAX_FILES {
            let cause = format_args!(
                "the run changed more than {MAX_FILES} files or {} GiB",
                MAX_BYTES >> 30
            );
            return Err(Failure::new(Status::BadData, Code::TooLarge, cause).at(path));
        }
        let link = |target: Name| match (self.relocation, before) {
            (Some(moved), Some(State::Link { target: old }))
                if moved.link(path, old).as_ref() == Some(&target) =>
            {
                old.clone()
            }
            (Some(moved), _) => moved.link_back(target),
            (None, _) => target,
        };
        let state = match stat.kind {
            Kind::Link => {
                parent.link_target(path.last()).map(|target| State::Link { target: link(target) })
            }
            _ => (parent.file(path.last()).and_then(|file| self.blobs.add(file.take(stat.size))))
                .map(|hash| State::File { mode: stat.mode | 0o400, hash }),
        };
        if_present(state).cannot("keep the copy of", path)
    }
}
