//! The places that a search tool reads.

/// The search's folder, which is `.` if it names none, and each file pattern that leads out of it.
pub fn search_paths(
    folder: Option<&str>,
    patterns: impl IntoIterator<Item = impl AsRef<str>>,
) -> Vec<String> {
    let folder = folder.filter(|folder| !folder.is_empty()).unwrap_or(".");
    let mut paths = vec![folder.to_owned()];
    for pattern in patterns {
        let pattern = pattern.as_ref();
        if pattern.starts_with(['/', '~']) {
            paths.push(pattern.to_owned());
        } else if pattern.contains("..") {
            paths.push(format!("{folder}/{pattern}"));
        }
    }
    paths
}
