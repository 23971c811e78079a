//! Everything that begins with `$`.

use super::SYNTAX;
use super::UNENDED;
use super::words::{Quoting, UNCLOSED};
use super::{Parse, Parser, Piece, ScriptStep, name_length};

/// Whether the text after a `$` is plain to bash and a variable to zsh, where `$~name` takes its
/// value for a glob, and a glob can run commands.
fn has_zsh_flags(text: &str) -> bool {
    let name = text.trim_start_matches(['~', '=', '^', '+', '#']);
    name.len() < text.len() && name.starts_with(|c: char| c.is_alphanumeric() || "_@*".contains(c))
}

impl<'a> Parser<'a> {
    pub(super) fn dollar(&mut self, quoting: Quoting) -> Parse<Piece<'a>> {
        let quoted = quoting != Quoting::None;
        self.take(1);
        if self.eat("((") {
            return self.arithmetic().map(Piece::Arithmetic);
        }
        if self.eat("(") {
            return Ok(Piece::Output { steps: self.substitution()?, quoted });
        }
        if self.eat("{") {
            return self.parameter(quoted);
        }
        match self.rest.as_bytes() {
            [b'\'', ..] if !quoted => self.c_string(),
            [b'"', ..] if !quoted => Err(SYNTAX),
            [b'[', ..] | [b'\\', b'\n', ..] => Err(SYNTAX),
            _ if has_zsh_flags(self.rest) => Err(SYNTAX),
            [first @ (b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!'), ..] => {
                self.take(1);
                self.no_zsh_arithmetic()?;
                Ok(Piece::Computed { quoted: quoted && *first != b'@' })
            }
            _ => match self.take(name_length(self.rest)) {
                "" => Ok(Piece::Quoted("$".into())),
                _ if self.rest.starts_with("\\\n") && quoted => Err(SYNTAX),
                name => self.no_zsh_arithmetic().map(|()| match self.rest.as_bytes() {
                    // To zsh, `$a:h` is the directory of `$a`.
                    [b':', b'a'..=b'z' | b'A'..=b'Z' | b'&', ..] => Piece::Computed { quoted },
                    _ => Piece::Variable { name, quoted },
                }),
            },
        }
    }

    /// To zsh, the `[i=1]` of `$a[i=1]` or `$10[i=1]` is arithmetic, which can assign.
    fn no_zsh_arithmetic(&self) -> Parse<()> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if after.starts_with('[') { Err(SYNTAX) } else { Ok(()) }
    }

    /// The commands of `$(...)` or `<(...)`, whose opener has been read.
    pub(super) fn substitution(&mut self) -> Parse<Vec<ScriptStep<'a>>> {
        let start = self.rest;
        let outer = std::mem::take(&mut self.pending);
        let steps = self.list()?;
        // Shells differ on where a here-document begins when its line ends inside a substitution.
        if !self.pending.is_empty() || (!outer.is_empty() && self.since(start).contains('\n')) {
            return Err(UNENDED);
        }
        self.pending = outer;
        if self.eat(")") { Ok(steps) } else { Err(UNCLOSED) }
    }

    /// An expression with no quoting or substitution in it, and its closing `))`.
    pub(super) fn arithmetic(&mut self) -> Parse<&'a str> {
        let start = self.rest;
        let mut open = 0_usize;
        loop {
            match self.rest.as_bytes() {
                [b')', b')', ..] if open == 0 => {
                    let expression = self.since(start);
                    self.take(2);
                    return Ok(expression);
                }
                [b'$', b'(', ..] => return Err(SYNTAX),
                [b'(', ..] => open += 1,
                [b')', ..] => open = open.checked_sub(1).ok_or(SYNTAX)?,
                [byte, ..]
                    if byte.is_ascii_alphanumeric() || b" \t_$+-*/%<>=!&|^~?:,;".contains(byte) => {
                }
                _ => return Err(SYNTAX),
            }
            self.take(1);
        }
    }

    /// The forms of `${...}` that neither assign nor evaluate a variable's text as code.
    fn parameter(&mut self, quoted: bool) -> Parse<Piece<'a>> {
        let counted = self.eat("#");
        let name = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let many = name.is_empty() && self.eat("@") || self.eat("[@]");
        if name.is_empty() && !many {
            return Err(SYNTAX);
        }
        let operation = self.take_while(|byte| byte != b'}');
        if !self.eat("}") {
            return Err(UNCLOSED);
        }
        if operation.is_empty() && !counted && !many {
            return Ok(Piece::Variable { name, quoted });
        }
        let digits = |text: &[u8], also: &[u8]| {
            text.iter().all(|byte| byte.is_ascii_digit() || also.contains(byte))
        };
        let inert = match operation.as_bytes() {
            [] => true,
            [b'[', index @ .., b']'] => digits(index, b"*"),
            [b':', b'-' | b'+' | b'?', word @ ..]
            | [b'-' | b'+' | b'?' | b'#' | b'%' | b'/' | b'^' | b',', word @ ..] => {
                !word.iter().any(|byte| b"'\"`\\({[\n".contains(byte))
                    && !operation.split('$').skip(1).any(has_zsh_flags)
            }
            [b':', range @ ..] => digits(range, b": -"),
            _ => false,
        };
        if inert {
            Ok(Piece::Computed { quoted: quoted && !many && !operation.contains('@') })
        } else {
            Err(SYNTAX)
        }
    }

    /// `$'...'`. Its rarer escapes make it a word of unknown text.
    fn c_string(&mut self) -> Parse<Piece<'a>> {
        self.bash_only()?;
        self.take(1);
        let mut text = String::new();
        let mut known = true;
        loop {
            text.push_str(self.take_while(|byte| !matches!(byte, b'\\' | b'\'')));
            if self.eat("'") {
                return Ok(if known {
                    Piece::Quoted(text.into())
                } else {
                    Piece::Computed { quoted: true }
                });
            }
            if !self.eat("\\") {
                return Err(UNCLOSED);
            }
            match self.take_char() {
                "n" => text.push('\n'),
                "t" => text.push('\t'),
                "r" => text.push('\r'),
                itself @ ("\\" | "'" | "\"") => text.push_str(itself),
                _ => known = false,
            }
        }
    }
}
