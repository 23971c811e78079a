//! Globs and braces, in text where a backslash makes the next character ordinary.
//!
//! The `glob` crate matches one component. The rest is ours because a rule is also held against
//! things that are no path yet: a shell's glob, a tree that is removed, a directory that is unknown.

use std::borrow::Cow;

use glob::Pattern;
use unicode_normalization::UnicodeNormalization;

/// Whether the usual file system takes names that [`fold`] makes equal for one name.
pub const NAMES_FOLD: bool = cfg!(target_os = "macos");

const SPECIAL: [char; 9] = ['\\', '*', '?', '[', ']', '{', '}', ',', '~'];
const MAX_ALTERNATIVES: usize = 256;
const MAX_PATTERN: usize = 1024;

/// `text` with case and Unicode normal form taken out.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // The way through upper case joins `ß` with `ss`, and `ς` with `σ`.
    let lower = text.nfd().flat_map(char::to_lowercase);
    lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// `text` in a form that is equal for all the spellings that the usual file system takes for one.
pub fn comparable(text: &str) -> Cow<'_, str> {
    if NAMES_FOLD { fold(text).into() } else { text.into() }
}

/// Appends `text` so that none of its characters is special.
pub fn escape_into(out: &mut String, text: &str) {
    for c in text.chars() {
        if SPECIAL.contains(&c) {
            out.push('\\');
        }
        out.push(c);
    }
}

/// `text` with none of its characters special.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    escape_into(&mut out, text);
    out
}

/// The glob of a `read:` or `write:` rule that matches `path` and nothing else.
pub fn escape_path(path: &str) -> String {
    let mut glob = escape(path);
    // A rule is trimmed, so space at either end needs a fence.
    if path.starts_with(char::is_whitespace) {
        glob.insert_str(0, "./");
    }
    if path.ends_with(char::is_whitespace) {
        glob.push_str("/.");
    }
    glob
}

/// Each character with its offset, and whether it is live rather than escaped.
pub fn characters(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut chars = text.char_indices();
    std::iter::from_fn(move || match chars.next()? {
        (at, '\\') => Some((at, chars.next().map_or('\\', |(_, c)| c), false)),
        (at, c) => Some((at, c, true)),
    })
}

/// `text` without its escaping backslashes.
pub fn unescape(text: &str) -> String {
    characters(text).map(|(_, c, _)| c).collect()
}

/// Whether `text` holds a wildcard that is not escaped.
pub fn is_glob(text: &str) -> bool {
    let mut bracket = false;
    characters(text).filter(|(.., live)| *live).any(|(_, c, _)| {
        bracket |= c == '[';
        matches!(c, '*' | '?') || (c == ']' && bracket)
    })
}

/// The words that `{a,b}` and `{1..3}` stand for; `None` if braces nest, do not pair, or make too many.
pub fn expand_braces(text: &str) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    let (mut copied, mut open, mut commas, mut plain_group) = (0, None, Vec::new(), false);
    for (at, c, _) in characters(text).filter(|(.., live)| *live) {
        match (c, open) {
            ('{', None) => open = Some(at),
            ('{', Some(_)) => return None,
            // Bash reads `{a},b}` as the two words `a}` and `b`.
            ('}', None) if plain_group => return None,
            (',', _) if plain_group => return None,
            (',', Some(_)) => commas.push(at),
            ('}', Some(start)) => {
                open = None;
                let inner = text.get(start + 1..at)?;
                let choices: Vec<String> = if !commas.is_empty() {
                    let starts = std::iter::once(start).chain(commas.iter().copied());
                    let ends = commas.iter().copied().chain([at]);
                    starts
                        .zip(ends)
                        .filter_map(|(from, to)| text.get(from + 1..to))
                        .map(String::from)
                        .collect()
                } else if let Some((first, last)) = inner.split_once("..") {
                    let number =
                        |text: &str| text.parse::<u16>().ok().filter(|n| n.to_string() == text);
                    let range = number(first)?..=number(last)?;
                    range.take(MAX_ALTERNATIVES + 1).map(|n| n.to_string()).collect()
                } else {
                    plain_group = true;
                    continue;
                };
                if !(1..=MAX_ALTERNATIVES).contains(&(words.len() * choices.len()))
                    || text.len() > MAX_PATTERN
                {
                    return None;
                }
                let between = text.get(copied..start)?;
                words = words
                    .iter()
                    .flat_map(|w| choices.iter().map(move |c| format!("{w}{between}{c}")))
                    .collect();
                commas.clear();
                copied = at + 1;
            }
            _ => {}
        }
    }
    let tail = text.get(copied..)?;
    words.iter_mut().for_each(|word| word.push_str(tail));
    open.is_none().then_some(words)
}

/// A pattern for one component of a path.
#[derive(Clone)]
pub enum NamePattern {
    /// That very name.
    Exact(String),
    /// A pattern with a wildcard.
    Wild { pattern: Pattern, hides_dot_files: bool },
}

impl NamePattern {
    /// As a shell reads it: a wildcard does not match a leading dot.
    pub fn shell(text: &str) -> Option<Self> {
        Self::new(text, true)
    }

    /// As a rule reads it: a wildcard matches a leading dot too. `None` if it is no valid glob.
    pub fn rule(text: &str) -> Option<Self> {
        Self::new(text, false)
    }

    fn new(text: &str, hides_dot_files: bool) -> Option<Self> {
        if !is_glob(text) {
            return Some(Self::Exact(unescape(text)));
        }
        if text.len() > MAX_PATTERN {
            return None;
        }
        let mut out = String::new();
        let mut in_class = false;
        for (_, c, live) in characters(text) {
            match (c, live, in_class) {
                // Named classes and quoting inside a class have no counterpart in `Pattern`.
                (_, false, true) | ('[', true, true) => return None,
                ('*', true, false) if out.ends_with('*') => {}
                ('^', true, true) if out.ends_with('[') => out.push('!'),
                (_, false, false) => out.push_str(&Pattern::escape(c.encode_utf8(&mut [0; 4]))),
                _ => out.push(c),
            }
            in_class = live && (c == '[' || (in_class && c != ']'));
        }
        Some(Self::Wild { pattern: Pattern::new(&out).ok()?, hides_dot_files })
    }

    /// Whether `name` fits, with case counting.
    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == name,
            Self::Wild { pattern, hides_dot_files } => {
                let hidden =
                    *hides_dot_files && name.starts_with('.') && !pattern.as_str().starts_with('.');
                !hidden && pattern.matches(name)
            }
        }
    }
}
