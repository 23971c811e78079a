//! Each agent's tools, by the names that it gives them.

use hf_base::Json;

use crate::{Subject, only_address, patch_paths, search_paths};

/// A call of Claude Code, or of a program that descends from it.
pub fn claude(tool: &str, input: Json<'_>) -> Subject {
    let mut subject = claude_as_spelled(tool, input);
    // It trims a path before it opens it.
    let padded = subject.paths.iter().filter(|path| path.trim() != *path);
    let trimmed: Vec<String> = padded.map(|path| path.trim().to_owned()).collect();
    subject.paths.extend(trimmed);
    subject
}

fn claude_as_spelled(tool: &str, input: Json<'_>) -> Subject {
    match tool {
        "Bash" | "Monitor" => Subject::run(text(input, "command")),
        // Its command is in another language than the one that rules are matched against.
        "PowerShell" => Subject::run(None),
        "Read" => Subject::read(text(input, "file_path")),
        "NotebookRead" => Subject::read(text(input, "notebook_path")),
        "LSP" => Subject::read(text(input, "filePath")),
        "LS" => search(input, "path", &[]),
        "Glob" => search(input, "path", &["pattern"]),
        "Grep" => search(input, "path", &["glob"]),
        "Write" | "Edit" | "MultiEdit" => Subject::write(text(input, "file_path")),
        "NotebookEdit" => Subject::write(text(input, "notebook_path")),
        "WebFetch" => Subject::fetch(text(input, "url")),
        _ => Subject::default(),
    }
}

/// A call of Codex, as it describes one to a hook.
pub fn codex(tool: &str, input: Json<'_>) -> Subject {
    match tool {
        "Bash" => run_in(input, "workdir"),
        // The member is named as a command is, but no shell reads it.
        "apply_patch" => Subject::write(patch_paths(&text(input, "command").unwrap_or_default())),
        "view_image" => Subject::read(text(input, "path")),
        _ => Subject::default(),
    }
}

/// The tool's own name, where Codex has run a namespace together with it, as in `clocksleep`.
pub fn without_namespace(tool: &str) -> Option<&str> {
    const NAMESPACES: [&str; 3] = ["collaboration", "clock", "image_gen"];
    let bare = NAMESPACES.iter().find_map(|namespace| tool.strip_prefix(namespace))?;
    Some(bare.trim_start_matches('_')).filter(|bare| !bare.is_empty())
}

/// A call of Gemini CLI.
pub fn gemini(tool: &str, input: Json<'_>) -> Subject {
    let mut subject = gemini_as_spelled(tool, input);
    if subject.paths.iter().chain(&subject.folder).any(|path| gemini_decodes(path)) {
        return Subject { kind: subject.kind, ..Subject::default() };
    }
    // It drops a leading `@` unless a file has that very name.
    let marked = subject.paths.iter().filter_map(|path| path.strip_prefix('@'));
    let bare: Vec<String> =
        marked.map(|path| path.trim_start_matches(['/', '\\']).into()).collect();
    subject.paths.extend(bare);
    subject
}

/// Whether Gemini CLI may open another file than this one, as it does for `%2eenv`.
fn gemini_decodes(path: &str) -> bool {
    let is_escape = |bytes: &[u8]| bytes[0] == b'%' && bytes[1..].iter().all(u8::is_ascii_hexdigit);
    path.starts_with("file://") || path.contains('\0') || path.as_bytes().windows(3).any(is_escape)
}

fn gemini_as_spelled(tool: &str, input: Json<'_>) -> Subject {
    match tool {
        "run_shell_command" => run_in(input, "dir_path"),
        "read_file" => Subject::read(text(input, "file_path")),
        "read_many_files" => {
            let patterns = input.get("include").map(Json::elements).unwrap_or_default();
            let paths = patterns.into_iter().map(|pattern| Some(pattern.as_str()?.into_owned()));
            Subject::read(paths.collect::<Option<Vec<_>>>().unwrap_or_default())
        }
        "list_directory" => search(input, "dir_path", &[]),
        "glob" => search(input, "dir_path", &["pattern"]),
        "grep_search" | "search_file_content" => {
            search(input, "dir_path", &["include_pattern", "include"])
        }
        "write_file" | "replace" => Subject::write(text(input, "file_path")),
        "web_fetch" => {
            let named: Vec<String> = ["url", "prompt"]
                .iter()
                .filter_map(|key| Some(input.get(key)?.text().into()))
                .collect();
            Subject::fetch(only_address(&named.join(" ")))
        }
        _ => Subject::default(),
    }
}

/// Whether a call's input asks for it to run outside its agent's own sandbox, in any agent's words.
pub fn leaves_sandbox(input: Json<'_>) -> bool {
    // Claude Code takes the text "true" as well.
    let is_set = |key| {
        input.get(key).is_some_and(|it| {
            !it.is_null() && !matches!(&*it.text(), "false" | "{}" | "use_default")
        })
    };
    ["dangerouslyDisableSandbox", "sandbox_permissions", "additional_permissions"]
        .into_iter()
        .any(is_set)
}

/// The name that Claude Code gives a server's tool. It is used for all, so one rule serves them.
pub fn mcp_tool(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

fn text(input: Json<'_>, key: &str) -> Option<String> {
    input.get(key)?.as_str().filter(|text| !text.is_empty()).map(String::from)
}

/// Whether the member is there and cannot be read, which is not the same as its default.
fn is_unreadable(input: Json<'_>, key: &str) -> bool {
    input.get(key).is_some_and(|member| !member.is_null() && member.as_str().is_none())
}

fn run_in(input: Json<'_>, folder: &str) -> Subject {
    if is_unreadable(input, folder) {
        return Subject::run(None);
    }
    Subject { folder: text(input, folder), ..Subject::run(text(input, "command")) }
}

fn search(input: Json<'_>, folder: &str, patterns: &[&str]) -> Subject {
    if !input.is_object() || patterns.iter().chain([&folder]).any(|key| is_unreadable(input, key)) {
        return Subject::read(None);
    }
    let patterns: Vec<String> = patterns.iter().filter_map(|key| text(input, key)).collect();
    let folder = text(input, folder).unwrap_or_else(|| ".".into());
    let mut paths = search_paths(Some(&folder), &patterns);
    // A pattern with no wildcard picks out one file, as `.env` does.
    let is_name = |pattern: &&String| {
        !pattern.contains(['*', '?', '[', '{', '!', '~']) && !pattern.contains("..")
    };
    let names = patterns.iter().filter(is_name).filter(|name| !name.starts_with('/'));
    paths.extend(names.map(|name| format!("{folder}/{name}")));
    Subject::read(paths)
}
