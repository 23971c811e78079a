//! The MCP servers in the user's settings, which often have keys of their own.

use std::path::Path;

use serde_json::Value;

use crate::logins::{headers, variables};
use crate::setup::escaped;
use crate::{Credential, Layer, Login, Route, Setup};

/// What the agents call their table or list of servers.
const TABLES: [&str; 3] = ["mcpServers", "mcp_servers", "mcp"];
/// What they call a server's address.
pub const ADDRESSES: [&str; 2] = ["url", "httpUrl"];
/// What they call the variables that a server's process gets.
pub const VARIABLES: [&str; 2] = ["env", "environment"];

impl Layer {
    /// A JSON Pointer to each server that a run in `directory` has.
    pub fn servers(&self, directory: &Path) -> Vec<String> {
        let mut parents = vec![String::new()];
        if let Some(table) = self.file.and_then(|file| file.by_workspace) {
            let member = |path: &Path| format!("{table}/{}", escaped(&path.to_string_lossy()));
            parents.extend(directory.ancestors().map(member));
        }
        let tables = parents.iter().flat_map(|it| TABLES.map(|name| format!("{it}/{name}")));
        let members = |table: String| match self.settings.pointer(&table) {
            Some(Value::Object(all)) => {
                all.keys().map(|name| format!("{table}/{}", escaped(name))).collect()
            }
            Some(Value::Array(all)) => (0..all.len()).map(|at| format!("{table}/{at}")).collect(),
            _ => Vec::new(),
        };
        tables.flat_map(members).collect()
    }
}

impl Setup {
    fn servers(&self) -> impl Iterator<Item = &Value> {
        self.layers.iter().flat_map(|layer| {
            let pointers = layer.servers(&self.directory).into_iter();
            pointers.filter_map(|pointer| layer.settings.pointer(&pointer))
        })
    }

    /// The keys that servers over HTTP are sent. Only the policy opens their hosts.
    pub fn server_logins(&self) -> Vec<Login> {
        let mut logins = Vec::new();
        for server in self.servers() {
            let url = ADDRESSES.iter().find_map(|name| server[name].as_str());
            let routes = Vec::from_iter(url.map(|url| Route::new(url, &[])));
            for table in ["headers", "http_headers"] {
                logins.extend(headers(self, &server[table], &routes));
            }
            let named = server["env_http_headers"].as_object().into_iter().flatten();
            let named = named.map(|(_, name)| name);
            let names = named.chain([&server["bearer_token_env_var"], &server["api_key_env"]]);
            logins.extend(variables(&Vec::from_iter(names.filter_map(Value::as_str)), &routes));
        }
        // No run should wait for the key of a server that it may never reach.
        logins.retain(|login| !matches!(login.credential, Credential::Command(_)));
        logins
    }

    /// Each value that the settings spell for a server's variable of this name.
    pub fn server_values(&self, name: &str) -> Vec<String> {
        let tables = self.servers().flat_map(|server| VARIABLES.map(|table| &server[table]));
        let values = tables.filter_map(|table| table[name].as_str());
        values.filter(|value| !is_reference(value)).map(String::from).collect()
    }
}

/// Whether `text` ends in the name of a variable, for the agent to put its value there.
pub fn is_reference(text: &str) -> bool {
    let last = text.rsplit([' ', '=']).next().unwrap_or(text);
    let name = ["${env:", "{env:", "${", "$"].iter().find_map(|start| last.strip_prefix(start));
    let is_of_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    name.is_some_and(|name| name.trim_end_matches('}').chars().all(is_of_name))
}
