//! opencode.

use hf_base::Result;

use crate::logins::providers::{Providers, Subscription};
use crate::logins::vendors;
use crate::*;

const CONFIG: Place = Place::new("XDG_CONFIG_HOME", ".config").below("opencode");
const DATA: Place = Place::new("XDG_DATA_HOME", ".local/share").below("opencode");
const STATE: Place = Place::new("XDG_STATE_HOME", ".local/state").below("opencode");
const CACHE: Place = Place::new("XDG_CACHE_HOME", ".cache").below("opencode");

pub static OPENCODE: Agent = Agent {
    name: "opencode",
    program: "opencode",
    other_programs: &[],
    folders: &[
        Folder {
            place: CONFIG,
            shown: &[
                "*.json",
                "*.jsonc",
                "*.lock",
                "agent",
                "command",
                "mode",
                "modes",
                "node_modules",
                "plugin",
                "skill",
                "tool",
                "tools",
            ],
        },
        Folder { place: DATA, shown: &[] },
        Folder { place: STATE, shown: &["kv.json", "model.json"] },
        Folder { place: CACHE, shown: &["models.json", "node_modules", "packages", "version"] },
    ],
    settings: &[
        SettingsFile::plain(CONFIG.join("opencode.jsonc")),
        SettingsFile::plain(CONFIG.join("opencode.json")),
        SettingsFile::plain(CONFIG.join("config.json")),
    ],
    given_settings,
    sandbox_off: |_| None,
    variables: &["AZURE_RESOURCE_NAME", "GOOGLE_CLOUD_*", "OPENCODE_*", "VERTEX_LOCATION"],
    path_variables: &[
        ("OPENCODE_CONFIG_DIR", PathUse::Read),
        ("OPENCODE_MODELS_PATH", PathUse::Read),
    ],
    temporary: &["opencode*", ".*.so", ".*.node"],
    login_stores: &[
        PROVIDERS.file,
        DATA.join("mcp-auth.json"),
        Place::new("XDG_CONFIG_HOME", ".config").below("github-copilot"),
    ],
    logins,
    conversations: Conversations::Database(Database {
        place: DATA,
        variable: "OPENCODE_DB",
        id_prefix: "ses_",
        export: &["export"],
        import: &["import"],
        quiet: &[("OPENCODE_DISABLE_PROJECT_CONFIG", "1"), ("OPENCODE_PURE", "1")],
    }),
    obeyed: &[".opencode/**", "opencode.json", "opencode.jsonc"],
    hook_files: &[],
    bookkeeping: &["todoread", "todowrite"],
    hook: None,
};

const PROVIDERS: Providers = Providers {
    table: "/provider",
    url: "/options/baseURL",
    key: "/options/apiKey",
    headers: "/options/headers",
    file: DATA.join("auth.json"),
    lock: None,
    subscriptions: &[
        Subscription {
            provider: "openai",
            route: || vendors::chatgpt(vendors::CHATGPT),
            token_url: vendors::OPENAI_TOKEN_URL,
            early_seconds: 0,
        },
        Subscription {
            provider: "xai",
            route: || Route::model("https://api.x.ai"),
            token_url: "https://auth.x.ai/oauth2/token",
            early_seconds: 0,
        },
    ],
    trades_github_token: false,
};

fn given_settings(setup: &Setup) -> Result<Vec<Layer>> {
    const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
    let mut layers = Vec::new();
    if let Some(text) = setup.variable(CONTENT) {
        layers.push(Layer::given(settings::parse(CONTENT, &text)?));
    }
    if let Some(path) = setup.variable("OPENCODE_CONFIG") {
        layers.extend(setup.given_file(&path)?);
    }
    Ok(layers)
}

fn logins(setup: &Setup) -> Vec<Login> {
    let model = setup.flag(&["--model", "-m"]).first().copied().or(setup.text("/model"));
    let recent = setup.stored(STATE.join("model.json"));
    let chosen = model.and_then(|model| model.split('/').next());
    let mut logins = PROVIDERS.logins(setup, chosen.or(recent["recent"][0]["providerID"].as_str()));
    // It runs no command for a key, and so neither may we.
    logins.retain(|login| !matches!(login.credential, Credential::Command(_)));
    // With no address of the user's, it has its list of models there, and some that are free.
    if !logins.iter().any(|it| matches!(it.credential, Credential::None) && !it.routes.is_empty()) {
        let own = Login::open(&[]).opening("https://opencode.ai");
        logins.push(own.opening("https://models.opencode.ai"));
    }
    logins
}
