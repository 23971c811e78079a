//! One rule: its text, what it matches, and its exceptions.

use serde::{Deserialize, Serialize};

use super::path::PathGlobs;
use super::{GIT_FOLDER_RULE, List, Origin, host, pasted, words};
use crate::error::PolicyError;
use crate::pattern::{self, NamePattern};
use crate::programs;
use crate::workspace::Workspace;

/// A rule as text: all that it takes to make it again in the same workspace.
#[derive(Clone, Serialize, Deserialize)]
pub struct RuleSource {
    pub text: String,
    pub reason: Option<String>,
    pub except: Vec<String>,
    pub origin: Origin,
    /// It was worked out from the workspace, and is not part of a printed policy.
    pub is_derived: bool,
    /// The files that an [`Origin::Untracked`] rule passes over, from the workspace.
    pub tracked: Vec<String>,
}

impl RuleSource {
    /// A rule of the user's, with no reason and no exception.
    pub fn new(text: impl Into<String>) -> Self {
        let (reason, except, tracked) = Default::default();
        Self { text: text.into(), reason, except, origin: Origin::User, is_derived: false, tracked }
    }
}

/// One entry of a list.
#[derive(Clone)]
pub struct Rule {
    pub text: String,
    pub reason: Option<String>,
    pub matcher: Matcher,
    pub origin: Origin,
    pub is_derived: bool,
    /// Rules of the same kind. What one of them surely matches, this rule does not.
    exceptions: Vec<Rule>,
    tracked: Vec<String>,
    /// More exceptions: the tracked files, and what allow rules name.
    lifts: Vec<Rule>,
}

impl Rule {
    pub(super) fn parse(
        list: List,
        source: RuleSource,
        workspace: &Workspace,
    ) -> Result<Self, PolicyError> {
        let plain = |text: &str, allows: bool| match Matcher::parse(text, allows, workspace) {
            Ok(matcher) => Ok(Self::plain(text, matcher)),
            Err(why) => Err(PolicyError(format!("bad rule `{text}`: {why}"))),
        };
        // An allow rule that misses shows in the first denial, and one that denies never does.
        if list != List::Allow
            && source.origin == Origin::User
            && let Some(why) = pasted::damage(&source.text)
        {
            return Err(PolicyError(format!("bad rule `{}`: {why}", source.text)));
        }
        let mut rule = plain(&source.text, list == List::Allow)?;
        if source.origin != Origin::User && (list != List::Deny || rule.matcher.paths().is_none()) {
            let why = "only a rule that denies a path can be builtin";
            return Err(PolicyError(format!("bad rule `{}`: {why}", source.text)));
        }
        for exception in &source.except {
            let bad = |why: &str| PolicyError(format!("bad exception `{exception}`: {why}"));
            if list == List::Allow {
                return Err(bad("only a rule that denies or asks can have one"));
            }
            // An exception opens something, so it is read as strictly as an allow rule.
            let exception = plain(exception, true)?;
            if exception.kind() != rule.kind() {
                return Err(bad(&format!("it must begin with {}:, as its rule does", rule.kind())));
            }
            rule.exceptions.push(exception);
        }
        for path in &source.tracked {
            let text = format!("{}:{}", rule.kind(), pattern::escape_path(path));
            rule.lifts.extend(plain(&text, true).ok());
        }
        let RuleSource { reason, origin, is_derived, tracked, .. } = source;
        Ok(Self { reason, origin, is_derived, tracked, ..rule })
    }

    fn plain(text: &str, matcher: Matcher) -> Self {
        let (reason, exceptions, tracked, lifts) = Default::default();
        let (text, origin) = (text.to_owned(), Origin::User);
        Self { text, reason, matcher, origin, is_derived: false, exceptions, tracked, lifts }
    }

    /// What it was made from.
    pub fn source(&self) -> RuleSource {
        RuleSource {
            text: self.text.clone(),
            reason: self.reason.clone(),
            except: self.exceptions.iter().map(|rule| rule.text.clone()).collect(),
            origin: self.origin,
            is_derived: self.is_derived,
            tracked: self.tracked.clone(),
        }
    }

    pub(super) fn is_same(&self, other: &Rule) -> bool {
        let [own, others] = [self, other].map(|rule| rule.exceptions.iter().map(|it| &it.text));
        self.text == other.text && own.eq(others)
    }

    pub(super) fn can_be_lifted(&self) -> bool {
        matches!(self.origin, Origin::Preset | Origin::Untracked)
    }

    /// Excepts what `allow` matches, wherever its fixed beginning lies in what this rule denies.
    pub(super) fn lift_by(&mut self, allow: &Rule) {
        let named = |denied: &PathGlobs, allowed: &PathGlobs| {
            allowed.only(|glob| denied.matches(&glob.root))
        };
        let matcher = match (&self.matcher, &allow.matcher) {
            (Matcher::Read(denied), Matcher::Read(it)) => named(denied, it).map(Matcher::Read),
            (Matcher::Write(denied), Matcher::Write(it)) => named(denied, it).map(Matcher::Write),
            _ => None,
        };
        self.lifts.extend(matcher.map(|matcher| Self::plain(&allow.text, matcher)));
    }

    /// Every exception, whether it was written or follows from another rule.
    pub fn exceptions(&self) -> impl Iterator<Item = &Rule> {
        self.exceptions.iter().chain(&self.lifts)
    }

    /// Whether it is the guard on `.git` itself, from which the other guards are derived.
    pub fn guards_git_folder(&self) -> bool {
        self.origin == Origin::Git && self.text == GIT_FOLDER_RULE
    }

    /// The word before the colon.
    pub fn kind(&self) -> &str {
        self.text.split(':').next().unwrap_or_default()
    }

    /// Whether `holds` for one of the exceptions.
    pub fn excepts(&self, holds: impl Fn(&Matcher) -> bool) -> bool {
        self.exceptions().any(|exception| holds(&exception.matcher))
    }

    /// Whether a `read:` or `write:` rule matches an absolute path, and no exception does.
    pub fn names_path(&self, path: &str) -> bool {
        let matches = |matcher: &Matcher| matcher.paths().is_some_and(|paths| paths.matches(path));
        matches(&self.matcher) && !self.excepts(matches)
    }

    /// Whether a `fetch:` rule matches a host and port, and no exception does.
    pub fn names_host(&self, host: &str, port: u16) -> bool {
        let matches = |matcher: &Matcher| matches!(matcher, Matcher::Fetch(hosts) if hosts.matches(host, port));
        matches(&self.matcher) && !self.excepts(matches)
    }
}

/// A rule's kind, with its pattern.
#[derive(Clone)]
pub enum Matcher {
    Run(words::WordPatterns),
    /// As `Run`, but it allows a command only together with what its arguments touch and run.
    Checked(words::WordPatterns),
    Env(Vec<NamePattern>),
    Read(PathGlobs),
    Write(PathGlobs),
    Fetch(host::Hosts),
    Tool {
        names: Vec<NamePattern>,
        /// It is one name, with no wildcard and no braces.
        is_exact: bool,
    },
}

impl Matcher {
    fn parse(rule: &str, allows: bool, workspace: &Workspace) -> Result<Self, String> {
        const KINDS: &str =
            "a rule begins with run:, checked:, env:, read:, write:, fetch: or tool:";
        let (kind, pattern) = rule.split_once(':').ok_or(KINDS)?;
        let pattern = pattern.trim();
        Ok(match kind {
            "run" | "checked" | "env" | "read" | "write" | "fetch" | "tool"
                if pattern.is_empty() =>
            {
                return Err("nothing follows the colon".into());
            }
            "run" => Self::Run(words::WordPatterns::parse(pattern, workspace.home())?),
            "checked" if !allows => {
                return Err("checked: can only allow; use run: to deny or ask".into());
            }
            "checked" => Self::Checked(
                words::WordPatterns::parse(pattern, workspace.home())?
                    .of_programs(programs::is_understood)
                    .ok_or("the arguments of that program cannot be checked; use run:")?,
            ),
            "env"
                if !pattern
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_*?[]-{,}".contains(c)) =>
            {
                return Err("env: takes the name of a variable or a glob, with no value".into());
            }
            "env" => Self::Env(names(pattern)?),
            "read" => Self::Read(PathGlobs::parse(pattern, allows, workspace)?),
            "write" => Self::Write(PathGlobs::parse(pattern, allows, workspace)?),
            "fetch" => Self::Fetch(host::Hosts::parse(pattern)?),
            "tool" => {
                let names = names(pattern)?;
                Self::Tool { is_exact: matches!(*names, [NamePattern::Exact(_)]), names }
            }
            _ => return Err(format!("unknown kind `{kind}`; {KINDS}")),
        })
    }

    /// Whether an `env:` or `tool:` rule matches `name`.
    pub fn has_name(&self, name: &str) -> bool {
        matches!(self, Self::Env(names) | Self::Tool { names, .. } if names.iter().any(|it| it.matches(name)))
    }

    /// The pattern of a `read:` or `write:` rule.
    pub fn paths(&self) -> Option<&PathGlobs> {
        match self {
            Self::Read(paths) | Self::Write(paths) => Some(paths),
            _ => None,
        }
    }
}

fn names(glob: &str) -> Result<Vec<NamePattern>, &'static str> {
    let texts = pattern::expand_braces(glob).unwrap_or_else(|| vec![glob.to_owned()]);
    texts.iter().map(|text| NamePattern::rule(text).ok_or("it is not a valid glob")).collect()
}
