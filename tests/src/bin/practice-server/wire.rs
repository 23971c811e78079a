//! What counts as a request.

use std::collections::HashSet;

use serde_json::{Map, Value};

/// An error reply's code and message.
pub struct Refusal(pub &'static str, pub &'static str);

pub const INVALID_ARGS: Refusal = Refusal("invalid_args", "Invalid arguments");

const LARGEST_ID: u64 = (1 << 53) - 1;

/// The id to answer under, and the method and arguments.
pub fn read_request(line: &[u8]) -> (Value, Result<(String, Value), Refusal>) {
    let parsed = serde_json::from_slice::<Value>(line).ok().filter(|_| !repeats_a_key(line));
    let Some(request) = parsed else {
        return (Value::Null, Err(Refusal("invalid_json", "Invalid JSON frame")));
    };
    let Some(id) = request["id"].as_i64().filter(|id| id.unsigned_abs() <= LARGEST_ID) else {
        return (Value::Null, Err(INVALID_ARGS));
    };
    let call = exactly(&request, &["id", "method", "args"], &[]).and_then(|members| {
        let method = members["method"].as_str().ok_or(INVALID_ARGS)?;
        Ok((method.to_owned(), members["args"].clone()))
    });
    (id.into(), call)
}

/// An object with all of `required`, and nothing else but some of `optional`.
pub fn exactly<'a>(
    value: &'a Value,
    required: &[&str],
    optional: &[&str],
) -> Result<&'a Map<String, Value>, Refusal> {
    let is_known =
        |key: &String| required.contains(&key.as_str()) || optional.contains(&key.as_str());
    value
        .as_object()
        .filter(|members| required.iter().all(|key| members.contains_key(*key)))
        .filter(|members| members.keys().all(is_known))
        .ok_or(INVALID_ARGS)
}

/// An optional integer member within its bounds.
pub fn bounded(
    args: &Value,
    key: &str,
    range: std::ops::RangeInclusive<u64>,
    default: u64,
) -> Result<u64, Refusal> {
    args.get(key).map_or(Ok(default), |given| {
        given.as_u64().filter(|n| range.contains(n)).ok_or(INVALID_ARGS)
    })
}

/// For valid JSON. A tree has already forgotten the first of two equal keys.
fn repeats_a_key(line: &[u8]) -> bool {
    let mut open: Vec<HashSet<&[u8]>> = Vec::new();
    let (mut at, mut last_string) = (0, &line[..0]);
    while let Some(&byte) = line.get(at) {
        match byte {
            b'"' => {
                let start = at;
                at += 1;
                while line[at] != b'"' {
                    at += 1 + usize::from(line[at] == b'\\');
                }
                last_string = &line[start..at];
            }
            b'{' => open.push(HashSet::new()),
            b'}' => drop(open.pop()),
            b':' if open.last_mut().is_some_and(|keys| !keys.insert(last_string)) => return true,
            _ => {}
        }
        at += 1;
    }
    false
}
