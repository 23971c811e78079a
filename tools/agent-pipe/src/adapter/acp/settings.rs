//! An agent's own settings files: where they are, how they are read, and how ours are merged in.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use serde_json::Value;

use crate::adapter::HostSystem;
use crate::adapter::reading::project_folders;

/// Where a file or folder is: the first of these whose variable is set. Each begins with `$NAME`
/// or `/`, or with `./` for every folder from the top of the checkout down to the working one.
/// A last part of `*.json` stands for each such file there.
#[derive(Clone, Copy, Debug)]
pub struct Place(pub &'static [&'static str]);

impl Place {
    /// The paths that it stands for, whether or not they exist.
    pub fn paths(self, cwd: &str, host: &dyn HostSystem) -> Vec<PathBuf> {
        let resolve = |choice: &&str| match (choice.strip_prefix("./"), choice.strip_prefix('$')) {
            (Some(name), _) => Some(
                project_folders(cwd, host)
                    .iter()
                    .map(|folder| Path::new(folder).join(name))
                    .collect(),
            ),
            (_, Some(variable)) => {
                let (name, rest) = variable.split_at(variable.find('/').unwrap_or(variable.len()));
                let value = host.variable(name).filter(|value| !value.is_empty())?;
                Some(vec![Path::new(cwd).join(value + rest)])
            }
            (None, None) => Some(vec![choice.into()]),
        };
        self.0.iter().find_map(resolve).unwrap_or_default()
    }

    /// The content of each such file that exists.
    pub fn read(self, cwd: &str, host: &dyn HostSystem) -> Result<Vec<(PathBuf, Value)>> {
        let mut found = Vec::new();
        let files = |path: PathBuf| match path.parent() {
            Some(folder) if path.ends_with("*.json") => host
                .list(folder)
                .into_iter()
                .filter(|file| file.extension() == path.extension())
                .collect(),
            _ => vec![path],
        };
        for path in self.paths(cwd, host).into_iter().flat_map(files) {
            found.extend(read(&path, host)?.map(|settings| (path, settings)));
        }
        Ok(found)
    }
}

/// A TOML file, or a JSON file that may have comments. `None` if there is no such file.
pub fn read(path: &Path, host: &dyn HostSystem) -> Result<Option<Value>> {
    let Some(text) = host.read(path)? else { return Ok(None) };
    let name = path.display().to_string();
    if path.extension().is_some_and(|extension| extension == "toml") {
        toml::from_str(&text).map(Some).map_err(|error| unreadable(&name, error.message()))
    } else {
        parse(&name, &text).map(Some)
    }
}

/// JSON with comments and trailing commas, which came from `source`. Nothing at all is `null`.
pub fn parse(source: &str, text: &str) -> Result<Value> {
    let plain = plain_json(text.trim_start_matches('\u{feff}'));
    if plain.trim().is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&plain).map_err(|error| unreadable(source, &error.to_string()))
}

fn unreadable(source: &str, cause: &str) -> Failure {
    Failure::usage(format_args!("cannot read the agent's settings in {source}: {cause}"))
}

/// `text` without comments and trailing commas.
fn plain_json(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            continue;
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
            continue;
        } else if first == '"' {
            string_length(rest)
        } else {
            first.len_utf8()
        };
        if matches!(first, '}' | ']')
            && let Some(before) = plain.trim_end().strip_suffix(',')
        {
            plain.truncate(before.len());
        }
        plain.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    plain
}

/// The length of the string that `text` begins with, quotes included.
fn string_length(text: &str) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '"' => return at + 1,
            '\\' => _ = characters.next(),
            _ => {}
        }
    }
    text.len()
}

/// Merges `ours` over `theirs`. A list is added to, unless ours is empty, which empties it.
pub fn merge(theirs: &mut Value, ours: Value) {
    match (theirs, ours) {
        (Value::Object(theirs), Value::Object(ours)) => {
            for (key, value) in ours {
                merge(theirs.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(theirs), Value::Array(ours)) if !ours.is_empty() => theirs.extend(ours),
        (theirs, ours) => *theirs = ours,
    }
}

/// Takes out of `ours` whatever would replace a prohibition in `theirs`.
pub fn spare_prohibitions(ours: &mut Value, theirs: &Value) {
    let Value::Object(ours) = ours else { return };
    ours.retain(|key, value| {
        spare_prohibitions(value, &theirs[key]);
        !matches!(theirs[key].as_str(), Some("deny" | "never"))
    });
}
