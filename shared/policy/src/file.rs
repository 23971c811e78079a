//! Reading the TOML form of a policy, with what it includes.

use std::path::Path;

use hf_base::files;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::PolicyError;
use crate::policy::Policy;
use crate::request::PolicyDecision;
use crate::rules::{List, Origin, RuleSource};
use crate::{guards, presets, repository};

pub const LISTS: [(&str, List); 4] = [
    ("allow", List::Allow),
    ("ask", List::Ask),
    ("deny", List::Deny),
    ("hard-stop", List::HardStop),
];
pub const BUILTIN: [(&str, Origin); 3] =
    [("preset", Origin::Preset), ("git", Origin::Git), ("untracked", Origin::Untracked)];
const KEYS: &str =
    "default, allow, ask, deny, hard-stop, presets, include, confine, keep-env and secrets";
const SHAPE: &str = r#"a rule is a string, or { rule = "...", reason = "...", except = ["..."] }"#;

/// A byte offset in the file, and what is wrong there.
type Fault = (usize, String);
type Value<'a> = Spanned<DeValue<'a>>;

impl Policy {
    /// Reads and merges a policy file, where `-` is stdin. A file is merged only once, so files may
    /// include each other.
    pub fn read_file(&mut self, path: &Path) -> Result<(), PolicyError> {
        self.merge_file(path)?;
        guards::derive(self)
    }

    fn merge_file(&mut self, path: &Path) -> Result<(), PolicyError> {
        if !files::is_dash(path) {
            let real = path.canonicalize().or_else(|_| std::path::absolute(path));
            let real = real.unwrap_or_else(|_| path.to_owned());
            if self.files.contains(&real) {
                return Ok(());
            }
            self.files.push(real);
        }
        let text = files::read_text(path).map_err(|failure| PolicyError(failure.to_string()))?;
        self.merge_text(&path.display().to_string(), &text)
    }

    /// Merges a policy file's text. `name` is its path, which messages give and includes start at.
    pub fn add_file(&mut self, name: &str, text: &str) -> Result<(), PolicyError> {
        self.merge_text(name, text)?;
        guards::derive(self)
    }

    pub(crate) fn merge_text(&mut self, name: &str, text: &str) -> Result<(), PolicyError> {
        self.merge(name, text).map_err(|(offset, why)| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            PolicyError(format!("{name}: line {line}: {why}"))
        })
    }

    /// Checks a whole policy file, and merges only its `hard-stop` list and those that it includes.
    pub fn add_hard_stop_file(&mut self, name: &str, text: &str) -> Result<(), PolicyError> {
        let mut whole = Self::new(self.workspace().clone());
        whole.merge_text(name, text)?;
        self.rules.hard_stop.append(&mut whole.rules.hard_stop);
        self.files.append(&mut whole.files);
        Ok(())
    }

    /// Merges one of [`crate::PRESETS`].
    pub fn add_preset(&mut self, name: &str) -> Result<(), PolicyError> {
        presets::merge(self, name)?;
        guards::derive(self)
    }

    fn merge(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        let table = DeTable::parse(text)
            .map_err(|error| (error.span().unwrap_or_default().start, error.message().into()))?;
        let table = table.get_ref();
        // These come first, so that the file's own reason for a rule replaces theirs.
        for (preset, place) in table.get("presets").map_or(Ok(Vec::new()), strings)? {
            presets::merge(self, preset).map_err(|error| fault(place, error.0))?;
        }
        for (path, place) in table.get("include").map_or(Ok(Vec::new()), strings)? {
            let path = match (path.strip_prefix("~/"), self.workspace().home()) {
                (Some(rest), Some(home)) => Path::new(home).join(rest),
                // The `.` keeps a file named `-` from being taken for stdin.
                _ if path == "-" => Path::new(name).with_file_name(".").join(path),
                _ => Path::new(name).with_file_name(path),
            };
            self.merge_file(&path).map_err(|error| fault(place, error.0))?;
        }
        let mut is_old_printout = false;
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
                "secrets" => self.merge_secrets(value)?,
                name => {
                    let unknown = || fault(key, format!("unknown key `{name}`; there are {KEYS}"));
                    let (_, list) =
                        LISTS.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
                    let not_array = || fault(value, format!("{name} must be an array of rules"));
                    for entry in value.get_ref().as_array().ok_or_else(not_array)? {
                        is_old_printout |= self.merge_rule(*list, entry)?;
                    }
                }
            }
        }
        if is_old_printout {
            let confines = table.get("confine").and_then(|it| it.get_ref().as_bool());
            presets::complete_printout(self, confines == Some(true))
                .map_err(|error| (0, error.0))?;
        }
        Ok(())
    }

    fn merge_secrets(&mut self, value: &Value) -> Result<(), Fault> {
        let misfit = || fault(value, r#"secrets is a table such as { NAME = "HOST" }"#);
        for (name, hosts) in value.get_ref().as_table().ok_or_else(misfit)? {
            let hosts = match hosts.get_ref().as_str() {
                Some(host) => vec![(host, hosts)],
                None => strings(hosts).ok().filter(|it| !it.is_empty()).ok_or_else(misfit)?,
            };
            for (host, place) in hosts {
                self.add_secret(name.get_ref(), host).map_err(|error| fault(place, error.0))?;
            }
        }
        Ok(())
    }

    /// Returns whether it is the guard on `.git` as a release printed it, with no `builtin`.
    fn merge_rule(&mut self, list: List, entry: &Value) -> Result<bool, Fault> {
        let mut rule = entry.get_ref().as_str();
        let mut source = RuleSource::new("");
        for (key, value) in entry.get_ref().as_table().into_iter().flatten() {
            let text = || value.get_ref().as_str().ok_or_else(|| fault(value, SHAPE));
            match key.get_ref().as_ref() {
                "rule" => rule = Some(text()?),
                "reason" => source.reason = Some(text()?.into()),
                "except" => {
                    source.except = strings(value)?.into_iter().map(|(it, _)| it.into()).collect()
                }
                "builtin" => {
                    let kind = text()?;
                    let found = BUILTIN.iter().find(|(name, _)| *name == kind);
                    let why = r#"builtin must be "preset", "git" or "untracked""#;
                    source.origin = found.ok_or_else(|| fault(value, why))?.1;
                }
                other => return Err(fault(key, format!("unknown key `{other}`; {SHAPE}"))),
            }
        }
        source.text = rule.ok_or_else(|| fault(entry, SHAPE))?.into();
        let is_old_git_guard = list == List::Deny && presets::recognise_printed(&mut source);
        if source.origin == Origin::Untracked {
            source.tracked = repository::tracked_matches(&source.text, self.workspace());
        }
        self.rules.add(list, source).map_err(|error| fault(entry, error.0))?;
        Ok(is_old_git_guard)
    }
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
