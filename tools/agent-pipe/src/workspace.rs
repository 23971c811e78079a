//! The agent's working directory, and the project around it.

use std::path::Path;

use hf_base::{Failure, Result, files};

/// `-C DIR` or the current directory, as an absolute path with no links in it.
pub fn directory(given: Option<&Path>) -> Result<String> {
    let given = given.unwrap_or(Path::new("."));
    let unusable = |cause: &dyn std::fmt::Display| {
        Failure::usage(format_args!("cannot work in {}: {cause}", given.display()))
    };
    let path = given.canonicalize().map_err(|error| unusable(&error))?;
    if !path.is_dir() {
        return Err(unusable(&"it is not a directory"));
    }
    path.into_os_string().into_string().map_err(|_| unusable(&"its path is not UTF-8"))
}

/// The folders from the top of the Git checkout down to `cwd`; outside a checkout, `cwd` alone.
pub fn project_folders(cwd: &str) -> Vec<String> {
    let ancestors = || Path::new(cwd).ancestors();
    let depth = ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let mut folders: Vec<String> =
        ancestors().take(depth + 1).map(|f| f.display().to_string()).collect();
    folders.reverse();
    folders
}

/// The instruction files that Codex would read from these folders if it trusted them.
pub fn codex_instructions(folders: &[String]) -> Result<Option<String>> {
    let mut texts = Vec::new();
    for folder in folders {
        let candidates =
            ["AGENTS.override.md", "AGENTS.md"].map(|name| Path::new(folder).join(name));
        if let Some(path) = candidates.iter().find(|path| path.is_file()) {
            texts.push(files::read_text(path)?);
        }
    }
    Ok(Some(texts.join("\n\n")).filter(|text| !text.trim().is_empty()))
}
