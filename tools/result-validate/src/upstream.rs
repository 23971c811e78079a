//! Which of an earlier stage's lines the caller means to look at.

use hf_base::Json;
use hf_query::Query;
use hf_rpc::{Bare, Kind};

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

/// Whether `line` is a notification, which answers nothing.
pub fn is_notification(line: &str) -> bool {
    let bare = Json::parse(line).ok().and_then(Bare::of);
    bare.is_some_and(|bare| bare.frame.kind() == Kind::Notification)
}
