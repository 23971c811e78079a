//! The JSON scanner accepts, and finds, exactly what `serde_json` does.
#![no_main]

use std::collections::HashMap;

use hf_base::{Json, json};
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let expected = serde_json::from_str::<&RawValue>(text).ok().map(RawValue::get);
    let parsed = Json::parse(text).ok();
    assert_eq!(parsed.map(Json::raw), expected);
    let picked = json::nested_members(text, ["id", "frame"], 1, ["id"]);
    assert_eq!(picked.is_ok(), expected.is_some_and(|raw| raw.starts_with('{')));

    let Some(parsed) = parsed else { return };
    if let Ok(members) = serde_json::from_str::<HashMap<String, &RawValue>>(text) {
        for (key, value) in &members {
            assert_eq!(parsed.get(key).map(Json::raw), Some(value.get()));
        }
        let (_, [id, frame], [inner_id]) = picked.unwrap();
        assert_eq!(id.map(Json::raw), members.get("id").map(|id| id.get()));
        assert_eq!(inner_id.map(Json::raw), frame.and_then(|frame| frame.get("id")).map(Json::raw));
    }
    let compact = parsed.compact();
    assert_eq!(Json::parse(&compact).unwrap().to_value().ok(), parsed.to_value().ok());
    if let Ok(canonical) = parsed.canonical() {
        assert_eq!(Json::parse(&canonical).unwrap().canonical().unwrap(), canonical);
    }
});
