//! Which changed files may come out. It writes nothing, and sees the workspace only through
//! [`Surroundings`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hf_policy::WriteRefusal;

use crate::blobs::Hash;
use crate::changes::{Changes, LeftOut, Reason, State, hash_of, is_folder};
use crate::dir::Kind;
use crate::name::{Name, is_dot_git};
use crate::rules::Rules;
use crate::shape::{has_shape, is_data, is_gits, is_plain};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// How far below a new link's target to look for what would get a denied name through it.
const ALIAS_DEPTH: usize = 3;

/// The workspace as it is, and the contents that the changes name.
pub trait Surroundings {
    fn root(&self) -> &Path;
    /// A file's hash is not filled in.
    fn state(&self, path: &Name) -> Option<State>;
    fn names_in(&self, folder: &Name) -> Vec<Name>;
    /// The links that it has.
    fn links(&self) -> Vec<Name>;
    /// `None` unless it is a short text.
    fn text(&self, hash: Hash) -> Option<String>;
}

/// The workspace as it would be after the changes.
struct Outcome<'a> {
    changes: &'a Changes,
    around: &'a dyn Surroundings,
}

/// Leaves out what must not arrive, and marks what the policy denies.
pub fn judge(changes: &mut Changes, rules: &Rules, around: &dyn Surroundings) {
    let repositories = Outcome { changes, around }.unsafe_repositories();
    changes.leave_out(repositories);
    // Leaving one link out can change where another leads.
    loop {
        let links = Outcome { changes, around }.leaving_links();
        if links.is_empty() {
            break;
        }
        changes.leave_out(links);
    }
    let denials = Outcome { changes, around }.denials(rules);
    for (file, denial) in changes.files.iter_mut().zip(denials) {
        file.denial = denial;
    }
}

impl Outcome<'_> {
    fn state(&self, path: &Name) -> Option<State> {
        self.changes.file(path).map_or_else(|| self.around.state(path), |it| it.state.after.clone())
    }

    fn changes_in(&self, folder: &Name) -> &[crate::changes::FileChange] {
        let files = &self.changes.files;
        let position = |path: &Name| files.partition_point(|file| file.path < *path);
        let range = folder.contents();
        if folder.is_root() { files } else { &files[position(&range.start)..position(&range.end)] }
    }

    /// Where the link at `path` leads. `None` if that is out of the workspace, or nowhere.
    fn resolve(&self, path: &Name) -> Option<Name> {
        let mut here = path.parent();
        let mut ahead = vec![Name::new(path.last())];
        let mut followed = 0;
        while let Some(part) = ahead.pop() {
            match part.bytes() {
                b"." => {}
                b".." => here = (!here.is_root()).then(|| here.parent())?,
                _ => match self.state(&here.join(&part)) {
                    Some(State::Link { mut target }) => {
                        followed += 1;
                        if followed > MAX_LINKS {
                            return None;
                        }
                        if target.path().is_absolute() {
                            target = Name::of(target.path().strip_prefix(self.around.root()).ok()?);
                            here = Name::default();
                        }
                        ahead.extend(target.parts().rev().map(Name::new));
                    }
                    _ => here = here.join(&part),
                },
            }
        }
        Some(here)
    }

    fn new_links(&self) -> impl Iterator<Item = &Name> {
        let links = self
            .changes
            .files
            .iter()
            .filter(|it| matches!(it.state.after, Some(State::Link { .. })));
        links.map(|link| &link.path)
    }

    fn leaving_links(&self) -> Vec<LeftOut> {
        let leaving = self.new_links().filter(|link| self.resolve(link).is_none());
        leaving.map(|link| LeftOut::new(link.clone(), Reason::Link, false)).collect()
    }

    /// What would give git settings or hooks of the run's: in a `.git`, or in any folder that has
    /// the shape of one.
    fn unsafe_repositories(&self) -> Vec<LeftOut> {
        let arriving = || self.changes.files.iter().filter(|file| file.state.after.is_some());
        let folded = |path: &Name| path.parent().join(path.last().to_ascii_lowercase());
        let arriving_names: BTreeSet<Name> = arriving().map(|file| folded(&file.path)).collect();
        let has = |folder: &Name, name: &str| {
            arriving_names.contains(&folder.join(name.to_ascii_lowercase()))
                // A folder that the run removed may have to stay, for what it could not see there.
                || self.around.state(&folder.join(name)).is_some()
        };
        let is_new =
            |path: &Name| self.changes.file(path).is_some_and(|it| !is_folder(&it.state.before));
        let mut left_out = Vec::new();
        let places: BTreeSet<Name> =
            self.changes.files.iter().flat_map(|file| file.path.ancestors()).collect();
        for place in places {
            let state =
                if place.is_root() { Some(State::Folder { mode: 0 }) } else { self.state(&place) };
            if !is_folder(&state) {
                // The files of a new worktree are of no use without the file that makes it one.
                if is_dot_git(place.last()) && state.is_some() {
                    left_out.push(Some(place.parent()).filter(is_new).unwrap_or(place));
                }
            } else if is_dot_git(place.last()) || has_shape(|name| has(&place, name)) {
                let had_shape = has_shape(|name| self.around.state(&place.join(name)).is_some());
                let inner = || {
                    self.changes_in(&place)
                        .iter()
                        .filter_map(|it| Some((it, it.path.strip(&place)?)))
                };
                if is_new(&place) {
                    let is_safe = inner().all(|(file, path)| {
                        let after = &file.state.after;
                        is_plain(&path, kind_of(after), || self.around.text(hash_of(after)?))
                    });
                    left_out.extend((!is_safe).then_some(place));
                } else {
                    let is_refused = |path: &Name, after: &Option<State>| match had_shape {
                        true => is_gits(path) && !is_data(path, kind_of(after)),
                        false => is_gits(path) || is_dot_git(place.last()),
                    };
                    let refused =
                        inner().filter(|(file, path)| is_refused(path, &file.state.after));
                    left_out.extend(refused.map(|(file, _)| file.path.clone()));
                }
            }
        }
        left_out.sort();
        let is_removal = |path: &Name| self.state(path).is_none();
        left_out
            .into_iter()
            .map(|path| LeftOut::new(path.clone(), Reason::Git, is_removal(&path)))
            .collect()
    }

    /// For each file, why the policy denies it.
    fn denials(&self, rules: &Rules) -> Vec<Option<String>> {
        let mut aliases: BTreeMap<Name, Vec<Name>> = BTreeMap::new();
        for link in self.around.links().iter().chain(self.new_links()) {
            if let Some(target) = self.resolve(link).filter(|target| target != link) {
                aliases.entry(target).or_default().push(link.clone());
            }
        }
        let by_rule =
            |path: &Name| rules.refusal(path).filter(|it| *it != WriteRefusal::NotAllowed);
        let through_link = |path: &Name| {
            let targets = path
                .ancestors()
                .filter_map(|above| Some((aliases.get(&above)?, path.strip(&above)?)));
            let mut names =
                targets.flat_map(|(links, rest)| links.iter().map(move |link| link.join(&rest)));
            names.find_map(|name| Some(format!("as {name}, {}", by_rule(&name)?)))
        };
        let mut needed = BTreeSet::new();
        let mut denials = vec![None; self.changes.files.len()];
        // A folder that no rule allows may be made or removed for a file that one does.
        for (file, denial) in self.changes.files.iter().zip(&mut denials).rev() {
            let is_needed = file.without_folders().is_none() && needed.contains(&file.path);
            *denial = if is_needed { by_rule(&file.path) } else { rules.refusal(&file.path) }
                .map(|it| it.to_string());
            if denial.is_none() && !aliases.is_empty() {
                *denial = through_link(&file.path);
            }
            if denial.is_none() && matches!(file.state.after, Some(State::Link { .. })) {
                *denial = self
                    .resolve(&file.path)
                    .and_then(|target| self.gains_name(&file.path, &target, &by_rule, 0));
            }
            if denial.is_none() {
                needed.insert(file.path.parent());
            }
        }
        denials
    }

    /// Whether something under `target` that is not denied is so under the name that `link` gives it.
    fn gains_name(
        &self,
        link: &Name,
        target: &Name,
        refusal: &dyn Fn(&Name) -> Option<WriteRefusal>,
        depth: usize,
    ) -> Option<String> {
        let names = if depth < ALIAS_DEPTH { self.around.names_in(target) } else { Vec::new() };
        names.iter().filter(|name| !is_dot_git(name.bytes())).find_map(|name| {
            let (alias, real) = (link.join(name), target.join(name));
            match refusal(&alias) {
                Some(why) => refusal(&real).is_none().then(|| format!("as {alias}, {why}")),
                None => self.gains_name(&alias, &real, refusal, depth + 1),
            }
        })
    }
}

fn kind_of(state: &Option<State>) -> Kind {
    match state {
        Some(State::Folder { .. }) => Kind::Folder,
        Some(State::Link { .. }) => Kind::Link,
        _ => Kind::File,
    }
}
