//! Finding receipts in whatever a script chose to return, such as `{receipt, observation}`.

use hf_base::{Json, Result};

/// All the members that a receipt may have.
pub const RECEIPT_MEMBERS: [&str; 6] =
    ["status", "reason", "verified", "verificationError", "observation", "snapshot"];

const STATUSES: [&str; 4] = ["executed", "stale", "blocked", "outcome_unknown"];

/// The quick answer for nearly every result: no inner object has a key that matters, in any spelling.
#[inline]
pub fn may_hold_receipts(value: Json<'_>) -> bool {
    let within = value.raw().get(1..).unwrap_or_default();
    within.contains('{')
        && [r#""status""#, r#""receipt""#, r"\u00"].iter().any(|sign| within.contains(sign))
}

/// The receipts inside `value`, in order: each object that is named `receipt`, or that has one
/// of the four statuses and only a receipt's members. What an observation shows is the page's
/// own data, and is not searched. Only its own member `receipt` counts, as a script gets from
/// `{...observation, receipt}`.
pub fn receipts(value: Json<'_>) -> Result<Vec<Json<'_>>> {
    value.check_depth()?;
    let mut found = Vec::new();
    collect(value, &mut found);
    Ok(found)
}

fn collect<'a>(value: Json<'a>, found: &mut Vec<Json<'a>>) {
    if value.get("observationId").is_some() {
        return found.extend(value.get("receipt").filter(|receipt| receipt.is_object()));
    }
    let members = value.entries().into_iter().map(|(key, member)| (Some(key), member));
    for (key, inner) in members.chain(value.elements().into_iter().map(|element| (None, element))) {
        let is_named = |name| key.is_some_and(|key| key.is(name));
        if (is_named("receipt") && inner.is_object()) || is_receipt(inner) {
            found.push(inner);
        } else if !is_named("snapshot") {
            collect(inner, found);
        }
    }
}

fn is_receipt(value: Json<'_>) -> bool {
    value.get("status").is_some_and(|status| STATUSES.iter().any(|known| status.is(known)))
        && value.entries().iter().all(|(key, _)| RECEIPT_MEMBERS.iter().any(|own| key.is(own)))
}

/// `value`, if it is a snapshot that the browser printed by itself.
pub fn as_snapshot(value: Json<'_>) -> Option<Json<'_>> {
    let [id, tree] = value.members(["id", "tree"]);
    (id.is_some() && tree.is_some_and(Json::is_string)).then_some(value)
}
