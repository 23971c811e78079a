//! What can be told of a query from its text, before the library parses it.

/// Each character outside the string literals, with its position. An opening quote counts as
/// outside, and so does a closing one.
pub(crate) fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut escaped) = (None, false);
    text.char_indices().filter(move |&(_, character)| match (quote, character) {
        _ if std::mem::take(&mut escaped) => false,
        (Some(_), '\\') => {
            escaped = true;
            false
        }
        (Some(open), _) => {
            quote = (open != character).then_some(open);
            quote.is_none()
        }
        (None, _) => {
            quote = matches!(character, '"' | '\'').then_some(character);
            true
        }
    })
}

/// The deepest level of brackets. `None` if the text ends within a string.
pub(crate) fn nesting(text: &str) -> Option<usize> {
    let (mut depth, mut deepest, mut quotes) = (0usize, 0, 0);
    for (_, character) in outside_strings(text) {
        match character {
            '"' | '\'' => quotes += 1,
            '[' | '(' => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    (quotes % 2 == 0).then_some(deepest)
}

/// Whether its cost can outgrow the document's size: a union or a second `..` multiplies the
/// nodes, `$` in a filter reads the document again for each, and a regular expression is compiled
/// for each. `rest` is the query after its `$`.
pub(crate) fn can_be_costly(rest: &str) -> bool {
    let bare: String = outside_strings(rest).map(|(_, character)| character).collect();
    bare.contains([',', '$']) || bare.matches("..").count() > 1
}
