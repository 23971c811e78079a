//! The two streams, and where the cursor is on them.

use std::io::IsTerminal;
use std::os::fd::AsFd;

use hf_base::{Output, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Bold,
    Faint,
    Thought,
    Accent,
    Good,
    Warning,
    Bad,
}

impl Style {
    fn code(self) -> Option<&'static str> {
        match self {
            Style::Plain => None,
            Style::Bold => Some("1"),
            Style::Faint => Some("2"),
            Style::Thought => Some("2;3"),
            Style::Accent => Some("36"),
            Style::Good => Some("32"),
            Style::Warning => Some("33"),
            Style::Bad => Some("31"),
        }
    }
}

/// What the lines that were last written are. A blank line sets each kind off from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Block {
    Answer,
    Thought,
    Notes,
}

#[derive(Default)]
pub(crate) struct Screen {
    /// `None` where both streams are one file: writing through one keeps their order.
    stderr: Option<Output>,
    pub(crate) answers_on_terminal: bool,
    pub(crate) notes_on_terminal: bool,
    /// Notes go to a terminal that takes escape sequences.
    pub(crate) can_redraw: bool,
    has_colour: bool,
    block: Option<Block>,
    answer_is_open: bool,
    thought_is_open: bool,
    shows_status: bool,
}

fn identity(stream: &Output) -> Option<impl PartialEq + use<>> {
    rustix::fs::fstat(stream).ok().map(|stat| (stat.st_dev, stat.st_ino))
}

fn takes_escapes() -> bool {
    std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl Screen {
    pub(crate) fn new(out: &Output) -> Self {
        let stderr = Output::stderr();
        let notes_on_terminal = stderr.as_fd().is_terminal();
        let can_redraw = notes_on_terminal && takes_escapes();
        let is_shared = identity(out).is_some_and(|own| Some(own) == identity(&stderr));
        Screen {
            stderr: (!is_shared).then_some(stderr),
            answers_on_terminal: out.as_fd().is_terminal(),
            notes_on_terminal,
            can_redraw,
            has_colour: can_redraw && wants_colour(),
            ..Screen::default()
        }
    }

    /// A terminal that another part of the program draws on: one stream, and no redrawing.
    pub(crate) fn embedded() -> Self {
        Screen {
            answers_on_terminal: true,
            notes_on_terminal: true,
            has_colour: takes_escapes() && wants_colour(),
            ..Screen::default()
        }
    }

    /// A piece of the answer. Only a terminal gets anything but its very bytes.
    pub(crate) fn answer(&mut self, piece: &str, out: &mut Output) {
        if piece.is_empty() {
            return;
        }
        self.erase_status(out);
        if self.stderr.is_none() {
            self.enter(Block::Answer, out);
        }
        if self.answers_on_terminal {
            out.push(&harmless(piece));
        } else {
            out.push(piece);
        }
        self.answer_is_open = !piece.ends_with('\n');
    }

    pub(crate) fn end_answer(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.answer_is_open) {
            out.line("");
        }
    }

    pub(crate) fn thought(&mut self, piece: &str, out: &mut Output) {
        if !piece.is_empty() {
            self.enter(Block::Thought, out);
            self.paint(Style::Thought, &harmless(piece), out);
            self.thought_is_open = !piece.ends_with('\n');
        }
    }

    /// One line on stderr, whatever its parts hold.
    pub(crate) fn note(&mut self, parts: &[(Style, &str)], out: &mut Output) {
        self.enter(Block::Notes, out);
        self.paint_line(parts, out);
        self.notes(out).line("");
    }

    /// Sets the next note off from the notes before it.
    pub(crate) fn gap(&mut self, out: &mut Output) {
        if self.block == Some(Block::Notes) && self.notes_on_terminal {
            self.erase_status(out);
            self.notes(out).line("");
        }
    }

    pub(crate) fn is_mid_line(&self) -> bool {
        self.thought_is_open || (self.answer_is_open && self.stderr.is_none())
    }

    /// Draws a line that the next output replaces. It is clipped and not wrapped, and the
    /// cursor goes back to its start, so erasing it spares what another program wrote since.
    pub(crate) fn status(&mut self, parts: &[(Style, &str)], out: &mut Output) {
        self.end_line(out);
        self.notes(out).push("\x1b[?7l");
        self.paint_line(parts, out);
        self.notes(out).push("\x1b[K\x1b[?7h\r");
        self.shows_status = true;
    }

    pub(crate) fn erase_status(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.shows_status) {
            self.notes(out).push("\x1b[K");
            // What stdout writes next may reach this terminal through another program.
            self.flush();
        }
    }

    pub(crate) fn end_line(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.thought_is_open) {
            self.notes(out).line("");
        }
        if self.stderr.is_none() {
            self.end_answer(out);
        }
    }

    /// A stderr that fails must not cost the answer, so its errors are dropped.
    pub(crate) fn flush(&mut self) {
        if let Some(stderr) = &mut self.stderr {
            let _ = stderr.flush_closing();
        }
    }

    fn enter(&mut self, block: Block, out: &mut Output) {
        self.erase_status(out);
        if self.block.replace(block).is_some_and(|last| last != block) {
            self.end_line(out);
            if self.notes_on_terminal {
                self.notes(out).line("");
            }
        }
    }

    fn notes<'a>(&'a mut self, out: &'a mut Output) -> &'a mut Output {
        self.stderr.as_mut().unwrap_or(out)
    }

    fn paint_line(&mut self, parts: &[(Style, &str)], out: &mut Output) {
        for (style, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
            self.paint(*style, &text::one_line(part), out);
        }
    }

    fn paint(&mut self, style: Style, text: &str, out: &mut Output) {
        match style.code() {
            Some(code) if self.has_colour => {
                self.notes(out).push(&format!("\x1b[{code}m{text}\x1b[0m"))
            }
            _ => self.notes(out).push(text),
        }
    }
}

/// Keeps newlines and tabs, drops carriage returns, and spells out any other control.
fn harmless(piece: &str) -> String {
    let mut shown = String::with_capacity(piece.len());
    for character in piece.chars().filter(|&character| character != '\r') {
        if text::is_disruptive(character) && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
