//! The search after a run, for denied paths that did not exist when the mounts were made.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Result, Status};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::layout::{Access, Tree};
use crate::patterns::{PatternEffect, Patterns};
use crate::search::{Aliases, SearchSink, search};

struct Sweep<'a> {
    tree: &'a Tree,
    old_links: &'a BTreeSet<PathBuf>,
    appeared: BTreeSet<PathBuf>,
    faults: Vec<String>,
}

impl Sweep<'_> {
    fn was_writable(&self, path: &Path) -> bool {
        self.tree.writes_in_place(path)
    }
}

impl SearchSink for Sweep<'_> {
    /// Each denied path that was there at the start is sealed, so one that was writable is new.
    /// Where a new link leads to it, the link is at fault, and not what it leads to.
    fn matched(&mut self, effect: PatternEffect, path: Option<&Path>, links: &[PathBuf]) -> bool {
        let new_link = links.iter().find(|link| !self.old_links.contains(*link));
        match new_link.map(|link| &**link).or(path) {
            Some(culprit) if effect == PatternEffect::Seal && self.was_writable(culprit) => {
                self.appeared.insert(culprit.to_owned());
                false
            }
            _ => new_link.is_none(),
        }
    }

    fn followed(&mut self, _: &Path) {}

    fn fifo(&mut self, _: &Path) {}

    fn unreadable(&mut self, folder: &Path, error: io::Error) {
        if self.was_writable(folder) {
            self.faults.push(format!("cannot search {}: {error}", folder.display()));
        }
    }
}

/// Renames what has appeared, given the `tree` and the links of the start.
pub fn sweep(patterns: &Patterns, tree: &Tree, old_links: &BTreeSet<PathBuf>) -> Result<()> {
    let writable: Vec<PathBuf> = tree
        .paths(Access::Writable)
        .filter(|it| tree.writes_in_place(it))
        .map(Path::to_owned)
        .collect();
    if writable.is_empty() {
        return Ok(());
    }
    let mut sweep = Sweep { tree, old_links, appeared: BTreeSet::new(), faults: Vec::new() };
    search(
        patterns.start(&[PatternEffect::Enter, PatternEffect::Seal]),
        &writable,
        &Aliases::new(),
        &mut sweep,
    );
    let Sweep { appeared, mut faults, .. } = sweep;
    let mut renamed = Vec::new();
    // The deepest first, while the folders above still have their names.
    for path in appeared.iter().rev() {
        match set_aside(path) {
            Ok(name) => renamed.push(format!("{} is now {}", path.display(), name.display())),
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
        Err(Failure::new(Status::Blocked, Code::Denied, cause).quoting(renamed.join("; ")))
    } else {
        Ok(())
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
