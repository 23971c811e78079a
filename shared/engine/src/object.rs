//! Changing one member of a JSON object, while every other value keeps its spelling.

use hf_base::{Json, json};

/// `object` with `key` set to the JSON text `value`, or without `key` if that is `None`.
pub fn with_member(object: &str, key: &str, value: Option<&str>) -> String {
    let entries = Json::parse(object).map(Json::entries).unwrap_or_default();
    let mut new = value.map(|value| format!("{}:{value}", json::quote(key)));
    let mut members = Vec::with_capacity(entries.len() + 1);
    for (name, old) in entries {
        members.extend(if name.is(key) { new.take() } else { Some(format!("{name}:{old}")) });
    }
    members.extend(new);
    format!("{{{}}}", members.join(","))
}

/// The `params` of a frame.
pub fn params(frame: &str) -> Option<Json<'_>> {
    let [params] = json::members(frame, ["params"]).ok()?;
    params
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
