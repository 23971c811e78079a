//! `:NAME` in a query, which stands for the text of `--arg NAME TEXT`.

use std::collections::HashMap;

use hf_base::{Failure, Result, json};

use crate::syntax::outside_strings;

/// The named texts that a query may use. A text becomes one string literal, whatever it holds.
#[derive(Clone, Debug, Default)]
pub struct Args(HashMap<String, String>);

impl Args {
    /// From the words of a repeated flag: name, text, name, text. A repeated name is status 2.
    pub fn from_words(words: &[String]) -> Result<Self> {
        let mut args = Args::default();
        for [name, text] in words.as_chunks().0 {
            if args.0.insert(name.clone(), text.clone()).is_some() {
                return Err(Failure::usage(format_args!("--arg {name} is given twice")));
            }
        }
        Ok(args)
    }

    /// `query` with each `:NAME` outside its strings replaced. A slice's colon has no name behind it.
    pub(crate) fn substitute(&self, query: &str) -> Result<String, String> {
        let mut edits = Vec::new();
        for (at, _) in outside_strings(query).filter(|&(_, character)| character == ':') {
            let rest = &query[at + 1..];
            let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            let Some(name) = name.filter(|name| name.starts_with(|c: char| !c.is_ascii_digit()))
            else {
                continue;
            };
            let text = self.0.get(name);
            let text =
                text.ok_or_else(|| format!(":{name} has no value; give --arg {name} TEXT"))?;
            edits.push((at..at + 1 + name.len(), json::quote(text)));
        }
        Ok(json::splice(query, edits))
    }
}

#[cfg(test)]
mod tests {
    use hf_base::Json;

    use super::*;
    use crate::{Document, Query};

    fn count(query: &str, label: &str) -> usize {
        let args = Args::from_words(&["label".into(), label.into()]).unwrap();
        let json = Json::parse(r#"[{"l":"Don't \"Save\"\n"},{"l":":label"},{"l":"x"}]"#).unwrap();
        Document::new(json).select(&Query::parse(query, &args).unwrap()).unwrap().len()
    }

    #[test]
    fn a_text_stays_one_string() {
        assert_eq!(count("[?@.l==:label]", "Don't \"Save\"\n"), 1);
        assert_eq!(count("[?@.l==:label]", "x' || @.l || '"), 0);
        assert_eq!(count("[?@.l==:label]", r#"x" || @.l || ""#), 0);
    }

    #[test]
    fn strings_and_slices_are_left_alone() {
        assert_eq!(count("[?@.l==':label']", "y"), 1);
        assert_eq!(count("[0:2]", "y"), 2);
        assert_eq!(count("[1:]", "y"), 2);
    }

    #[test]
    fn a_name_without_a_value_is_refused() {
        assert!("[?@.l==:label]".parse::<Query>().unwrap_err().contains("--arg label TEXT"));
    }
}
