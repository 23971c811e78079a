//! Paths and link targets as bytes, which is all that a file system or git promises of them.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path with `/` between its parts. Unless it is a link's target, it is relative to a root, which
/// is the empty name. A folder sorts before all that it holds.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Box<[u8]>);

impl Name {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Name(bytes.as_ref().into())
    }

    pub fn of(path: &Path) -> Self {
        Name::new(path.as_os_str().as_bytes())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, rest: impl AsRef<[u8]>) -> Name {
        let rest = rest.as_ref();
        let slash: &[u8] = if self.is_root() || rest.is_empty() { b"" } else { b"/" };
        Name([&self.0, slash, rest].concat().into())
    }

    /// Where it lies under `root`, with no trailing slash.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() { root.to_owned() } else { root.join(self.path()) }
    }

    pub fn parent(&self) -> Name {
        Name::new(&self.0[..self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
    }

    pub fn last(&self) -> &[u8] {
        self.parts().next_back().unwrap_or_default()
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|part| !part.is_empty())
    }

    /// Itself and the folders above it, the nearest first and the root last.
    pub fn ancestors(&self) -> impl Iterator<Item = Name> + use<> {
        std::iter::successors(Some(self.clone()), |name| (!name.is_root()).then(|| name.parent()))
    }

    /// What follows `folder`, if this is it or lies in it.
    pub fn strip(&self, folder: &Name) -> Option<Name> {
        match self.0.strip_prefix(&*folder.0)? {
            rest if folder.is_root() || rest.is_empty() => Some(Name::new(rest)),
            rest => rest.strip_prefix(b"/").map(Name::new),
        }
    }

    pub fn is_within(&self, folder: &Name) -> bool {
        let rest = self.0.strip_prefix(&*folder.0);
        folder.is_root() || rest.is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
    }

    /// The range of a sorted map that holds what lies in this folder, which is not the root.
    pub fn contents(&self) -> std::ops::Range<Name> {
        Name([&self.0, &b"/"[..]].concat().into())..Name([&self.0, &b"0"[..]].concat().into())
    }

    /// Whether one of its parts is what git takes for `.git`.
    pub fn is_in_git_folder(&self) -> bool {
        self.parts().any(is_dot_git)
    }
}

/// Case is ignored, as some file systems do.
pub fn is_dot_git(part: &[u8]) -> bool {
    part.eq_ignore_ascii_case(b".git")
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&if self.is_root() { ".".into() } else { self.text() })
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(formatter)
    }
}

/// JSON has no string for bytes that are not UTF-8, so those are stored as numbers.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        String::from_utf8(self.0.to_vec())
            .map_or_else(|error| Stored::Bytes(error.into_bytes()), Stored::Text)
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => Name::new(text),
            Stored::Bytes(bytes) => Name::new(bytes),
        })
    }
}
