//! `find`, whose expression can delete, write and run.

use super::{Effect, Effects, listed, unchecked};
use crate::arg::{Arg, Form};
use crate::judge::Access;

const PLAIN: &str = "( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -empty -true -false -depth -xdev \
                     -mount -readable -writable -executable -daystart -nouser -nogroup -noleaf";
const WITH_TEXT: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -type \
                         -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -mtime -mmin \
                         -atime -amin -ctime -cmin -newermt -printf";
const WITH_FILE: &str = "-newer -anewer -cnewer -samefile -files0-from";
const WITH_OUTPUT: &str = "-fprint -fprint0 -fprintf -fls";

pub fn effects<'a>(args: &'a [Arg<'a>], effects: &mut Effects<'a>) {
    let leading = args
        .iter()
        .take_while(|arg| ["-H", "-L", "-P", "-E"].iter().any(|option| arg.is(option)))
        .count();
    let follows = args.iter().any(|arg| arg.is("-L"));
    let rest = args.get(leading..).unwrap_or_default();
    let count =
        rest.iter().take_while(|arg| !arg.is_option() && !arg.is("(") && !arg.is("!")).count();
    let (roots, mut expression) = rest.split_at_checked(count).unwrap_or_default();
    let touch_roots = |access, effects: &mut Effects<'a>| {
        effects.extend(roots.iter().map(|root| Effect::Touch(root.borrowed(), access)));
        effects.extend(roots.is_empty().then(|| Effect::Touch(Arg::of("."), access)));
    };
    touch_roots(if follows { Access::ReadThroughLinks } else { Access::Read }, effects);
    effects.extend(roots.iter().filter(|root| root.is_unknown()).map(unchecked));
    let mut deletes = false;
    while let Some(word) = expression.split_off_first() {
        let name = word.literal().unwrap_or("?");
        if listed(WITH_TEXT, name) {
            // Further words from a glob are a syntax error, unless they look like options.
            let spreads = |value: &&Arg| {
                value.form == Form::Unknown || (value.form == Form::Glob && value.is_option())
            };
            effects.extend(expression.split_off_first().filter(spreads).map(unchecked));
            continue;
        }
        if listed(WITH_FILE, name) || listed(WITH_OUTPUT, name) {
            let access = if listed(WITH_FILE, name) { Access::Read } else { Access::Write };
            effects.extend(
                expression.split_off_first().map(|file| Effect::Touch(file.borrowed(), access)),
            );
        }
        if listed(PLAIN, name) || name == "-newer" {
            continue;
        }
        effects.push(unchecked(word));
        match name {
            "-delete" => deletes = true,
            "-exec" | "-ok" | "-execdir" | "-okdir" => {
                let mut after_braces = false;
                let length = expression.iter().take_while(|arg| {
                    !(arg.is(";")
                        || (std::mem::replace(&mut after_braces, arg.is("{}")) && arg.is("+")))
                });
                let words: Vec<_> =
                    length.map(|arg| super::wrappers::substituted(arg, "{}")).collect();
                expression = expression.get(words.len() + 1..).unwrap_or_default();
                effects.extend(
                    name.ends_with("dir").then(|| Effect::Enter(Arg::new("", Form::Unknown))),
                );
                effects.push(Effect::Run { words: words.into(), assignments: 0 });
            }
            _ if word.is_unknown() => {
                effects.push(Effect::Unknown("an unknown word in it could be -exec"))
            }
            _ => effects.push(Effect::Touch(word.borrowed(), Access::Mention)),
        }
    }
    if deletes {
        touch_roots(Access::Prune, effects);
    }
}
