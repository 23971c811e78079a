//! Saying why a text is not JSON. `serde_json` finds the place.

use serde_json::value::RawValue;

use crate::{Failure, text};

#[cold]
pub(super) fn not_json(text: &str) -> Failure {
    match serde_json::from_str::<&RawValue>(text) {
        Err(error) => syntax_failure(text, &error),
        Ok(_) => Failure::bad_data("not valid JSON"),
    }
}

#[cold]
pub(super) fn syntax_failure(source: &str, error: &serde_json::Error) -> Failure {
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
