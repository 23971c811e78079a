//! Printing a policy as TOML that means the same.

use hf_base::text::one_line;
use toml_edit::{Array, DocumentMut, InlineTable, Value, value};

use crate::file::{BUILTIN, LISTS};
use crate::policy::Policy;
use crate::request::PolicyDecision;
use crate::rules::{List, Rule, RuleSource};

impl Policy {
    /// The merged rules. Those that were derived from the workspace are comments, since reading the
    /// file derives them again.
    pub fn to_toml(&self) -> String {
        self.to_commented_toml(&[], |_, _| None)
    }

    /// As [`Self::to_toml`], with these `presets` by name, and each rule's `comment` beside it.
    pub fn to_commented_toml(
        &self,
        presets: &[String],
        comment: impl Fn(List, &str) -> Option<String>,
    ) -> String {
        let mut file = DocumentMut::new();
        if !presets.is_empty() {
            file["presets"] = value(Array::from_iter(presets));
        }
        if let Some(default) = self.rules.default {
            file["default"] = value(if default == PolicyDecision::Ask { "ask" } else { "deny" });
        }
        if self.confine {
            file["confine"] = value(true);
        }
        if !self.keep_env.is_empty() {
            file["keep-env"] = value(Array::from_iter(&self.keep_env));
        }
        if !self.secrets.is_empty() {
            file["secrets"] = value(self.secrets_table());
        }
        for (name, list) in LISTS {
            file[name] = value(rule_lines(self.rules.list(list), |text| comment(list, text)));
        }
        file.to_string()
    }

    fn secrets_table(&self) -> InlineTable {
        let mut table = InlineTable::new();
        for secret in &self.secrets {
            let hosts = self.secrets.iter().filter(|it| it.name == secret.name).map(|it| &it.host);
            let hosts = Array::from_iter(hosts);
            table.insert(
                &secret.name,
                if hosts.len() == 1 { (&secret.host).into() } else { hosts.into() },
            );
        }
        table
    }
}

/// An array with one rule on each line. A comment may hold a model's words, so it is kept to its line.
fn rule_lines(rules: &[Rule], comment: impl Fn(&str) -> Option<String>) -> Array {
    let mut array = Array::new();
    // What stands between the last comma and the next rule.
    let mut gap = String::new();
    for rule in rules {
        let entry = entry(rule.source());
        if rule.is_derived {
            gap += &format!("\n  # here also: {}", one_line(&entry.to_string()));
            continue;
        }
        array.push_formatted(entry.decorated(gap + "\n  ", ""));
        gap = comment(&rule.text).map(|it| format!("  # {}", one_line(&it))).unwrap_or_default();
    }
    if !rules.is_empty() {
        array.set_trailing_comma(true);
        array.set_trailing(gap + "\n");
    }
    array
}

fn entry(rule: RuleSource) -> Value {
    let mut table = InlineTable::new();
    table.insert("rule", (&rule.text).into());
    table.extend(rule.reason.map(|reason| ("reason", reason)));
    table.extend((!rule.except.is_empty()).then(|| ("except", Array::from_iter(&rule.except))));
    let builtin = BUILTIN.iter().filter(|(_, origin)| *origin == rule.origin);
    table.extend(builtin.map(|(name, _)| ("builtin", *name)));
    if table.len() == 1 { rule.text.into() } else { table.into() }
}
