//! Holds each part of a request against the rules, and adds the parts up to one verdict.

mod commands;
mod paths;

pub use commands::Cover;
pub use paths::Access;

use crate::arg::shorten;
use crate::disk::Disk;
use crate::pattern::{self, Name};
use crate::request::{Action, Decision, Request, Verdict};
use crate::rules::{Matcher, Rule, Rules, Truth, host};

/// How many of the rules that allowed a request its reason lists.
const RULES_NAMED: usize = 4;

pub struct Judge<'a> {
    pub policy: &'a Rules,
    pub disk: &'a mut Disk,
    /// With how sure the match was: a certain one makes the better reason.
    denied: Option<(Truth, Verdict)>,
    asked: Option<Verdict>,
    /// The reason for the first part that no rule covers.
    uncovered: Option<String>,
    allowed_by: Vec<&'a Rule>,
    /// A rule names the tool itself, so its parts need no rules of their own.
    tool_is_covered: bool,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Rules, disk: &'a mut Disk) -> Self {
        disk.begin_request();
        Self {
            policy,
            disk,
            denied: None,
            asked: None,
            uncovered: None,
            allowed_by: Vec::new(),
            tool_is_covered: false,
        }
    }

    pub fn is_denied(&self) -> bool {
        self.denied.is_some()
    }

    pub fn denial(self) -> Option<Verdict> {
        self.denied.map(|(_, verdict)| verdict)
    }

    pub fn verdict(self) -> Verdict {
        let by_default = |reason| Verdict {
            decision: self.policy.default.unwrap_or(Decision::Deny),
            reason,
            rule: None,
        };
        match (self.denied, self.uncovered.map(by_default), self.asked, self.allowed_by.as_slice())
        {
            (Some((_, denied)), ..) => denied,
            (_, Some(uncovered), ..) if uncovered.decision == Decision::Deny => uncovered,
            (_, _, Some(verdict), _) | (_, Some(verdict), ..) => verdict,
            (.., []) => by_default("the request does nothing that a rule allows".into()),
            (.., [first, others @ ..]) => {
                let mut reason = ["allowed by `", &first.text, "`"].concat();
                reason.extend(others.iter().flat_map(|rule| [", `", &rule.text, "`"]));
                reason.extend(first.reason.iter().flat_map(|why| [": ", why]));
                Verdict { decision: Decision::Allow, reason, rule: Some(first.text.clone()) }
            }
        }
    }

    /// Holds one part against the rules that deny or ask. Returns whether an ask rule surely covers it.
    fn screen(
        &mut self,
        part: &dyn Fn() -> String,
        mut matches: impl FnMut(&Matcher, &mut Disk) -> Truth,
    ) -> bool {
        let verdict = |decision, verb: &str, rule: &Rule| {
            let mut reason = format!("{} {verb} `{}`", part(), shorten(&rule.text));
            reason.extend(rule.reason.iter().flat_map(|why| [": ", why]));
            Verdict { decision, reason, rule: Some(rule.text.clone()) }
        };
        for rule in self.policy.hard_stop.iter().chain(&self.policy.deny) {
            let truth = matches(&rule.matcher, self.disk);
            let verb =
                if truth == Truth::Yes { "is denied by" } else { "may be what is denied by" };
            self.deny(truth, || verdict(Decision::Deny, verb, rule));
        }
        let mut covered = false;
        for rule in &self.policy.ask {
            let truth = matches(&rule.matcher, self.disk);
            covered |= truth == Truth::Yes;
            if truth != Truth::No && self.asked.is_none() {
                self.asked = Some(verdict(Decision::Ask, "needs approval under", rule));
            }
        }
        covered
    }

    fn deny(&mut self, truth: Truth, verdict: impl FnOnce() -> Verdict) {
        if truth > self.denied.as_ref().map_or(Truth::No, |(earlier, _)| *earlier) {
            self.denied = Some((truth, verdict()));
        }
    }

    /// Whether an allow rule matches.
    fn allow(&mut self, matches: impl Fn(&Matcher) -> bool) -> bool {
        let Some(rule) = self.policy.allow.iter().find(|rule| matches(&rule.matcher)) else {
            return false;
        };
        if self.allowed_by.len() < RULES_NAMED
            && !self.allowed_by.iter().any(|named| std::ptr::eq(*named, rule))
        {
            self.allowed_by.push(rule);
        }
        true
    }

    fn uncovered(&mut self, reason: impl FnOnce() -> String) {
        if !self.tool_is_covered && self.uncovered.is_none() {
            self.uncovered = Some(reason());
        }
    }

    fn wants_rule(&mut self, part: &dyn Fn() -> String, rule: impl FnOnce() -> String) {
        self.uncovered(|| {
            [&part(), " is not allowed; the rule `", &rule(), "` would allow it"].concat()
        });
    }

    /// Where a request's relative paths start, with links resolved.
    pub fn directory(&mut self, cwd: Option<&str>) -> Option<String> {
        let root = &self.policy.workspace.root;
        match cwd {
            Some(cwd) if cwd != root => Some(self.disk.resolve(root, cwd)?.path),
            _ => Some(root.clone()),
        }
    }

    pub fn tool(&mut self, request: &Request) {
        let part = || format!("the tool `{}`", shorten(request.tool));
        let asked = self.screen(&part, |matcher, _| match matcher {
            Matcher::Tool(_) if request.tool.is_empty() => Truth::Maybe,
            Matcher::Tool(name) => name.matches(request.tool).into(),
            _ => Truth::No,
        });
        let is_other = matches!(request.action, Action::Other);
        let lacks_subject =
            matches!(request.action, Action::Run(None) | Action::Read([]) | Action::Write([]));
        // A wildcard is for tools that have no rules of their own kind: `tool:*` does not open the shell.
        let allowed = !lacks_subject
            && !request.tool.is_empty()
            && self.allow(|matcher| match matcher {
                Matcher::Tool(name) => {
                    (is_other || matches!(name, Name::Exact(_))) && name.matches(request.tool)
                }
                _ => false,
            });
        self.tool_is_covered = asked || allowed;
        match request.action {
            Action::Other | Action::Fetch(None) if request.tool.is_empty() => {
                self.uncovered(|| {
                    "the request does not name its tool, so no rule allows it".into()
                });
            }
            Action::Other | Action::Fetch(None) => {
                self.wants_rule(&part, || format!("tool:{}", pattern::escape(request.tool)))
            }
            _ => {}
        }
    }

    pub fn fetch(&mut self, url: Option<&str>) {
        let host = url.and_then(host::address_of);
        let port = host.as_ref().map_or(0, |(_, port)| *port);
        let host = host.map(|(host, _)| host);
        let part = || {
            format!(
                "fetching `{}`",
                shorten(host.as_deref().or(url).unwrap_or("an unnamed address"))
            )
        };
        let asked = self.screen_host(&part, host.as_deref(), port);
        let Some(host) = &host else {
            return self.uncovered(|| {
                format!("{} is not allowed: it is not a plain http or https address", part())
            });
        };
        if !asked
            && !self.allow(
                |matcher| matches!(matcher, Matcher::Fetch(hosts) if hosts.matches(host, port)),
            )
        {
            self.wants_rule(&part, || format!("fetch:{host}"));
        }
    }

    /// An address among a command's arguments is held against the rules that refuse.
    pub fn mentioned_url(&mut self, url: &str) {
        if let Some((host, port)) = host::address_of(url) {
            self.screen_host(&|| format!("the address `{}`", shorten(url)), Some(&host), port);
        }
    }

    fn screen_host(&mut self, part: &dyn Fn() -> String, host: Option<&str>, port: u16) -> bool {
        self.screen(part, |matcher, _| match matcher {
            Matcher::Fetch(hosts) => {
                host.map_or(Truth::Maybe, |host| hosts.matches(host, port).into())
            }
            _ => Truth::No,
        })
    }
}
