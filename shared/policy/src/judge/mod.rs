//! Holds a list of effects against the rules. It knows no shell.
//!
//! Each effect is first screened by the rules that deny or ask, where a *maybe* is enough. If it
//! passes, and the rule of the command that causes it does not already speak for it, an allow rule
//! must surely match. Inside a sandbox, a *maybe* about a path is left to the kernel wherever that
//! enforces the same rule.

mod advice;
mod commands;
mod findings;
mod obeyed;
mod paths;
mod searches;

pub use findings::Findings;

use hf_events::LEAVE_SANDBOX;

use crate::arg::shorten;
use crate::disk::Disk;
use crate::effect::{CommandId, Effect};
use crate::pattern;
use crate::request::{Action, Request};
use crate::rules::{List, Matcher, Rule, Rules, host};
use crate::truth::Truth;
use findings::{Denial, Lack};

/// Judges the tool that `request` names, and then each of its effects.
pub fn examine<'a>(
    rules: &'a Rules,
    request: &Request,
    effects: &[Effect],
    disk: &mut Disk,
    findings: Findings<'a>,
) -> Findings<'a> {
    let mut judge = Judge { rules, disk, findings, covers: Vec::new(), tool_is_covered: false };
    judge.tool(request);
    for (at, effect) in effects.iter().enumerate() {
        match effect {
            Effect::Run(run) => {
                let cover = judge.command(run);
                judge.covers.resize(at, Cover::Whole);
                judge.covers.push(cover);
            }
            Effect::Touch(touch) => judge.touch(touch),
            // What it writes is in the list.
            Effect::Place(_) => {}
            Effect::Fetch(url) => judge.fetch(url.as_deref()),
            Effect::Address(url) => judge.address(url),
            Effect::Variable { by, name } => judge.variable(*by, name),
            Effect::Unknown { what, why } => judge.unknown_command(what, why),
        }
    }
    judge.findings
}

struct Judge<'a, 'd> {
    rules: &'a Rules,
    disk: &'d mut Disk,
    findings: Findings<'a>,
    /// For each command so far, by its position in the list.
    covers: Vec<Cover>,
    /// A rule names the tool itself, so its parts need no rules of their own.
    tool_is_covered: bool,
}

/// How much of a command has been decided with the command itself.
#[derive(Clone, Copy, PartialEq)]
enum Cover {
    /// Whatever its arguments do, which can now only be denied.
    Whole,
    /// Only the program: what its arguments touch and run needs rules too.
    Program,
    /// It is surely denied, so that what it runs need not be named as well.
    Denied,
}

/// One thing that is held against the rules, as a reason speaks of it.
#[derive(Clone, Copy)]
struct Part<'p> {
    describe: &'p dyn Fn() -> String,
    /// Whether it surely happens. An argument that only spells a path may never be opened.
    is_certain: bool,
    /// What to say when a rule only may match, in the place of that rule's own reason.
    if_unsure: Option<&'static str>,
}

impl<'p> Part<'p> {
    fn new(describe: &'p dyn Fn() -> String) -> Self {
        Self { describe, is_certain: true, if_unsure: None }
    }

    fn if_unsure(self, advice: &'static str) -> Self {
        Self { if_unsure: Some(advice), ..self }
    }
}

/// What the rules that deny or ask made of a part.
#[derive(Clone, Copy, PartialEq)]
enum Screened {
    Denied(Truth),
    /// An ask rule surely matches, so it needs no allow rule.
    Asked,
    Passed,
}

impl<'a> Judge<'a, '_> {
    fn screen(
        &mut self,
        part: Part,
        mut matches: impl FnMut(&Rule, &mut Disk) -> Truth,
    ) -> Screened {
        let mut worst: Option<(Truth, &Rule)> = None;
        for (list, rule) in self.rules.of([List::HardStop, List::Deny]) {
            let truth = matches(rule, self.disk);
            if truth > worst.map_or(Truth::No, |(earlier, _)| earlier)
                && ((truth == Truth::Yes && part.is_certain) || !self.kernel_enforces(list, rule))
            {
                worst = Some((truth, rule));
            }
        }
        if let Some((truth, rule)) = worst {
            let verb =
                if truth == Truth::Yes { "is denied by" } else { "may be what is denied by" };
            let mut reason = format!("{} {verb} `{}`", (part.describe)(), shorten(&rule.text));
            match part.if_unsure {
                Some(advice) if truth == Truth::Maybe => reason.extend(["; ", advice]),
                _ => reason.extend(rule.reason.iter().flat_map(|why| [": ", why])),
            }
            self.findings.deny(Denial { truth, reason, rule: Some(rule) });
            return Screened::Denied(truth);
        }
        let mut screened = Screened::Passed;
        for rule in &self.rules.ask {
            let truth = matches(rule, self.disk);
            if truth != Truth::No {
                self.findings.ask(rule, part.describe);
            }
            if truth == Truth::Yes {
                screened = Screened::Asked;
            }
        }
        screened
    }

    fn kernel_enforces(&self, list: List, rule: &Rule) -> bool {
        rule.matcher.paths().is_some()
            && self
                .rules
                .sandbox
                .iter()
                .flat_map(|sandbox| &sandbox.exact)
                .any(|(own, text)| *own == list && *text == rule.text)
    }

    /// Whether an allow rule matches.
    fn allow(&mut self, matches: impl Fn(&Matcher) -> bool) -> bool {
        let found = self.rules.allow.iter().find(|rule| matches(&rule.matcher));
        found.inspect(|rule| self.findings.allow(rule)).is_some()
    }

    /// Whether an effect that `by` causes needs an allow rule of its own.
    fn needs_rule(&self, by: Option<CommandId>) -> bool {
        !self.tool_is_covered && by.is_none_or(|by| self.covers.get(by) == Some(&Cover::Program))
    }

    /// Records a part that lacks just `rule`.
    fn lacks_rule(&mut self, describe: &dyn Fn() -> String, rule: String) {
        let lack = || Lack::of_rule(describe() + " is not allowed", &rule);
        self.findings.lack(lack, || Some(rule.clone()));
    }

    /// Records a part that no rule could allow.
    fn lacks_any_rule(&mut self, describe: &dyn Fn() -> String, advice: &str) {
        let lack = || Lack::advising(describe() + " is not allowed by any rule", advice);
        self.findings.lack(lack, || None);
    }

    fn tool(&mut self, request: &Request) {
        let name = request.tool;
        let is_other = matches!(request.action, Action::Other | Action::Arguments(_));
        // This is what an adapter calls a tool that its agent does not name.
        let is_unnamed = name.is_empty() || (is_other && name == "other");
        let describe = || match name {
            LEAVE_SANDBOX => "leaving the agent's own sandbox".to_owned(),
            _ => format!("the tool `{}`", shorten(name)),
        };
        let bare = hf_calls::without_namespace(name);
        let has_name =
            |it: &Matcher| it.has_name(name) || bare.is_some_and(|bare| it.has_name(bare));
        let screened = self.screen(Part::new(&describe), |rule, _| match rule.matcher {
            Matcher::Tool { .. } if is_unnamed => Truth::Maybe,
            Matcher::Tool { .. } => (has_name(&rule.matcher) && !rule.excepts(has_name)).into(),
            _ => Truth::No,
        });
        let lacks_subject = matches!(
            request.action,
            Action::Run(None) | Action::Read([]) | Action::Search([], _) | Action::Write([])
        );
        // A wildcard is for tools that have no rules of their own kind: `tool:*` does not open the shell.
        let is_allowed = !lacks_subject
            && !name.is_empty()
            && self.allow(|matcher| {
                matches!(matcher, Matcher::Tool { is_exact, .. } if *is_exact || (is_other && name != LEAVE_SANDBOX))
                    && has_name(matcher)
                    // Only `tool:other` and `tool:*` are about such a tool.
                    && (!is_unnamed || matches!(matcher, Matcher::Tool { is_exact: true, .. }) || matcher.has_name(""))
            });
        self.tool_is_covered = is_allowed || screened != Screened::Passed;
        if self.tool_is_covered || !(is_other || matches!(request.action, Action::Fetch(None))) {
            return;
        }
        if name.is_empty() {
            let reason = "the request does not name its tool, so no rule allows it";
            self.findings.lack(|| Lack { reason: reason.into(), advice: None }, || None);
        } else {
            self.lacks_rule(&describe, format!("tool:{}", pattern::escape(name)));
        }
    }

    fn fetch(&mut self, url: Option<&str>) {
        let address = url.and_then(host::address_of);
        let shown = address.as_ref().map(|(host, _)| &**host).or(url);
        let describe = || format!("fetching `{}`", shorten(shown.unwrap_or("an unnamed address")));
        let screened = self.screen_address(&describe, address.as_ref());
        // With no address, it is the tool that lacks a rule.
        if screened != Screened::Passed || !self.needs_rule(None) || url.is_none() {
            return;
        }
        let Some((host, port)) = &address else {
            let reason = || describe() + " is not allowed: it is not a plain http or https address";
            return self.findings.lack(|| Lack { reason: reason(), advice: None }, || None);
        };
        if !self
            .allow(|matcher| matches!(matcher, Matcher::Fetch(hosts) if hosts.matches(host, *port)))
        {
            self.lacks_rule(&describe, advice::fetch_rule(host, *port));
        }
    }

    fn address(&mut self, url: &str) {
        if let Some(address) = host::address_of(url) {
            self.screen_address(&|| format!("the address `{}`", shorten(url)), Some(&address));
        }
    }

    fn screen_address(
        &mut self,
        describe: &dyn Fn() -> String,
        address: Option<&(String, u16)>,
    ) -> Screened {
        let part = Part::new(describe).if_unsure("give a plain http or https address");
        self.screen(part, |rule, _| match (&rule.matcher, address) {
            (Matcher::Fetch(_), Some((host, port))) => rule.names_host(host, *port).into(),
            (Matcher::Fetch(_), None) => Truth::Maybe,
            _ => Truth::No,
        })
    }
}
