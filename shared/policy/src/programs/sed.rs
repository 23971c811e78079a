//! BSD's reading of a `sed` command.
//!
//! There `-i` always takes a suffix, and options end at the first operand. So `sed -i '' s/a/b/ f`
//! has the script `''` to GNU, and in `sed -i s/a/b/ f` the name `f` is the script to BSD.

use super::act::{Act, Acts, unchecked};
use super::options::{Item, ProgramOptions, Scanner};
use super::scripts::{after_delimiter, sed_only_filters};
use crate::arg::{Arg, ArgForm};
use crate::effect::{Access, When};

const OPTIONS: ProgramOptions = ProgramOptions { short: "e:Ei:nru", long: "" };

/// Adds what BSD's `sed` does, given `args`.
pub fn bsd_acts<'a>(args: &'a [Arg<'a>], acts: &mut Acts<'a>) {
    let mut scanner = Scanner::new(OPTIONS, args);
    let (mut scripts, mut suffix, mut files) = (Vec::new(), None, Vec::new());
    while let Some(item) = scanner.next() {
        match item {
            Item::Option { name: "e", value } => scripts.extend(value),
            Item::Option { name: "i", value } => suffix = value,
            Item::Option { .. } => {}
            // It stops at an option that it does not have.
            Item::Strange(_) => return,
            Item::Operand(first) => {
                files.extend(std::iter::once(first).chain(scanner.rest()));
                break;
            }
        }
    }
    if scripts.is_empty()
        && let Some(first) = files.first()
    {
        scripts.push(first.borrowed());
        if !first.may_spread() {
            files.remove(0);
        }
    }
    for script in scripts {
        acts.extend(match script.form {
            ArgForm::Literal => bsd_script(&script.text),
            ArgForm::Glob => Some(Act::SedScript(script)),
            _ => Some(unchecked(&script)),
        });
    }
    for file in files {
        acts.push(Act::TouchIf(file.borrowed(), Access::Read, When::ItExists));
        let Some(suffix) = &suffix else { continue };
        acts.push(Act::TouchIf(file.borrowed(), Access::Write, When::ItExists));
        let backup = match (file.form, suffix.literal()) {
            (_, Some("")) => continue,
            (ArgForm::Literal, Some(suffix)) => Arg::of(format!("{}{suffix}", file.text)),
            // No name that the glob matches is a directory once part of a script is added to it.
            (ArgForm::Glob, Some(suffix)) if suffix.contains('/') && !suffix.contains("/../") => {
                continue;
            }
            (ArgForm::Glob, Some(suffix)) => {
                let (glob, suffix) = (file.borrowed(), suffix.to_owned());
                acts.push(Act::BackUp { glob, suffix, when: When::ItsFolderExists });
                continue;
            }
            _ => Arg::new("the backup", ArgForm::Unknown),
        };
        acts.push(Act::TouchIf(backup, Access::Write, When::ItsFolderExists));
    }
}

/// What BSD sed does, beyond filtering, with a script that may have been meant as a file's name.
pub fn bsd_script<'a>(script: &str) -> Option<Act<'a>> {
    if sed_only_filters(script) {
        return None;
    }
    // With none of these it is one command or an error, and only `r`, `w` and `s///w` name a file.
    if script.contains([';', '\n', '{', '\\']) {
        return Some(unchecked(&Arg::of(script)));
    }
    let is_flag = |c: char| c.is_ascii_digit() || "gpiI \t".contains(c);
    let mut rest = script;
    let (file, access) = loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " \t,$!+I".contains(c));
        let mut chars = rest.chars();
        let (command, delimiter) = (chars.next()?, chars.clone().next());
        let (text, delimiter) = match command {
            'r' => break (chars.as_str(), Access::Read),
            'w' => break (chars.as_str(), Access::Write),
            '/' => (chars.as_str(), '/'),
            's' => (chars.as_str().strip_prefix(delimiter?)?, delimiter?),
            _ => return None,
        };
        let Some(after) = after_delimiter(text, delimiter, true) else {
            // Brackets can hide the delimiter. Unless a `w` can follow one, no reading of them writes.
            let writes = |after: &str| match command {
                's' => after.trim_start_matches(is_flag).starts_with('w'),
                _ => after.contains('w'),
            };
            let may_write = text.contains('[') && text.split(delimiter).skip(1).any(writes);
            return may_write.then(|| unchecked(&Arg::of(script)));
        };
        rest = after;
        if command == 's' {
            let flags = after_delimiter(rest, delimiter, false)?;
            break (flags.trim_start_matches(is_flag).strip_prefix('w')?, Access::Write);
        }
    };
    let when = if access == Access::Read { When::ItExists } else { When::ItsFolderExists };
    let file = file.trim_start();
    (!file.is_empty()).then(|| Act::TouchIf(Arg::of(file.to_owned()), access, when))
}
