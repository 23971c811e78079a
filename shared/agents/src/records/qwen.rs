//! Qwen Code.

use serde_json::Value;

use crate::logins::{headers, spelled, variables, vendors};
use crate::setup::none_given;
use crate::*;

const FOLDER: Place = Place::new("QWEN_HOME", ".qwen");

pub static QWEN: Agent = Agent {
    name: "qwen",
    program: "qwen",
    other_programs: &[],
    folders: &[Folder {
        place: FOLDER,
        shown: &[
            "extension-store/state.json",
            "installation_id",
            "memories",
            "trustedFolders.json",
        ],
    }],
    settings: &[
        SettingsFile::dotenv(FOLDER.join(".env")),
        SettingsFile {
            variables: Variables::Fallback("/env"),
            ..SettingsFile::plain(FOLDER.join("settings.json"))
        },
    ],
    given_settings: none_given,
    sandbox_off: |_| None,
    variables: &["ANTHROPIC_*", "GEMINI_MODEL", "OPENAI_*", "QWEN_*"],
    path_variables: &[
        ("QWEN_CODE_SYSTEM_DEFAULTS_PATH", PathUse::Read),
        ("QWEN_SYSTEM_MD", PathUse::Read),
        ("QWEN_RUNTIME_DIR", PathUse::State),
    ],
    temporary: &["qwen-*"],
    login_stores: &[FOLDER.join(".env"), FOLDER.join("oauth_creds.json")],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("projects"),
        workspace: WorkspaceFolder::Dashed,
        entries: &["chats/*.jsonl"],
        text: &["*.jsonl"],
        fixed: &[],
        memory: &["memory"],
        objects: &[],
        index: None,
    }),
    obeyed: &[".qwen/**", ".agents/**"],
    hook_files: &[".qwen/settings.json"],
    bookkeeping: &["agent", "get_goal", "list_agents", "todo_write", "update_goal"],
    hook: None,
};

const DASHSCOPE: [&str; 3] = [
    "https://dashscope.aliyuncs.com",
    "https://*.dashscope.aliyuncs.com",
    "https://dashscope-intl.aliyuncs.com",
];

/// For each protocol: the variables for its key and its address, and its usual addresses.
fn protocol(name: &str) -> (&'static str, &'static str, &'static [&'static str]) {
    match name {
        "anthropic" => ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", &[vendors::ANTHROPIC]),
        "gemini" => (
            "GEMINI_API_KEY",
            "GOOGLE_GEMINI_BASE_URL",
            &["https://generativelanguage.googleapis.com"],
        ),
        _ => ("OPENAI_API_KEY", "OPENAI_BASE_URL", &DASHSCOPE),
    }
}

fn logins(setup: &Setup) -> Vec<Login> {
    let flag = |name: &str| setup.flag(&[name]).first().copied();
    let chosen = flag("--auth-type").or(setup.text("/security/auth/selectedType"));
    if chosen == Some("qwen-oauth") {
        return vec![Login::unusable(
            "its OAuth login has no stand-in",
            "sign in with an API key or a coding plan",
        )];
    }
    let routes_of = |name: &str, url: Option<&str>| -> Vec<Route> {
        let (_, address, usual) = protocol(name);
        match url.map(String::from).or_else(|| setup.variable(address)) {
            Some(url) => vec![Route::model(url)],
            None => usual.iter().map(Route::model).collect(),
        }
    };
    let mut logins = Vec::new();
    for (name, models) in setup.members("/modelProviders") {
        let models = models.get("models").unwrap_or(models);
        for model in models.as_array().into_iter().flatten() {
            let routes = routes_of(name, model["baseUrl"].as_str());
            let key = model["envKey"].as_str().unwrap_or(protocol(name).0);
            logins.extend([Login::open(&routes), Login::variable(key, &routes)]);
            let custom = model.pointer("/generationConfig/customHeaders");
            logins.extend(headers(setup, custom.unwrap_or(&Value::Null), &routes));
        }
    }
    let name = chosen.unwrap_or("openai");
    let url = flag("--openai-base-url").or(setup.text("/security/auth/baseUrl"));
    let is_used = logins.is_empty() || url.is_some() || setup.has_any(&[protocol(name).1]);
    let routes = if is_used { routes_of(name, url) } else { Vec::new() };
    logins.push(Login::open(&routes));
    logins.extend(variables(&[protocol(name).0, "DASHSCOPE_API_KEY"], &routes));
    let keys = flag("--openai-api-key").into_iter().chain(setup.texts("/security/auth/apiKey"));
    logins.extend(keys.map(|key| spelled(setup, key, &routes)));
    logins
}
