//! The lines that go to the FIFO. Each fits one atomic write, so writers never interleave.

use hf_base::{Failure, Json, Result, json};
use hf_events::MAX_VERDICT_LINE;

/// A verdict in our own format, without a newline.
pub(crate) fn verdict(id: Json<'_>, allows: bool, reason: &str) -> String {
    let decision = if allows { "allow" } else { "deny" };
    format!(r#"{{"id":{id},"decision":"{decision}","reason":{}}}"#, json::quote(reason))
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
