//! Tells which names and values could be secrets, for variables and for settings files alike.
//!
//! No list of secrets is complete, so the test is the other way round: a value goes in only if its
//! name is known to be harmless, or if neither its name nor its shape leaves room for a secret.

use std::borrow::Cow;
use std::path::Path;

use crate::wildcard;

/// Anywhere in a name.
const SECRET_TEXT: [&str; 14] = [
    "AUTHORIZ",
    "BEARER",
    "CONNECTION_STRING",
    "COOKIE",
    "CREDENTIAL",
    "KEY",
    "MNEMONIC",
    "PASSCODE",
    "PASSPHRASE",
    "PASSW",
    "PRIVATE",
    "SECRET",
    "TOKEN",
    "WEBHOOK",
];
/// As a whole word of a name.
const SECRET_WORDS: &str =
    "*AUTH AUTHIDENT CREDS DSN *HEADER HEADERS JWT *OTP *PASS PAT PIN PSK PW *PWD SALT SIG";

const MAX_PLAIN_PARTS: usize = 4;
const MAX_WORD: usize = 16;
const MAX_NUMBER: usize = 10;

/// Whether `name` says that its value is a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    SECRET_TEXT.iter().any(|text| name.contains(text))
        || words.any(|word| wildcard::is_listed(SECRET_WORDS, word))
}

/// Whether `value` is a number, a plain word or a few joined, a list of paths, or the bare address of a server.
pub fn is_plain_value(value: &str) -> bool {
    let origin = value.strip_prefix("https://").or(value.strip_prefix("http://"));
    match origin {
        Some(host) => host.trim_end_matches('/').split('.').all(is_plain_text),
        None => is_plain_text(value) || value.split(':').all(|it| it.is_empty() || is_path(it)),
    }
}

fn is_plain_text(text: &str) -> bool {
    // A colon is for a port: `admin:swordfish` is a login.
    let text = text
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<f32>().is_ok())
        .map_or(text, |it| it.0);
    let mut parts = text.split(|c| "-_.,+^~".contains(c)).filter(|part| !part.is_empty());
    parts.clone().count() <= MAX_PLAIN_PARTS && parts.all(is_plain_word)
}

/// `8080`, `debug`, `Release`, `UTF` or `arm64`, and not `hunter2` or `xKqP`.
pub fn is_plain_word(word: &str) -> bool {
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let has_one_case = letters.bytes().all(|byte| byte.is_ascii_uppercase())
        || (letters.bytes().all(|byte| byte.is_ascii_alphabetic())
            && letters.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()));
    match (letters.len(), word.len() - letters.len()) {
        (0, digits) => digits <= MAX_NUMBER,
        (length, 0) => has_one_case && length <= MAX_WORD,
        (length, digits) => has_one_case && length <= 3 && digits <= 3,
    }
}

/// A key in base64 may begin with a slash too, so the first folder must exist.
fn is_path(text: &str) -> bool {
    if text.contains(['@', '=', '\n']) && !Path::new(text).exists() {
        return false;
    }
    let first = Path::new(text).components().take(1 + usize::from(text.starts_with('/')));
    let first = std::path::PathBuf::from_iter(first);
    !text.starts_with("//") && (first == Path::new("~") || first.exists())
}

/// `text` without the logins and the queries of the URLs in it. The user of an `ssh://` URL stays.
pub fn without_logins(text: &str) -> Cow<'_, str> {
    let mut clean = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("://") {
        let ends = |c: char| c.is_whitespace() || "\"'<>|".contains(c);
        let (url, tail) = after.split_at(after.find(ends).unwrap_or(after.len()));
        // The next URL of a list.
        let next = url.find("://").and_then(|scheme| url[..scheme].rfind([',', ';']));
        let url = &url[..next.unwrap_or(url.len())];
        let tail = if next.is_some() { &after[url.len()..] } else { tail };
        let address = match login_end(url) {
            Some(at) if url[..at].contains(':') || !before.ends_with("ssh") => &url[at + 1..],
            _ => url,
        };
        let address = address.split_once('?').map_or(address, |(address, _)| address);
        clean.extend([before, "://", address]);
        rest = tail;
    }
    if clean.len() + rest.len() == text.len() { text.into() } else { (clean + rest).into() }
}

/// Whether a URL in `text` has a login.
pub fn has_login(text: &str) -> bool {
    text.match_indices("://").any(|(at, _)| {
        let url = text[at + 3..].split(|c: char| c.is_whitespace() || c == '"').next();
        let login = url.and_then(|url| Some(&url[..login_end(url)?]));
        login.is_some_and(|login| login.contains(':') || !text[..at].ends_with("ssh"))
    })
}

/// The offset of the `@` that ends the login, in what follows a URL's `://`.
fn login_end(url: &str) -> Option<usize> {
    let authority = url.split('/').next().unwrap_or(url);
    // People leave the slashes in a password unescaped, which makes it look like a bad port.
    let port = authority.rsplit_once(':').map(|(_, port)| port);
    let is_cut = port.is_some_and(|port| port.parse::<u16>().is_err() && !port.ends_with(']'));
    authority.rfind('@').or_else(|| url.find('@').filter(|_| is_cut))
}

/// What of `value` may go in under `name`, which `is_known` to be harmless or not.
pub fn harmless_part<'a>(name: &str, value: &'a str, is_known: bool) -> Option<Cow<'a, str>> {
    if !is_known {
        let is_harmless = value.is_empty() || (!is_secret_name(name) && is_plain_value(value));
        return is_harmless.then_some(value.into());
    }
    let value = without_logins(value);
    // As in JAVA_OPTS=-Dhttp.proxyPassword=...
    let is_secret = |word: &str| {
        word.starts_with('-') && word.split_once('=').is_some_and(|(name, _)| is_secret_name(name))
    };
    if !value.split(' ').any(is_secret) {
        return Some(value);
    }
    // Quotes may hold the rest of the secret, which no split at spaces would find.
    let words = shlex::split(&value)?;
    let kept = words.iter().filter(|word| !is_secret(word));
    let quoted =
        |word: &String| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() };
    Some(Vec::from_iter(kept.map(quoted)).join(" ").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names() {
        for name in ["MYSQL_PWD", "GH_PAT", "SSHPASS", "//r.test/:_auth", "apiKey", "SENTRY_DSN"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["GIT_AUTHOR_NAME", "PATH", "SPINNER", "NODE_ENV", "PASSENGER_COUNT"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn values() {
        let plain = "|1|8080|db:5432|:0|production|en_US.UTF-8|us-east-1|x86_64|v1.2.3|/usr/lib/x:/bin|./out|\
                     ~/go|http://localhost:3000|https://api.example.test/";
        for value in plain.split('|') {
            assert!(is_plain_value(value), "{value}");
        }
        let unsure = "hunter2|xKqPzR|a1b2c3|4111111111111111|/9j4AAQ/SkZJ|postgres://db/app|\
                      https://me:pw@h.test|https://h.test/T0/B0|https://a8f3k2.h.test|{\"a\":1}|\
                      one-two-three-four-five|admin:swordfish|Bearer word|a=b|123e4567-e89b-12d3-a456-426614174000";
        for value in unsure.split('|') {
            assert!(!is_plain_value(value), "{value}");
        }
    }

    #[test]
    fn logins_are_cut_from_urls() {
        for (text, clean) in [
            ("https://me:pw@h.test/simple", "https://h.test/simple"),
            ("https://token@h.test", "https://h.test"),
            ("https://me:p@w@h.test:81/a", "https://h.test:81/a"),
            ("https://me:p/w@h.test/a", "https://h.test/a"),
            ("https://h.test/a?token=x b", "https://h.test/a b"),
            (
                "https://a:b@one.test,https://c:d@two.test,direct",
                "https://one.test,https://two.test,direct",
            ),
            ("https://h.test:81/@scope/name", "https://h.test:81/@scope/name"),
            ("ssh://git@h.test/r", "ssh://git@h.test/r"),
        ] {
            assert_eq!(without_logins(text), clean);
        }
    }

    #[test]
    fn a_known_name_keeps_all_but_its_secret_options() {
        let part = harmless_part("JAVA_OPTS", "-Xmx1g -Ddb.password='a b' -Da=b", true);
        assert_eq!(part.unwrap(), "-Xmx1g -Da=b");
    }
}
