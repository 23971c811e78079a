//! Codex.

use hf_base::Result;
use serde_json::{Value, json};

use crate::login::pointers;
use crate::logins::{aws, headers, variables, vendors};
use crate::setup::escaped;
use crate::*;

const FOLDER: Place = Place::new("CODEX_HOME", ".codex");
const CONFIG: Place = FOLDER.join("config.toml");
const AUTH: Place = FOLDER.join("auth.json");

pub static CODEX: Agent = Agent {
    name: "codex",
    program: "codex",
    other_programs: &["codex-acp"],
    folders: &[Folder {
        place: FOLDER,
        shown: &[
            ".*_migration",
            "hooks.json",
            "installation_id",
            "managed_config.toml",
            "models_cache.json",
            "version.json",
        ],
    }],
    settings: &[
        SettingsFile::plain(CONFIG),
        SettingsFile {
            variables: Variables::Override(""),
            ..SettingsFile::plain(FOLDER.join(".env"))
        },
    ],
    given_settings,
    sandbox_off,
    variables: &["CODEX_*", "CODEX_REFRESH_TOKEN_URL_OVERRIDE", "OPENAI_*"],
    path_variables: &[("CODEX_SQLITE_HOME", PathUse::State)],
    temporary: &["codex-*"],
    login_stores: &[AUTH, FOLDER.join(".credentials.json"), FOLDER.join(".env")],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("sessions"),
        workspace: WorkspaceFolder::NamedIn(""),
        entries: &["*/*/*/rollout-*"],
        text: &["*.jsonl"],
        fixed: &[],
        memory: &[],
        objects: &[],
        index: None,
    }),
    obeyed: &[".codex/**", ".agents/**"],
    hook_files: &[".codex/hooks.json", ".codex/config.toml"],
    bookkeeping: &[
        "clockcurr_time",
        "clocksleep",
        "closeAgent",
        "close_agent",
        "collaborationfollowup_task",
        "collaborationinterrupt_agent",
        "collaborationlist_agents",
        "collaborationsend_message",
        "collaborationspawn_agent",
        "collaborationwait_agent",
        "list_agent_models",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "resumeAgent",
        "resume_agent",
        "sendInput",
        "send_input",
        "send_message_to_user_async",
        "sleep",
        "spawnAgent",
        "spawn_agent",
        "tool_search",
        "update_plan",
        "wait",
        "wait_agent",
    ],
    // It starts a hook in the session's folder, wherever the call itself runs.
    hook: Some(Hook { event: "PreToolUse", project_variable: None }),
};

/// Each `-c KEY=VALUE`, in which a value that is not TOML is text, and then the profile.
fn given_settings(setup: &Setup) -> Result<Vec<Layer>> {
    let parse = |given: &str| {
        let (key, value) = given.split_once('=')?;
        let as_text = || toml::from_str(&format!("{key}={}", json!(value.trim()))).ok();
        toml::from_str(given).ok().or_else(as_text).map(Layer::given)
    };
    let mut layers = Vec::from_iter(setup.flag(&["-c", "--config"]).into_iter().filter_map(parse));
    let local = setup.flag(&["--local-provider"]).first().copied();
    if local.is_some() || setup.words.iter().any(|word| word == "--oss") {
        layers.insert(0, Layer::given(json!({"model_provider": local.unwrap_or("ollama")})));
    }
    for profile in setup.flag(&["-p", "--profile"]) {
        let path = setup.path(FOLDER).unwrap_or_default().join(format!("{profile}.config.toml"));
        layers.extend(setup.given_file(&path.to_string_lossy())?);
    }
    Ok(layers)
}

/// A stricter sandbox than the usual one stays, and Codex then asks before each thing that it stops.
fn sandbox_off(setup: &Setup) -> Option<(Place, &'static str, &'static str)> {
    let is_usual = setup.text("/sandbox_mode").is_none_or(|mode| mode == "workspace-write")
        && setup.text("/default_permissions").is_none();
    is_usual.then_some((CONFIG, "sandbox_mode", "danger-full-access"))
}

fn logins(setup: &Setup) -> Vec<Login> {
    let chosen = setup.text("/model_provider").unwrap_or("openai");
    let own = |member: &str| format!("/model_providers/{}/{member}", escaped(chosen));
    let local = |port: &str| {
        let usual = format!("http://localhost:{}", setup.variable_or("CODEX_OSS_PORT", port));
        Some(setup.variable_or("CODEX_OSS_BASE_URL", &usual))
    };
    let url = setup.text(&own("base_url")).map(String::from).or_else(|| match chosen {
        "openai" => setup.text("/openai_base_url").map(String::from),
        "ollama" => local("11434"),
        "lmstudio" => local("1234"),
        _ => None,
    });
    let url = url.or_else(|| setup.variable("OPENAI_BASE_URL").filter(|_| chosen == "openai"));
    let routes = [Route::model(url.as_deref().unwrap_or("https://api.openai.com"))];
    let needs_openai = setup.settings(&own("requires_openai_auth")).first() == Some(&&json!(true));
    let mut logins = match chosen {
        "amazon-bedrock" => aws::bedrock(setup, url.as_deref(), setup.text(&own("aws/region"))),
        _ if chosen == "openai" || needs_openai => openai(setup, &routes),
        _ => vec![Login::open(&routes)],
    };
    logins.extend(variables(&setup.texts(&own("env_key")), &routes));
    let named = setup.members(&own("env_http_headers")).into_iter();
    logins.extend(named.filter_map(|(_, name)| Some(Login::variable(name.as_str()?, &routes))));
    for (name, provider) in setup.members("/model_providers") {
        // The keys of the others are replaced too, and go nowhere.
        let routes = if name == chosen { &routes[..] } else { &[] };
        let token = provider["experimental_bearer_token"].as_str();
        logins.extend(token.map(|token| Login::key(token, routes)));
        logins.extend(headers(setup, &provider["http_headers"], routes));
    }
    logins
}

fn openai(setup: &Setup, routes: &[Route]) -> Vec<Login> {
    const KEYS: &[&str] = &["CODEX_API_KEY", "OPENAI_API_KEY"];
    let backend = vendors::chatgpt(setup.text("/chatgpt_base_url").unwrap_or(vendors::CHATGPT));
    let with_plan = [routes, &[backend]].concat();
    let member = |name: &str| format!("/tokens/{name}");
    let key = |name: &str| LoginFile {
        place: AUTH,
        tokens: pointers("", &[name]),
        members: pointers("", &["auth_mode"]),
        refresh: None,
    };
    let locks = [FOLDER.join("auth.lock"), FOLDER.join("auth.json.lock")];
    let plan = LoginFile {
        place: AUTH,
        tokens: vec![member("access_token")],
        members: pointers("", &["auth_mode", "last_refresh", "tokens/account_id"]),
        refresh: Some(Refresh {
            url: setup.variable_or("CODEX_REFRESH_TOKEN_URL_OVERRIDE", vendors::OPENAI_TOKEN_URL),
            access: Some(member("access_token")),
            refresh: member("refresh_token"),
            id: Some(member("id_token")),
            updates: vec![("/last_refresh".into(), Update::Now)],
            locks: locks.iter().filter_map(|lock| setup.path(*lock)).map(Lock::File).collect(),
        }),
    };
    let mut logins = vec![
        Login::open(routes),
        Login::variable("CODEX_ACCESS_TOKEN", &with_plan),
        Login::new(Credential::File(key("OPENAI_API_KEY")), routes),
        Login::new(Credential::File(key("personal_access_token")), &with_plan),
        Login::new(Credential::File(plan), &with_plan),
    ];
    logins.extend(variables(KEYS, routes));
    if !setup.has_any(&["CODEX_API_KEY", "CODEX_ACCESS_TOKEN"]) {
        logins.extend(unusable(setup, &setup.stored(AUTH)));
    }
    logins
}

fn unusable(setup: &Setup, stored: &Value) -> Option<Login> {
    if setup.text("/cli_auth_credentials_store") == Some("keyring") {
        return Some(Login::unusable(
            "its login is in the system's keyring, which the sandbox closes",
            "set cli_auth_credentials_store to \"file\" and run `codex login`, or set CODEX_API_KEY",
        ));
    }
    (stored["tokens"].is_null() && !stored["agent_identity"].is_null()).then(|| {
        Login::unusable(
            "an agent identity signs its requests, so it can have no stand-in",
            "run `codex login`, or set CODEX_API_KEY",
        )
    })
}
