//! The flags that say how to confine, which are the same in every tool that takes them.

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
#[derive(clap::Args, Clone, Debug, Default)]
pub struct ConfineFlags {
    /// Accept the sandbox that this system can give, and list what is lost
    #[arg(long)]
    pub partial: bool,

    /// What builds the sandbox [default: native on Linux, srt on macOS]
    #[arg(long, value_name = "native|srt", hide_possible_values = true)]
    pub engine: Option<EngineFlag>,

    /// Only the hosts of fetch: rules, or this machine's network [default: proxy]
    #[arg(long, value_name = "proxy|host", hide_possible_values = true)]
    pub network: Option<Network>,

    /// Keep a variable whose name holds KEY, TOKEN, SECRET or PASSWORD
    #[arg(long, value_name = "NAME")]
    pub keep_env: Vec<String>,
}

impl ConfineFlags {
    /// Whether any of them was typed.
    pub fn is_given(&self) -> bool {
        !self.to_arguments().is_empty()
    }

    /// The same flags, to pass on to another tool.
    pub fn to_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::from_iter(self.partial.then(|| "--partial".to_owned()));
        arguments.extend(self.engine.map(|engine| match engine {
            EngineFlag::Native => "--engine=native".to_owned(),
            EngineFlag::Srt => "--engine=srt".to_owned(),
        }));
        arguments.extend(self.network.map(|network| match network {
            Network::Proxy => "--network=proxy".to_owned(),
            Network::Host => "--network=host".to_owned(),
        }));
        arguments.extend(self.keep_env.iter().map(|name| format!("--keep-env={name}")));
        arguments
    }
}
