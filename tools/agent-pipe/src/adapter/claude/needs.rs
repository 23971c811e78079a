//! What Claude Code needs under confinement.

use std::path::PathBuf;

use hf_base::Result;
use serde_json::Value;

use crate::adapter::reading::{Lenient, home, host_of_url};
use crate::adapter::{HostSystem, Needs, Options, StateFolder};

/// The API, and where a login is refreshed.
const HOSTS: [&str; 3] = ["api.anthropic.com", "platform.claude.com", "console.anthropic.com"];

const URL_VARIABLES: [&str; 4] = [
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
];

/// Its keys, and the limits whose names only look like one.
const VARIABLES: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "MAX_THINKING_TOKENS",
    "MAX_MCP_OUTPUT_TOKENS",
];

/// Its conversations and its login. All else that it writes there is gone afterwards, so no name
/// that a later release obeys can be planted.
const KEPT: &[&str] = &["projects/", ".credentials.json"];

/// What a later session obeys, among that.
const UNCHANGED: &[&str] = &["projects/*/memory/*"];

/// The state folder, the model's host and the keys.
pub fn needs(_: &Options, host: &dyn HostSystem) -> Result<Needs> {
    let home = home(host)?;
    let chosen = host.variable("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    let folder = chosen.map_or_else(|| home.join(".claude"), PathBuf::from);
    let settings = host.read(&folder.join("settings.json"))?.unwrap_or_default();
    let settings: Value = serde_json::from_str(&settings).unwrap_or_default();
    let urls = URL_VARIABLES
        .iter()
        .filter_map(|name| settings["env"][name].string().or_else(|| host.variable(name)));
    let mut hosts: Vec<String> = urls.filter_map(|url| host_of_url(&url)).collect();
    if hosts.is_empty() {
        hosts.extend(HOSTS.map(String::from));
    }
    Ok(Needs {
        state: vec![StateFolder { folder, kept: KEPT, unchanged: UNCHANGED, discarded: &[] }],
        hosts,
        keep_env: VARIABLES.map(String::from).into(),
        readable: vec![home.join(".claude.json")],
        ..Needs::default()
    })
}
