//! Codex's notifications: how the turn goes on and ends, and what else it reports.

use hf_base::Json;
use hf_events::{Level, TurnStatus};
use serde_json::{Value, json};

use super::frames::{Progress, TokenUsage, TurnState};
use super::turn::Moment;
use super::{Codex, Purpose, ending};
use crate::adapter::reading::{Lenient, decode, tree};
use crate::adapter::{Feature, Report, Reports, TurnEnd, rpc};

/// The notifications that are read as [`Progress`].
const OF_A_TURN: [&str; 11] = [
    "item/agentMessage/delta",
    "item/plan/delta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "item/reasoning/summaryPartAdded",
    "item/started",
    "item/completed",
    "thread/tokenUsage/updated",
    "turn/started",
    "turn/completed",
    "error",
];

impl Codex {
    pub(super) fn notified(&mut self, method: &str, params: Json<'_>, out: &mut Reports) {
        match method {
            _ if OF_A_TURN.contains(&method) => {
                if let Some(progress) = decode(params, method, out) {
                    self.progressed(method, progress, out);
                }
            }
            "serverRequest/resolved" if let Some(id) = params.get("requestId") => {
                out.push(Report::Withdrawn(id.into()));
            }
            "account/rateLimits/updated" => {
                self.limit_lifts_at = ending::limit_lifts_at(&tree(params)["rateLimits"]);
            }
            _ if let Some(warning) = warning(method, params) => out.notice(Level::Warning, warning),
            _ => {}
        }
    }

    fn progressed(&mut self, method: &str, progress: Progress, out: &mut Reports) {
        let Progress { thread_id, turn_id, turn: state, item, delta, .. } = progress;
        let turn_id = turn_id.or_else(|| state.as_ref().map(|state| state.id.clone()));
        let is_our_thread = thread_id.as_deref() == Some(&self.thread);
        let is_text = matches!(method, "item/agentMessage/delta" | "item/plan/delta");
        if is_text && is_our_thread && turn_id.is_some() && turn_id == self.completed_turn {
            return out.push(Report::LateText(delta.unwrap_or_default()));
        }
        let is_new_usage = progress
            .token_usage
            .as_ref()
            .is_some_and(|usage| self.is_new_usage(thread_id.clone().unwrap_or_default(), usage));
        if let Some(item) = item.as_ref().filter(|_| method == "item/completed") {
            self.sandbox.check_item(item.json(), out);
        }
        let Some(turn) = &mut self.turn else { return };
        if is_our_thread && method == "turn/started" && !turn.has_started {
            (turn.has_started, turn.id) = (true, turn_id);
            return self.send_orders(out);
        }
        // Commands outlive their turn, and a resume replays an old turn's usage.
        if is_our_thread && (turn_id.is_none() || turn_id != turn.id) {
            return;
        }
        let moment = if method == "item/started" { Moment::Started } else { Moment::Completed };
        match (method, item, progress.token_usage) {
            (_, _, Some(usage)) if is_new_usage => turn.count(usage.last, out),
            // A subagent's words are not the answer, but its calls and its tokens count.
            (_, Some(item), _) if !is_our_thread => turn.call_item(moment, item.json(), out),
            _ if !is_our_thread => {}
            (_, Some(item), _) => turn.item(moment, item.json(), out),
            _ if is_text => out.push(Report::Text(delta.unwrap_or_default())),
            ("item/reasoning/summaryTextDelta" | "item/reasoning/textDelta", ..) => {
                out.push(Report::Thinking(delta.unwrap_or_default()));
            }
            ("item/reasoning/summaryPartAdded", ..) if progress.summary_index != Some(0) => {
                out.push(Report::Thinking("\n\n".into()));
            }
            ("error", ..) if progress.will_retry == Some(true) => {
                out.notice(Level::Warning, rpc::describe(&progress.error));
            }
            ("turn/completed", ..) if let Some(state) = state => self.completed(state, out),
            _ => {}
        }
    }

    /// After an interrupt or a failure Codex repeats its last figures, and its total stands still.
    fn is_new_usage(&mut self, thread: String, usage: &TokenUsage) -> bool {
        usage.total.is_none_or(|total| self.totals.insert(thread, total) != Some(total))
    }

    fn completed(&mut self, state: TurnState, out: &mut Reports) {
        let Some(mut turn) = self.turn.take() else { return };
        let end = match state.status.as_deref().unwrap_or_default() {
            "completed" => {
                turn.conclude(&state.items.unwrap_or_default(), out);
                self.completed_turn = Some(state.id);
                TurnEnd::new(TurnStatus::Completed, None)
            }
            "interrupted" => TurnEnd::new(TurnStatus::Interrupted, None),
            "failed" => ending::failure(&state.error, self.limit_lifts_at),
            other => TurnEnd::new(
                TurnStatus::Unknown,
                Some(format!("codex ended the turn as {other:?}")),
            ),
        };
        turn.cut_message(out);
        if end.status == TurnStatus::Interrupted && !turn.calls.is_empty() {
            // An interrupt leaves its commands running.
            let params = json!({"threadId": self.thread});
            self.client.request(Purpose::Ignored, "thread/backgroundTerminals/clean", params, out);
        }
        if ending::is_about_schema(&end) && self.schema.take().is_some() {
            out.push(Report::InPrompt(
                Feature::Schema,
                "the model's API refused the schema".into(),
            ));
        }
        out.push(Report::TurnEnded(TurnEnd { usage: turn.usage, ..end }));
    }
}

/// What a notification that is no part of a turn has to tell the user.
fn warning(method: &str, params: Json<'_>) -> Option<String> {
    let text = |key: &str| params.get(key).map(tree).as_ref().and_then(Value::string);
    match method {
        "warning" | "configWarning" | "guardianWarning" => {
            text("message").or_else(|| text("summary")).or_else(|| Some(params.to_string()))
        }
        "mcpServer/startupStatus/updated" if text("status")? == "failed" => {
            let cause = text("error").unwrap_or_else(|| "no cause was given".into());
            let cause = hf_base::text::excerpt(&cause, 500);
            Some(format!("the MCP server {} did not start: {cause}", text("name")?))
        }
        "model/rerouted" => {
            Some(format!("the model is now {}, and was {}", text("toModel")?, text("fromModel")?))
        }
        _ => None,
    }
}
