//! The patterns of the built-in tables, in which `*` is any text and nothing else is special.

use std::path::{Path, PathBuf};

/// Whether `pattern` matches all of `text`.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).any(|at| text.get(at..).is_some_and(|tail| matches(rest, tail)))
    })
}

/// Whether one of the patterns in `list`, which spaces separate, matches `text`.
pub fn is_listed(list: &str, text: &str) -> bool {
    list.split_ascii_whitespace().any(|pattern| matches(pattern, text))
}

/// The paths below `top` that `pattern` matches, one component at a time.
pub fn find(top: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![top.to_owned()];
    for part in pattern.split('/') {
        let step = |folder: &PathBuf| -> Vec<PathBuf> {
            if !part.contains('*') {
                return Vec::from_iter(Some(folder.join(part)).filter(|path| path.exists()));
            }
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let named = entries.filter(|entry| matches(part, &entry.file_name().to_string_lossy()));
            named.map(|entry| entry.path()).collect()
        };
        found = found.iter().flat_map(step).collect();
    }
    found
}
