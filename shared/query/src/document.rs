//! Running queries on one value.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use hf_base::bounded::{self, Allowance};
use hf_base::{Failure, Json, Result, json};
use serde_json::Value;
use serde_json_path::{NormalizedPath, PathElement};

use crate::Query;

/// A value to query. Its tree is built at most once, and only if a query needs it.
pub struct Document<'a> {
    json: Json<'a>,
    tree: OnceCell<Value>,
}

impl<'a> Document<'a> {
    /// Builds nothing yet.
    pub fn new(json: Json<'a>) -> Self {
        Document { json, tree: OnceCell::new() }
    }

    /// The value as it is spelled.
    pub fn json(&self) -> Json<'a> {
        self.json
    }

    fn tree(&self) -> Result<&Value> {
        match self.tree.get() {
            Some(tree) => Ok(tree),
            None => self.json.to_value().map(|tree| self.tree.get_or_init(|| tree)),
        }
    }

    /// Everything that `query` selects, as it is spelled in the text.
    pub fn select(&self, query: &Query) -> Result<Vec<Json<'a>>> {
        if let Some(keys) = &query.keys {
            self.json.check_depth()?;
            return Ok(keys
                .iter()
                .try_fold(self.json, |json, key| json.get(key))
                .into_iter()
                .collect());
        }
        let spans = self.locate(query, |found| found.pop().into_iter().collect())?;
        Ok(spans.into_iter().filter_map(|span| self.json.part(span)).collect())
    }

    /// Where the selected values lie in the text. `choose` picks among those under a repeated key.
    fn locate(
        &self,
        query: &Query,
        choose: fn(&mut Vec<Json<'a>>) -> Vec<Json<'a>>,
    ) -> Result<Vec<Range<usize>>> {
        let compute = || {
            let mut index = Index::default();
            let located = query.path.query_located(self.tree()?);
            let found =
                located.locations().flat_map(|path| choose(&mut index.find(self.json, path)));
            Ok(found.map(|json| json.span_in(self.json.raw())).collect())
        };
        match query.can_be_costly() {
            true => bounded::run("a query", Allowance::for_input(self.json.raw().len()), compute),
            false => compute(),
        }
    }

    /// The one value that `query` selects. None, or several, is status 1.
    pub fn select_one(&self, query: &Query) -> Result<Json<'a>> {
        match self.select(query)?[..] {
            [one] => Ok(one),
            [] => Err(selects_nothing(query)),
            ref several => {
                let message = format_args!("{query} selects {} values, not one", several.len());
                Err(Failure::check_failed(message))
            }
        }
    }

    /// The text with all that the queries select replaced by the JSON `replacement`,
    /// under a repeated key too. A query that selects nothing is status 1.
    pub fn replace(&self, queries: &[Query], replacement: &str) -> Result<String> {
        let mut spans = Vec::new();
        for query in queries {
            let found = self.locate(query, std::mem::take)?;
            if found.is_empty() {
                return Err(selects_nothing(query));
            }
            spans.extend(found);
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|inner, outer| inner.start < outer.end);
        Ok(json::splice(self.json.raw(), spans.into_iter().map(|span| (span, replacement))))
    }
}

fn selects_nothing(query: &Query) -> Failure {
    Failure::check_failed(format_args!("{query} selects nothing"))
}

enum Children<'a> {
    Elements(Vec<Json<'a>>),
    Members(HashMap<String, Vec<Json<'a>>>),
}

/// The children of the containers met so far, by address, so that a query which
/// selects many values scans each container once.
#[derive(Default)]
struct Index<'a>(HashMap<usize, Children<'a>>);

impl<'a> Index<'a> {
    /// The values at `path`: more than one only under a repeated key, where the tree has the last.
    fn find(&mut self, root: Json<'a>, path: &NormalizedPath<'_>) -> Vec<Json<'a>> {
        path.iter().fold(vec![root], |parents, step| {
            parents.into_iter().flat_map(|parent| self.step(parent, step)).collect()
        })
    }

    fn step(&mut self, parent: Json<'a>, step: &PathElement<'_>) -> Vec<Json<'a>> {
        let children = self.0.entry(parent.raw().as_ptr().addr()).or_insert_with(|| {
            if parent.is_array() {
                return Children::Elements(parent.elements());
            }
            let mut members: HashMap<String, Vec<Json<'a>>> = HashMap::new();
            for (key, value) in parent.entries() {
                members.entry(key.text().into_owned()).or_default().push(value);
            }
            Children::Members(members)
        });
        match (&*children, step) {
            (Children::Elements(all), PathElement::Index(at)) => {
                all.get(*at).copied().into_iter().collect()
            }
            (Children::Members(all), PathElement::Name(key)) => {
                all.get(*key).cloned().unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(text: &str, query: &str) -> Vec<String> {
        let found = Document::new(Json::parse(text).unwrap()).select(&query.parse().unwrap());
        found.unwrap().iter().map(|json| json.raw().to_owned()).collect()
    }

    #[test]
    fn selected_values_keep_their_spelling() {
        let text = r#"{"a":[{"k":1,"v":{"z":1.10,"a":1E5}},{"k":2,"v":18446744073709551617}]}"#;
        assert_eq!(select(text, ".a[*].v"), [r#"{"z":1.10,"a":1E5}"#, "18446744073709551617"]);
        assert_eq!(select(text, "$.a[?@.k==2].v"), ["18446744073709551617"]);
        assert_eq!(select(text, "."), [text]);
        assert_eq!(select(r#"{"\u0061":{"b":-0}}"#, ".a.b"), ["-0"]);
        assert!(select(text, ".a.k").is_empty());
    }

    #[test]
    fn replacing_covers_nested_matches_and_repeated_keys() {
        let document = Document::new(Json::parse(r#"{"t":"old","n":1.0,"t":{"t":2}}"#).unwrap());
        let replaced = document.replace(&["..t".parse().unwrap()], "0").unwrap();
        assert_eq!(replaced, r#"{"t":0,"n":1.0,"t":0}"#);
    }
}
