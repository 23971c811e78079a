//! `${NAME}` in a server's entry, and the variables of its `envFile`.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};
use serde_json::Value;

/// What the names in one entry stand for.
pub struct Variables {
    pub directory: PathBuf,
    /// The folder of the file, which for a plugin is the plugin's own.
    folder: PathBuf,
    workspace: PathBuf,
    /// Those that were taken from the environment.
    pub used: Vec<(String, String)>,
}

impl Variables {
    pub fn new(file: &Path, directory: &Path) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let (mut folder, directory) = (absolute(file), absolute(directory));
        folder.pop();
        // An editor's file lies in its project, unless it is the user's own, in the home folder.
        let is_editors = folder.ends_with(".vscode") || folder.ends_with(".cursor");
        let project =
            folder.parent().filter(|up| is_editors && std::env::home_dir().as_deref() != Some(up));
        let workspace = project.unwrap_or(&directory).into();
        Variables { directory, folder, workspace, used: Vec::new() }
    }

    /// `value` as text, with each `${NAME}` and `${NAME:-DEFAULT}` filled in. `$${` stands for `${`.
    pub fn fill(&mut self, value: &Value, what: &str) -> Result<String> {
        let mut rest = match value {
            Value::String(text) => text.as_str(),
            Value::Number(_) | Value::Bool(_) => return Ok(value.to_string()),
            _ => return Err(Failure::usage(format_args!("{what} must be a string"))),
        };
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, "${"]);
                rest = after;
                continue;
            }
            let Some((inside, after)) = after.split_once('}') else { break };
            let (name, default) = inside.split_once(":-").unzip();
            filled.extend([before, &self.value_of(name.unwrap_or(inside), default)?]);
            rest = after;
        }
        Ok(filled + rest)
    }

    fn value_of(&mut self, name: &str, default: Option<&str>) -> Result<String> {
        let variable = name.strip_prefix("env:").unwrap_or(name);
        let set = std::env::var(variable).ok().filter(|set| !set.is_empty() || default.is_none());
        if let Some(value) = set {
            self.used.push((variable.into(), value.clone()));
            return Ok(value);
        }
        let path = match name {
            "workspaceFolder" | "workspacePath" => Some(self.workspace.clone()),
            "workspaceFolderBasename" => self.workspace.file_name().map(PathBuf::from),
            "CLAUDE_PLUGIN_ROOT" | "extensionPath" => Some(self.folder.clone()),
            "userHome" => std::env::home_dir(),
            "pathSeparator" | "/" => Some("/".into()),
            _ => None,
        };
        let value = path.map(|path| path.display().to_string()).or(default.map(String::from));
        value.ok_or_else(|| match name.strip_prefix("input:") {
            Some(_) => Failure::usage(format_args!("only an editor can ask for ${{{name}}}"))
                .advising("write ${VARIABLE} in its place, and set that"),
            None => Failure::usage(format_args!("the variable {variable} is not set"))
                .advising(format_args!("set it, or write ${{{variable}:-DEFAULT}}")),
        })
    }

    /// The `NAME=VALUE` lines of the file that `member` names. Of a repeated name the last counts.
    pub fn read_env_file(&mut self, member: &Value) -> Result<Vec<(String, String)>> {
        let name = self.fill(member, "envFile")?;
        let (path, mut pairs) = (self.workspace.join(name), Vec::new());
        for (line, number) in files::read_text(&path)?.lines().map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                let (name, value) = assignment(line).ok_or_else(|| {
                    Failure::usage(format_args!("line {number}: expected NAME=VALUE on one line"))
                        .at(path.display())
                })?;
                pairs.retain(|(other, _)| other != name);
                pairs.push((name.to_owned(), value));
            }
        }
        Ok(pairs)
    }
}

/// A `$` stays as it is, as in the editors: passwords have them.
fn assignment(line: &str) -> Option<(&str, String)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let (name, quoted) = (name.trim(), value.trim_start());
    let is_end = |rest: &str| rest.trim_start().chars().next().is_none_or(|first| first == '#');
    let value = match quoted.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let inside = &quoted[1..];
            let (end, _) = inside.match_indices(quote).find(|(at, _)| is_end(&inside[at + 1..]))?;
            match quote {
                '"' => inside[..end].replace("\\n", "\n").replace("\\\"", "\""),
                _ => inside[..end].to_owned(),
            }
        }
        _ => value.split(" #").next()?.trim().to_owned(),
    };
    (!name.is_empty() && !name.contains(char::is_whitespace)).then_some((name, value))
}
