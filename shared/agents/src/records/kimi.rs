//! Kimi Code CLI.

use crate::login::pointers;
use crate::logins::{headers, variables};
use crate::setup::none_given;
use crate::*;

const FOLDER: Place = Place::new("KIMI_CODE_HOME", ".kimi-code");
const CONFIG: Place = FOLDER.join("config.toml");

pub static KIMI: Agent = Agent {
    name: "kimi",
    program: "kimi",
    other_programs: &[],
    folders: &[Folder { place: FOLDER, shown: &["device_id", "region", "tui.toml"] }],
    settings: &[SettingsFile::plain(CONFIG), SettingsFile::plain(FOLDER.join("mcp.json"))],
    given_settings: none_given,
    sandbox_off: |_| None,
    variables: &["KIMI_*", "KIMI_MODEL_REASONING_KEY"],
    path_variables: &[],
    temporary: &["kimi-*"],
    login_stores: &[CONFIG, FOLDER.join("credentials"), Place::in_home(".kimi/credentials")],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("sessions"),
        workspace: WorkspaceFolder::Hashed,
        entries: &["session_*"],
        text: &["*.json", "*.jsonl"],
        fixed: &[],
        memory: &[],
        objects: &[],
        index: Some((
            FOLDER.join("session_index.jsonl"),
            r#"{"sessionId":{id},"sessionDir":{path},"workDir":{workspace}}"#,
        )),
    }),
    obeyed: &[".kimi/**", ".kimi-code/**", ".agents/**"],
    hook_files: &[],
    bookkeeping: &["GetGoal", "SetTodoList", "TodoList"],
    hook: None,
};

const API: [&str; 4] = [
    "https://api.kimi.com",
    "https://api.kimi.ai",
    "https://api.moonshot.ai",
    "https://api.moonshot.cn",
];

fn logins(setup: &Setup) -> Vec<Login> {
    let routes_to = |url: Option<String>| match url {
        Some(url) => vec![Route::model(url)],
        None => API.map(Route::model).into(),
    };
    let mut logins = Vec::new();
    if setup.has_any(&["KIMI_MODEL_NAME"]) {
        let routes = routes_to(setup.variable("KIMI_MODEL_BASE_URL"));
        logins.extend([Login::open(&routes), Login::variable("KIMI_MODEL_API_KEY", &routes)]);
    }
    let (mut plan, mut token_host) = (Vec::new(), None);
    for (_, entry) in [setup.members("/providers"), setup.members("/services")].concat() {
        let own = entry["env"].as_object().into_iter().flatten();
        let own = |ending: &str| own.clone().find(|(name, _)| name.ends_with(ending))?.1.as_str();
        let url = entry["base_url"].as_str().or(own("_BASE_URL")).map(String::from);
        let mut routes = routes_to(url.or_else(|| setup.variable("KIMI_BASE_URL")));
        // A service's address is its one path.
        routes.extend(entry["base_url"].as_str().map(|url| Route::new(url, &["", "/usages"])));
        logins.push(Login::open(&routes));
        let keys = [entry["api_key"].as_str(), own("_API_KEY")].into_iter().flatten();
        logins.extend(keys.map(|key| Login::key(key, &routes)));
        logins.extend(variables(entry["api_key_env"].as_str().as_slice(), &routes));
        logins.extend(headers(setup, &entry["custom_headers"], &routes));
        if entry["oauth"].is_object() {
            plan.extend(routes);
            token_host = token_host.or(entry["oauth"]["oauth_host"].as_str());
        }
    }
    if logins.is_empty() || setup.has_any(&["KIMI_API_KEY"]) {
        let routes = routes_to(setup.variable("KIMI_BASE_URL"));
        logins.extend([Login::open(&routes), Login::variable("KIMI_API_KEY", &routes)]);
    }
    plan.extend(setup.variable("KIMI_CODE_BASE_URL").map(Route::model));
    let usual = setup.variable_or("KIMI_OAUTH_HOST", token_host.unwrap_or("https://auth.kimi.com"));
    let file = LoginFile {
        place: FOLDER.join("credentials/kimi-code.json"),
        tokens: pointers("", &["access_token"]),
        members: pointers("", &["expires_at", "expires_in", "scope", "token_type"]),
        refresh: Some(Refresh {
            url: format!("{}/api/oauth/token", setup.variable_or("KIMI_CODE_OAUTH_HOST", &usual)),
            access: Some("/access_token".into()),
            refresh: "/refresh_token".into(),
            id: None,
            updates: vec![
                ("/expires_at".into(), Update::ExpirySeconds),
                ("/expires_in".into(), Update::Member("expires_in")),
            ],
            locks: Vec::from_iter(
                setup.path(FOLDER.join("oauth/kimi-code.lock")).map(Lock::Folder),
            ),
        }),
    };
    logins.push(Login::new(Credential::File(file), &plan));
    logins
}
