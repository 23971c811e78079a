//! The search after a run in place, for denied paths that did not exist when the mounts were made.
//!
//! The user may have been at work too, so only what the command is known to have made is renamed.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Result, Status};
use hf_copy::{IgnoredFolders, Shape, first_few};
use hf_policy::Policy;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::layout::Tree;
use crate::patterns::{PatternEffect, Patterns};
use crate::search::{Aliases, SearchSink, Thoroughness, search};

/// What is known of the run that is to be searched after.
pub struct Sweep<'a> {
    pub policy: &'a Policy,
    pub patterns: &'a Patterns,
    /// The sandbox, and the links that patterns went through, at the start.
    pub tree: &'a Tree,
    pub old_links: &'a BTreeSet<PathBuf>,
    /// The tops of the real trees that could be written.
    pub writable: &'a [PathBuf],
    pub ignored: Option<&'a IgnoredFolders>,
    /// The names that the command made, without those below one. `None` if it was not watched.
    pub made: Option<BTreeSet<PathBuf>>,
}

struct Findings<'a> {
    sweep: &'a Sweep<'a>,
    appeared: BTreeSet<PathBuf>,
    faults: Vec<String>,
}

impl SearchSink for Findings<'_> {
    /// Each denied path that was there at the start is sealed, so one that was writable is new.
    /// Where a new link leads to it, the link is at fault, and not what it leads to.
    fn matched(&mut self, effect: PatternEffect, path: Option<&Path>, links: &[PathBuf]) -> bool {
        let new_link = links.iter().find(|link| !self.sweep.old_links.contains(*link));
        match new_link.map(|link| &**link).or(path) {
            Some(culprit) if effect == PatternEffect::Seal && self.sweep.was_open(culprit) => {
                self.appeared.insert(culprit.to_owned());
                false
            }
            // A private git folder stands there, and the real one was out of reach.
            Some(path) if self.sweep.tree.entries.get(path).is_some_and(|it| !it.is_real()) => {
                false
            }
            _ => new_link.is_none(),
        }
    }

    fn followed(&mut self, _: &Path) {}

    fn fifo(&mut self, _: &Path) {}

    fn unreadable(&mut self, folder: &Path, error: io::Error) {
        if self.sweep.tree.writes_in_place(folder) {
            self.faults.push(format!("cannot search {}: {error}", folder.display()));
        }
    }

    fn thoroughness(&self, folder: &Path) -> Thoroughness {
        if self.sweep.is_ignored(folder) { Thoroughness::Ignored } else { Thoroughness::Whole }
    }
}

impl Sweep<'_> {
    /// Renames what the command made of what has appeared, and gives a warning about the rest.
    pub fn run(&self) -> Result<Option<String>> {
        if self.writable.is_empty() {
            return Ok(None);
        }
        let mut findings = Findings { sweep: self, appeared: BTreeSet::new(), faults: Vec::new() };
        let cursor = self.patterns.start(&[PatternEffect::Enter, PatternEffect::Seal]);
        search(cursor, self.writable, &Aliases::new(), &mut findings);
        let Findings { mut appeared, mut faults, .. } = findings;
        appeared.retain(|path| !self.is_plain_repository(path));
        let (mut own, others): (BTreeSet<_>, BTreeSet<_>) =
            appeared.into_iter().partition(|path| self.was_made(path));
        // The user may have made a denied folder, and the command something in it.
        own.extend(others.iter().flat_map(|path| self.made_under(path)).cloned());
        own.extend(self.repository_parts());
        let warning = (!others.is_empty()).then(|| {
            let maker = match self.made {
                Some(_) => "the command is not known to have made it",
                None => "who made it cannot be told on this system (--copy keeps it out)",
            };
            let paths = first_few(others.iter().map(|path| path.display()));
            format!(
                "what the policy denies for writing has appeared, and stays, since {maker}: {paths}"
            )
        });
        let mut renamed = Vec::new();
        // The deepest first, while the folders above still have their names.
        for path in own.iter().rev() {
            match set_aside(path) {
                Ok(name) => renamed.push(format!("{} is now {}", path.display(), name.display())),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => faults.push(format!("cannot rename {}: {error}", path.display())),
            }
        }
        renamed.reverse();
        if !faults.is_empty() {
            let cause = "a denied path may have appeared during the run";
            let failure = Failure::new(Status::Unknown, Code::OutcomeUnknown, cause);
            let failure = failure.quoting([faults, renamed].concat().join("; "));
            Err(failure.advising("look there before you run anything in it"))
        } else if !renamed.is_empty() {
            let cause = "what the policy denies for writing appeared during the run";
            let failure =
                Failure::new(Status::Blocked, Code::Denied, cause).quoting(renamed.join("; "));
            Err(failure.advising(warning.unwrap_or_default()))
        } else {
            Ok(warning)
        }
    }

    fn is_ignored(&self, folder: &Path) -> bool {
        self.ignored.is_some_and(|ignored| ignored.has(folder))
    }

    /// A sealed path that is removed from outside loses its mount, and can be made anew.
    fn was_open(&self, path: &Path) -> bool {
        self.tree.writes_in_place(path) || (self.tree.seals(path) && self.was_made(path))
    }

    fn was_made(&self, path: &Path) -> bool {
        self.made.as_ref().is_some_and(|made| path.ancestors().any(|it| made.contains(it)))
    }

    fn made_under<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let later = self.made.iter().flat_map(move |made| made.range(folder.to_owned()..));
        later.take_while(move |path| path.starts_with(folder))
    }

    /// Whether it is a new `.git` that would come out of a copy too.
    fn is_plain_repository(&self, path: &Path) -> bool {
        path.ends_with(".git")
            && !path.is_symlink()
            && hf_copy::may_be_repository(self.policy, path)
            && Shape::of(path) == Shape::Plain
    }

    /// What the command made that lets a folder of any name make git run a program.
    fn repository_parts(&self) -> Vec<PathBuf> {
        let mut parts = Vec::new();
        for path in self.made.iter().flatten().filter(|_| self.policy.guards_git()) {
            let is_real = self.writable.iter().any(|top| path.starts_with(top));
            if !is_real || path.ancestors().skip(1).any(|folder| self.is_ignored(folder)) {
                continue;
            }
            let steers = |folder: &Path| {
                path.strip_prefix(folder).is_ok_and(Shape::depends_on)
                    && Shape::of(folder) == Shape::Steering
            };
            if path.ancestors().skip(1).take(3).any(steers) {
                parts.push(path.clone());
            }
            // Under another name it would still have the shape, so it is its HEAD that is renamed.
            let walk = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
            let folders =
                walk.filter_entry(|it| it.file_type().is_dir() && !self.is_ignored(it.path()));
            let steering = folders.flatten().filter(|it| Shape::of(it.path()) == Shape::Steering);
            parts.extend(steering.map(|folder| folder.path().join("HEAD")));
        }
        parts
    }
}

/// Renames `path` to the first free `NAME.denied-N`, and gives that name.
fn set_aside(path: &Path) -> io::Result<PathBuf> {
    match rename_to_free_name(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            // The command may have taken the write permission from the folder.
            let folder = path.parent().ok_or(error)?;
            let permissions = folder.metadata()?.permissions();
            fs::set_permissions(folder, Permissions::from_mode(permissions.mode() | 0o300))?;
            let renamed = rename_to_free_name(path);
            fs::set_permissions(folder, permissions)?;
            renamed
        }
        renamed => renamed,
    }
}

fn rename_to_free_name(path: &Path) -> io::Result<PathBuf> {
    let mut number = 0_u64;
    loop {
        number += 1;
        let mut name = path.file_name().unwrap_or_default().to_owned();
        name.push(format!(".denied-{number}"));
        match renameat_with(CWD, path, CWD, path.with_file_name(&name), RenameFlags::NOREPLACE) {
            Err(Errno::EXIST) => {}
            renamed => return Ok(renamed.map(|()| name.into())?),
        }
    }
}
