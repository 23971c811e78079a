//! Lists, pipelines and simple commands.

use super::words::ends_word;
use super::{
    Command, Connector, MAX_DEPTH, Parse, Parser, SYNTAX, ScriptStep, TOO_DEEP, assigned_name,
};

impl<'a> Parser<'a> {
    /// Steps up to, and not including, whatever closes the list.
    pub(super) fn list(&mut self) -> Parse<Vec<ScriptStep<'a>>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let mut steps = Vec::new();
        let mut needs_more = false;
        loop {
            self.skip_lines()?;
            if self.at_list_end() {
                break;
            }
            let mut step = self.step()?;
            step.link = self.link()?;
            needs_more = matches!(step.link, Connector::And | Connector::Or | Connector::Pipe);
            steps.push(step);
        }
        self.depth -= 1;
        if needs_more { Err(SYNTAX) } else { Ok(steps) }
    }

    fn at_list_end(&self) -> bool {
        matches!(self.rest.as_bytes(), [] | [b')', ..] | [b';', b';' | b'&', ..])
            || matches!(
                self.next_token(),
                "}" | "then" | "elif" | "else" | "fi" | "do" | "done" | "esac"
            )
    }

    fn link(&mut self) -> Parse<Connector> {
        self.skip_blanks();
        let (length, link) = match self.rest.as_bytes() {
            [b'&', b'&', ..] => (2, Connector::And),
            [b'|', b'|', ..] => (2, Connector::Or),
            [b'|', b'&', ..] => (2, Connector::Pipe),
            [b'|', ..] => (1, Connector::Pipe),
            [b'&', ..] => (1, Connector::Background),
            [b'\n', ..] => (0, Connector::Then),
            _ if self.at_list_end() => (0, Connector::Then),
            [b';', ..] => (1, Connector::Then),
            _ => return Err(SYNTAX),
        };
        self.take(length);
        Ok(link)
    }

    pub(super) fn step(&mut self) -> Parse<ScriptStep<'a>> {
        self.count_token()?;
        let mut negated = false;
        // `!(...)` is a glob where extglob is on.
        while !self.rest.starts_with("!(") && self.keyword("!") {
            self.count_token()?;
            negated = !negated;
            self.skip_blanks();
        }
        let mut redirects = Vec::new();
        if let Some(command) = self.compound()? {
            while self.redirect(&mut redirects)? {}
            return Ok(ScriptStep { negated, command, redirects, link: Connector::Then });
        }
        let mut words = Vec::new();
        let mut assignments = 0;
        loop {
            if self.redirect(&mut redirects)? {
                continue;
            }
            if !self.at_word() {
                break;
            }
            let word = self.word()?;
            if words.len() == assignments && assigned_name(word.source).is_some() {
                assignments += 1;
            }
            words.push(word);
        }
        let command = match words.as_slice() {
            [] if redirects.is_empty() => return Err(SYNTAX),
            [name] if assignments == 0 && name.pieces.is_empty() && self.eat("()") => {
                self.function(name.source)?
            }
            _ => Command::Simple { words, assignments },
        };
        Ok(ScriptStep { negated, command, redirects, link: Connector::Then })
    }

    /// Skips spaces, line continuations and a comment, but not a newline.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            match self.rest.as_bytes() {
                [b' ' | b'\t', ..] => self.take(1),
                [b'\\', b'\n', ..] => self.take(2),
                [b'#', ..] => self.take_while(|byte| byte != b'\n'),
                _ => return,
            };
        }
    }

    pub(super) fn skip_lines(&mut self) -> Parse<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.heredoc_bodies()?;
            self.skip_blanks();
        }
        Ok(())
    }

    /// The next word's source, if it is short enough to be a reserved word.
    pub(super) fn next_token(&self) -> &'a str {
        let length =
            self.rest.bytes().take("function ".len()).take_while(|byte| !ends_word(*byte)).count();
        self.rest.get(..length).unwrap_or_default()
    }

    pub(super) fn keyword(&mut self, keyword: &str) -> bool {
        self.rest.starts_with(keyword) && self.next_token() == keyword && self.eat(keyword)
    }
}
