//! The rules of a policy: each one's kind and pattern, and the lists that hold them.

pub mod host;
pub mod path;
mod word;
pub mod words;

use std::path::PathBuf;

use crate::error::PolicyError;
use crate::pattern::{self, NamePattern};
use crate::programs;
use crate::request::PolicyDecision;
use crate::workspace::Workspace;

/// What a rule does to a request that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// Allows it, unless another list matches.
    Allow,
    /// Puts it to a person.
    Ask,
    /// Refuses it.
    Deny,
    /// Refuses it, also where no gate is asked.
    HardStop,
}

/// Which writes to a protected file are refused.
#[derive(Clone, Copy, PartialEq)]
pub enum Protect {
    /// Those that a request plainly makes.
    DefiniteWrites,
    /// Also those that it may make, such as `rm $name`.
    PossibleWrites,
}

/// A file of the run itself, which no rule makes writable.
#[derive(Clone)]
pub struct Protected {
    pub path: String,
    pub what: &'static str,
    pub from: Protect,
}

/// What the kernel enforces on a confined agent. A *maybe* about a path is left to it there.
#[derive(Clone, Default)]
pub struct AssumedSandbox {
    /// The list and text of each `read:` and `write:` rule that is enforced exactly.
    pub exact: Vec<(List, String)>,
    /// Whether nothing can be written but what the allow rules name, and the run's scratch folders.
    pub bounds_writes: bool,
    /// Whether the protected files cannot be written.
    pub guards_protected: bool,
    /// The secret stores that cannot be read, whatever a wildcard allows.
    pub hidden: Vec<PathBuf>,
    /// The folders besides `/tmp` whose contents are gone afterwards. A rule for `/tmp` covers them.
    pub scratch: Vec<PathBuf>,
}

/// All that a request is judged by.
#[derive(Clone)]
pub struct Rules {
    pub workspace: Workspace,
    /// `None` until a file sets it.
    pub default: Option<PolicyDecision>,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub hard_stop: Vec<Rule>,
    pub protected: Vec<Protected>,
    /// `None` where the agent is not confined.
    pub sandbox: Option<AssumedSandbox>,
    /// Whether the agent is one whose requests `agent-session approve` answers.
    pub is_hosted: bool,
}

impl Rules {
    /// No rules at all.
    pub fn new(workspace: Workspace) -> Self {
        let (allow, ask, deny, hard_stop, protected) = Default::default();
        Self {
            workspace,
            default: None,
            allow,
            ask,
            deny,
            hard_stop,
            protected,
            sandbox: None,
            is_hosted: false,
        }
    }

    /// The rules of one list.
    pub fn list(&self, list: List) -> &[Rule] {
        match list {
            List::Allow => &self.allow,
            List::Ask => &self.ask,
            List::Deny => &self.deny,
            List::HardStop => &self.hard_stop,
        }
    }

    /// The rules of each of `lists`, in that order.
    pub fn of<const N: usize>(&self, lists: [List; N]) -> impl Iterator<Item = (List, &Rule)> {
        lists.into_iter().flat_map(|list| self.list(list).iter().map(move |rule| (list, rule)))
    }

    /// Adds a rule. One that is already there only takes the new reason.
    pub fn add(
        &mut self,
        list: List,
        text: &str,
        reason: Option<&str>,
        except: &[&str],
    ) -> Result<(), PolicyError> {
        let mut rule = Rule::parse(text, list == List::Allow, &self.workspace)?;
        rule.reason = reason.map(String::from);
        for exception in except {
            let bad = |why: &str| PolicyError(format!("bad exception `{exception}`: {why}"));
            if !matches!(list, List::Ask | List::Deny | List::HardStop) {
                return Err(bad("only a rule that denies or asks can have one"));
            }
            // An exception opens something, so it is read as strictly as an allow rule.
            let exception = Rule::parse(exception, true, &self.workspace)?;
            if exception.kind() != rule.kind() {
                return Err(bad(&format!("it must begin with {}:, as its rule does", rule.kind())));
            }
            rule.exceptions.push(exception);
        }
        let rules = match list {
            List::Allow => &mut self.allow,
            List::Ask => &mut self.ask,
            List::Deny => &mut self.deny,
            List::HardStop => &mut self.hard_stop,
        };
        let is_same = |other: &&mut Rule| {
            other.text == text && other.exceptions.iter().map(|rule| &rule.text).eq(except)
        };
        match rules.iter_mut().find(is_same) {
            Some(same) => same.reason = rule.reason.or(same.reason.take()),
            None => rules.push(rule),
        }
        Ok(())
    }
}

/// One entry of a list.
#[derive(Clone)]
pub struct Rule {
    pub text: String,
    pub reason: Option<String>,
    pub matcher: Matcher,
    /// Rules of the same kind. What one of them surely matches, this rule does not.
    pub exceptions: Vec<Rule>,
}

impl Rule {
    fn parse(text: &str, allows: bool, workspace: &Workspace) -> Result<Self, PolicyError> {
        let matcher = Matcher::parse(text, allows, workspace)
            .map_err(|why| PolicyError(format!("bad rule `{text}`: {why}")))?;
        Ok(Self { text: text.to_owned(), reason: None, matcher, exceptions: Vec::new() })
    }

    /// The word before the colon.
    pub fn kind(&self) -> &str {
        self.text.split(':').next().unwrap_or_default()
    }

    /// Whether `holds` for one of the exceptions.
    pub fn excepts(&self, holds: impl Fn(&Matcher) -> bool) -> bool {
        self.exceptions.iter().any(|exception| holds(&exception.matcher))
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
    Read(path::PathGlobs),
    Write(path::PathGlobs),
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
            "read" => Self::Read(path::PathGlobs::parse(pattern, allows, workspace)?),
            "write" => Self::Write(path::PathGlobs::parse(pattern, allows, workspace)?),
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
    pub fn paths(&self) -> Option<&path::PathGlobs> {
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
