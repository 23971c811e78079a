//! A tool call: its title, and under that its permission and its outcome.

use std::time::{Instant, SystemTime};

use hf_base::Output;
use hf_events::{By, Decision, Grounds, PermissionResolved, ToolCall, ToolFinished, ToolStatus};

use super::state::{Renderer, ShownCall, between};
use crate::screen::Style::{self, Accent, Bad, Bold, Faint, Good, Plain, Warning};
use crate::wording::{self, details};

/// How many of a failed tool's last lines are shown.
const TAIL: usize = 5;

impl Renderer {
    /// Names the call, unless the last note stands under its name already.
    pub(super) fn head(&mut self, id: &str, out: &mut Output) {
        if self.turn.heading.as_deref() != Some(id) {
            self.turn.unnamed.retain(|other| other != id);
            let call = self.turn.calls.get(id);
            let (verb, object) = call.map_or(("tool", id), |call| (&call.verb, &call.object));
            let space = if object.is_empty() { "" } else { " " };
            self.screen.note(&[(Accent, "● "), (Bold, verb), (Plain, space), (Plain, object)], out);
            self.turn.heading = Some(id.to_owned());
            self.last_drawn = Instant::now();
        }
    }

    pub(super) fn note_under(&mut self, id: &str, parts: &[(Style, &str)], out: &mut Output) {
        self.head(id, out);
        self.screen.note(&[&[(Plain, "  ")], parts].concat(), out);
    }

    pub(super) fn start_call(
        &mut self,
        call: &ToolCall,
        began: Option<SystemTime>,
        out: &mut Output,
    ) {
        let (verb, object) = wording::title(call);
        // A request may reveal more of the call than its start did.
        if self.turn.calls.get(&call.call).is_some_and(|known| known.object != object) {
            self.turn.heading = None;
        }
        self.turn
            .calls
            .insert(call.call.clone(), ShownCall { verb, object, began, was_refused: false });
        if !self.yields_to_questions {
            return self.head(&call.call, out);
        }
        self.turn.unnamed.push(call.call.clone());
        self.screen.erase_status(out);
        self.last_drawn = Instant::now();
    }

    pub(super) fn resolve(
        &mut self,
        verdict: &PermissionResolved,
        at: Option<SystemTime>,
        out: &mut Output,
    ) {
        let Some(id) = self.turn.asks.remove(&verdict.id) else { return };
        if let Some(call) = self.turn.calls.get_mut(&id) {
            call.began = at;
            call.was_refused = verdict.decision != Decision::Allow;
        }
        let (style, word) = match verdict.decision {
            Decision::Allow => (Faint, "→ allowed"),
            Decision::Deny => (Bad, "⊘ denied"),
            Decision::Withdrawn => (Warning, "⊘ withdrawn"),
        };
        let reason = match &verdict.grounds {
            Some(Grounds { rule: Some(rule), by: By::Policy, .. })
                if verdict.decision == Decision::Allow =>
            {
                format!(" by `{rule}`")
            }
            _ => details([verdict.reason.clone()]),
        };
        let by = wording::decider(verdict.by);
        self.note_under(&id, &[(style, word), (style, by), (Faint, &reason)], out);
    }

    pub(super) fn finish_call(
        &mut self,
        end: &ToolFinished,
        time: Option<SystemTime>,
        out: &mut Output,
    ) {
        let call = self.turn.calls.get(&end.call);
        let output = end.output.as_deref().unwrap_or_default();
        let lines = output.lines().count();
        let figures = details([
            end.exit_code.filter(|&code| code != 0).map(|code| format!("exit {code}")),
            (lines > 0).then(|| wording::count_lines(lines)),
            between(call.and_then(|call| call.began), time).map(wording::duration),
        ]);
        let outcome = match end.status {
            ToolStatus::Ok => Some((Good, "✓ done")),
            ToolStatus::Error => Some((Bad, "✗ failed")),
            ToolStatus::Denied if call.is_some_and(|call| call.was_refused) => None,
            ToolStatus::Denied => Some((Bad, "⊘ denied")),
            ToolStatus::Unknown => Some((Warning, "? outcome unknown")),
        };
        if let Some(outcome) = outcome {
            for line in wording::tail(output, if end.status == ToolStatus::Ok { 0 } else { TAIL }) {
                self.note_under(&end.call, &[(Faint, "│ "), (Faint, &line)], out);
            }
            self.note_under(&end.call, &[outcome, (Faint, &figures)], out);
        }
        self.turn.calls.remove(&end.call);
        self.turn.unnamed.retain(|id| *id != end.call);
    }
}
