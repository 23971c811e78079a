//! Who decides on a permission request. Only `resolve` ever tells an agent to go ahead.

use std::path::Path;
use std::time::Instant;

use hf_events::{
    Decider, Decision, Event, FifoLine, Grounds, LEAVE_SANDBOX, Level, PermissionRequested,
    PermissionResolved, Raw, ToolCall, ToolKind, VerdictDecision,
};
use hf_rpc::Id;

use super::ledger::Permission;
use super::rules::later;
use super::state::PendingPermission;
use super::{Approver, Session};
use crate::adapter::{CallFolder, NO_REASON, PermissionRequest, Reply};
use crate::ids;

impl Session {
    /// A folder as an event gives it: absolute, or empty if it is not known.
    pub(super) fn path_of(&self, folder: &CallFolder) -> String {
        match folder {
            CallFolder::Session => self.cwd.clone(),
            CallFolder::At(path) => Path::new(&self.cwd).join(path).to_string_lossy().into_owned(),
            CallFolder::Unknown => String::new(),
        }
    }

    pub(super) fn requested(&mut self, request: PermissionRequest) {
        let PermissionRequest { token, cwd: folder, call, grantable, leaves_sandbox } = request;
        let (agents_call, cwd) = (call.call.clone(), self.path_of(&folder));
        if !self.turn.as_ref().is_some_and(|turn| turn.awaits_agent()) {
            self.warn(format!("denied {}, which the agent asked for outside a turn", call.tool));
            let reply = Reply::Deny("no turn is running");
            return self.adapter.answer(&token, reply, &mut self.reports);
        }
        self.start_call(call);
        let Some(turn) = &mut self.turn else { return };
        let Some(open) = turn.ledger.call(&agents_call) else { return };
        (open.permission, open.folder) = (Permission::NotAllowed, folder);
        let asked = PermissionRequested { id: ids::token(), cwd, call: open.described.clone() };
        // Our own sandbox stands in the place of the agent's.
        let next = (leaves_sandbox && self.rules.confined.is_none()).then(|| {
            let (tool, kind) = (LEAVE_SANDBOX.into(), ToolKind::Other);
            let call = ToolCall { tool, kind, ..asked.call.clone() };
            PermissionRequested { id: ids::token(), cwd: asked.cwd.clone(), call }
        });
        let pending =
            PendingPermission { id: String::new(), token, agents_call, next, deadline: None };
        self.ask(asked, pending, grantable);
    }

    /// Writes a request, and resolves it unless the FIFO is to.
    fn ask(&mut self, asked: PermissionRequested, pending: PendingPermission, grantable: bool) {
        let Some(turn) = &mut self.turn else { return };
        let deadline = later(self.now, self.rules.ask_timeout);
        let pending = PendingPermission { id: asked.id.clone(), deadline, ..pending };
        let hard_stop = self.rules.check_hard_stops(&asked.call, &asked.cwd);
        self.stream.emit(Event::PermissionRequested(asked));

        let denial = |by, reason: &str| (Decision::Deny, by, Some(reason.to_owned()));
        let (decision, by, reason) = match (hard_stop, self.rules.approver) {
            (Some(reason), _) => denial(Decider::HardStop, &reason),
            _ if turn.stopping.is_some() => (Decision::Withdrawn, Decider::Agent, None),
            _ if !grantable => denial(Decider::Default, "the agent cannot allow this call alone"),
            (None, Approver::Skip) => (Decision::Allow, Decider::Skip, None),
            (None, Approver::Nobody) => denial(Decider::Default, "nobody is here to allow it"),
            (None, Approver::Fifo) => return turn.pending.push(pending),
        };
        self.resolve(pending, decision, by, reason, None);
        if by == Decider::Default && grantable {
            let advice = "the agent asked for permission and was denied; run agent-pipe under \
                          fifo-verdict to allow by rule, or pass --skip-permissions";
            self.stream.notice(None, Level::Warning, advice);
        }
    }

    /// Takes a line from the response FIFO.
    pub fn verdict_line(&mut self, line: &[u8]) {
        let verdict = match FifoLine::parse(line) {
            Ok(FifoLine::Verdict(verdict)) => verdict,
            Ok(FifoLine::Stop(stop)) => return self.stop_for_policy(&stop.reason),
            Err(error) => return self.warn(format!("ignored a malformed verdict: {error}")),
        };
        if self.take_judgement(&verdict) {
            return self.settle();
        }
        let Some(pending) = self.take_pending(|pending| pending.id == verdict.id).pop() else {
            // A decider may answer before it reads that a hard stop got there first.
            let id = hf_base::text::excerpt(&verdict.id, 64);
            let message = format!("ignored a verdict for {id:?}, which is not an open request");
            return self.stream.notice(None, Level::Info, message);
        };
        let decision = match verdict.decision {
            VerdictDecision::Allow => Decision::Allow,
            VerdictDecision::Deny => Decision::Deny,
        };
        self.resolve(pending, decision, Decider::Fifo, verdict.reason, verdict.grounds);
        self.settle();
    }

    pub(super) fn deny_overdue(&mut self, now: Instant) {
        for pending in self.take_pending(|pending| pending.deadline.is_some_and(|at| at <= now)) {
            let reason = "no verdict came in time (--ask-timeout)";
            self.resolve(pending, Decision::Deny, Decider::Timeout, Some(reason.into()), None);
        }
    }

    /// Withdraws every request, and tells the agent so: an ACP turn stays open until then.
    pub(super) fn cancel_requests(&mut self) {
        for pending in self.take_pending(|_| true) {
            self.resolve(pending, Decision::Withdrawn, Decider::Agent, None, None);
        }
    }

    /// The agent has stopped waiting for this request, and wants no answer.
    pub(super) fn withdrawn(&mut self, request_id: &Raw) {
        let request_id = Id::of(request_id.json());
        for PendingPermission { id, .. } in
            self.take_pending(|pending| Id::of(pending.token.id.json()) == request_id)
        {
            let (decision, by) = (Decision::Withdrawn, Decider::Agent);
            let resolved = PermissionResolved { id, decision, by, reason: None, grounds: None };
            self.stream.emit(Event::PermissionResolved(resolved));
        }
    }

    /// The call has ended, so an answer could only be taken for some later call's.
    pub(super) fn call_ended(&mut self, agents_call: &str) {
        for pending in self.take_pending(|pending| pending.agents_call == agents_call) {
            self.resolve(pending, Decision::Withdrawn, Decider::Agent, None, None);
        }
    }

    fn take_pending(
        &mut self,
        mut wanted: impl FnMut(&PendingPermission) -> bool,
    ) -> Vec<PendingPermission> {
        let Some(turn) = &mut self.turn else { return Vec::new() };
        turn.pending.extract_if(.., |pending| wanted(pending)).collect()
    }

    fn resolve(
        &mut self,
        mut pending: PendingPermission,
        decision: Decision,
        by: Decider,
        reason: Option<String>,
        grounds: Option<Grounds>,
    ) {
        if let Some(next) = pending.next.take().filter(|_| decision == Decision::Allow) {
            let id = std::mem::take(&mut pending.id);
            self.stream.emit(Event::PermissionResolved(PermissionResolved {
                id,
                decision,
                by,
                reason,
                grounds,
            }));
            return self.ask(next, pending, true);
        }
        let reply = match decision {
            Decision::Allow => Reply::Allow,
            Decision::Deny => Reply::Deny(reason.as_deref().unwrap_or(NO_REASON)),
            Decision::Withdrawn => Reply::Cancel,
        };
        self.adapter.answer(&pending.token, reply, &mut self.reports);
        if let Some(call) =
            self.turn.as_mut().and_then(|turn| turn.ledger.call(&pending.agents_call))
        {
            call.permission = if decision == Decision::Allow {
                Permission::Allowed
            } else {
                Permission::NotAllowed
            };
        }
        self.last_heard = self.now;
        let resolved = PermissionResolved { id: pending.id, decision, by, reason, grounds };
        self.stream.emit(Event::PermissionResolved(resolved));
    }
}
