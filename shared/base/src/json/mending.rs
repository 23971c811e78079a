//! The two things that valid JSON can hold and a tree cannot.

use std::borrow::Cow;

use super::editing::splice;

/// `text` with half a surrogate pair, which JavaScript programs emit, as U+FFFD, and a number
/// past the range of a float as the largest one. Every tool reads them so, and passes on the
/// original text.
pub fn mended(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok();
    let (mut edits, mut at, mut is_in_string) = (Vec::new(), 0, false);
    while let Some(&byte) = bytes.get(at) {
        at += match byte {
            b'"' => {
                is_in_string = !is_in_string;
                1
            }
            b'\\' => match unit(at) {
                Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => 12,
                Some(0xd800..=0xdfff) => {
                    edits.push((at..at + 6, r"\ufffd"));
                    6
                }
                _ => 2,
            },
            b'0'..=b'9' if !is_in_string => {
                let is_part = |byte: &&u8| byte.is_ascii_digit() || b".eE+-".contains(byte);
                let length = bytes[at..].iter().take_while(is_part).count();
                if text[at..at + length].parse().is_ok_and(f64::is_infinite) {
                    edits.push((at..at + length, "1.7976931348623157e308"));
                }
                length
            }
            _ => 1,
        };
    }
    if edits.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(splice(text, edits)) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Json;

    #[test]
    fn only_lone_halves_are_replaced() {
        let json = Json::parse(r#""\ud83d \ud83d\ude00 \\ud83d \ude00\ud83d""#).unwrap();
        let text = "\u{fffd} \u{1f600} \\ud83d \u{fffd}\u{fffd}";
        assert_eq!(json.as_str().unwrap(), text);
        assert_eq!(json.to_value().unwrap(), text);
    }

    #[test]
    fn a_huge_number_is_the_largest_float() {
        let json = Json::parse(r#"[1e999,-1E+999,"1e999 \" 1e999",1e-999]"#).unwrap();
        assert_eq!(json.to_value().unwrap(), json!([f64::MAX, f64::MIN, "1e999 \" 1e999", 0.0]));
    }

    #[test]
    fn different_halves_stay_different_ids() {
        let canonical = |text| Json::parse(text).unwrap().canonical().unwrap();
        assert_ne!(canonical(r#""\ud83d""#), canonical(r#""\ud83e""#));
    }
}
