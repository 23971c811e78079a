//! What the arguments of well-known programs do: which files they touch, and what they run.
//!
//! The tables list what is known to be harmless. An option that they do not list takes a command
//! outside a `checked:` rule, and its arguments are then searched for denied paths like any others.

mod builtins;
mod files;
mod find;
mod git;
mod options;
mod scripts;
mod table;
mod wrappers;

use std::borrow::Cow;

pub use git::without_harmless_options;
pub use wrappers::{plain_shell_script, runs_its_arguments, system_program};

use crate::arg::{Arg, base_name, show};
use crate::judge::Access;
use crate::shell::Dialect;

pub enum Effect<'a> {
    Touch(Arg<'a>, Access),
    /// Copies, moves or links `source` to `target`, or into it.
    Place {
        source: Arg<'a>,
        target: Arg<'a>,
        links: bool,
    },
    /// The effects that follow start from this directory.
    Enter(Arg<'a>),
    Run {
        words: Cow<'a, [Arg<'a>]>,
        assignments: usize,
    },
    Script(Cow<'a, str>, Dialect),
    /// A script that this same shell runs, at some later time.
    Trap(Cow<'a, str>),
    /// Sets a shell variable; `None` if it could be any, or a shell option.
    Assign(Option<&'a str>),
    /// Evaluates text as arithmetic.
    Evaluate,
    /// May change files that it does not name.
    Anything,
    /// Obeys the settings of the git repository that it is in.
    TrustRepository,
    /// Does more than touch the files listed; the text completes "since ...".
    Unchecked(String),
    /// Runs commands that cannot be known.
    Unknown(&'static str),
}

type Effects<'a> = Vec<Effect<'a>>;

/// Whether a `checked:` rule can be written for this program.
pub fn is_understood(name: &str) -> bool {
    matches!(name, "git" | "find")
        || builtins::is_understood(name)
        || table::program(name).is_some()
}

pub fn effects<'a>(program: &str, args: &'a [Arg<'a>]) -> Effects<'a> {
    let name = base_name(program);
    let mut effects = Vec::with_capacity(args.len() + 2);
    if let Some(program) = table::program(name) {
        files::effects(program, args, &mut effects);
    } else if name == "git" {
        git::effects(args, &mut effects);
    } else if name == "find" {
        find::effects(args, &mut effects);
    } else if !builtins::effects(name, args, &mut effects)
        && !wrappers::effects(name, args, &mut effects)
    {
        effects.push(Effect::Anything);
        mention(args, Access::Mention, &mut effects);
        // `dd` spells its files as settings.
        let outputs = args
            .iter()
            .filter(|_| name == "dd")
            .filter_map(|arg| Some((arg.text.strip_prefix("of=")?, arg.form)));
        effects
            .extend(outputs.map(|(path, form)| Effect::Touch(Arg::new(path, form), Access::Write)));
    }
    effects.extend(wrappers::delegated(name, args));
    effects
}

fn mention<'a>(args: &'a [Arg], access: Access, effects: &mut Effects<'a>) {
    effects.extend(args.iter().map(|arg| Effect::Touch(arg.borrowed(), access)));
}

fn unchecked<'a>(arg: &Arg) -> Effect<'a> {
    let why = if arg.literal().is_some() {
        "may write, run a program or read elsewhere"
    } else {
        "is not known before it runs"
    };
    Effect::Unchecked(format!("`{}` {why}", show(std::slice::from_ref(arg))))
}

/// Whether `word` is in a list of words with spaces between them.
fn listed(list: &str, word: &str) -> bool {
    list.contains(word) && list.split(' ').any(|entry| entry == word)
}
