//! Knowing a git folder by its shape. Git obeys the settings and hooks of any folder that has it,
//! whatever its name.

use std::io;
use std::path::Path;

use crate::dir::{Dir, Kind};
use crate::git::settings::is_initial;
use crate::name::Name;

/// Whether a folder has the shape, given which names it `has`.
pub fn has_shape(has: impl Fn(&str) -> bool) -> bool {
    has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}

fn is_among(names: &str, path: &Name) -> bool {
    let first = path.parts().next().unwrap_or_default();
    names.split(' ').any(|name| name.as_bytes().eq_ignore_ascii_case(first))
}

/// Whether git reads this path of a git folder.
pub fn is_gits(path: &Name) -> bool {
    let names = "HEAD commondir gitdir config config.worktree hooks objects refs modules worktrees \
                 info rebase-merge rebase-apply sequencer";
    is_among(names, path)
}

/// Whether it is history or a record of a git folder, which makes git run nothing.
pub fn is_data(path: &Name, kind: Kind) -> bool {
    let names = "HEAD description index packed-refs shallow objects refs reftable logs info branches \
                 COMMIT_EDITMSG ORIG_HEAD FETCH_HEAD AUTO_MERGE";
    let borrows = path.text().to_ascii_lowercase().ends_with("alternates");
    is_among(names, path) && !borrows && kind != Kind::Link
}

/// Whether `git init`, `git clone` or a commit could have made this in a git folder. `text` gives
/// its content.
pub fn is_plain(path: &Name, kind: Kind, text: impl FnOnce() -> Option<String>) -> bool {
    match (path.bytes(), kind) {
        (b"config", Kind::File) => text().is_some_and(|text| is_initial(&text)),
        (b"hooks", Kind::Folder) => true,
        (name, Kind::File) if name.starts_with(b"hooks/") => name.ends_with(b".sample"),
        _ => is_data(path, kind),
    }
}

/// What git would make of a folder on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    NoRepository,
    /// It has no hooks, and no settings but those that `git init` or `git clone` write.
    Plain,
    /// It can make git run a program.
    Steering,
}

impl Shape {
    pub fn of(folder: &Path) -> Shape {
        if !has_shape(|name| folder.join(name).symlink_metadata().is_ok()) {
            return Shape::NoRepository;
        }
        let check = || -> io::Result<bool> {
            let root = Dir::open(folder)?;
            for inner in ["", "hooks", "objects", "objects/info"].map(Name::new) {
                for (name, kind) in
                    crate::error::if_present(root.descend(&inner).and_then(|it| it.list()))?
                        .into_iter()
                        .flatten()
                {
                    let path = inner.join(name);
                    let text = || String::from_utf8(root.read(&path, 1 << 20).ok()??).ok();
                    if is_gits(&path) && !is_plain(&path, kind, text) {
                        return Ok(false);
                    }
                }
            }
            Ok(true)
        };
        if check().unwrap_or(false) { Shape::Plain } else { Shape::Steering }
    }

    /// Whether making `path`, given from a folder, can give that the shape or a program to run.
    pub fn depends_on(path: &Path) -> bool {
        let path = Name::of(path);
        is_gits(&path) && (path.parts().count() == 1 || !is_data(&path, Kind::File))
    }
}
