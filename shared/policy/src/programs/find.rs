//! `find`, whose expression can delete, write and run.

use super::act::{Act, Acts, unchecked};
use super::options::listed;
use super::wrappers::substituted;
use crate::arg::{Arg, ArgForm};
use crate::effect::Access;

const PLAIN: &str = "( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -empty -true -false -depth -xdev \
                     -mount -readable -writable -executable -daystart -nouser -nogroup -noleaf";
const WITH_TEXT: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -type \
                         -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -mtime -mmin \
                         -atime -amin -ctime -cmin -newermt -printf";
const WITH_FILE: &str = "-newer -anewer -cnewer -samefile -files0-from";
const WITH_OUTPUT: &str = "-fprint -fprint0 -fprintf -fls";
/// With more starting points than this, what `{}` stands for is taken as unknown.
const MAX_ROOTS: usize = 8;

/// Adds what `find` does, given `args`.
pub fn acts<'a>(args: &'a [Arg<'a>], acts: &mut Acts<'a>) {
    let is_leading = |arg: &&Arg| arg.literal().is_some_and(|text| listed("-H -L -P -E", text));
    let leading = args.iter().take_while(is_leading).count();
    let follows = args.iter().any(|arg| arg.is("-L") || arg.is("-follow"));
    let rest = args.get(leading..).unwrap_or_default();
    let count =
        rest.iter().take_while(|arg| !arg.is_option() && !arg.is("(") && !arg.is("!")).count();
    let (roots, mut expression) = rest.split_at_checked(count).unwrap_or_default();
    let roots: Vec<Arg> = if roots.is_empty() {
        vec![Arg::of(".")]
    } else {
        roots.iter().map(Arg::borrowed).collect()
    };
    let touch_roots = |access| roots.iter().map(move |root| Act::Touch(root.clone(), access));
    acts.extend(touch_roots(if follows { Access::ReadThroughLinks } else { Access::Read }));
    acts.extend(roots.iter().filter(|root| root.is_unknown()).map(unchecked));

    let (mut depth, mut previous) = (0_usize, "");
    // Whether only plain files get as far as the word being read.
    let mut only_files = false;
    while let Some(word) = expression.split_off_first() {
        let name = word.literal().unwrap_or("?");
        let is_negated = matches!(std::mem::replace(&mut previous, name), "!" | "-not");
        match name {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            "-o" | "-or" | "," if depth == 0 => only_files = false,
            "-type" if depth == 0 && !is_negated => {
                only_files |= expression.first().is_some_and(|kind| kind.is("f"));
            }
            _ => {}
        }
        if listed(WITH_TEXT, name) {
            // Further words from a glob are a syntax error, unless they look like options.
            let spreads = |value: &&Arg| {
                value.form == ArgForm::Unknown || (value.form == ArgForm::Glob && value.is_option())
            };
            acts.extend(expression.split_off_first().filter(spreads).map(unchecked));
            continue;
        }
        if listed(WITH_FILE, name) || listed(WITH_OUTPUT, name) {
            let access = if listed(WITH_FILE, name) { Access::Read } else { Access::Write };
            acts.extend(
                expression.split_off_first().map(|file| Act::Touch(file.borrowed(), access)),
            );
        }
        if listed(PLAIN, name) || name == "-newer" {
            continue;
        }
        match name {
            "-delete" => {
                acts.push(Act::Unchecked("`-delete` removes files that it does not name".into()));
                acts.extend(touch_roots(Access::Prune));
            }
            "-exec" => {
                let command = command(&mut expression, acts);
                let has_own_roots = !args.iter().any(|arg| arg.is("-files0-from"));
                let roots = if has_own_roots { roots.as_slice() } else { &[] };
                execute(command, roots, follows || !only_files, acts);
            }
            "-ok" | "-execdir" | "-okdir" => {
                acts.push(unchecked(word));
                let command = command(&mut expression, acts);
                if name.ends_with("dir") {
                    acts.push(Act::Enter(Arg::new("", ArgForm::Unknown)));
                }
                execute(command, &[], true, acts);
            }
            _ if word.is_unknown() => {
                acts.extend([unchecked(word), Act::Unknown("an unknown word in it could be -exec")])
            }
            _ => acts.extend([unchecked(word), Act::Touch(word.borrowed(), Access::Mention)]),
        }
    }
}

/// Takes the command of an `-exec` from the expression, with the word that ends it.
fn command<'a>(expression: &mut &'a [Arg<'a>], acts: &mut Acts<'a>) -> &'a [Arg<'a>] {
    let mut after_braces = false;
    let words = expression.iter().take_while(|arg| {
        !(arg.is(";") || (std::mem::replace(&mut after_braces, arg.is("{}")) && arg.is("+")))
    });
    let (command, rest) = expression.split_at_checked(words.count()).unwrap_or_default();
    *expression = rest.get(1..).unwrap_or_default();
    // Such a word could end the command, and what follows would be `find`'s own.
    acts.extend(
        command.iter().filter(|arg| arg.may_be(";") || arg.form == ArgForm::Glob).map(unchecked),
    );
    command
}

/// Runs `command` on what is found under each of `roots`.
fn execute<'a>(command: &'a [Arg<'a>], roots: &[Arg<'a>], links: bool, acts: &mut Acts<'a>) {
    let mut run = |found: Arg<'a>| {
        let word =
            |arg: &'a Arg<'a>| if arg.is("{}") { found.clone() } else { substituted(arg, "{}") };
        acts.push(Act::Run { words: command.iter().map(word).collect(), assignments: 0 });
    };
    if (1..=MAX_ROOTS).contains(&roots.len()) && roots.iter().all(|root| root.literal().is_some()) {
        roots.iter().for_each(|root| run(Arg::new(root.text.clone(), ArgForm::Found { links })));
    } else {
        run(Arg::new("{}", ArgForm::Unknown));
    }
}
