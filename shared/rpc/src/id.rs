//! Request ids, compared as JSON values.

use std::fmt::{self, Display};

use hf_base::{Json, json};
use serde::{Deserialize, Serialize};

/// A request's id, compared by value: `1.0` is `1`, `"1"` is not, and no digit is ever rounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Id {
    /// Any spelling of an integer that fits.
    Integer(i64),
    /// Any other value, in its canonical spelling.
    Other(Box<str>),
}

impl Id {
    /// The id that `json` spells.
    #[inline]
    pub fn of(json: Json<'_>) -> Id {
        if let Some(integer) = json.as_i64() {
            return Id::Integer(integer);
        }
        let canonical = json.canonical().unwrap_or_else(|_| json.raw().to_owned());
        canonical.parse().map_or_else(|_| Id::Other(canonical.into()), Id::Integer)
    }

    /// An id as it is typed: an integer of any size, a JSON string, or else bare text.
    pub fn from_argument(text: &str) -> Id {
        let is_integer =
            |json: &Json<'_>| json.is_number() && !json.raw().contains(['.', 'e', 'E']);
        match Json::parse(text).ok().filter(|json| json.is_string() || is_integer(json)) {
            Some(json) => Id::of(json),
            None => Id::Other(json::quote(text).into()),
        }
    }
}

/// As JSON.
impl Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Id::Integer(integer) => integer.fmt(formatter),
            Id::Other(text) => formatter.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(text: &str) -> Id {
        Id::of(Json::parse(text).unwrap())
    }

    #[test]
    fn ids_compare_as_values() {
        for (one, other) in
            [("10", "1.0e1"), ("0", "-0"), (r#""a""#, r#""\u0061""#), ("1e30", "10e29")]
        {
            assert_eq!(id(one), id(other));
        }
        for (one, other) in [
            ("1", r#""1""#),
            ("9007199254740992", "9007199254740993"),
            ("18446744073709551616", "18446744073709551617"),
        ] {
            assert_ne!(id(one), id(other));
        }
    }

    #[test]
    fn a_typed_id_is_an_integer_or_a_string() {
        for (typed, json) in [
            ("7", "7"),
            (r#""7""#, r#""7""#),
            ("a-1", r#""a-1""#),
            ("1.5", r#""1.5""#),
            ("007", r#""007""#),
        ] {
            assert_eq!(Id::from_argument(typed), id(json));
        }
    }
}
