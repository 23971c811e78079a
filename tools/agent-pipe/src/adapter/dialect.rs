//! Which JSON Schemas an agent can be given as they are.
//!
//! Claude Code does not start on a schema that its validator cannot compile, and OpenAI's strict
//! mode refuses the request. Only keywords that both are known to take count as plain. Any other
//! schema is put to the model in words, and the session checks the answer either way.

use serde_json::Value;

use super::reading::Lenient;

/// Whether `schema` describes an object in plain keywords.
pub fn is_plain(schema: &Value) -> bool {
    has_object_at_root(schema) && holds_throughout(schema, &|_| true)
}

/// As [`is_plain`], and every value has a type, and every object requires all its members and
/// allows no others.
pub fn is_strict(schema: &Value) -> bool {
    has_object_at_root(schema) && holds_throughout(schema, &is_closed)
}

fn has_object_at_root(schema: &Value) -> bool {
    schema["type"] == "object" && schema["anyOf"].is_null() && schema["enum"].is_null()
}

fn holds_throughout(schema: &Value, holds: &dyn Fn(&Value) -> bool) -> bool {
    let Some(keywords) = schema.as_object() else { return false };
    let within = |inner: &Value| holds_throughout(inner, holds);
    holds(schema)
        && keywords.iter().all(|(keyword, value)| match keyword.as_str() {
            "properties" | "$defs" => value.as_object().is_some_and(|map| map.values().all(within)),
            "anyOf" => value.items().iter().all(within),
            "items" => within(value),
            "additionalProperties" => value.is_boolean(),
            "$ref" => value.text().starts_with("#/$defs/") && keywords.len() == 1,
            "type" | "required" | "enum" | "const" | "title" | "description" | "minimum"
            | "maximum" | "minItems" | "maxItems" => true,
            _ => false,
        })
}

fn is_closed(schema: &Value) -> bool {
    let is =
        |kind: &str| schema["type"] == kind || schema["type"].items().iter().any(|t| t == kind);
    let mut names = schema["properties"].as_object().into_iter().flat_map(|map| map.keys());
    if is("object") {
        schema["additionalProperties"] == false
            && schema["properties"].is_object()
            && names.all(|name| schema["required"].items().iter().any(|required| required == name))
    } else if is("array") {
        schema["items"].is_object()
    } else {
        ["type", "anyOf", "$ref"].iter().any(|keyword| !schema[keyword].is_null())
    }
}

/// `schema` without the members that only name it and its draft. Claude Code knows one draft.
pub fn without_names(mut schema: Value) -> Value {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "$schema" | "$id" | "$comment"));
    }
    schema
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn strict_is_narrower_than_plain() {
        let closed = |member: Value| json!({"type": "object", "properties": {"a": member}, "required": ["a"], "additionalProperties": false});
        for (schema, plain, strict) in [
            (
                closed(json!({"type": "array", "items": closed(json!({"type": "number"}))})),
                true,
                true,
            ),
            (closed(json!({"type": ["object", "null"]})), true, false),
            (closed(json!({})), true, false),
            (json!({"type": "object", "properties": {"a": {"type": "number"}}}), true, false),
            (closed(json!({"type": "string", "format": "semver"})), false, false),
            (json!({"type": "array", "items": {"type": "number"}}), false, false),
        ] {
            assert_eq!((is_plain(&schema), is_strict(&schema)), (plain, strict), "{schema}");
        }
    }
}
