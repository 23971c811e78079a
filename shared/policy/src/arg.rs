//! A word after expansion, as far as it can be known before the command runs.

use std::borrow::Cow;

use crate::pattern;

/// How much is known about a word.
#[derive(Clone, Copy, PartialEq)]
pub enum ArgForm {
    Literal,
    /// The text is a shell pattern, with a backslash before each quoted special character.
    Glob,
    /// Any number of paths that `find` meets at or under the path in the text. `links` is false if
    /// it keeps only plain files.
    Found {
        links: bool,
    },
    /// The name of the pipe of a `<(...)`.
    Stream,
    /// Exactly one word, of unknown text. Here and below the text is the source, for messages.
    OneUnknown,
    /// Any number of unknown words.
    Unknown,
}

/// One word of a command.
#[derive(Clone)]
pub struct Arg<'a> {
    pub text: Cow<'a, str>,
    pub form: ArgForm,
}

impl<'a> Arg<'a> {
    /// A word of the given form.
    pub fn new(text: impl Into<Cow<'a, str>>, form: ArgForm) -> Self {
        Self { text: text.into(), form }
    }

    /// A literal word.
    pub fn of(text: impl Into<Cow<'a, str>>) -> Self {
        Self::new(text, ArgForm::Literal)
    }

    /// The word's text, if that is all that it can be.
    pub fn literal(&self) -> Option<&str> {
        (self.form == ArgForm::Literal).then_some(&self.text)
    }

    /// Whether this is surely the word `text`.
    pub fn is(&self, text: &str) -> bool {
        self.literal() == Some(text)
    }

    /// Whether nothing is known of its text.
    pub fn is_unknown(&self) -> bool {
        matches!(self.form, ArgForm::OneUnknown | ArgForm::Unknown)
    }

    /// Whether this stands for the names of files, however many there are.
    pub fn is_pattern(&self) -> bool {
        matches!(self.form, ArgForm::Glob | ArgForm::Found { .. })
    }

    /// Whether this may be several words.
    pub fn may_spread(&self) -> bool {
        self.is_pattern() || self.form == ArgForm::Unknown
    }

    /// Whether it is known to begin with a dash, and is not `-` alone.
    pub fn is_option(&self) -> bool {
        !self.is_unknown() && self.text.len() > 1 && self.text.starts_with('-')
    }

    /// Whether this might turn out to be the word `text`.
    pub fn may_be(&self, text: &str) -> bool {
        match self.form {
            ArgForm::Literal => self.text == text,
            ArgForm::Glob => {
                pattern::NamePattern::shell(&self.text).is_none_or(|name| name.matches(text))
            }
            ArgForm::Stream => false,
            ArgForm::Found { .. } | ArgForm::OneUnknown | ArgForm::Unknown => true,
        }
    }

    /// The same word, without a copy of its text.
    pub fn borrowed(&self) -> Arg<'_> {
        Arg::new(&*self.text, self.form)
    }

    /// The same word, free of the script that it came from.
    pub fn owned(&self) -> Arg<'static> {
        Arg::new(self.text.to_string(), self.form)
    }

    /// The variable that this word sets, if it is one `NAME=value` or one name.
    pub fn variable(&self) -> Option<&str> {
        let name = match self.form {
            ArgForm::Literal => self.text.split('=').next()?,
            ArgForm::OneUnknown => self.text.split_once('=')?.0,
            _ => return None,
        };
        let name = name.strip_suffix('+').unwrap_or(name);
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_name && !name.is_empty()).then_some(name)
    }

    /// The last component of a program's path.
    pub fn program(&self) -> Option<&str> {
        self.literal().map(base_name)
    }
}

/// A simple command after expansion.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// The `NAME=value` prefixes, then the program and its arguments.
    pub words: &'a [Arg<'a>],
    pub assignments: usize,
}

impl<'a> Invocation<'a> {
    /// The `NAME=value` words before the program.
    pub fn prefix(&self) -> &'a [Arg<'a>] {
        self.words.get(..self.assignments).unwrap_or_default()
    }

    /// The program and its arguments.
    pub fn argv(&self) -> &'a [Arg<'a>] {
        self.words.get(self.assignments..).unwrap_or_default()
    }
}

/// The last component of a path.
pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Words as one would type them, cut short so that a verdict's reason has room for the rest.
pub fn show(args: &[Arg]) -> String {
    let mut text = String::with_capacity(SHOWN);
    for arg in args {
        if text.len() > SHOWN {
            break;
        }
        if !text.is_empty() {
            text.push(' ');
        }
        match arg.form {
            ArgForm::Literal => text.push_str(&quote(&arg.text)),
            ArgForm::Found { .. } => text.push_str("{}"),
            _ => text.push_str(&arg.text),
        }
    }
    if text.len() > SHOWN { shorten(&text).into_owned() } else { text }
}

const SHOWN: usize = 80;

/// `text`, cut to the length that a reason shows.
pub fn shorten(text: &str) -> Cow<'_, str> {
    match text.get(..text.floor_char_boundary(SHOWN)) {
        Some(head) if head.len() < text.len() => format!("{head}...").into(),
        _ => text.into(),
    }
}

/// `word` as one would type it to a shell.
pub fn quote(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+=/.,:@%^[".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}
