//! The logins, each as a user would have it.

use super::{Row, check};

macro_rules! rows {
    ($($name:ident: $row:expr;)*) => {
        $(
            #[test]
            #[ignore = "runs the real agent"]
            fn $name() {
                check($row);
            }
        )*

        #[test]
        #[ignore = "belongs to the table of real agents"]
        fn the_manual_lists_no_other_login() {
            let page = std::fs::read_to_string(hf_tests::repository().join("man/harness-agents.7")).unwrap();
            let table = page.split("Agent\tLogin\t").nth(1).unwrap().split("\n.TE").next().unwrap();
            assert_eq!(table.lines().skip(1).count(), [$(stringify!($name)),*].len());
        }
    };
}

const ANTHROPIC: &str = "api.anthropic.com platform.claude.com";
const ANTHROPIC_MINT: &str = "https://api.anthropic.com/api/oauth/claude_cli/create_api_key";
const OPENAI: &str = "api.openai.com chatgpt.com auth.openai.com";
const OPENAI_MINT: &str = "https://api.openai.com/v1/organization/admin_api_keys";
const CHATGPT: &str = "chatgpt.com auth.openai.com";
const CHATGPT_MINT: &str =
    "https://auth.openai.com/oauth/token https://chatgpt.com/backend-api/keys";
const COPILOT: &str = "api.individual.githubcopilot.com api.githubcopilot.com api.github.com";
const GITHUB_MINT: &str = "https://api.github.com/user/keys";
const BEDROCK: &str = "bedrock-runtime.eu-west-1.amazonaws.com bedrock.eu-west-1.amazonaws.com";
const VERTEX: &str = "us-east5-aiplatform.googleapis.com oauth2.googleapis.com";
const GOOGLE_MINT: &str = "https://oauth2.googleapis.com/token";

/// Commands that write `text` to a file in the home folder, with `$NAME` expanded.
fn file(path: &str, text: &str) -> String {
    format!("mkdir -p \"$(dirname ~/{path})\"; cat >~/{path} <<END\n{text}\nEND\n")
}

fn row(agent: &'static str, login: &'static str, hosts: &'static str, sign_in: &[&str]) -> Row {
    let clean = match agent {
        "claude" => "unset ANTHROPIC_API_KEY ANTHROPIC_BASE_URL CLAUDE_CONFIG_DIR",
        "codex" => "unset SCRIPTED_API_KEY; sed -i /^model_provider/d ~/.codex/config.toml",
        "gemini" => "unset GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL",
        "opencode" => "unset OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "pi" => "rm -f ~/.pi/agent/models.json",
        "qwen" => "unset OPENAI_API_KEY OPENAI_BASE_URL",
        "copilot" => "unset COPILOT_OFFLINE COPILOT_PROVIDER_BASE_URL COPILOT_PROVIDER_API_KEY",
        _ => ":",
    };
    Row { agent, login, hosts, sign_in: [&[clean], sign_in].concat().join("\n"), ..Row::default() }
}

impl Row {
    fn minting(self, mint: &'static str) -> Row {
        Row { mint, ..self }
    }

    fn renewed_in(self, renewed: &'static str, text: &str) -> Row {
        Row { renewed, sign_in: format!("{}\n{}", self.sign_in, file(renewed, text)), ..self }
    }

    fn on_websocket(self) -> Row {
        Row { has_websocket: true, ..self }
    }
}

fn gcloud() -> String {
    file(
        ".config/gcloud/application_default_credentials.json",
        r#"{"type":"authorized_user","client_id":"a","client_secret":"b","refresh_token":"$refresh"}"#,
    )
}

fn gemini_auth(kind: &str) -> String {
    format!("sed -i s/gemini-api-key/{kind}/ ~/.gemini/settings.json")
}

fn opencode_model(model: &str) -> String {
    file(".config/opencode/opencode.json", &format!(r#"{{"model":"{model}","autoupdate":false}}"#))
}

fn pi_model(provider: &str, model: &str) -> String {
    let settings = format!(r#"{{"defaultProvider":"{provider}","defaultModel":"{model}"}}"#);
    file(".pi/agent/settings.json", &settings)
}

fn oauth(provider: &str, access: &str, refresh: &str) -> String {
    format!(
        r#"{{"{provider}":{{"type":"oauth","access":"{access}","refresh":"{refresh}","expires":1,"accountId":"a"}}}}"#
    )
}

const USE_BEDROCK: &str = "export CLAUDE_CODE_USE_BEDROCK=1";
const OPENCODE_AUTH: &str = ".local/share/opencode/auth.json";
const PI_AUTH: &str = ".pi/agent/auth.json";
const GITHUB_TOKEN: &str = "gho_REALSECRET0123456789abcdef";

rows! {
    claude_key: row("claude", "key", ANTHROPIC, &["export ANTHROPIC_API_KEY=$key"]).minting(ANTHROPIC_MINT);
    claude_subscription: row("claude", "subscription", ANTHROPIC, &[]).minting(ANTHROPIC_MINT).renewed_in(
        ".claude/.credentials.json",
        r#"{"claudeAiOauth":{"accessToken":"sk-ant-oat01-REALSECRETexpired0123","refreshToken":"$refresh",
            "expiresAt":1000,"scopes":["user:inference","user:profile"],"subscriptionType":"max"},
            "mcpOAuth":{"a":{"accessToken":"REALSECRETother"}}}"#,
    );
    claude_gateway: row("claude", "gateway", "gateway.example.test", &[
        &file("key", "$key"),
        &file(
            ".claude/settings.json",
            r#"{"apiKeyHelper":"cat ~/key","env":{"ANTHROPIC_BASE_URL":"https://gateway.example.test/llm",
                "ANTHROPIC_CUSTOM_HEADERS":"X-Team: a\nX-Team-Token: REALSECRETteam0123"}}"#,
        ),
    ]).minting("https://gateway.example.test/llm/key/generate");
    claude_bedrock_key: row("claude", "Bedrock, key", BEDROCK, &[
        USE_BEDROCK,
        "export AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=$key",
    ]);
    claude_bedrock_signed: row("claude", "Bedrock, signed", BEDROCK, &[
        USE_BEDROCK,
        "export AWS_PROFILE=work",
        &file(".aws/config", "[profile work]\nregion = eu-west-1"),
        &file(".aws/credentials", "[work]\naws_access_key_id = AKIAa\naws_secret_access_key = $key"),
    ]);
    claude_vertex: row("claude", "Vertex", VERTEX, &[
        "export CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=us-east5 ANTHROPIC_VERTEX_PROJECT_ID=sample",
        &gcloud(),
    ]).minting(GOOGLE_MINT);
    claude_foundry: row("claude", "Foundry", "sample.services.ai.azure.com", &[
        "export CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=sample ANTHROPIC_FOUNDRY_API_KEY=$key",
    ]);

    codex_key: row("codex", "key", OPENAI, &["export CODEX_API_KEY=$key"]).minting(OPENAI_MINT).on_websocket();
    codex_stored_key: row("codex", "stored key", OPENAI, &[
        &file(".codex/auth.json", r#"{"auth_mode":"apikey","OPENAI_API_KEY":"$key"}"#),
    ]).minting(OPENAI_MINT).on_websocket();
    codex_chatgpt: row("codex", "ChatGPT", CHATGPT, &[]).minting(CHATGPT_MINT).on_websocket().renewed_in(
        ".codex/auth.json",
        r#"{"auth_mode":"chatgpt","last_refresh":"2026-01-01T00:00:00Z","tokens":{"id_token":"$expired_jwt",
            "access_token":"$expired_jwt","refresh_token":"$refresh","account_id":"a"}}"#,
    );
    codex_bedrock: row("codex", "Bedrock, key", "bedrock-mantle.us-east-1.api.aws", &[
        r#"sed -i '1i model_provider = "amazon-bedrock"' ~/.codex/config.toml"#,
        "export AWS_REGION=us-east-1 AWS_BEARER_TOKEN_BEDROCK=$key",
    ]);
    codex_local: row("codex", "Ollama", "localhost.test", &[
        r#"sed -i '1i model_provider = "ollama"' ~/.codex/config.toml"#,
    ]);

    gemini_key: row("gemini", "key", "generativelanguage.googleapis.com", &[
        &file(".gemini/.env", "GEMINI_API_KEY=$key"),
        "export GEMINI_CLI_TRUST_WORKSPACE=true",
    ]);
    gemini_google: row("gemini", "Google", "cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com", &[
        &gemini_auth("oauth-personal"),
    ]).minting(GOOGLE_MINT).renewed_in(
        ".gemini/oauth_creds.json",
        r#"{"access_token":"REALSECRETexpired0123","refresh_token":"$refresh","expiry_date":1000,"token_type":"Bearer"}"#,
    );
    gemini_vertex: row("gemini", "Vertex", VERTEX, &[
        &gemini_auth("vertex-ai"),
        "export GOOGLE_CLOUD_PROJECT=sample GOOGLE_CLOUD_LOCATION=us-east5",
        &gcloud(),
    ]).minting(GOOGLE_MINT);

    opencode_key: row("opencode", "stored key", "api.deepseek.com", &[
        &opencode_model("deepseek/deepseek-v4-pro"),
        &file(OPENCODE_AUTH, r#"{"deepseek":{"type":"api","key":"$key"},"unknown":{"type":"api","key":"REALSECRETother"}}"#),
    ]);
    opencode_chatgpt: row("opencode", "ChatGPT", CHATGPT, &[&opencode_model("openai/gpt-6.1-terra")])
        .minting(CHATGPT_MINT).renewed_in(OPENCODE_AUTH, &oauth("openai", "$expired_jwt", "$refresh"));
    opencode_copilot: row("opencode", "Copilot", COPILOT, &[
        &opencode_model("github-copilot/gpt-4.1"),
        &file(OPENCODE_AUTH, &oauth("github-copilot", GITHUB_TOKEN, GITHUB_TOKEN)),
    ]).minting(GITHUB_MINT);

    qwen_key: row("qwen", "key", "dashscope-intl.aliyuncs.com", &[
        r#"sed -i 's|http://[0-9.:]*|https://dashscope-intl.aliyuncs.com/compatible-mode|
            s|"model":|"env": {"OPENAI_API_KEY": "'$key'"}, &|' ~/.qwen/settings.json"#,
    ]);

    copilot_github: row("copilot", "GitHub token", COPILOT, &[
        &format!("export GH_TOKEN={GITHUB_TOKEN} COPILOT_MODEL=gpt-4.1"),
    ]).minting(GITHUB_MINT);
    copilot_key: row("copilot", "key", OPENAI, &[
        "export COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=https://api.openai.com/v1 COPILOT_PROVIDER_API_KEY=$key",
    ]).minting(OPENAI_MINT);

    kimi_key: row("kimi", "key", "api.moonshot.ai", &[
        r#"sed -i "s|http://[0-9.:]*|https://api.moonshot.ai|; s|dummy|$key|" ~/.kimi-code/config.toml"#,
    ]);
    kimi_subscription: row("kimi", "subscription", "api.kimi.com auth.kimi.com", &[&file(
        ".kimi-code/config.toml",
        r#"default_model = "one"
        [providers."managed:kimi-code"]
        type = "kimi"
        base_url = "https://api.kimi.com/coding/v1"
        api_key = ""
        oauth = { storage = "file", key = "oauth/kimi-code" }
        [models.one]
        provider = "managed:kimi-code"
        model = "one"
        max_context_size = 200000"#,
    )]).minting("https://auth.kimi.com/api/oauth/token").renewed_in(
        ".kimi-code/credentials/kimi-code.json",
        r#"{"access_token":"REALSECRETexpired0123","refresh_token":"$refresh","expires_at":1,"expires_in":900,
            "scope":"kimi-code","token_type":"Bearer"}"#,
    );

    vibe_key: row("vibe", "key", "api.mistral.ai", &[
        r#"unset SCRIPTED_API_KEY; sed -i 's|http://[0-9.:]*|https://api.mistral.ai|' ~/.vibe/config.toml"#,
        &file(".vibe/.env", "SCRIPTED_API_KEY='$key'"),
    ]);

    pi_key: row("pi", "key", ANTHROPIC, &[
        &pi_model("anthropic", "claude-haiku-4-5"),
        "export ANTHROPIC_API_KEY=$key",
    ]).minting(ANTHROPIC_MINT);
    pi_anthropic: row("pi", "Claude subscription", ANTHROPIC, &[&pi_model("anthropic", "claude-haiku-4-5")])
        .minting(ANTHROPIC_MINT).renewed_in(PI_AUTH, &oauth("anthropic", "sk-ant-oat01-REALSECRETexpired0123", "$refresh"));
    pi_chatgpt: row("pi", "ChatGPT", CHATGPT, &[&pi_model("openai-codex", "gpt-5.5")])
        .minting(CHATGPT_MINT).on_websocket().renewed_in(PI_AUTH, &oauth("openai-codex", "$expired_jwt", "$refresh"));
    pi_copilot: row("pi", "Copilot", "api.business.githubcopilot.com api.github.com", &[
        &pi_model("github-copilot", "gpt-4.1"),
        &file(PI_AUTH, &oauth("github-copilot", "REALSECRETexpired0123", GITHUB_TOKEN)),
    ]).minting(GITHUB_MINT);
}
