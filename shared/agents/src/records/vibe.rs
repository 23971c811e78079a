//! Mistral Vibe.

use serde_json::Value;

use crate::logins::{headers, variables};
use crate::setup::none_given;
use crate::*;

const FOLDER: Place = Place::new("VIBE_HOME", ".vibe");

pub static VIBE: Agent = Agent {
    name: "vibe",
    program: "vibe-acp",
    other_programs: &["vibe"],
    folders: &[Folder { place: FOLDER, shown: &["hooks.toml", "tools", "trusted_folders.toml"] }],
    settings: &[
        SettingsFile::plain(FOLDER.join("config.toml")),
        SettingsFile::dotenv(FOLDER.join(".env")),
    ],
    given_settings: none_given,
    sandbox_off: |_| None,
    variables: &["VIBE_*"],
    path_variables: &[],
    temporary: &["vibe-*"],
    login_stores: &[FOLDER.join(".env")],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("logs/session"),
        workspace: WorkspaceFolder::NamedIn("meta.json"),
        entries: &["unified/*", "session_*"],
        // The rest has checksums.
        text: &["meta.json"],
        fixed: &["generations/*/runtime-state.json"],
        memory: &[],
        objects: &["plugins/blobs/*/*", "plugins/manifests/*/*"],
        index: None,
    }),
    obeyed: &[".vibe/**", ".agents/**"],
    hook_files: &[".vibe/hooks.toml"],
    bookkeeping: &["search_tool_functions", "todo"],
    hook: None,
};

fn logins(setup: &Setup) -> Vec<Login> {
    let providers = setup.settings("/providers").into_iter().filter_map(Value::as_array).flatten();
    let mut logins = Vec::new();
    for provider in providers {
        let routes = Vec::from_iter(provider["api_base"].as_str().map(Route::model));
        logins.push(Login::open(&routes));
        logins.extend(variables(provider["api_key_env_var"].as_str().as_slice(), &routes));
        logins.extend(headers(setup, &provider["extra_headers"], &routes));
    }
    let mistral = [Route::model("https://api.mistral.ai")];
    if logins.is_empty() {
        logins.push(Login::open(&mistral));
    }
    logins.push(Login::variable("MISTRAL_API_KEY", &mistral));
    logins
}
