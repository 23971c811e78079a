//! pi.

use crate::logins::providers::{Providers, Subscription};
use crate::logins::vendors;
use crate::setup::none_given;
use crate::*;

const FOLDER: Place = Place::new("PI_CODING_AGENT_DIR", ".pi/agent");
const MODELS: Place = FOLDER.join("models.json");

pub static PI: Agent = Agent {
    name: "pi",
    program: "pi",
    other_programs: &["pi-acp"],
    folders: &[Folder {
        place: FOLDER,
        shown: &["git", "keybindings.json", "models-store.json", "npm", "trust.json"],
    }],
    settings: &[
        SettingsFile::plain(FOLDER.join("settings.json")),
        SettingsFile::plain(MODELS),
        SettingsFile::plain(FOLDER.join("mcp.json")),
    ],
    given_settings: none_given,
    sandbox_off: |_| None,
    variables: &["AZURE_OPENAI_*", "GOOGLE_CLOUD_*", "PI_*"],
    path_variables: &[("PI_CODING_AGENT_SESSION_DIR", PathUse::State)],
    temporary: &["jiti", "pi-*"],
    login_stores: &[PROVIDERS.file, MODELS],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("sessions"),
        workspace: WorkspaceFolder::Fenced,
        entries: &["*.jsonl"],
        text: &["*.jsonl"],
        fixed: &[],
        memory: &[],
        objects: &[],
        index: None,
    }),
    obeyed: &[".pi/**", ".agents/**"],
    hook_files: &[],
    bookkeeping: &[],
    hook: None,
};

const PROVIDERS: Providers = Providers {
    table: "/providers",
    url: "/baseUrl",
    key: "/apiKey",
    headers: "/headers",
    file: FOLDER.join("auth.json"),
    lock: Some(FOLDER.join("auth.json.lock")),
    subscriptions: &[
        Subscription {
            provider: "anthropic",
            route: || Route::model(vendors::ANTHROPIC),
            token_url: vendors::ANTHROPIC_TOKEN_URL,
            early_seconds: 300,
        },
        Subscription {
            provider: "openai-codex",
            route: || vendors::chatgpt(vendors::CHATGPT),
            token_url: vendors::OPENAI_TOKEN_URL,
            early_seconds: 0,
        },
        Subscription {
            provider: "openai",
            route: || Route::model("https://api.openai.com"),
            token_url: "https://auth.openai.com/api/accounts/oauth/token",
            early_seconds: 300,
        },
        Subscription {
            provider: "kimi-coding",
            route: || Route::model("https://api.kimi.com"),
            token_url: "https://auth.kimi.com/api/oauth/token",
            early_seconds: 0,
        },
        Subscription {
            provider: "xai",
            route: || Route::model("https://api.x.ai"),
            token_url: "https://auth.x.ai/oauth2/token",
            early_seconds: 300,
        },
        // Its access token is a key that never runs out.
        Subscription {
            provider: "openrouter",
            route: || Route::model("https://openrouter.ai"),
            token_url: "",
            early_seconds: 0,
        },
    ],
    trades_github_token: true,
};

fn logins(setup: &Setup) -> Vec<Login> {
    let in_model = setup.flag(&["--model"]).first().and_then(|model| model.split_once('/'));
    let chosen = setup.flag(&["--provider"]).first().copied().or(in_model.map(|(name, _)| name));
    PROVIDERS.logins(setup, chosen.or(setup.text("/defaultProvider")))
}
