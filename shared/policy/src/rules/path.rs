//! `read:` and `write:` patterns.

use crate::disk::{self, Disk};
use crate::pattern::{self, Name};
use crate::workspace::Workspace;

const MAX_PARTS: usize = 63;

/// One glob for each alternative of its braces.
#[derive(Clone)]
pub struct Paths(Vec<Glob>);

/// What follows the literal beginning of a glob.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Nothing: it names that one path.
    Exact,
    /// `**`: it names that path and all under it.
    Tree,
    /// Anything else: it names some of what lies under that path.
    Wild,
}

#[derive(Clone)]
struct Glob {
    /// The absolute path up to the first wildcard.
    root: String,
    parts: Vec<Part>,
    case_sensitive: bool,
}

#[derive(Clone)]
enum Part {
    /// `**`: any number of components, or none.
    Deep,
    Name(Name),
}

/// The positions in `Glob::parts` that a path can have reached, one bit each.
type States = u64;

impl Paths {
    pub fn parse(text: &str, allows: bool, workspace: &Workspace) -> Result<Self, &'static str> {
        let mut globs = Vec::new();
        for text in pattern::expand_braces(text).ok_or("its braces must pair, and may not nest")? {
            let (from, relative) = match text.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => (
                    workspace.home.as_deref().ok_or("HOME is not set, so `~` has no meaning")?,
                    rest,
                ),
                Some(_) => return Err("`~` must be followed by `/`"),
                None if text.starts_with('/') => ("/", &*text),
                None => (&*workspace.root, &*text),
            };
            // macOS opens `.GIT` for `.git`, so there a refusal ignores case.
            let case_sensitive = allows || !cfg!(target_os = "macos");
            let mut glob = Glob { root: from.to_owned(), parts: Vec::new(), case_sensitive };
            for name in relative.split('/').filter(|name| !matches!(*name, "" | ".")) {
                match Name::rule(name).ok_or("it is not a valid glob")? {
                    _ if name == "**" => glob.parts.push(Part::Deep),
                    Name::Exact(name) if glob.parts.is_empty() => {
                        glob.root = disk::join(&glob.root, &name)
                    }
                    _ if name == ".." => return Err("`..` cannot follow a wildcard"),
                    name => glob.parts.push(Part::Name(name)),
                }
            }
            if text.ends_with('/') {
                glob.parts.push(Part::Deep);
            }
            if glob.parts.len() > MAX_PARTS {
                return Err("it has more than 63 components after its first wildcard");
            }
            // A link that a checkout brought along must not stretch a rule that allows.
            if (!allows || text.starts_with(['/', '~']))
                && let Some(real) =
                    Disk::default().resolve("/", &glob.root).filter(|real| real.path != glob.root)
            {
                globs.push(Glob { root: real.path, ..glob.clone() });
            }
            globs.push(glob);
        }
        Ok(Self(globs))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| glob.accepts(glob.states(path)))
    }

    pub fn prefixes(&self) -> impl Iterator<Item = (&str, Shape)> {
        self.0.iter().map(|glob| match glob.parts.as_slice() {
            [] => (&*glob.root, Shape::Exact),
            parts if parts.iter().all(|part| matches!(part, Part::Deep)) => {
                (&*glob.root, Shape::Tree)
            }
            _ => (&*glob.root, Shape::Wild),
        })
    }

    /// Whether `directory` matches, and so does all that could lie under it.
    pub fn matches_tree(&self, directory: &str) -> bool {
        self.0.iter().any(|glob| {
            matches!(glob.parts.last(), Some(Part::Deep)) && glob.accepts(glob.states(directory))
        })
    }

    /// Whether some path under `directory` could match.
    pub fn may_match_under(&self, directory: &str) -> bool {
        self.0.iter().any(|glob| {
            disk::under(&glob.root, directory).is_some_and(|rest| !rest.is_empty())
                || glob.states(directory) & !(1 << glob.parts.len()) != 0
        })
    }

    /// Whether an entry called `name` could match although its folder does not.
    pub fn may_begin_at(&self, name: &str) -> bool {
        self.0.iter().any(|glob| {
            match glob.parts.iter().rfind(|part| !matches!(part, Part::Deep)) {
                Some(Part::Name(last)) => last.matches_with(name, glob.case_sensitive),
                _ => crate::arg::base_name(&glob.root) == name,
            }
        })
    }

    /// Whether a file called `name` matches in some directory.
    pub fn may_match_name(&self, name: &str) -> bool {
        self.0.iter().any(|glob| match glob.parts.last() {
            _ if matches!(name, "." | "..") => true,
            None => crate::arg::base_name(&glob.root) == name,
            Some(Part::Deep) => true,
            Some(Part::Name(last)) => last.matches_with(name, glob.case_sensitive),
        })
    }

    /// Whether the pattern picks files by their whole name, and not whatever is in a directory.
    pub fn ends_in_a_name(&self) -> bool {
        self.0
            .iter()
            .any(|glob| matches!(glob.parts.last(), None | Some(Part::Name(Name::Exact(_)))))
    }

    /// Whether an absolute shell glob could produce a name that the pattern spells out.
    pub fn may_match_glob(&self, shell_glob: &str) -> bool {
        let Some(names) =
            shell_glob.split('/').skip(1).map(Name::shell).collect::<Option<Vec<_>>>()
        else {
            return true;
        };
        self.0.iter().any(|glob| {
            let mut names = names.iter();
            let mut root = glob.root.split('/').filter(|name| !name.is_empty());
            root.all(|fixed| names.next().is_some_and(|name| name.matches(fixed)))
                && glob.accepts(names.fold(glob.close(1), |states, name| {
                    glob.step(states, |part| match (part, name) {
                        (Name::Exact(fixed), _) => name.matches(fixed),
                        (_, Name::Exact(exact)) => part.matches(exact),
                        (_, Name::Wild { pattern, .. }) => part.matches(pattern.as_str()),
                    })
                }))
        })
    }

    /// Whether removing or replacing `directory` would reach something that matches. The tree is not
    /// searched: after a `**`, only the nearest place that could match is tried.
    pub fn reaches_under(&self, directory: &str, disk: &mut Disk) -> bool {
        self.0.iter().any(|glob| {
            let states = glob.states(directory);
            disk::is_within(&glob.root, directory)
                || glob.parts.iter().enumerate().filter(|(at, _)| states >> at & 1 == 1).any(
                    |(_, part)| match part {
                        Part::Deep => false,
                        Part::Name(Name::Exact(name)) => {
                            disk.resolve(directory, name).is_none_or(|found| found.exists)
                        }
                        Part::Name(Name::Wild { .. }) => true,
                    },
                )
        })
    }
}

impl Glob {
    fn states(&self, path: &str) -> States {
        let root = self.root.trim_end_matches('/');
        let rest = match path.get(..root.len()) {
            Some(head) if !self.case_sensitive && head.eq_ignore_ascii_case(root) => {
                disk::under(path, head)
            }
            _ => disk::under(path, root),
        };
        let Some(rest) = rest else { return 0 };
        rest.split('/').filter(|name| !name.is_empty()).fold(self.close(1), |states, name| {
            self.step(states, |part| part.matches_with(name, self.case_sensitive))
        })
    }

    fn step(&self, states: States, matches: impl Fn(&Name) -> bool) -> States {
        let live = self.parts.iter().enumerate().filter(|(at, _)| states >> at & 1 == 1);
        self.close(live.fold(0, |next, (at, part)| match part {
            Part::Deep => next | 1 << at,
            Part::Name(name) => next | States::from(matches(name)) << (at + 1),
        }))
    }

    /// Adds the positions reached by letting each `**` match nothing.
    fn close(&self, states: States) -> States {
        let deep = self.parts.iter().enumerate().filter(|(_, part)| matches!(part, Part::Deep));
        deep.fold(states, |states, (at, _)| states | (states >> at & 1) << (at + 1))
    }

    fn accepts(&self, states: States) -> bool {
        states >> self.parts.len() & 1 == 1
    }
}
