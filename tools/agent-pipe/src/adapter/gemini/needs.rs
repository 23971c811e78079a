//! What Gemini CLI needs under confinement, in either of its modes.

use std::path::PathBuf;

use hf_base::Result;

use crate::adapter::reading::{home, host_of_url};
use crate::adapter::{HostSystem, Needs, Options, StateFolder};

/// The API for a key, the one for a Google login, where that is refreshed, and Vertex AI.
const HOSTS: [&str; 4] = [
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
    "aiplatform.googleapis.com",
];

const URL_VARIABLES: [&str; 3] =
    ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"];

const VARIABLES: [&str; 3] = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"];

/// Its conversations and its login. All else that it writes there is gone afterwards,
/// so no name that a later release obeys can be planted.
const KEPT: &[&str] = &["tmp/", "oauth_creds.json"];

/// What a later session obeys, among that.
const UNCHANGED: &[&str] = &["tmp/*/memory/*"];

/// Where it downloads ripgrep.
const DISCARDED: &[&str] = &["tmp/bin"];

/// The state folder, the model's host and the keys.
pub fn needs(_: &Options, host: &dyn HostSystem) -> Result<Needs> {
    let folder = match host.variable("GEMINI_CLI_HOME").filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => home(host)?,
    }
    .join(".gemini");
    let own_file = host.read(&folder.join(".env"))?.unwrap_or_default();
    let in_own_file = |name: &str| {
        let value = own_file.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    };
    let urls =
        URL_VARIABLES.iter().filter_map(|name| host.variable(name).or_else(|| in_own_file(name)));
    let mut hosts: Vec<String> = urls.filter_map(|url| host_of_url(&url)).collect();
    if hosts.is_empty() {
        hosts.extend(HOSTS.map(String::from));
    }
    Ok(Needs {
        state: vec![StateFolder { folder, kept: KEPT, unchanged: UNCHANGED, discarded: DISCARDED }],
        hosts,
        keep_env: VARIABLES.map(String::from).into(),
        ..Needs::default()
    })
}
