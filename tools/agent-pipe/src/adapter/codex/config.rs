//! The user's own `config.toml`, for what must be known before Codex starts.

use toml::{Table, Value};

use crate::adapter::HostSystem;
use crate::adapter::reading::path_of;

/// A shorter value is no key, and masking it would spoil a trace wherever those letters occur.
const MIN_SECRET: usize = 12;

/// `None` if it is missing or unreadable, which Codex reports better than we could.
pub fn read(cwd: &str, host: &dyn HostSystem) -> Option<Table> {
    host.read(&path_of(hf_agents::CODEX.settings[0].place, cwd, host)?).ok()??.parse().ok()
}

/// The keys of its servers and providers, which `config/read` would put into a trace.
pub fn secrets(config: &Table) -> Vec<String> {
    let lists = ["mcp_servers", "model_providers"].map(|name| config.get(name)?.as_table());
    let mut values = Vec::new();
    for entry in lists.into_iter().flatten().flat_map(Table::values) {
        let tables = ["env", "http_headers"].map(|name| entry.get(name)?.as_table());
        values.extend(tables.into_iter().flatten().flat_map(Table::values));
        values.extend(entry.get("experimental_bearer_token"));
    }
    let is_secret = |text: &&str| text.len() >= MIN_SECRET && !text.starts_with('/');
    values.into_iter().filter_map(Value::as_str).filter(is_secret).map(str::to_owned).collect()
}
