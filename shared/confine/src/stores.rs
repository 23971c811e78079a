//! The usual places of secrets, which are hidden unless an allow rule spells them.

use std::path::PathBuf;

/// From the home folder.
pub const SECRET_STORES: &[&str] = &[
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".mozilla",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
    // Agents' logins
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/github-copilot",
    ".copilot/config.json",
    ".gemini/.env",
    ".gemini/oauth_creds.json",
    ".kimi-code/config.toml",
    ".kimi-code/credentials",
    ".kimi/credentials",
    ".local/share/opencode/auth.json",
    ".pi/agent/auth.json",
    ".pi/agent/models.json",
    ".qwen/.env",
    ".qwen/oauth_creds.json",
    ".vibe/.env",
];

/// The variables that take the place of the beginning of a store's path.
const MOVERS: [(&str, &str); 8] = [
    ("CARGO_HOME", ".cargo"),
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
    ("DOCKER_CONFIG", ".docker"),
    ("GNUPGHOME", ".gnupg"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
];

/// Where the stores are that a variable has moved, given the path that each `variable` holds.
pub fn moved(variable: impl Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let mut stores = Vec::new();
    for (name, usual) in MOVERS {
        let Some(folder) = variable(name) else { continue };
        let rests =
            SECRET_STORES.iter().map(|store| std::path::Path::new(store).strip_prefix(usual));
        stores.extend(rests.flatten().map(|rest| folder.join(rest)));
    }
    stores
}
