//! What a run did, gathered from its events. These structs are also the JSON form.

use std::collections::HashSet;
use std::time::SystemTime;

use hf_base::Result;
use hf_events::{
    Confined, Decider, Decision, Event, EventType, PermissionResolved, Scanned, ToolCall,
    ToolFinished, ToolKind, ToolStatus, Usage,
};
use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct Facts {
    pub(super) exit_code: u8,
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
    /// From the first event to the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ms: Option<u64>,
    pub(super) turns: u64,
    pub(super) usage: Usage,
    pub(super) commands: Vec<CommandFact>,
    pub(super) files: Vec<String>,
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
            }
            Some(Event::Notice(notice)) => facts.session = notice.session.or(facts.session.take()),
            Some(Event::TurnStarted(_)) => {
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
                facts.text = turn.text;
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
        if let Err(failure) = outcome {
            self.facts.exit_code = failure.status.code();
            self.facts.error = Some(failure.to_string());
        }
        self.facts
    }
}
