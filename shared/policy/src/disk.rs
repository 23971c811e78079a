//! The only questions that judging puts to the file system: where links lead, and what a glob names.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::rc::Rc;

use crate::pattern::{self, Name};

const MAX_LINKS: usize = 40;
pub(crate) const MAX_PATH: usize = 4096;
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
}

/// An absolute path with no links, `.` or `..` in it.
pub(crate) struct Resolved {
    pub path: String,
    pub exists: bool,
    pub is_directory: bool,
}

impl Disk {
    pub(crate) fn begin_request(&mut self) {
        self.looked_at = 0;
    }

    fn entry(&mut self, path: &str) -> Entry {
        if let Some(entry) = self.entries.get(path) {
            return entry.clone();
        }
        let entry = match fs::symlink_metadata(path) {
            // These lead to the files of whichever process asks.
            _ if matches!(path, "/proc/self" | "/proc/thread-self" | "/dev/fd") => Entry::Unknown,
            Ok(found) if found.is_symlink() => {
                let target = fs::read_link(path).ok();
                target
                    .and_then(|target| target.to_str().map(Rc::from))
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
        let mut resolved = String::with_capacity(from.len() + path.len() + 1);
        resolved.push_str(from.trim_end_matches('/'));
        let last = self.follow(&mut resolved, path, &mut 0)?;
        if resolved.is_empty() {
            resolved.push('/');
        }
        Some(Resolved {
            path: resolved,
            exists: last != Entry::Missing,
            is_directory: last == Entry::Directory,
        })
    }

    fn follow(&mut self, resolved: &mut String, path: &str, links: &mut usize) -> Option<Entry> {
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
            last = match if last == Entry::Directory {
                self.entry(resolved)
            } else {
                Entry::Missing
            } {
                Entry::Link(target) if *links < MAX_LINKS => {
                    *links += 1;
                    resolved.truncate(parent);
                    self.follow(resolved, &target, links)?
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
        let mut found = vec![String::new()];
        for (index, part) in glob.split('/').enumerate() {
            if index > 0 {
                found.iter_mut().for_each(|path| path.push('/'));
            }
            self.look_at(found.len())?;
            let name = Name::shell(part)?;
            if let Name::Exact(exact) = &name {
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

    /// Whether moving or copying `path` would bring along something that changes what later commands
    /// mean: a link, a name that looks like an option, or git's `HEAD`.
    pub(crate) fn holds_surprises(&mut self, from: &str, path: &str) -> bool {
        let Some(top) = self.resolve(from, path).filter(|top| top.path == join(from, path)) else {
            return true;
        };
        let mut unread = Vec::from_iter(top.is_directory.then_some(top.path));
        while let Some(directory) = unread.pop() {
            let Some(entries) = self.list(&directory) else { return true };
            for (name, kind) in entries {
                if kind.is_symlink() || name.starts_with('-') || name.eq_ignore_ascii_case("HEAD") {
                    return true;
                }
                unread.extend(kind.is_dir().then(|| format!("{directory}/{name}")));
            }
        }
        false
    }

    fn list(&mut self, directory: &str) -> Option<Vec<(String, fs::FileType)>> {
        self.look_at(1)?;
        let entries = fs::read_dir(directory).into_iter().flatten().map(|entry| {
            self.look_at(1)?;
            let entry = entry.ok()?;
            Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?))
        });
        entries.collect()
    }

    fn look_at(&mut self, entries: usize) -> Option<()> {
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
