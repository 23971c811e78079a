//! The forms of settings files: JSON with comments, TOML, and `.env`.

use hf_base::{Failure, Result};
use serde_json::Value;

/// The settings in `text`, in the form that the file's `name` implies. Nothing at all is `null`.
pub fn parse(name: &str, text: &str) -> Result<Value> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Failure::usage(format_args!("cannot read the agent's settings in {name}: {cause}"))
    };
    let text = text.trim_start_matches('\u{feff}');
    if name.ends_with(".toml") {
        toml::from_str(text).map_err(|error| unreadable(&error.message()))
    } else if name.ends_with(".env") {
        Ok(text.lines().filter_map(assignment).collect())
    } else {
        hf_base::json::parse_settings(text).map_err(|failure| unreadable(&failure))
    }
}

/// What [`parse`] would read as `settings`.
pub fn print(name: &str, settings: &Value) -> Result<String> {
    if name.ends_with(".toml") {
        toml::to_string(settings).map_err(|error| Failure::usage(error).at(name))
    } else if name.ends_with(".env") {
        let line = |(name, value): (&String, &Value)| {
            let value = value.as_str().unwrap_or_default();
            let quote = if value.contains('\'') { '"' } else { '\'' };
            format!("{name}={quote}{value}{quote}\n")
        };
        Ok(settings.as_object().into_iter().flatten().map(line).collect())
    } else {
        Ok(format!("{settings:#}\n"))
    }
}

/// The name and the value of a line `NAME=VALUE`.
pub(crate) fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next()?,
        _ => value.split(" #").next()?.trim_end(),
    };
    (!name.starts_with(['#', ';'])).then_some((name.trim(), value))
}
