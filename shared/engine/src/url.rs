//! A server that is named by its URL. We open no connections, so it takes a bridge.

use hf_base::Failure;

/// Whether a word that should be a command is an address.
pub fn is_url(word: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| word.starts_with(scheme))
}

/// Says how to reach the server at `url`, without any secret that it holds.
pub fn needs_bridge(url: &str) -> Failure {
    let has_secret = url.contains(['@', '?']);
    let shown = if has_secret { "URL" } else { url };
    Failure::usage("the server is at a URL, and only stdio is spoken here")
        .advising(format_args!("run a bridge as the command, as in `-- npx -y mcp-remote {shown}`"))
}
