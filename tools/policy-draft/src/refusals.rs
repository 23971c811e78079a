//! The requests in logs and audit files that lacked a rule, and the rules that they call for.
//!
//! A request counts only if no rule decided it and no person or decider refused it. It is then
//! judged afresh by the given rules, which name the narrowest rule for each part that they leave
//! uncovered. So the draft never undoes a deny, and never allows a part of a request in vain.

use std::collections::{BTreeMap, HashMap};

use hf_base::{Json, Result, json, text};
use hf_events::{By, Cause, Decider, Decision, Event, RequestedCall, Scanned};
use hf_gate::{GateLine, LineMeaning};
use hf_policy::{Disk, List, Policy, PolicyDecision};

use crate::draft::Draft;
use crate::sandbox::{self, Denials};

/// The most characters of a command that a note shows.
const WIDTH: usize = 100;

/// What became of a recorded request.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    LackedRule,
    AllowedByRule,
    Refused,
}

/// Counts over all the inputs.
pub struct Refusals {
    policy: Policy,
    disk: Disk,
    /// The lines of a log's requests that are not resolved yet, by id.
    open: HashMap<String, String>,
    /// How many requests call for each rule.
    wanted: BTreeMap<String, u64>,
    /// How often each request came that no narrow rule would allow.
    beyond_rules: BTreeMap<String, u64>,
    denials: Denials,
    refused: u64,
    /// Requests that a rule allowed then, and that the given rules do not.
    uncovered: u64,
}

impl Refusals {
    /// `policy` is the given rules, by which requests are judged afresh.
    pub fn new(policy: Policy) -> Self {
        let (disk, open, wanted, beyond_rules, denials) = Default::default();
        Refusals { policy, disk, open, wanted, beyond_rules, denials, refused: 0, uncovered: 0 }
    }

    /// Takes one line of a log or an audit file.
    pub fn take(&mut self, line: &GateLine<'_>) -> Result<()> {
        match &line.message {
            LineMeaning::Audited(call) if call.tool == sandbox::TOOL => {
                self.denials.take(call, line.text)?
            }
            LineMeaning::Audited(call) => self.count(call, audited_fate(line.text)?),
            LineMeaning::Request(call) => {
                drop(self.open.insert(call.id.canonical()?, line.text.into()))
            }
            LineMeaning::Resolved { id, .. } => {
                if let (Some(request), Some(fate)) =
                    (self.open.remove(&id.canonical()?), logged_fate(line.text)?)
                {
                    self.count(&RequestedCall::requested(&Scanned::parse(&request)?)?, fate);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Nothing decided the requests that a log leaves open.
    pub fn end_input(&mut self) -> Result<()> {
        for request in std::mem::take(&mut self.open).into_values() {
            self.count(&RequestedCall::requested(&Scanned::parse(&request)?)?, Fate::LackedRule);
        }
        Ok(())
    }

    fn count(&mut self, call: &RequestedCall, fate: Fate) {
        if fate == Fate::Refused {
            self.refused += 1;
            return;
        }
        let judgement = self.policy.judgement(&hf_gate::request(call), &mut self.disk);
        match fate {
            _ if judgement.verdict.decision == PolicyDecision::Allow => {}
            Fate::AllowedByRule => self.uncovered += 1,
            _ if judgement.wanted_suffice => judgement
                .wanted
                .into_iter()
                .for_each(|rule| *self.wanted.entry(rule).or_default() += 1),
            _ if judgement.verdict.rule.is_some() => self.refused += 1,
            _ => *self.beyond_rules.entry(subject(call)).or_default() += 1,
        }
    }

    /// The rules that were most often wanted come first.
    pub fn add_to(self, draft: &mut Draft) {
        let mut wanted: Vec<_> = self.wanted.into_iter().collect();
        wanted.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        for (rule, count) in wanted {
            if let Err(why) = draft.add(List::Allow, &rule, &requests(count)) {
                draft.note(format!("left out, for {}: {why}", requests(count)));
            }
        }
        self.denials.add_to(&self.policy, draft);
        for (subject, count) in self.beyond_rules {
            draft.note(format!("no narrow rule allows {subject} ({})", requests(count)));
        }
        if self.refused > 0 {
            let refused = requests(self.refused);
            draft.note(format!("left out: {refused} that a rule, a person or a decider refused"));
        }
        if self.uncovered > 0 {
            draft.note(format!(
                "left out: {} allowed by rules that were not given here; give the run's --preset \
                 and --policy to keep them",
                requests(self.uncovered)
            ));
        }
    }
}

fn requests(count: u64) -> String {
    format!("{count} request{}", if count == 1 { "" } else { "s" })
}

fn subject(call: &RequestedCall) -> String {
    let paths = (!call.paths.is_empty()).then(|| call.paths.join(" ").into());
    let subject = call.command.clone().or(paths).or(call.url.clone()).unwrap_or(call.tool.clone());
    format!("`{}`", text::excerpt(&subject, WIDTH))
}

fn word(value: Option<Json<'_>>) -> String {
    value.and_then(Json::as_str).unwrap_or_default().into_owned()
}

fn audited_fate(record: &str) -> Result<Fate> {
    let [decision, by, rule, cause] = json::members(record, ["decision", "by", "rule", "cause"])?;
    let by_default = cause.is_none_or(|cause| cause.is("default"));
    Ok(match (&*word(decision), &*word(by), rule) {
        ("allow", "policy", _) | ("allow", _, Some(_)) => Fate::AllowedByRule,
        ("allow", ..) | ("ask" | "deny", "policy" | "timeout" | "unasked", None) if by_default => {
            Fate::LackedRule
        }
        _ => Fate::Refused,
    })
}

/// `None` if it was withdrawn. A denial with no grounds may have been a rule's.
fn logged_fate(resolved: &str) -> Result<Option<Fate>> {
    let Some(Event::PermissionResolved(resolved)) = Scanned::parse(resolved)?.event() else {
        return Ok(Some(Fate::Refused));
    };
    let by_default = resolved.grounds.filter(|grounds| grounds.cause == Cause::Default);
    Ok(Some(match (resolved.decision, resolved.by, by_default.map(|grounds| grounds.by)) {
        (Decision::Withdrawn, ..) => return Ok(None),
        (Decision::Allow, Decider::Fifo, None) => Fate::AllowedByRule,
        (Decision::Allow, ..)
        | (_, Decider::Default | Decider::Timeout, _)
        | (_, Decider::Fifo, Some(By::Policy | By::Timeout)) => Fate::LackedRule,
        _ => Fate::Refused,
    }))
}
