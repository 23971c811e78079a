//! Showing other programs' text without letting it act on a terminal.

use std::borrow::Cow;

/// Characters that move the cursor, break the line or reorder what is shown.
pub fn is_disruptive(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{61c}')
        || matches!(character, '\u{200e}' | '\u{200f}')
}

/// `text` with each disruptive character spelled as an escape, such as `\n`.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(is_disruptive) {
        return Cow::Borrowed(text);
    }
    let mut line = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_disruptive(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    Cow::Owned(line)
}

/// `text` with its lines and tabs, and every other disruptive character spelled as JSON would, so
/// that a record stays the same value.
pub fn for_terminal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let ends_line = character == '\r' && characters.peek() == Some(&'\n');
        if is_disruptive(character) && !ends_line && !matches!(character, '\n' | '\t') {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `text` without terminal escape sequences.
pub fn without_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// At most `characters` of `text`, and `...` if there was more.
pub fn excerpt(text: &str, characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(characters) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(one_line("a\n\x1b[2J\u{202e}é"), r"a\n\u{1b}[2J\u{202e}é");
    }

    #[test]
    fn an_excerpt_ends_on_a_character() {
        assert_eq!(excerpt("ééé", 2), "éé...");
        assert_eq!(excerpt("éé", 2), "éé");
    }
}
