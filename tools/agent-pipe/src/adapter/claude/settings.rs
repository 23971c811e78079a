//! The one value of `--settings` that Claude Code gets.
//!
//! A second `--settings` replaces the first, and distrusting a folder drops its restrictions along
//! with its hooks. So the user's own values, whatever the project forbids and our ask rule are
//! merged here, and adding a gate takes no restriction away.

use std::path::Path;

use hf_base::{Failure, Result};
use serde_json::{Value, json};

use crate::adapter::reading::{Lenient, project_folders};
use crate::adapter::{HostSystem, Options};

/// The tools whose rules hold a path.
const FILE_TOOLS: [&str; 7] =
    ["Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep"];

/// Settings being merged.
#[derive(Default)]
pub struct Settings {
    merged: Value,
    /// Some came from a file, so they may be long or hold a secret.
    is_from_file: bool,
    /// What the user should know was left out.
    pub warnings: Vec<String>,
}

impl Settings {
    /// Adds a value of the user's own `--settings`: JSON, or the name of a file.
    pub fn add_given(&mut self, given: &str, cwd: &str, host: &dyn HostSystem) -> Result<()> {
        let path = Path::new(cwd).join(given);
        let is_inline = given.trim_start().starts_with('{');
        let missing = || Failure::usage(format_args!("claude's --settings {given} does not exist"));
        let text =
            if is_inline { given.to_owned() } else { host.read(&path)?.ok_or_else(missing)? };
        let mut settings = object(&text).map_err(|failure| failure.at("claude's --settings"))?;
        let root = if is_inline { Path::new(cwd) } else { path.parent().unwrap_or(&path) };
        anchor(&mut settings, root);
        self.is_from_file |= !is_inline;
        merge(&mut self.merged, settings);
        Ok(())
    }

    /// Adds what the settings of a folder that is not trusted forbid, and nothing else of them.
    pub fn add_project_restrictions(
        &mut self,
        options: &Options,
        host: &dyn HostSystem,
    ) -> Result<()> {
        let cwd = &options.cwd;
        let top = project_folders(cwd, host).into_iter().next().filter(|top| top != cwd);
        let files = [(cwd, "settings.json"), (cwd, "settings.local.json")];
        for (root, name) in files.into_iter().chain(top.iter().map(|top| (top, files[1].1))) {
            let path = Path::new(root).join(".claude").join(name);
            let Some(text) = host.read(&path)? else { continue };
            let mut settings = match object(&text) {
                Ok(settings) => settings,
                Err(failure) => {
                    let cause = failure.without_excerpt();
                    self.warnings.push(format!("{} is ignored: {cause}", path.display()));
                    continue;
                }
            };
            if !settings["hooks"]["PreToolUse"].items().is_empty() {
                self.warnings.push(format!(
                    "the PreToolUse hooks of {} do not run, so they deny nothing \
                     (--trust-workspace runs them)",
                    path.display()
                ));
            }
            anchor(&mut settings, Path::new(root));
            for restriction in restrictions(&settings, options.confined) {
                self.is_from_file = true;
                merge(&mut self.merged, restriction);
            }
        }
        Ok(())
    }

    /// Sends every call to `can_use_tool`. A sandboxed command would otherwise skip the ask rule.
    ///
    /// In an old release `*` matches nothing, and only our hook asks. Naming the tools would not do:
    /// there an ask rule for `Bash` outranks the user's deny rule for `Bash(rm:*)`.
    pub fn add_asking(&mut self) {
        let sandbox = json!({"autoAllowBashIfSandboxed": false});
        merge(&mut self.merged, json!({"permissions": {"ask": ["*"]}, "sandbox": sandbox}));
    }

    /// The value for `--settings`, if there is anything to say.
    pub fn argument(&self, host: &dyn HostSystem) -> Result<Option<String>> {
        match &self.merged {
            Value::Null => Ok(None),
            merged if self.is_from_file => {
                host.private_file("claude-settings.json", &merged.to_string()).map(Some)
            }
            merged => Ok(Some(merged.to_string())),
        }
    }
}

fn object(text: &str) -> Result<Value> {
    match hf_base::json::parse_settings(text)? {
        object @ Value::Object(_) => Ok(object),
        _ => Err(Failure::usage("it is not a JSON object")),
    }
}

/// The parts of `settings` that can only refuse more. Each is checked for its type, since Claude
/// Code drops a whole file of settings, in silence, for one value that it cannot take.
fn restrictions(settings: &Value, is_confined: bool) -> Vec<Value> {
    let mut found = Vec::new();
    let mut keep = |pointer: &str, value: Value| {
        found.push(
            pointer
                .rsplit('/')
                .take_while(|key| !key.is_empty())
                .fold(value, |inner, key| json!({key: inner})),
        );
    };
    // Its sandbox cannot start inside our sandbox.
    let has_sandbox = settings["sandbox"]["enabled"] == true && !is_confined;
    for pointer in [
        "/permissions/deny",
        "/permissions/ask",
        "/sandbox/filesystem/denyRead",
        "/sandbox/filesystem/denyWrite",
        "/sandbox/network/deniedDomains",
    ] {
        let listed = settings.pointer(pointer).map_or(&[][..], Value::items);
        let rules: Vec<String> = listed.iter().filter_map(Value::string).collect();
        if !rules.is_empty() {
            keep(pointer, json!(rules));
        }
    }
    for (pointer, stricter) in [
        ("/permissions/disableBypassPermissionsMode", json!("disable")),
        ("/sandbox/allowUnsandboxedCommands", json!(false)),
    ] {
        if settings.pointer(pointer) == Some(&stricter) {
            keep(pointer, stricter);
        }
    }
    if has_sandbox {
        keep("/sandbox", json!({"enabled": true, "autoAllowBashIfSandboxed": false}));
    }
    found
}

/// Makes absolute the paths that start from the folder of their settings, which ours is not.
fn anchor(settings: &mut Value, root: &Path) {
    let mut rewrite = |pointer: String, absolute: &dyn Fn(&str) -> Option<String>| {
        let list = settings.pointer_mut(&pointer).and_then(Value::as_array_mut);
        for entry in list.into_iter().flatten() {
            if let Some(anchored) = absolute(entry.text()) {
                *entry = json!(anchored);
            }
        }
    };
    // In a rule, one leading slash means that folder, and two mean the top of the file system.
    let pattern_root = root.to_string_lossy().replace('[', r"\[").replace(']', r"\]");
    for list in ["allow", "ask", "deny"] {
        rewrite(format!("/permissions/{list}"), &|rule| {
            let (tool, path) = rule.split_once("(/")?;
            let is_relative = FILE_TOOLS.contains(&tool) && !path.starts_with('/');
            is_relative.then(|| format!("{tool}(/{}/{path}", pattern_root.trim_end_matches('/')))
        });
    }
    for list in ["allowRead", "allowWrite", "denyRead", "denyWrite"] {
        rewrite(format!("/sandbox/filesystem/{list}"), &|path| {
            let is_relative = !path.is_empty() && !path.starts_with(['/', '~']);
            is_relative.then(|| root.join(path).to_string_lossy().into_owned())
        });
    }
}

/// As Claude Code merges its sources: objects by member, lists by joining, and else the later.
fn merge(into: &mut Value, later: Value) {
    match (into, later) {
        (Value::Object(into), Value::Object(later)) => {
            for (key, value) in later {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(into), Value::Array(later)) => into.extend(later),
        (into, later) => *into = later,
    }
}
