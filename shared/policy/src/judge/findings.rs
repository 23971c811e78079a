//! What was found about each part of a request, and the one verdict that it adds up to.

use std::collections::BTreeSet;

use hf_events::Cause;

use crate::arg::shorten;
use crate::request::{Judgement, PolicyDecision, PolicyVerdict};
use crate::rules::Rule;
use crate::truth::Truth;

/// How many of the rules that allowed a request its reason lists.
const RULES_NAMED: usize = 4;
/// How many refused parts a reason lists.
const PARTS_NAMED: usize = 12;

/// A part that a rule or a protected file refuses.
pub struct Denial<'a> {
    pub truth: Truth,
    pub reason: String,
    pub rule: Option<&'a Rule>,
}

/// A part that no rule allows.
#[derive(PartialEq)]
pub struct Lack {
    pub reason: String,
    pub advice: Option<String>,
}

impl Lack {
    /// A lack, with what to do about it.
    pub fn advising(reason: String, advice: impl Into<String>) -> Self {
        Self { reason, advice: Some(advice.into()) }
    }

    /// A lack that `rule` would mend.
    pub fn of_rule(reason: String, rule: &str) -> Self {
        Self::advising(reason, ["the rule `", rule, "` would allow it"].concat())
    }
}

/// What has been found about the parts so far.
#[derive(Default)]
pub struct Findings<'a> {
    denials: Vec<Denial<'a>>,
    lacks: Vec<Lack>,
    has_more: bool,
    question: Option<PolicyVerdict>,
    allowed_by: Vec<&'a Rule>,
    /// The narrowest rules for the parts that lack one; `None` if nobody asked for them.
    wanted: Option<BTreeSet<String>>,
    /// There is a part that no rule could allow.
    is_past_mending: bool,
}

impl<'a> Findings<'a> {
    /// Findings that also gather the rules that would allow the request.
    pub fn with_wanted() -> Self {
        Self { wanted: Some(BTreeSet::new()), ..Self::default() }
    }

    /// Records a refused part.
    pub fn deny(&mut self, denial: Denial<'a>) {
        if self.denials.iter().any(|earlier| earlier.reason == denial.reason) {
            return;
        }
        // A certain match makes the better reason, so those come first.
        let place = self.denials.partition_point(|earlier| earlier.truth >= denial.truth);
        self.denials.insert(place, denial);
        self.has_more |= self.denials.len() > PARTS_NAMED;
        self.denials.truncate(PARTS_NAMED);
    }

    /// Records that `rule` asks about a part. The first such part gives the reason.
    pub fn ask(&mut self, rule: &Rule, part: impl FnOnce() -> String) {
        self.question.get_or_insert_with(|| {
            let mut reason = format!("{} needs approval under `{}`", part(), shorten(&rule.text));
            reason.extend(rule.reason.iter().flat_map(|why| [": ", why]));
            PolicyVerdict {
                decision: PolicyDecision::Ask,
                reason,
                rule: Some(rule.text.clone()),
                cause: Cause::Rule,
            }
        });
    }

    /// Whether a part so far has been denied or asked about.
    pub fn is_stopped(&self) -> bool {
        self.question.is_some() || !self.denials.is_empty()
    }

    /// Records that `rule` allowed a part.
    pub fn allow(&mut self, rule: &'a Rule) {
        if self.allowed_by.len() < RULES_NAMED
            && !self.allowed_by.iter().any(|named| std::ptr::eq(*named, rule))
        {
            self.allowed_by.push(rule);
        }
    }

    /// Records a part that no rule allows. `narrowest` gives the rule that would, if there is one.
    pub fn lack(
        &mut self,
        lack: impl FnOnce() -> Lack,
        narrowest: impl FnOnce() -> Option<String>,
    ) {
        if let Some(wanted) = &mut self.wanted {
            let rule = narrowest();
            self.is_past_mending |= rule.is_none();
            wanted.extend(rule);
        }
        if self.lacks.len() > PARTS_NAMED {
            return;
        }
        let lack = lack();
        if !self.lacks.contains(&lack) {
            self.lacks.push(lack);
        }
    }

    /// The verdict, if a rule or a protected file refuses a part.
    pub fn denial(mut self) -> Option<PolicyVerdict> {
        self.lacks.clear();
        (!self.denials.is_empty()).then(|| self.refusal(PolicyDecision::Deny))
    }

    /// Adds the parts up. Those that lack a rule get `default`.
    pub fn judgement(mut self, default: PolicyDecision) -> Judgement {
        let is_denied = !self.denials.is_empty();
        let is_lacking = !self.lacks.is_empty();
        let wanted = Vec::from_iter(self.wanted.take().unwrap_or_default());
        let wanted_suffice =
            is_lacking && !is_denied && self.question.is_none() && !self.is_past_mending;
        let verdict = match (self.question.take(), self.allowed_by.as_slice()) {
            _ if is_denied => {
                // Those parts would only be asked about.
                if default != PolicyDecision::Deny {
                    self.lacks.clear();
                }
                self.refusal(PolicyDecision::Deny)
            }
            (Some(question), _) if !is_lacking || default != PolicyDecision::Deny => question,
            _ if is_lacking => self.refusal(default),
            (_, []) => {
                let reason = "the request does nothing that a rule allows".into();
                PolicyVerdict { decision: default, reason, rule: None, cause: Cause::Default }
            }
            (_, [first, others @ ..]) => {
                let mut reason = ["allowed by `", &first.text, "`"].concat();
                reason.extend(others.iter().flat_map(|rule| [", `", &rule.text, "`"]));
                reason.extend(first.reason.iter().flat_map(|why| [": ", why]));
                let (decision, rule) = (PolicyDecision::Allow, Some(first.text.clone()));
                PolicyVerdict { decision, reason, rule, cause: Cause::Rule }
            }
        };
        Judgement { verdict, wanted, wanted_suffice }
    }

    /// Names every refused part. Beside a denial no rule is advised, since none would help.
    fn refusal(self, decision: PolicyDecision) -> PolicyVerdict {
        let rule =
            self.denials.first().and_then(|denial| denial.rule).map(|rule| rule.text.clone());
        let cause = match self.denials.first() {
            Some(Denial { rule: Some(_), .. }) => Cause::Rule,
            Some(_) => Cause::Protected,
            None => Cause::Default,
        };
        let advises = self.denials.is_empty();
        let has_more = self.has_more || self.denials.len() + self.lacks.len() > PARTS_NAMED;
        let lacks = self.lacks.into_iter().map(|lack| match lack.advice {
            Some(advice) if advises => lack.reason + "; " + &advice,
            _ => lack.reason,
        });
        let parts = self.denials.into_iter().map(|denial| denial.reason).chain(lacks);
        let more = has_more.then(|| "further parts are refused too".to_owned());
        let reason = parts.take(PARTS_NAMED).chain(more).reduce(|all, next| {
            let stop = if all.ends_with(['.', '!', '?']) { " Also, " } else { ". Also, " };
            all + stop + &next
        });
        PolicyVerdict { decision, reason: reason.unwrap_or_default(), rule, cause }
    }
}
