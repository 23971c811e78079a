//! What `@get` selects from: the named replies and the values that flags give.

use std::collections::BTreeMap;
use std::path::Path;

use hf_base::flags::Size;
use hf_base::{Failure, Json, Result, files, json};
use hf_query::{Args, Document, Query};

use super::step::is_name;
use crate::StepFlags;

/// The names that a step can use.
pub struct Bindings {
    /// Each name's value, as JSON text.
    values: BTreeMap<String, String>,
    texts: Args,
}

impl Bindings {
    /// Reads the files of `--rawfile`. Any failure has status 2.
    pub fn from_flags(flags: &StepFlags, limit: Size) -> Result<Self> {
        let mut texts: BTreeMap<_, _> = flags
            .arg
            .as_chunks()
            .0
            .iter()
            .map(|[name, text]| (name.clone(), text.clone()))
            .collect();
        for [name, path] in flags.rawfile.as_chunks().0 {
            let text = files::read_text_within(Path::new(path), limit);
            texts.insert(
                name.clone(),
                text.map_err(|why| why.at(format_args!("--rawfile {name}")))?,
            );
        }
        let mut values: BTreeMap<_, _> =
            texts.iter().map(|(name, text)| (name.clone(), json::quote(text))).collect();
        for [name, text] in flags.argjson.as_chunks().0 {
            let value = Json::parse(text)
                .map_err(|why| Failure::usage(why).at(format_args!("--argjson {name}")))?;
            values.insert(name.clone(), value.one_line().into_owned());
        }
        if let Some(name) = values.keys().find(|name| !is_name(name)) {
            return Err(Failure::usage(format_args!("{name:?} is not a NAME"))
                .advising("use letters, digits and _"));
        }
        let words: Vec<_> = texts.into_iter().flat_map(<[String; 2]>::from).collect();
        Ok(Bindings { values, texts: Args::from_words(&words)? })
    }

    /// Names a reply, in the place of any earlier value.
    pub fn bind(&mut self, name: String, json: &str) {
        self.values.insert(name, json.to_owned());
    }

    /// The JSON text that `name` stands for.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// What `:NAME` stands for in a query.
    pub fn texts(&self) -> &Args {
        &self.texts
    }

    /// The one value that `query` selects.
    pub fn get(&self, query: &Query) -> Result<String> {
        let only = query.only_key();
        let members: Vec<String> = match only {
            Some(name) => self.values.get_key_value(name).into_iter().map(member).collect(),
            None => self.values.iter().map(member).collect(),
        };
        let object = format!("{{{}}}", members.join(","));
        let selected = Document::new(Json::parse(&object)?).select_one(query);
        selected.map(|value| value.raw().to_owned()).map_err(|failure| match only {
            Some(name) if members.is_empty() => failure
                .at("@get")
                .advising(format_args!("no earlier step or --arg is named {name}")),
            _ => failure.at("@get"),
        })
    }
}

fn member((name, value): (&String, &String)) -> String {
    format!(r#""{name}":{value}"#)
}
