//! `fetch:` patterns.

use std::net::{Ipv4Addr, Ipv6Addr};

/// The hosts that a `fetch:` rule names, in the form that [`canonical_host`] gives.
#[derive(Clone, Debug, PartialEq)]
pub enum HostPattern {
    /// `*`.
    Any,
    /// `*.domain`, held as the suffix with its leading dot.
    Subdomains(String),
    /// One name or address.
    Exact(String),
}

/// The pattern of a `fetch:` rule.
#[derive(Clone)]
pub struct Hosts {
    pub pattern: HostPattern,
    pub port: Option<u16>,
}

impl Hosts {
    /// Reads what follows `fetch:`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (name, port) = split_port(text);
        let pattern = match name.strip_prefix("*.") {
            _ if name == "*" => Some(HostPattern::Any),
            Some(domain) => {
                canonical_host(domain).map(|domain| HostPattern::Subdomains(format!(".{domain}")))
            }
            None => canonical_host(name).map(HostPattern::Exact),
        };
        match pattern {
            Some(pattern) if port != Some(0) => Ok(Self { pattern, port }),
            _ => Err("fetch: takes a host such as docs.rs, *.rust-lang.org, localhost:8080 or *, \
                      with no scheme or path"),
        }
    }

    /// Whether a canonical host and a port match.
    pub fn matches(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
            && match &self.pattern {
                HostPattern::Any => true,
                HostPattern::Subdomains(suffix) => host.ends_with(suffix),
                HostPattern::Exact(exact) => host == exact,
            }
    }
}

fn split_port(address: &str) -> (&str, Option<u16>) {
    let split = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    split.map_or((address, None), |(host, port)| (host, Some(port)))
}

/// The host and port of a web address; `None` wherever URL parsers might disagree on them.
pub fn address_of(url: &str) -> Option<(String, u16)> {
    let (rest, usual_port) = match url.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (rest, 80),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (rest, 443),
        Some(_) => return None,
        None => (url, 443),
    };
    let authority = rest.split(['/', '?', '#']).next()?;
    if authority.contains(|c: char| c == '\\' || !c.is_ascii_graphic()) {
        return None;
    }
    let address = authority.split_once('@').map_or(authority, |(_, address)| address);
    let (host, port) = split_port(address);
    Some((canonical_host(host)?, port.unwrap_or(usual_port)))
}

/// A host in lower case and without a last dot, with an IPv6 address in brackets. `None` if it is
/// no plain name or address.
pub fn canonical_host(host: &str) -> Option<String> {
    if let Some(address) = host.strip_prefix('[') {
        let address: Ipv6Addr = address.strip_suffix(']')?.parse().ok()?;
        return Some(
            address
                .to_ipv4_mapped()
                .map_or_else(|| format!("[{address}]"), |mapped| mapped.to_string()),
        );
    }
    let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    // `0x7f.1` and `2130706433` are other spellings of an address.
    let numeric = host.rsplit('.').next()?.starts_with(|c: char| c.is_ascii_digit());
    (host.split('.').all(is_label) && (!numeric || host.parse::<Ipv4Addr>().is_ok()))
        .then_some(host)
}
