//! Editing JSON text without a tree, so that every other value keeps its spelling.

use super::value::Json;

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// `whole` with each span, which must not overlap another, replaced by its text.
pub fn splice<S: AsRef<str>>(
    whole: &str,
    edits: impl IntoIterator<Item = (std::ops::Range<usize>, S)>,
) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| span.start);
    let (mut spliced, mut copied) = (String::with_capacity(whole.len()), 0);
    for (span, text) in edits {
        spliced.push_str(whole.get(copied..span.start).unwrap_or_default());
        spliced.push_str(text.as_ref());
        copied = span.end;
    }
    spliced + whole.get(copied..).unwrap_or_default()
}

/// `whole` with the value `old`, which was read from it, replaced by the JSON text `new`.
pub fn with_value(whole: &str, old: Json<'_>, new: &str) -> String {
    splice(whole, [(old.span_in(whole), new)])
}

/// `object` with `key` set to the JSON text `value`, or without `key` if that is `None`.
pub fn with_member(object: &str, key: &str, value: Option<&str>) -> String {
    with_members(object, &[(key, value)])
}

/// As [`with_member`], for several keys. A member keeps its place, and a new one comes last.
pub fn with_members(object: &str, changes: &[(&str, Option<&str>)]) -> String {
    let member = |&(key, value): &(&str, Option<&str>)| Some(format!("{}:{}", quote(key), value?));
    let mut changed: Vec<Option<String>> = changes.iter().map(member).collect();
    let mut members = Vec::new();
    for (name, old) in Json::parse(object).map(Json::entries).unwrap_or_default() {
        members.extend(match changes.iter().position(|(key, _)| name.is(key)) {
            Some(at) => changed[at].take(),
            None => Some(format!("{name}:{old}")),
        });
    }
    members.extend(changed.into_iter().flatten());
    format!("{{{}}}", members.join(","))
}

#[cfg(test)]
mod tests {
    use super::with_member;

    #[test]
    fn a_member_is_replaced_in_place_added_or_removed() {
        let object = r#"{"a":1.10,"b":2}"#;
        assert_eq!(with_member(object, "a", Some("3")), r#"{"a":3,"b":2}"#);
        assert_eq!(with_member(object, "c", Some("3")), r#"{"a":1.10,"b":2,"c":3}"#);
        assert_eq!(with_member(object, "b", None), r#"{"a":1.10}"#);
    }
}
