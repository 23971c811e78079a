//! Rules that deny or ask, and are likely to miss what their author meant.

use std::path::Path;

use crate::rules::{List, Matcher, Rule, Rules};

/// One line for each such rule.
pub fn of(rules: &Rules) -> Vec<String> {
    rules
        .of([List::HardStop, List::Deny, List::Ask])
        .filter_map(|(_, rule)| warning(rule, Path::new(rules.workspace.root())))
        .collect()
}

fn warning(rule: &Rule, workspace: &Path) -> Option<String> {
    let text = rule.text.trim_end();
    let (kind, pattern) = text.split_once(':')?;
    let (miss, better) = match &rule.matcher {
        Matcher::Run(words) if words.is_closed() => {
            ("misses the same command with one more argument", format!("{text} *"))
        }
        Matcher::Read(paths) | Matcher::Write(paths) => {
            let at_any_depth = pattern.strip_prefix("**/").filter(|name| !name.ends_with('/'));
            if paths.exact_paths().any(|path| Path::new(path).is_dir())
                || at_any_depth.is_some_and(|name| workspace.join(name).is_dir())
            {
                ("names a folder, and misses what is in it", format!("{text}/**"))
            } else if pattern.ends_with("/*") && !pattern.ends_with("**/*") {
                ("misses the files in subfolders", format!("{text}*"))
            } else if pattern.starts_with("*.") && !pattern.contains('/') {
                ("misses the files in subfolders", format!("{kind}:**/{pattern}"))
            } else {
                return None;
            }
        }
        _ => return None,
    };
    Some(format!("the rule `{text}` {miss}; `{better}` does not"))
}
