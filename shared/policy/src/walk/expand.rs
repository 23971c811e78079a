//! Turns words into arguments, listing the commands inside them on the way.

use std::borrow::Cow;
use std::ops::Range;

use super::directories::Directories;
use super::{BYTES_PER_UNIT, DENSE_BYTES_PER_UNIT, Heredocs, Listing, Walker};
use crate::arg::{Arg, ArgForm};
use crate::pattern;
use crate::shell::{self, Command, Piece, Redirect, ScriptStep, Word};

impl Walker<'_> {
    pub(super) fn expand_all<'s>(
        &mut self,
        words: &'s [Word],
        heredocs: Heredocs,
        at: &Directories,
    ) -> Vec<Arg<'s>> {
        let mut args = Vec::with_capacity(words.len());
        words.iter().for_each(|word| self.expand(word, heredocs, at, &mut args));
        args
    }

    /// The value of an assignment is one word, in which braces and globs mean nothing.
    pub(super) fn expand_assignment<'s>(
        &mut self,
        word: &'s Word,
        heredocs: Heredocs,
        at: &Directories,
    ) -> Arg<'s> {
        if !self.spend_on(word) {
            return Arg::new(word.source, ArgForm::OneUnknown);
        }
        match self.escaped_text(word, heredocs, at) {
            _ if word.pieces.is_empty() => Arg::of(word.source),
            Ok(text) if !word.source.contains('~') => Arg::of(pattern::unescape(&text)),
            _ => Arg::new(word.source, ArgForm::OneUnknown),
        }
    }

    pub(super) fn expand<'s>(
        &mut self,
        word: &'s Word,
        heredocs: Heredocs,
        at: &Directories,
        args: &mut Vec<Arg<'s>>,
    ) {
        if !self.spend_on(word) {
            return args.push(Arg::new(word.source, ArgForm::Unknown));
        }
        match word.pieces.as_slice() {
            [] if names_a_program(word.source) => {
                return args.push(Arg::new(word.source, ArgForm::OneUnknown));
            }
            [] => return args.push(Arg::of(word.source)),
            [Piece::Quoted(text)] => {
                self.hazards.holds_subscript |= has_subscript(text);
                return args.push(Arg::of(&**text));
            }
            _ => {}
        }
        let alternatives = self.escaped_text(word, heredocs, at).and_then(|text| {
            match pattern::expand_braces(&text) {
                // A POSIX shell leaves braces alone, and `sh` may be either kind.
                Some(texts) if self.dialect == shell::ShellKind::Bash || texts == [text] => {
                    Ok(texts)
                }
                _ => Err(ArgForm::Unknown),
            }
        });
        match alternatives {
            Ok(texts) => {
                self.spend(
                    texts.iter().skip(1).map(|text| 1 + text.len() / DENSE_BYTES_PER_UNIT).sum(),
                );
                let may_vanish = texts.len() > 1;
                args.extend(texts.into_iter().map(|text| match self.finish(text) {
                    Some(arg) if !(may_vanish && arg.text.is_empty()) => arg,
                    _ => Arg::new(word.source, ArgForm::Unknown),
                }));
            }
            Err(form) => args.push(Arg::new(word.source, form)),
        }
    }

    fn spend_on(&mut self, word: &Word) -> bool {
        self.spend(1 + word.pieces.len() + word.source.len() / BYTES_PER_UNIT)
    }

    /// Tilde expansion, and the choice between a glob and a plain word.
    fn finish(&self, mut text: String) -> Option<Arg<'static>> {
        if let Some(rest) = text.strip_prefix('~') {
            if self.unsettled || !(rest.is_empty() || rest.starts_with('/')) {
                return None;
            }
            text = pattern::escape(self.workspace.home()?) + rest;
        } else if names_a_program(&text)
            || (shell::assigned_name(&text).is_some()
                && (text.contains("=~") || text.contains(":~")))
        {
            return None;
        }
        match pattern::is_glob(&text) {
            // To zsh, `***/` goes down through every link.
            true if self.unsettled || text.contains("***/") => None,
            true => Some(Arg::new(text, ArgForm::Glob)),
            false => Some(Arg::of(pattern::unescape(&text))),
        }
    }

    /// The word with a backslash before each quoted special character, or the form of its unknown value.
    fn escaped_text(
        &mut self,
        word: &Word,
        heredocs: Heredocs,
        at: &Directories,
    ) -> Result<String, ArgForm> {
        self.note_secrets(word);
        let mut text = String::new();
        let (mut unknown, mut splits) = (false, false);
        let has_late_tilde = word.source.contains("\"~") || word.source.contains("'~");
        let may_have_braces = word.source.contains(',');
        for piece in &word.pieces {
            let (value, quoted): (Option<Cow<str>>, bool) = match piece {
                Piece::Bare(bare) => {
                    splits |= bare.contains(['*', '?', '[', '{']);
                    text.push_str(bare);
                    continue;
                }
                // `""~` and `~"/x"` keep their tilde.
                Piece::Quoted(_) if text == "~" => (None, true),

                Piece::Quoted(quoted) if quoted.is_empty() && has_late_tilde => (None, true),
                Piece::Quoted(quoted) => (Some(Cow::Borrowed(quoted)), true),
                Piece::Variable { name, quoted } => {
                    (self.variable(name, at).map(Cow::Owned), *quoted)
                }
                Piece::Computed { quoted } => (None, *quoted),
                Piece::Arithmetic(expression) => {
                    self.arithmetic(expression);
                    (None, true)
                }
                Piece::Output { .. } if self.fuel == 0 => (None, false),
                Piece::Output { steps, quoted } => {
                    self.subshell(steps, heredocs, at);
                    (self.known_output(steps, heredocs, at).map(Cow::Owned), *quoted)
                }
                Piece::Backquoted { script, quoted } => {
                    self.script(script, self.dialect, at);
                    (None, *quoted)
                }
                Piece::Stream(steps) => {
                    self.subshell(steps, heredocs, at);
                    if word.pieces.len() == 1 {
                        return Err(ArgForm::Stream);
                    }
                    (None, true)
                }
            };
            // Unquoted, a value is split and globbed; and braces are expanded before names are read.
            let intact = |value: &Cow<str>| {
                let plain = !value.is_empty()
                    && !value.contains([' ', '\t', '\n', '*', '?', '[', ']', '\\']);
                (quoted || (plain && !may_have_braces)) && text != "~"
            };
            match value.filter(|value| self.spend(value.len() / BYTES_PER_UNIT)).filter(intact) {
                Some(value) => pattern::escape_into(&mut text, &value),
                _ => (unknown, splits) = (true, splits || !quoted),
            }
        }
        self.hazards.holds_subscript |= text.contains('[') && has_subscript(&text);
        match (unknown, splits) {
            (false, _) => Ok(text),
            (true, false) => Err(ArgForm::OneUnknown),
            (true, true) => Err(ArgForm::Unknown),
        }
    }

    fn variable(&self, name: &str, at: &Directories) -> Option<String> {
        match name {
            _ if self.unsettled => None,
            "HOME" => self.workspace.home.clone(),
            "PWD" => at.only().map(|directory| directory.logical.to_string()),
            // The shell sets its own variables, such as `_` and `RANDOM`, whatever a loop put there.
            _ if name == "_" || super::variables::is_inherited(name) => None,
            _ => self
                .variables
                .iter()
                .rfind(|(bound, _)| bound == name)
                .map(|(_, value)| value.clone()),
        }
    }

    /// The two substitutions that agents use for fixed text: `$(pwd)`, and `$(cat <<'EOF' ...)`.
    fn known_output(
        &self,
        steps: &[ScriptStep],
        heredocs: Heredocs,
        at: &Directories,
    ) -> Option<String> {
        let [ScriptStep { command: Command::Simple { words, .. }, redirects, .. }] = steps else {
            return None;
        };
        match (words.as_slice(), redirects.as_slice()) {
            ([word], []) if word.source == "pwd" => self.variable("PWD", at),
            ([word], [Redirect::Heredoc(index)]) if word.source == "cat" && !self.unsettled => {
                match heredocs.get(*index)?.pieces.as_slice() {
                    [Piece::Quoted(body)] => Some(body.trim_end_matches('\n').to_owned()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The words that `args` become once globs are matched against the disk as it is now.
    pub(super) fn values_of(&mut self, args: &[Arg], at: &Directories) -> Option<Vec<String>> {
        let mut values = Vec::new();
        for arg in args {
            match arg.form {
                ArgForm::Literal => values.push(arg.text.to_string()),
                ArgForm::Glob => {
                    for directory in at.known()? {
                        values.extend(self.disk.expand(&directory.real, &arg.text)?);
                    }
                }
                _ => return None,
            }
        }
        Some(values)
    }

    /// Whether the matches of the globs among `args` may be relied on.
    pub(super) fn may_list(&self, args: &[Arg]) -> bool {
        self.assumptions.is_some() || args.iter().all(|arg| arg.form != ArgForm::Glob)
    }

    /// Records that they were, by the effects in `later`.
    pub(super) fn assume_listed(&mut self, args: &[Arg], at: &Directories, later: Range<usize>) {
        let Some(assumptions) = &mut self.assumptions else { return };
        for glob in args.iter().filter(|arg| arg.form == ArgForm::Glob) {
            assumptions.listings.extend(at.known().unwrap_or_default().iter().map(|directory| {
                Listing {
                    from: directory.real.clone(),
                    glob: glob.text.to_string(),
                    later: later.clone(),
                }
            }));
        }
    }
}

/// Whether text looks like `a[$(command)]`, which runs the command if it is ever evaluated.
fn has_subscript(text: &str) -> bool {
    text.split_once('[').is_some_and(|(_, index)| index.contains("$(") || index.contains('`'))
}

/// To zsh, the word `=git` is the path of that program.
fn names_a_program(word: &str) -> bool {
    word.strip_prefix('=').is_some_and(|name| name.starts_with(|c| !matches!(c, '=' | '~')))
}
