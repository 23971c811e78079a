//! A tool call: its title, and under that its permission and its outcome.

use std::time::{Instant, SystemTime};

use hf_base::Output;
use hf_events::{By, Decision, PermissionResolved, ToolCall, ToolFinished, ToolStatus};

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
        let is_same = self.turn.calls.get(&call.call).map(|known| known.object == object);
        if is_same == Some(false) {
            self.turn.heading = None;
        }
        self.turn.calls.insert(
            call.call.clone(),
            ShownCall { verb, object, began, was_refused: false, is_routine: false },
        );
        match (self.yields_to_questions, is_same) {
            (false, Some(true)) => return,
            (false, _) => return self.head(&call.call, out),
            (true, Some(true)) => {}
            (true, _) => self.turn.unnamed.push(call.call.clone()),
        }
        self.screen.erase_status(out);
        self.last_drawn = Instant::now();
    }

    pub(super) fn resolve(
        &mut self,
        verdict: &PermissionResolved,
        at: Option<SystemTime>,
        out: &mut Output,
    ) {
        let by = verdict.grounds.as_ref().map(|grounds| grounds.by);
        let is_routine = verdict.decision == Decision::Allow && by == Some(By::Policy);
        if is_routine {
            self.turn.unannounced.retain(|(request, _)| *request != verdict.id);
        }
        self.announce_asks(|request, _| request == verdict.id, out);
        let Some(id) = self.turn.asks.remove(&verdict.id) else { return };
        if let Some(call) = self.turn.calls.get_mut(&id) {
            (call.began, call.is_routine) = (at, is_routine);
            call.was_refused = verdict.decision != Decision::Allow;
        }
        // The reason of an approval goes on to say why the rules did not allow the call.
        let (style, word, has_reason) = match (verdict.decision, by) {
            _ if is_routine && self.turn.unnamed.contains(&id) => return self.head(&id, out),
            _ if is_routine => return,
            (Decision::Allow, Some(By::Terminal)) => (Good, "→ allowed by you", false),
            (Decision::Allow, Some(By::Client)) => (Good, "→ allowed by the client", false),
            (Decision::Allow, Some(By::Decider)) => (Good, "→ allowed by the decider", false),
            (Decision::Allow, _) => (Faint, "→ allowed", true),
            (Decision::Deny, _) => (Bad, "⊘ denied", true),
            (Decision::Withdrawn, _) => (Warning, "⊘ withdrawn", true),
        };
        let reason = details([verdict.reason.clone().filter(|_| has_reason)]);
        let by = wording::decider(verdict.by);
        self.note_under(&id, &[(style, word), (style, by), (Faint, &reason)], out);
    }

    /// Says of each request that `is_due` picks, by its id and its time, that it was made.
    pub(super) fn announce_asks(
        &mut self,
        is_due: impl Fn(&str, Instant) -> bool,
        out: &mut Output,
    ) {
        let due = self.turn.unannounced.extract_if(.., |(request, due)| is_due(request, *due));
        let calls: Vec<_> =
            due.filter_map(|(request, _)| self.turn.asks.get(&request).cloned()).collect();
        for call in calls {
            self.note_under(&call, &[(Warning, "? asks for permission")], out);
        }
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
            ToolStatus::Ok
                if call.is_some_and(|call| call.is_routine) && end.exit_code.unwrap_or(0) == 0 =>
            {
                None
            }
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
