//! Writing JSON text without a tree.

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// `whole` with each span, which must not overlap another, replaced by its text.
pub fn splice<S: AsRef<str>>(
    whole: &str,
    edits: impl IntoIterator<Item = (std::ops::Range<usize>, S)>,
) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| span.start);
    let (mut spliced, mut copied) = (String::with_capacity(whole.len()), 0);
    for (span, text) in edits {
        spliced.push_str(whole.get(copied..span.start).unwrap_or_default());
        spliced.push_str(text.as_ref());
        copied = span.end;
    }
    spliced + whole.get(copied..).unwrap_or_default()
}
