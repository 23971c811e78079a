//! The failures that an earlier stage's output shows. Without `pipefail`, that is all that is
//! left of its status.

use hf_base::{Failure, Json};

use crate::{Direction, Entry, Kind, Receipts, ReplyReader};

/// The members of a reply, a pair and a trace record.
const ENVELOPE: [&str; 12] = [
    "id", "jsonrpc", "result", "error", "ok", "method", "status", "request", "response", "ms",
    "dir", "frame",
];

/// Whether it has a member that no stage writes, as a row with an `id` and an `error` may.
pub fn may_be_data(value: Json<'_>) -> bool {
    value.entries().iter().any(|(key, _)| !ENVELOPE.iter().any(|own| key.is(own)))
}

/// The lines of `text` that may each be an object. An indented one is part of something else.
fn object_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.starts_with('{'))
}

/// The worst failure among the lines of any text: a failure record, or a reply that failed.
pub fn failure_in_text(text: &str) -> Option<Failure> {
    let (mut judge, mut worst) = (ReplyReader::new(Receipts::Failures), failure_record(text));
    let values = object_lines(text).filter_map(|line| Json::parse(line).ok());
    let replies = values.filter(|&value| !may_be_data(value));
    for failed in replies.filter_map(|value| failed_reply(value, &mut judge)) {
        failed.keep_worst(&mut worst);
    }
    worst.map(|worst| judge.settle(worst))
}

/// The worst of the failure records among the lines of `text`.
pub fn failure_record(text: &str) -> Option<Failure> {
    let mut worst = None;
    if text.contains("exit_code") {
        let records = object_lines(text).filter_map(Failure::from_record);
        records.for_each(|failure| failure.keep_worst(&mut worst));
    }
    worst
}

/// The failure of a reply that stands bare, in a trace record or in a pair.
#[inline]
pub fn failed_reply(value: Json<'_>, judge: &mut ReplyReader) -> Option<Failure> {
    if !value.is_object() {
        return None;
    }
    match Entry::parse(value.raw()).ok()? {
        Entry::Bare(bare) if bare.frame.kind() == Kind::Reply => judge.bare(&bare).1.err(),
        Entry::Traced { direction: Direction::Recv, frame: Some(frame), .. }
            if frame.kind() == Kind::Reply =>
        {
            judge.reply(&frame).err()
        }
        // An HTTP log has a status, a request and a response too.
        Entry::Pair(pair) if pair.id.is_some() && pair.status.is_string() => {
            // It is read either way, so that the judge learns of an `executed`.
            let (_, verdict) = pair.read(judge);
            if is_failed_pair(pair.status) { verdict.err() } else { None }
        }
        _ => None,
    }
}

fn is_failed_pair(status: Json<'_>) -> bool {
    matches!(status.as_str().as_deref(), Some("error" | "unanswered" | "orphan"))
}
