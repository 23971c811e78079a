//! Private folders in the place of real ones, and real paths that show through them.
//!
//! An engine that redirects mounts each at the real path. For any other the private folder keeps
//! its own path, and holds a link to each real path that is shown. All of this must be done before
//! a command runs, since the private folders cannot be trusted after that.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use hf_base::Result;

use crate::additions::Additions;
use crate::engine::cannot;
use crate::layout::Entry;
use crate::run_folder::{RunFolder, make_private};

/// As in the kernel.
const MAX_LINKS: usize = 40;

/// Variables have been seen to name these. No program would run without them.
const SYSTEM_FOLDERS: [&str; 12] = [
    "/",
    "/bin",
    "/dev",
    "/dev/shm",
    "/etc",
    "/lib",
    "/opt",
    "/usr",
    "/usr/local",
    "/usr/local/share",
    "/usr/share",
    "/var",
];

/// A private folder that stands for a real one.
pub struct Replacement {
    /// Where to fill it.
    pub on_disk: PathBuf,
    /// The path by which the command reaches it.
    pub inside: PathBuf,
}

/// A path without links, which need not exist, and the links that led to it.
pub(crate) struct Resolved {
    pub path: PathBuf,
    pub links: Vec<PathBuf>,
}

/// Follows the links in the absolute `path`, as far as it exists.
pub(crate) fn resolve(path: &Path) -> Resolved {
    fn walk(resolved: &mut Resolved, path: &Path) {
        for component in path.components() {
            match component {
                Component::RootDir => resolved.path = "/".into(),
                Component::ParentDir => drop(resolved.path.pop()),
                Component::Normal(name) => {
                    resolved.path.push(name);
                    if resolved.links.len() < MAX_LINKS
                        && let Ok(target) = fs::read_link(&resolved.path)
                    {
                        resolved.links.push(resolved.path.clone());
                        resolved.path.pop();
                        walk(resolved, &target);
                    }
                }
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
    }
    let mut resolved = Resolved { path: "/".into(), links: Vec::new() };
    walk(&mut resolved, path);
    resolved
}

pub(crate) fn is_system_folder(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path == Path::new(folder))
}

impl RunFolder {
    /// Puts a private, writable folder in the place of `real`, and hides that. It is empty but for
    /// the way to what is shown below it.
    pub fn replace(&self, real: &Path, additions: &mut Additions) -> Result<Replacement> {
        let resolved = resolve(real);
        let real = &resolved.path;
        let replacement = match self.private_place(real, additions) {
            Some(on_disk) => {
                make_private(&on_disk)
                    .map_err(cannot(format_args!("make {}", on_disk.display())))?;
                let inside = if self.capabilities.redirects { real } else { &on_disk }.clone();
                Replacement { on_disk, inside }
            }
            None => {
                let on_disk = self.unused_folder()?;
                Replacement { inside: self.put(&on_disk, Some(real), additions), on_disk }
            }
        };
        self.restore_links(&resolved, additions);
        Ok(replacement)
    }

    /// Opens `real` for reading, if it exists and is closed. A home folder is never opened whole.
    pub fn show(&self, real: &Path, additions: &mut Additions) {
        if !real.exists() {
            return;
        }
        let resolved = resolve(real);
        let path = &resolved.path;
        if self.homes.contains(path) || additions.replaced.contains_key(path) {
            return;
        }
        if additions.is_closed(path) && !path.starts_with(self.base()) {
            additions.add(path, Entry::read_only());
        }
        self.make_reachable(&resolved, additions);
    }

    /// Shows the private folder `on_disk` for `real`, and gives its path inside. That is its own
    /// where the engine cannot redirect, or there is no `real` to mount it on.
    pub(crate) fn put(
        &self,
        on_disk: &Path,
        real: Option<&Path>,
        additions: &mut Additions,
    ) -> PathBuf {
        let real = real
            .filter(|real| !is_system_folder(real) && (real.is_dir() || additions.is_closed(real)));
        if let Some(real) = real {
            additions.replaced.insert(real.to_owned(), on_disk.to_owned());
            if self.capabilities.redirects {
                additions.add(real, Entry::writable().with_source(on_disk));
                return real.to_owned();
            }
            additions.add(real, Entry::hidden());
        }
        additions.add(on_disk, Entry::writable());
        on_disk.to_owned()
    }

    /// Lets an open path be found from the private folder above it, and by the links to it.
    pub(crate) fn make_reachable(&self, resolved: &Resolved, additions: &mut Additions) {
        if self.capabilities.redirects {
            // The engine makes the mount point, if one is needed.
            let place = additions.replacement_of(&resolved.path).map(|(top, rest)| top.join(rest));
            self.placed.borrow_mut().extend(place);
        } else if let Some(place) = place(&resolved.path, additions) {
            // Without the link, the path is still open under its real name.
            let _ = link_into(&resolved.path, &place);
            self.placed.borrow_mut().insert(place);
        }
        self.restore_links(resolved, additions);
    }

    /// Where on disk the command will find `real`, if that is in a private folder.
    pub(crate) fn private_place(&self, real: &Path, additions: &Additions) -> Option<PathBuf> {
        let (top, _) = additions.tree.entry_at(real)?;
        let is_private = additions.replaced.contains_key(top) && additions.is_closed(real);
        is_private.then(|| place(real, additions)).flatten()
    }

    /// Puts back the links on the way to a path, where they lie in a closed folder.
    pub(crate) fn restore_links(&self, resolved: &Resolved, additions: &mut Additions) {
        for link in &resolved.links {
            if !additions.is_closed(link) {
                continue;
            }
            let place = place(link, additions);
            if self.capabilities.redirects {
                additions.add(link, Entry::read_only());
            } else if let Some(place) = &place {
                let target = resolve(link).path;
                let private = additions.replacement_of(&target).map(|(top, rest)| top.join(rest));
                let _ = symlink(private.unwrap_or(target), place);
            }
            self.placed.borrow_mut().extend(place);
        }
    }
}

/// The path for `real` in the private folder that stands for one above it, with its parents made.
/// There is none at or behind a link, through which a write would reach a real file.
fn place(real: &Path, additions: &Additions) -> Option<PathBuf> {
    let (top, rest) = additions.replacement_of(real)?;
    let mut place = top.to_owned();
    for name in rest {
        if place != top {
            make_private(&place).ok()?;
        }
        place.push(name);
        if place.is_symlink() {
            return None;
        }
    }
    Some(place)
}

/// Makes `place` lead to `real`. A folder that is there already gets a link for each entry.
fn link_into(real: &Path, place: &Path) -> io::Result<()> {
    match place.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => symlink(real, place),
        Ok(found) if found.is_dir() => real
            .read_dir()?
            .flatten()
            .try_for_each(|entry| link_into(&entry.path(), &place.join(entry.file_name()))),
        found => found.map(drop),
    }
}
