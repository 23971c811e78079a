//! The files that a program from the table reads and writes.

use super::options::{Item, Scanner};
use super::table::{Operands, Program};
use super::{Effect, Effects, listed, mention, scripts, unchecked};
use crate::arg::{Arg, Form};
use crate::judge::Access;

pub fn effects<'a>(program: Program, args: &'a [Arg<'a>], effects: &mut Effects<'a>) {
    use Operands::*;
    let kind = program.operands;
    let mut operands = Vec::with_capacity(args.len());
    let mut scripts = Vec::new();
    let mut read = if kind == Compared { Access::ReadThroughLinks } else { Access::Read };
    let (mut has_pattern, mut searches_here, mut in_place) =
        (false, matches!(kind, Places | Ripgrep), false);
    let (mut strange, mut makes_parents, mut backup) = (false, false, None);
    let mut scanner = Scanner::new(program.options, args);
    while let Some(item) = scanner.next() {
        let (name, value) = match item {
            Item::Option { name, value } => (name, value),
            Item::Operand(arg) => {
                operands.push(arg);
                continue;
            }
            Item::Strange(arg) => {
                effects.push(unchecked(arg));
                strange |= arg.is_option();
                operands.extend(Some(arg).filter(|arg| arg.is_unknown()));
                continue;
            }
        };
        // To these, what follows the first operand is a file, however it looks.
        let is_late = !operands.is_empty()
            && (cfg!(target_os = "macos") || matches!(kind, Awk | InputOutput));
        match &value {
            Some(_) if is_late && kind == InputOutput => {
                effects.push(Effect::Unchecked("an option follows its file".into()))
            }
            Some(value) if is_late => effects.push(Effect::Touch(value.clone(), Access::Read)),
            Some(value) if program.is_irregular && !scanner.ends_on(value) => {
                effects.push(Effect::Unchecked(format!(
                    "the value of `{name}` is not in a word of its own"
                )));
            }
            _ => {}
        }
        if listed(program.follows, name) {
            read = Access::ReadThroughLinks;
        }
        match (kind, name, &value) {
            (Grep | Ripgrep, "e" | "regexp" | "f" | "file" | "files" | "type-list", _) => {
                has_pattern = true
            }
            (Grep, "r" | "R" | "recursive" | "dereference-recursive", _) => searches_here = true,
            (Jq, "arg" | "argjson", _) => {
                let spreads = |value: &&Arg| matches!(value.form, Form::Glob | Form::Unknown);
                effects.extend(scanner.next_word().filter(spreads).map(unchecked));
            }
            (Written, "p" | "parents", _) => makes_parents = true,
            (Sed, "e" | "expression", Some(script)) => scripts.push(script.clone()),
            (Sed, "i" | "in-place", suffix) => {
                in_place = true;
                backup = suffix.clone();
                // BSD sed takes the next word as the suffix, and there it is usually ''.
                if suffix.is_none() && scanner.rest().first().is_some_and(|next| next.is("")) {
                    scanner.next_word();
                } else if suffix.is_none() && cfg!(target_os = "macos") {
                    effects.push(unchecked(&Arg::of("-i")));
                }
            }
            _ => {}
        }
        match value {
            Some(file) if listed(program.writes, name) => {
                effects.push(Effect::Touch(file, Access::Write))
            }
            Some(file) if listed(program.reads, name) => {
                effects.push(Effect::Touch(file, Access::Read))
            }
            // A glob that matches twice leaves an operand behind.
            Some(glob)
                if glob.form == Form::Glob && matches!(kind, Files | Places | Grep | Ripgrep) =>
            {
                effects.push(Effect::Touch(glob, Access::Read));
            }
            Some(glob) if glob.form == Form::Glob => effects.push(unchecked(&glob)),
            _ => {}
        }
    }
    if makes_parents {
        // `mkdir -p a/../b` makes `a` on its way.
        let detours = args.iter().filter(|arg| arg.text.trim_start_matches("../").contains("/.."));
        effects.extend(detours.map(unchecked));
    }
    let changes_files = in_place || matches!(kind, Written | Removed | Copied | Moved | Linked);
    if strange {
        let may_write =
            changes_files || kind == InputOutput || kind == Sed || !program.writes.is_empty();
        mention(args, if may_write { Access::Mention } else { Access::MentionToReader }, effects);
    }
    let mut files = operands.as_slice();
    if matches!(kind, Grep | Ripgrep | Sed | Awk | Jq)
        && !has_pattern
        && scripts.is_empty()
        && let Some((first, rest)) = files.split_first()
    {
        scripts.push(first.borrowed());
        files = if matches!(first.form, Form::Glob | Form::Unknown) { files } else { rest };
    }
    check_scripts(kind, &scripts, effects);
    if let Some(suffix) = backup {
        // GNU sed puts the file's name in place of a `*`, which can lead to another directory.
        let plain = suffix
            .literal()
            .filter(|text| text.len() < 32 && !text.contains(['/', '*', '?', '[', '\\']));
        effects.extend(files.iter().map(|file| {
            let copy = plain.map(|suffix| Arg::new(format!("{}{suffix}", file.text), file.form));
            Effect::Touch(copy.unwrap_or(Arg::new("the backup", Form::Unknown)), Access::Write)
        }));
    }
    if files.is_empty() && searches_here {
        effects.push(Effect::Touch(Arg::of("."), read));
    }
    let mut touch = |files: &[&'a Arg<'a>], access: Access| {
        let named = files.iter().filter(|file| changes_files || !file.is("-"));
        effects.extend(named.map(|file| Effect::Touch(file.borrowed(), access)));
    };
    match (kind, files) {
        (Text, _) => {}
        (InputOutput, [input, outputs @ ..]) => {
            touch(&[input], read);
            touch(
                if matches!(input.form, Form::Glob | Form::Unknown) { files } else { outputs },
                Access::Write,
            );
        }
        (Written, _) => touch(files, Access::Write),
        (Removed, _) => touch(files, Access::WriteTree),
        (Copied | Moved | Linked, [sources @ .., target]) if !sources.is_empty() => {
            touch(sources, Access::Read);
            // A second name for a file is a way to write it.
            match kind {
                Moved => touch(sources, Access::WriteTree),
                Linked => touch(sources, Access::Mention),
                _ => {}
            }
            let links = kind == Linked;
            effects.extend(sources.iter().map(|source| Effect::Place {
                source: source.borrowed(),
                target: target.borrowed(),
                links,
            }));
            effects.extend(links.then(|| Effect::Unchecked("a link can lead anywhere".into())));
        }
        (Copied | Moved | Linked, _) => {
            touch(files, if kind == Linked { Access::Mention } else { Access::WriteTree });
            effects.push(Effect::Unchecked("it does not spell both a source and a target".into()));
        }
        _ => {
            touch(files, read);
            if in_place {
                touch(files, Access::Write);
            }
        }
    }
}

fn check_scripts(kind: Operands, scripts: &[Arg], effects: &mut Effects) {
    let only_filters: fn(&str) -> bool = match kind {
        Operands::Sed => scripts::sed_only_filters,
        Operands::Awk => scripts::awk_only_filters,
        Operands::Jq => scripts::jq_only_filters,
        _ => return,
    };

    let refused = scripts.iter().filter(|script| !script.literal().is_some_and(only_filters));
    effects.extend(refused.map(unchecked));
}
