//! Tells whether a tool's structured result only repeats its text, as MCP advises that it should.

use serde_json::Value;

/// Whether `value` holds a string, a number or a boolean that `text` does not show.
pub fn says_more(value: &Value, text: &str) -> bool {
    let (mut pending, mut at) = (vec![value], 0);
    while let Some(value) = pending.pop() {
        match value {
            Value::Null => {}
            Value::Array(items) => pending.extend(items.iter().rev()),
            Value::Object(members) => pending.extend(members.values().rev()),
            _ => {
                let spelled = value.to_string();
                let plain = value.as_str().unwrap_or(&spelled).trim();
                // Values mostly come in the text's order, which keeps the search linear.
                let find = |word: &str| {
                    text[at..].find(word).map(|offset| at + offset).or_else(|| text.find(word))
                };
                match find(spelled.trim_matches('"')).or_else(|| find(plain)) {
                    Some(found) => at = found,
                    None => return true,
                }
            }
        }
    }
    false
}

/// `text`, and on a line after it `value` as JSON, if that [says more](says_more).
pub fn with_structured(text: String, value: &Value) -> String {
    match text.trim_end() {
        "" if !value.is_null() => value.to_string(),
        kept if says_more(value, kept) => format!("{kept}\n{value}"),
        _ => text,
    }
}
