//! The TOML form of a policy: reading it, with what it includes, and printing it.

use std::fmt::Write;
use std::path::Path;

use hf_base::files;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::PolicyError;
use crate::policy::Policy;
use crate::request::PolicyDecision;
use crate::rules::{List, Rule};
use crate::{pattern, presets};

const LISTS: [(&str, List); 4] = [
    ("allow", List::Allow),
    ("ask", List::Ask),
    ("deny", List::Deny),
    ("hard-stop", List::HardStop),
];
const KEYS: &str = "default, allow, ask, deny, hard-stop, presets, include, confine and keep-env";
const SHAPE: &str = r#"a rule is a string, or { rule = "...", reason = "...", except = ["..."] }"#;

/// A byte offset in the file, and what is wrong there.
type Fault = (usize, String);
type Value<'a> = Spanned<DeValue<'a>>;

impl Policy {
    /// Reads and merges a policy file, where `-` is stdin. A file is merged only once, so files may
    /// include each other.
    pub fn read_file(&mut self, path: &Path) -> Result<(), PolicyError> {
        if !files::is_dash(path) {
            let real = path.canonicalize().or_else(|_| std::path::absolute(path));
            let real = real.unwrap_or_else(|_| path.to_owned());
            if self.files.contains(&real) {
                return Ok(());
            }
            self.files.push(real);
        }
        let text = files::read_text(path).map_err(|failure| PolicyError(failure.to_string()))?;
        self.add_file(&path.display().to_string(), &text)
    }

    /// Merges a policy file's text. `name` is its path, which messages give and includes start at.
    pub fn add_file(&mut self, name: &str, text: &str) -> Result<(), PolicyError> {
        self.merge(name, text).map_err(|(offset, why)| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            PolicyError(format!("{name}: line {line}: {why}"))
        })
    }

    /// Checks a whole policy file, and merges only its `hard-stop` list and those that it includes.
    pub fn add_hard_stop_file(&mut self, name: &str, text: &str) -> Result<(), PolicyError> {
        let mut whole = Self::new(self.workspace().clone());
        whole.add_file(name, text)?;
        self.rules.hard_stop.append(&mut whole.rules.hard_stop);
        self.files.append(&mut whole.files);
        Ok(())
    }

    /// Merges one of [`crate::PRESETS`].
    pub fn add_preset(&mut self, name: &str) -> Result<(), PolicyError> {
        let text = presets::text(name).ok_or_else(|| {
            PolicyError(format!("no preset `{name}`; there are read-only, edit and work"))
        })?;
        self.add_file(name, text)?;
        if name == "edit" { presets::guard_programs(&mut self.rules) } else { Ok(()) }
    }

    fn merge(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        let table = DeTable::parse(text)
            .map_err(|error| (error.span().unwrap_or_default().start, error.message().into()))?;
        let table = table.get_ref();
        // These come first, so that the file's own reason for a rule replaces theirs.
        for (preset, place) in table.get("presets").map_or(Ok(Vec::new()), strings)? {
            self.add_preset(preset).map_err(|error| fault(place, error.0))?;
        }
        for (path, place) in table.get("include").map_or(Ok(Vec::new()), strings)? {
            let path = match (path.strip_prefix("~/"), self.workspace().home()) {
                (Some(rest), Some(home)) => Path::new(home).join(rest),
                // The `.` keeps a file named `-` from being taken for stdin.
                _ if path == "-" => Path::new(name).with_file_name(".").join(path),
                _ => Path::new(name).with_file_name(path),
            };
            self.read_file(&path).map_err(|error| fault(place, error.0))?;
        }
        for (key, value) in table {
            match key.get_ref().as_ref() {
                "presets" | "include" => {}
                "default" => {
                    let default = match value.get_ref().as_str() {
                        Some("deny") => PolicyDecision::Deny,
                        Some("ask") => PolicyDecision::Ask,
                        _ => return Err(fault(value, r#"default must be "deny" or "ask""#)),
                    };
                    self.rules.default = self.rules.default.max(Some(default));
                }
                "confine" => {
                    let confine = value.get_ref().as_bool();
                    self.confine |=
                        confine.ok_or_else(|| fault(value, "confine must be true or false"))?;
                }
                "keep-env" => {
                    for (variable, place) in strings(value)? {
                        if variable.is_empty() || variable.contains(['=', '\0']) {
                            return Err(fault(place, "keep-env takes the names of variables"));
                        }
                        self.keep_variable(variable);
                    }
                }
                name => {
                    let unknown = || fault(key, format!("unknown key `{name}`; there are {KEYS}"));
                    let (_, list) =
                        LISTS.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
                    let not_array = || fault(value, format!("{name} must be an array of rules"));
                    for entry in value.get_ref().as_array().ok_or_else(not_array)? {
                        self.merge_rule(*list, entry)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn merge_rule(&mut self, list: List, entry: &Value) -> Result<(), Fault> {
        let (mut rule, mut reason, mut except) = (entry.get_ref().as_str(), None, Vec::new());
        for (key, value) in entry.get_ref().as_table().into_iter().flatten() {
            let text = || value.get_ref().as_str().ok_or_else(|| fault(value, SHAPE));
            match key.get_ref().as_ref() {
                "rule" => rule = Some(text()?),
                "reason" => reason = Some(text()?),
                "except" => except = strings(value)?.into_iter().map(|(text, _)| text).collect(),
                other => return Err(fault(key, format!("unknown key `{other}`; {SHAPE}"))),
            }
        }
        let rule = rule.ok_or_else(|| fault(entry, SHAPE))?;
        self.rules.add(list, rule, reason, &except).map_err(|error| fault(entry, error.0))
    }

    /// The merged rules, as a policy file that means the same in the same workspace.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        match self.rules.default {
            Some(PolicyDecision::Ask) => text.push_str("default = \"ask\"\n"),
            Some(_) => text.push_str("default = \"deny\"\n"),
            None => {}
        }
        if self.confine {
            text.push_str("confine = true\n");
        }
        if !self.keep_env.is_empty() {
            let _ = writeln!(text, "keep-env = {}", array(&self.keep_env));
        }
        for (name, list) in LISTS {
            let rules = self.rules.list(list);
            let _ = write!(text, "{name} = [{}", if rules.is_empty() { "" } else { "\n" });
            for rule in rules {
                let _ = writeln!(text, "  {},", entry(rule));
            }
            text.push_str("]\n");
        }
        text
    }

    /// As [`Self::to_toml`], with a deny rule for each protected file. It is for handing the policy
    /// to another process, which could not otherwise know of those files.
    pub fn to_toml_with_protected(&self) -> Result<String, PolicyError> {
        let mut whole = self.clone();
        for file in &self.rules.protected {
            let rule = format!("write:{}", pattern::escape_path(&file.path));
            let reason = format!("It is {}, which is never writable.", file.what);
            whole.rules.add(List::Deny, &rule, Some(&reason), &[])?;
        }
        Ok(whole.to_toml())
    }
}

fn entry(rule: &Rule) -> String {
    let mut members = String::new();
    if let Some(reason) = &rule.reason {
        let _ = write!(members, ", reason = {}", quoted(reason));
    }
    if !rule.exceptions.is_empty() {
        let _ = write!(members, ", except = {}", array(rule.exceptions.iter().map(|e| &e.text)));
    }
    if members.is_empty() {
        quoted(&rule.text)
    } else {
        format!("{{ rule = {}{members} }}", quoted(&rule.text))
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn array<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", texts.into_iter().map(|text| quoted(text)).collect::<Vec<_>>().join(", "))
}

/// The strings of an array, each with its place in the file.
fn strings<'a>(value: &'a Value) -> Result<Vec<(&'a str, &'a Value<'a>)>, Fault> {
    let misfit = |place| fault(place, "it must be an array of strings");
    let items = value.get_ref().as_array().ok_or_else(|| misfit(value))?;
    items
        .iter()
        .map(|item| Ok((item.get_ref().as_str().ok_or_else(|| misfit(item))?, item)))
        .collect()
}

fn fault<T>(place: &Spanned<T>, why: impl Into<String>) -> Fault {
    (place.span().start, why.into())
}
