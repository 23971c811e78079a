//! The shell's own commands.

use super::{Effect, Effects, listed, mention, unchecked};
use crate::arg::{Arg, Form};
use crate::judge::Access;
use crate::shell;

const FILE_TESTS: &str = "-b -c -d -e -f -g -G -h -k -L -N -O -p -r -s -S -u -w -x";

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
pub fn effects<'a>(name: &str, args: &'a [Arg<'a>], effects: &mut Effects<'a>) -> bool {
    match name {
        "echo" | "pwd" | "true" | "false" | ":" | "exit" | "type" => {
            let globs = args.iter().filter(|arg| arg.form == Form::Glob);
            effects.extend(globs.map(|glob| Effect::Touch(glob.borrowed(), Access::Read)));
            effects.extend((name == "exit").then_some(Effect::Evaluate));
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
                effects.extend([unchecked(format), Effect::Assign(None), Effect::Evaluate]);
            }
            // To zsh, the argument of `%d` is arithmetic.
            effects.extend(
                format
                    .filter(|format| format.text.replace("%s", "").contains('%'))
                    .map(|_| Effect::Evaluate),
            );
        }
        "cd" => match args.iter().find(|arg| !arg.is_option()) {
            Some(target) if target.is_unknown() => effects.push(unchecked(target)),
            Some(target) if !target.is("-") => {
                effects.push(Effect::Touch(target.borrowed(), Access::Read))
            }
            _ => effects.push(Effect::Unchecked("it does not name a directory".into())),
        },
        // An operand that is not a format sets the clock.
        "date" => {
            let shows = |arg: &&Arg| {
                arg.literal()
                    .is_some_and(|text| text.starts_with('+') || listed("-u -R -I -Iseconds", text))
            };
            effects.extend(args.iter().find(|arg| !shows(arg)).map(unchecked));
        }
        "test" | "[" | "[[" => test(name == "[[", args, effects),
        "read" | "declare" | "typeset" | "local" | "export" | "readonly" | "unset" | "getopts"
        | "let" => {
            let indirect =
                |arg: &Arg| arg.is_option() && arg.text.contains(['n', 'i']) && name != "read";
            effects.extend(args.iter().map(|arg| match shell::assigned_name(&arg.text) {
                _ if indirect(arg) || name == "let" => Effect::Assign(None),
                None => Effect::Assign(arg.literal()),
                name => Effect::Assign(name),
            }));
            effects.push(Effect::Evaluate);
            mention(args, Access::Mention, effects);
        }
        "shopt" | "setopt" | "unsetopt" => effects.push(Effect::Assign(None)),
        "set" => {
            let quiet = |text: &str| {
                text == "pipefail" || (text.len() > 1 && text.chars().all(|c| "-+euxo".contains(c)))
            };
            effects.extend(
                args.iter()
                    .find(|arg| !arg.literal().is_some_and(quiet))
                    .map(|_| Effect::Assign(None)),
            );
        }
        "eval" => effects.push(Effect::Unknown("eval builds its command as it runs")),
        "alias" | "hash" | "enable" | "mapfile" | "readarray" | "compgen" | "fc"
            if !args.is_empty() =>
        {
            let plain = matches!(name, "mapfile" | "readarray")
                && args.iter().all(|arg| arg.is("-t") || arg.literal().is_some_and(shell::is_name));
            effects.push(if plain {
                Effect::Assign(None)
            } else {
                Effect::Unknown("it can make one command stand for another")
            });
        }
        "trap" => match args.iter().find(|arg| !arg.is_option()).map(Arg::literal) {
            Some(Some("-" | "")) | None => {}
            Some(Some(script)) => effects.push(Effect::Trap(script.into())),
            Some(None) => effects.push(Effect::Unknown("its handler is not known before it runs")),
        },
        _ => return false,
    }
    true
}

fn test<'a>(is_keyword: bool, args: &'a [Arg<'a>], effects: &mut Effects<'a>) {
    let is = |at: usize, list: &str| {
        args.get(at).and_then(Arg::literal).is_some_and(|word| listed(list, word))
    };
    for (at, arg) in args.iter().enumerate() {
        let beside = |list| is(at.wrapping_sub(1), list) || is(at + 1, list);
        if is(at.wrapping_sub(1), FILE_TESTS) || beside("-nt -ot -ef") {
            effects.push(Effect::Touch(arg.borrowed(), Access::Read));
        }
        // `-v 'a[$(command)]'` runs the command, and so does a comparison of numbers in `[[`.
        let is_number = || arg.literal().is_some_and(|text| text.parse::<i64>().is_ok());
        let may_be_operator = match arg.form {
            _ if is_keyword => false,
            Form::OneUnknown => {
                !is(at.wrapping_sub(1), "-n -z") && !beside("= == != -eq -ne -lt -le -gt -ge")
            }
            form => form == Form::Unknown,
        };
        if is(at, "-v -R")
            || may_be_operator
            || (is_keyword && beside("-eq -ne -lt -le -gt -ge") && !is_number())
        {
            effects.extend([unchecked(arg), Effect::Evaluate]);
        }
    }
}
