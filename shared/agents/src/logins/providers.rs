//! The logins of an agent that can use any provider, and keeps a file with a member for each.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{aws, google, headers, spelled, vendors};
use crate::login::pointers;
use crate::setup::escaped;
use crate::{Credential, Lock, Login, LoginFile, Place, Refresh, Route, Setup, Update};

/// A provider's names, the variables for its key, and its address. `{NAME}` there is a variable.
const KNOWN: &[(&str, &str, &str)] = &[
    (
        "anthropic",
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN",
        vendors::ANTHROPIC,
    ),
    ("azure", "AZURE_API_KEY", "https://{AZURE_RESOURCE_NAME}.openai.azure.com"),
    ("azure", "AZURE_OPENAI_API_KEY", "https://{AZURE_OPENAI_RESOURCE_NAME}.openai.azure.com"),
    ("azure", "AZURE_OPENAI_API_KEY", "{AZURE_OPENAI_BASE_URL}"),
    ("baseten", "BASETEN_API_KEY", "https://inference.baseten.co"),
    ("cerebras", "CEREBRAS_API_KEY", "https://api.cerebras.ai"),
    ("deepinfra", "DEEPINFRA_API_KEY", "https://api.deepinfra.com"),
    ("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com"),
    ("fireworks fireworks-ai", "FIREWORKS_API_KEY", "https://api.fireworks.ai"),
    ("google", "GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY", GEMINI),
    ("groq", "GROQ_API_KEY", "https://api.groq.com"),
    ("huggingface", "HF_TOKEN", "https://router.huggingface.co"),
    ("kimi-coding kimi-for-coding", "KIMI_API_KEY", "https://api.kimi.com"),
    ("meta", "META_API_KEY", "https://api.meta.ai"),
    ("minimax", "MINIMAX_API_KEY", "https://api.minimax.io"),
    ("minimax-cn", "MINIMAX_CN_API_KEY", "https://api.minimaxi.com"),
    ("mistral", "MISTRAL_API_KEY", "https://api.mistral.ai"),
    ("moonshotai", "MOONSHOT_API_KEY", "https://api.moonshot.ai"),
    ("moonshotai-cn", "MOONSHOT_API_KEY", "https://api.moonshot.cn"),
    ("nvidia", "NVIDIA_API_KEY", "https://integrate.api.nvidia.com"),
    ("openai", "OPENAI_API_KEY", "https://api.openai.com"),
    ("opencode opencode-go", "OPENCODE_API_KEY", "https://opencode.ai"),
    ("openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai"),
    ("together togetherai", "TOGETHER_API_KEY", "https://api.together.ai"),
    ("together togetherai", "TOGETHER_API_KEY", "https://api.together.xyz"),
    ("vercel vercel-ai-gateway", "AI_GATEWAY_API_KEY", "https://ai-gateway.vercel.sh"),
    ("xai", "XAI_API_KEY", "https://api.x.ai"),
    ("xiaomi", "XIAOMI_API_KEY", "https://api.xiaomimimo.com"),
    ("zai zai-coding-plan", "ZAI_API_KEY ZHIPU_API_KEY", "https://api.z.ai"),
    ("zai-coding-cn zhipuai", "ZAI_CODING_CN_API_KEY ZHIPU_API_KEY", "https://open.bigmodel.cn"),
];

const GEMINI: &str = "https://generativelanguage.googleapis.com";

/// What a login file says of a provider that is no secret.
const MEMBERS: &[&str] = &["type", "expires", "accountId", "enterpriseUrl", "clientId", "scopes"];

/// Where one agent keeps its providers. A pointer is from a provider's own settings.
pub struct Providers {
    /// The table of them in its settings.
    pub table: &'static str,
    pub url: &'static str,
    pub key: &'static str,
    pub headers: &'static str,
    /// The file of logins.
    pub file: Place,
    /// The folder that is made to lock that file.
    pub lock: Option<Place>,
    pub subscriptions: &'static [Subscription],
    /// For Copilot it does not send its GitHub token, but one that it gets for that.
    pub trades_github_token: bool,
}

/// A provider whose login is a pair of tokens.
pub struct Subscription {
    pub provider: &'static str,
    pub route: fn() -> Route,
    /// Empty if it is never refreshed.
    pub token_url: &'static str,
    /// How long before its end the agent takes a token for spent.
    pub early_seconds: u64,
}

impl Providers {
    /// The logins of every provider that is set up. `chosen` is that of the model, if it is known.
    pub fn logins(&self, setup: &Setup, chosen: Option<&str>) -> Vec<Login> {
        let stored = setup.stored(self.file);
        let mut names: BTreeSet<&str> = KNOWN.iter().flat_map(|row| row.0.split(' ')).collect();
        names.extend(setup.members(self.table).into_iter().map(|(name, _)| name.as_str()));
        names.extend(stored.as_object().into_iter().flatten().map(|(name, _)| name.as_str()));
        names.extend(chosen);
        let of = |name| {
            let mut logins = self.logins_of(setup, name, &stored[name], chosen == Some(name));
            // A command that prints a key may ask the user for a password.
            let is_needed = chosen.is_none_or(|chosen| chosen == name);
            logins.retain(|login| is_needed || !matches!(login.credential, Credential::Command(_)));
            logins
        };
        names.into_iter().flat_map(of).collect()
    }

    fn logins_of(&self, setup: &Setup, name: &str, stored: &Value, is_chosen: bool) -> Vec<Login> {
        let own = |pointer: &str| format!("{}/{}{pointer}", self.table, escaped(name));
        let url = setup.text(&own(self.url)).and_then(|url| expanded(setup, url));
        let known = KNOWN.iter().filter(|row| row.0.split(' ').any(|known| known == name));
        let mut routes = Vec::from_iter(url.iter().map(Route::model));
        let mut logins = vec![Login::open(&routes)];
        if url.is_none() {
            routes.extend(known.clone().filter_map(|row| expanded(setup, row.2)).map(Route::model));
        }
        // Many people have a cloud's credentials and do not mean them for an agent.
        match name {
            "amazon-bedrock" if is_chosen => {
                let region = setup.text(&own("/options/region"));
                logins.extend(aws::bedrock(setup, url.as_deref(), region));
                routes.clone_from(&logins[1].routes);
            }
            "google-vertex" | "google-vertex-anthropic" if is_chosen => {
                let usual = setup.variable_or("VERTEX_LOCATION", "global");
                let region = setup.variable_or("GOOGLE_CLOUD_LOCATION", &usual);
                routes.push(google::vertex_route(&region));
                logins.push(google::default_credentials(setup, &routes));
                logins.push(Login::variable("GOOGLE_CLOUD_API_KEY", &routes));
            }
            "github-copilot" if is_chosen => {
                logins
                    .push(Login::variable("COPILOT_GITHUB_TOKEN", &vendors::copilot("github.com")));
            }
            _ => {}
        }
        let listed = setup.settings(&own("/env")).into_iter().filter_map(Value::as_array).flatten();
        let variables =
            known.flat_map(|row| row.1.split(' ')).chain(listed.filter_map(Value::as_str));
        logins.extend(variables.map(|variable| Login::variable(variable, &routes)));
        logins.extend(setup.texts(&own(self.key)).iter().map(|key| spelled(setup, key, &routes)));
        for table in setup.settings(&own(self.headers)) {
            logins.extend(headers(setup, table, &routes));
        }
        match self.stored_logins(setup, name, stored, &routes) {
            Some(stored) => logins.extend(stored),
            None if is_chosen && stored.is_object() => logins.push(Login::unusable(
                format_args!("it is not known where the stored login for {name} may be sent"),
                "give that provider an API key and a base URL in the agent's settings",
            )),
            None => {}
        }
        logins
    }

    fn stored_logins(
        &self,
        setup: &Setup,
        name: &str,
        stored: &Value,
        routes: &[Route],
    ) -> Option<Vec<Login>> {
        let at = format!("/{}", escaped(name));
        let file = |tokens: &[&str], more: &[&str], refresh| {
            let members = pointers(&at, &[MEMBERS, more].concat());
            let tokens = pointers(&at, tokens);
            Credential::File(LoginFile { place: self.file, tokens, members, refresh })
        };
        if let Some(key) = stored["key"].as_str().filter(|_| !routes.is_empty()) {
            let login = spelled(setup, key, routes);
            return Some(vec![Login::new(file(&[], &["key"], None), routes), login]);
        }
        stored["refresh"].as_str()?;
        if name.starts_with("github-copilot") {
            let domain = vendors::domain(stored["enterpriseUrl"].as_str().unwrap_or("github.com"));
            let models = vendors::copilot(domain);
            let (mut logins, mut routes) = (Vec::new(), models.clone());
            if self.trades_github_token {
                let url = format!("https://api.{domain}/copilot_internal/v2/token");
                routes.push(Route::new(&url, &[""]));
                logins.push(Login::new(Credential::Traded { url, pointer: "/token" }, &models));
            }
            logins.push(Login::new(file(&["refresh", "access"], &[], None), &routes));
            return Some(logins);
        }
        let plan = self.subscriptions.iter().find(|plan| plan.provider == name)?;
        let expiry = Update::ExpiryMillis { early_seconds: plan.early_seconds };
        let refresh = Refresh {
            url: plan.token_url.into(),
            access: Some(format!("{at}/access")),
            refresh: format!("{at}/refresh"),
            id: None,
            updates: vec![(format!("{at}/expires"), expiry)],
            locks: Vec::from_iter(self.lock.and_then(|lock| setup.path(lock)).map(Lock::Folder)),
        };
        let routes = [&[(plan.route)()], routes].concat();
        let credential = match plan.token_url {
            "" => file(&["access", "refresh"], &[], None),
            _ => file(&["access"], &[], Some(refresh)),
        };
        Some(vec![Login::new(credential, &routes)])
    }
}

/// `url` with each `{NAME}`, `{env:NAME}` and `${NAME}` replaced, if they are all set.
fn expanded(setup: &Setup, url: &str) -> Option<String> {
    let Some((before, rest)) = url.split_once('{') else { return Some(url.into()) };
    let (name, after) = rest.split_once('}')?;
    let value = setup.variable(name.trim_start_matches("env:"))?;
    Some([before.trim_end_matches('$'), &value, &expanded(setup, after)?].concat())
}
