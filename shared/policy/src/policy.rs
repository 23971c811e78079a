//! A set of rules, rooted in a workspace.

use std::fmt;
use std::path::Path;

use crate::disk::Disk;
use crate::judge::Judge;
use crate::request::{Action, Decision, Request, Verdict};
use crate::rules::{Matcher, Rule};
use crate::walk;

/// A rule, a policy file or a workspace that cannot be used. It prints as a whole message.
#[derive(Debug)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// The directories that relative and `~` rules start from.
pub struct Workspace {
    pub(crate) root: String,
    pub(crate) home: Option<String>,
}

impl Workspace {
    pub fn new(directory: &Path) -> Result<Self, Error> {
        let root = locate(directory).filter(|root| Path::new(root).is_dir());
        let root = root.ok_or_else(|| {
            Error(format!("{} is not a directory with a UTF-8 name", directory.display()))
        })?;
        Ok(Self { root, home: std::env::var("HOME").ok().filter(|home| home.starts_with('/')) })
    }
}

fn locate(path: &Path) -> Option<String> {
    Some(Disk::default().resolve("/", std::path::absolute(path).ok()?.to_str()?)?.path)
}

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Allow,
    Ask,
    Deny,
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

pub(crate) struct Protected {
    pub path: String,
    pub what: &'static str,
    pub from: Protect,
}

pub struct Policy {
    pub(crate) workspace: Workspace,
    /// `None` until a file sets it.
    pub(crate) default: Option<Decision>,
    pub(crate) allow: Vec<Rule>,
    pub(crate) ask: Vec<Rule>,
    pub(crate) deny: Vec<Rule>,
    pub(crate) hard_stop: Vec<Rule>,
    pub(crate) protected: Vec<Protected>,
}

impl Policy {
    /// A policy with no rules, which denies everything and stops nothing.
    pub fn new(workspace: Workspace) -> Self {
        let (allow, ask, deny, hard_stop) = Default::default();
        Self { workspace, default: None, allow, ask, deny, hard_stop, protected: Vec::new() }
    }

    pub fn add(&mut self, list: List, rule: &str) -> Result<(), Error> {
        self.add_with_reason(list, rule, None)
    }

    pub(crate) fn add_with_reason(
        &mut self,
        list: List,
        text: &str,
        reason: Option<String>,
    ) -> Result<(), Error> {
        let matcher = Matcher::parse(text, list == List::Allow, &self.workspace)
            .map_err(|why| Error(format!("bad rule `{text}`: {why}")))?;
        let rules = match list {
            List::Allow => &mut self.allow,
            List::Ask => &mut self.ask,
            List::Deny => &mut self.deny,
            List::HardStop => &mut self.hard_stop,
        };
        match rules.iter_mut().find(|rule| rule.text == text) {
            Some(same) => same.reason = reason.or(same.reason.take()),
            None => rules.push(Rule { text: text.to_owned(), reason, matcher }),
        }
        Ok(())
    }

    /// Refuses writes to `path`, which need not exist yet, whatever the rules say. `what` names it
    /// in the reason, as in "the run's log". A relative path starts at the current directory.
    pub fn protect(&mut self, path: &Path, what: &'static str, from: Protect) {
        // A path that cannot be resolved here cannot be resolved in a request either.
        self.protected.extend(locate(path).map(|path| Protected { path, what, from }));
    }

    pub fn judge(&self, request: &Request) -> Verdict {
        self.judge_on(request, &mut Disk::default())
    }

    /// As [`Self::judge`], reusing what `disk` has already seen.
    pub fn judge_on(&self, request: &Request, disk: &mut Disk) -> Verdict {
        self.examine(request, disk).verdict()
    }

    /// The denial, if a hard stop, a deny rule or a protected file refuses `request`. The allow
    /// rules and the default play no part.
    pub fn hard_stop(&self, request: &Request) -> Option<Verdict> {
        self.examine(request, &mut Disk::default()).denial()
    }

    fn examine<'a>(&'a self, request: &Request, disk: &'a mut Disk) -> Judge<'a> {
        let mut judge = Judge::new(self, disk);
        let cwd = judge.directory(request.cwd);
        judge.tool(request);
        match request.action {
            Action::Run(Some(script)) if !script.trim().is_empty() => {
                walk::judge_script(&mut judge, script, cwd)
            }
            Action::Run(_) => {
                judge.unknown_command("the request", "it does not say which command it runs")
            }
            Action::Read(paths) => judge.named_paths(paths, cwd.as_deref(), false),
            Action::Write(paths) => judge.named_paths(paths, cwd.as_deref(), true),
            Action::Fetch(url) => judge.fetch(url),
            Action::Other => {}
        }
        judge
    }
}
