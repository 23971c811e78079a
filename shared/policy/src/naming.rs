//! Which paths the allow rules name, and how much of the workspace they let be written.
//!
//! A rule names a path when its fixed beginning is that path or lies in it. That lifts a built-in
//! default there, for just what the rule matches.

use std::path::Path;

use crate::disk;
use crate::policy::Policy;
use crate::rules::path::{Glob, PathGlobs};
use crate::rules::{List, Matcher, Origin};

/// The kind of a path rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAccess {
    /// `read:`.
    Read,
    /// `write:`.
    Write,
}

impl FileAccess {
    /// The pattern of a rule of this kind.
    pub(crate) fn paths(self, matcher: &Matcher) -> Option<&PathGlobs> {
        match (self, matcher) {
            (Self::Read, Matcher::Read(paths)) | (Self::Write, Matcher::Write(paths)) => {
                Some(paths)
            }
            _ => None,
        }
    }
}

/// How much of the workspace the allow rules let be written, before any deny rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteScope {
    /// None of it.
    Nothing,
    /// Some paths.
    Part,
    /// All of it, as by `write:**`.
    Whole,
}

impl Policy {
    /// The globs of the allow rules that name `place`. Those that begin at `/`, at the workspace
    /// or at `/tmp` name nothing.
    pub fn naming<'a>(
        &'a self,
        access: FileAccess,
        place: &Path,
    ) -> impl Iterator<Item = &'a Glob> + use<'a> {
        let place = self.absolute(place);
        self.allowed(access).flat_map(PathGlobs::globs).filter(move |glob| {
            !matches!(&*glob.root, "/" | "/tmp" | "/private/tmp")
                && glob.root != self.workspace().root()
                && disk::is_within(&glob.root, &place)
        })
    }

    /// Whether an allow rule that names `place` matches `path`.
    pub fn names(&self, access: FileAccess, place: &Path, path: &Path) -> bool {
        let path = self.absolute(path);
        self.naming(access, place).any(|glob| glob.matches(&path))
    }

    /// How much of the workspace may be written.
    pub fn write_scope(&self) -> WriteScope {
        let root = self.workspace().root();
        let opened = || self.writable();
        if opened().any(|paths| paths.matches_tree(root)) {
            WriteScope::Whole
        } else if opened().any(|paths| paths.may_match_under(root)) {
            WriteScope::Part
        } else {
            WriteScope::Nothing
        }
    }

    /// Whether it holds the guard on git's settings and hooks.
    pub fn guards_git(&self) -> bool {
        self.rules.has_guards()
    }

    /// Whether commits, refs and the index may change: the whole workspace may be written, and no
    /// rule of the user's own denies writing `.git`.
    pub fn may_change_git(&self) -> bool {
        let head = disk::join(self.workspace().root(), ".git/HEAD");
        let mut denials = self.rules.of([List::HardStop, List::Deny]).map(|(_, rule)| rule);
        self.write_scope() == WriteScope::Whole
            && !denials.any(|rule| {
                rule.origin == Origin::User
                    && matches!(rule.matcher, Matcher::Write(_))
                    && rule.names_path(&head)
            })
    }

    /// The patterns that allow writing real files. `/tmp` as a whole means the run's own, so it
    /// does not open a workspace that lies there.
    pub(crate) fn writable(&self) -> impl Iterator<Item = PathGlobs> {
        let root = self.workspace().root();
        self.allowed(FileAccess::Write).filter_map(move |paths| {
            paths.only(|glob| glob.root == root || !matches!(&*glob.root, "/tmp" | "/private/tmp"))
        })
    }

    fn allowed(&self, access: FileAccess) -> impl Iterator<Item = &PathGlobs> {
        self.rules.allow.iter().filter_map(move |rule| access.paths(&rule.matcher))
    }

    /// `path` from the workspace, as text.
    pub(crate) fn absolute(&self, path: &Path) -> String {
        disk::join(self.workspace().root(), &path.to_string_lossy())
    }
}
