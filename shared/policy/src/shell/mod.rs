//! A strict parser for bash.
//!
//! It never recovers from an error, and it refuses the corners on which shells disagree, because
//! a command that a parser overlooks is a command that nobody judged. Time is linear in the text.

mod compound;
mod dollar;
mod grammar;
mod redirect;
mod words;

use std::borrow::Cow;

/// How deep groups, substitutions, wrappers and `sh -c` may nest, all counted together.
pub const MAX_DEPTH: usize = 64;
/// Why a script past [`MAX_DEPTH`] is refused.
pub const TOO_DEEP: Unreadable = "it nests deeper than the limit of 64 levels";
const SYNTAX: Unreadable = "it is not valid shell, or uses syntax that cannot be checked";
const MAX_TOKENS: usize = 100_000;
const TOO_LONG: Unreadable = "it is longer than the limit of 100000 words";

/// Why a script cannot be followed, as a clause for a verdict's reason.
pub type Unreadable = &'static str;
type Parse<T> = Result<T, Unreadable>;

/// The shell that will run a script. `sh` may be one that gives `[[` and `((` other meanings.
#[derive(Clone, Copy, PartialEq)]
pub enum ShellKind {
    Bash,
    Posix,
}

/// A parsed script.
pub struct Script<'a> {
    pub steps: Vec<ScriptStep<'a>>,
    /// Bodies come after the line that asks for them, so redirections refer to them by index.
    pub heredocs: Vec<Word<'a>>,
}

/// One command, with its redirections and the operator after it.
pub struct ScriptStep<'a> {
    pub negated: bool,
    pub command: Command<'a>,
    pub redirects: Vec<Redirect<'a>>,
    pub link: Connector,
}

/// The operator after a step.
#[derive(Clone, Copy, PartialEq)]
pub enum Connector {
    Then,
    Background,
    And,
    Or,
    Pipe,
}

/// A simple or a compound command.
pub enum Command<'a> {
    /// The first `assignments` words are `NAME=value`.
    Simple {
        words: Vec<Word<'a>>,
        assignments: usize,
    },
    Group(Vec<ScriptStep<'a>>),
    Subshell(Vec<ScriptStep<'a>>),
    /// `if` and `case`: the words are expanded, then any of the lists may run, in order.
    Branches {
        words: Vec<Word<'a>>,
        lists: Vec<Vec<ScriptStep<'a>>>,
    },
    /// `while` and `until`: the condition, then the body.
    Loop(Vec<ScriptStep<'a>>),
    For {
        name: &'a str,
        values: Vec<Word<'a>>,
        body: Vec<ScriptStep<'a>>,
    },
    Function {
        name: &'a str,
        body: Vec<ScriptStep<'a>>,
    },
    Arithmetic(&'a str),
}

/// What a redirection does to its word.
pub enum Redirect<'a> {
    Read(Word<'a>),
    Write(Word<'a>),
    ReadWrite(Word<'a>),
    HereString(Word<'a>),
    Heredoc(usize),
    Duplicate,
}

/// One word, before expansion.
#[derive(Default)]
pub struct Word<'a> {
    pub source: &'a str,
    /// Empty when the source has no quoting or expansion, and so stands for itself.
    pub pieces: Vec<Piece<'a>>,
}

/// One part of a word.
pub enum Piece<'a> {
    /// Unquoted text, in which braces, `~` and globs are live.
    Bare(&'a str),
    Quoted(Cow<'a, str>),
    Variable {
        name: &'a str,
        quoted: bool,
    },
    /// `${name:-word}` and its kin.
    Computed {
        quoted: bool,
    },
    Arithmetic(&'a str),
    Output {
        steps: Vec<ScriptStep<'a>>,
        quoted: bool,
    },
    Backquoted {
        script: String,
        quoted: bool,
    },
    /// `<(...)` or `>(...)`.
    Stream(Vec<ScriptStep<'a>>),
}

/// Parses `text`, which already lies `depth` levels inside another command.
pub fn parse(text: &str, dialect: ShellKind, depth: usize) -> Parse<Script<'_>> {
    if text.contains('\0') {
        return Err("it holds a NUL byte");
    }
    let mut parser =
        Parser { rest: text, dialect, depth, tokens: 0, heredocs: Vec::new(), pending: Vec::new() };
    let steps = parser.list()?;
    if !parser.rest.is_empty() {
        return Err(SYNTAX);
    }
    if !parser.pending.is_empty() {
        return Err(UNENDED);
    }
    Ok(Script { steps, heredocs: parser.heredocs })
}

/// Whether `text` can name a variable.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The variable that a `NAME=value` or `NAME+=value` word sets.
pub fn assigned_name(word: &str) -> Option<&str> {
    let (name, rest) = word.split_at_checked(name_length(word))?;
    (!name.is_empty() && (rest.starts_with('=') || rest.starts_with("+="))).then_some(name)
}

fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Why a here-document is refused.
const UNENDED: Unreadable = "a here-document in it has no clear end";

/// A here-document whose body starts after the next newline.
struct Pending {
    index: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

struct Parser<'a> {
    rest: &'a str,
    dialect: ShellKind,
    depth: usize,
    tokens: usize,
    heredocs: Vec<Word<'a>>,
    pending: Vec<Pending>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(|byte| wanted(*byte)).count())
    }

    fn take_char(&mut self) -> &'a str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    /// The text consumed since `start` was the rest.
    fn since(&self, start: &'a str) -> &'a str {
        start.get(..start.len() - self.rest.len()).unwrap_or_default()
    }

    fn count_token(&mut self) -> Parse<()> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS { Err(TOO_LONG) } else { Ok(()) }
    }

    fn bash_only(&self) -> Parse<()> {
        if self.dialect == ShellKind::Bash {
            Ok(())
        } else {
            Err("it gives `sh` syntax that only bash has")
        }
    }
}
