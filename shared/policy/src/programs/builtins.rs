//! The shell's own commands.

use super::act::{Act, Acts, mention, unchecked};
use super::options::listed;
use crate::arg::{Arg, ArgForm};
use crate::effect::{Access, Role};
use crate::shell;

const DATE_STYLES: &str = "-u -R -I -Iseconds --utc --iso-8601 --iso-8601=seconds";
const FILE_TESTS: &str = "-b -c -d -e -f -g -G -h -k -L -N -O -p -r -s -S -u -w -x";

/// Whether a `checked:` rule can be written for this builtin.
pub fn is_understood(name: &str) -> bool {
    matches!(
        name,
        "echo"
            | "printf"
            | "pwd"
            | "true"
            | "false"
            | ":"
            | "exit"
            | "type"
            | "cd"
            | "test"
            | "["
            | "[["
            | "date"
    )
}

/// Returns whether `name` is one of them.
pub fn acts<'a>(name: &str, args: &'a [Arg<'a>], acts: &mut Acts<'a>) -> bool {
    match name {
        "echo" | "pwd" | "true" | "false" | ":" | "exit" | "type" => {
            let globs = args.iter().filter(|arg| arg.form == ArgForm::Glob);
            acts.extend(globs.map(|glob| Act::Touch(glob.borrowed(), Access::Read)));
            acts.extend((name == "exit").then_some(Act::Evaluate));
        }
        // `-v` and `%n` assign, and a variable's name can hold a command.
        "printf" => {
            let format = args.iter().find(|arg| !arg.is("--"));
            let after_dashes = args.first().is_some_and(|arg| arg.is("--"));
            let assigns = |text: &str| {
                let conversion = |rest: &str| {
                    rest.trim_start_matches(|c: char| {
                        !c.is_ascii_alphabetic() || "hjlLtz".contains(c)
                    })
                    .starts_with('n')
                };
                (text.starts_with("-v") && !after_dashes) || text.split('%').skip(1).any(conversion)
            };
            if let Some(format) = format.filter(|format| format.literal().is_none_or(assigns)) {
                acts.extend([unchecked(format), Act::Assign(None), Act::Evaluate]);
            }
            // To zsh, the argument of `%d` is arithmetic.
            if format.is_some_and(|format| format.text.replace("%s", "").contains('%')) {
                acts.push(Act::Evaluate);
            }
        }
        "cd" => match args.iter().find(|arg| !arg.is_option()) {
            Some(target) if target.is_unknown() => acts.push(unchecked(target)),
            Some(target) if !target.is("-") => {
                acts.push(Act::Touch(target.borrowed(), Access::Read))
            }
            _ => acts.push(Act::Unchecked("it does not name a directory".into())),
        },
        // An operand that is not a format sets the clock.
        "date" => {
            let shows = |arg: &&Arg| {
                arg.literal().is_some_and(|text| text.starts_with('+') || listed(DATE_STYLES, text))
            };
            acts.extend(args.iter().find(|arg| !shows(arg)).map(unchecked));
        }
        "test" | "[" | "[[" => test(name == "[[", args, acts),
        "read" | "declare" | "typeset" | "local" | "export" | "readonly" | "unset" | "getopts"
        | "let" => {
            let indirect =
                |arg: &Arg| arg.is_option() && arg.text.contains(['n', 'i']) && name != "read";
            acts.extend(args.iter().map(|arg| match shell::assigned_name(&arg.text) {
                _ if indirect(arg) || name == "let" => Act::Assign(None),
                None => Act::Assign(arg.literal()),
                name => Act::Assign(name),
            }));
            acts.push(Act::Evaluate);
            if listed("export declare typeset local readonly", name) {
                acts.push(Act::Is(Role::Export));
            }
            mention(args, Access::Mention, acts);
        }
        "shopt" | "setopt" | "unsetopt" => acts.push(Act::Assign(None)),
        "set" => {
            let quiet = |text: &str| {
                text == "pipefail" || (text.len() > 1 && text.chars().all(|c| "-+euxo".contains(c)))
            };
            if !args.iter().all(|arg| arg.literal().is_some_and(quiet)) {
                acts.push(Act::Assign(None));
            }
        }
        "eval" => acts.push(Act::Unknown("eval builds its command as it runs")),
        "alias" | "hash" | "enable" | "mapfile" | "readarray" | "compgen" | "fc"
            if !args.is_empty() =>
        {
            let plain = matches!(name, "mapfile" | "readarray")
                && args.iter().all(|arg| arg.is("-t") || arg.literal().is_some_and(shell::is_name));
            acts.push(if plain {
                Act::Assign(None)
            } else {
                Act::Unknown("it can make one command stand for another")
            });
        }
        "trap" => match args.iter().find(|arg| !arg.is_option()).map(Arg::literal) {
            Some(Some("-" | "")) | None => {}
            Some(Some(script)) => acts.push(Act::Trap(script.into())),
            Some(None) => acts.push(Act::Unknown("its handler is not known before it runs")),
        },
        _ => return false,
    }
    true
}

fn test<'a>(is_keyword: bool, args: &'a [Arg<'a>], acts: &mut Acts<'a>) {
    let is = |at: usize, list: &str| {
        args.get(at).and_then(Arg::literal).is_some_and(|word| listed(list, word))
    };
    for (at, arg) in args.iter().enumerate() {
        let beside = |list| is(at.wrapping_sub(1), list) || is(at + 1, list);
        if is(at.wrapping_sub(1), FILE_TESTS) || beside("-nt -ot -ef") {
            acts.push(Act::Touch(arg.borrowed(), Access::Read));
        }
        // `-v 'a[$(command)]'` runs the command, and so does a comparison of numbers in `[[`.
        let is_number = || arg.literal().is_some_and(|text| text.parse::<i64>().is_ok());
        let may_be_operator = match arg.form {
            _ if is_keyword => false,
            ArgForm::OneUnknown => {
                !is(at.wrapping_sub(1), "-n -z") && !beside("= == != -eq -ne -lt -le -gt -ge")
            }
            form => form == ArgForm::Unknown,
        };
        if is(at, "-v -R")
            || may_be_operator
            || (is_keyword && beside("-eq -ne -lt -le -gt -ge") && !is_number())
        {
            acts.extend([unchecked(arg), Act::Evaluate]);
        }
    }
}
