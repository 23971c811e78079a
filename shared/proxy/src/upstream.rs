//! The caller's own proxy, as `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` name it.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::HeaderValue;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

use crate::dial::Target;
use crate::hosts::{addresses_of, is_this_machine};

/// A proxy to go on through.
#[derive(Clone, Debug, PartialEq)]
pub struct Upstream {
    pub address: Target,
    pub is_tls: bool,
    /// For `Proxy-Authorization`.
    pub login: Option<HeaderValue>,
}

/// A variable that is set: its proxy, or why it cannot be used.
type Setting = Option<Result<Upstream, String>>;

/// Which proxy serves which host.
#[derive(Default)]
pub struct Upstreams {
    http: Setting,
    https: Setting,
    exempt: Vec<String>,
}

impl Upstreams {
    /// Reads the variables. A name in lower case wins, as it does for curl.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let value = |name: &str| {
            let set = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
            set(&name.to_ascii_lowercase()).or_else(|| set(name))
        };
        // The value may hold a password, so a message names only the variable.
        let setting = |name: &str| {
            value(name).map(|url| {
                parse(url.trim()).ok_or_else(|| {
                    format!("{name} is not the address of an http:// or https:// proxy")
                })
            })
        };
        let exempt = value("NO_PROXY").unwrap_or_default().to_ascii_lowercase();
        let exempt = exempt.split([',', ' ']).filter(|entry| !entry.is_empty());
        Upstreams {
            http: setting("HTTP_PROXY").or_else(|| setting("ALL_PROXY")),
            https: setting("HTTPS_PROXY").or_else(|| setting("ALL_PROXY")),
            exempt: exempt.map(str::to_owned).collect(),
        }
    }

    /// The proxy for a request that is known to be plain HTTP, or for a tunnel.
    pub fn choose(&self, target: &Target, is_plain: bool) -> Result<Option<&Upstream>, String> {
        if is_this_machine(&target.host) || self.exempt.iter().any(|it| exempts(it, target)) {
            return Ok(None);
        }
        // Node tunnels plain HTTP too, so a tunnel may be meant for either.
        let setting = match is_plain || target.port == 80 {
            true => self.http.as_ref(),
            false => self.https.as_ref().or(self.http.as_ref()),
        };
        setting.map(|setting| setting.as_ref().map_err(String::clone)).transpose()
    }
}

fn parse(url: &str) -> Option<Upstream> {
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let (login, address) = rest.rsplit_once('@').map_or((None, rest), |(a, b)| (Some(a), b));
    let (host, port) = hf_policy::address_of(&format!("{scheme}://{address}"))?;
    let login = login.map(|login| {
        let mut pair: Vec<u8> = percent_decode_str(login).collect();
        pair.extend((!login.contains(':')).then_some(b':'));
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    });
    Some(Upstream {
        address: Target { host, port },
        is_tls: scheme.eq_ignore_ascii_case("https"),
        login: login.map(HeaderValue::try_from).transpose().ok()?,
    })
}

/// An entry of `NO_PROXY` is `*`, a network, or a domain or address with or without a port.
fn exempts(entry: &str, target: &Target) -> bool {
    let addresses = addresses_of(&target.host);
    if let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(Into::into))
    {
        return addresses.iter().any(|address| network.contains(address));
    }
    let with_port = entry.rsplit_once(':').and_then(|(a, b)| Some((a, b.parse::<u16>().ok()?)));
    let (name, port) = with_port.unwrap_or((entry, target.port));
    let domain = name.trim_start_matches(['*', '.']);
    let below = target.host.strip_suffix(domain);
    port == target.port
        && (name == "*" || below.is_some_and(|it| it.is_empty() || it.ends_with('.')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &[(&str, &str)], host: &str) -> Result<Option<Upstream>, String> {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        let target = Target { host: host.into(), port: 443 };
        Upstreams::from_variables(variable).choose(&target, false).map(Option::<&_>::cloned)
    }

    #[test]
    fn a_login_is_decoded_and_never_quoted() {
        let proxy = chosen(&[("HTTPS_PROXY", "me:p%40ss@proxy.test:3128/")], "a.test");
        let proxy = proxy.unwrap().unwrap();
        assert_eq!(proxy.address, Target { host: "proxy.test".into(), port: 3128 });
        assert_eq!(proxy.login.unwrap(), "Basic bWU6cEBzcw==");
        let error =
            chosen(&[("https_proxy", "socks5://me:hush@proxy.test")], "a.test").unwrap_err();
        assert!(error.contains("HTTPS_PROXY") && !error.contains("hush"), "{error}");
    }

    #[test]
    fn no_proxy_takes_domains_ports_and_networks() {
        let exempt = ("NO_PROXY", "A.test, .b.test,*.c.test,d.test:81,10.0.0.0/8,2001:db8::1");
        let is_direct = |host| chosen(&[("HTTPS_PROXY", "proxy.test:1"), exempt], host) == Ok(None);
        for host in ["a.test", "x.a.test", "x.b.test", "x.c.test", "10.1.2.3", "[2001:db8::1]"] {
            assert!(is_direct(host), "{host}");
        }
        for host in ["xa.test", "d.test", "11.0.0.1"] {
            assert!(!is_direct(host), "{host}");
        }
        assert!(is_direct("localhost"));
    }
}
