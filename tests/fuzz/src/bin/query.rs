//! A query on the first line, and JSON after it. What is cut from the text is what the
//! JSONPath library selects from the tree, and a filled template is JSON.
#![no_main]

use hf_base::Json;
use hf_query::{Document, Query, fill_template};
use serde_json::Value;
use serde_json_path::JsonPath;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((query_text, json)) = text.split_once('\n') else { return };
    let query = query_text.parse::<Query>();
    let Ok(json) = Json::parse(json) else { return };
    let document = Document::new(json);
    if let Ok(filled) = fill_template(json, |query| Ok(document.select_one(query)?.to_string())) {
        Json::parse(&filled).unwrap();
    }

    let (Ok(query), Ok(tree)) = (query, json.to_value()) else { return };
    let selected = document.select(&query).unwrap();
    let selected: Vec<Value> = selected.iter().map(|json| json.to_value().unwrap()).collect();
    if let Ok(path) = JsonPath::parse(query_text) {
        assert_eq!(selected.iter().collect::<Vec<_>>(), path.query(&tree).all());
    }
    match document.replace(&[query], "0") {
        Ok(replaced) => drop(Json::parse(&replaced).unwrap()),
        Err(_) => assert!(selected.is_empty()),
    }
});
