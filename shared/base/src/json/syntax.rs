//! The grammar of JSON, as steps from one offset to the next. `None` is a syntax error.
//!
//! Every record of every stream passes through here. It accepts exactly what
//! `serde_json` does, which is asked for the wording of an error.

use wide::u8x16;

#[inline(always)]
pub(super) fn skip_blanks(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| byte <= b' ' && b" \t\n\r".contains(&byte)) {
        at += 1;
    }
    at
}

/// The first quote, backslash or control character from `at` on, looking at 16 bytes at a time.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(chunk) = bytes.get(at..at + 16).and_then(|chunk| chunk.try_into().ok()) {
        let chunk = u8x16::from_array(chunk);
        // With bit 1 flipped, a quote is 0x20 and the controls are still below it.
        let flipped = chunk ^ u8x16::splat(0x02);
        let quotes_and_controls = flipped.min(u8x16::splat(0x20)).simd_eq(flipped);
        match (quotes_and_controls | chunk.simd_eq(u8x16::splat(b'\\'))).to_bitmask() {
            0 => at += 16,
            marks => return Some(at + marks.trailing_zeros() as usize),
        }
    }
    let is_special = |&byte: &u8| byte == b'"' || byte == b'\\' || byte < b' ';
    Some(at + bytes.get(at..)?.iter().position(is_special)?)
}

/// Most strings that are asked for are a word or two, for which a call to memchr is the larger part.
#[inline(always)]
pub(super) fn has_escape(inner: &[u8]) -> bool {
    let in_word = |word: &[u8; 8]| word.iter().fold(false, |found, &byte| found | (byte == b'\\'));
    match (inner.first_chunk(), inner.last_chunk()) {
        (Some(first), Some(last)) if inner.len() <= 16 => in_word(first) | in_word(last),
        (None, _) => inner.contains(&b'\\'),
        _ => memchr::memchr(b'\\', inner).is_some(),
    }
}

/// The end of the string whose quote is at `at`, and whether it has an escape.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut has_escape = false;
    at += 1;
    loop {
        at = next_special(bytes, at)?;
        if *bytes.get(at)? == b'"' {
            return Some((at + 1, has_escape));
        }
        has_escape = true;
        at += match bytes.get(at..)? {
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    (at > start).then_some(at)
}

#[inline(always)]
fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    at += usize::from(*bytes.get(at)? == b'-');
    at = if *bytes.get(at)? == b'0' { at + 1 } else { digits_end(bytes, at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(bytes, at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        let is_signed = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
        at = digits_end(bytes, at + 1 + usize::from(is_signed))?;
    }
    Some(at)
}

/// Where `wanted` is, if only blanks come before it.
#[inline(always)]
pub(super) fn expect(bytes: &[u8], at: usize, wanted: u8) -> Option<usize> {
    if *bytes.get(at)? == wanted {
        return Some(at);
    }
    Some(skip_blanks(bytes, at)).filter(|&at| bytes.get(at) == Some(&wanted))
}

/// From before a key to after its colon.
#[inline(always)]
fn skip_key(bytes: &[u8], at: usize) -> Option<usize> {
    let (end, _) = string_end(bytes, expect(bytes, at, b'"')?)?;
    Some(expect(bytes, end, b':')? + 1)
}

/// The end of the value that begins at `at`.
#[inline(always)]
pub(super) fn value_end(bytes: &[u8], at: usize) -> Option<usize> {
    match *bytes.get(at)? {
        b'{' | b'[' => container_end(bytes, at),
        _ => scalar_end(bytes, at),
    }
}

#[inline(always)]
fn scalar_end(bytes: &[u8], at: usize) -> Option<usize> {
    match bytes.get(at..)? {
        [b'"', ..] => string_end(bytes, at).map(|(end, _)| end),
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(at + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(at + 5),
        _ => number_end(bytes, at),
    }
}

/// A loop and no recursion, so that any depth is safe.
fn container_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    // One bit for each open container, set for an object, under a leading 1.
    let (mut open, mut outer) = (1u64, Vec::new());
    loop {
        at = skip_blanks(bytes, at);
        let first = *bytes.get(at)?;
        if first != b'{' && first != b'[' {
            at = scalar_end(bytes, at)?;
        } else if let Some(closer) = expect(bytes, at + 1, first + 2) {
            at = closer + 1;
        } else {
            if open.leading_zeros() == 0 {
                outer.push(std::mem::replace(&mut open, 1));
            }
            open = open << 1 | u64::from(first == b'{');
            at = if first == b'{' { skip_key(bytes, at + 1)? } else { at + 1 };
            continue;
        }
        loop {
            if open == 1 {
                let Some(spilled) = outer.pop() else { return Some(at) };
                open = spilled;
            }
            let in_object = open & 1 == 1;
            if let Some(comma) = expect(bytes, at, b',') {
                at = if in_object { skip_key(bytes, comma + 1)? } else { comma + 1 };
                break;
            }
            at = expect(bytes, at, if in_object { b'}' } else { b']' })? + 1;
            open >>= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::value::RawValue;

    use crate::json::{Json, members};

    fn assert_agrees(text: &str) {
        let expected = serde_json::from_str::<&RawValue>(text).ok().map(RawValue::get);
        assert_eq!(Json::parse(text).ok().map(Json::raw), expected, "{text:?}");
        let is_object = expected.is_some_and(|raw| raw.starts_with('{'));
        assert_eq!(members(text, ["a"]).is_ok(), is_object, "{text:?}");
    }

    #[test]
    fn every_edit_of_one_character_is_judged_as_serde_json_does() {
        let sound = r#" {"a":[-0.5e+3,10,true,false,null,{},[ ]], "é\u00e9\n long text" : {"b":"","c":1}} "#;
        for (at, old) in sound.char_indices() {
            let (before, after) = (&sound[..at], &sound[at + old.len_utf8()..]);
            assert_agrees(before);
            assert_agrees(&format!("{before}{after}"));
            for new in '\0'..='\u{100}' {
                assert_agrees(&format!("{before}{new}{after}"));
                assert_agrees(&format!("{before}{new}{old}{after}"));
            }
        }
    }

    #[test]
    fn an_escape_is_decoded_wherever_it_stands_in_a_string_of_any_length() {
        for (before, after) in (0..20).flat_map(|before| (0..20).map(move |after| (before, after)))
        {
            let text = format!("{}\n{}", "a".repeat(before), "b".repeat(after));
            assert!(Json::parse(&crate::json::quote(&text)).unwrap().is(&text), "{text:?}");
        }
    }

    #[test]
    fn brackets_must_match_at_any_depth() {
        for pairs in [31, 32, 33, 64, 50_000] {
            let (opening, closing) = (r#"{"a":["#.repeat(pairs), "]}".repeat(pairs));
            assert!(Json::parse(&format!("{opening}1{closing}")).is_ok());
            assert_agrees(&format!("[{opening}1{closing},{opening}{closing}]"));
            assert_agrees(&format!("[{opening}1{closing}}}"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_run_of_tokens_is_judged_as_serde_json_does(
            tokens in prop::collection::vec(prop::sample::select(&[
                "{", "}", "[", "]", ",", ":", "\"", "\"a\"", "\"a\":", "\\", "\\ud800", "0", "1",
                "-", ".", "e", " ", "null",
            ][..]), 0..8)
        ) {
            assert_agrees(&tokens.concat());
            assert_agrees(&format!("{{\"a\":{}}}", tokens.concat()));
        }
    }
}
