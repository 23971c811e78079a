//! What a run did, gathered from its events. These structs are also the JSON form.

use std::collections::{BTreeMap, HashSet};
use std::time::SystemTime;

use hf_base::Result;
use hf_events::{
    Changes, Confined, Decider, Decision, Event, EventType, PermissionResolved, Reason, Scanned,
    ToolCall, ToolFinished, ToolKind, ToolStatus, Usage,
};
use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) file: Option<String>,
    /// The first turn's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) prompt: Option<String>,
    pub(super) exit_code: u8,
    /// That of the last turn that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) confined: Option<Confined>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) copy: Option<String>,
    /// From the first event to the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ms: Option<u64>,
    pub(super) turns: u64,
    pub(super) usage: Usage,
    pub(super) commands: Vec<CommandFact>,
    pub(super) files: Vec<String>,
    /// Those of all its turns. They are `applied` only if none is left in the copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) changes: Option<Changes>,
    pub(super) denials: Vec<DenialFact>,
    /// The last turn's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) text: String,
}

#[derive(Serialize)]
pub(super) struct CommandFact {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) command: Option<String>,
    pub(super) status: ToolStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) exit_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) asked: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct DenialFact {
    #[serde(flatten)]
    pub(super) call: CallFact,
    pub(super) by: Decider,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

/// A call without its input, which may be a whole file.
#[derive(Clone, Default, Serialize)]
pub(super) struct CallFact {
    pub(super) tool: String,
    pub(super) kind: ToolKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) url: Option<String>,
}

struct OpenCall {
    id: String,
    subject: CallFact,
    permission: Permission,
}

#[derive(PartialEq)]
enum Permission {
    /// It was allowed, or has not asked.
    Clear,
    /// With the request's id.
    Awaited(String),
    Refused,
}

/// Takes the events of one run.
#[derive(Default)]
pub(super) struct Gathering {
    facts: Facts,
    calls: Vec<OpenCall>,
    written: HashSet<String>,
    /// The changes of each turn that was applied, and of the last if it was not.
    changes: Vec<Changes>,
    began: Option<SystemTime>,
}

impl Gathering {
    pub(super) fn take(&mut self, line: &Scanned<'_>) {
        if matches!(line.event_type, EventType::TextDelta | EventType::ThinkingDelta) {
            return;
        }
        if let Some(time) = line.time() {
            let elapsed = time.duration_since(*self.began.get_or_insert(time)).unwrap_or_default();
            self.facts.ms = u64::try_from(elapsed.as_millis()).ok();
        }
        let facts = &mut self.facts;
        match line.event() {
            Some(Event::SessionStarted(started)) => {
                (facts.agent, facts.session) = (Some(started.agent), Some(started.session));
                (facts.model, facts.confined) = (started.model, started.confined);
                facts.copy = started.copy;
            }
            Some(Event::Notice(notice)) => facts.session = notice.session.or(facts.session.take()),
            Some(Event::TurnStarted(turn)) => {
                facts.prompt.get_or_insert(turn.prompt);
                (facts.turns, facts.text) = (facts.turns + 1, String::new())
            }
            Some(Event::ToolStarted(call)) => self.describe(call, Permission::Clear),
            Some(Event::PermissionRequested(request)) => {
                self.describe(request.call, Permission::Awaited(request.id))
            }
            Some(Event::PermissionResolved(resolved)) => self.resolve(resolved),
            Some(Event::ToolFinished(end)) => self.finish_call(end),
            Some(Event::TurnFinished(turn)) => {
                facts.usage = facts.usage.plus(turn.usage.unwrap_or_default());
                (facts.text, facts.reason) = (turn.text, turn.reason.or(facts.reason));
                if let Some(changes) = turn.changes {
                    self.changes.pop_if(|earlier| !earlier.applied);
                    self.changes.push(changes);
                }
            }
            _ => {}
        }
    }

    fn describe(&mut self, call: ToolCall, permission: Permission) {
        let ToolCall { call: id, tool, kind, command, paths, url, .. } = call;
        self.calls.retain(|open| open.id != id);
        self.calls.push(OpenCall {
            id,
            subject: CallFact { tool, kind, command, paths, url },
            permission,
        });
    }

    fn resolve(&mut self, resolved: PermissionResolved) {
        let awaited = Permission::Awaited(resolved.id);
        let mut call = CallFact::default();
        if let Some(open) = self.calls.iter_mut().find(|open| open.permission == awaited) {
            let is_allowed = resolved.decision == Decision::Allow;
            open.permission = if is_allowed { Permission::Clear } else { Permission::Refused };
            call = open.subject.clone();
        }
        if resolved.decision == Decision::Deny {
            self.facts.denials.push(DenialFact { call, by: resolved.by, reason: resolved.reason });
        }
    }

    fn finish_call(&mut self, end: ToolFinished) {
        let Some(at) = self.calls.iter().position(|open| open.id == end.call) else { return };
        let OpenCall { subject, permission, .. } = self.calls.remove(at);
        let has_run = end.status == ToolStatus::Ok || end.asked == Some(false);
        match (end.status, subject.kind) {
            _ if permission != Permission::Clear && !has_run => {}
            (ToolStatus::Denied, _) => self.facts.denials.push(DenialFact {
                call: subject,
                by: Decider::Agent,
                reason: None,
            }),
            (status, ToolKind::Run) => {
                let (command, exit_code, asked) = (subject.command, end.exit_code, end.asked);
                self.facts.commands.push(CommandFact { command, status, exit_code, asked })
            }
            (ToolStatus::Ok, ToolKind::Write) => {
                let new =
                    subject.paths.into_iter().filter(|path| self.written.insert(path.clone()));
                self.facts.files.extend(new)
            }
            _ => {}
        }
    }

    /// A command that was still open may have run, and is listed with the status `unknown`.
    pub(super) fn finish(mut self, outcome: &Result<()>) -> Facts {
        while let Some(open) = self.calls.first() {
            let (call, status) = (open.id.clone(), ToolStatus::Unknown);
            self.finish_call(ToolFinished { call, status, ..ToolFinished::default() });
        }
        self.facts.changes = self.changes.into_iter().reduce(followed_by);
        if self.facts.copy.is_some() {
            let files = self.facts.changes.iter().flat_map(|changes| &changes.files);
            self.facts.files = files.map(|file| file.path.clone()).collect();
        }
        if let Err(failure) = outcome {
            self.facts.exit_code = failure.status.code();
            self.facts.error = Some(failure.to_string());
        }
        self.facts
    }
}

/// What two turns changed together.
fn followed_by(first: Changes, second: Changes) -> Changes {
    let mut files = BTreeMap::from_iter(first.files.into_iter().map(|it| (it.path.clone(), it)));
    for mut file in second.files {
        match (files.remove(&file.path).as_ref().map(|earlier| &*earlier.status), &*file.status) {
            (Some("added"), "deleted") => continue,
            (Some("added"), _) => file.status = "added".into(),
            (Some("deleted"), "added") => file.status = "modified".into(),
            _ => {}
        }
        files.insert(file.path.clone(), file);
    }
    let left_out = first.left_out.into_iter().chain(second.left_out);
    let left_out = BTreeMap::from_iter(left_out.map(|it| (it.path.clone(), it)));
    Changes {
        applied: second.applied,
        files: files.into_values().collect(),
        commits: [first.commits, second.commits].concat(),
        left_out: left_out.into_values().collect(),
    }
}

/// What several runs add up to.
#[derive(Default, Serialize)]
pub(super) struct Totals {
    pub(super) runs: u64,
    pub(super) succeeded: u64,
    pub(super) ms: u64,
    pub(super) turns: u64,
    pub(super) usage: Usage,
    /// The runs that had a turn and gave no cost, which `usage` therefore lacks.
    pub(super) unpriced: u64,
}

impl Totals {
    pub(super) fn add(&mut self, run: &Facts) {
        self.runs += 1;
        self.succeeded += u64::from(run.exit_code == 0);
        self.ms = self.ms.saturating_add(run.ms.unwrap_or(0));
        self.turns += run.turns;
        self.usage = self.usage.plus(run.usage);
        self.unpriced += u64::from(run.turns > 0 && run.usage.cost_usd.is_none());
    }
}
