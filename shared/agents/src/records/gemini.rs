//! Gemini CLI.

use crate::login::pointers;
use crate::logins::{google, headers_in, variables};
use crate::setup::none_given;
use crate::*;

const FOLDER: Place = Place::new("GEMINI_CLI_HOME", "").below(".gemini");
const CREDENTIALS: Place = FOLDER.join("oauth_creds.json");
/// Where it keeps what was typed into its dialog, on a system with no keyring.
const ENCRYPTED: Place = FOLDER.join("gemini-credentials.json");

pub static GEMINI: Agent = Agent {
    name: "gemini",
    program: "gemini",
    other_programs: &[],
    folders: &[Folder {
        place: FOLDER,
        shown: &[
            "google_accounts.json",
            "installation_id",
            "keybindings.json",
            "policies",
            "state.json",
            "tmp/bin",
            "trustedFolders.json",
            "trusted_hooks.json",
        ],
    }],
    settings: &[
        SettingsFile::plain(FOLDER.join("settings.json")),
        SettingsFile::dotenv(FOLDER.join(".env")),
    ],
    given_settings: none_given,
    sandbox_off: |_| None,
    variables: &["CODE_ASSIST_*", "GEMINI_*", "GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_*"],
    path_variables: &[
        ("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", PathUse::Read),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", PathUse::Read),
        ("GEMINI_CLI_TRUSTED_FOLDERS_PATH", PathUse::Read),
        ("GEMINI_SYSTEM_MD", PathUse::Read),
    ],
    temporary: &["gemini-*"],
    login_stores: &[
        CREDENTIALS,
        ENCRYPTED,
        FOLDER.join(".env"),
        FOLDER.join("mcp-oauth-tokens.json"),
    ],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("tmp"),
        workspace: WorkspaceFolder::Marked(".project_root"),
        entries: &["chats/*"],
        text: &["*.json", "*.jsonl"],
        fixed: &[],
        memory: &["memory"],
        objects: &[],
        index: None,
    }),
    obeyed: &[".gemini/**", ".agents/**"],
    hook_files: &[".gemini/settings.json"],
    bookkeeping: &[
        "complete_task",
        "enter_plan_mode",
        "get_internal_docs",
        "invoke_agent",
        "list_background_processes",
        "read_background_output",
        "update_topic",
        "write_todos",
    ],
    hook: Some(Hook { event: "BeforeTool", project_variable: Some("GEMINI_PROJECT_DIR") }),
};

const KEYS: &[&str] = &["GEMINI_API_KEY", "GOOGLE_API_KEY"];

fn logins(setup: &Setup) -> Vec<Login> {
    let chosen = setup.text("/security/auth/selectedType").or(setup.text("/selectedAuthType"));
    let mut logins = match chosen {
        Some("oauth-personal") => google_account(setup),
        Some("vertex-ai") => vertex(setup),
        None if setup.is_on("GOOGLE_GENAI_USE_GCA") => google_account(setup),
        None if setup.is_on("GOOGLE_GENAI_USE_VERTEXAI") => vertex(setup),
        Some("compute-default-credentials" | "cloud-shell") => vec![Login::unusable(
            "its login comes from the machine's metadata server, which the sandbox closes",
            "sign in with Google, or with GEMINI_API_KEY",
        )],
        _ => api_key(setup, chosen.is_some()),
    };
    let routes = logins[0].routes.clone();
    logins.extend(headers_in(setup, "GEMINI_CLI_CUSTOM_HEADERS", ',', &routes));
    logins
}

fn api_key(setup: &Setup, is_chosen: bool) -> Vec<Login> {
    let usual = "https://generativelanguage.googleapis.com";
    let routes = [Route::model(setup.variable_or("GOOGLE_GEMINI_BASE_URL", usual))];
    let mut logins = vec![Login::open(&routes)];
    logins.extend(variables(KEYS, &routes));
    if is_chosen && !setup.has_any(KEYS) && setup.path(ENCRYPTED).is_some_and(|it| it.exists()) {
        logins.push(Login::unusable(
            "the key that was typed into its dialog is stored encrypted, so it can have no stand-in",
            "set GEMINI_API_KEY, or put it in ~/.gemini/.env",
        ));
    }
    logins
}

fn google_account(setup: &Setup) -> Vec<Login> {
    let url = setup.variable_or("CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com");
    let routes = [
        Route::new(url, &["/v1internal*"]),
        Route::new("https://oauth2.googleapis.com", &["/tokeninfo"]),
        Route::new("https://www.googleapis.com", &["/oauth2/v2/userinfo"]),
    ];
    let file = LoginFile {
        place: CREDENTIALS,
        tokens: pointers("", &["access_token"]),
        members: pointers("", &["expiry_date", "scope", "token_type"]),
        refresh: Some(Refresh {
            url: google::TOKEN_URL.into(),
            access: Some("/access_token".into()),
            refresh: "/refresh_token".into(),
            id: Some("/id_token".into()),
            updates: vec![("/expiry_date".into(), Update::ExpiryMillis { early_seconds: 0 })],
            locks: Vec::new(),
        }),
    };
    vec![
        Login::new(Credential::File(file), &routes),
        Login::variable("GOOGLE_CLOUD_ACCESS_TOKEN", &routes),
    ]
}

fn vertex(setup: &Setup) -> Vec<Login> {
    let routes = match setup.variable("GOOGLE_VERTEX_BASE_URL") {
        Some(url) => vec![google::gateway_route(&url)],
        // With a key, it uses the global host whatever the location.
        None => ["global", &setup.variable_or("GOOGLE_CLOUD_LOCATION", "global")]
            .map(google::vertex_route)
            .into(),
    };
    if setup.has_any(&["GOOGLE_API_KEY"]) {
        return variables(KEYS, &routes);
    }
    vec![google::default_credentials(setup, &routes)]
}
