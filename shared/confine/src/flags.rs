//! The flags that say how to confine, which are the same in every tool that takes them.

use hf_base::{Failure, Result};
use hf_policy::Policy;
use serde::{Deserialize, Serialize};

/// The value of `--engine`.
#[derive(clap::ValueEnum, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum EngineFlag {
    /// Landlock and seccomp, with namespaces where the system has them
    Native,
    /// The program `srt`, of sandbox-runtime
    Srt,
}

/// Which network a confined command has.
#[derive(clap::ValueEnum, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// A loopback of its own, and a proxy for the fetch: rules
    Proxy,
    /// This machine's, with no limit
    Host,
}

// No doc comment: clap would take it for the description of the tool that flattens this in.
#[derive(clap::Args, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct ConfineFlags {
    /// Work in this private copy, which only work-copy delivers
    #[arg(long, value_name = "NAME", conflicts_with = "in_place")]
    pub copy: Option<String>,

    /// Let a confined agent work in the workspace, not in a copy
    #[arg(long)]
    pub in_place: bool,

    /// Accept the sandbox that this system can give, and list what is lost
    #[arg(long)]
    pub partial: bool,

    /// What builds the sandbox [default: native on Linux, srt on macOS]
    #[arg(long, value_name = "native|srt", hide_possible_values = true)]
    pub engine: Option<EngineFlag>,

    /// Only the hosts of fetch: rules, or this machine's network [default: proxy]
    #[arg(long, value_name = "proxy|host", hide_possible_values = true)]
    pub network: Option<Network>,

    /// Let the inside call this held process of rpc-pipe
    #[arg(long, value_name = "NAME")]
    pub held: Vec<String>,

    /// Pass a variable in, though it could be a secret
    #[arg(long, value_name = "NAME")]
    pub keep_env: Vec<String>,

    /// Put a stand-in in variable NAME, and send its real value to HOST alone
    #[arg(long, value_name = "NAME=HOST")]
    pub secret: Vec<String>,
}

impl ConfineFlags {
    /// Whether any of them was typed.
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }

    /// `policy`, with each `--secret`.
    pub fn with_secrets(&self, mut policy: Policy) -> Result<Policy> {
        for secret in &self.secret {
            // What stands there by mistake may be the secret itself, so it is not quoted.
            let (name, host) = secret.split_once('=').ok_or_else(|| {
                Failure::usage("--secret takes a variable's name and a host, as NAME=HOST")
            })?;
            policy.add_secret(name, host).map_err(Failure::usage)?;
        }
        Ok(policy)
    }

    /// Adds the flags of the gate that started this tool, which win.
    pub fn merge(&mut self, gates: Self) {
        let ConfineFlags { copy, in_place, partial, engine, network, held, keep_env, secret } =
            gates;
        self.copy = copy.or(self.copy.take());
        self.in_place |= in_place;
        self.partial |= partial;
        self.engine = engine.or(self.engine);
        self.network = network.or(self.network);
        self.held.extend(held);
        self.keep_env.extend(keep_env);
        self.secret.extend(secret);
    }
}
