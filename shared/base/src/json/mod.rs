//! JSON read in place: a value is a slice of the text that it came in, so key
//! order, number spelling and large integers are never touched.

mod canonical;
mod mending;
mod nesting;
mod scan;
mod syntax;

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use mending::mended;
pub(crate) use nesting::Nesting;
pub use scan::{Members, members, nested_members};

use crate::{Code, Failure, Result, Status, text};

/// How deep a value may nest where it is parsed into a tree.
pub const MAX_DEPTH: usize = 128;

/// Text that is known to be one JSON value. It serializes as it stands.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// Checks the syntax of `text`, at any depth, and builds nothing.
    pub fn parse(text: &'a str) -> Result<Self> {
        let start = syntax::skip_blanks(text.as_bytes(), 0);
        let end = syntax::value_end(text.as_bytes(), start);
        scan::whole(text, start, end).ok_or_else(|| not_json(text))
    }

    #[inline]
    pub fn raw(self) -> &'a str {
        self.0
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.raw() == "null"
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    #[inline]
    pub fn is_false(self) -> bool {
        self.raw() == "false"
    }

    #[inline]
    pub fn is_string(self) -> bool {
        self.raw().starts_with('"')
    }

    pub fn is_number(self) -> bool {
        self.raw().starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.raw().starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.raw().starts_with('[')
    }

    /// Only for an integer literal.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        self.raw().parse().ok()
    }

    pub fn as_u64(self) -> Option<u64> {
        self.raw().parse().ok()
    }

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

    /// The members with these keys, in one pass; the last of a repeated key.
    /// All are `None` unless this is an object.
    #[inline]
    pub fn members<const N: usize>(self, keys: [&str; N]) -> [Option<Json<'a>>; N] {
        self.is_object().then(|| members(self.raw(), keys).ok()).flatten().unwrap_or([None; N])
    }

    pub fn get(self, key: &str) -> Option<Json<'a>> {
        let [member] = self.members([key]);
        member
    }

    /// The keys and values of an object, in order. Empty for another value.
    pub fn entries(self) -> Vec<(Json<'a>, Json<'a>)> {
        scan::entries(self.raw())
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

    /// The value at `span` of this one's text, if there is one.
    pub fn part(self, span: std::ops::Range<usize>) -> Option<Json<'a>> {
        Json::parse(self.raw().get(span)?).ok()
    }

    /// Fails past [`MAX_DEPTH`]. Call it before walking a value recursively.
    pub fn check_depth(self) -> Result<()> {
        if nesting::exceeds_depth(self.raw(), MAX_DEPTH) {
            let message = format_args!("JSON nested deeper than the limit of {MAX_DEPTH} levels");
            return Err(Failure::new(Status::BadData, Code::TooDeep, message));
        }
        Ok(())
    }

    /// Builds the tree, for a query or a schema. Numbers may lose digits there: see [`mended`].
    pub fn to_value(self) -> Result<Value> {
        self.check_depth()?;
        let build = |text: &str| {
            let mut parser = serde_json::Deserializer::from_str(text);
            parser.disable_recursion_limit();
            Value::deserialize(&mut parser)
        };
        let tree = build(self.raw()).or_else(|_| build(&mended(self.raw())));
        tree.map_err(|error| syntax_failure(self.raw(), &error))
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

    /// A text that two values share exactly when they are equal as JSON values:
    /// `1.0` is `1`, `"1"` is not, and no digit is rounded.
    pub fn canonical(self) -> Result<String> {
        self.check_depth()?;
        Ok(canonical::of(self))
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

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// `whole` with each span, which must not overlap another, replaced by its text.
pub fn splice<S: AsRef<str>>(
    whole: &str,
    edits: impl IntoIterator<Item = (std::ops::Range<usize>, S)>,
) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| span.start);
    let (mut spliced, mut copied) = (String::with_capacity(whole.len()), 0);
    for (span, text) in edits {
        spliced.push_str(whole.get(copied..span.start).unwrap_or_default());
        spliced.push_str(text.as_ref());
        copied = span.end;
    }
    spliced + whole.get(copied..).unwrap_or_default()
}

#[cold]
fn not_json(text: &str) -> Failure {
    match serde_json::from_str::<&RawValue>(text) {
        Err(error) => syntax_failure(text, &error),
        Ok(_) => Failure::bad_data("not valid JSON"),
    }
}

#[cold]
fn syntax_failure(source: &str, error: &serde_json::Error) -> Failure {
    let (line, column, message) = (error.line(), error.column(), error.to_string());
    let cause = message.strip_suffix(&format!(" at line {line} column {column}"));
    let cause = cause.unwrap_or(&message).replace("EOF while parsing", "it ends within");
    let before = source.split('\n').nth(line.saturating_sub(1)).unwrap_or_default().as_bytes();
    let cause = match before.get(..column).unwrap_or_default() {
        [.., b'\r', b'{' | b'['] => "a lone CR ends no line; save it with LF or CRLF",
        [earlier @ .., b'}' | b']'] if earlier.trim_ascii_end().ends_with(b",") => "trailing comma",
        [.., b'/'] if cause != "invalid escape" => "JSON has no comments",
        _ => &cause,
    };
    let place =
        if source.trim_end().contains('\n') { format!("line {line} ") } else { String::new() };
    let culprit = source.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let culprit = text::excerpt(culprit.trim(), 60);
    Failure::bad_data(format_args!("not valid JSON ({cause}, at {place}column {column})"))
        .quoting(culprit)
}
