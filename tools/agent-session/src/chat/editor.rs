//! The text that is being typed, and the prompts before it. It does no I/O.

use std::collections::VecDeque;

use unicode_width::UnicodeWidthChar;

use super::keys::{Edit, Motion};

const MAX_HISTORY: usize = 1000;

/// Text of any number of lines, with a cursor.
#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset in `text`.
    cursor: usize,
    /// The newest first.
    history: VecDeque<String>,
    /// Which entry is shown, and what had been typed before.
    recalled: Option<(usize, String)>,
}

impl Editor {
    /// The text before the cursor, and after it.
    pub fn halves(&self) -> (&str, &str) {
        self.text.split_at(self.cursor)
    }

    /// Whether nothing has been typed.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Gives the text, and starts afresh.
    pub fn take(&mut self) -> String {
        (self.cursor, self.recalled) = (0, None);
        std::mem::take(&mut self.text)
    }

    /// Adds to the history.
    pub fn remember(&mut self, prompt: &str) {
        if self.history.front().is_none_or(|newest| newest != prompt) {
            self.history.push_front(prompt.to_owned());
            self.history.truncate(MAX_HISTORY);
        }
    }

    /// Makes a change.
    pub fn apply(&mut self, edit: Edit) {
        let (start, end) = (self.target(Motion::LineStart), self.target(Motion::LineEnd));
        match edit {
            Edit::Insert(text) => {
                self.text.insert_str(self.cursor, &text);
                self.cursor += text.len();
            }
            Edit::Move(motion) => self.cursor = self.target(motion),
            Edit::Remove(motion) => {
                let target = self.target(motion);
                self.text.drain(self.cursor.min(target)..self.cursor.max(target));
                self.cursor = self.cursor.min(target);
            }
            Edit::Up if start > 0 => self.move_to_line_at(start - 1),
            Edit::Down if end < self.text.len() => self.move_to_line_at(end + 1),
            Edit::Up => self.recall_older(),
            Edit::Down => self.recall_newer(),
        }
    }

    fn target(&self, motion: Motion) -> usize {
        let (before, after) = self.halves();
        // An accent goes with its letter.
        let is_mark = |character: char| character.width() == Some(0);
        let is_in_word = |character: char| !character.is_whitespace();
        let up_to = |rest: &str| self.text.len() - rest.len();
        match motion {
            Motion::Left => {
                before.trim_end_matches(is_mark).char_indices().next_back().map_or(0, |(at, _)| at)
            }
            Motion::Right => {
                up_to(after.strip_prefix(|_| true).unwrap_or(after).trim_start_matches(is_mark))
            }
            Motion::WordLeft => before.trim_end().trim_end_matches(is_in_word).len(),
            Motion::WordRight => up_to(after.trim_start().trim_start_matches(is_in_word)),
            Motion::LineStart => before.rfind('\n').map_or(0, |at| at + 1),
            Motion::LineEnd => self.cursor + after.find('\n').unwrap_or(after.len()),
        }
    }

    /// Keeps the column, as far as that line reaches.
    fn move_to_line_at(&mut self, offset: usize) {
        let column = self.text[self.target(Motion::LineStart)..self.cursor].chars().count();
        self.cursor = offset;
        let (start, end) = (self.target(Motion::LineStart), self.target(Motion::LineEnd));
        self.cursor =
            self.text[start..end].char_indices().nth(column).map_or(end, |(at, _)| start + at);
    }

    fn recall_older(&mut self) {
        let index = self.recalled.as_ref().map_or(0, |(index, _)| index + 1);
        let Some(older) = self.history.get(index).cloned() else { return };
        let shown = std::mem::replace(&mut self.text, older);
        self.recalled = Some((index, self.recalled.take().map_or(shown, |(_, draft)| draft)));
        self.cursor = self.text.len();
    }

    fn recall_newer(&mut self) {
        match self.recalled.take() {
            None => return,
            Some((0, draft)) => self.text = draft,
            Some((index, draft)) => {
                self.text = self.history.get(index - 1).cloned().unwrap_or_default();
                self.recalled = Some((index - 1, draft));
            }
        }
        self.cursor = self.text.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(text: &str) -> Editor {
        let mut editor = Editor::default();
        editor.apply(Edit::Insert(text.into()));
        editor
    }

    #[test]
    fn motions_keep_to_characters_words_and_lines() {
        let mut editor = typed("first\none twe\u{301}");
        editor.apply(Edit::Remove(Motion::Left));
        editor.apply(Edit::Move(Motion::WordLeft));
        assert_eq!(editor.halves(), ("first\none ", "tw"));
        editor.apply(Edit::Up);
        editor.apply(Edit::Remove(Motion::LineStart));
        assert_eq!(editor.halves(), ("", "t\none tw"));
    }

    #[test]
    fn history_gives_the_draft_back() {
        let mut editor = typed("draft");
        ["old", "new"].iter().for_each(|prompt| editor.remember(prompt));
        let seen = [Edit::Up, Edit::Up, Edit::Up, Edit::Down, Edit::Down].map(|edit| {
            editor.apply(edit);
            editor.halves().0.to_owned()
        });
        assert_eq!(seen, ["new", "old", "old", "new", "draft"]);
    }
}
