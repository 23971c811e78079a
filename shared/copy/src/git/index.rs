//! Reading and changing an index, always in a [`Scratch`]: in the real git folder, `update-index`
//! would run the user's filters on what a run wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::time::SystemTime;

use hf_base::{Failure, Result};

use super::run::{joined, line, records};
use super::scratch::{Scratch, copy_file};
use crate::changes::{Change, IndexEntry};
use crate::dir::Dir;
use crate::error::Context;
use crate::name::{Name, is_dot_git};

pub const MAX_INDEX: u64 = 1 << 30;
const EMPTY_BLOBS: [&str; 2] = [
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
];
const INTENT_TO_ADD: u32 = 1 << 29;

pub type IndexChanges = Vec<(Name, Change<Vec<IndexEntry>>)>;

/// Whether a file of a git folder is the second half of a split index.
pub fn is_shared_index(name: &Name) -> bool {
    name.bytes().starts_with(b"sharedindex.")
}

/// The index of a scratch folder.
pub struct Index<'a> {
    scratch: &'a Scratch,
    /// Git trusts an entry's size and time only if the index is newer, so this time is kept.
    written: Option<SystemTime>,
}

/// The output of `ls-files -s -t -z`.
pub struct Listing(Vec<u8>);

impl Listing {
    /// Each path, with the fields before it.
    fn rows(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        records(&self.0).filter_map(|record| {
            let tab = record.iter().position(|&byte| byte == b'\t')?;
            Some((&record[tab + 1..], &record[..tab]))
        })
    }

    /// The paths that are merged, and so can be marked.
    pub fn paths(&self) -> impl Iterator<Item = Name> {
        self.rows().filter(|(_, fields)| fields.ends_with(b" 0")).map(|(path, _)| Name::new(path))
    }

    /// Whether an entry may be that of `git add -N`, which is listed as an empty file is.
    fn has_empty_blob(&self) -> bool {
        let is_empty = |field: &[u8]| EMPTY_BLOBS.iter().any(|id| id.as_bytes() == field);
        self.rows().any(|(_, fields)| fields.split(|&byte| byte == b' ').any(is_empty))
    }

    /// The paths whose entries are not the same in `other`.
    fn differing(&self, other: &Listing) -> BTreeSet<Name> {
        let mut paths = BTreeSet::new();
        let untagged = |(path, fields): (_, &[u8])| (Name::new(path), Name::new(&fields[2..]));
        let mut ours = self.rows().map(untagged).peekable();
        let mut theirs = other.rows().map(untagged).peekable();
        loop {
            let lone = match (ours.peek(), theirs.peek()) {
                (None, None) => return paths,
                (one, other) if one == other => ours.next().and(theirs.next()).and(None),
                (Some(one), Some(other)) if one < other => ours.next(),
                (_, Some(_)) => theirs.next(),
                (Some(_), None) => ours.next(),
            };
            paths.extend(lone.map(|(path, _)| path));
        }
    }
}

impl<'a> Index<'a> {
    /// Takes in the index of the git folder `from`, in the place of any earlier one.
    pub fn load(scratch: &'a Scratch, from: &Dir) -> Result<Index<'a>> {
        let to = scratch.dir()?;
        let copy = || {
            let (mut allowance, mut is_split) = (MAX_INDEX, false);
            to.remove("index")?;
            copy_file(from, b"index", &to, &mut allowance)?;
            for (name, _) in from.list()? {
                if is_shared_index(&name) {
                    is_split |= copy_file(from, name.bytes(), &to, &mut allowance)?;
                }
            }
            Ok::<_, std::io::Error>(is_split)
        };
        let is_split = copy().cannot("copy", "git's index")?;
        let written = scratch.path("index").metadata().and_then(|it| it.modified()).ok();
        if is_split {
            scratch.git.run(&["update-index", "--no-split-index"])?;
        }
        Ok(Index { scratch, written })
    }

    /// Makes the index that of a commit.
    pub fn of_commit(scratch: &'a Scratch, commit: &str) -> Result<Index<'a>> {
        scratch.git.run(&["read-tree", commit])?;
        Ok(Index { scratch, written: None })
    }

    /// Writes it as `name` in `to`. An index that never existed stays so.
    pub fn save(&self, to: &Dir, name: &str) -> Result<()> {
        let save = || {
            to.remove(name)?;
            let Some(mut from) = crate::error::if_present(File::open(self.scratch.path("index")))?
            else {
                return Ok(());
            };
            let mut file = to.create(name)?;
            std::io::copy(&mut from, &mut file)?;
            self.written.map_or(Ok(()), |time| file.set_modified(time))
        };
        save().cannot("write", "git's index")
    }

    pub fn list(&self) -> Result<Listing> {
        self.scratch.git.run(&["ls-files", "-s", "-t", "-z"]).map(Listing)
    }

    /// The entries of `paths`, given its own `listing`.
    pub fn entries(
        &self,
        listing: &Listing,
        paths: &BTreeSet<Name>,
    ) -> Result<BTreeMap<Name, Vec<IndexEntry>>> {
        let mut found: BTreeMap<Name, Vec<IndexEntry>> = BTreeMap::new();
        for (path, fields) in listing.rows().filter(|(path, _)| paths.contains(&Name::new(path))) {
            if let [_, mode, id, stage] = line(fields).split(' ').collect::<Vec<_>>()[..] {
                let stage = stage.parse().unwrap_or_default();
                let entry =
                    IndexEntry { mode: mode.into(), id: id.into(), stage, is_intent_to_add: false };
                found.entry(Name::new(path)).or_default().push(entry);
            }
        }
        if found.values().flatten().any(|entry| EMPTY_BLOBS.contains(&&*entry.id)) {
            for path in self.intended()? {
                found
                    .get_mut(&path)
                    .into_iter()
                    .flatten()
                    .for_each(|it| it.is_intent_to_add = true);
            }
        }
        Ok(found)
    }

    /// The paths of `git add -N`, which only `--debug` tells from empty files.
    fn intended(&self) -> Result<Vec<Name>> {
        let output = self.scratch.git.run(&["ls-files", "--debug", "-z"])?;
        let (mut rest, mut paths) = (&output[..], Vec::new());
        while let Some(end) = rest.iter().position(|&byte| byte == 0) {
            let mut lines = rest[end + 1..].splitn(6, |&byte| byte == b'\n');
            let last = line(lines.nth(4).unwrap_or_default());
            let flags = last.rsplit(' ').next().and_then(|hex| u32::from_str_radix(hex, 16).ok());
            if flags.is_some_and(|flags| flags & INTENT_TO_ADD != 0) {
                paths.push(Name::new(&rest[..end]));
            }
            rest = lines.next().unwrap_or_default();
        }
        Ok(paths)
    }

    /// What `later` has otherwise than this one.
    pub fn changes_to(&self, later: &Index) -> Result<IndexChanges> {
        let (old, new) = (self.list()?, later.list()?);
        let mut paths = old.differing(&new);
        if old.has_empty_blob() && new.has_empty_blob() {
            let [old, new] = [self.intended()?, later.intended()?].map(BTreeSet::from_iter);
            paths.extend(old.symmetric_difference(&new).cloned());
        }
        let is_odd = |part: &[u8]| matches!(part, b"" | b"." | b"..") || is_dot_git(part);
        if let Some(path) =
            paths.iter().find(|it| it.bytes().split(|&byte| byte == b'/').any(is_odd))
        {
            return Err(Failure::bad_data("its index has a path that git forbids").quoting(path));
        }
        let (mut old, mut new) = (self.entries(&old, &paths)?, later.entries(&new, &paths)?);
        let change = |path: Name| {
            let [before, after] =
                [&mut old, &mut new].map(|side| side.remove(&path).unwrap_or_default());
            (path, Change { before, after })
        };
        Ok(paths.into_iter().map(change).collect())
    }

    /// The present entries of the paths in `changes`.
    pub fn entries_of(&self, changes: &IndexChanges) -> Result<BTreeMap<Name, Vec<IndexEntry>>> {
        self.entries(&self.list()?, &changes.iter().map(|(path, _)| path.clone()).collect())
    }

    /// Gives each path its `after` entries.
    pub fn update(&self, changes: &IndexChanges, null_id: &str) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let git = &self.scratch.git;
        let listing = self.list()?;
        let skipped = listing.rows().filter(|(_, fields)| fields.starts_with(b"S"));
        let skipped: BTreeSet<&[u8]> = skipped.map(|(path, _)| path).collect();
        let row = |fields: String, path: &Name| [fields.as_bytes(), b"\t", path.bytes()].concat();
        let mut rows: Vec<_> =
            changes.iter().map(|(path, _)| row(format!("0 {null_id}"), path)).collect();
        let (mut intended, mut to_skip) = (Vec::new(), Vec::new());
        for (path, Change { after, .. }) in changes {
            for IndexEntry { mode, id, stage, is_intent_to_add } in after {
                if *is_intent_to_add {
                    let file = self.scratch.dir()?.write(Name::new("work").join(path), b"");
                    let mode = if mode == "100755" { 0o755 } else { 0o644 };
                    file.and_then(|file| crate::dir::set_mode(file, mode)).cannot("write", path)?;
                    intended.push(path);
                } else {
                    rows.push(row(format!("{mode} {id} {stage}"), path));
                }
                if *stage == 0 && skipped.contains(path.bytes()) {
                    to_skip.push(path.clone());
                }
            }
        }
        git.feed(&["update-index", "-z", "--index-info"], joined(rows, 0))?;
        if !intended.is_empty() {
            let add = [
                "--literal-pathspecs",
                "add",
                "-Nf",
                "--pathspec-file-nul",
                "--pathspec-from-file=-",
            ];
            git.feed(&add, joined(intended, 0))?;
        }
        self.skip(to_skip)?;
        // Git passes over a path that it does not like, with status 0.
        let now = self.entries_of(changes)?;
        let count = |path: &Name| now.get(path).map_or(0, Vec::len);
        match changes.iter().find(|(path, change)| count(path) != change.after.len()) {
            Some((path, _)) => {
                Err(Failure::bad_data("git's index does not take a path").quoting(path))
            }
            None => Ok(()),
        }
    }

    /// Marks `paths`, so that git sees no change in them whatever the work tree has.
    pub fn skip(&self, paths: Vec<Name>) -> Result<()> {
        if !paths.is_empty() {
            let mark = ["update-index", "--skip-worktree", "-z", "--stdin"];
            self.scratch.git.feed(&mark, joined(paths, 0))?;
        }
        Ok(())
    }
}
