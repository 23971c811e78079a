//! What the effects of one request do to each other's paths.
//!
//! Paths are resolved against the disk as it is before the request runs. A move, a removal or a new
//! link can make one of them lead elsewhere, and pipelines, loops and `&` let the parts run in any
//! order. So order is never used: all changes are gathered first, and then each path that one of
//! them could redirect is marked as in doubt, which the judge takes for a path that cannot be known.

mod doubt;
mod landing;
mod paths;

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use crate::arg::{Arg, ArgForm, base_name};
use crate::disk::{self, Disk, TreeEntry};
use crate::effect::{Access, Effect, Touch, When};
use crate::pattern::{self, NamePattern};
use paths::{ALL, Counts, PathSet};

/// How many copies and moves may feed one another.
const MAX_ROUNDS: usize = 8;

/// All that one request creates, removes, moves and links.
#[derive(Default)]
pub struct Changes {
    /// Paths that do not exist yet, and are written.
    created: PathSet,
    /// Entries that go away, with all under them.
    removed: PathSet,
    moved: PathSet,
    /// Where a whole tree arrives.
    trees: PathSet,
    /// Where a link may appear, or a tree that could hold one anywhere.
    links: PathSet,
    /// Where a name appears that steers programs: git's `HEAD`, or one that looks like an option.
    hazardous_names: PathSet,
    /// The directories in which a `HEAD` appears.
    repositories: PathSet,
    removes_unknown: bool,
    places_unknown: bool,
    /// What each copy, move and link writes, with its position in the list.
    landings: Vec<(usize, Touch)>,
    listed_trees: HashMap<String, Option<Rc<[TreeEntry]>>>,
}

impl Changes {
    /// Gathers the changes that `effects` make.
    pub fn of(effects: &[Effect], disk: &mut Disk) -> Self {
        let mut changes = Self::default();
        let mut places = Vec::new();
        for (at, effect) in effects.iter().enumerate() {
            match effect {
                Effect::Touch(touch) if touch.access.writes() && applies(touch, disk) => {
                    let is_known = changes.note_write(at, touch, disk).is_some();
                    changes.removes_unknown |= !is_known && touch.access != Access::Write;
                }
                Effect::Place(place) => places.push((at, place)),
                _ => {}
            }
        }
        // Where one of them lands can depend on any other, so go round until nothing is new.
        for _ in 0..MAX_ROUNDS {
            let before = changes.size();
            changes.landings.clear();
            places.iter().for_each(|(at, place)| changes.add_landing(*at, place, disk));
            if places.len() < 2 || changes.size() == before {
                return changes;
            }
        }
        places.iter().for_each(|(at, place)| changes.land_anywhere(*at, place));
        changes
    }

    fn size(&self) -> usize {
        [&self.created, &self.removed, &self.trees, &self.links, &self.hazardous_names]
            .map(PathSet::size)
            .iter()
            .sum()
    }

    fn note_write(&mut self, at: usize, touch: &Touch, disk: &mut Disk) -> Option<()> {
        let from = touch.start()?;
        for path in values(&touch.path, from, disk)? {
            if touch.access == Access::Write {
                let real = disk.resolve(from, &path)?.path;
                self.create(at, &real, disk);
            } else {
                self.removed.add(&disk.entry_of(from, &path)?, at);
            }
        }
        Some(())
    }

    /// Notes a resolved path that is written, and the directories that would be made on its way.
    fn create(&mut self, at: usize, mut path: &str, disk: &mut Disk) {
        while !path.is_empty() && !disk.exists("/", path) {
            self.created.add(path, at);
            if is_hazardous_name(path) {
                self.add_hazardous_name(at, path);
            }
            path = path.rsplit_once('/').map_or("", |(parent, _)| parent);
        }
    }

    fn add_hazardous_name(&mut self, at: usize, path: &str) {
        self.hazardous_names.add(path, at);
        if !base_name(path).starts_with('-') {
            self.repositories.add(&disk::join(path, ".."), at);
        }
    }

    /// The paths that `glob` could match only once the request has made them. `None` if they cannot
    /// be told.
    fn new_matches(
        &self,
        from: &str,
        glob: &str,
        counts: Counts,
        disk: &mut Disk,
    ) -> Option<Vec<String>> {
        let trimmed = glob.trim_end_matches('/');
        let (folder, last) = trimmed.split_at_checked(trimmed.rfind('/').map_or(0, |at| at + 1))?;
        let name = NamePattern::shell(last)?;
        disk.look_at(self.created.len() / 64)?;
        if pattern::is_glob(folder) {
            let is_quiet = !self.trees.overlaps("/", counts)
                && !self.links.overlaps("/", counts)
                && !self.created.under("/", counts).any(|path| name.matches(base_name(path)));
            return is_quiet.then(Vec::new);
        }
        let folder = pattern::unescape(folder);
        let real = disk.resolve(from, &folder)?.path;
        if self.trees.covers(&real, counts) || self.links.covers(&real, counts) {
            return None;
        }
        let made = self.created.under(&real, counts);
        let matches = made.filter(|rest| !rest.contains('/') && name.matches(rest));
        Some(matches.map(|rest| format!("{folder}{rest}")).collect())
    }

    /// Whether the request could remove or move the resolved `directory`.
    pub fn may_remove(&self, directory: &str) -> bool {
        self.removes_unknown || self.removed.covers(directory, ALL)
    }

    /// Whether an effect outside `own` could give `glob` a match that it does not have now.
    pub fn may_widen(&self, from: &str, glob: &str, own: &Range<usize>, disk: &mut Disk) -> bool {
        self.new_matches(from, glob, &|at| !own.contains(&at), disk)
            .is_none_or(|matches| !matches.is_empty())
    }

    /// Whether the request makes a file whose name looks like an option.
    pub fn makes_option_name(&self) -> bool {
        self.hazardous_names.under("/", ALL).any(|path| base_name(path).starts_with('-'))
    }

    /// Whether the request could make git take `directory`, or one above it, for a bare repository.
    pub fn makes_repository_around(&self, directory: &str) -> bool {
        self.repositories.covers(directory, ALL)
    }
}

/// Whether a glob could turn the name into an option, or git take its folder for a repository.
fn is_hazardous_name(path: &str) -> bool {
    let name = base_name(path);
    name.starts_with('-') || name.eq_ignore_ascii_case("HEAD")
}

/// The paths that a word stands for now, if they can be told.
fn values(word: &Arg, from: &str, disk: &mut Disk) -> Option<Vec<String>> {
    match word.form {
        ArgForm::Literal => Some(vec![word.text.to_string()]),
        ArgForm::Glob => disk.expand(from, &word.text),
        _ => None,
    }
}

/// Whether the condition under which a word is a path holds, or may.
fn applies(touch: &Touch, disk: &mut Disk) -> bool {
    let (Some(from), Some(path)) = (touch.start(), touch.path.literal()) else { return true };
    match touch.when {
        When::Always => true,
        When::Never => false,
        When::ItExists => disk.exists(from, path),
        When::ItsFolderExists => {
            disk.exists(from, path.rfind('/').and_then(|at| path.get(..=at)).unwrap_or("."))
        }
    }
}
