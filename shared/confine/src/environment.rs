//! The variables of a confined command.

use std::ffi::OsStr;
use std::process::Command;

use hf_policy::NamePattern;

const SECRET_WORDS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];

/// The names of this process's variables that look secret, and that no glob of `keep` matches.
pub fn withheld(keep: &[String]) -> Vec<std::ffi::OsString> {
    let keep: Vec<NamePattern> = keep.iter().filter_map(|glob| NamePattern::rule(glob)).collect();
    let is_withheld = |name: &OsStr| {
        let name = name.to_string_lossy();
        let capitals = name.to_ascii_uppercase();
        SECRET_WORDS.iter().any(|word| capitals.contains(word))
            && !keep.iter().any(|kept| kept.matches(&name))
    };
    std::env::vars_os().map(|(name, _)| name).filter(|name| is_withheld(name)).collect()
}

/// Points the usual variables at the proxy on `port`, for all but the loopback.
#[cfg(target_os = "linux")]
pub fn use_proxy(command: &mut Command, port: u16) {
    let proxy = format!("http://127.0.0.1:{port}");
    for (name, value) in [
        ("HTTP_PROXY", &*proxy),
        ("HTTPS_PROXY", &proxy),
        ("ALL_PROXY", &proxy),
        ("NO_PROXY", "localhost,127.0.0.1,::1"),
    ] {
        command.env(name, value).env(name.to_ascii_lowercase(), value);
    }
}

/// `program`, without the variables that are withheld.
pub fn command(program: impl AsRef<OsStr>, keep: &[String]) -> Command {
    let mut command = Command::new(program);
    for name in withheld(keep) {
        command.env_remove(name);
    }
    command
}
