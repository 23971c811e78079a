//! Where an agent keeps a file or a folder.

use std::path::{Path, PathBuf};

/// A path that lies in the home folder unless a variable moves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The variable that moves it, or none if this is empty.
    pub variable: &'static str,
    /// The path, from the home folder, for which the variable stands.
    pub stands_for: &'static str,
    folder: &'static str,
    name: &'static str,
}

impl Place {
    /// `$variable`, or else `~/stands_for`.
    pub const fn new(variable: &'static str, stands_for: &'static str) -> Place {
        Place { variable, stands_for, folder: "", name: "" }
    }

    /// A path from the home folder that nothing moves.
    pub const fn in_home(path: &'static str) -> Place {
        Place::new("", path)
    }

    /// The agent's own folder, below a place that other programs use too.
    pub const fn below(self, folder: &'static str) -> Place {
        Place { folder, ..self }
    }

    /// A path in this folder.
    pub const fn join(self, name: &'static str) -> Place {
        Place { name, ..self }
    }

    /// Its usual path, from the home folder.
    pub fn relative(self) -> PathBuf {
        self.under(Path::new(self.stands_for))
    }

    /// Its path, given the path that each `variable` holds.
    pub fn path(self, variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
        self.moved(&variable).or_else(|| self.usual(&variable))
    }

    pub(crate) fn usual(self, variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
        Some(variable("HOME")?.join(self.relative()))
    }

    pub(crate) fn moved(self, variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
        let top = Some(self.variable).filter(|name| !name.is_empty()).and_then(variable)?;
        Some(self.under(&top))
    }

    fn under(self, top: &Path) -> PathBuf {
        // An empty part would leave a slash at the end.
        top.join(self.folder).join(self.name).components().collect()
    }
}
