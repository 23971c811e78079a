//! Keeping the secrets of the user's MCP servers out of the private settings.
//!
//! A key in a header has a stand-in by now. It is not known where a server would send any other, so
//! that is withheld until the user says.

use hf_agents::servers::{ADDRESSES, VARIABLES, is_reference};
use serde_json::Value;

use super::logins::Logins;
use super::stand_ins::StandIns;
use crate::secrets::{has_login, is_plain_value, is_secret_name, without_logins};

/// Filters the settings of the `server` at `pointer`, and gives a warning for what it loses.
pub fn filter(
    pointer: &str,
    server: &mut Value,
    logins: &Logins,
    stand_ins: &StandIns,
) -> Vec<String> {
    let name = server["name"].as_str().or(pointer.rsplit('/').next()).unwrap_or_default();
    let start = format!("the MCP server {name} of the agent's settings does not get");
    let mut warnings = Vec::new();
    for table in VARIABLES {
        let Some(Value::Object(variables)) = server.get_mut(table) else { continue };
        variables.retain(|name, value| {
            let text = value.as_str().unwrap_or_default();
            if logins.is_kept(name) || !is_secret(name, text) {
                return true;
            }
            let stand_in = stand_ins.of(text);
            match stand_in {
                Some(stand_in) => *value = stand_in.into(),
                None => warnings.push(format!(
                    "{start} {name}; --secret {name}=HOST or --keep-env {name} would pass it"
                )),
            }
            stand_in.is_some()
        });
    }
    let mut has_lost = false;
    for member in ADDRESSES.iter().chain(&["args", "command"]) {
        let words = match server.get_mut(member) {
            Some(Value::Array(words)) => &mut words[..],
            Some(word) => std::slice::from_mut(word),
            None => continue,
        };
        has_lost |= filter_words(words);
    }
    warnings.extend(has_lost.then(|| {
        format!("{start} the secret in its address or arguments; give it that in a variable")
    }));
    warnings
}

/// Whether any was changed.
fn filter_words(words: &mut [Value]) -> bool {
    let (mut flag, mut is_changed) = (String::new(), false);
    for word in words {
        let Value::String(text) = word else { continue };
        let mut pairs = text.split(['?', '&']).filter_map(|part| part.split_once('='));
        let holds_secret = pairs.any(|(name, value)| is_secret(name, value))
            || is_secret(if text.starts_with('-') { "" } else { &flag }, text);
        flag = if text.starts_with('-') && !text.contains('=') { text.clone() } else { "".into() };
        if holds_secret {
            let address = Some(without_logins(text)).filter(|clean| **clean != **text);
            *text = address.map_or_else(|| "withheld".into(), |clean| clean.into_owned());
            is_changed = true;
        }
    }
    is_changed
}

fn is_secret(name: &str, value: &str) -> bool {
    has_login(value) || (is_secret_name(name) && !is_reference(value) && !is_switch_or_path(value))
}

/// A plain word may well be a password.
fn is_switch_or_path(value: &str) -> bool {
    ["", "true", "false", "0", "1"].contains(&value)
        || (value.contains('/') && is_plain_value(value))
}
