//! The failures that an earlier stage's output shows. Without `pipefail`, that is all
//! that is left of its status.

use hf_base::{Failure, Json};
use hf_query::Query;
use hf_rpc::{Bare, Direction, Entry, Judge, Kind};

/// The members of a reply, a pair and a trace record.
const ENVELOPE: [&str; 12] = [
    "id", "jsonrpc", "result", "error", "ok", "method", "status", "request", "response", "ms",
    "dir", "frame",
];

/// The members by which a reply says that it failed.
const SIGNS: [&str; 8] = [
    "error",
    "status",
    "isError",
    "ok",
    "exceptionDetails",
    "refusal",
    "resultType",
    "verificationError",
];

/// Whether the caller means to look at a failed reply.
pub fn asks_about_failure(query: &Query) -> bool {
    query.leading_keys().any(|key| SIGNS.contains(&key))
}

/// Whether it has a member that no stage writes, as a row with an `id` and an `error` may.
pub fn may_be_data(value: Json<'_>) -> bool {
    value.entries().iter().any(|(key, _)| !ENVELOPE.iter().any(|own| key.is(own)))
}

/// The lines of `text` that may each be an object. An indented one is part of something else.
pub fn object_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.starts_with('{'))
}

/// Whether `line` is a notification, which answers nothing.
pub fn is_notification(line: &str) -> bool {
    let bare = Json::parse(line).ok().and_then(Bare::of);
    bare.is_some_and(|bare| bare.frame.kind() == Kind::Notification)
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
pub fn failed_reply(value: Json<'_>, judge: &mut Judge) -> Option<Failure> {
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
            pair.read(judge).1.err().filter(|_| is_failed_pair(pair.status))
        }
        _ => None,
    }
}

fn is_failed_pair(status: Json<'_>) -> bool {
    matches!(status.as_str().as_deref(), Some("error" | "unanswered" | "orphan"))
}
