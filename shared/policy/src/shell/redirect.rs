//! Redirections and here-documents.

use super::SYNTAX;
use super::words::Quoting;
use super::{Parse, Parser, Pending, Piece, Redirect, UNENDED, Word, name_length};

impl<'a> Parser<'a> {
    /// Skips blanks, and reads one redirection if one comes next.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect<'a>>) -> Parse<bool> {
        self.skip_blanks();
        // `{name}>file` assigns a variable.
        if let Some(inner) = self.rest.strip_prefix('{')
            && inner
                .get(name_length(inner)..)
                .is_some_and(|rest| rest.starts_with("}>") || rest.starts_with("}<"))
        {
            return Err(SYNTAX);
        }
        let start = self.rest;
        let descriptor = self.take_while(|byte| byte.is_ascii_digit());
        let length = match self.rest.as_bytes() {
            [b'<' | b'>', b'(', ..] => 0,
            [b'&', ..] if !descriptor.is_empty() => 0,
            [b'<', b'<', b'<' | b'-', ..] | [b'&', b'>', b'>', ..] => 3,
            [b'<', b'<' | b'&' | b'>', ..] | [b'>', b'>' | b'&' | b'|', ..] | [b'&', b'>', ..] => 2,
            [b'<' | b'>', ..] => 1,
            _ => 0,
        };
        if length == 0 {
            self.rest = start;
            return Ok(false);
        }
        // Some shells take a longer number for an argument.
        if descriptor.len() > 1 {
            return Err(SYNTAX);
        }
        let operator = self.take(length);
        if self.rest.starts_with("\\\n") {
            return Err(SYNTAX);
        }
        self.skip_blanks();
        let target = self.word()?;
        // To zsh, `>! file` writes `file`.
        if operator.contains('>') && target.source.starts_with('!') {
            return Err(SYNTAX);
        }
        let on_stdin = descriptor == "0" || (descriptor.is_empty() && operator.starts_with('<'));
        redirects.push(match operator {
            "<<" | "<<-" => self.heredoc(&target, operator == "<<-")?,
            "<<<" => Redirect::HereString(target),
            "<" if on_stdin => Redirect::Read(target),
            // `/dev/stdout` reopens for writing whatever file its descriptor was given to read.
            "<" | "<>" => Redirect::ReadWrite(target),
            "<&" | ">&" => match target.source.as_bytes() {
                [b'1'..=b'9' | b'-'] => Redirect::Duplicate,
                [b'0'] if on_stdin => Redirect::Duplicate,
                [b'0'..=b'9' | b'-', ..] => return Err(SYNTAX),
                // Bash expands the file name of `>&` twice.
                _ if operator == ">&" && target.pieces.is_empty() => Redirect::Write(target),
                _ => return Err(SYNTAX),
            },
            _ => Redirect::Write(target),
        });
        // To a POSIX shell, `a &> file b` runs `b`.
        self.skip_blanks();
        if operator.starts_with('&') && self.at_word() && !self.rest.starts_with("2>") {
            self.bash_only()?;
        }
        Ok(true)
    }

    fn heredoc(&mut self, word: &Word<'a>, strips_tabs: bool) -> Parse<Redirect<'a>> {
        let mut delimiter = String::from(if word.pieces.is_empty() { word.source } else { "" });
        for piece in &word.pieces {
            match piece {
                Piece::Bare(text) => delimiter.push_str(text),
                Piece::Quoted(text) if !word.source.contains(['$', '\n']) => {
                    delimiter.push_str(text)
                }
                _ => return Err(UNENDED),
            }
        }
        let expands = !word.source.contains(['\'', '"', '\\']);
        let index = self.heredocs.len();
        self.heredocs.push(Word::default());
        self.pending.push(Pending { index, delimiter, expands, strips_tabs });
        Ok(Redirect::Heredoc(index))
    }

    pub(super) fn heredoc_bodies(&mut self) -> Parse<()> {
        for pending in std::mem::take(&mut self.pending) {
            let source = self.heredoc_text(&pending)?;
            let mut pieces = Vec::new();
            if pending.expands {
                let after = std::mem::replace(&mut self.rest, source);
                self.quoted_text(Quoting::Heredoc, &mut pieces)?;
                self.rest = after;
            } else {
                pieces.push(Piece::Quoted(source.into()));
            }
            // The text is rewritten before it is expanded, which could change a command inside it.
            let rewritten = pending.strips_tabs || (pending.expands && source.contains("\\\n"));
            if rewritten {
                let spans_lines = |piece: &Piece| {
                    matches!(piece, Piece::Output { .. } | Piece::Backquoted { .. })
                };
                if pieces.iter().any(spans_lines)
                    && (source.contains("\\\n") || source.contains("<<"))
                {
                    return Err(SYNTAX);
                }
                pieces.push(Piece::Computed { quoted: true });
            }
            if let Some(body) = self.heredocs.get_mut(pending.index) {
                *body = Word { source, pieces };
            }
        }
        Ok(())
    }

    fn heredoc_text(&mut self, pending: &Pending) -> Parse<&'a str> {
        let start = self.rest;
        let mut continued: Option<String> = None;
        while !self.rest.is_empty() {
            let body = self.since(start);
            let line = self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            self.eat("\n");
            let line = if pending.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line == pending.delimiter {
                return if continued.is_none() { Ok(body) } else { Err(UNENDED) };
            }
            let backslashes = line.bytes().rev().take_while(|byte| *byte == b'\\').count();
            if let Some(head) = line.strip_suffix('\\')
                && pending.expands
                && backslashes % 2 == 1
            {
                continued.get_or_insert_default().push_str(head);
                continue;
            }
            let joined = continued.take().map(|head| head + line);
            // Bash also ends a body at a delimiter that continuations spell, and inside a
            // substitution at one that a parenthesis follows.
            let after = joined.as_deref().unwrap_or(line).strip_prefix(&pending.delimiter);
            if after
                .is_some_and(|after| after.is_empty() || (self.depth > 1 && after.contains(')')))
            {
                return Err(UNENDED);
            }
        }
        Err(UNENDED)
    }
}
