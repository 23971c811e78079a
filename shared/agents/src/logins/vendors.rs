//! The addresses of the subscriptions that more than one agent can use.

use crate::Route;

pub const ANTHROPIC: &str = "https://api.anthropic.com";
pub const ANTHROPIC_TOKEN_URL: &str = "https://platform.claude.com/v1/oauth/token";
pub const CHATGPT: &str = "https://chatgpt.com/backend-api";
pub const OPENAI_TOKEN_URL: &str = "https://auth.openai.com/oauth/token";

/// Model calls of a ChatGPT plan, and its limits. The same token could read the user's chats.
pub fn chatgpt(url: &str) -> Route {
    Route::new(
        url,
        &[
            "/codex/responses*",
            "/codex/models*",
            "/codex/alpha/search",
            "/wham/accounts/check",
            "/wham/config/*",
            "/wham/usage",
        ],
    )
}

/// Copilot's models, and what tells an agent whose plan it is. The same token could do all that
/// the user can on GitHub. `domain` is that of GitHub Enterprise Cloud, or `github.com`.
pub fn copilot(domain: &str) -> Vec<Route> {
    let models = match domain {
        "github.com" => "https://*.githubcopilot.com".into(),
        _ => format!("https://copilot-api.{domain}"),
    };
    let account = &["/user", "/copilot_internal/user", "/copilot_internal/managed_settings"];
    let choice = Route::new(&models, &["/auto"]);
    vec![Route::model(models), choice, Route::new(format!("https://api.{domain}"), account)]
}

/// The host in what may be an address.
pub fn domain(address: &str) -> &str {
    address.rsplit("://").next().unwrap_or(address).trim_end_matches('/')
}
