//! The logins that several agents share: clouds, subscriptions, and tables of providers.

pub mod aws;
pub mod google;
pub mod providers;
pub mod vendors;

use serde_json::Value;

use crate::{Credential, Login, Route, Setup};

/// The login for a key as settings spell it: the key itself, `$NAME`, `${NAME}`, `{env:NAME}`,
/// `{file:PATH}` or `!COMMAND`.
pub fn spelled(setup: &Setup, text: &str, routes: &[Route]) -> Login {
    let text = text.strip_prefix("Bearer ").unwrap_or(text);
    let between = |opening: &str| text.strip_prefix(opening)?.strip_suffix('}');
    if let Some(name) = between("{env:").or(between("${")).or(text.strip_prefix('$')) {
        Login::variable(name, routes)
    } else if let Some(command) = text.strip_prefix('!') {
        Login::new(Credential::Command(command.into()), routes)
    } else if let Some(path) = between("{file:") {
        let path = path.replacen('~', &setup.variable_or("HOME", "~"), 1);
        match std::fs::read_to_string(&path) {
            Ok(key) if path.starts_with('/') => {
                Login::new(Credential::Key { spelled: text.into(), key: key.trim().into() }, routes)
            }
            _ => Login::open(&[]),
        }
    } else {
        Login::key(text, routes)
    }
}

/// Whether a header of this name carries a key.
fn is_credential(name: &str) -> bool {
    let endings =
        ["authorization", "-auth", "apikey", "api-key", "subscription-key", "-secret", "token"];
    endings.iter().any(|ending| name.trim().to_lowercase().ends_with(ending))
}

/// The logins for those of a table of HTTP headers that hold a secret.
pub fn headers(setup: &Setup, table: &Value, routes: &[Route]) -> Vec<Login> {
    let secret = table.as_object().into_iter().flatten().filter(|(name, _)| is_credential(name));
    secret.filter_map(|(_, value)| Some(spelled(setup, value.as_str()?, routes))).collect()
}

/// The same for a variable that holds headers as `Name: value`, with `separator` between them.
pub fn headers_in(setup: &Setup, variable: &str, separator: char, routes: &[Route]) -> Vec<Login> {
    let values = setup.values(variable);
    let lines = values.iter().flat_map(|value| value.split(separator));
    let pairs = lines.filter_map(|line| line.split_once(':'));
    headers(setup, &pairs.map(|(name, value)| (name, value.trim())).collect(), routes)
}

/// A login for each of these variables.
pub fn variables(names: &[&str], routes: &[Route]) -> Vec<Login> {
    names.iter().map(|name| Login::variable(name, routes)).collect()
}
