//! The only questions that judging puts to the file system: where links lead, what a glob names,
//! and what a tree holds.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::rc::Rc;

use crate::pattern::{self, NamePattern};
use crate::repository::RepositorySettings;

const MAX_LINKS: usize = 40;
pub(crate) const MAX_PATH: usize = 4096;
/// The largest settings file that is read.
const MAX_FILE: u64 = 16 << 20;
const MAX_REMEMBERED: usize = 2048;
/// How many directory entries one request may make us look at.
const MAX_ENTRIES: usize = 50_000;

#[derive(Clone, PartialEq)]
enum Entry {
    Missing,
    File,
    Directory,
    Link(Rc<str>),
    Unknown,
}

/// A view of the file system that remembers its answers. A live request needs a fresh one; a run
/// in which nothing is executed can keep one.
#[derive(Default)]
pub struct Disk {
    entries: HashMap<String, Entry>,
    looked_at: usize,
    /// The matches of each glob of this request, by its directory and text.
    expanded: HashMap<(String, String), Vec<String>>,
    /// The settings of each repository, by its top.
    pub(crate) repositories: HashMap<String, Rc<RepositorySettings>>,
    /// The scripts that the agents' hooks name, by the folder that holds their settings.
    pub(crate) hook_scripts: HashMap<String, Rc<[String]>>,
    /// The shell of this request may be zsh, to which `**/` is any number of folders.
    pub(crate) has_deep_globs: bool,
    /// A folder, and where what it holds is really looked up.
    shown: Option<(String, String)>,
}

/// Something under a directory.
pub(crate) struct TreeEntry {
    /// Its path from that directory.
    pub path: String,
    pub is_link: bool,
}

/// Is told each entry that a path goes through, and whether it is a link.
type Visitor<'a> = &'a mut dyn FnMut(&str, bool);

/// An absolute path with no links, `.` or `..` in it.
pub(crate) struct Resolved {
    pub path: String,
    pub exists: bool,
    pub is_directory: bool,
}

impl Disk {
    /// A view in which `workspace` holds what the folder `real` does, as for a run on a copy.
    pub fn showing(workspace: &str, real: &str) -> Self {
        Self { shown: Some((workspace.into(), real.into())), ..Self::default() }
    }

    /// The path to give the system for `path`.
    pub(crate) fn real<'a>(&self, path: &'a str) -> Cow<'a, str> {
        match self.shown.as_ref().and_then(|(name, real)| Some((real, under(path, name)?))) {
            Some((real, rest)) => format!("{real}/{rest}").into(),
            None => path.into(),
        }
    }

    /// The inverse of [`Self::real`], for the target of a link.
    pub(crate) fn named(&self, path: &str) -> Rc<str> {
        match self.shown.as_ref().and_then(|(name, real)| Some((name, under(path, real)?))) {
            Some((name, rest)) => format!("{name}/{rest}").into(),
            None => path.into(),
        }
    }

    /// The text of a regular file.
    pub(crate) fn read(&self, path: &str) -> Option<String> {
        let path = self.real(path);
        // Opening a FIFO would wait for a writer.
        fs::metadata(&*path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE)?;
        Some(String::from_utf8_lossy(&fs::read(&*path).ok()?).into_owned())
    }

    pub(crate) fn begin_request(&mut self) {
        self.looked_at = 0;
        self.expanded.clear();
    }

    fn entry(&mut self, path: &str) -> Entry {
        if let Some(entry) = self.entries.get(path) {
            return entry.clone();
        }
        let entry = match fs::symlink_metadata(&*self.real(path)) {
            // These lead to the files of whichever process asks.
            _ if matches!(path, "/proc/self" | "/proc/thread-self" | "/dev/fd") => Entry::Unknown,
            Ok(found) if found.is_symlink() => {
                let target = fs::read_link(&*self.real(path)).ok();
                target
                    .and_then(|target| Some(self.named(target.to_str()?)))
                    .map_or(Entry::Unknown, Entry::Link)
            }
            Ok(found) if found.is_dir() => Entry::Directory,
            Ok(_) => Entry::File,
            Err(error) if error.kind() == ErrorKind::InvalidInput => Entry::Unknown,
            Err(_) => Entry::Missing,
        };
        if self.entries.len() >= MAX_REMEMBERED {
            self.entries.clear();
        }
        self.entries.insert(path.to_owned(), entry.clone());
        entry
    }

    /// Follows `path` from the resolved directory `from`, as the kernel would. Parts that do not exist
    /// yet are kept, and a dangling link leads to the file that writing through it would create.
    pub(crate) fn resolve(&mut self, from: &str, path: &str) -> Option<Resolved> {
        self.trace(from, path, &mut |_, _| {})
    }

    /// Whether there is something at `path`, or may be.
    pub(crate) fn exists(&mut self, from: &str, path: &str) -> bool {
        self.resolve(from, path).is_none_or(|found| found.exists)
    }

    /// The directory entry that `path` names: as [`Self::resolve`], but a last link is not followed.
    pub(crate) fn entry_of(&mut self, from: &str, path: &str) -> Option<String> {
        let (folder, name) = path.split_at_checked(path.rfind('/').map_or(0, |at| at + 1))?;
        Some(join(&self.resolve(from, folder)?.path, name))
    }

    /// As [`Self::resolve`], telling `visit` of each step.
    pub(crate) fn trace(&mut self, from: &str, path: &str, visit: Visitor) -> Option<Resolved> {
        let mut resolved = String::with_capacity(from.len() + path.len() + 1);
        resolved.push_str(from.trim_end_matches('/'));
        let last = self.follow(&mut resolved, path, &mut 0, visit)?;
        if resolved.is_empty() {
            resolved.push('/');
        }
        Some(Resolved {
            path: resolved,
            exists: last != Entry::Missing,
            is_directory: last == Entry::Directory,
        })
    }

    fn follow(
        &mut self,
        resolved: &mut String,
        path: &str,
        links: &mut usize,
        visit: Visitor,
    ) -> Option<Entry> {
        if path.starts_with('/') {
            resolved.clear();
        }
        let mut last = Entry::Directory;
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let parent = resolved.len();
            if name == ".." {
                resolved.truncate(resolved.rfind('/').unwrap_or(0));
                last = if resolved.is_empty() { Entry::Directory } else { self.entry(resolved) };
                continue;
            }
            resolved.push('/');
            resolved.push_str(name);
            if resolved.len() >= MAX_PATH || path.len() >= MAX_PATH || name.contains('\0') {
                return None;
            }
            let entry =
                if last == Entry::Directory { self.entry(resolved) } else { Entry::Missing };
            visit(resolved, matches!(entry, Entry::Link(_)));
            last = match entry {
                Entry::Link(target) if *links < MAX_LINKS => {
                    *links += 1;
                    resolved.truncate(parent);
                    self.follow(resolved, &target, links, visit)?
                }
                Entry::Link(_) | Entry::Unknown => return None,
                entry => entry,
            };
        }
        Some(last)
    }

    /// Looking at `.` inside a directory takes the same permission as entering it.
    pub(crate) fn can_enter(&mut self, directory: &str) -> bool {
        self.entry(&format!("{directory}/.")) == Entry::Directory
    }

    /// The words that a shell in `from` would make of `glob`: its matches, or else its own text.
    pub(crate) fn expand(&mut self, from: &str, glob: &str) -> Option<Vec<String>> {
        let key = (from.to_owned(), glob.to_owned());
        if let Some(found) = self.expanded.get(&key).cloned() {
            // Each stage asks again, and a loop may ask without end.
            self.look_at(found.len() / 8)?;
            return Some(found);
        }
        let mut found = self.search(from, glob, false)?;
        if self.has_deep_globs && glob.contains("**/") {
            found.extend(self.search(from, glob, true)?);
        }
        self.expanded.insert(key, found.clone());
        Some(found)
    }

    fn search(&mut self, from: &str, glob: &str, is_deep: bool) -> Option<Vec<String>> {
        let mut found = vec![String::new()];
        let mut needs_slash = false;
        for part in glob.split('/') {
            if std::mem::replace(&mut needs_slash, true) {
                found.iter_mut().for_each(|path| path.push('/'));
            }
            self.look_at(found.len())?;
            if is_deep && part == "**" {
                self.add_subfolders(from, &mut found)?;
                needs_slash = false;
                continue;
            }
            let name = NamePattern::shell(part)?;
            if let NamePattern::Exact(exact) = &name {
                found.iter_mut().for_each(|path| path.push_str(exact));
                continue;
            }
            let mut next = Vec::new();
            for path in &found {
                let directory = self.resolve(from, path)?.path;
                // Before version 5.2, bash lets `.*` match the parent directory.
                let names = self
                    .list(&directory)?
                    .into_iter()
                    .map(|(name, _)| name)
                    .chain(["..".to_owned()]);
                next.extend(
                    names.filter(|entry| name.matches(entry)).map(|entry| format!("{path}{entry}")),
                );
            }
            found = next;
        }
        if found.is_empty() {
            found.push(pattern::unescape(glob));
        }
        Some(found)
    }

    /// Adds the folders under `folders`, each with a last slash, but for links and hidden ones.
    fn add_subfolders(&mut self, from: &str, folders: &mut Vec<String>) -> Option<()> {
        let mut unread = folders.clone();
        while let Some(folder) = unread.pop() {
            let directory = self.resolve(from, &folder)?.path;
            for (name, kind) in self.list(&directory)? {
                if kind.is_dir() && !name.starts_with('.') {
                    unread.push(format!("{folder}{name}/"));
                    folders.extend(unread.last().cloned());
                }
            }
        }
        Some(())
    }

    /// Where the links under `directory` lead, and the links under those.
    pub(crate) fn links_under(&mut self, directory: &str) -> Option<Vec<String>> {
        let mut roots = vec![directory.to_owned()];
        let mut unread = roots.clone();
        while let Some(directory) = unread.pop() {
            for (name, kind) in self.list(&directory)? {
                if kind.is_dir() {
                    unread.push(format!("{directory}/{name}"));
                } else if kind.is_symlink() {
                    let target = self.resolve(&directory, &name)?.path;
                    self.look_at(roots.len() / 16)?;
                    if !roots.iter().any(|root| is_within(&target, root)) {
                        unread.push(target.clone());
                        roots.push(target);
                    }
                }
            }
        }
        Some(roots)
    }

    /// All that lies under the resolved `directory`. Links are not followed.
    pub(crate) fn tree(&mut self, directory: &str) -> Option<Vec<TreeEntry>> {
        let mut entries = Vec::new();
        let mut unread = vec![String::new()];
        while let Some(folder) = unread.pop() {
            for (name, kind) in self.list(&format!("{directory}/{folder}"))? {
                let path = format!("{folder}{name}");
                if kind.is_dir() {
                    unread.push(format!("{path}/"));
                }
                entries.push(TreeEntry { path, is_link: kind.is_symlink() });
            }
        }
        Some(entries)
    }

    /// The paths of the links that lie directly in `directory`.
    pub(crate) fn links_in(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(&*self.real(directory)).into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        links.filter_map(|link| Some(join(directory, link.file_name().to_str()?))).collect()
    }

    fn list(&mut self, directory: &str) -> Option<Vec<(String, fs::FileType)>> {
        self.look_at(1)?;
        let entries = fs::read_dir(&*self.real(directory)).into_iter().flatten().map(|entry| {
            self.look_at(1)?;
            let entry = entry.ok()?;
            Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?))
        });
        entries.collect()
    }

    /// Counts work against the limit of one request.
    pub(crate) fn look_at(&mut self, entries: usize) -> Option<()> {
        self.looked_at += entries;
        (self.looked_at <= MAX_ENTRIES).then_some(())
    }
}

/// The rest of `path` after `directory`, if it is that directory or lies under it.
pub(crate) fn under<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub(crate) fn is_within(path: &str, directory: &str) -> bool {
    under(path, directory).is_some()
}

/// An absolute path, and each directory above it.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::path::Path::new(path).ancestors().filter_map(|path| path.to_str())
}

/// `path` without the `.` components that joining leaves in it.
pub(crate) fn without_dot_components(path: &str) -> String {
    let path = path.replace("/./", "/");
    path.strip_prefix("./").filter(|rest| !rest.starts_with('/')).unwrap_or(&path).to_owned()
}

/// `path` from `from`, with `.` and `..` removed as text and links left alone.
pub(crate) fn join(from: &str, path: &str) -> String {
    let mut joined = String::with_capacity(from.len() + path.len() + 1);
    if !path.starts_with('/') {
        joined.push_str(from.trim_end_matches('/'));
    }
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
            _ => joined.extend(["/", name]),
        }
    }
    if joined.is_empty() { "/".to_owned() } else { joined }
}

/// The absolute path, without links, of a path that starts at the current directory.
pub(crate) fn locate(path: &std::path::Path) -> Option<String> {
    Some(Disk::default().resolve("/", std::path::absolute(path).ok()?.to_str()?)?.path)
}
