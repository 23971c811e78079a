//! Splits arguments into options and operands, as `getopt_long` does.

use crate::arg::{Arg, ArgForm};

/// Whether `word` is in a list of words with spaces between them.
pub fn listed(list: &str, word: &str) -> bool {
    list.contains(word) && list.split(' ').any(|entry| entry == word)
}

/// The options of one program.
#[derive(Clone, Copy)]
pub struct ProgramOptions {
    /// Short options in getopt's notation: `:` after a letter that takes a value, `::` if the value
    /// is optional, and so attached.
    pub short: &'static str,
    /// Long options, with spaces between them: `=` after one that needs a value. The others may be
    /// given one with `=`.
    pub long: &'static str,
}

/// One option or operand.
pub enum Item<'a> {
    /// The name has no dashes.
    Option {
        name: &'a str,
        value: Option<Arg<'a>>,
    },
    Operand(&'a Arg<'a>),
    /// An option that is not listed, or a word that could be one.
    Strange(&'a Arg<'a>),
}

/// An iterator over the options and operands of one command.
pub struct Scanner<'a> {
    options: ProgramOptions,
    rest: &'a [Arg<'a>],
    /// The word and the letters left of a cluster such as `-rni`.
    cluster: Option<(&'a Arg<'a>, &'a str)>,
    only_operands: bool,
    last_length: usize,
}

impl<'a> Scanner<'a> {
    /// A scanner at the first of `args`.
    pub fn new(options: ProgramOptions, args: &'a [Arg<'a>]) -> Self {
        Self { options, rest: args, cluster: None, only_operands: false, last_length: 0 }
    }

    /// The words after the last item.
    pub fn rest(&self) -> &'a [Arg<'a>] {
        self.rest
    }

    /// Whether `value` was the whole of the last word read.
    pub fn ends_on(&self, value: &Arg) -> bool {
        self.last_length == value.text.len()
    }

    /// Takes the next word as it is, for an option with a second value.
    pub fn next_word(&mut self) -> Option<&'a Arg<'a>> {
        let (word, rest) = self.rest.split_first()?;
        (self.rest, self.last_length) = (rest, word.text.len());
        Some(word)
    }

    fn with_next_word(&mut self, name: &'a str) -> Item<'a> {
        match self.next_word() {
            Some(word) if word.form == ArgForm::Unknown => Item::Strange(word),
            word => Item::Option { name, value: word.map(Arg::borrowed) },
        }
    }

    fn short(&mut self, word: &'a Arg<'a>, letters: &'a str) -> Item<'a> {
        let Some((name, rest)) = letters.split_at_checked(1).filter(|(name, _)| *name != ":")
        else {
            return Item::Strange(word);
        };
        let Some((_, marks)) = self.options.short.split_once(name) else {
            return Item::Strange(word);
        };
        match (marks.starts_with(':'), rest) {
            (true, "") if !marks.starts_with("::") => self.with_next_word(name),
            (_, "") => Item::Option { name, value: None },
            (true, _) => Item::Option { name, value: Some(attached(word, rest)) },
            (false, _) => {
                self.cluster = Some((word, rest));
                Item::Option { name, value: None }
            }
        }
    }

    fn long(&mut self, word: &'a Arg<'a>, text: &'a str) -> Item<'a> {
        let (name, value) =
            text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let needs_value =
            || self.options.long.split(' ').any(|entry| entry.strip_suffix('=') == Some(name));
        match value {
            _ if name.is_empty() => Item::Strange(word),
            None if needs_value() => self.with_next_word(name),
            _ if listed(self.options.long, name) || needs_value() => {
                Item::Option { name, value: value.map(|value| attached(word, value)) }
            }
            _ => Item::Strange(word),
        }
    }
}

/// A glob inside an option's own word matches only names that begin with that option, so it is
/// one value of unknown text.
fn attached<'a>(word: &Arg, value: &'a str) -> Arg<'a> {
    Arg::new(value, if word.form == ArgForm::Glob { ArgForm::OneUnknown } else { word.form })
}

impl<'a> Iterator for Scanner<'a> {
    type Item = Item<'a>;

    fn next(&mut self) -> Option<Item<'a>> {
        if let Some((word, letters)) = self.cluster.take() {
            return Some(self.short(word, letters));
        }
        let mut word = self.next_word()?;
        if !self.only_operands && word.is("--") {
            self.only_operands = true;
            word = self.next_word()?;
        }
        Some(match (word.text.strip_prefix("--"), word.text.strip_prefix('-')) {
            _ if self.only_operands => Item::Operand(word),
            _ if word.is_unknown() => Item::Strange(word),
            (Some(text), _) => self.long(word, text),
            (_, Some(letters)) if !letters.is_empty() => self.short(word, letters),
            _ => Item::Operand(word),
        })
    }
}
