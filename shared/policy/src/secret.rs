//! `secrets`: variables for which a confined command gets a stand-in.

use crate::error::PolicyError;
use crate::policy::Policy;
use crate::rules::List;
use crate::rules::host::{HostPattern, Hosts};

/// A variable, and a host that may be sent its real value.
#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    /// The variable's name.
    pub name: String,
    /// `HOST[:PORT]`, as it was written.
    pub host: String,
    /// The hosts that it names. It is never [`HostPattern::Any`].
    pub pattern: HostPattern,
    /// The port, if it names one.
    pub port: Option<u16>,
}

impl Policy {
    /// Adds a secret and allows its host. Only a sandbox can keep it out, so this also confines.
    pub fn add_secret(&mut self, name: &str, host: &str) -> Result<(), PolicyError> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name {
            return Err(PolicyError("a secret's name must be that of a variable".into()));
        }
        // What stands there by mistake is likely to be the secret itself, so it is not quoted.
        let hosts = Hosts::parse(host).ok().filter(|hosts| hosts.pattern != HostPattern::Any);
        let Some(Hosts { pattern, port }) = hosts else {
            return Err(PolicyError(format!(
                "the secret {name} takes a host such as api.example.com, *.example.com or \
                 localhost:8080, with no scheme or path"
            )));
        };
        self.add(List::Allow, &format!("fetch:{host}"))?;
        self.confine = true;
        let secret = Secret { name: name.into(), host: host.into(), pattern, port };
        if !self.secrets.contains(&secret) {
            self.secrets.push(secret);
        }
        Ok(())
    }

    /// The secrets. A name with several hosts is there once for each.
    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }
}
