//! A repository of the user's, and what its refs say now.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use serde::{Deserialize, Serialize};

use super::run::{Git, line, records};
use crate::changes::{Head, StashEntry};
use crate::dir::{Dir, Kind};
use crate::error::{Context, if_present};
use crate::name::Name;

pub const STASH: &str = "refs/stash";

/// What an unfinished merge, cherry-pick, revert or rebase leaves in the git folder.
const OPERATION_FILES: [&str; 8] = [
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "MERGE_AUTOSTASH",
    "SQUASH_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
];
pub const OPERATION_FOLDERS: [&str; 3] = ["rebase-merge", "rebase-apply", "sequencer"];
const MAX_OPERATION_FILE: u64 = 64 << 20;

/// All its paths are absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repository {
    pub top: Name,
    /// Holds HEAD and the index.
    pub folder: Name,
    /// Holds the refs and objects, which linked worktrees share.
    pub common: Name,
    pub object_format: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitState {
    pub head: Head,
    /// All but the stash.
    pub refs: BTreeMap<String, String>,
    pub stash: Vec<StashEntry>,
    pub operation: BTreeMap<String, Name>,
}

impl GitState {
    /// The commit that is checked out.
    pub fn tip(&self) -> Option<&String> {
        match &self.head {
            Head::Branch(name) => self.refs.get(name),
            Head::Detached(id) => Some(id),
        }
    }

    /// The objects that it names.
    pub fn tips(&self) -> impl Iterator<Item = &str> {
        let stash = self.stash.iter().map(|entry| &entry.id);
        self.refs.values().chain(self.tip()).chain(stash).map(|id| &**id)
    }
}

impl Repository {
    /// The one whose work tree begins at `top`.
    pub fn open(top: &Path) -> Result<Repository> {
        let questions =
            ["--show-object-format", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = Git::at(top).run(&[&["rev-parse"], &questions[..]].concat())?;
        let lines: Vec<Name> = output.split(|&byte| byte == b'\n').map(Name::new).collect();
        let real = |path: &Name| top.join(path.path()).canonicalize().cannot("find", path);
        match &lines[..] {
            [format, found, folder, common, _] if real(found)? == top => Ok(Repository {
                top: Name::of(top),
                folder: Name::of(&real(folder)?),
                common: Name::of(&real(common)?),
                object_format: format.to_string(),
            }),
            _ => Err(Failure::bad_data(format_args!("git sees no work tree at {}", top.display()))),
        }
    }

    pub fn git(&self) -> Git {
        Git::at(self.top.path())
    }

    pub fn open_folder(&self) -> Result<Dir> {
        Dir::open(self.folder.path()).cannot("open", &self.folder)
    }

    pub fn null_id(&self) -> String {
        "0".repeat(if self.object_format == "sha256" { 64 } else { 40 })
    }

    pub fn is_id(&self, text: &str) -> bool {
        let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        text.len() == self.null_id().len() && text.bytes().all(is_digit)
    }

    /// Its own object folder, and then those that it borrows from.
    pub fn object_folders(&self) -> Vec<PathBuf> {
        let own = self.common.path().join("objects");
        let mut folders = vec![own.canonicalize().unwrap_or(own)];
        let mut next = 0;
        while let Some(folder) = folders.get(next).cloned() {
            let list = std::fs::read_to_string(folder.join("info/alternates")).unwrap_or_default();
            for borrowed in list.lines().filter_map(|path| folder.join(path).canonicalize().ok()) {
                if !folders.contains(&borrowed) {
                    folders.push(borrowed);
                }
            }
            next += 1;
        }
        folders
    }

    pub fn state(&self) -> Result<GitState> {
        let git = self.git();
        let listing = git.run(&["for-each-ref", "--format=%(objectname) %(refname) %(HEAD)"])?;
        let lines =
            listing.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
        let (mut refs, mut branch) = (BTreeMap::new(), None);
        for mut fields in lines.map(|line| line.split(' ').map(String::from)) {
            let (Some(id), Some(name)) = (fields.next(), fields.next()) else { continue };
            if fields.next().is_some_and(|mark| mark == "*") {
                branch = Some(name.clone());
            }
            refs.insert(name, id);
        }
        // A branch with no commit is not listed.
        if branch.is_none() {
            branch = git.ask(&["symbolic-ref", "-q", "HEAD"])?;
        }
        let head = match branch {
            Some(branch) => Head::Branch(branch),
            None => Head::Detached(line(&git.run(&["rev-parse", "--verify", "HEAD"])?)),
        };
        let mut stash = Vec::new();
        if refs.remove(STASH).is_some() {
            let log = ["log", "-g", "-z", "--no-show-signature", "--format=%H %gs", STASH, "--"];
            stash.extend(records(&git.run(&log)?).filter_map(|record| {
                let (id, message) =
                    line(record).split_once(' ').map(|(a, b)| (a.into(), b.into()))?;
                Some(StashEntry { id, message })
            }));
            stash.reverse();
        }
        let operation = read_operation(&self.open_folder()?).cannot("read", &self.folder)?;
        Ok(GitState { head, refs, stash, operation })
    }
}

pub fn read_operation(folder: &Dir) -> io::Result<BTreeMap<String, Name>> {
    let mut names = OPERATION_FILES.map(String::from).to_vec();
    for inner in OPERATION_FOLDERS {
        let Some(opened) = if_present(folder.folder(inner))? else { continue };
        let files = opened.list()?.into_iter().filter(|(_, kind)| *kind == Kind::File);
        names.extend(files.map(|(name, _)| format!("{inner}/{name}")));
    }
    let mut found = BTreeMap::new();
    let mut allowance = MAX_OPERATION_FILE;
    for name in names {
        if let Some(content) = folder.read(&name, allowance)? {
            allowance -= content.len() as u64;
            found.insert(name, Name::new(content));
        }
    }
    Ok(found)
}

/// The paths in an index, in little memory.
#[derive(Default)]
pub struct Tracked {
    listing: Vec<u8>,
    /// The start and end of each, in order.
    spans: Vec<(u32, u32)>,
}

impl Tracked {
    pub fn of(repository: &Repository) -> Result<Tracked> {
        let listing = repository.git().run(&["ls-files", "-z"])?;
        let mut start = 0;
        let spans = records(&listing).map(|path| {
            let span = (start, start + path.len() as u32);
            start = span.1 + 1;
            span
        });
        Ok(Tracked { spans: spans.collect(), listing })
    }

    fn first_from(&self, start: &Name) -> Option<&[u8]> {
        let path = |&(from, to): &(u32, u32)| &self.listing[from as usize..to as usize];
        self.spans.get(self.spans.partition_point(|span| path(span) < start.bytes())).map(path)
    }

    pub fn has(&self, path: &Name) -> bool {
        self.first_from(path) == Some(path.bytes())
    }

    pub fn has_under(&self, folder: &Name) -> bool {
        let start = folder.contents().start;
        self.first_from(&start).is_some_and(|path| path.starts_with(start.bytes()))
    }
}
