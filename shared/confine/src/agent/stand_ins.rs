//! Replacing real keys by their stand-ins, in variables, arguments and settings.

use serde_json::Value;

use crate::secrets::is_secret_name;

/// A shorter key, such as the `ollama` that a local model takes, could be any word.
const DISTINCT: usize = 12;

/// Each text that must not go in, and what goes in for it.
#[derive(Default)]
pub struct StandIns {
    /// The longest first, or one that holds another would be left in part.
    keys: Vec<(String, String)>,
    /// The paths of settings files, as the user gave them, and those of their private copies.
    paths: Vec<(String, String)>,
}

impl StandIns {
    pub fn add_key(&mut self, spelled: &str, stand_in: String) {
        let at = self.keys.partition_point(|(other, _)| other.len() >= spelled.len());
        self.keys.insert(at, (spelled.to_owned(), stand_in));
    }

    pub fn add_path(&mut self, given: &str, private: String) {
        self.paths.push((given.to_owned(), private));
    }

    /// The stand-in for exactly this key.
    pub fn of(&self, key: &str) -> Option<&str> {
        self.keys.iter().find(|(real, _)| real == key.trim()).map(|(_, stand_in)| &**stand_in)
    }

    /// `text`, the value of something called `name`, with a stand-in for each key.
    pub fn conceal(&self, name: &str, text: &str) -> String {
        for (given, private) in &self.paths {
            match text.strip_suffix(given) {
                Some(flag) if flag.is_empty() || flag.ends_with('=') => {
                    return [flag, private].concat();
                }
                _ => {}
            }
        }
        let mut text = text.to_owned();
        for (real, stand_in) in &self.keys {
            let is_whole = |before: &str| ["", "Bearer ", "!"].contains(&before);
            if real.len() >= DISTINCT {
                text = text.replace(real, stand_in);
                // A command may have quotes, which are escaped where JSON holds it.
                text = text.replace(&in_json(real), stand_in);
            } else if let Some(before) = text.trim().strip_suffix(real).filter(|it| is_whole(it))
                && is_secret_name(name)
            {
                return [before, stand_in].concat();
            }
        }
        text
    }

    /// Does that to every text in `value`.
    pub fn conceal_all(&self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = self.tail(text).unwrap_or_else(|| self.conceal(name, text))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.conceal_all(name, item)),
            Value::Object(members) => {
                members.iter_mut().for_each(|(name, member)| self.conceal_all(name, member))
            }
            _ => {}
        }
    }

    /// An agent may remember a key that the user approved by its end alone.
    fn tail(&self, text: &str) -> Option<String> {
        let is_tail = |real: &str| text.len() >= 16 && real != text && real.ends_with(text);
        let (_, stand_in) = self.keys.iter().find(|(real, _)| is_tail(real))?;
        stand_in.get(stand_in.len().saturating_sub(text.len())..).map(str::to_owned)
    }
}

fn in_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
