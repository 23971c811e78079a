//! The lines that go to the FIFO. Each fits one atomic write, so writers never interleave.

use hf_base::{Failure, Json, Result, json};
use hf_events::{By, Grounds, MAX_VERDICT_LINE, Raw};
use hf_policy::{PolicyDecision, PolicyVerdict};

/// A longer rule would crowd the reason out of the line.
const MAX_RULE: usize = 80;

/// A verdict in our own format, without a newline.
pub(crate) fn verdict(id: Json<'_>, verdict: &PolicyVerdict, by: By, reason: &str) -> String {
    let decision = if verdict.decision == PolicyDecision::Allow { "allow" } else { "deny" };
    let rule = verdict.rule.clone().filter(|rule| json::quote(rule).len() <= MAX_RULE);
    let (reason, grounds) =
        (json::quote(reason), Raw::of(&Grounds { cause: verdict.cause, rule, by }));
    format!(r#"{{"id":{id},"decision":"{decision}","reason":{reason},"grounds":{grounds}}}"#)
}

/// The line that ends the run, with its newline.
pub(crate) fn stop_line(reason: &str) -> Result<String> {
    fitting(reason, |reason| Ok(format!(r#"{{"type":"stop","reason":{}}}"#, json::quote(reason))))
}

/// What `spell` makes of `reason`, with a newline. The reason is cut until one atomic write holds the line.
pub(crate) fn fitting(reason: &str, spell: impl Fn(&str) -> Result<String>) -> Result<String> {
    let whole = spell(reason)?;
    if whole.len() < MAX_VERDICT_LINE {
        return Ok(whole + "\n");
    }
    let cut = |end: usize| spell(&format!("{}...", reason.get(..end).unwrap_or_default()));
    let ends: Vec<usize> = reason.char_indices().map(|(at, _)| at).take(MAX_VERDICT_LINE).collect();
    let fit = ends.partition_point(|end| cut(*end).is_ok_and(|line| line.len() < MAX_VERDICT_LINE));
    match ends.get(fit.wrapping_sub(1)) {
        Some(end) => cut(*end).map(|line| line + "\n"),
        None => Err(Failure::bad_data(format_args!(
            "its verdict cannot fit the limit of {MAX_VERDICT_LINE} bytes"
        ))),
    }
}
