//! JSON with `{"@get":QUERY}` in the place of a value.

use std::ops::Range;

use hf_base::{Failure, Json, Result, json};

use crate::{Args, Query};

/// `template` with each `{"@get":QUERY}` replaced by the JSON text that `lookup`
/// gives for it. What is put in is never read as a template itself.
pub fn fill_template(
    template: Json<'_>,
    lookup: impl FnMut(&Query) -> Result<String>,
) -> Result<String> {
    fill_template_with(template, &Args::default(), lookup)
}

/// As [`fill_template`], where a query may use `:NAME`.
pub fn fill_template_with(
    template: Json<'_>,
    args: &Args,
    mut lookup: impl FnMut(&Query) -> Result<String>,
) -> Result<String> {
    let whole = template.raw();
    template.check_depth()?;
    let mut edits = Vec::new();
    let mut lookup = |text: &str| {
        let query = Query::parse(text, args);
        lookup(&query.map_err(|why| Failure::bad_data(why).at(format_args!("@get {text}")))?)
    };
    collect(template, whole, &mut lookup, &mut edits)?;
    Ok(json::splice(whole, edits))
}

fn collect(
    json: Json<'_>,
    whole: &str,
    lookup: &mut dyn FnMut(&str) -> Result<String>,
    edits: &mut Vec<(Range<usize>, String)>,
) -> Result<()> {
    if !json.raw().contains("@get") {
        return Ok(());
    }
    let entries = json.entries();
    if let Some((_, query)) = entries.iter().find(|(key, _)| key.is("@get")) {
        let (Some(text), 1) = (query.as_str(), entries.len()) else {
            return Err(Failure::bad_data(
                r#""@get" takes a query in a string, and stands alone in its object"#,
            ));
        };
        edits.push((json.span_in(whole), lookup(&text)?));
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
