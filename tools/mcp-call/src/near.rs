//! What the user may have meant by a name that does not exist.

use std::borrow::Cow;

const MOST_SUGGESTED: usize = 3;
const MOST_LISTED: usize = 12;
/// Of Jaro's similarity, which is 1 for the same word.
const THRESHOLD: f64 = 0.75;

/// Advice that names those of `known` that are near `name`, or else the first few.
pub fn advice(name: &str, known: &[Cow<'_, str>]) -> String {
    let name = name.to_lowercase();
    let score = |other: &str| {
        let other = other.to_lowercase();
        strsim::jaro(&name, &other).max(if other.contains(&name) { THRESHOLD } else { 0.0 })
    };
    let mut near: Vec<_> = known.iter().map(|other| (score(other), &**other)).collect();
    near.retain(|(score, _)| *score >= THRESHOLD);
    near.sort_by(|one, other| other.0.total_cmp(&one.0));
    let near: Vec<_> = near.iter().take(MOST_SUGGESTED).map(|(_, other)| *other).collect();
    match known.len() {
        0 => "it has none".to_owned(),
        _ if !near.is_empty() => format!("did you mean {}?", near.join(" or ")),
        1..=MOST_LISTED => format!("it has {}", known.join(", ")),
        count => {
            format!("it has {} and {} more", known[..MOST_LISTED].join(", "), count - MOST_LISTED)
        }
    }
}
