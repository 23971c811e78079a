//! What a request would do, as a flat list that holds no shell syntax and no verdict.
//!
//! The list is all that passes from reading a command to judging it. An effect that comes from a
//! command's arguments points to that command, since the command's rule decides whether the effect
//! needs a rule of its own: `run:cat *` speaks for what `cat` reads, and `checked:cat *` does not.

use std::rc::Rc;

use crate::arg::Arg;
use crate::search::Search;

/// The position of an [`Effect::Run`] in its list.
pub type CommandId = usize;

/// One thing that a request would do.
pub enum Effect {
    Run(CommandRun),
    Touch(Touch),
    /// A copy, move or link. What it writes is added to the list once the whole list is known.
    Place(Placement),
    /// A fetch tool's address, if it gave one.
    Fetch(Option<String>),
    /// An address among a command's arguments, which can only be refused.
    Address(String),
    /// The value of a variable that may hold a secret, given to a command or to the shell itself.
    Variable {
        by: Option<CommandId>,
        name: String,
    },
    /// Something that could be any command at all.
    Unknown {
        what: String,
        why: &'static str,
    },
}

/// One simple command.
pub struct CommandRun {
    /// The command that runs this one.
    pub by: Option<CommandId>,
    /// The `NAME=value` prefixes, then the program and its arguments.
    pub words: Vec<Arg<'static>>,
    pub assignments: usize,
    pub role: Role,
    /// Why the list may not hold all that its arguments do. It completes "since ...".
    pub beyond: Option<String>,
    /// As `beyond`, but only for whoever may write the workspace.
    pub beyond_for_writer: Option<&'static str>,
    /// It stands among the arguments of a program that might not run it.
    pub is_guess: bool,
}

/// What a rule needs to know about a command's program.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ordinary,
    /// A shell that only runs a script, whose effects follow in the list.
    Shell,
    /// Its arguments only set variables.
    Export,
    /// Its first so many arguments are options that do not change which command it is.
    Prefaced(usize),
    /// It is not known, and may run a command that begins at this argument or a later one.
    MayRunArguments(usize),
}

/// One use of a path.
#[derive(Clone)]
pub struct Touch {
    /// The command whose argument this is. `None` for a redirection or a file tool.
    pub by: Option<CommandId>,
    pub path: Arg<'static>,
    /// The directory that a relative path starts from, resolved, if it is known.
    pub from: Option<Rc<str>>,
    pub access: Access,
    pub when: When,
    /// Another effect of the request could make the path lead elsewhere.
    pub in_doubt: bool,
    /// If it is a folder, the files under it are read too.
    pub search: Option<Rc<Search>>,
}

impl Touch {
    /// A use that surely happens, and is not in doubt.
    pub fn new(by: Option<CommandId>, path: &Arg, from: Option<Rc<str>>, access: Access) -> Self {
        let (path, when) = (path.owned(), When::Always);
        Self { by, path, from, access, when, in_doubt: false, search: None }
    }

    /// The directory to resolve the path from.
    pub fn start(&self) -> Option<&str> {
        start(self.from.as_deref(), &self.path.text)
    }
}

/// The directory to resolve `path` from, in a shell that is in `from`.
pub fn start<'a>(from: Option<&'a str>, path: &str) -> Option<&'a str> {
    if path.starts_with('/') { Some("/") } else { from }
}

/// What is done to a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Reads it, and whatever the links under it lead to.
    ReadThroughLinks,
    /// Gives it, and all under it, another name.
    Carry,
    Write,
    /// Removes it, with everything under it.
    Remove,
    /// Puts a whole tree there.
    Receive,
    /// Might remove anything under it.
    Prune,
    /// Names it to a program that could do anything with it.
    Mention,
    /// Names it to a program that at most reads it.
    MentionToReader,
    /// Makes it the directory that later paths start from. No rule is about this.
    Enter,
}

impl Access {
    /// Whether `write:` rules, and not `read:` rules, are about it.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Remove | Self::Receive | Self::Prune)
    }

    /// Whether the word only may be a path, so that it needs no allow rule.
    pub fn is_mention(self) -> bool {
        matches!(self, Self::Mention | Self::MentionToReader)
    }
}

/// When a word is a path at all. Where GNU and BSD differ, one of them may take a script or an
/// option for a file, and then does nothing unless there is one.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Always,
    ItExists,
    ItsFolderExists,
    /// The condition has been looked at, and does not hold.
    Never,
}

/// Puts `source` at `target`, or into it if that is a directory.
pub struct Placement {
    pub by: CommandId,
    pub source: Arg<'static>,
    pub target: Arg<'static>,
    pub from: Option<Rc<str>>,
    pub how: Placing,
    /// No program that comes before it has made changes that the list does not hold.
    pub undisturbed: bool,
}

/// How a source gets to its target.
#[derive(Clone, Copy, PartialEq)]
pub enum Placing {
    /// Copies the contents of one file.
    Copy,
    /// Copies a tree, with its links.
    CopyTree,
    Move,
    Link,
}
