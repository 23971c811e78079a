//! One borrowed pass over an object's members.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};

use super::{Json, syntax_failure};
use crate::{Failure, Result, text};

/// Checks that `text` is one JSON object, and picks the members with these keys.
#[inline]
pub fn members<'a, const N: usize>(
    text: &'a str,
    keys: [&str; N],
) -> Result<[Option<Json<'a>>; N]> {
    let mut found = [None; N];
    let scanned = each_entry(text, |key, value| {
        let Some(key) = key.as_str() else { return };
        if let Some(index) = keys.iter().position(|wanted| **wanted == *key) {
            found[index] = Some(value);
        }
    });
    scanned.map(|()| found).map_err(|error| not_an_object(text, &error))
}

#[cold]
fn not_an_object(text: &str, error: &serde_json::Error) -> Failure {
    match Json::parse(text) {
        Err(failure) => failure,
        Ok(json) if json.is_object() => syntax_failure(text, error),
        Ok(json) if json.is_array() => Failure::bad_data(
            "expected a JSON object on each line, found an array; `jq -c '.[]'` unpacks one",
        ),
        Ok(json) => Failure::bad_data(format_args!(
            "expected a JSON object, found {}",
            text::excerpt(json.raw(), 60)
        )),
    }
}

#[inline]
pub(super) fn each_entry<'a>(
    text: &'a str,
    visit: impl FnMut(Json<'a>, Json<'a>),
) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(Entries(visit))?;
    parser.end()
}

struct Entries<F>(F);

impl<'a, F: FnMut(Json<'a>, Json<'a>)> Visitor<'a> for Entries<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    #[inline]
    fn visit_map<Map: MapAccess<'a>>(mut self, mut map: Map) -> Result<(), Map::Error> {
        while let Some((key, value)) = map.next_entry()? {
            (self.0)(Json(key), Json(value));
        }
        Ok(())
    }
}
