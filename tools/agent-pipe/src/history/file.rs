//! Reading the file, and adding to its text.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use hf_base::flags::Size;
use hf_base::{Failure, Json, Result, Status, files, json};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

/// The file's text. We may have written it, so a history is read whatever its size.
pub fn read(path: &Path) -> Result<String> {
    let length =
        path.metadata().map_or(0, |file| usize::try_from(file.len()).unwrap_or(usize::MAX));
    if length > Size::MAX_RECORD.0 && !holds_messages(path) {
        return Err(Failure::usage(format_args!(
            "{} is not a JSON array of messages",
            path.display()
        )));
    }
    files::read_text_within(path, Size(Size::MAX_RECORD.0.saturating_add(length)))
}

/// Whether a large file has the shape of a history. It keeps nothing, and stops at a misfit.
fn holds_messages(path: &Path) -> bool {
    #[derive(Deserialize)]
    struct Message {
        #[serde(rename = "role")]
        _role: IgnoredAny,
    }
    #[derive(Deserialize)]
    struct Wrapper {
        #[serde(rename = "messages")]
        _messages: Vec<Message>,
    }
    fn fits<T: DeserializeOwned>(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| serde_json::from_reader::<_, T>(BufReader::new(file)).is_ok())
    }
    fits::<Vec<Message>>(path) || fits::<Wrapper>(path)
}

/// The array of messages in a file's text.
fn array_in(text: &str) -> Result<Json<'_>> {
    let whole = Json::parse(text)?;
    let array = Some(whole.get("messages").unwrap_or(whole)).filter(|array| array.is_array());
    array.ok_or_else(|| Failure::usage(r#"it is neither [...] nor {"messages":[...]}"#))
}

/// The messages in `path`. A file that cannot be used is status 2.
pub fn load(path: &Path) -> Result<Vec<Value>> {
    let text = read(path)?;
    let place = format!("{} is not a JSON array of messages", path.display());
    messages_in(&text).map_err(|failure| failure.with_status(Status::Usage).at(place))
}

fn messages_in(text: &str) -> Result<Vec<Value>> {
    let is_message = |message: &Value| {
        message["role"].is_string()
            && matches!(message["content"], Value::String(_) | Value::Array(_) | Value::Null)
    };
    let mut messages = Vec::new();
    for (number, item) in (1..).zip(array_in(text)?.elements()) {
        messages.push(Some(item.to_value()?).filter(is_message).ok_or_else(|| {
            Failure::usage(format_args!(
                r#"item {number} needs a "role", and text or parts as its "content""#
            ))
        })?);
    }
    Ok(messages)
}

/// `text` with `messages` at the end of its array. All else stays as it was written.
pub fn extended(text: &str, messages: &[Value]) -> Result<String> {
    let array = array_in(text)?;
    let kept = array.raw().strip_suffix(']').unwrap_or_default().trim_end();
    let mut added = String::new();
    for message in messages {
        added += if kept == "[" && added.is_empty() { "\n  " } else { ",\n  " };
        added += &message.to_string();
    }
    let span = array.span_in(text);
    let whole = json::splice(text.trim_end(), [(span.start + kept.len()..span.end, added + "\n]")]);
    Ok(whole + "\n")
}
