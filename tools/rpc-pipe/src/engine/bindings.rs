//! What `@get` selects from: the named replies and the `--arg` values.

use std::collections::BTreeMap;

use hf_base::{Failure, Json, Result, json};
use hf_query::{Document, Query};

use super::step::is_name;
use crate::flags::StepFlags;

/// Each name's value, as JSON text.
pub struct Bindings(BTreeMap<String, String>);

impl Bindings {
    pub fn from_flags(flags: &StepFlags) -> Result<Self> {
        let mut values = BTreeMap::new();
        for [name, text] in flags.arg.as_chunks().0 {
            values.insert(name.clone(), json::quote(text));
        }
        for [name, text] in flags.argjson.as_chunks().0 {
            let value = Json::parse(text)
                .map_err(|why| Failure::usage(why).at(format_args!("--argjson {name}")))?;
            values.insert(name.clone(), value.one_line().into_owned());
        }
        match values.keys().find(|name| !is_name(name)) {
            Some(name) => Err(Failure::usage(format_args!(
                "{name:?} is not a NAME: use letters, digits and _"
            ))),
            None => Ok(Bindings(values)),
        }
    }

    pub fn bind(&mut self, name: String, json: &str) {
        self.0.insert(name, json.to_owned());
    }

    /// The one value that `query` selects.
    pub fn get(&self, query: &Query) -> Result<String> {
        let only = query.only_key();
        let members: Vec<String> = match only {
            Some(name) => self.0.get_key_value(name).into_iter().map(member).collect(),
            None => self.0.iter().map(member).collect(),
        };
        let object = format!("{{{}}}", members.join(","));
        let selected = Document::new(Json::parse(&object)?).select_one(query);
        selected.map(|value| value.raw().to_owned()).map_err(|failure| {
            match only.filter(|_| members.is_empty()) {
                Some(name) => {
                    failure.advising(format_args!("no earlier step or --arg is named {name}"))
                }
                None => failure,
            }
            .at("@get")
        })
    }
}

fn member((name, value): (&String, &String)) -> String {
    format!(r#""{name}":{value}"#)
}
