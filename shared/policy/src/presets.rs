//! The built-in policies, and the rules of `edit` that depend on the workspace.

use crate::disk::{self, Disk};
use crate::error::PolicyError;
use crate::rules::{List, Matcher, Rules};
use crate::{pattern, repository};

/// The names of the presets. Each holds the one before it.
pub const PRESETS: [&str; 3] = ["read-only", "edit", "work"];

/// The shell never looks for these on `PATH`.
const BUILT_IN: [&str; 10] =
    ["[", "'[['", "cd", "echo", "exit", "false", "pwd", "test", "true", "type"];

/// A preset's policy file.
pub fn text(name: &str) -> Option<&'static str> {
    match name {
        "read-only" => Some(include_str!("../presets/read-only.toml")),
        "edit" => Some(include_str!("../presets/edit.toml")),
        "work" => Some(include_str!("../presets/work.toml")),
        _ => None,
    }
}

/// Denies writing whatever in the workspace decides which programs run next. They are ordinary
/// rules, so that they are printed, passed on and enforced by sandbox like any others.
pub fn guard_programs(rules: &mut Rules) -> Result<(), PolicyError> {
    let workspace = rules.workspace.clone();
    let (root, disk) = (workspace.root(), &mut Disk::default());
    let tree = |rest: &str| {
        format!("write:{}", [&pattern::escape_path(rest), "/**"].concat().trim_start_matches('/'))
    };
    if let Some(top) = repository::top(root, disk) {
        let paths = repository::steering_paths(top, workspace.home(), disk);
        for rest in paths.iter().filter_map(|path| disk::under(path, root)) {
            rules.add(
                List::Deny,
                &tree(rest),
                Some("Git takes programs or settings from there."),
                &[],
            )?;
        }
    }
    let reason = Some("It is on PATH, so it decides what a command runs.");
    let path = std::env::var("PATH").unwrap_or("/bin".into());
    for folder in path.split(':') {
        let Some(real) = disk.resolve(root, folder) else { continue };
        for place in [disk::join(root, folder), real.path] {
            match disk::under(&place, root) {
                // Where the workspace itself or `.` is on it, only the names that would be run are denied.
                Some("") => {
                    let anywhere = if folder.starts_with('/') { "" } else { "**/" };
                    let rule = format!("write:{anywhere}{{{}}}", checked_programs(rules).join(","));
                    rules.add(List::Deny, &rule, reason, &[])?;
                }
                Some(rest) => rules.add(List::Deny, &tree(rest), reason, &[])?,
                None => {}
            }
        }
    }
    Ok(())
}

fn checked_programs(rules: &Rules) -> Vec<&str> {
    let checked = rules.allow.iter().filter(|rule| matches!(rule.matcher, Matcher::Checked(_)));
    let programs = checked.filter_map(|rule| rule.text.split([':', ' ']).nth(1));
    let mut names: Vec<_> = programs
        .filter(|name| !name.is_empty() && !BUILT_IN.contains(name) && !name.contains('{'))
        .chain(["bash", "sh", "zsh"])
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}
