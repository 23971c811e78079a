//! What one command's arguments say that it does, before any directory or variable is known.

use std::borrow::Cow;

use crate::arg::{Arg, show};
use crate::effect::{Access, Placing, Role, When};
use crate::search::Search;
use crate::shell::ShellKind;

/// One thing that a command does.
pub enum Act<'a> {
    Touch(Arg<'a>, Access),
    /// As `Touch`, for a word that only one of GNU and BSD takes for a path.
    TouchIf(Arg<'a>, Access, When),
    /// As `Touch`, for a path that starts at the top of the git repository.
    TouchFromTop(Arg<'a>, Access),
    /// Makes a search of each folder among the paths that the command has read so far.
    Search(Search),
    /// Writes each name that `glob` matches, with `suffix` added.
    BackUp {
        glob: Arg<'a>,
        suffix: String,
        when: When,
    },
    /// Copies, moves or links `source` to `target`, or into it.
    Place {
        source: Arg<'a>,
        target: Arg<'a>,
        how: Placing,
    },
    /// The acts that follow start from this directory.
    Enter(Arg<'a>),
    Run {
        words: Cow<'a, [Arg<'a>]>,
        assignments: usize,
    },
    Script(Cow<'a, str>, ShellKind),
    /// A script that the program may hand to a shell. Only deny and ask rules look into it.
    GuessedScript(&'a str),
    /// A script that this same shell runs, at some later time.
    Trap(Cow<'a, str>),
    /// BSD sed takes the first name that this glob matches for its script.
    SedScript(Arg<'a>),
    /// Sets a shell variable; `None` if it could be any, or a shell option.
    Assign(Option<&'a str>),
    /// Evaluates text as arithmetic.
    Evaluate,
    /// May change files that it does not name.
    Anything,
    /// Has this role, and not the ordinary one.
    Is(Role),
    /// Obeys the settings of the git repository that it is in.
    TrustRepository,
    /// Runs the filters and text converters of that repository.
    RunFilters,
    /// Does more than the acts listed; the text completes "since ...".
    Unchecked(String),
    /// Runs commands that cannot be known.
    Unknown(&'static str),
}

/// What a command does, in order.
pub type Acts<'a> = Vec<Act<'a>>;

/// Each argument may name a file.
pub fn mention<'a>(args: &'a [Arg], access: Access, acts: &mut Acts<'a>) {
    acts.extend(args.iter().map(|arg| Act::Touch(arg.borrowed(), access)));
}

/// An argument that is not known to be harmless.
pub fn unchecked<'a>(arg: &Arg) -> Act<'a> {
    let why = if arg.literal().is_some() {
        "may write, run a program or read elsewhere"
    } else {
        "is not known before it runs"
    };
    Act::Unchecked(format!("`{}` {why}", show(std::slice::from_ref(arg))))
}
