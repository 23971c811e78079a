//! The ARG words: `name=TEXT`, `name:=JSON` and `name@FILE`.

use std::path::Path;

use hf_base::flags::Size;
use hf_base::{Failure, Json, Result, Status, files, json, text};

use crate::near;
use crate::schema::InputSchema;

/// One ARG, with its file read.
pub struct Argument {
    name: String,
    value: Value,
}

enum Value {
    /// To be typed by the schema.
    Text(String),
    Json(String),
}

impl Argument {
    /// Reads the files too, so that no mistake in a word is found after a server has started.
    pub fn parse_all(words: &[String], limit: Size) -> Result<Vec<Argument>> {
        let mut arguments: Vec<Argument> = Vec::new();
        if words.iter().filter(|word| split(word).is_some_and(|(_, rest)| rest == "@-")).count() > 1
        {
            return Err(Failure::usage("stdin can be the value of only one parameter"));
        }
        for word in words {
            let argument = Argument::parse(word, limit)?;
            if arguments.iter().any(|earlier| earlier.name == argument.name) {
                return Err(Failure::usage(format_args!("{} is given twice", argument.name))
                    .advising(format_args!("a list is {}:='[...]'", argument.name)));
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }

    fn parse(word: &str, limit: Size) -> Result<Argument> {
        let Some((name, rest)) = split(word) else {
            let cause = "an ARG is name=TEXT, name:=JSON or name@FILE";
            return Err(Failure::usage(cause).quoting(text::excerpt(word, 60)));
        };
        let value = if let Some(json) = rest.strip_prefix(":=") {
            let json = Json::parse(json).map_err(|why| why.with_status(Status::Usage).at(name))?;
            Value::Json(json.one_line().into_owned())
        } else if let Some(path) = rest.strip_prefix('@') {
            let text =
                files::read_text_within(Path::new(path), limit).map_err(|why| why.at(name))?;
            if let (true, Some(upstream)) =
                (path == "-", text.lines().last().and_then(Failure::from_record))
            {
                return Err(upstream);
            }
            Value::Text(text)
        } else {
            Value::Text(rest[1..].to_owned())
        };
        Ok(Argument { name: name.to_owned(), value })
    }
}

/// The name, and the rest from its separator on. A name may itself start with `@`.
fn split(word: &str) -> Option<(&str, &str)> {
    let (at, separator) =
        word.match_indices(['=', '@']).find(|&(at, separator)| at > 0 || separator == "=")?;
    let at = at - usize::from(separator == "=" && word[..at].ends_with(':'));
    (at > 0).then(|| word.split_at(at))
}

/// The `arguments` of a call. Fails with status 2 where they do not fit `schema`.
pub fn object(arguments: &[Argument], schema: &InputSchema<'_>) -> Result<String> {
    let mut members = Vec::new();
    for Argument { name, value } in arguments {
        let types = schema.parameter(name).ok_or_else(|| {
            let names: Vec<_> = schema.parameters().into_iter().map(|(name, _)| name).collect();
            Failure::usage(format_args!("there is no parameter {name}"))
                .advising(near::advice(name, &names))
        })?;
        let value = match value {
            Value::Json(json) => json.clone(),
            Value::Text(word) => types.read(word).ok_or_else(|| {
                Failure::usage(format_args!("{name} takes {types}, and this text is not that"))
                    .quoting(text::excerpt(word, 60))
                    .advising(format_args!("{name}:=JSON is sent as it is"))
            })?,
        };
        members.push(format!("{}:{value}", json::quote(name)));
    }
    Ok(format!("{{{}}}", members.join(",")))
}
