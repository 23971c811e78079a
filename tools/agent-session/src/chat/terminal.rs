//! The terminal: the conversation scrolls by, and under it is a footer that is redrawn.
//!
//! There is no alternate screen, so all that was said stays in the scrollback. To let text stream
//! in above the footer in the middle of a line, the column at which it stopped is remembered.

use std::io::IsTerminal;

use hf_base::{Failure, Output, Result, text};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const MARK_PASTES: &str = "\x1b[?2004h";
const STOP_MARKING_PASTES: &str = "\x1b[?2004l";
const TAB_STOP: usize = 8;

/// What stands under the conversation.
#[derive(Clone, Default, PartialEq)]
pub struct Footer {
    pub prompt: &'static str,
    /// The typed text before the cursor, and after it.
    pub typed: (String, String),
    pub hint: String,
}

/// Dropping it gives the terminal back as it was.
pub struct ChatTerminal {
    out: Output,
    original: Termios,
    /// Where the conversation stopped in its last line.
    column: usize,
    /// It stopped at the right edge, so the cursor is in a new line already.
    has_wrapped: bool,
    /// The footer on the screen, and the row of it that the cursor is in.
    drawn: Option<(Footer, usize)>,
}

impl ChatTerminal {
    /// Fails with status 2 where there is no terminal to talk at.
    pub fn check() -> Result<()> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if stdin().is_terminal() && stdout().is_terminal() && !is_dumb {
            return Ok(());
        }
        Err(Failure::usage("chat needs a terminal that can move its cursor, on stdin and stdout")
            .advising("a script uses `agent-session start` and `send`"))
    }

    /// Takes the keyboard.
    pub fn open() -> Result<ChatTerminal> {
        let original = termios::tcgetattr(stdin()).map_err(unusable)?;
        let mut terminal = ChatTerminal {
            out: Output::stdout(),
            original,
            column: 0,
            has_wrapped: false,
            drawn: None,
        };
        terminal.take_keyboard()?;
        Ok(terminal)
    }

    /// Adds to the conversation. `text` must be harmless already.
    pub fn print(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.erase_footer();
        let text = if self.has_wrapped { text.strip_prefix('\n').unwrap_or(text) } else { text };
        self.out.push(text);
        let (width, _) = size();
        self.column = column_after(self.column, text, width);
        self.has_wrapped = self.column == width;
        if self.has_wrapped {
            self.out.push(" \r");
            self.column = 0;
        }
    }

    /// Adds whole lines to the conversation.
    pub fn print_lines(&mut self, text: &str) {
        if self.column > 0 || self.has_wrapped {
            self.print("\n");
        }
        self.print(text);
    }

    /// Draws `footer` under the conversation, and writes everything out.
    pub fn show(&mut self, footer: Footer) -> Result<()> {
        if self.drawn.as_ref().is_none_or(|(drawn, _)| *drawn != footer) {
            self.erase_footer();
            let (rows, (row, column)) = lay_out(&footer, size());
            self.out.push(if self.column > 0 { "\n" } else { "" });
            self.out.push(&rows.join("\n"));
            self.move_up(rows.len() - 1 - row);
            self.out.push(&format!("\x1b[{}G", column + 1));
            self.drawn = Some((footer, row));
        }
        self.out.flush()
    }

    /// Ctrl-L.
    pub fn clear(&mut self) {
        self.out.push("\x1b[H\x1b[2J");
        (self.column, self.has_wrapped, self.drawn) = (0, false, None);
    }

    /// Ctrl-Z: returns once the shell has brought us back.
    pub fn suspend(&mut self) -> Result<()> {
        self.give_back();
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
        self.take_keyboard()
    }

    fn take_keyboard(&mut self) -> Result<()> {
        let mut raw = self.original.clone();
        raw.local_modes -=
            LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG | LocalModes::IEXTEN;
        raw.input_modes -= InputModes::ICRNL;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw).map_err(unusable)?;
        self.out.push(MARK_PASTES);
        Ok(())
    }

    /// A terminal that has gone needs no restoring, so failures are dropped.
    fn give_back(&mut self) {
        self.erase_footer();
        self.print_lines("");
        self.out.push(STOP_MARKING_PASTES);
        let _ = self.out.flush_closing();
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.original);
    }

    fn erase_footer(&mut self) {
        let Some((_, row)) = self.drawn.take() else { return };
        self.move_up(row);
        // The first row apart: tmux copies a screen that is erased from its top into the scrollback.
        self.out.push("\r\x1b[K\x1b[C\x1b[J\r");
        if self.column > 0 {
            self.out.push(&format!("\x1b[A\x1b[{}G", self.column + 1));
        }
    }

    fn move_up(&mut self, rows: usize) {
        if rows > 0 {
            self.out.push(&format!("\x1b[{rows}A"));
        }
    }
}

impl Drop for ChatTerminal {
    fn drop(&mut self) {
        self.give_back();
    }
}

/// `text`, dimmed unless `NO_COLOR` says otherwise.
pub fn faint(text: &str) -> String {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_plain { text.to_owned() } else { format!("\x1b[2m{text}\x1b[0m") }
}

fn unusable(error: rustix::io::Errno) -> Failure {
    Failure::usage(error).at("cannot use the terminal")
}

/// Columns and rows.
fn size() -> (usize, usize) {
    match termios::tcgetwinsize(stdout()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => (size.ws_col.into(), size.ws_row.into()),
        _ => (80, 24),
    }
}

/// Where the cursor is once `text` has been written from `column`. At the edge it is `width`.
fn column_after(mut column: usize, text: &str, width: usize) -> usize {
    let last_line = match text.rsplit_once('\n') {
        Some((_, last_line)) => {
            column = 0;
            last_line
        }
        None => text,
    };
    for character in text::without_colour(last_line).chars() {
        column = match (character, character.width().unwrap_or(0)) {
            ('\t', _) => (column + 1).next_multiple_of(TAB_STOP).min(width - 1).max(column),
            (_, cells) if column + cells > width => cells,
            (_, cells) => column + cells,
        };
    }
    column
}

/// The footer's rows, none of which reaches the edge, and the cursor's row and column. Rows that
/// had scrolled off the screen could not be erased, so a long text shows only its cursor's part.
fn lay_out(footer: &Footer, (width, height): (usize, usize)) -> (Vec<String>, (usize, usize)) {
    let (mut rows, mut row, mut column) = (Vec::new(), String::new(), 0);
    let mut add = |piece: &str| {
        for character in piece.chars() {
            let shown = match character {
                '\n' => String::new(),
                '\t' => "    ".to_owned(),
                _ => text::one_line(&character.to_string()).into_owned(),
            };
            if character == '\n' || column + shown.width() >= width {
                rows.push(std::mem::replace(&mut row, "  ".to_owned()));
                column = 2;
            }
            column += shown.width();
            row += &shown;
        }
        (rows.len(), column)
    };
    add(footer.prompt);
    let (cursor_row, cursor_column) = add(&footer.typed.0);
    add(&footer.typed.1);
    rows.push(row);
    let room = height.saturating_sub(4).max(1);
    let first = (cursor_row + 1).saturating_sub(room);
    let mut shown: Vec<String> = rows.into_iter().skip(first).take(room).collect();
    if !footer.hint.is_empty() {
        shown
            .push(faint(&format!("  {}", footer.hint).chars().take(width - 1).collect::<String>()));
    }
    shown.insert(0, String::new());
    (shown, (cursor_row - first + 1, cursor_column))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_column_follows_wraps_colours_and_wide_characters() {
        assert_eq!(column_after(7, "ab\n\x1b[2mc\x1b[0m\td", 20), 9);
        assert_eq!(column_after(8, "ab", 10), 10);
        assert_eq!(column_after(9, "界", 10), 2);
    }

    #[test]
    fn a_long_text_shows_the_rows_at_its_cursor() {
        let typed = ("1\n2\n3\n45678901".into(), "\nrest".into());
        let (rows, cursor) = lay_out(&Footer { prompt: "> ", typed, hint: String::new() }, (8, 7));
        assert_eq!(
            (rows, cursor),
            (["", "  3", "  45678", "  901"].map(String::from).to_vec(), (3, 5))
        );
    }
}
