//! Calls that ran without being allowed, although the agent was told to ask.
//!
//! Such a call cannot be stopped any more, but the run can. Hard stops judge it here. The gate
//! judges it from the log, and until its verdict has come the turn does not finish, no other
//! begins and the run does not end: otherwise a quick agent would be a success before the gate
//! had read the line.

use hf_base::{Code, Failure, Status};
use hf_events::{Reason, ToolFinished, Verdict, VerdictDecision};

use super::Session;
use super::rules::later;
use super::state::UnaskedCall;
use crate::adapter::TurnEnd;
use crate::ids;

impl Session {
    /// Writes `tool.finished`, and deals with the call if it ran unasked. Where `is_silent`, the
    /// agent never said how the call ended, and may not have begun it.
    pub(super) fn finish_call(&mut self, result: ToolFinished, is_silent: bool) {
        self.call_ended(&result.call);
        let Some(turn) = &mut self.turn else { return };
        let may_not_have_begun = is_silent || turn.stopping.is_some();
        let Some(call) = turn.ledger.take_call(&result.call) else { return };
        if !self.ask_always || !call.ran_unasked(&result, may_not_have_begun) {
            return call.finish(ToolFinished { asked: None, ..result }, &mut self.stream);
        }
        let cwd = self.path_of(&call.folder);
        let hard_stop = self.rules.check_hard_stops(&call.described, &cwd);
        let id = (self.rules.awaits_judgement && !self.was_aborted()).then(ids::token);
        if let Some(id) = id.clone() {
            self.awaited
                .push(UnaskedCall { id, deadline: later(self.now, self.rules.ask_timeout) });
        }
        let result = ToolFinished { asked: Some(false), cwd: Some(cwd), id, ..result };
        call.finish(result, &mut self.stream);
        if let Some(reason) = hard_stop {
            self.stop_for_policy(&format!("a call ran unasked that a hard stop denies: {reason}"));
        }
    }

    /// Takes a verdict if it is about an unasked call.
    pub(super) fn take_judgement(&mut self, verdict: &Verdict) -> bool {
        let Some(at) = self.awaited.iter().position(|call| call.id == verdict.id) else {
            return false;
        };
        self.awaited.remove(at);
        self.last_heard = self.now;
        match verdict.decision {
            VerdictDecision::Allow if self.awaited.is_empty() => self.resume_held_turn(),
            VerdictDecision::Allow => {}
            VerdictDecision::Deny => {
                let reason = verdict.reason.as_deref().unwrap_or("no reason was given");
                self.stop_for_policy(&format!("a call ran unasked, and was denied: {reason}"));
            }
        }
        if let Some(exit) = self.exit_while_awaited.take() {
            self.note_exit(&exit);
        }
        true
    }

    /// Ends the run at once, with status 4.
    pub(super) fn stop_for_policy(&mut self, reason: &str) {
        let failure =
            Failure::new(Status::Blocked, Code::Denied, "the run was stopped").quoting(reason);
        self.abort_with(TurnEnd::failed(Reason::Policy, reason), failure);
    }
}
