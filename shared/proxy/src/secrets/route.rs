//! Where a secret may be sent: a scheme, a host, a port and some paths.

use hf_base::{Failure, Result};
use serde::{Deserialize, Serialize};

use crate::dial::Target;
use crate::forward::Origin;
use crate::hosts::name_matches;

/// The requests in which a stand-in is replaced.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Route {
    is_tls: bool,
    /// One host, or `*.domain`.
    host: String,
    port: u16,
    /// The address's own path, with no last slash.
    base: String,
    only: Vec<String>,
    except: Vec<String>,
}

impl Route {
    /// All that lies below the address `url`. With no scheme it is HTTPS.
    pub fn new(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or(("https", url.trim()));
        let (wildcard, rest) = rest.strip_prefix("*.").map_or(("", rest), |rest| ("*.", rest));
        let (host, port) =
            hf_policy::address_of(&format!("{scheme}://{rest}")).ok_or_else(|| {
                Failure::usage("a secret needs a host such as api.example.com, or a web address")
            })?;
        let path = rest.split(['?', '#']).next().and_then(|it| it.get(it.find('/')?..));
        Ok(Route {
            is_tls: scheme.eq_ignore_ascii_case("https"),
            host: format!("{wildcard}{host}"),
            port,
            base: path.unwrap_or_default().trim_end_matches('/').to_owned(),
            only: Vec::new(),
            except: Vec::new(),
        })
    }

    /// Only these paths below the address. In each, `*` stands for any text.
    pub fn only(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.only.extend(paths.into_iter().map(|path| path.as_ref().to_owned()));
        self
    }

    /// Never these paths below the address, nor any that begins like one, in any case.
    pub fn except(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let lower = |path: &str| path.trim_end_matches('*').to_ascii_lowercase();
        self.except.extend(paths.into_iter().map(|path| lower(path.as_ref())));
        self
    }

    /// The `HOST:PORT` that must be open, as it follows `fetch:`.
    pub fn host_rule(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    pub(crate) fn tls_host(&self) -> Option<&str> {
        self.is_tls.then_some(&self.host)
    }

    /// How the route reaches `target`. A loopback address gets the name that the route has for it.
    pub(crate) fn origin(&self, target: &Target) -> Option<Origin> {
        (self.port == target.port && name_matches(&self.host, &target.host)).then(|| {
            let host = if self.host.starts_with('*') { &target.host } else { &self.host };
            Origin { target: Target { host: host.clone(), port: self.port }, is_tls: self.is_tls }
        })
    }

    pub(crate) fn admits(&self, origin: &Origin, path: &str) -> bool {
        let Some(rest) = self.below(origin, path) else { return false };
        let is_listed = |listed: &String| matches(listed, rest);
        let is_limited = !(self.base.is_empty() && self.only.is_empty() && self.except.is_empty());
        let decoded = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
        let decoded = decoded.to_ascii_lowercase();
        (self.only.is_empty() || self.only.iter().any(is_listed))
            && !self.except.iter().any(|start| decoded.starts_with(start))
            && !(is_limited && is_ambiguous(&decoded))
    }

    pub(crate) fn is_exactly(&self, origin: &Origin, path: &str) -> bool {
        self.below(origin, path) == Some("")
    }

    fn below<'a>(&self, origin: &Origin, path: &'a str) -> Option<&'a str> {
        let is_ours = self.is_tls == origin.is_tls && self.origin(&origin.target).is_some();
        let rest = path.strip_prefix(&self.base)?;
        (is_ours && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
    }
}

/// Whether `pattern`, in which `*` is any text, matches all of `path`.
fn matches(pattern: &str, path: &str) -> bool {
    let Some((pattern, end)) = pattern.rsplit_once('*') else { return pattern == path };
    let mut parts = pattern.split('*');
    let rest = parts.next().and_then(|start| path.strip_prefix(start)?.strip_suffix(end));
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

/// Whether a server might take the decoded `path` for another one.
fn is_ambiguous(path: &str) -> bool {
    path.contains(['\\', ';', '%'])
        || path.contains("//")
        || path.contains(char::is_control)
        || path.split('/').any(|part| matches!(part, "." | ".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(host: &str, port: u16, is_tls: bool) -> Origin {
        Origin { target: Target { host: host.into(), port }, is_tls }
    }

    #[test]
    fn a_secret_goes_only_to_its_scheme_host_and_port() {
        let route = Route::new("*.a.test").unwrap();
        assert!(route.admits(&at("x.a.test", 443, true), "/@scope%2fname"));
        for other in
            [at("x.a.test", 443, false), at("x.a.test", 80, true), at("xa.test", 443, true)]
        {
            assert!(!route.admits(&other, "/"), "{other:?}");
        }
    }

    #[test]
    fn a_wildcard_may_stand_anywhere_in_a_path() {
        assert!(matches("*/models/*", "/v1/models/a") && matches("*/models", "/models"));
        assert!(!matches("*/models", "/models/keys") && !matches("/a*a", "/a"));
        assert!(!matches("*/models/*", "/v1/models"));
    }

    #[test]
    fn no_spelling_of_a_path_leaves_the_listed_ones() {
        let route = Route::new("https://a.test/base/").unwrap();
        let route = route.only(["/v1/*", "/me"]).except(["/v1/keys"]);
        let admits = |path| route.admits(&at("a.test", 443, true), path);
        assert!(admits("/base/v1/messages") && admits("/base/me") && admits("/base/v1/a%3Ab"));
        let others = "/v1/x /basement/me /base/me/x /base/v1/keys /base/v1/KEYS/ /base/v1/%6beys \
                      /base/v1/../mint /base/v1/%2e%2e/mint /base/v1//keys /base/v1/./keys \
                      /base/v1/..%2fmint /base/v1/..;/mint /base/v1/%252e%252e/mint";
        for path in others.split_whitespace() {
            assert!(!admits(path), "{path}");
        }
    }
}
