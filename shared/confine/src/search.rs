//! Finds the paths that a plan's patterns match, in one walk from `/`.
//!
//! Only what could match is visited: a folder is listed where a wildcard comes next, and otherwise
//! just the literal names are looked up. A link is followed where a pattern names it, and inside a
//! sealed folder, since `.git/hooks/pre-commit` often leads to a script in the workspace.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirEntryExt, FileTypeExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::patterns::{Cursor, PatternEffect};

/// As in the kernel.
const MAX_LINKS: usize = 40;

/// What a search tells of the things that it finds.
pub trait SearchSink {
    /// A pattern with `effect` matches `path`, which was reached through `links`. `path` is `None`
    /// if they lead nowhere, or to no fixed place. Returns whether to look inside it.
    fn matched(&mut self, effect: PatternEffect, path: Option<&Path>, links: &[PathBuf]) -> bool;

    /// A link that a pattern goes through.
    fn followed(&mut self, link: &Path);

    /// A FIFO that was seen on the way.
    fn fifo(&mut self, path: &Path);

    /// A folder whose entries had to be seen, and could not be.
    fn unreadable(&mut self, folder: &Path, error: io::Error);

    /// How much of what lies in `folder` matters.
    fn thoroughness(&self, _folder: &Path) -> Thoroughness {
        Thoroughness::Whole
    }
}

/// What a search looks for in a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    Whole,
    /// In an ignored folder: not what a preset denies for writing wherever it lies.
    Ignored,
    /// In a large one: nor, below its top, what a preset hides, nor FIFOs.
    LargeIgnored,
    Nothing,
}

/// Files that have other names, by inode number, each with its device and its effect.
pub type Aliases = HashMap<u64, (u64, PatternEffect)>;

/// A path to look at, and how the search came to it.
#[derive(Clone)]
struct Visit<'a> {
    path: PathBuf,
    cursor: Rc<Cursor<'a>>,
    links: Rc<[PathBuf]>,
    is_sealed: bool,
}

/// One walk.
struct Search<'a, F> {
    /// The tops of the writable trees. Outside them a wildcard that seals is not worth a listing.
    writable: &'a [PathBuf],
    aliases: &'a Aliases,
    findings: &'a mut F,
    unread: Vec<Visit<'a>>,
    /// The folders that links in sealed folders have led to, which may form a loop.
    entered: BTreeSet<PathBuf>,
}

/// Tells `findings` of all that the patterns of `cursor` match, of each FIFO that is seen on the
/// way, and of the other names of `aliases`.
pub fn search<'a>(
    cursor: Cursor<'a>,
    writable: &'a [PathBuf],
    aliases: &'a Aliases,
    findings: &'a mut impl SearchSink,
) {
    let top = Visit { path: "/".into(), cursor: cursor.into(), links: [].into(), is_sealed: false };
    let (unread, entered) = Default::default();
    let mut search = Search { writable, aliases, findings, unread, entered };
    search.visit_path(top, true, None);
    while let Some(folder) = search.unread.pop() {
        match search.read(&folder) {
            Err(error) if !is_gone(&error) => search.findings.unreadable(&folder.path, error),
            _ => {}
        }
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The folders that the sandbox replaces, or in which no rule has a meaning.
fn is_kernel_filesystem(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|top| path.starts_with(top))
        && !path.starts_with("/dev/shm")
}

fn strongest(cursor: &Cursor<'_>, is_folder: bool) -> Option<PatternEffect> {
    if !is_folder && cursor.has(PatternEffect::HideFile, false) {
        return Some(PatternEffect::Hide);
    }
    [PatternEffect::Hide, PatternEffect::Seal]
        .into_iter()
        .find(|&effect| cursor.has(effect, is_folder))
}

impl<'a, F: SearchSink> Search<'a, F> {
    fn read(&mut self, folder: &Visit<'a>) -> io::Result<()> {
        let is_writable = self.writable.iter().any(|top| folder.path.starts_with(top));
        let names = folder.cursor.names();
        let counts = |effect| effect != PatternEffect::Seal || is_writable;
        let needs_listing =
            (folder.is_sealed && is_writable) || folder.cursor.needs_listing(counts);
        if !needs_listing || (!is_writable && is_kernel_filesystem(&folder.path)) {
            for name in names.literals() {
                match fs::symlink_metadata(folder.path.join(name)) {
                    Ok(found) => self.look_at(folder, name.as_ref(), found.file_type(), None),
                    Err(error) if is_writable && !is_gone(&error) => return Err(error),
                    // What we may not look up out there, the command may not either.
                    Err(_) => {}
                }
            }
            return Ok(());
        }
        let unnamed = Rc::new(folder.cursor.step(None));
        let matches_all = strongest(&unnamed, false)
            .is_some_and(|it| !folder.is_sealed || it == PatternEffect::Hide);
        for entry in fs::read_dir(&folder.path)? {
            let entry = entry?;
            let (name, kind) = match entry.file_type() {
                Err(error) if is_gone(&error) => continue,
                kind => (entry.file_name(), kind?),
            };
            let is_named = match name.to_str() {
                Some(name) => names.contain(name),
                None => names.contain(&name.to_string_lossy()),
            };
            if is_named || matches_all || !kind.is_file() {
                self.look_at(folder, &name, kind, (!is_named).then_some(&unnamed));
            }
            if !self.aliases.is_empty()
                && let Some(&(device, effect)) = self.aliases.get(&entry.ino())
                && entry.metadata().is_ok_and(|found| found.dev() == device)
            {
                self.findings.matched(effect, Some(&entry.path()), &[]);
            }
        }
        Ok(())
    }

    /// `cursor` is the entry's, if that is known already.
    fn look_at(
        &mut self,
        folder: &Visit<'a>,
        name: &OsStr,
        kind: FileType,
        cursor: Option<&Rc<Cursor<'a>>>,
    ) {
        let text = name.to_string_lossy();
        let cursor = cursor.cloned().unwrap_or_else(|| folder.cursor.step(Some(&text)).into());
        let (links, is_sealed) = (Rc::clone(&folder.links), folder.is_sealed);
        let entry = Visit { path: folder.path.join(name), cursor, links, is_sealed };
        if kind.is_symlink() {
            self.follow(entry, folder.cursor.step_through_link(&text));
        } else if name == ".." {
            let path = folder.path.parent().unwrap_or(&folder.path).to_owned();
            self.visit_path(Visit { path, ..entry }, true, None);
        } else {
            if kind.is_fifo() {
                self.findings.fifo(&entry.path);
            }
            self.visit_path(entry, kind.is_dir(), None);
        }
    }

    fn follow(&mut self, link: Visit<'a>, beyond: Cursor<'a>) {
        let inherited = link.is_sealed.then_some(PatternEffect::Seal);
        let effect = strongest(&link.cursor, false).or(inherited);
        if effect.is_none() && beyond.is_spent() {
            return;
        }
        let mut links = link.links.to_vec();
        let target =
            resolve(&link.path, &mut links).filter(|(path, _)| !is_kernel_filesystem(path));
        links.iter().skip(link.links.len()).for_each(|link| self.findings.followed(link));
        // Through /proc/self/cwd, a link leads elsewhere for each process that follows it.
        if links.iter().any(|link| link.starts_with("/proc")) {
            self.findings.matched(PatternEffect::Seal, None, &links);
        }
        let Some((path, is_folder)) = target else {
            if let Some(effect) = effect {
                self.findings.matched(effect, None, &links);
            }
            return;
        };
        // A link that leads up, out of a sealed folder, would seal all the workspace with it.
        if link.is_sealed
            && is_folder
            && (link.path.starts_with(&path) || !self.entered.insert(path.clone()))
        {
            return;
        }
        let effect = strongest(&link.cursor, is_folder).or(inherited);
        let target = Visit { path, cursor: beyond.into(), links: links.into(), is_sealed: false };
        self.visit_path(target, is_folder, effect);
    }

    /// Reports what holds for a path that is no link, and queues it if it is a folder.
    fn visit_path(&mut self, mut visit: Visit<'a>, is_folder: bool, given: Option<PatternEffect>) {
        let mut report = |effect| self.findings.matched(effect, Some(&visit.path), &visit.links);
        let effect = strongest(&visit.cursor, is_folder).max(given);
        let goes_on = match effect {
            Some(PatternEffect::Seal) if visit.is_sealed => true,
            Some(effect) => report(effect),
            None => true,
        };
        visit.is_sealed |= effect == Some(PatternEffect::Seal);
        if !(is_folder && goes_on) {
            return;
        }
        match self.findings.thoroughness(&visit.path) {
            Thoroughness::Nothing => return,
            Thoroughness::Whole => {}
            some => {
                visit.cursor = visit.cursor.pass_over(some == Thoroughness::LargeIgnored).into()
            }
        }
        if visit.is_sealed || !visit.cursor.is_spent() {
            self.unread.push(visit);
        }
    }
}

/// Where `link` leads, and whether that is a folder. Each link on the way is added to `links`.
fn resolve(link: &Path, links: &mut Vec<PathBuf>) -> Option<(PathBuf, bool)> {
    if links.len() >= MAX_LINKS {
        return None;
    }
    links.push(link.to_owned());
    let (mut path, mut is_folder) = (link.parent()?.to_owned(), true);
    for component in fs::read_link(link).ok()?.components() {
        match component {
            Component::RootDir => path = "/".into(),
            Component::ParentDir => drop(path.pop()),
            Component::Normal(name) => {
                path.push(name);
                let kind = fs::symlink_metadata(&path).ok()?.file_type();
                (path, is_folder) =
                    if kind.is_symlink() { resolve(&path, links)? } else { (path, kind.is_dir()) };
            }
            Component::CurDir | Component::Prefix(_) => {}
        }
    }
    Some((path, is_folder))
}
