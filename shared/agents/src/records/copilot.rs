//! GitHub Copilot CLI.

use crate::logins::{variables, vendors};
use crate::setup::none_given;
use crate::*;

const FOLDER: Place = Place::new("COPILOT_HOME", ".copilot");
const CONFIG: Place = FOLDER.join("config.json");
/// It unpacks its own program there.
const CACHE: Place = if cfg!(target_os = "macos") {
    Place::in_home("Library/Caches").below("copilot")
} else {
    Place::new("XDG_CACHE_HOME", ".cache").below("copilot")
};

pub static COPILOT: Agent = Agent {
    name: "copilot",
    program: "copilot",
    other_programs: &[],
    folders: &[
        Folder {
            place: FOLDER,
            shown: &[
                "installed-plugins",
                "instructions",
                "lsp-config.json",
                "permissions-config.json",
                "pkg",
            ],
        },
        Folder { place: CACHE, shown: &["pkg"] },
    ],
    settings: &[
        SettingsFile::plain(FOLDER.join("settings.json")),
        SettingsFile::plain(CONFIG),
        SettingsFile::plain(FOLDER.join("mcp-config.json")),
    ],
    given_settings: none_given,
    sandbox_off: |_| None,
    variables: &["COPILOT_*", "GH_HOST"],
    path_variables: &[],
    temporary: &["copilot-*"],
    login_stores: &[CONFIG, FOLDER.join("mcp-oauth-config")],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("session-state"),
        workspace: WorkspaceFolder::NamedIn("workspace.yaml"),
        entries: &["*-*-*-*-*"],
        text: &["*.jsonl", "*.yaml"],
        fixed: &[],
        memory: &[],
        objects: &[],
        index: None,
    }),
    obeyed: &[
        ".agents/**",
        ".copilot/**",
        ".github/agents/**",
        ".github/copilot/**",
        ".github/hooks/**",
        ".github/mcp.json",
        ".github/skills/**",
        ".mcp.json",
    ],
    hook_files: &[".github/hooks/*.json"],
    // It does not name its tools.
    bookkeeping: &[],
    hook: None,
};

/// In the order in which it tries them.
const TOKENS: [&str; 3] = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

fn logins(setup: &Setup) -> Vec<Login> {
    let mut logins = Vec::new();
    let provider = setup.variable("COPILOT_PROVIDER_BASE_URL");
    if let Some(url) = &provider {
        let routes = [Route::model(url)];
        logins.push(Login::open(&routes));
        let keys = ["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"];
        logins.extend(variables(&keys, &routes));
    }
    let github = |address: &str| match provider {
        Some(_) => Vec::new(),
        None => vendors::copilot(vendors::domain(address)),
    };
    let host = setup.variable_or("COPILOT_GH_HOST", &setup.variable_or("GH_HOST", "github.com"));
    logins.push(Login::open(&github(&host)));
    let token = TOKENS.iter().find(|name| setup.has_any(&[name]));
    logins.extend(token.map(|name| Login::variable(name, &github(&host))));
    // Each is stored under `ADDRESS:USER`.
    let stored = [setup.members("/copilotTokens"), setup.members("/copilot_tokens")].concat();
    for (account, token) in &stored {
        let address = account.rsplit_once(':').map_or(&*host, |(address, _)| address);
        logins.extend(token.as_str().map(|token| Login::key(token, &github(address))));
    }
    let is_signed_in = ["/loggedInUsers/0", "/logged_in_users/0"]
        .iter()
        .any(|pointer| !setup.settings(pointer).is_empty());
    if is_signed_in && provider.is_none() && token.is_none() && stored.is_empty() {
        logins.push(Login::unusable(
            "its login is in the system's keyring, which the sandbox closes",
            "set COPILOT_GITHUB_TOKEN, for one to what `gh auth token` prints",
        ));
    }
    logins
}
