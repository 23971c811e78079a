//! Words and their quoting.

use super::SYNTAX;
use super::{Parse, Parser, Piece, Unreadable, Word};

/// Why an unfinished word is refused.
pub const UNCLOSED: Unreadable = "a quote or a substitution in it is never closed";

/// Where an expansion stands, which decides what a backslash escapes.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Double,
    Heredoc,
}

/// Whether an unquoted `byte` ends a word.
pub fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

fn is_bare(byte: u8) -> bool {
    !ends_word(byte) && !matches!(byte, b'\'' | b'"' | b'\\' | b'$' | b'`')
}

impl<'a> Parser<'a> {
    pub(super) fn at_word(&self) -> bool {
        self.peek().is_some_and(|byte| !ends_word(byte)) || self.at_stream()
    }

    pub(super) fn at_stream(&self) -> bool {
        matches!(self.rest.as_bytes(), [b'<' | b'>', b'(', ..])
    }

    pub(super) fn word(&mut self) -> Parse<Word<'a>> {
        self.count_token()?;
        if !self.at_word() {
            return Err(SYNTAX);
        }
        let start = self.rest;
        let plain = self
            .take_while(|byte| is_bare(byte) && !matches!(byte, b'*' | b'?' | b'[' | b'{' | b'~'));
        if !self.at_word() {
            return Ok(Word { source: plain, pieces: Vec::new() });
        }
        self.rest = start;
        let mut pieces = Vec::new();
        while self.at_word() {
            self.count_token()?;
            match self.rest.as_bytes() {
                [b'\'', ..] => {
                    self.take(1);
                    pieces.push(Piece::Quoted(self.take_while(|byte| byte != b'\'').into()));
                    if !self.eat("'") {
                        return Err(UNCLOSED);
                    }
                }
                [b'"', ..] => {
                    self.take(1);
                    self.quoted_text(Quoting::Double, &mut pieces)?;
                }
                [b'\\', b'\n', b' ' | b'\t', ..] => break,
                // A continuation inside a word can assemble a reserved word or an assignment.
                [b'\\', b'\n', ..] | [b'\\'] => return Err(SYNTAX),
                [b'\\', ..] => {
                    self.take(1);
                    pieces.push(Piece::Quoted(self.take_char().into()));
                }
                [b'$', ..] => pieces.push(self.dollar(Quoting::None)?),
                [b'`', ..] => pieces.push(self.backquoted(Quoting::None)?),
                [b'<' | b'>', ..] => {
                    self.take(2);
                    pieces.push(Piece::Stream(self.substitution()?));
                }
                _ => pieces.push(Piece::Bare(self.take_while(is_bare))),
            }
        }
        Ok(Word { source: self.since(start), pieces })
    }

    /// The inside of double quotes, or all of a here-document that expands.
    pub(super) fn quoted_text(
        &mut self,
        quoting: Quoting,
        pieces: &mut Vec<Piece<'a>>,
    ) -> Parse<()> {
        let closes = |byte| byte == b'"' && quoting == Quoting::Double;
        loop {
            self.count_token()?;
            let text =
                self.take_while(|byte| !closes(byte) && !matches!(byte, b'\\' | b'$' | b'`'));
            pieces.push(Piece::Quoted(text.into()));
            match self.rest.as_bytes() {
                [] if quoting == Quoting::Heredoc => return Ok(()),
                [] => return Err(UNCLOSED),
                [b'$', ..] => pieces.push(self.dollar(quoting)?),
                [b'`', ..] => pieces.push(self.backquoted(quoting)?),
                [b'\\', b'\n', ..] => drop(self.take(2)),
                [b'\\', next, ..] if closes(*next) || matches!(next, b'\\' | b'$' | b'`') => {
                    self.take(1);
                    pieces.push(Piece::Quoted(self.take(1).into()));
                }
                [b'\\', ..] => pieces.push(Piece::Quoted(self.take(1).into())),
                _ => {
                    self.take(1);
                    return Ok(());
                }
            }
        }
    }

    fn backquoted(&mut self, quoting: Quoting) -> Parse<Piece<'a>> {
        self.take(1);
        let mut script = String::new();
        loop {
            script.push_str(self.take_while(|byte| !matches!(byte, b'\\' | b'`')));
            match self.rest.as_bytes() {
                [] => return Err(UNCLOSED),
                // Shells differ on whether these two lose their backslash.
                [b'\\', b'"' | b'\n', ..] => return Err(SYNTAX),
                [b'\\', b'\\' | b'$' | b'`', ..] => {
                    self.take(1);
                    script.push_str(self.take(1));
                }
                [b'\\', ..] => script.push_str(self.take(1)),
                _ => {
                    self.take(1);
                    return Ok(Piece::Backquoted { script, quoted: quoting != Quoting::None });
                }
            }
        }
    }
}
