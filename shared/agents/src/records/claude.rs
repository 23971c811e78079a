//! Claude Code.

use hf_base::Result;

use crate::login::pointers;
use crate::logins::{aws, google, headers_in, variables, vendors};
use crate::*;

const FOLDER: Place = Place::new("CLAUDE_CONFIG_DIR", ".claude");
/// It lies beside the folder, or in one that was moved.
const PREFERENCES: Place = Place::new("CLAUDE_CONFIG_DIR", "").join(".claude.json");
const CREDENTIALS: Place = FOLDER.join(".credentials.json");
const ENV: Variables = Variables::Override("/env");

pub static CLAUDE: Agent = Agent {
    name: "claude",
    program: "claude",
    other_programs: &["claude-agent-acp"],
    folders: &[Folder {
        place: FOLDER,
        shown: &[
            "keybindings.json",
            "output-styles",
            "policy-limits.json",
            "remote-settings.json",
            "workflows",
        ],
    }],
    settings: &[
        SettingsFile { place: FOLDER.join("settings.json"), variables: ENV, by_workspace: None },
        SettingsFile { place: PREFERENCES, variables: ENV, by_workspace: Some("/projects") },
    ],
    given_settings,
    sandbox_off: |_| None,
    variables: &[
        "ANTHROPIC_*",
        "ANTHROPIC_CUSTOM_HEADERS",
        "CLAUDE_*",
        "CLOUD_ML_REGION",
        "MAX_*",
        "MCP_*",
        "VERTEX_REGION_*",
    ],
    path_variables: &[
        ("CLAUDE_CODE_TMPDIR", PathUse::Temporary),
        ("CLAUDE_SECURESTORAGE_CONFIG_DIR", PathUse::State),
    ],
    temporary: &["claude-*", "cc-socks*"],
    login_stores: &[CREDENTIALS, PREFERENCES, FOLDER.join("backups")],
    logins,
    conversations: Conversations::Files(Files {
        place: FOLDER.join("projects"),
        workspace: WorkspaceFolder::Dashed,
        entries: &["*-*-*-*-*"],
        text: &["*.jsonl"],
        fixed: &[],
        memory: &["memory"],
        objects: &[],
        index: None,
    }),
    obeyed: &[".claude/**", ".claude.json", ".mcp.json", ".openclaude/**", ".openclaude.json"],
    hook_files: &[".claude/settings.json", ".claude/settings.local.json"],
    bookkeeping: &[
        "Agent",
        "BashOutput",
        "EnterPlanMode",
        "KillShell",
        "ListAgents",
        "ReportFindings",
        "StructuredOutput",
        "Task",
        "TaskCreate",
        "TaskGet",
        "TaskList",
        "TaskOutput",
        "TaskStop",
        "TaskUpdate",
        "TodoRead",
        "TodoWrite",
        "ToolSearch",
    ],
    hook: Some(Hook { event: "PreToolUse", project_variable: Some("CLAUDE_PROJECT_DIR") }),
};

/// Whose account it is, its limits, and what its organisation demands.
const ACCOUNT_PATHS: &[&str] = &[
    "/api/claude_cli/bootstrap",
    "/api/claude_cli_profile",
    "/api/claude_code/policy_limits",
    "/api/claude_code/settings",
    "/api/oauth/claude_cli/roles",
    "/api/oauth/profile",
    "/api/oauth/usage",
];

fn given_settings(setup: &Setup) -> Result<Vec<Layer>> {
    let mut layers = Vec::new();
    for given in setup.flag(&["--settings"]) {
        let layer = if given.trim_start().starts_with('{') {
            Some(Layer::given(settings::parse("--settings", given)?))
        } else {
            setup.given_file(given)?
        };
        layers.extend(layer.map(|layer| Layer { variables: ENV, ..layer }));
    }
    Ok(layers)
}

fn logins(setup: &Setup) -> Vec<Login> {
    let mut logins = if setup.is_on("CLAUDE_CODE_USE_BEDROCK") {
        aws::bedrock(setup, setup.variable("ANTHROPIC_BEDROCK_BASE_URL").as_deref(), None)
    } else if setup.is_on("CLAUDE_CODE_USE_VERTEX") {
        vertex(setup)
    } else if setup.is_on("CLAUDE_CODE_USE_FOUNDRY") {
        foundry(setup)
    } else {
        anthropic(setup)
    };
    // A gateway before any of them may want a key of its own.
    let routes = logins[0].routes.clone();
    logins.push(Login::variable("ANTHROPIC_AUTH_TOKEN", &routes));
    logins.extend(headers_in(setup, "ANTHROPIC_CUSTOM_HEADERS", '\n', &routes));
    logins.extend(setup.texts("/primaryApiKey").iter().map(|key| Login::key(key, &routes)));
    // It is run outside, so it may not come from a file that an earlier run could have written.
    let mut own = setup.layers.iter().filter(|layer| layer.given_as.is_none());
    if let Some(command) = own.find_map(|layer| layer.settings["apiKeyHelper"].as_str()) {
        logins.push(Login::new(Credential::Command(command.into()), &routes));
    }
    if setup.has_any(&["CLAUDE_CODE_CLIENT_CERT"]) {
        logins.push(Login::unusable(
            "the sandbox's proxy cannot present the certificate in CLAUDE_CODE_CLIENT_CERT",
            "use a gateway on this machine that presents it, and name that in ANTHROPIC_BASE_URL",
        ));
    }
    logins
}

fn anthropic(setup: &Setup) -> Vec<Login> {
    const KEYS: &[&str] = &["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
    let gateway = setup.variable("ANTHROPIC_BASE_URL");
    let model = Route::model(gateway.as_deref().unwrap_or(vendors::ANTHROPIC));
    let with_account = [model, Route::new(vendors::ANTHROPIC, ACCOUNT_PATHS)];
    // A gateway's key is not for Anthropic.
    let routes = if gateway.is_some() { &with_account[..1] } else { &with_account };
    let mut logins = vec![Login::open(routes)];
    logins.extend(variables(KEYS, routes));
    logins.push(Login::new(Credential::File(subscription(setup)), &with_account));

    let has_key = setup.has_any(KEYS)
        || setup.has_any(&["ANTHROPIC_AUTH_TOKEN"])
        || setup.text("/apiKeyHelper").is_some();
    let is_signed_in = !setup.settings("/oauthAccount").is_empty();
    if cfg!(target_os = "macos") && is_signed_in && !has_key && setup.stored(CREDENTIALS).is_null()
    {
        logins.push(Login::unusable(
            "its login is in the keychain, which the sandbox closes",
            "run `claude setup-token`, and set CLAUDE_CODE_OAUTH_TOKEN",
        ));
    }
    logins
}

fn subscription(setup: &Setup) -> LoginFile {
    let member = |name: &str| format!("/claudeAiOauth/{name}");
    let folder = setup.path(FOLDER).unwrap_or_default();
    let beside = folder.canonicalize().unwrap_or(folder.clone()).with_added_extension("lock");
    LoginFile {
        place: CREDENTIALS,
        tokens: vec![member("accessToken")],
        members: pointers(
            "/claudeAiOauth",
            &["expiresAt", "scopes", "subscriptionType", "rateLimitTier", "clientId"],
        ),
        refresh: Some(Refresh {
            url: vendors::ANTHROPIC_TOKEN_URL.into(),
            access: Some(member("accessToken")),
            refresh: member("refreshToken"),
            id: None,
            updates: vec![
                (member("expiresAt"), Update::ExpiryMillis { early_seconds: 0 }),
                (member("scopes"), Update::Words("scope")),
                (member("refreshTokenExpiresAt"), Update::Remove),
            ],
            locks: vec![Lock::Folder(folder.join(".oauth_refresh.lock")), Lock::Folder(beside)],
        }),
    }
}

fn vertex(setup: &Setup) -> Vec<Login> {
    let routes = match setup.variable("ANTHROPIC_VERTEX_BASE_URL") {
        Some(url) => vec![google::gateway_route(&url)],
        None => {
            // A model may have a region of its own.
            let set = setup.members("/env").into_iter().map(|(name, _)| name);
            let names = setup.environment.keys().chain(set);
            let others = names.filter(|name| name.starts_with("VERTEX_REGION_"));
            let mut regions = vec![setup.variable_or("CLOUD_ML_REGION", "us-east5")];
            regions.extend(others.filter_map(|name| setup.variable(name)));
            regions.iter().map(|region| google::vertex_route(region)).collect()
        }
    };
    if setup.is_on("CLAUDE_CODE_SKIP_VERTEX_AUTH") {
        return vec![Login::open(&routes)];
    }
    vec![google::default_credentials(setup, &routes)]
}

fn foundry(setup: &Setup) -> Vec<Login> {
    const KEYS: &[&str] = &["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"];
    const PRINCIPAL: [&str; 3] = ["AZURE_CLIENT_SECRET", "AZURE_CLIENT_ID", "AZURE_TENANT_ID"];
    let usual = setup.variable("ANTHROPIC_FOUNDRY_RESOURCE");
    let usual = usual.map(|resource| format!("https://{resource}.services.ai.azure.com"));
    let url = setup.variable("ANTHROPIC_FOUNDRY_BASE_URL").or(usual);
    let routes = Vec::from_iter(url.map(Route::model));
    let mut logins = vec![Login::open(&routes)];
    let azure = setup.path(Place::new("AZURE_CONFIG_DIR", ".azure"));
    if setup.has_any(KEYS) || setup.is_on("CLAUDE_CODE_SKIP_FOUNDRY_AUTH") {
        logins.extend(variables(KEYS, &routes));
    } else if setup.has_any(&PRINCIPAL[..1]) {
        let exposed =
            Exposed { variables: PRINCIPAL.map(String::from).into(), ..Exposed::default() };
        let warning = "AZURE_CLIENT_SECRET can have no stand-in, so it is inside the sandbox, where \
                       any command can read it; ANTHROPIC_FOUNDRY_API_KEY would stay outside";
        let login = Login::new(Credential::Exposed(exposed), &[]);
        let login = login.opening("https://login.microsoftonline.com");
        logins.push(Login { warning: Some(warning.into()), ..login });
    } else if azure.is_some_and(|folder| folder.exists()) {
        logins.push(Login::unusable(
            "the login of `az` reaches all of Azure, so the sandbox closes it",
            "set ANTHROPIC_FOUNDRY_API_KEY, or ANTHROPIC_FOUNDRY_AUTH_TOKEN to a token from `az \
             account get-access-token --resource https://cognitiveservices.azure.com`",
        ));
    }
    logins
}
