//! A value as a slice of its text, and what can be told of it at a glance.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde_json::value::RawValue;

use super::mending::mended;
use super::{nesting, syntax};

/// Text that is known to be one JSON value. It serializes as it stands.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(pub(super) &'a str);

impl<'a> Json<'a> {
    /// The value as it is spelled.
    #[inline]
    pub fn raw(self) -> &'a str {
        self.0
    }

    /// Whether it is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        self.raw() == "null"
    }

    /// Whether it is `true`, and not merely something that JavaScript would take for it.
    #[inline]
    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    /// Whether it is `false`; `null` is not.
    #[inline]
    pub fn is_false(self) -> bool {
        self.raw() == "false"
    }

    /// Whether it is a string.
    #[inline]
    pub fn is_string(self) -> bool {
        self.raw().starts_with('"')
    }

    /// Whether it is a number, of any size.
    pub fn is_number(self) -> bool {
        self.raw().starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    /// Whether it is an object.
    #[inline]
    pub fn is_object(self) -> bool {
        self.raw().starts_with('{')
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        self.raw().starts_with('[')
    }

    /// Only for an integer literal.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        self.raw().parse().ok()
    }

    /// Only for an integer literal that is not negative.
    pub fn as_u64(self) -> Option<u64> {
        self.raw().parse().ok()
    }

    /// Any number, rounded to the nearest float.
    pub fn as_f64(self) -> Option<f64> {
        self.raw().parse().ok()
    }

    /// The text of a string. `None` for another value. Half a surrogate pair reads as U+FFFD.
    #[inline(always)]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inner = self.raw().strip_prefix('"')?.strip_suffix('"')?;
        if syntax::has_escape(inner.as_bytes()) {
            self.unescaped().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(inner))
        }
    }

    #[inline(never)]
    fn unescaped(self) -> Option<String> {
        serde_json::from_str(self.raw()).or_else(|_| serde_json::from_str(&mended(self.raw()))).ok()
    }

    /// Whether this is the string `text`.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.as_str().is_some_and(|own| own == text)
    }

    /// For showing: a string without its quotes, and any other value as it stands.
    pub fn text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(Cow::Borrowed(self.raw()))
    }

    /// The elements of an array. Empty for another value.
    pub fn elements(self) -> Vec<Json<'a>> {
        let parsed = self.is_array().then(|| serde_json::from_str::<Vec<&RawValue>>(self.raw()));
        parsed.and_then(Result::ok).into_iter().flatten().map(Json::from).collect()
    }

    /// Where this value lies in `whole`, which it must have been read from.
    pub fn span_in(self, whole: &str) -> std::ops::Range<usize> {
        let start = self.raw().as_ptr().addr().saturating_sub(whole.as_ptr().addr());
        start..start + self.raw().len()
    }

    /// The same text without whitespace between its tokens.
    pub fn compact(self) -> String {
        nesting::compact(self.raw())
    }

    /// The text as it stands if that is one line, and else [`compact`](Json::compact).
    pub fn one_line(self) -> Cow<'a, str> {
        match memchr::memchr2(b'\n', b'\r', self.raw().as_bytes()) {
            Some(_) => Cow::Owned(self.compact()),
            None => Cow::Borrowed(self.raw()),
        }
    }
}

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(raw: &'a RawValue) -> Self {
        Json(raw.get())
    }
}

impl serde::Serialize for Json<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw = serde_json::from_str::<&RawValue>(self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl Display for Json<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.raw())
    }
}
