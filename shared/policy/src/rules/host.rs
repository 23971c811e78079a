//! `fetch:` patterns.

use std::net::{Ipv4Addr, Ipv6Addr};

pub enum Hosts {
    Any,
    /// The suffix, with its leading dot.
    Subdomains(String),
    Exact(String),
}

impl Hosts {
    pub fn parse(pattern: &str) -> Result<Self, &'static str> {
        let hosts = match pattern.strip_prefix("*.") {
            _ if pattern == "*" => Some(Self::Any),
            Some(domain) => canonical(domain).map(|domain| Self::Subdomains(format!(".{domain}"))),
            None => canonical(pattern).map(Self::Exact),
        };
        hosts.ok_or("fetch: takes a host such as docs.rs, *.rust-lang.org or *, with no scheme, port or path")
    }

    pub fn matches(&self, host: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Subdomains(suffix) => host.ends_with(suffix),
            Self::Exact(exact) => host == exact,
        }
    }
}

/// The host of a web address; `None` wherever URL parsers might disagree on it.
pub fn host_of(url: &str) -> Option<String> {
    let rest = match url.split_once("://") {
        Some((scheme, rest))
            if ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) =>
        {
            rest
        }
        Some(_) => return None,
        None => url,
    };
    let authority = rest.split(['/', '?', '#']).next()?;
    if authority.contains(|c: char| c == '\\' || !c.is_ascii_graphic()) {
        return None;
    }
    let address = authority.split_once('@').map_or(authority, |(_, address)| address);
    match address.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => canonical(host),
        _ => canonical(address),
    }
}

fn canonical(host: &str) -> Option<String> {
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
