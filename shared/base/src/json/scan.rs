//! One borrowed pass over an object's members.

use super::mistakes::not_json;
use super::syntax::{expect, skip_blanks, string_end, value_end};
use super::value::Json;
use crate::{Failure, Result, text};

/// The member under each of `N` keys, if there is one.
pub type Members<'a, const N: usize> = [Option<Json<'a>>; N];

impl<'a> Json<'a> {
    /// Checks the syntax of `text`, at any depth, and builds nothing.
    pub fn parse(text: &'a str) -> Result<Self> {
        let start = skip_blanks(text.as_bytes(), 0);
        let end = value_end(text.as_bytes(), start);
        whole(text, start, end).ok_or_else(|| not_json(text))
    }

    /// The members with these keys, in one pass; the last of a repeated key.
    /// All are `None` unless this is an object.
    #[inline]
    pub fn members<const N: usize>(self, keys: [&str; N]) -> [Option<Json<'a>>; N] {
        self.is_object().then(|| members(self.raw(), keys).ok()).flatten().unwrap_or([None; N])
    }

    /// One member: see [`members`](Json::members).
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        let [member] = self.members([key]);
        member
    }

    /// The keys and values of an object, in order. Empty for another value.
    pub fn entries(self) -> Vec<(Json<'a>, Json<'a>)> {
        entries(self.raw())
    }

    /// The value at `span` of this one's text, if there is one.
    pub fn part(self, span: std::ops::Range<usize>) -> Option<Json<'a>> {
        Json::parse(self.raw().get(span)?).ok()
    }
}

/// Checks that `text` is one JSON object, and picks the members with these keys.
#[inline(always)]
pub fn members<'a, const N: usize>(text: &'a str, keys: [&str; N]) -> Result<Members<'a, N>> {
    let mut found = [None; N];
    let start = skip_blanks(text.as_bytes(), 0);
    let end = pick(text, start, keys, &mut found, |_, at| value_end(text.as_bytes(), at));
    whole(text, start, end).map(|_| found).ok_or_else(|| not_an_object(text))
}

/// As [`members`], and in the same pass picks `inner_keys` from the object under
/// `keys[wrapper]`. The whole object comes first.
#[inline(always)]
pub fn nested_members<'a, const N: usize, const M: usize>(
    text: &'a str,
    keys: [&str; N],
    wrapper: usize,
    inner_keys: [&str; M],
) -> Result<(Json<'a>, Members<'a, N>, Members<'a, M>)> {
    let (bytes, mut found, mut inner) = (text.as_bytes(), [None; N], [None; M]);
    let start = skip_blanks(bytes, 0);
    let end = pick(text, start, keys, &mut found, |index, at| {
        if index == Some(wrapper) {
            inner = [None; M];
            if bytes.get(at) == Some(&b'{') {
                return pick(text, at, inner_keys, &mut inner, |_, at| value_end(bytes, at));
            }
        }
        value_end(bytes, at)
    });
    whole(text, start, end).map(|json| (json, found, inner)).ok_or_else(|| not_an_object(text))
}

/// The value from `start` to `end`, if only blanks follow it.
#[inline(always)]
fn whole(text: &str, start: usize, end: Option<usize>) -> Option<Json<'_>> {
    let end = end.filter(|&end| skip_blanks(text.as_bytes(), end) == text.len())?;
    text.get(start..end).map(Json)
}

#[cold]
fn not_an_object(text: &str) -> Failure {
    match Json::parse(text) {
        Err(_) => not_json(text),
        Ok(json) if json.is_array() => {
            Failure::bad_data("expected a JSON object on each line, found an array")
                .advising("`jq -c '.[]'` unpacks one")
        }
        Ok(json) => Failure::bad_data(format_args!(
            "expected a JSON object, found {}",
            text::excerpt(json.raw(), 60)
        )),
    }
}

/// `skip_value` gets the index of a member's key and the start of its value, and gives its end.
#[inline(always)]
fn pick<'a, const N: usize>(
    text: &'a str,
    at: usize,
    keys: [&str; N],
    found: &mut Members<'a, N>,
    mut skip_value: impl FnMut(Option<usize>, usize) -> Option<usize>,
) -> Option<usize> {
    // Inlined, the keys are constants, and comparing one needs no call.
    object_end(
        text,
        at,
        #[inline(always)]
        |key, has_escape, start| {
            let index = if has_escape {
                index_of_escaped(Json(text.get(key)?), &keys)
            } else {
                let name = text.as_bytes().get(key.start + 1..key.end - 1)?;
                // The first byte tells most keys apart without a call to memcmp.
                let is_name = |key: &[u8]| key.len() == name.len() && key.first() == name.first();
                keys.iter().position(|key| is_name(key.as_bytes()) && key.as_bytes() == name)
            };
            let end = skip_value(index, start)?;
            if let Some(slot) = index.and_then(|index| found.get_mut(index)) {
                *slot = Some(Json(text.get(start..end)?));
            }
            Some(end)
        },
    )
}

#[cold]
fn index_of_escaped(key: Json<'_>, keys: &[&str]) -> Option<usize> {
    let name = key.as_str()?;
    keys.iter().position(|wanted| **wanted == *name)
}

fn entries(object: &str) -> Vec<(Json<'_>, Json<'_>)> {
    let mut entries = Vec::new();
    object_end(object, 0, |key, _, start| {
        let end = value_end(object.as_bytes(), start)?;
        entries.push((Json(object.get(key)?), Json(object.get(start..end)?)));
        Some(end)
    });
    entries
}

/// `member` gets a key's place, whether it has an escape, and where its value starts.
#[inline(always)]
fn object_end(
    text: &str,
    at: usize,
    mut member: impl FnMut(std::ops::Range<usize>, bool, usize) -> Option<usize>,
) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = expect(bytes, at, b'{')? + 1;
    if let Some(closer) = expect(bytes, at, b'}') {
        return Some(closer + 1);
    }
    loop {
        let key_start = expect(bytes, at, b'"')?;
        let (key_end, has_escape) = string_end(bytes, key_start)?;
        let value_start = skip_blanks(bytes, expect(bytes, key_end, b':')? + 1);
        at = member(key_start..key_end, has_escape, value_start)?;
        match expect(bytes, at, b',') {
            Some(comma) => at = comma + 1,
            None => return Some(expect(bytes, at, b'}')? + 1),
        }
    }
}
