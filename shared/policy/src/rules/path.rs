//! `read:` and `write:` patterns.
//!
//! A glob is a literal root and a list of components. Matching keeps the set of positions that a
//! path can have reached, so it is linear, and it can also say what might match further down.

use std::borrow::Cow;

use crate::arg::base_name;
use crate::disk::{self, Disk};
use crate::pattern::{self, NamePattern};
use crate::workspace::Workspace;

const MAX_PARTS: usize = 63;

/// One glob for each alternative of its braces.
#[derive(Clone)]
pub struct PathGlobs(Vec<Glob>);

/// One alternative of a path rule.
#[derive(Clone)]
pub struct Glob {
    /// The absolute path up to the first wildcard.
    pub root: String,
    /// The components from there on.
    pub parts: Vec<Part>,
    /// It has been through [`crate::fold`], and so must whatever it is compared with.
    pub is_folded: bool,
}

/// One component of a glob.
#[derive(Clone)]
pub enum Part {
    /// `**`: any number of components, or none.
    Deep,
    /// Exactly one component.
    Name(NamePattern),
}

/// The positions in `Glob::parts` that a path can have reached, one bit each.
type States = u64;

impl PathGlobs {
    /// Reads what follows `read:` or `write:`. A rule that `allows` is read more strictly.
    pub fn parse(text: &str, allows: bool, workspace: &Workspace) -> Result<Self, &'static str> {
        // macOS opens `.GIT` for `.git`, so there a refusal covers every such spelling.
        Self::parse_folding(text, allows, pattern::NAMES_FOLD && !allows, workspace)
    }

    fn parse_folding(
        text: &str,
        allows: bool,
        folds: bool,
        workspace: &Workspace,
    ) -> Result<Self, &'static str> {
        let mut globs = Vec::new();
        for text in pattern::expand_braces(text).ok_or("its braces must pair, and may not nest")? {
            let (from, relative) = match text.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    (workspace.home().ok_or("HOME is not set, so `~` has no meaning")?, rest)
                }
                Some(_) => return Err("`~` must be followed by `/`"),
                None if text.starts_with('/') => ("/", &*text),
                None => (workspace.root(), &*text),
            };
            let glob = Glob::parse(from, relative)?;
            let mut roots = vec![glob.root.clone()];
            // A link that a checkout brought along must not stretch a rule that allows.
            if (!allows || text.starts_with(['/', '~'])) && glob.root != workspace.root() {
                roots.extend(Disk::default().resolve("/", &glob.root).map(|real| real.path));
                roots.dedup();
            }
            for root in roots {
                if folds {
                    let parts = Glob::parse(from, &pattern::fold(relative))?.parts;
                    globs.push(Glob { root: pattern::fold(&root), parts, is_folded: true });
                }
                globs.push(Glob { root, ..glob.clone() });
            }
        }
        Ok(Self(globs))
    }

    /// Whether an absolute path matches.
    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(path))
    }

    /// The alternatives for which `keep` holds, if there are any.
    pub fn only(&self, keep: impl Fn(&Glob) -> bool) -> Option<Self> {
        let kept: Vec<Glob> = self.0.iter().filter(|glob| keep(glob)).cloned().collect();
        (!kept.is_empty()).then_some(Self(kept))
    }

    /// The alternatives.
    pub fn globs(&self) -> &[Glob] {
        &self.0
    }

    /// The paths that the pattern names with no wildcard.
    pub fn exact_paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|glob| glob.parts.is_empty()).map(|glob| &*glob.root)
    }

    /// Whether `directory` matches, and so does all that could lie under it.
    pub fn matches_tree(&self, directory: &str) -> bool {
        self.0.iter().any(|glob| {
            glob.parts.last().is_some_and(Part::is_deep) && glob.accepts(glob.states(directory))
        })
    }

    /// Whether some path under `directory` could match.
    pub fn may_match_under(&self, directory: &str) -> bool {
        self.0.iter().any(|glob| glob.begins_under(directory) || glob.next(directory).count() > 0)
    }

    /// Whether something under `directory` could match because of where that directory is. What
    /// matches by its name alone, after a `**`, does not count.
    pub fn depends_on(&self, directory: &str) -> bool {
        self.0.iter().any(|glob| {
            glob.begins_under(directory)
                || glob.next(directory).any(|(at, part)| !part.is_deep() && !glob.floats(at))
        })
    }

    /// Whether a file called `name` matches in some directory.
    pub fn may_match_name(&self, name: &str) -> bool {
        self.0.iter().any(|glob| match glob.parts.last() {
            _ if matches!(name, "." | "..") => true,
            None => base_name(&glob.root) == glob.form(name),
            Some(Part::Deep) => true,
            Some(Part::Name(last)) => last.matches(&glob.form(name)),
        })
    }

    /// Whether the pattern picks files by their whole name, and not whatever is in a directory.
    pub fn ends_in_a_name(&self) -> bool {
        self.0
            .iter()
            .any(|glob| matches!(glob.parts.last(), None | Some(Part::Name(NamePattern::Exact(_)))))
    }

    /// Whether an absolute shell glob could produce a name that the pattern spells out. Without
    /// `loosely`, a name after `**` is not taken for what a leading `*` would match.
    pub fn may_match_glob(&self, shell_glob: &str, loosely: bool) -> bool {
        self.0.iter().any(|glob| {
            let names = glob.form(shell_glob).split('/').skip(1).map(NamePattern::shell).collect();
            let Some(names): Option<Vec<_>> = names else { return true };
            let mut names = names.iter();
            let mut root = glob.root.split('/').filter(|name| !name.is_empty());
            root.all(|fixed| names.next().is_some_and(|name| name.matches(fixed)))
                && glob.accepts(names.fold(glob.close(1), |states, name| {
                    glob.step(states, |at, part| match (part, name) {
                        (_, NamePattern::Exact(exact)) => part.matches(exact),
                        (NamePattern::Exact(fixed), NamePattern::Wild { pattern, .. }) => {
                            (loosely || !glob.floats(at) || !pattern.as_str().starts_with('*'))
                                && name.matches(fixed)
                        }
                        (_, NamePattern::Wild { pattern, .. }) => part.matches(pattern.as_str()),
                    })
                }))
        })
    }

    /// Whether removing `directory` reaches the pattern's root, or a name that it spells directly
    /// there and that `is_denied`.
    pub fn reaches_top_of(
        &self,
        directory: &str,
        is_denied: impl Fn(&str) -> bool,
        disk: &mut Disk,
    ) -> bool {
        self.0.iter().any(|glob| {
            glob.begins_under(directory)
                || glob.next(directory).any(|(_, part)| match part {
                    Part::Name(NamePattern::Exact(name)) => {
                        let path = disk::join(directory, name);
                        disk.exists(directory, name) && (is_denied(&path) || self.depends_on(&path))
                    }
                    _ => false,
                })
        })
    }
}

impl Part {
    fn is_deep(&self) -> bool {
        matches!(self, Self::Deep)
    }
}

impl Glob {
    fn parse(from: &str, relative: &str) -> Result<Self, &'static str> {
        let mut glob = Self { root: from.to_owned(), parts: Vec::new(), is_folded: false };
        for name in relative.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == "**" {
                glob.parts.push(Part::Deep);
                continue;
            }
            match NamePattern::rule(name).ok_or("it is not a valid glob")? {
                NamePattern::Exact(name) if glob.parts.is_empty() => {
                    glob.root = disk::join(&glob.root, &name)
                }
                _ if name == ".." => return Err("`..` cannot follow a wildcard"),
                name => glob.parts.push(Part::Name(name)),
            }
        }
        if relative.ends_with('/') {
            glob.parts.push(Part::Deep);
        }
        if glob.parts.len() > MAX_PARTS {
            return Err("it has more than 63 components after its first wildcard");
        }
        Ok(glob)
    }

    /// Whether an absolute path matches.
    pub fn matches(&self, path: &str) -> bool {
        let lacks_name = !self.is_folded && self.fixed_name().is_some_and(|it| !path.contains(it));
        !lacks_name && self.accepts(self.states(path))
    }

    /// A component after the root that every matching path has.
    pub(crate) fn fixed_name(&self) -> Option<&str> {
        self.parts.iter().find_map(|part| match part {
            Part::Name(NamePattern::Exact(name)) => Some(&**name),
            _ => None,
        })
    }

    /// `text`, ready to be compared with this glob.
    fn form<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_folded { pattern::fold(text).into() } else { text.into() }
    }

    fn begins_under(&self, directory: &str) -> bool {
        disk::under(&self.root, &self.form(directory)).is_some_and(|rest| !rest.is_empty())
    }

    /// Whether the part at this position follows a `**`, and so can match at any depth.
    fn floats(&self, at: usize) -> bool {
        self.parts.get(at.wrapping_sub(1)).is_some_and(Part::is_deep)
    }

    /// The parts that an entry of `directory` would be held against, with their positions.
    fn next(&self, directory: &str) -> impl Iterator<Item = (usize, &Part)> {
        let states = self.states(directory);
        self.parts.iter().enumerate().filter(move |(at, _)| states >> at & 1 == 1)
    }

    fn states(&self, path: &str) -> States {
        let path = self.form(path);
        let Some(rest) = disk::under(&path, &self.root) else { return 0 };
        rest.split('/')
            .filter(|name| !name.is_empty())
            .fold(self.close(1), |states, name| self.step(states, |_, part| part.matches(name)))
    }

    fn step(&self, states: States, matches: impl Fn(usize, &NamePattern) -> bool) -> States {
        let live = self.parts.iter().enumerate().filter(|(at, _)| states >> at & 1 == 1);
        self.close(live.fold(0, |next, (at, part)| match part {
            Part::Deep => next | 1 << at,
            Part::Name(name) => next | States::from(matches(at, name)) << (at + 1),
        }))
    }

    /// Adds the positions reached by letting each `**` match nothing.
    fn close(&self, states: States) -> States {
        let deep = self.parts.iter().enumerate().filter(|(_, part)| part.is_deep());
        deep.fold(states, |states, (at, _)| states | (states >> at & 1) << (at + 1))
    }

    fn accepts(&self, states: States) -> bool {
        states >> self.parts.len() & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folding_refusal_covers_every_spelling_of_a_name() {
        let workspace = Workspace { root: "/Wörk".into(), home: None };
        for (glob, path) in [
            ("**/.git/**", "/Wörk/a/.GIT/config"),
            ("Été/**", "/WÖRK/éTÉ/a"),
            ("caf\u{e9}", "/Wo\u{308}rk/cafe\u{301}"),
            ("**/cafe\u{301}*", "/Wörk/a/CAF\u{c9}.txt"),
            ("caf?", "/Wörk/cafe\u{301}"),
            ("**/.ssh/*", "/Wörk/.\u{17f}\u{17f}h/id"),
            ("**/.ssh/*", "/Wörk/.\u{1e9e}h/id"),
            ("**/.kimi/**", "/Wörk/.\u{212a}imi"),
            ("ΟΔΟΣ", "/Wörk/οδος"),
        ] {
            let parse = |folds| PathGlobs::parse_folding(glob, false, folds, &workspace).unwrap();
            assert!(parse(true).matches(path), "{glob} misses {path}");
            assert!(!parse(false).matches(path), "{glob} matches {path} without folding");
        }
        let folded = PathGlobs::parse_folding("Été/key", false, true, &workspace).unwrap();
        assert!(!folded.matches("/Wörk/ete/key"));
        assert!(folded.depends_on("/wörk/ÉTÉ") && folded.may_match_glob("/Wörk/ÉTÉ/k*", true));
    }
}
