//! The changes of a call that writes, as the `diff` items from which an editor draws them.
//!
//! Each agent has its own names for the old and the new text, and Codex gives patches. An input
//! of no known shape has no diff, and its question still shows all of it as text.

use std::path::Path;

use hf_base::files;
use hf_base::flags::Size;
use hf_events::{ToolCall, ToolKind};
use serde_json::{Value, json};

const PATH: [&str; 4] = ["file_path", "filePath", "path", "notebook_path"];
const OLD: [&str; 4] = ["old_string", "oldString", "oldText", "old_str"];
const NEW: [&str; 5] = ["new_string", "newString", "newText", "new_str", "new_source"];
const WHOLE: [&str; 2] = ["content", "file_text"];
const LISTS: [&str; 2] = ["edits", "changes"];
/// A file that is replaced is shown as the old text up to this size.
const LARGEST_OLD_FILE: Size = Size(1 << 20);

/// The items for `call`, whose relative paths start from `folder`.
pub fn of(call: &ToolCall, folder: &Path) -> Vec<Value> {
    if call.kind != ToolKind::Write {
        return Vec::new();
    }
    let input = call.input.to_value();
    let listed = LISTS.iter().filter_map(|key| input[key].as_array()).flatten();
    let mut items = Vec::new();
    for change in std::iter::once(&input).chain(listed) {
        // Only a path that the policy has judged is shown, or read.
        let named = text(change, &PATH).and_then(|named| {
            call.paths.iter().find(|path| folder.join(path) == folder.join(named))
        });
        let Some(path) = named.or(call.paths.first().filter(|_| call.paths.len() == 1)) else {
            continue;
        };
        let path = folder.join(path);
        let item = |(old, new): (Option<String>, String)| json!({"type": "diff", "path": path.to_string_lossy(), "oldText": old, "newText": new});
        items.extend(texts(change, &path).into_iter().map(item));
    }
    items
}

fn text<'a>(change: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| change[key].as_str())
}

/// The old and the new text of each part of one change. No old text means a new file.
fn texts(change: &Value, path: &Path) -> Vec<(Option<String>, String)> {
    if let Some(new) = text(change, &NEW) {
        return vec![(text(change, &OLD).map(String::from), new.into())];
    }
    if let Some(new) = text(change, &WHOLE) {
        let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
        let old = is_file.then(|| files::read_text_within(path, LARGEST_OLD_FILE));
        // A file that cannot be shown must not look new.
        return old.transpose().map(|old| (old, new.into())).into_iter().collect();
    }
    match (change["diff"].as_str(), change["kind"]["type"].as_str()) {
        (Some(whole), Some("add")) => vec![(None, whole.into())],
        (Some(whole), Some("delete")) => vec![(Some(whole.into()), String::new())],
        (Some(patch), _) => hunks(patch),
        (None, _) => Vec::new(),
    }
}

/// Both sides of each hunk of a unified diff.
fn hunks(patch: &str) -> Vec<(Option<String>, String)> {
    let mut hunks: Vec<(String, String)> = Vec::new();
    for line in patch.split_inclusive('\n') {
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", _)), _) => hunks.push(Default::default()),
            (Some(("-", text)), Some((old, _))) => *old += text,
            (Some(("+", text)), Some((_, new))) => *new += text,
            (Some((" ", text)), Some((old, new))) => {
                *old += text;
                *new += text;
            }
            _ => {}
        }
    }
    hunks.into_iter().map(|(old, new)| (Some(old), new)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(paths: &[&str], input: Value) -> Vec<Value> {
        let paths = paths.iter().map(|path| path.to_string()).collect();
        let call =
            ToolCall { kind: ToolKind::Write, paths, input: input.into(), ..ToolCall::default() };
        let items = of(&call, Path::new("/absent")).into_iter();
        items.map(|item| json!([item["path"], item["oldText"], item["newText"]])).collect()
    }

    #[test]
    fn each_agents_edit_is_the_same_diff() {
        for input in [
            json!({"file_path": "f", "old_string": "a\n", "new_string": "b\n"}),
            json!({"filePath": "/absent/f", "oldString": "a\n", "newString": "b\n"}),
            json!({"path": "f", "edits": [{"oldText": "a\n", "newText": "b\n"}]}),
            json!({"changes": [{"path": "f", "kind": {"type": "update"}, "diff": "--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n"}]}),
        ] {
            assert_eq!(shown(&["f"], input), [json!(["/absent/f", "a\n", "b\n"])]);
        }
    }

    #[test]
    fn a_patch_has_a_diff_for_each_file_that_was_judged() {
        let change = |path, kind| json!({"path": path, "kind": {"type": kind}, "diff": "x"});
        let changes = [change("new", "add"), change("old", "delete"), change("other", "add")];
        assert_eq!(
            shown(&["new", "old"], json!({"changes": changes})),
            [json!(["/absent/new", null, "x"]), json!(["/absent/old", "x", ""])]
        );
    }
}
