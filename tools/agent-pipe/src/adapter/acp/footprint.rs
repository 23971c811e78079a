//! What an agent needs from the machine, and so what its sandbox must leave open.

use hf_base::Result;
use hf_confine::host_of_url;
use serde_json::Value;

use super::settings::Place;
use crate::adapter::{HostSystem, Needs, Options, StateFolder};

type NeedsOf = fn(&Options, &dyn HostSystem) -> Result<Needs>;

/// The folders, hosts and keys of one agent.
#[derive(Debug)]
pub struct Footprint {
    /// For a bridge, the needs of the agent behind it, which stand for all the rest.
    pub bridged: Option<NeedsOf>,
    /// The folders that it writes.
    pub stores: &'static [Store],
    /// The user's own settings files, which may name the model's address and its key's variable.
    pub settings: &'static [Place],
    /// A file of logins by provider, for an agent that can use any of the usual providers.
    pub logins: Option<Place>,
    /// Its maker's hosts, which are opened where nothing names another.
    pub hosts: &'static [&'static str],
    /// The variables that may hold the model's address.
    pub address_variables: &'static [&'static str],
    /// The variables that may hold its key.
    pub key_variables: &'static [&'static str],
}

/// A folder that an agent writes. The lists are those of [`StateFolder`].
#[derive(Debug)]
pub struct Store {
    /// Where it is.
    pub place: Place,
    /// What the agent obeys or runs, and has no need to write.
    pub unchanged: &'static [&'static str],
    /// The folders that it must write, and later obeys or runs.
    pub discarded: &'static [&'static str],
    /// If there are any, all that is written elsewhere in the folder is gone afterwards.
    pub kept: &'static [&'static str],
}

impl Store {
    /// A folder of which only `kept` outlasts the run.
    pub const fn keeping(place: Place, kept: &'static [&'static str]) -> Store {
        Store { place, unchanged: &[], discarded: &["."], kept }
    }
}

/// A provider's name among the logins, the variable for its key, and its hosts.
const PROVIDERS: &[(&str, &str, &[&str])] = &[
    ("anthropic", "ANTHROPIC_API_KEY", &["api.anthropic.com"]),
    ("openai", "OPENAI_API_KEY", &["api.openai.com", "chatgpt.com"]),
    ("google", "GEMINI_API_KEY", &["generativelanguage.googleapis.com"]),
    ("google", "GOOGLE_GENERATIVE_AI_API_KEY", &["generativelanguage.googleapis.com"]),
    ("openrouter", "OPENROUTER_API_KEY", &["openrouter.ai"]),
    ("mistral", "MISTRAL_API_KEY", &["api.mistral.ai"]),
    ("groq", "GROQ_API_KEY", &["api.groq.com"]),
    ("xai", "XAI_API_KEY", &["api.x.ai"]),
    ("deepseek", "DEEPSEEK_API_KEY", &["api.deepseek.com"]),
    ("opencode", "OPENCODE_API_KEY", &["opencode.ai"]),
];

impl Footprint {
    /// Nothing is opened: the policy must name it all.
    pub const NONE: Footprint = Footprint {
        bridged: None,
        stores: &[],
        settings: &[],
        logins: None,
        hosts: &[],
        address_variables: &[],
        key_variables: &[],
    };

    /// The footprint on this machine.
    pub fn needs(&self, options: &Options, host: &dyn HostSystem) -> Result<Needs> {
        if let Some(needs) = self.bridged {
            return needs(options, host);
        }
        let cwd = &options.cwd;
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let mut needs = Needs { keep_env: owned(self.key_variables), ..Needs::default() };
        for &Store { place, unchanged, discarded, kept } in self.stores {
            let folders = place.paths(cwd, host).into_iter();
            needs.state.extend(folders.map(|folder| StateFolder {
                folder,
                unchanged,
                discarded,
                kept,
            }));
        }
        let addresses = self.address_variables.iter().filter_map(|name| host.variable(name));
        needs.hosts.extend(addresses.filter_map(|address| host_of_url(&address)));
        for place in self.settings {
            place.read(cwd, host)?.iter().for_each(|(_, settings)| add_named(settings, &mut needs));
        }
        if needs.hosts.is_empty() {
            needs.hosts = owned(self.hosts);
        }
        if let Some(logins) = self.logins {
            let logins = logins.read(cwd, host)?;
            for &(name, variable, hosts) in PROVIDERS {
                if host.variable(variable).is_some()
                    || logins.iter().any(|(_, all)| all[name].is_object())
                {
                    needs.keep_env.push(variable.into());
                    needs.hosts.extend(owned(hosts));
                }
            }
        }
        Ok(needs)
    }
}

/// Adds the models' addresses and the keys' variables that settings name, at any depth.
fn add_named(settings: &Value, needs: &mut Needs) {
    settings.as_array().into_iter().flatten().for_each(|item| add_named(item, needs));
    for (key, value) in settings.as_object().into_iter().flatten() {
        match (key.as_str(), value.as_str()) {
            ("baseURL" | "baseUrl" | "base_url" | "api_base", Some(address)) => {
                needs.hosts.extend(host_of_url(address));
            }
            ("envKey" | "env_key" | "api_key_env" | "api_key_env_var", Some(name)) => {
                needs.keep_env.push(name.into());
            }
            ("apiKey", Some(key)) => {
                let name =
                    ["{env:", "${", "$"].iter().find_map(|opening| key.strip_prefix(opening));
                needs.keep_env.extend(name.map(|name| name.trim_end_matches('}').to_owned()));
            }
            _ => add_named(value, needs),
        }
    }
}
