//! The TOML form of a policy, and the presets.

use std::fmt::Write;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::policy::{Error, List, Policy};
use crate::request::Decision;

/// Each preset's name, and the policy files that make it up.
pub const PRESETS: [(&str, &[&str]); 2] =
    [("read-only", &[READ_ONLY]), ("edit", &[READ_ONLY, EDIT])];
const READ_ONLY: &str = include_str!("../presets/read-only.toml");
const EDIT: &str = include_str!("../presets/edit.toml");

const LISTS: [(&str, List); 4] = [
    ("allow", List::Allow),
    ("ask", List::Ask),
    ("deny", List::Deny),
    ("hard-stop", List::HardStop),
];

/// A byte offset in the file, and what is wrong there.
type Fault = (usize, String);

impl Policy {
    /// Merges a policy file's text. `name` is for messages, which give the line.
    pub fn add_file(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.merge(text).map_err(|(offset, why)| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            Error(format!("{name}: line {line}: {why}"))
        })
    }

    /// Checks a whole policy file, and merges only its `hard-stop` list.
    pub fn add_hard_stop_file(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let kept = (self.default, self.allow.len(), self.ask.len(), self.deny.len());
        let merged = self.add_file(name, text);
        self.default = kept.0;
        self.allow.truncate(kept.1);
        self.ask.truncate(kept.2);
        self.deny.truncate(kept.3);
        merged
    }

    pub fn add_preset(&mut self, name: &str) -> Result<(), Error> {
        let preset = PRESETS.iter().find(|(known, _)| *known == name);
        let (_, files) = preset
            .ok_or_else(|| Error(format!("no preset `{name}`; there are read-only and edit")))?;
        files.iter().try_for_each(|text| self.add_file(name, text))
    }

    fn merge(&mut self, text: &str) -> Result<(), Fault> {
        let table = DeTable::parse(text)
            .map_err(|error| (error.span().unwrap_or_default().start, error.message().into()))?;
        for (key, value) in table.get_ref() {
            let name: &str = key.get_ref();
            if name == "default" {
                let default = match value.get_ref().as_str() {
                    Some("deny") => Decision::Deny,
                    Some("ask") => Decision::Ask,
                    _ => return Err(fault(value, r#"default must be "deny" or "ask""#)),
                };
                self.default = self.default.max(Some(default));
                continue;
            }
            let unknown = || {
                fault(
                    key,
                    format!(
                        "unknown key `{name}`; there are default, allow, ask, deny and hard-stop"
                    ),
                )
            };
            let (_, list) = LISTS.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
            let entries = value
                .get_ref()
                .as_array()
                .ok_or_else(|| fault(value, format!("{name} must be an array of rules")))?;
            for entry in entries {
                let (rule, reason) = rule_and_reason(entry)?;
                self.add_with_reason(*list, rule, reason.map(String::from))
                    .map_err(|error| fault(entry, error.0))?;
            }
        }
        Ok(())
    }

    /// The merged rules, as a policy file that means the same.
    pub fn to_toml(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let mut text = format!(
            "default = \"{}\"\n",
            if self.default == Some(Decision::Ask) { "ask" } else { "deny" }
        );
        for ((name, _), rules) in
            LISTS.iter().zip([&self.allow, &self.ask, &self.deny, &self.hard_stop])
        {
            let _ = write!(text, "{name} = [{}", if rules.is_empty() { "" } else { "\n" });
            for rule in rules {
                let _ = match &rule.reason {
                    Some(reason) => writeln!(
                        text,
                        "  {{ rule = {}, reason = {} }},",
                        quoted(&rule.text),
                        quoted(reason)
                    ),
                    None => writeln!(text, "  {},", quoted(&rule.text)),
                };
            }
            text.push_str("]\n");
        }
        text
    }
}

fn rule_and_reason<'a>(entry: &'a Spanned<DeValue>) -> Result<(&'a str, Option<&'a str>), Fault> {
    const SHAPE: &str = r#"a rule is a string, or { rule = "...", reason = "..." }"#;
    if let Some(rule) = entry.get_ref().as_str() {
        return Ok((rule, None));
    }
    let (mut rule, mut reason) = (None, None);
    for (key, value) in entry.get_ref().as_table().ok_or_else(|| fault(entry, SHAPE))? {
        let slot = match key.get_ref().as_ref() {
            "rule" => &mut rule,
            "reason" => &mut reason,
            other => return Err(fault(key, format!("unknown key `{other}`; {SHAPE}"))),
        };
        *slot = Some(value.get_ref().as_str().ok_or_else(|| fault(value, SHAPE))?);
    }
    Ok((rule.ok_or_else(|| fault(entry, SHAPE))?, reason))
}

fn fault<T>(place: &Spanned<T>, why: impl Into<String>) -> Fault {
    (place.span().start, why.into())
}
