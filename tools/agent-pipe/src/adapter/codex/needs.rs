//! What Codex needs under confinement.

use hf_base::Result;
use toml::{Table, Value};

use super::config;
use crate::adapter::reading::host_of_url;
use crate::adapter::words::Words;
use crate::adapter::{HostSystem, Needs, Options, StateFolder};

/// The API for a key, the one for a ChatGPT login, and where that is refreshed.
const HOSTS: [&str; 3] = ["api.openai.com", "chatgpt.com", "auth.openai.com"];

const VARIABLES: [&str; 3] = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];

/// Its conversations, the locks that keep two writers from one, and its login. All else that it
/// writes there is gone afterwards: its databases and caches hold instructions for later sessions,
/// and it rebuilds what a resume needs from the conversations.
const KEPT: &[&str] = &["sessions/", "thread-writer-locks/", "auth.json"];

/// The state folder, and the host and the keys of the provider that the configuration chooses.
pub fn needs(options: &Options, host: &dyn HostSystem) -> Result<Needs> {
    let (folder, file) = (config::folder(host)?, config::read(host));
    let given = Words::of(options, "codex").take(&["--config", "-c"])?;
    let layers: Vec<Table> =
        given.iter().rev().filter_map(|one| setting(one)).chain(file).collect();
    let find = |keys: &[&str]| {
        let (first, rest) = keys.split_first()?;
        layers
            .iter()
            .find_map(|layer| rest.iter().try_fold(layer.get(*first)?, |v, key| v.get(key)))
    };
    let text = |keys: &[&str]| find(keys).and_then(Value::as_str).map(str::to_owned);

    let provider = text(&["model_provider"]).unwrap_or_else(|| "openai".into());
    let named = match provider.as_str() {
        "openai" => text(&["openai_base_url"]).or_else(|| host.variable("OPENAI_BASE_URL")),
        other => text(&["model_providers", other, "base_url"]),
    };
    let mut hosts = match named.as_deref().and_then(host_of_url) {
        Some(named) => vec![named],
        None => HOSTS.map(String::from).into(),
    };
    hosts.extend(text(&["chatgpt_base_url"]).as_deref().and_then(host_of_url));

    let mut keep_env = match text(&["model_providers", &provider, "env_key"]) {
        Some(key) => vec![key],
        None => VARIABLES.map(String::from).into(),
    };
    let headers =
        find(&["model_providers", &provider, "env_http_headers"]).and_then(Value::as_table);
    let names = headers.into_iter().flat_map(Table::values).filter_map(Value::as_str);
    keep_env.extend(names.map(str::to_owned));
    let state = vec![StateFolder { folder, kept: KEPT, ..StateFolder::default() }];
    Ok(Needs { state, hosts, keep_env, ..Needs::default() })
}

/// A `-c KEY=VALUE`. A value that is not TOML is text.
fn setting(given: &str) -> Option<Table> {
    let (key, value) = given.split_once('=')?;
    given.parse().or_else(|_| format!("{key}={}", serde_json::json!(value.trim())).parse()).ok()
}
