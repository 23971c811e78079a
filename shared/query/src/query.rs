//! The QUERY syntax: RFC 9535 JSONPath, with the leading `$` optional.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde_json_path::JsonPath;

use crate::Args;
use crate::syntax::{can_be_costly, nesting};

/// The parser recurses and backtracks, and its time multiplies with each level.
const MAX_NESTING: usize = 8;
const MAX_LENGTH: usize = 4096;

/// A parsed query. It prints as it was typed.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    pub(crate) path: JsonPath,
    /// The keys, if the query is only `.a.b`: those need no tree.
    pub(crate) keys: Option<Vec<String>>,
    can_be_costly: bool,
}

impl Query {
    /// Whether it is `.`, the whole value.
    pub fn is_root(&self) -> bool {
        self.keys.as_ref().is_some_and(Vec::is_empty)
    }

    /// The keys that it names before its first bracket.
    pub fn leading_keys(&self) -> impl Iterator<Item = &str> {
        self.text.split('[').take(1).flat_map(|dotted| dotted.split('.').skip(1))
    }

    /// The one member of the root that a query such as `.look.result` can depend on.
    pub fn only_key(&self) -> Option<&str> {
        let rest = self.text.trim_start_matches('$').strip_prefix('.')?;
        rest.split(['.', '[']).next().filter(|key| is_name(key) && !rest.contains('$'))
    }

    /// Whether its time or memory can outgrow the document, so that it must be run within bounds.
    pub fn can_be_costly(&self) -> bool {
        self.can_be_costly
    }

    /// Parses `text`, where `:NAME` is one of `args`. The error is a whole message.
    pub fn parse(text: &str, args: &Args) -> Result<Self, String> {
        // The library panics on a text that ends within a `\u` escape.
        let depth = nesting(text).ok_or("not a JSONPath query: a quote is never closed")?;
        if text.len() > MAX_LENGTH || depth > MAX_NESTING {
            return Err(format!(
                "a query is limited to {MAX_LENGTH} bytes and {MAX_NESTING} levels of brackets"
            ));
        }
        let rest = match text.strip_prefix('$').unwrap_or(text) {
            "." => "",
            rest => rest,
        };
        let added = 1 + rest.len() - text.len().min(1 + rest.len());
        match JsonPath::parse(&format!("${}", args.substitute(rest)?)) {
            Ok(path) if !text.is_empty() => Ok(Query {
                text: text.to_owned(),
                path,
                keys: plain_keys(rest),
                can_be_costly: can_be_costly(rest),
            }),
            _ => Err(explain(text, rest, added)),
        }
    }
}

impl FromStr for Query {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Query::parse(text, &Args::default())
    }
}

impl Display for Query {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

fn is_name(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn plain_keys(rest: &str) -> Option<Vec<String>> {
    let mut keys = rest.split('.');
    keys.next().filter(|before| before.is_empty())?;
    keys.map(|key| is_name(key).then(|| key.to_owned())).collect()
}

fn explain(text: &str, rest: &str, added: usize) -> String {
    let dashed_key =
        rest.split(['.', '[']).find(|key| key.contains('-') && is_name(&key.replace('-', "")));
    let hint = if rest.contains("[]") {
        format!("write [*] for jq's []: {}", text.replace(".[", "[").replace("[]", "[*]"))
    } else if let Some(key) = dashed_key {
        format!(
            "a key with a dash needs brackets: {}",
            text.replace(&format!(".{key}"), &format!("['{key}']"))
        )
    } else if rest.contains(".[") && !rest.contains("..[") {
        format!("leave out the dot before a bracket: {}", text.replace(".[", "["))
    } else if rest.replace("||", "").contains('|') || rest.contains("select(") {
        "there are no pipes or select(); filter as in .items[?@.name=='x']".to_owned()
    } else if !rest.starts_with(['.', '[']) {
        format!("it starts with a dot: .{rest}")
    } else if rest.contains("==") && !rest.contains('?') {
        "a query only selects; compare with --expect QUERY TEXT".to_owned()
    } else {
        let error = JsonPath::parse(&format!("${rest}")).err();
        let place = error.map(|error| ((error.position() + 1).saturating_sub(added), error));
        place
            .map(|(at, error)| format!("at character {at}, {}", error.message()))
            .unwrap_or_default()
    };
    format!("not a JSONPath query; {hint}")
}

#[cfg(test)]
mod tests {
    use super::Query;

    #[test]
    fn jq_habits_get_the_jsonpath_spelling() {
        for (habit, hint) in [
            (".a[]", ".a[*]"),
            (".[].id", "[*].id"),
            (".a-b.c", "['a-b'].c"),
            (".a.[0]", ".a[0]"),
            (".a | length", "no pipes"),
            ("title", ".title"),
            ("", "starts with a dot"),
            (".a == 1", "--expect"),
            (".a[", "at character"),
        ] {
            let error = habit.parse::<Query>().unwrap_err();
            assert!(error.contains(hint), "{habit}: {error}");
        }
    }

    #[test]
    fn deep_nesting_meets_a_limit() {
        let deep = format!("{}{}", "[?@".repeat(500), "]".repeat(500));
        assert!(deep.parse::<Query>().unwrap_err().contains("8 levels"));
        assert!("[?@.a=='(((((((((((']".parse::<Query>().is_ok());
    }
}
