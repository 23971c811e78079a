//! One word of a `run:` pattern.

use glob::{MatchOptions, Pattern};

use crate::arg::{Arg, ArgForm, base_name};
use crate::pattern;
use crate::shell::{self, Piece};

/// What one word of a rule matches.
#[derive(Clone)]
pub enum WordPattern {
    /// A `*` by itself: any one word.
    Any,
    Exact(String),
    /// A word with a `*` in it.
    Wild(Pattern),
}

impl WordPattern {
    /// What a word of a rule may stand for: each alternative of its braces, and last, if it has
    /// any, the word as it is written.
    pub fn choices(word: &shell::Word, home: Option<&str>) -> Result<Vec<Self>, &'static str> {
        if word.source == "*" {
            return Ok(vec![Self::Any]);
        }
        if word.pieces.is_empty() && !word.source.contains(['*', '{', '~']) {
            return Ok(vec![Self::Exact(word.source.to_owned())]);
        }
        let mut text = String::from(if word.pieces.is_empty() { word.source } else { "" });
        for piece in &word.pieces {
            match piece {
                Piece::Bare(bare) => text.push_str(bare),
                Piece::Quoted(quoted) => pattern::escape_into(&mut text, quoted),
                _ => return Err("it cannot hold a variable or a substitution"),
            }
        }
        if let Some(home) = home
            && (word.source == "~" || word.source.starts_with("~/"))
        {
            text.replace_range(..1, &pattern::escape(home));
        }
        let texts = pattern::expand_braces(&text).unwrap_or_else(|| vec![text.clone()]);
        let mut choices =
            texts.iter().map(|text| Self::new(text)).collect::<Result<Vec<_>, _>>()?;
        if texts != [&*text] {
            choices.push(Self::Exact(pattern::unescape(&text)));
        }
        Ok(choices)
    }

    fn new(text: &str) -> Result<Self, &'static str> {
        if !pattern::characters(text).any(|(_, c, live)| live && c == '*') {
            return Ok(Self::Exact(pattern::unescape(text)));
        }
        let glob: String = pattern::characters(text)
            .map(|(_, c, live)| match c {
                '*' if live => "*".to_owned(),
                _ => Pattern::escape(c.encode_utf8(&mut [0; 4])),
            })
            .collect();
        Pattern::new(&glob).map(Self::Wild).map_err(|_| "`**` must be a whole component of a path")
    }

    /// The word as a rule would spell it, without quotes.
    pub fn text(&self) -> &str {
        match self {
            Self::Any => "*",
            Self::Exact(text) => text,
            Self::Wild(pattern) => pattern.as_str(),
        }
    }

    /// Whether it begins with a dash, and is not `-` alone.
    pub fn is_option(&self) -> bool {
        Arg::of(self.text()).is_option()
    }

    /// The strict match that allowing needs. A `*` in a word stays within one component of a path,
    /// and makes neither an option nor a `..`.
    pub fn matches_strictly(&self, arg: &Arg) -> bool {
        match self {
            Self::Any => !arg.may_spread(),
            Self::Exact(text) => arg.is(text),
            Self::Wild(pattern) => arg.literal().is_some_and(|text| {
                let climbs = |text: &str| text.split('/').filter(|name| *name == "..").count();
                let options =
                    MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
                (self.is_option() || !text.starts_with('-'))
                    && climbs(text) <= climbs(pattern.as_str())
                    && pattern.matches_with(text, options)
            }),
        }
    }

    /// The wide match that refusing takes, in which a `*` is any text.
    pub fn is(&self, arg: &Arg) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(text) => arg.is(text),
            Self::Wild(pattern) => arg.literal().is_some_and(|text| pattern.matches(text)),
        }
    }

    /// Whether a word that is not literal could turn out to match.
    pub fn may_be(&self, arg: &Arg) -> bool {
        match self {
            Self::Exact(text) => arg.may_be(text),
            _ => arg.form != ArgForm::Stream,
        }
    }

    /// Whether this names the program `name`, in whatever directory.
    pub fn names_program(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(text) => pattern::comparable(base_name(text)) == pattern::comparable(name),
            Self::Wild(pattern) => {
                let case_sensitive = !pattern::NAMES_FOLD;
                let options = MatchOptions { case_sensitive, ..MatchOptions::new() };
                Pattern::new(base_name(pattern.as_str()))
                    .map_or(true, |last| last.matches_with(name, options))
            }
        }
    }
}
