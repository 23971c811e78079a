//! The places that a search tool reads.

use hf_base::Json;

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

/// How a tool that reads the files under a folder picks them. Hidden files are among them.
#[derive(Debug, Default, PartialEq)]
pub struct ContentSearch {
    /// As ripgrep takes them. With none, it reads every file.
    pub globs: Vec<String>,
    /// One of ripgrep's file types.
    pub file_type: Option<String>,
    /// It does not pass over the files that git ignores.
    pub reads_ignored: bool,
    /// Its paths are those globs, which start at the folder that it runs in.
    pub has_only_globs: bool,
}

/// What a call of a search tool reads, for any agent. `None` if the tool only lists names.
pub fn content_search(tool: &str, input: Json<'_>) -> Option<ContentSearch> {
    const TOOLS: [&str; 6] =
        ["grep", "grep_search", "rg", "search", "search_file_content", "ripgrep"];
    if tool == "read_many_files" {
        let named = input.get("include").map(Json::elements).unwrap_or_default();
        let named = named.into_iter().filter_map(Json::as_str);
        let globs = named.flat_map(|glob| {
            ["", "/**"].map(|end| format!("/{}{end}", glob.trim_start_matches("./")))
        });
        let (globs, file_type) = (globs.collect(), None);
        return Some(ContentSearch { globs, file_type, reads_ignored: true, has_only_globs: true });
    }
    TOOLS.iter().find(|name| name.eq_ignore_ascii_case(tool))?;
    let text = |key: &&str| input.get(key)?.as_str().filter(|text| !text.is_empty());
    let lists = ["glob", "include", "include_pattern"].iter().filter_map(text);
    // Claude Code takes several in one string.
    let globs = lists.flat_map(|list| {
        let split = |word: &str| match word.contains('{') {
            true => vec![word.to_owned()],
            false => word.split_terminator(',').map(String::from).collect(),
        };
        list.split_whitespace().flat_map(split).collect::<Vec<_>>()
    });
    let says = |key: &str, word: &str| input.get(key).is_some_and(|value| value.text() == word);
    Some(ContentSearch {
        globs: globs.collect(),
        file_type: text(&"type").map(String::from),
        reads_ignored: says("no_ignore", "true")
            || says("include_ignored", "true")
            || says("use_default_ignore", "false"),
        has_only_globs: false,
    })
}
