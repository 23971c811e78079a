//! What the arguments of well-known programs do: which files they touch, and what they run.
//!
//! The tables list what is known to be harmless. An option that they do not list takes a command
//! outside a `checked:` rule, and its arguments are then searched for denied paths like any others.
//! Where GNU and BSD read the same words differently, the acts of both readings are given.

mod act;
mod breadth;
mod builtins;
mod files;
mod find;
mod git;
mod options;
mod scripts;
mod searches;
mod sed;
mod table;
mod wrappers;

pub use act::Act;
pub use breadth::words_a_rule_must_spell;
pub use sed::bsd_script;
pub use wrappers::{any_shell_script, is_shell, plain_shell_script, system_program};

use crate::arg::{Arg, base_name};
use crate::effect::{Access, Role};

/// Whether a `checked:` rule can be written for this program.
pub fn is_understood(name: &str) -> bool {
    matches!(name, "git" | "find")
        || builtins::is_understood(name)
        || wrappers::is_understood(name)
        || table::program(name).is_some()
}

/// What `program` does, given `args`.
pub fn acts<'a>(program: &str, args: &'a [Arg<'a>]) -> Vec<Act<'a>> {
    let name = base_name(program);
    let mut acts = Vec::with_capacity(args.len() + 2);
    if let Some(program) = table::program(name) {
        files::acts(program, args, &mut acts);
    } else if name == "git" {
        git::acts(args, &mut acts);
    } else if name == "find" {
        find::acts(args, &mut acts);
    } else if !builtins::acts(name, args, &mut acts) && !wrappers::acts(name, args, &mut acts) {
        let first = usize::from(breadth::begins_with_own_verb(name));
        acts.extend([Act::Anything, Act::Is(Role::MayRunArguments(first))]);
        act::mention(args, Access::Mention, &mut acts);
        if matches!(name, "npx" | "npm" | "pnpm") {
            let calls = args.windows(2).filter_map(|pair| match pair {
                [option, script] if option.is("-c") || option.is("--call") => script.literal(),
                _ => None,
            });
            acts.extend(calls.map(Act::GuessedScript));
        }
        // `dd` spells its files as settings.
        if name == "dd" {
            let outputs =
                args.iter().filter_map(|arg| Some((arg.text.strip_prefix("of=")?, arg.form)));
            acts.extend(
                outputs.map(|(path, form)| Act::Touch(Arg::new(path, form), Access::Write)),
            );
        }
    }
    acts.extend(wrappers::delegated(name, args));
    acts
}
