//! A set of absolute paths, each with the effect that put it there.

use std::collections::BTreeMap;

/// Says, by its position in the list, whether an effect is one to take into account.
pub type Counts<'a> = &'a dyn Fn(usize) -> bool;

/// Takes every effect into account.
pub const ALL: Counts = &|_| true;

/// The value is the lowest and the highest position of the effects that added the path.
#[derive(Default)]
pub struct PathSet(BTreeMap<String, [usize; 2]>);

impl PathSet {
    /// Adds `path`, on behalf of the effect at that position.
    pub fn add(&mut self, path: &str, effect: usize) {
        let [first, last] = self.0.entry(path.to_owned()).or_insert([effect; 2]);
        (*first, *last) = (effect.min(*first), effect.max(*last));
    }

    /// How many paths there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A number that grows whenever the set has something new to say.
    pub fn size(&self) -> usize {
        self.0.values().map(|[first, last]| 1 + last - first).sum()
    }

    /// Whether `path` itself is in the set.
    pub fn has(&self, path: &str, counts: Counts) -> bool {
        self.0.get(path).is_some_and(|effects| effects.iter().copied().any(counts))
    }

    /// Whether `path` or a directory above it is in the set.
    pub fn covers(&self, path: &str, counts: Counts) -> bool {
        let above = path.match_indices('/').filter_map(|(at, _)| path.get(..at.max(1)));
        !self.is_empty() && above.chain([path]).any(|path| self.has(path, counts))
    }

    /// The members that lie under `directory`, as paths from it.
    pub fn under<'a>(
        &'a self,
        directory: &str,
        counts: Counts<'a>,
    ) -> impl Iterator<Item = &'a str> {
        let prefix = format!("{}/", directory.trim_end_matches('/'));
        self.0
            .range(prefix.clone()..)
            .map_while(move |(path, effects)| Some((path.strip_prefix(&prefix)?, effects)))
            .filter(move |(_, effects)| effects.iter().copied().any(counts))
            .map(|(rest, _)| rest)
    }

    /// Whether a member is `path`, or lies above or under it.
    pub fn overlaps(&self, path: &str, counts: Counts) -> bool {
        self.covers(path, counts) || self.under(path, counts).next().is_some()
    }
}
