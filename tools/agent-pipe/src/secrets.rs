//! What is kept out of the trace.
//!
//! Any value in an MCP server's settings may be a secret, and is masked where a frame carries
//! those settings. Most are harmless words and paths, so only one whose name marks it as a secret
//! is also masked in every other frame.

use std::borrow::Cow;

use hf_base::json;
use serde_json::Value;

const MASK: &str = "[secret]";
const SECRET_NAMES: [&str; 7] =
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH", "CREDENTIAL", "COOKIE"];
const SETTINGS_MEMBERS: [&str; 2] = ["mcpServers", "mcp_servers"];
/// A shorter text turns up in other frames by chance.
const MIN_SECRET: usize = 6;

/// The texts to mask.
#[derive(Default)]
pub struct Secrets {
    in_settings: Vec<String>,
    everywhere: Vec<String>,
}

impl Secrets {
    /// Adds a variable or a header of an MCP server.
    pub fn add_setting(&mut self, name: &str, value: &str) {
        let name = name.to_uppercase();
        if SECRET_NAMES.iter().any(|word| name.contains(word)) {
            self.add(value.to_owned());
        }
        if !value.is_empty() {
            self.in_settings.push(value.to_owned());
        }
    }

    /// Adds a text that no frame may show.
    pub fn add(&mut self, secret: String) {
        if secret.len() >= MIN_SECRET {
            self.everywhere.push(secret);
        }
    }

    /// `line` as the trace may have it.
    pub fn mask<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        if self.in_settings.is_empty() && self.everywhere.is_empty() {
            return line.into();
        }
        let text = String::from_utf8_lossy(line);
        let is_shown = |secret: &String| {
            text.contains(secret) || text.contains(json::quote(secret).trim_matches('"'))
        };
        if !SETTINGS_MEMBERS.iter().any(|name| text.contains(name))
            && !self.everywhere.iter().any(is_shown)
        {
            return line.into();
        }
        let masked = match serde_json::from_str::<Value>(&text) {
            Ok(mut frame) => {
                self.mask_within(&mut frame, false);
                frame.to_string()
            }
            Err(_) => self.masked(&text, true),
        };
        masked.into_bytes().into()
    }

    fn mask_within(&self, value: &mut Value, is_settings: bool) {
        match value {
            Value::String(text) => *text = self.masked(text, is_settings),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.mask_within(item, is_settings))
            }
            Value::Object(members) => {
                for (key, member) in members {
                    let is_settings =
                        is_settings || SETTINGS_MEMBERS.iter().any(|name| key.starts_with(name));
                    self.mask_within(member, is_settings);
                }
            }
            _ => {}
        }
    }

    fn masked(&self, text: &str, is_settings: bool) -> String {
        let mut secrets: Vec<&String> = self.everywhere.iter().collect();
        if is_settings {
            secrets.extend(&self.in_settings);
        }
        // The longest first, or one that holds another would be left in part.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}
