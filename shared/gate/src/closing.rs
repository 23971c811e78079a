//! The gate's own failures, and the events that carry them to the next stage.

use std::time::SystemTime;

use hf_base::{Code, Failure, Json, Result, Status, json, text};
use hf_events::{Event, EventRecord, RequestedCall, SessionFinished, telling};
use hf_policy::PolicyVerdict;

/// The failure of `--fail-on-deny`.
pub fn denied(count: usize) -> Failure {
    let requests = if count == 1 { "request was" } else { "requests were" };
    let cause = format_args!("{count} {requests} denied (--fail-on-deny)");
    Failure::new(Status::Blocked, Code::Denied, cause)
}

/// The failure of a run in which `call` ran unasked, and `verdict` would have refused it.
pub(crate) fn breach(call: &RequestedCall, verdict: &PolicyVerdict) -> Failure {
    let tool = if call.tool.is_empty() { "a tool" } else { &call.tool };
    let cause = format_args!("the agent ran {} without being allowed to", text::excerpt(tool, 60));
    Failure::new(Status::Blocked, Code::Denied, cause).quoting(&verdict.reason)
}

/// A `session.finished` of our own, for a run that had none.
pub(crate) fn session_finished(seq: u64, failure: &Failure) -> Result<String> {
    let finished = SessionFinished::told(Some(failure));
    let (time, event) = (SystemTime::now(), Event::SessionFinished(finished));
    let record = EventRecord { seq, time, turn: None, control_id: None, event };
    serde_json::to_string(&record).map_err(Failure::bad_data)
}

/// The agent's `session.finished`, made to report `failure`, which we will tell on stderr.
pub(crate) fn failed_session(line: &str, failure: &Failure) -> Result<String> {
    let (code, error) = (failure.status.code().to_string(), json::quote(&failure.to_string()));
    let told = telling::mark_of(failure).map(|mark| json::quote(&mark));
    let members = [("exit_code", Some(&*code)), ("error", Some(&error)), ("told", told.as_deref())];
    Ok(json::with_members(Json::parse(line)?.raw(), &members))
}

/// The agent's `turn.finished`, made to report `breach`.
pub(crate) fn failed_turn(line: &str, breach: &Failure) -> Result<String> {
    let error = json::quote(&breach.to_string());
    let members =
        [("status", Some(r#""failed""#)), ("error", Some(&error)), ("reason", Some(r#""policy""#))];
    Ok(json::with_members(Json::parse(line)?.raw(), &members))
}
