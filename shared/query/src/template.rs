//! JSON with `{"@get":QUERY}` in the place of a value.

use std::ops::Range;

use hf_base::{Failure, Json, Result, json};

use crate::Query;

/// `template` with each `{"@get":QUERY}` replaced by the JSON text that `lookup`
/// gives for it. What is put in is never read as a template itself.
pub fn fill_template(
    template: Json<'_>,
    mut lookup: impl FnMut(&Query) -> Result<String>,
) -> Result<String> {
    let whole = template.raw();
    template.check_depth()?;
    let mut edits = Vec::new();
    collect(template, whole, &mut lookup, &mut edits)?;
    Ok(json::splice(whole, edits))
}

fn collect(
    json: Json<'_>,
    whole: &str,
    lookup: &mut dyn FnMut(&Query) -> Result<String>,
    edits: &mut Vec<(Range<usize>, String)>,
) -> Result<()> {
    if !json.raw().contains("@get") {
        return Ok(());
    }
    let entries = json.entries();
    if let Some((_, query)) = entries.iter().find(|(key, _)| key.is("@get")) {
        let text = query.as_str().filter(|_| entries.len() == 1).ok_or_else(|| {
            Failure::bad_data(r#""@get" takes a query in a string, and stands alone in its object"#)
        })?;
        let query =
            text.parse().map_err(|why| Failure::bad_data(format_args!("@get {text}: {why}")))?;
        edits.push((json.span_in(whole), lookup(&query)?));
        return Ok(());
    }
    let mut children = entries.into_iter().map(|(_, value)| value).chain(json.elements());
    children.try_for_each(|child| collect(child, whole, lookup, edits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_placeholders_change() {
        let template = r#"{"n":1.10, "a":[{"@get":".x"},"@get"],"b":{ "@get" : ".y" }}"#;
        let filled = fill_template(Json::parse(template).unwrap(), |query| {
            Ok(format!(r#"{{"@get":"{query}{query}"}}"#))
        });
        assert_eq!(
            filled.unwrap(),
            r#"{"n":1.10, "a":[{"@get":".x.x"},"@get"],"b":{"@get":".y.y"}}"#
        );
    }

    #[test]
    fn a_placeholder_with_other_members_is_refused() {
        let template = Json::parse(r#"{"@get":".x","else":1}"#).unwrap();
        assert!(fill_template(template, |_| Ok("1".into())).unwrap_err().cause().contains("alone"));
    }
}
