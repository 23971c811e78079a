//! Watches the command's paths: the names that it makes in place, and those that it is refused.
//!
//! The calls go on afterwards, so a command that races this can get past it. It adds to the mounts
//! and to Landlock, and replaces neither.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use rustix::io::{Errno, Result};

use super::call::{Call, Change, Name, opens_to_write};
use super::caller::{Caller, locate, path_of};
use super::{lock, rules};
use crate::layout::{Access, Layout};
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::report::{Denial, SandboxReport};

/// So that a command cannot fill our memory, or a log, with names.
const MAX_DENIALS: usize = 10_000;
const MAX_LINKS: usize = 40;

/// What a call does at a path.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Look,
    /// Changes the content of a file, and with `true` makes it if it is missing.
    Write(bool),
    /// Makes a name, and fails if that is taken.
    Make,
    /// Puts something there, in the place of what was.
    Replace,
    /// Removes it, or changes its metadata.
    Alter,
}

#[derive(Default)]
struct Seen {
    made: HashSet<PathBuf>,
    denied: HashSet<Denial>,
    /// The files whose further names are all the command's own.
    linked: HashSet<(u64, u64)>,
}

pub struct Watcher {
    pub layout: &'static Layout,
    pub link: &'static SupervisorLink,
    seen: Mutex<Seen>,
}

impl Watcher {
    pub fn new(layout: &'static Layout, link: &'static SupervisorLink) -> Self {
        Watcher { layout, link, seen: Mutex::default() }
    }

    /// Takes note of `call`. It fails only if the call must not go on.
    pub fn before(&self, caller: &Caller<'_>, call: Call) -> Result<()> {
        if let Call::Open { name, .. } | Call::Look(name) = call
            && self.is_absent(caller, name)
        {
            return Err(Errno::NOENT);
        }
        let note = |name, usage| self.note(caller, name, usage);
        match call {
            Call::Open { name, flags, .. } => {
                let is_new = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
                let keeps_link = is_new || flags & libc::O_NOFOLLOW != 0;
                let name =
                    Name { flags: if keeps_link { libc::AT_SYMLINK_NOFOLLOW } else { 0 }, ..name };
                match opens_to_write(flags) {
                    true if is_new => note(name, Use::Make),
                    true => note(name, Use::Write(flags & libc::O_CREAT != 0)),
                    false => note(name, Use::Look),
                }
            }
            Call::Change(name, Change::Length(_)) => note(name, Use::Write(false)),
            Call::Change(name, _) | Call::Remove(name) => note(name, Use::Alter),
            Call::Make(name) => note(name, Use::Make),
            Call::Link { from, to } => {
                if let Ok(file) = caller.locate(from).and_then(rustix::fs::fstat)
                    && file.st_nlink <= 1
                {
                    lock(&self.seen).linked.insert(super::caller::file_id(&file));
                }
                note(to, Use::Make)
            }
            Call::Rename { from, to, swaps } => {
                note(from, if swaps { Use::Replace } else { Use::Alter })?;
                note(to, Use::Replace)
            }
            Call::Look(name) => note(name, Use::Look),
            _ => Ok(()),
        }
    }

    fn is_absent(&self, caller: &Caller<'_>, name: Name) -> bool {
        let absent = &self.layout.absent;
        !absent.is_empty()
            && caller.path(name).is_ok_and(|(path, _)| {
                absent.iter().any(|it| it.file_name() == path.file_name())
                    && resolve(path, false).is_some_and(|(path, _)| absent.contains(&path))
            })
    }

    /// What a path in a HOME that has been moved stands for. This process has the caller's.
    fn in_real_home(&self, path: &Path) -> Option<PathBuf> {
        let (real, own) =
            (std::env::var_os("HOME")?, self.layout.environment.get(OsStr::new("HOME"))?);
        let rest = path.strip_prefix(own).ok().filter(|_| real != *own)?;
        Path::new(&real).join(rest).canonicalize().ok()
    }

    fn note(&self, caller: &Caller<'_>, name: Name, usage: Use) -> Result<()> {
        let Layout { tree, watch, .. } = self.layout;
        if !watch.denials && matches!(usage, Use::Look | Use::Alter) {
            return Ok(());
        }
        let Some((path, file)) =
            caller.path(name).ok().and_then(|(path, follows)| resolve(path, follows))
        else {
            return Ok(());
        };
        let makes = match usage {
            Use::Write(creates) => creates && file.is_none(),
            Use::Make => file.is_none(),
            other => other == Use::Replace,
        };
        let writes = makes || file.is_some() && matches!(usage, Use::Write(_) | Use::Alter);
        let mut seen = lock(&self.seen);
        let meant = (watch.denials && !writes && file.is_none()).then(|| self.in_real_home(&path));
        let meant = meant.flatten().unwrap_or_else(|| path.clone());
        if watch.denials && rules::is_denied(tree, &meant, writes, file.is_some()) {
            let denial = Denial { path: meant, writes };
            if seen.denied.len() < MAX_DENIALS && seen.denied.insert(denial.clone()) {
                self.link.send(&SupervisorMessage::Report(SandboxReport::Denied(denial)));
            }
        }
        if !watch.writes {
            return Ok(());
        }
        let is_in_place = tree.writes_in_place(&path);
        // A mount holds its name, unless that has been removed from outside.
        let is_free = match tree.seals(&path) || tree.pinned.contains(&path) {
            true => file.is_none(),
            false => is_in_place,
        };
        if is_free && makes && !path.ancestors().any(|it| seen.made.contains(it)) {
            seen.made.insert(path.clone());
            self.link.send(&SupervisorMessage::Report(SandboxReport::Made(path.clone())));
        }
        let Some(file) = file.filter(|it| it.is_file() && matches!(usage, Use::Write(_))) else {
            return Ok(());
        };
        // Its mount is gone for a moment after it has been replaced from outside.
        match tree.entries.get(&path).map(|entry| entry.access) {
            Some(Access::Hidden) => Err(Errno::ACCESS),
            Some(Access::ReadOnly) => Err(Errno::ROFS),
            None if is_in_place
                && file.nlink() > 1
                && !seen.linked.contains(&(file.dev(), file.ino())) =>
            {
                unshare(&path, &file)
                    .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
            }
            _ => Ok(()),
        }
    }
}

/// The absolute path without links that `path` leads to, though it may not exist, and its file.
fn resolve(mut path: PathBuf, follows: bool) -> Option<(PathBuf, Option<Metadata>)> {
    for _ in 0..MAX_LINKS {
        if let Ok(file) = locate(&path, follows) {
            return Some((path_of(&file).ok()?, File::from(file).metadata().ok()));
        }
        let (above, folder) =
            path.ancestors().skip(1).find_map(|it| Some((it, locate(it, true).ok()?)))?;
        let mut rest = path.strip_prefix(above).ok()?.components();
        let next = path_of(&folder).ok()?.join(rest.next()?);
        let with_rest =
            |start: PathBuf| start.components().chain(rest.clone()).collect::<PathBuf>();
        match fs::read_link(&next) {
            Ok(target) => path = with_rest(next.parent()?.join(target)),
            Err(_) => {
                let path = with_rest(next);
                return path
                    .components()
                    .all(|it| it != Component::ParentDir)
                    .then_some((path, None));
            }
        }
    }
    None
}

/// Replaces a file that has other names by a copy of it, so that a write changes this name alone.
fn unshare(path: &Path, about: &Metadata) -> io::Result<()> {
    // The caller's own call would fail in the same way.
    File::options().write(true).open(path)?;
    let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::copy(&mut File::open(path)?, copy.as_file_mut())?;
    copy.as_file().set_permissions(about.permissions())?;
    copy.as_file().set_modified(about.modified()?)?;
    Ok(copy.persist(path).map(drop)?)
}
