//! Package caches that show what they hold and can be written, while the real ones never change.
//!
//! A cache is an overlay where the engine has them. Elsewhere it is rebuilt: what is never changed
//! becomes a link to the real file, and the rest a copy. Either way, a record that holds a URL's
//! login is replaced by a copy without it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hf_base::{Result, files};
use rustix::process::{getegid, geteuid};

use super::Builder;
use super::private::resolve;
use super::toolchains::{Cache, TOOLCHAINS};
use crate::engine::cannot;
use crate::layout::Entry;
use crate::run_folder::make_private;
use crate::{secrets, wildcard};

/// How many entries a cache may have to be rebuilt.
const MAX_ENTRIES: usize = 300_000;
/// A scan is remembered only if the cache has been still for this long, so that none was under way.
const SETTLE_TIME: Duration = Duration::from_secs(5);

impl Builder<'_> {
    pub(super) fn show_caches(&mut self) -> Result<()> {
        let mut project_files = None;
        for cache in TOOLCHAINS.iter().flat_map(|toolchain| toolchain.caches) {
            let Some(spelled) = self.expand(cache.path).pop().filter(|it| it.is_dir()) else {
                continue;
            };
            let resolved = resolve(&spelled);
            let real = &resolved.path;
            if self.is_projects(real)
                || self.folder.homes.contains(real)
                || self.is_denied(&spelled)
            {
                continue;
            }
            let failed = || cannot(format!("show the cache {}", real.display()));
            let shared = self.part_of_shared_overlay(real)?;
            let is_shared = shared.is_some();
            let upper = shared.map_or_else(|| self.folder.unused_folder(), Ok)?;
            if is_shared || self.folder.capabilities.can_overlay(&upper, real) {
                for record in self.records_with_logins(cache, real) {
                    copy_without_logins(&real.join(&record), &upper.join(&record))
                        .map_err(failed())?;
                }
                self.additions.add(real, Entry::overlay(upper, vec![real.clone()]));
                self.folder.restore_links(&resolved, &mut self.additions);
                continue;
            }
            let private = self.folder.replace(&spelled, &mut self.additions)?;
            if private.inside != *real {
                self.additions.moved.extend(cache.named_in.map(|it| (it, private.inside.clone())));
            }
            let names = project_files.get_or_insert_with(|| self.project_files());
            if cache.markers.split(' ').any(|marker| names.contains(marker)) {
                self.rebuild(cache, real, &private.on_disk, upper).map_err(failed())?;
            }
        }
        Ok(())
    }

    /// The upper folder for `cache` in the one overlay of the home folder, if it can be a part of that.
    fn part_of_shared_overlay(&mut self, cache: &Path) -> Result<Option<PathBuf>> {
        let Some(home) = &self.plan.around.real_home else { return Ok(None) };
        let Ok(rest) = cache.strip_prefix(home) else { return Ok(None) };
        // The first write copies the folders above it, which fails for another owner's.
        let owner = (geteuid().as_raw(), getegid().as_raw());
        let is_own =
            |folder: &Path| folder.metadata().is_ok_and(|it| (it.uid(), it.gid()) == owner);
        if !self.folder.capabilities.redirects
            || !cache.ancestors().take_while(|it| it != home).all(is_own)
        {
            return Ok(None);
        }
        if self.additions.tree.shared.is_none() {
            let upper = self.folder.folder("caches")?;
            let is_possible = self.folder.capabilities.can_overlay(&upper, home);
            self.additions.tree.shared =
                is_possible.then(|| Entry::overlay(upper, vec![home.clone()]));
        }
        Ok(self.additions.tree.shared.as_ref().and_then(|it| Some(it.source.as_ref()?.join(rest))))
    }

    /// The names at the top of the project, in the workspace and its subfolders, and where the
    /// command starts.
    pub(super) fn project_files(&self) -> BTreeSet<String> {
        let list = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
        let subfolders = list(&self.plan.workspace).map(|entry| entry.path());
        let tops = [&self.project, &self.plan.workspace, &self.plan.around.directory];
        let folders = tops.into_iter().cloned().chain(subfolders.filter(|it| !it.is_symlink()));
        folders
            .flat_map(|folder| list(&folder))
            .filter_map(|it| it.file_name().into_string().ok())
            .collect()
    }

    /// Fills `private` from `real`. If that is covered inside, it is shown at `spare` for the links.
    fn rebuild(
        &mut self,
        cache: &Cache,
        real: &Path,
        private: &Path,
        spare: PathBuf,
    ) -> io::Result<()> {
        let redirects = self.folder.capabilities.redirects;
        let records = self.records_with_logins(cache, real);
        let shown = if redirects { &spare } else { real };
        let mut rebuild =
            Rebuild { cache, real, private, shown, records: &records, room: MAX_ENTRIES };
        rebuild.folder(Path::new(""))?;
        if rebuild.room == 0 {
            self.additions.warnings.push(format!(
                "only a part of {} is shown, since it has over {MAX_ENTRIES} entries",
                real.display()
            ));
        }
        for pattern in cache.linked.split_ascii_whitespace() {
            let fixed =
                PathBuf::from_iter(pattern.split('/').take_while(|part| !part.contains('*')));
            let (path, source) = (shown.join(&fixed), real.join(&fixed));
            if source.exists() && !source.is_symlink() {
                let entry = if redirects {
                    Entry::read_only().with_source(source)
                } else {
                    Entry::read_only()
                };
                self.additions.add(path.components().as_path(), entry);
            }
        }
        for record in records.iter().map(|record| shown.join(record)) {
            if self.additions.tree.access_at(&record) == Some(crate::Access::ReadOnly) {
                self.additions.add(record, Entry::hidden());
            }
        }
        Ok(())
    }

    /// The records that hold a login, from the top of the cache. Reading them all takes long, so
    /// the answer is kept until the cache changes.
    fn records_with_logins(&self, cache: &Cache, real: &Path) -> BTreeSet<PathBuf> {
        let changed = |stamp| real.join(stamp).metadata().and_then(|it| it.modified()).ok();
        let stamps = Vec::from_iter(cache.stamps.split_ascii_whitespace().filter_map(changed));
        if stamps.is_empty() {
            return BTreeSet::new();
        }
        let (memo, state) = (self.folder.memo(real), format!("{stamps:?}\0"));
        if let Some(known) = fs::read(&memo).unwrap_or_default().strip_prefix(state.as_bytes()) {
            let names = known.split(|&byte| byte == 0).filter(|name| !name.is_empty());
            return names.map(|name| OsStr::from_bytes(name).into()).collect();
        }
        let is_settled = stamps.iter().all(|stamp| *stamp + SETTLE_TIME < SystemTime::now());
        let records =
            cache.records.split_ascii_whitespace().flat_map(|it| wildcard::find(real, it));
        let has_secret = |path: &PathBuf| {
            path.is_file()
                && fs::read(path).is_ok_and(|bytes| holds_login(&String::from_utf8_lossy(&bytes)))
        };
        let relative = |path: PathBuf| path.strip_prefix(real).ok().map(Path::to_owned);
        let found = BTreeSet::from_iter(records.filter(has_secret).filter_map(relative));
        if is_settled && memo.parent().is_some_and(|folder| make_private(folder).is_ok()) {
            let mut bytes = state.into_bytes();
            for path in &found {
                bytes.extend(path.as_os_str().as_bytes().iter().chain(&[0]));
            }
            // Without it, the next run scans again.
            let _ = files::replace(&memo, &bytes, files::PRIVATE);
        }
        found
    }
}

/// npm records the header if the server's answer depended on it.
const LOGIN_HEADER: &str = "\"authorization\":";

fn holds_login(text: &str) -> bool {
    secrets::has_login(text) || text.contains(LOGIN_HEADER)
}

fn copy_without_logins(from: &Path, to: &Path) -> io::Result<()> {
    let bytes = match fs::read(from) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        read => read?,
    };
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.split_inclusive('\n').filter(|line| !line.contains(LOGIN_HEADER));
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::write(to, String::from_iter(lines.map(secrets::without_logins)))
}

/// How a path in a cache stands to a list of patterns.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Match {
    No,
    /// Something below this folder may match.
    Below,
    Yes,
}

fn match_of(patterns: &str, path: &Path, is_folder: bool) -> Match {
    let one = |pattern: &str| {
        let mut parts = pattern.split('/');
        for name in path {
            match parts.next() {
                Some("**") if is_folder => return Match::Below,
                Some("**") => {
                    let name = path.file_name().unwrap_or_default().to_string_lossy();
                    let is_match = parts.next().is_none_or(|last| wildcard::matches(last, &name));
                    return if is_match { Match::Yes } else { Match::No };
                }
                Some(part) if wildcard::matches(part, &name.to_string_lossy()) => {}
                Some(_) => return Match::No,
                None => break,
            }
        }
        match parts.next() {
            None => Match::Yes,
            Some(_) if is_folder => Match::Below,
            Some(_) => Match::No,
        }
    };
    patterns.split_ascii_whitespace().map(one).max().unwrap_or(Match::No)
}

/// One cache that is being rebuilt. Paths are from its top.
struct Rebuild<'a> {
    cache: &'a Cache,
    real: &'a Path,
    private: &'a Path,
    /// Where the command finds `real`.
    shown: &'a Path,
    records: &'a BTreeSet<PathBuf>,
    /// How many more entries may be made.
    room: usize,
}

impl Rebuild<'_> {
    fn folder(&mut self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.private.join(folder))?;
        // What cannot be read or has gone is a miss, which the tool can deal with.
        for entry in self.real.join(folder).read_dir().into_iter().flatten().flatten() {
            let (Ok(kind), Some(room)) = (entry.file_type(), self.room.checked_sub(1)) else {
                continue;
            };
            self.room = room;
            match self.entry(&folder.join(entry.file_name()), kind) {
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound
                            | io::ErrorKind::PermissionDenied
                            | io::ErrorKind::AlreadyExists
                    ) => {}
                made => made?,
            }
        }
        Ok(())
    }

    fn entry(&mut self, path: &Path, kind: fs::FileType) -> io::Result<()> {
        let (from, to) = (self.real.join(path), self.private.join(path));
        let linked = match_of(self.cache.linked, path, kind.is_dir());
        let copied = match_of(self.cache.copied, path, kind.is_dir());
        let next_record = self.records.range(path.to_owned()..).next();
        let holds_record = next_record.is_some_and(|record| record.starts_with(path));
        if linked.max(copied) == Match::No {
            Ok(())
        } else if linked == Match::Yes && !holds_record {
            symlink(self.shown.join(path), to)
        } else if kind.is_dir() && !to.is_symlink() {
            self.folder(path)
        } else if holds_record {
            copy_without_logins(&from, &to)
        } else if kind.is_symlink() {
            let target = fs::read_link(from)?;
            symlink(
                target.strip_prefix(self.real).map_or(target.clone(), |it| self.private.join(it)),
                to,
            )
        } else if kind.is_file() && !to.is_symlink() {
            fs::copy(from, to).map(drop)
        } else {
            Ok(())
        }
    }
}
