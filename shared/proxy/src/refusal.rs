//! What the proxy did not do for a client, and why.

use std::fmt::{self, Display};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::hosts::is_this_machine;

/// A request that the proxy did not pass on. It prints with the remedy.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// A name or an address, in lower case.
    pub host: String,
    /// The port that was asked for.
    pub port: u16,
    pub(crate) reason: Reason,
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    NoRule,
    DeniedBy(String),
    LeadsTo(IpAddr),
    /// Only the caller's proxy can look the name up, so where it leads is not known.
    Unresolved,
    /// The host's certificate is not trusted, with the error.
    Certificate(String),
    /// The caller's proxy cannot be used, with the cause.
    Upstream(String),
    /// The real login could not be read, locked or saved, with the cause.
    Login(String),
}

impl Refusal {
    /// The allow rule that would open the host, if one would.
    pub fn remedy(&self) -> Option<String> {
        let Refusal { host, port, reason } = self;
        let needs_rule = matches!(reason, Reason::NoRule | Reason::LeadsTo(_) | Reason::Unresolved);
        needs_rule.then(|| match is_this_machine(host) {
            true => format!("fetch:{host}:{port}"),
            false => format!("fetch:{host}"),
        })
    }

    /// The deny rule that closes the host, if one does.
    pub fn denying_rule(&self) -> Option<&str> {
        match &self.reason {
            Reason::DeniedBy(rule) => Some(rule),
            _ => None,
        }
    }

    /// Whether the policy is the cause, and not a fault on the way.
    pub fn is_by_policy(&self) -> bool {
        !matches!(self.reason, Reason::Certificate(_) | Reason::Upstream(_) | Reason::Login(_))
    }
}

impl Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_by_policy() { "refused" } else { "failed a request to" };
        write!(out, "{verb} {}:{}", self.host, self.port)?;
        match &self.reason {
            Reason::NoRule => Ok(()),
            Reason::DeniedBy(rule) => write!(out, ", which the rule {rule} denies"),
            Reason::LeadsTo(address) => {
                write!(out, ", which leads to {address}, where no wildcard reaches")
            }
            Reason::Unresolved => {
                write!(out, ", which has no address here, so a wildcard might open a private one")
            }
            Reason::Certificate(error) => {
                write!(out, ": {error}; SSL_CERT_FILE or NODE_EXTRA_CA_CERTS can name your own CA")
            }
            Reason::Upstream(cause) | Reason::Login(cause) => write!(out, ": {cause}"),
        }?;
        self.remedy().map_or(Ok(()), |rule| write!(out, "; --allow '{rule}' would open it"))
    }
}

/// Why a client gets an answer of the proxy's own.
#[derive(Debug)]
pub(crate) enum Rejection {
    Malformed(&'static str),
    /// The client did not give the run's password.
    Stranger,
    Refused(Refusal),
    Unreachable(String),
}
