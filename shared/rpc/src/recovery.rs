//! Lines that are not one JSON object, and may be frames all the same.
//!
//! Real programs put a BOM or a window title before a frame, print `NaN`, send a batch, or
//! pass on bytes that are not UTF-8. To skip such a line would leave whoever waits for it
//! waiting for ever. So it is read if it can be, and is otherwise called unusable. A frame
//! with words in front is never read, since that is also how a log shows one.

use hf_base::{Json, text};
use serde_json::value::RawValue;

use crate::Skim;

/// What [`recover`] made of a line.
#[derive(Debug)]
pub enum Recovered {
    /// One or more frames, each the text of one JSON object.
    Frames {
        /// In the order in which they stood.
        frames: Vec<String>,
        /// Whether a value was changed: `NaN` to null, or a bad byte to U+FFFD.
        /// Such a frame must not be what an approval rests on.
        is_altered: bool,
    },
    /// It was meant as a frame and cannot be read. Whoever waits on it must fail now.
    Unusable {
        /// What is wrong with it, for a message.
        cause: String,
        /// Its id and its method, as far as they could be made out.
        skim: Skim,
    },
    /// A banner or a log line, which nobody waits for.
    Noise,
}

/// Members of which a frame of any of our protocols has at least one.
const SIGNS: [&str; 5] = [r#""jsonrpc""#, r#""id""#, r#""method""#, r#""result""#, r#""type""#];

/// Reads a line that did not parse as a JSON object. It is slow, so try that first.
pub fn recover(line: &[u8]) -> Recovered {
    let decoded = String::from_utf8_lossy(line);
    let Some(body) = without_decoration(&decoded) else { return recover_after_prefix(&decoded) };
    let is_frame_like = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
    let mended = with_nulls(body);
    let mut frames = Vec::new();
    let mut values = serde_json::Deserializer::from_str(&mended).into_iter::<&RawValue>();
    let mut end = 0;
    while let Some(Ok(value)) = values.next() {
        let value = Json::from(value);
        let elements = if value.is_array() { value.elements() } else { vec![value] };
        if !elements.iter().all(|element| element.is_object()) {
            break;
        }
        frames.extend(elements.iter().map(|element| element.one_line().into_owned()));
        end = values.byte_offset();
    }
    if !frames.is_empty() && is_blank(&mended[end..]) {
        let is_altered = mended != body || std::str::from_utf8(line).is_err();
        return Recovered::Frames { frames, is_altered };
    }
    let first_key = body.trim_start_matches(['[', '{', ' ', '\t', '\r', '\n']);
    if !first_key.starts_with('"') || !body.contains('{') || !is_frame_like(body) {
        return Recovered::Noise;
    }
    let cause = Json::parse(&mended).map_or_else(|why| why.to_string(), |_| "not an object".into());
    Recovered::Unusable { cause, skim: Skim::of(body.as_bytes()) }
}

/// For a line that starts with something other than JSON.
fn recover_after_prefix(line: &str) -> Recovered {
    let rest = line.find(r#"{""#).and_then(|start| Json::parse(&line[start..]).ok());
    match rest
        .filter(|rest| rest.members(["jsonrpc", "method", "type"]).iter().any(Option::is_some))
    {
        Some(frame) => Recovered::Unusable {
            cause: "other output stands in front of it".to_owned(),
            skim: Skim::of(frame.raw().as_bytes()),
        },
        None => Recovered::Noise,
    }
}

/// Whether a line shows a frame as a log does: behind words, and a space or a colon.
pub fn is_logged(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let words = text::without_colour(line.split_once(r#"{""#).map_or("", |(words, _)| words));
    words.ends_with([' ', '\t', ':']) && words.contains(|c: char| !c.is_whitespace() && c != '[')
}

/// Whether a terminal would show nothing for `text`.
fn is_blank(text: &str) -> bool {
    let is_unseen = |c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}';
    text::without_colour(text).chars().all(is_unseen)
}

/// The line from its first bracket that is no part of an escape sequence, if nothing shows before that.
fn without_decoration(line: &str) -> Option<&str> {
    /// Each try strips the line's start anew.
    const MOST_TRIES: usize = 64;
    for (start, _) in line.match_indices(['{', '[']).take(MOST_TRIES) {
        if !is_blank(&line[..=start]) {
            return is_blank(&line[..start]).then(|| &line[start..]);
        }
    }
    None
}

/// `text` with null for the numbers that Python writes and JSON lacks.
fn with_nulls(text: &str) -> String {
    let (mut mended, mut rest) = (String::with_capacity(text.len()), text);
    let (mut is_in_string, mut is_escaped) = (false, false);
    while let Some(character) = rest.chars().next() {
        if !is_in_string
            && let Some(after) =
                ["NaN", "Infinity", "-Infinity"].iter().find_map(|word| rest.strip_prefix(word))
        {
            mended.push_str("null");
            rest = after;
            continue;
        }
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        mended.push(character);
        rest = &rest[character.len_utf8()..];
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Id;

    #[test]
    fn what_can_be_read_is_read() {
        let one = r#"{"id":1}"#;
        for (line, expected, altered) in [
            (&b"\xef\xbb\xbf{\"id\":1}"[..], vec![one], false),
            (b"\x1b]0;a {title}\x07\x1b[2K\r{\"id\":1}\x1b[0m", vec![one], false),
            (br#"[{"id":1}, {"id":1}]"#, vec![one, one], false),
            (br#"{"id":1}{"id":1}"#, vec![one, one], false),
            (br#"{"a":[NaN,-Infinity,"\"NaN"]}"#, vec![r#"{"a":[null,null,"\"NaN"]}"#], true),
            (b"{\"a\":\"\xff\"}", vec!["{\"a\":\"\u{fffd}\"}"], true),
        ] {
            let Recovered::Frames { frames, is_altered } = recover(line) else {
                panic!("{line:?}")
            };
            assert_eq!(frames, expected);
            assert_eq!(is_altered, altered);
        }
    }

    #[test]
    fn a_broken_frame_is_unusable_and_a_log_line_is_noise() {
        for line in [
            r#"{"id":7,"result":{"a":undefined}}"#,
            r#"{"id":7,"result":1} done"#,
            r#"Loading...{"jsonrpc":"2.0","id":7}"#,
        ] {
            let Recovered::Unusable { skim, .. } = recover(line.as_bytes()) else {
                panic!("{line}")
            };
            assert_eq!(skim.id(), Some(&Id::Integer(7)));
        }
        for line in
            ["ready", r#"[INFO] {"id":1}"#, r#"sent {"id":1}"#, "{'id': 1}", "[]", r#"["id"]"#]
        {
            assert!(matches!(recover(line.as_bytes()), Recovered::Noise), "{line}");
        }
    }
}
