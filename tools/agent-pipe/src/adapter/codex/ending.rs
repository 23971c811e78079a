//! Why a Codex turn failed.

use std::time::SystemTime;

use hf_events::Reason;
use serde_json::Value;

use crate::adapter::reading::{reason_of, time_at};
use crate::adapter::{TurnEnd, rpc};

/// The end of a turn that failed with `error`.
pub fn failure(error: &Value, limit_lifts_at: Option<SystemTime>) -> TurnEnd {
    let cause = rpc::describe(error);
    if cause.contains("Missing environment variable") {
        return TurnEnd::failed(
            Reason::Auth,
            format!("{} Set it to your API key.", cause.trim_end()),
        );
    }
    match reason(&error["codexErrorInfo"], &cause) {
        Reason::Auth => TurnEnd::failed(
            Reason::Auth,
            format!("{cause}; run `codex login`, or check your API key"),
        ),
        Reason::RateLimit => {
            TurnEnd { retry_at: limit_lifts_at, ..TurnEnd::failed(Reason::RateLimit, cause) }
        }
        reason => TurnEnd::failed(reason, cause),
    }
}

/// `info` is a word, or an object whose one member holds an HTTP status.
fn reason(info: &Value, cause: &str) -> Reason {
    let details = info.as_object().and_then(|object| object.values().next());
    match (info.as_str(), details.and_then(|details| details["httpStatusCode"].as_u64())) {
        (Some("unauthorized"), _) | (_, Some(401 | 403)) => Reason::Auth,
        (Some("contextWindowExceeded"), _) => Reason::Context,
        (Some("sessionBudgetExceeded"), _) => Reason::MaxTotalTokens,
        (Some(limit), _) if limit.ends_with("LimitExceeded") => Reason::RateLimit,
        (_, Some(429)) => Reason::RateLimit,
        (Some("cyberPolicy" | "bioPolicy" | "misalignmentPolicyViolation"), _) => Reason::Refusal,
        (Some("sandboxError" | "tooManyDenials" | "inferenceHookDenied"), _) => Reason::Other,
        // It has no word for a request that the API refused, and says "other".
        _ => match reason_of(cause) {
            Reason::Other if !info.is_null() => Reason::Model,
            named => named,
        },
    }
}

/// When the last of the windows that are used up resets, by an `account/rateLimits/updated`.
pub fn limit_lifts_at(limits: &Value) -> Option<SystemTime> {
    let windows = [&limits["primary"], &limits["secondary"]];
    let is_used_up = |window: &&Value| window["usedPercent"].as_f64().is_some_and(|n| n >= 100.0);
    windows.into_iter().filter(is_used_up).filter_map(|window| time_at(&window["resetsAt"])).max()
}

/// Whether the API refused the request for its schema.
pub fn is_about_schema(end: &TurnEnd) -> bool {
    let signs = ["invalid_json_schema", "Invalid schema", "response_format", "text.format"];
    end.error.as_deref().is_some_and(|error| signs.iter().any(|sign| error.contains(sign)))
}
