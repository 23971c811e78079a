//! A policy as data, for another process of the same build. It is no stored format.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::PolicyError;
use crate::policy::{ALL_LISTS, Policy};
use crate::request::PolicyDecision;
use crate::rules::{AssumedSandbox, List, Protected, RuleSource};
use crate::workspace::Workspace;

#[derive(Serialize, Deserialize)]
struct PolicyData {
    workspace: Workspace,
    rules: Vec<(List, RuleSource)>,
    /// Whether `default` is `ask`, if it is set.
    asks_by_default: Option<bool>,
    protected: Vec<Protected>,
    sandbox: Option<AssumedSandbox>,
    is_hosted: bool,
    files: Vec<PathBuf>,
    confine: bool,
    keep_env: Vec<String>,
    secrets: Vec<(String, String)>,
}

impl PolicyData {
    fn into_policy(self) -> Result<Policy, PolicyError> {
        let mut policy = Policy::new(self.workspace);
        self.rules.into_iter().try_for_each(|(list, rule)| policy.rules.add(list, rule))?;
        self.secrets.iter().try_for_each(|(name, host)| policy.add_secret(name, host))?;
        let default = |asks| if asks { PolicyDecision::Ask } else { PolicyDecision::Deny };
        policy.rules.default = self.asks_by_default.map(default);
        policy.rules.protected = self.protected;
        policy.rules.sandbox = self.sandbox;
        policy.rules.is_hosted = self.is_hosted;
        Ok(Policy { files: self.files, confine: self.confine, keep_env: self.keep_env, ..policy })
    }
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rules = &self.rules;
        PolicyData {
            workspace: rules.workspace.clone(),
            rules: rules.of(ALL_LISTS).map(|(list, rule)| (list, rule.source())).collect(),
            asks_by_default: rules.default.map(|default| default == PolicyDecision::Ask),
            protected: rules.protected.clone(),
            sandbox: rules.sandbox.clone(),
            is_hosted: rules.is_hosted,
            files: self.files.clone(),
            confine: self.confine,
            keep_env: self.keep_env.clone(),
            secrets: self.secrets.iter().map(|it| (it.name.clone(), it.host.clone())).collect(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        PolicyData::deserialize(deserializer)?.into_policy().map_err(serde::de::Error::custom)
    }
}
