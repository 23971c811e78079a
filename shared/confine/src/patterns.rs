//! The path patterns of a plan, matched one component at a time.
//!
//! A search carries a [`Cursor`] down the tree: the places in each glob that the path so far has
//! reached. So an entry costs one comparison for each name that could come next, a folder in which
//! only literal names could match is never listed, and a pattern goes on through a link.

use std::path::{Component, Path};

use hf_policy::{NamePattern, Part};

/// What is done to the paths that a pattern matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PatternEffect {
    /// Marks the top of a writable tree, so that the search comes there.
    Enter,
    /// Marks a tree that is listed whole at the start, for its FIFOs.
    Scan,
    /// It cannot be changed, removed or renamed.
    Seal,
    /// It cannot be opened, unless it is a folder.
    HideFile,
    /// It cannot be opened.
    Hide,
}

/// A glob from `/`.
pub type RootedGlob = Vec<Part>;

/// The glob for `root` and then `rest`.
pub fn glob(root: &Path, rest: &[Part]) -> RootedGlob {
    let names = root.components().filter(|part| *part != Component::RootDir);
    let literal =
        names.map(|name| NamePattern::Exact(name.as_os_str().to_string_lossy().into_owned()));
    literal.map(Part::Name).chain(rest.iter().cloned()).collect()
}

/// The glob for `root` and all under it.
pub fn tree(root: &Path) -> RootedGlob {
    glob(root, &[Part::Deep])
}

#[derive(Clone)]
struct Entry {
    parts: RootedGlob,
    /// Shared by the globs of one rule and by its exceptions.
    rule: usize,
    effect: PatternEffect,
    is_exception: bool,
    /// It is no rule of the user's own, so its `**` stops at an ignored folder.
    is_default: bool,
}

/// All the patterns of a plan.
#[derive(Clone, Default)]
pub struct Patterns {
    entries: Vec<Entry>,
}

impl Patterns {
    /// Gives `effect` to what one of `globs` matches, and none of `exceptions` does.
    pub fn add(
        &mut self,
        effect: PatternEffect,
        globs: Vec<RootedGlob>,
        exceptions: Vec<RootedGlob>,
    ) {
        let rule = self.entries.len();
        for (globs, is_exception) in [(globs, false), (exceptions, true)] {
            let entry = |parts| Entry { parts, rule, effect, is_exception, is_default: false };
            self.entries.extend(globs.into_iter().map(entry));
        }
    }

    /// As [`Self::add`], for a preset's rule.
    pub fn add_default(
        &mut self,
        effect: PatternEffect,
        globs: Vec<RootedGlob>,
        exceptions: Vec<RootedGlob>,
    ) {
        let first = self.entries.len();
        self.add(effect, globs, exceptions);
        self.entries[first..].iter_mut().for_each(|entry| entry.is_default = !entry.is_exception);
    }

    /// The cursor for `/`, over the patterns with one of `effects`.
    pub fn start(&self, effects: &[PatternEffect]) -> Cursor<'_> {
        let mut cursor = Cursor::default();
        for entry in self.entries.iter().filter(|entry| effects.contains(&entry.effect)) {
            cursor.reach(entry, 0);
        }
        cursor
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    entry: &'a Entry,
    at: usize,
    /// The part at `at`, which is `None` once the glob has matched.
    next: Option<&'a Part>,
}

/// The places in the globs that a path has reached, in the order of the globs.
#[derive(Clone, Default)]
pub struct Cursor<'a> {
    places: Vec<Place<'a>>,
}

/// macOS opens `.GIT` for `.git`, so there the policy holds its deny rules in folded case.
fn matches(pattern: &NamePattern, name: &str) -> bool {
    let is = |name: &str| match pattern {
        NamePattern::Exact(exact) => exact == name,
        _ => pattern.matches(name),
    };
    is(name) || (cfg!(target_os = "macos") && is(&hf_policy::fold(name)))
}

impl<'a> Cursor<'a> {
    fn reach(&mut self, entry: &'a Entry, at: usize) {
        let mut own = self.places.iter().rev().take_while(|place| std::ptr::eq(place.entry, entry));
        if !own.any(|place| place.at == at) {
            let next = entry.parts.get(at);
            self.places.push(Place { entry, at, next });
            if matches!(next, Some(Part::Deep)) {
                self.reach(entry, at + 1);
            }
        }
    }

    fn advance(&self, name: Option<&str>, keeps_deep: impl Fn(&Entry) -> bool) -> Self {
        let mut next = Cursor { places: Vec::with_capacity(self.places.len()) };
        for place in &self.places {
            match place.next {
                Some(Part::Deep) if keeps_deep(place.entry) => next.reach(place.entry, place.at),
                Some(Part::Name(pattern)) if name.is_some_and(|name| matches(pattern, name)) => {
                    next.reach(place.entry, place.at + 1)
                }
                _ => {}
            }
        }
        next
    }

    /// The cursor for an entry called `name`, or for any that none of [`Self::names`] matches.
    pub fn step(&self, name: Option<&str>) -> Self {
        self.advance(name, |_| true)
    }

    /// The cursor for where a link called `name` leads. A `**` does not go through links.
    pub fn step_through_link(&self, name: &str) -> Self {
        self.advance(Some(name), |entry| entry.is_exception)
    }

    /// The cursor for an ignored folder, without the searching that is not done there.
    pub fn pass_over(&self, is_large: bool) -> Self {
        let stays = |place: &&Place<'a>| {
            let Entry { parts, effect, is_default, .. } = place.entry;
            let is_search = |at: usize| at + 1 < parts.len() && matches!(parts[at], Part::Deep);
            match effect {
                PatternEffect::Scan => !is_large,
                _ if !is_default => true,
                PatternEffect::Seal => {
                    !is_search(place.at) && !place.at.checked_sub(1).is_some_and(is_search)
                }
                _ => !(is_large && is_search(place.at)),
            }
        };
        Cursor { places: self.places.iter().filter(stays).copied().collect() }
    }

    fn active(&self) -> impl Iterator<Item = &Place<'a>> {
        self.places.iter().filter(|place| !place.entry.is_exception)
    }

    /// Whether no pattern can match here or below.
    pub fn is_spent(&self) -> bool {
        self.active().next().is_none()
    }

    /// The names that could come next.
    pub fn names(&self) -> Names<'a> {
        let name = |place: &Place<'a>| match place.next {
            Some(Part::Name(name)) => Some(name),
            _ => None,
        };
        Names(self.places.iter().filter_map(name).collect())
    }

    /// Whether a wildcard comes next in a pattern whose effect `counts`.
    pub fn needs_listing(&self, counts: impl Fn(PatternEffect) -> bool) -> bool {
        self.active().any(|place| {
            counts(place.entry.effect)
                && !matches!(place.next, None | Some(Part::Name(NamePattern::Exact(_))))
        })
    }

    /// Whether a pattern with `effect` matches here. A folder that may hold an exception does not
    /// match as a tree: its entries are judged one by one.
    pub fn has(&self, effect: PatternEffect, is_folder: bool) -> bool {
        let mut matched = self.active().filter(|it| it.next.is_none() && it.entry.effect == effect);
        matched.any(|place| {
            let is_tree = is_folder && matches!(place.entry.parts.last(), Some(Part::Deep));
            !self.places.iter().any(|other| {
                other.entry.is_exception
                    && other.entry.rule == place.entry.rule
                    && (other.next.is_none() || is_tree)
            })
        })
    }
}

/// The names that could come next at a cursor.
pub struct Names<'a>(Vec<&'a NamePattern>);

impl<'a> Names<'a> {
    /// Whether one of them matches `name`.
    pub fn contain(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, name))
    }

    /// Those that are no wildcards, once each.
    pub fn literals(&self) -> std::collections::BTreeSet<&'a str> {
        let literal = |name: &&'a NamePattern| match name {
            NamePattern::Exact(exact) => Some(exact.as_str()),
            _ => None,
        };
        self.0.iter().filter_map(literal).collect()
    }
}
