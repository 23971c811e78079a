//! The files that one of Codex's patches touches.

const HEADINGS: [&str; 4] =
    ["*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"];

/// Every file that `patch` adds, deletes, changes or moves to, each once.
///
/// Codex trims a line before it looks for a heading, so an indented heading counts. A line of
/// context that looks like one then adds a path too many, which can only refuse more.
pub fn patch_paths(patch: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for line in patch.lines().map(str::trim) {
        let Some(name) = HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)) else {
            continue;
        };
        // One space belongs to the heading. Further ones may be taken for part of the name.
        paths.extend([name.strip_prefix(' ').unwrap_or(name), name.trim_start()]);
    }
    paths.sort_unstable();
    paths.dedup();
    paths.into_iter().map(str::to_owned).collect()
}
