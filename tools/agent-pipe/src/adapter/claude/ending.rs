//! What a `result` says of its turn, and what the turn used.

use std::collections::HashMap;
use std::time::SystemTime;

use hf_events::{Reason, TurnStatus, Usage};

use super::frames::{Tokens, TurnResult};
use crate::adapter::TurnEnd;
use crate::adapter::reading::{cost_since, reason_of};

/// What was seen during a turn that bears on its end.
#[derive(Default)]
pub struct Signs {
    /// We sent an interrupt.
    pub is_interrupted: bool,
    /// Claude Code's code for the last failure of the model's API.
    pub api_error: Option<String>,
    /// When the rate limit that refused a request lifts.
    pub retry_at: Option<SystemTime>,
}

/// How the turn ended. A failed model call has the subtype "success" too.
pub fn judge(result: &TurnResult, signs: &Signs, is_cut: bool) -> TurnEnd {
    let was_aborted = match &result.terminal_reason {
        Some(reason) => reason.starts_with("aborted"),
        None => signs.is_interrupted && result.subtype == "error_during_execution",
    };
    let terminal_reason = result.terminal_reason.as_deref().unwrap_or("completed");
    if was_aborted {
        TurnEnd::new(TurnStatus::Interrupted, None)
    } else if result.is_error != Some(false) || result.subtype != "success" {
        failure(result, signs, cause(result))
    } else if terminal_reason != "completed" {
        failure(result, signs, format!("claude stopped the turn: {terminal_reason}"))
    } else if result.stop_reason.as_deref() == Some("refusal") {
        TurnEnd::failed(Reason::Refusal, "the model declined to go on")
    } else if is_cut {
        TurnEnd::failed(Reason::Model, "the answer stops short at the limit of output tokens")
    } else {
        TurnEnd::new(TurnStatus::Completed, None)
    }
}

/// The words in which a result tells of its failure.
pub fn cause(result: &TurnResult) -> String {
    match (&result.errors, &result.result) {
        (Some(errors), _) if !errors.is_empty() => errors.join("; "),
        (_, Some(text)) if !text.is_empty() => text.clone(),
        _ => format!("claude ended the turn with {:?}", result.subtype),
    }
}

fn failure(result: &TurnResult, signs: &Signs, cause: String) -> TurnEnd {
    match reason(result, signs.api_error.as_deref(), &cause) {
        Reason::Auth => {
            let advice = "run `claude auth login`, or set ANTHROPIC_API_KEY";
            TurnEnd::failed(Reason::Auth, format!("{cause}; {advice}"))
        }
        Reason::RateLimit => {
            TurnEnd { retry_at: signs.retry_at, ..TurnEnd::failed(Reason::RateLimit, cause) }
        }
        reason => TurnEnd::failed(reason, cause),
    }
}

fn reason(result: &TurnResult, api_error: Option<&str>, cause: &str) -> Reason {
    match (result.subtype.as_str(), result.terminal_reason.as_deref()) {
        ("error_max_turns", _) => return Reason::MaxSteps,
        ("error_max_budget_usd", _) => return Reason::MaxCost,
        ("error_max_structured_output_retries", _) => return Reason::Schema,
        (_, Some("prompt_too_long" | "blocking_limit")) => return Reason::Context,
        _ if result.stop_reason.as_deref() == Some("refusal") => return Reason::Refusal,
        _ => {}
    }
    match (api_error, result.api_error_status) {
        (Some("authentication_failed"), _) | (_, Some(401 | 403)) => Reason::Auth,
        (Some("rate_limit"), _) | (_, Some(429)) => Reason::RateLimit,
        (None, None) => Reason::Other,
        _ => match reason_of(cause) {
            Reason::Other => Reason::Model,
            named => named,
        },
    }
}

/// The session's running totals, which carry across a resume. Each is `None` until it is known.
pub struct Totals {
    pub cost: Option<f64>,
    tokens: Option<Tokens>,
}

impl Totals {
    /// A resumed session's totals are unknown, and a new one's are zero.
    pub fn new(is_resumed: bool) -> Self {
        match is_resumed {
            true => Totals { cost: None, tokens: None },
            false => Totals { cost: Some(0.0), tokens: Some(Tokens::default()) },
        }
    }

    /// What was used since the last result, with subagents wherever the result tells of them.
    pub fn advance(&mut self, result: &TurnResult) -> Usage {
        let cost = result.total_cost_usd;
        let cost = cost_since(std::mem::replace(&mut self.cost, cost), cost);
        let total = sum(&result.model_usage);
        let earlier = std::mem::replace(&mut self.tokens, total);
        let grown = total.zip(earlier).map(|(total, earlier)| total.since(earlier));
        let tokens = sum(&result.model_usage_since_last_result).or(grown).or(result.usage);
        tokens.unwrap_or_default().usage(cost)
    }
}

fn sum(by_model: &Option<HashMap<String, Tokens>>) -> Option<Tokens> {
    by_model.as_ref()?.values().copied().reduce(Tokens::plus)
}
