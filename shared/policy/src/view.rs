//! A read-only view of the path and host rules, for building a sandbox from them.

use crate::rules::host::{self, HostPattern};
use crate::rules::path::{Glob, PathGlobs};
use crate::rules::{List, Matcher, Origin, Rule};

/// A `read:` or `write:` rule. Paths are absolute, with links resolved.
#[derive(Clone, Copy)]
pub struct PathRule<'a> {
    /// The list that holds it.
    pub list: List,
    /// True for `write:`, and false for `read:`.
    pub writes: bool,
    /// The rule as it was written.
    pub text: &'a str,
    /// Whose rule it is. One that is [`Origin::Untracked`] hides no folder.
    pub origin: Origin,
    rule: &'a Rule,
    paths: &'a PathGlobs,
}

impl<'a> PathRule<'a> {
    pub(crate) fn of((list, rule): (List, &'a Rule)) -> Option<Self> {
        let writes = matches!(rule.matcher, Matcher::Write(_));
        let paths = rule.matcher.paths()?;
        Some(Self { list, writes, text: &rule.text, origin: rule.origin, rule, paths })
    }

    /// Whether it is the presets' guard on `.git`, which a run with a private git folder may write.
    pub fn is_git_folder(&self) -> bool {
        self.rule.guards_git_folder()
    }

    /// One glob for each alternative. The root of a relative allow rule is as spelled, since a link
    /// in it opens nothing; other rules give both the spelled and the resolved root.
    pub fn globs(&self) -> &'a [Glob] {
        self.paths.globs()
    }

    /// The exceptions, as rules of the same list. What an allow rule lifts is among them.
    pub fn exceptions(&self) -> impl Iterator<Item = PathRule<'a>> + use<'a> {
        let list = self.list;
        self.rule.exceptions().filter_map(move |rule| Self::of((list, rule)))
    }

    /// Whether the rule matches `path`, and no exception does.
    pub fn matches(&self, path: &str) -> bool {
        self.rule.names_path(path)
    }
}

/// A `fetch:` rule.
#[derive(Clone, Copy)]
pub struct HostRule<'a> {
    /// The list that holds it.
    pub list: List,
    /// The rule as it was written.
    pub text: &'a str,
    /// The hosts that it names.
    pub pattern: &'a HostPattern,
    /// The port, if it names one.
    pub port: Option<u16>,
    rule: &'a Rule,
}

impl<'a> HostRule<'a> {
    pub(crate) fn of((list, rule): (List, &'a Rule)) -> Option<Self> {
        let Matcher::Fetch(hosts) = &rule.matcher else { return None };
        Some(Self { list, text: &rule.text, pattern: &hosts.pattern, port: hosts.port, rule })
    }

    /// The exceptions, as rules of the same list.
    pub fn exceptions(&self) -> impl Iterator<Item = HostRule<'a>> + use<'a> {
        let list = self.list;
        self.rule.exceptions().filter_map(move |rule| Self::of((list, rule)))
    }

    /// Whether the rule matches, and no exception does. A `host` that [`crate::canonical_host`]
    /// refuses matches every rule but those that allow.
    pub fn matches(&self, host: &str, port: u16) -> bool {
        host::canonical_host(host)
            .map_or(self.list != List::Allow, |host| self.rule.names_host(&host, port))
    }
}
