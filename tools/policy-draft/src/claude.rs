//! The `permissions` of a Claude Code settings file, as our rules.
//!
//! Where the two languages differ, an allow rule may come out narrower and a deny or ask rule
//! wider, and never the reverse. What cannot be said so is left out, with a note.

use std::path::{Path, PathBuf};

use hf_base::{Input, Json, Output, Status, json};
use hf_gate::GateLine;
use hf_policy::{List, PolicyDecision, Workspace, escape_path};

use crate::draft::Draft;

type Rules = Result<Vec<String>, String>;

/// Longer input is read as records.
const LARGEST_SETTINGS: usize = 1 << 20;

/// The permissions as JSON text, if all of `input` is one settings file. Otherwise its records are
/// still there to be read.
pub fn read_settings(
    input: &mut Input,
    file: Option<&PathBuf>,
    out: &mut Output,
) -> hf_base::Result<Option<String>> {
    while !input.has_ended() {
        if input.records().lines().tail().len() > LARGEST_SETTINGS {
            return Ok(None);
        }
        input.refill(out, None)?;
    }
    let Ok(text) = str::from_utf8(input.records().lines().tail()) else { return Ok(None) };
    let first = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>().next();
    match json::parse_settings(text) {
        Ok(settings) => {
            Ok(settings["permissions"].is_object().then(|| settings["permissions"].to_string()))
        }
        // Records would be joined up to the slip, and the first line blamed for it.
        Err(slip) if matches!(first, Some(Err(_))) && text.contains("\"permissions\"") => {
            let place = file.map(|file| file.display().to_string()).unwrap_or_default();
            Err(slip.with_status(Status::BadData).at(place))
        }
        Err(_) => Ok(None),
    }
}

/// The permissions, if `line` is a settings file.
pub fn permissions<'a>(line: &GateLine<'a>) -> Option<Json<'a>> {
    let [permissions] = json::members(line.text, ["permissions"]).ok()?;
    permissions.filter(|permissions| permissions.is_object())
}

/// Adds a rule or a note to `draft` for each of the `permissions` of `file`.
pub fn carry_over(permissions: Json<'_>, file: Option<&PathBuf>, draft: &mut Draft) {
    let workspace = draft.policy().workspace().clone();
    let place = Place { anchor: anchor(file, &workspace), workspace: workspace.root() };
    for (key, value) in permissions.entries() {
        let key = key.text();
        let list = match &*key {
            "allow" | "additionalDirectories" if value.is_array() => List::Allow,
            "ask" if value.is_array() => List::Ask,
            "deny" if value.is_array() => List::Deny,
            "defaultMode" if value.is("default") || value.is("manual") => {
                draft.policy().assume_default(PolicyDecision::Ask);
                continue;
            }
            "defaultMode" if value.is("dontAsk") => {
                draft.policy().assume_default(PolicyDecision::Deny);
                continue;
            }
            _ => {
                let advice =
                    if value.is("acceptEdits") { "; --preset edit is the nearest" } else { "" };
                draft.note(format!("not carried over: {key} {}{advice}", value.compact()));
                continue;
            }
        };
        for entry in value.elements() {
            let rules = match entry.as_str() {
                Some(folder) if key == "additionalDirectories" => Ok(vec![readable(&folder)]),
                Some(rule) => place.translate(rule.trim(), list),
                None => Err("it is not a string".into()),
            };
            let entry = entry.text();
            let added = rules
                .and_then(|rules| rules.iter().try_for_each(|rule| draft.add(list, rule, &entry)));
            if let Err(why) = added {
                draft.note(format!("not carried over: {key} {entry}: {why}"));
            }
        }
    }
}

/// What a path with one leading slash starts from: the project, or in the user's own settings
/// their folder.
fn anchor(file: Option<&PathBuf>, workspace: &Workspace) -> &'static str {
    let folder =
        file.and_then(|file| std::path::absolute(file).ok()?.parent()?.canonicalize().ok());
    let own = workspace.home().and_then(|home| Path::new(home).join(".claude").canonicalize().ok());
    if own.is_some() && own == folder { "~/.claude/" } else { "" }
}

/// Whether `tool` is `mcp__SERVER`, which stands for all of that server's tools.
fn is_server(tool: &str) -> bool {
    tool.strip_prefix("mcp__")
        .is_some_and(|server| !server.contains("__") && !server.ends_with('*'))
}

fn readable(folder: &str) -> String {
    format!("read:{}/**", escape_path(folder.trim_end_matches('/')))
}

struct Place<'a> {
    workspace: &'a str,
    anchor: &'static str,
}

impl Place<'_> {
    /// `rule` is `Tool` or `Tool(pattern)`.
    fn translate(&self, rule: &str, list: List) -> Rules {
        let allows = list == List::Allow;
        let (tool, pattern) = match rule.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((tool, "" | "*")) if !matches!(tool, "Read" | "Edit" | "Write") => (tool, None),
            Some((tool, pattern)) => (tool, Some(pattern.replace(r"\(", "(").replace(r"\)", ")"))),
            None if rule.is_empty() || rule.contains(['(', ')', ' ']) => {
                return Err("it is neither Tool nor Tool(pattern)".into());
            }
            None => (rule, None),
        };
        let access = match tool {
            "Read" | "Glob" | "Grep" | "LS" | "NotebookRead" => Some("read"),
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Some("write"),
            _ => None,
        };
        let rule = match (tool, access, pattern.as_deref()) {
            ("Bash", _, None) => "run:*".into(),
            ("Bash", _, Some(words)) => command(words, allows)?,
            ("WebFetch", _, None) => "fetch:*".into(),
            ("WebFetch", _, Some(pattern)) => {
                format!("fetch:{}", pattern.strip_prefix("domain:").ok_or("it names no domain:")?)
            }
            (_, Some(access), Some(pattern)) => return self.paths(access, pattern, allows),
            (_, Some(access), None) if allows => format!("{access}:**"),
            ("Read" | "Edit", Some(access), None) => format!("{access}:/**"),
            (_, _, Some(_)) => return Err("a tool: rule cannot look at a tool's arguments".into()),
            _ if is_server(tool) => format!("tool:{tool}__*"),
            _ => format!("tool:{tool}"),
        };
        Ok(vec![rule])
    }

    /// `pattern` is as in `.gitignore`: a bare name matches at any depth, and a folder's name all
    /// that is in it.
    fn paths(&self, access: &str, pattern: &str, allows: bool) -> Rules {
        if pattern.is_empty() || pattern.starts_with('!') {
            return Err("it is empty or negated; a deny or ask rule takes `except`".into());
        }
        let pattern = pattern.replace('{', r"\{").replace('}', r"\}");
        let is_bare = |name: &str| !name.trim_end_matches('/').contains('/') && name != "**";
        let glob = match pattern.split_once('/') {
            Some(("", rest)) if rest.starts_with('/') => rest.to_owned(),
            Some(("", rest)) => format!("{}{rest}", self.anchor),
            Some((".", name)) if is_bare(name) && !allows => format!("**/{name}"),
            Some((".", rest)) => rest.to_owned(),
            Some(("~", _)) => pattern,
            _ if is_bare(&pattern) => format!("**/{pattern}"),
            _ => pattern,
        };
        let names_a_tree = glob.ends_with("**") || glob.ends_with('/');
        let last = glob.rsplit('/').next().unwrap_or_default();
        let (itself, tree) = (format!("{access}:{glob}"), format!("{access}:{glob}/**"));
        Ok(match allows {
            _ if names_a_tree || last.starts_with("*.") => vec![itself],
            true if Path::new(self.workspace).join(&glob).is_dir() => vec![tree],
            true => vec![itself],
            false => vec![itself, tree],
        })
    }
}

/// Claude Code's `*` is any text, spaces included. Ours is one word, or at the end any words.
fn command(pattern: &str, allows: bool) -> Result<String, String> {
    let words = match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
        Some(prefix) => format!("{prefix} *"),
        None if pattern.ends_with('*') => format!("{pattern} *"),
        None => pattern.to_owned(),
    };
    if !allows && words.trim_end_matches(['*', ' ']).contains('*') {
        return Err("a * before the end is one word here, so the rule would miss".into());
    }
    if words.contains('{') && words.contains(',') {
        return Err("its braces would be alternatives here".into());
    }
    Ok(format!("run:{words}"))
}
