//! The rules of a policy: each one's kind and pattern, and the lists that hold them.

pub mod host;
mod pasted;
pub mod path;
mod rule;
mod word;
pub mod words;

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::PolicyError;
use crate::request::PolicyDecision;
use crate::workspace::Workspace;
pub use rule::{Matcher, Rule, RuleSource};

/// The rule of `edit` that guards every repository's own folder.
pub const GIT_FOLDER_RULE: &str = "write:**/.git/**";

/// What a rule does to a request that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

/// Whose rule it is, which decides what can lift a denial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// The user's own. Nothing lifts it.
    User,
    /// A preset's. An allow rule that names the path lifts it.
    Preset,
    /// The guard on git's settings and hooks. Nothing lifts it.
    Git,
    /// As `Preset`, for files only, and only those that git does not track.
    Untracked,
}

/// Which writes to a protected file are refused.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Protect {
    /// Those that a request plainly makes.
    DefiniteWrites,
    /// Also those that it may make, such as `rm $name`.
    PossibleWrites,
}

/// A file of the run itself, which no rule makes writable.
#[derive(Clone, Serialize, Deserialize)]
pub struct Protected {
    pub path: String,
    pub what: String,
    pub from: Protect,
}

/// What the kernel enforces on a confined agent. A *maybe* about a path is left to it there.
#[derive(Clone, Default, Serialize, Deserialize)]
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
    /// Where each allow rule is in its list, by its text. A drafted policy has thousands.
    allow_index: HashMap<String, usize>,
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
            allow_index: HashMap::new(),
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

    /// Whether an allow rule lets anything in the workspace be written.
    pub fn may_write_workspace(&self) -> bool {
        let opens = |rule: &Rule| matches!(&rule.matcher, Matcher::Write(paths) if paths.may_match_under(self.workspace.root()));
        self.allow.iter().any(opens)
    }

    /// Whether they hold the guard on `.git`, and so those on all else that programs obey.
    pub fn has_guards(&self) -> bool {
        self.deny.iter().any(Rule::guards_git_folder)
    }

    /// A rule as it would be among these: less what the allow rules lift.
    pub fn make(&self, list: List, source: RuleSource) -> Result<Rule, PolicyError> {
        let mut rule = Rule::parse(list, source, &self.workspace)?;
        if rule.can_be_lifted() {
            self.allow.iter().for_each(|allow| rule.lift_by(allow));
        }
        Ok(rule)
    }

    /// Adds a rule. One that is already there only takes the new reason.
    pub fn add(&mut self, list: List, source: RuleSource) -> Result<(), PolicyError> {
        let rule = self.make(list, source)?;
        let rules = match list {
            List::Allow => {
                self.add_allow_rule(rule);
                return Ok(());
            }
            List::Ask => &mut self.ask,
            List::Deny => &mut self.deny,
            List::HardStop => &mut self.hard_stop,
        };
        match rules.iter().position(|other| other.is_same(&rule)) {
            Some(at) if rules[at].origin == rule.origin => {
                rules[at].reason = rule.reason.or(rules[at].reason.take());
                rules[at].is_derived &= rule.is_derived;
            }
            _ if rules.iter().any(|it| it.is_same(&rule) && it.origin == rule.origin) => {}
            // The first that matches gives the reason, and that should be the user's.
            Some(at) if rule.origin == Origin::User => rules.insert(at, rule),
            _ => rules.push(rule),
        }
        Ok(())
    }

    fn add_allow_rule(&mut self, rule: Rule) {
        if let Some(same) = self.allow_index.get(&rule.text).and_then(|at| self.allow.get_mut(*at))
        {
            same.reason = rule.reason.or(same.reason.take());
            return;
        }
        for denial in self.deny.iter_mut().filter(|denial| denial.can_be_lifted()) {
            denial.lift_by(&rule);
        }
        self.allow_index.insert(rule.text.clone(), self.allow.len());
        self.allow.push(rule);
    }
}
