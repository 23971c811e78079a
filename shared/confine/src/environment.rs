//! The variables of a confined command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use hf_policy::NamePattern;

const SECRET_WORDS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];

/// Whether a variable looks secret, and no glob of `keep` matches it.
fn is_withheld(keep: &[String]) -> impl Fn(&OsStr) -> bool {
    let keep: Vec<NamePattern> = keep.iter().filter_map(|glob| NamePattern::rule(glob)).collect();
    move |name| {
        let name = name.to_string_lossy();
        let capitals = name.to_ascii_uppercase();
        SECRET_WORDS.iter().any(|word| capitals.contains(word))
            && !keep.iter().any(|kept| kept.matches(&name))
    }
}

/// The names of this process's variables that are withheld.
pub fn withheld(keep: &[String]) -> Vec<OsString> {
    let is_withheld = is_withheld(keep);
    std::env::vars_os().map(|(name, _)| name).filter(|name| is_withheld(name)).collect()
}

/// This process's variables after `changes`, less those that are withheld.
pub fn finished<'a>(
    keep: &[String],
    changes: impl IntoIterator<Item = (&'a OsStr, Option<&'a OsStr>)>,
) -> BTreeMap<OsString, OsString> {
    let mut variables = BTreeMap::from_iter(std::env::vars_os());
    for (name, value) in changes {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
    let is_withheld = is_withheld(keep);
    variables.retain(|name, _| !is_withheld(name));
    variables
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
