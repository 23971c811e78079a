//! Which connections the proxy makes. Nothing here touches the network.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use hf_base::{Failure, Result};
use hf_policy::{HostPattern, HostRule, List, Policy};
use serde::{Deserialize, Serialize};

use crate::refusal::{Reason, Refusal};

/// The `HOST:PORT` of a web address, as it follows `fetch:`.
pub fn host_of_url(url: &str) -> Option<String> {
    hf_policy::address_of(url).map(|(host, port)| format!("{host}:{port}"))
}

/// What follows `fetch:`.
#[derive(Serialize, Deserialize, Clone, Debug)]
struct Hosts {
    /// `*`, `*.domain`, or one host.
    name: String,
    port: Option<u16>,
}

impl Hosts {
    fn of(rule: HostRule<'_>) -> Self {
        let name = match rule.pattern {
            HostPattern::Any => "*".to_owned(),
            HostPattern::Subdomains(suffix) => format!("*{suffix}"),
            HostPattern::Exact(host) => host.clone(),
        };
        Hosts { name, port: rule.port }
    }

    fn is_wildcard(&self) -> bool {
        self.name.starts_with('*')
    }

    fn matches(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|own| own == port) && name_matches(&self.name, host)
    }
}

impl Display for Hosts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

#[derive(Serialize, Deserialize, Clone, Debug)]
struct Denied {
    rule: String,
    hosts: Hosts,
    exceptions: Vec<Hosts>,
}

/// How far the rules trust a name, before it is resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// A rule spells it, so it may lead anywhere.
    Spelled,
    /// Only a wildcard matches it, so it must lead to a public address.
    Wildcard,
}

/// The `fetch:` rules of a plan.
#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct HostTable {
    allowed: Vec<Hosts>,
    /// The agent's own hosts, which a wildcard does not deny.
    needed: Vec<Hosts>,
    denied: Vec<Denied>,
}

impl HostTable {
    /// The rules of `policy` about hosts, with the agent's own hosts in `needed`.
    pub fn new(policy: &Policy, needed: &[String]) -> Result<Self> {
        let mut table = HostTable::default();
        for rule in policy.host_rules() {
            match rule.list {
                List::Allow => table.allowed.push(Hosts::of(rule)),
                List::Ask => {}
                List::Deny | List::HardStop => table.denied.push(Denied {
                    rule: rule.text.to_owned(),
                    hosts: Hosts::of(rule),
                    exceptions: rule.exceptions().map(Hosts::of).collect(),
                }),
            }
        }
        let mut agents = Policy::new(policy.workspace().clone());
        for host in needed {
            agents.add(List::Allow, &format!("fetch:{host}")).map_err(Failure::usage)?;
        }
        table.needed = agents.host_rules().map(Hosts::of).collect();
        Ok(table)
    }

    /// Judges a canonical `host` by its name alone, so that a refused name is never resolved.
    pub fn grant(&self, host: &str, port: u16) -> Result<Grant, Refusal> {
        let refuse = |reason| Refusal { host: host.to_owned(), port, reason };
        let is_needed = self.needed.iter().any(|hosts| hosts.matches(host, port));
        let mut denials = self.denials(host, port);
        if let Some(denied) = denials.find(|denied| !(is_needed && denied.hosts.is_wildcard())) {
            return Err(refuse(Reason::DeniedBy(denied.rule.clone())));
        }
        let matching = || self.allowing_rules().filter(|hosts| hosts.matches(host, port));
        let is_local = is_this_machine(host);
        if matching().any(|hosts| !hosts.is_wildcard() && (hosts.port.is_some() || !is_local)) {
            Ok(Grant::Spelled)
        } else if !is_local && matching().next().is_some() {
            Ok(Grant::Wildcard)
        } else {
            Err(refuse(Reason::NoRule))
        }
    }

    /// Judges one address that a granted `host` has led to.
    pub fn check_address(&self, host: &str, grant: Grant, to: SocketAddr) -> Result<(), Refusal> {
        let (address, port) = (to.ip().to_canonical(), to.port());
        let refuse = |reason| Err(Refusal { host: host.to_owned(), port, reason });
        let spelled = if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
        match self.denials(&spelled, port).find(|denied| !denied.hosts.is_wildcard()) {
            Some(denied) => refuse(Reason::DeniedBy(denied.rule.clone())),
            None if grant == Grant::Wildcard && !is_public(address) => {
                refuse(Reason::LeadsTo(address))
            }
            None => Ok(()),
        }
    }

    /// Whether a deny rule spells an address, to which an allowed name could lead.
    pub(crate) fn denies_addresses(&self) -> bool {
        self.denied.iter().any(|denied| !addresses_of(&denied.hosts.name).is_empty())
    }

    /// The open ports of the real loopback, each with the addresses that its rule means.
    pub fn loopback_ports(&self) -> Vec<Vec<SocketAddr>> {
        let mut ports: Vec<Vec<SocketAddr>> = Vec::new();
        for hosts in self.allowing_rules().filter(|hosts| is_this_machine(&hosts.name)) {
            let Some(port) = hosts.port else { continue };
            if self.grant(&hosts.name, port).is_ok() {
                let all = addresses_of(&hosts.name).into_iter().map(|it| SocketAddr::new(it, port));
                let new: Vec<_> =
                    all.filter(|it| !ports.iter().any(|old| old.contains(it))).collect();
                ports.push(new);
            }
        }
        ports.retain(|addresses| !addresses.is_empty());
        ports
    }

    /// The allow rules for the real loopback that name no port, and so open nothing.
    pub fn portless(&self) -> impl Iterator<Item = &str> {
        let portless = self.allowed.iter().filter(|hosts| hosts.port.is_none());
        portless.map(|hosts| &*hosts.name).filter(|name| is_this_machine(name))
    }

    /// What is opened, each as after `fetch:`.
    pub fn opened(&self) -> Vec<String> {
        let opens = |hosts: &&Hosts| hosts.port.is_some() || !is_this_machine(&hosts.name);
        self.allowing_rules().filter(opens).map(Hosts::to_string).collect()
    }

    /// The text of each deny rule.
    pub fn deny_rules(&self) -> Vec<&str> {
        self.denied.iter().map(|denied| &*denied.rule).collect()
    }

    fn allowing_rules(&self) -> impl Iterator<Item = &Hosts> {
        self.allowed.iter().chain(&self.needed)
    }

    fn denials(&self, host: &str, port: u16) -> impl Iterator<Item = &Denied> {
        self.denied.iter().filter(move |denied| {
            denied.hosts.matches(host, port)
                && !denied.exceptions.iter().any(|hosts| hosts.matches(host, port))
        })
    }
}

/// Whether `pattern`, which is `*`, `*.domain` or one host, stands for `host`.
pub fn name_matches(pattern: &str, host: &str) -> bool {
    match pattern.strip_prefix('*') {
        Some(suffix) => host.ends_with(suffix),
        None => {
            pattern == host
                || addresses_of(host).iter().any(|it| addresses_of(pattern).contains(it))
        }
    }
}

/// The addresses that `host` stands for with no look-up: none, if it is an ordinary name.
pub fn addresses_of(host: &str) -> Vec<IpAddr> {
    if host == "localhost" || (host.ends_with(".localhost") && !host.starts_with('*')) {
        return vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    }
    host.trim_matches(['[', ']']).parse().into_iter().collect()
}

pub fn is_this_machine(host: &str) -> bool {
    addresses_of(host).iter().any(|address| address.is_loopback() || address.is_unspecified())
}

/// False for this machine, its link, private networks and whatever is not one host.
fn is_public(address: IpAddr) -> bool {
    let v4_of = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into();
    match address {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18..=19, ..]
                // Azure's platform address, which serves a machine its own configuration.
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(v4_of(high, low))
            }
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use hf_policy::Workspace;

    use super::*;

    fn table(allow: &[&str], deny: &[&str], needed: &[&str]) -> HostTable {
        let mut policy = Policy::new(Workspace::new(".".as_ref()).unwrap());
        for (list, hosts) in [(List::Allow, allow), (List::Deny, deny)] {
            hosts.iter().for_each(|host| policy.add(list, &format!("fetch:{host}")).unwrap());
        }
        HostTable::new(&policy, &Vec::from_iter(needed.iter().map(|it| it.to_string()))).unwrap()
    }

    fn leads_to(table: &HostTable, grant: Grant, address: &str) -> bool {
        table.check_address("a.test", grant, SocketAddr::new(address.parse().unwrap(), 80)).is_ok()
    }

    #[test]
    fn a_wildcard_reaches_only_public_addresses() {
        let table = table(&["*"], &[], &[]);
        let inner = "0.0.0.0 127.8.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 \
                     224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 \
                     ::127.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1::";
        for address in inner.split_whitespace() {
            assert!(!leads_to(&table, Grant::Wildcard, address), "{address}");
            assert!(leads_to(&table, Grant::Spelled, address), "{address}");
        }
        for address in ["203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"] {
            assert!(leads_to(&table, Grant::Wildcard, address), "{address}");
        }
    }

    #[test]
    fn the_real_loopback_opens_only_by_name_and_port() {
        let table = table(&["*", "*:81", "localhost", "127.0.0.1", "localhost:8080"], &[], &[]);
        for host in ["localhost", "127.0.0.1", "[::1]", "app.localhost"] {
            assert_eq!(table.grant(host, 8080), Ok(Grant::Spelled), "{host}");
            assert!(table.grant(host, 81).is_err(), "{host}");
        }
        assert!(table.grant("0.0.0.0", 8080).is_err() && table.grant("127.0.0.2", 8080).is_err());
        assert_eq!(table.loopback_ports().concat().len(), 2);
    }

    #[test]
    fn a_deny_rule_holds_for_the_name_and_for_its_address() {
        let table = table(&["*.test", "b.test"], &["b.test", "203.0.113.7"], &[]);
        assert_eq!(table.grant("a.test", 443), Ok(Grant::Wildcard));
        assert!(
            table.grant("b.test", 443).unwrap_err().to_string().contains("fetch:b.test denies")
        );
        assert!(table.grant("atest", 443).is_err());
        assert!(!leads_to(&table, Grant::Spelled, "::ffff:203.0.113.7"));
    }

    #[test]
    fn only_a_rule_that_spells_it_closes_the_models_host() {
        assert!(table(&[], &["*"], &["model.test"]).grant("model.test", 443).is_ok());
        assert!(table(&[], &["model.test"], &["model.test"]).grant("model.test", 443).is_err());
    }
}
