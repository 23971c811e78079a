//! The files that a program from the table reads and writes.

use super::act::{Act, Acts, mention, unchecked};
use super::options::{Item, Scanner, listed};
use super::searches::SearchOptions;
use super::table::Operands::{self, *};
use super::table::Program;
use super::{scripts, sed};
use crate::arg::{Arg, ArgForm};
use crate::effect::{Access, Placing, When};

/// What the options of one command say.
#[derive(Default)]
struct Given<'a> {
    operands: Vec<&'a Arg<'a>>,
    scripts: Vec<Arg<'a>>,
    has_pattern: bool,
    is_recursive: bool,
    search: SearchOptions,
    follows_links: bool,
    makes_parents: bool,
    has_strange_option: bool,
    /// `cp -t`: the directory that all the operands go into.
    directory: Option<Arg<'a>>,
    /// `cp -T`: the source takes the place of the target, even if that is a directory.
    replaces_target: bool,
    /// `sed -i`, with its suffix if it has one.
    in_place: Option<Option<Arg<'a>>>,
}

/// Adds what `program` does, given `args`.
pub fn acts<'a>(program: Program, args: &'a [Arg<'a>], acts: &mut Acts<'a>) {
    let kind = program.operands;
    let mut given = scan(program, args, acts);
    if kind == Sed {
        sed::bsd_acts(args, acts);
    } else {
        late_options(kind, args, &given.operands, acts);
    }
    if given.makes_parents {
        // `mkdir -p a/../b` makes `a` on its way.
        let detours = args.iter().filter(|arg| arg.text.trim_start_matches("../").contains("/.."));
        acts.extend(detours.map(unchecked));
    }
    if given.has_strange_option {
        let may_write =
            kind.changes_files() || matches!(kind, InputOutput | Sed) || !program.writes.is_empty();
        mention(args, if may_write { Access::Mention } else { Access::MentionToReader }, acts);
    }
    if matches!(kind, Grep | Ripgrep | Sed | Awk | Jq)
        && !given.has_pattern
        && given.scripts.is_empty()
        && let Some(first) = given.operands.first()
    {
        given.scripts.push(first.borrowed());
        if !first.may_spread() {
            given.operands.remove(0);
        }
    }
    check_scripts(kind, &given.scripts, acts);
    // In `sed -i '' SCRIPT FILE`, GNU takes `''` for the script and SCRIPT for one more file.
    if given.in_place.is_some()
        && matches!(given.scripts.as_slice(), [script] if script.is(""))
        && let [script, _, ..] = *given.operands
    {
        let touch = |access| Act::TouchIf(script.borrowed(), access, When::ItExists);
        acts.extend([touch(Access::Read), touch(Access::Write)]);
        acts.extend(given.in_place.iter().flatten().map(|suffix| backup(script, suffix)));
        given.operands.remove(0);
    }
    touch_operands(kind, &given, acts);
    let search = given.search.finish(kind, given.is_recursive, given.follows_links);
    acts.extend(search.map(Act::Search));
}

/// Reads the options as GNU does, and gives the acts of their values.
fn scan<'a>(program: Program, args: &'a [Arg<'a>], acts: &mut Acts<'a>) -> Given<'a> {
    let kind = program.operands;
    let mut given = Given { follows_links: kind == Compared, ..Given::default() };
    let mut scanner = Scanner::new(program.options, args);
    while let Some(item) = scanner.next() {
        let (name, value) = match item {
            Item::Option { name, value } => (name, value),
            Item::Operand(arg) => {
                given.operands.push(arg);
                continue;
            }
            Item::Strange(arg) => {
                acts.push(unchecked(arg));
                given.has_strange_option |= arg.is_option();
                given.search.unclear();
                if arg.is_unknown() {
                    given.operands.push(arg);
                }
                continue;
            }
        };
        // To these, what follows the first operand is a file, however it looks.
        let is_late = !given.operands.is_empty() && matches!(kind, Awk | InputOutput);
        match &value {
            Some(_) if is_late && kind == InputOutput => {
                acts.push(Act::Unchecked("an option follows its file".into()))
            }
            Some(value) if is_late => acts.push(Act::Touch(value.clone(), Access::Read)),
            Some(value) if program.is_irregular && !scanner.ends_on(value) => {
                let why = format!("the value of `{name}` is not in a word of its own");
                acts.push(Act::Unchecked(why));
            }
            _ => {}
        }
        given.follows_links |= listed(program.follows, name);
        given.search.take(kind, name, value.as_ref());
        match (kind, name, &value) {
            (Grep | Ripgrep, "e" | "regexp" | "f" | "file" | "files" | "type-list", _) => {
                given.has_pattern = true
            }
            (Grep | Compared | Copied, "r" | "R" | "recursive" | "dereference-recursive", _)
            | (Copied, "a" | "archive", _) => given.is_recursive = true,
            (Copied | Moved | Linked, "t" | "target-directory", Some(directory)) => {
                if !given.operands.is_empty() || given.directory.is_some() {
                    acts.push(Act::Unchecked("its target does not come first".into()));
                }
                given.directory = Some(directory.clone());
            }
            (Copied | Moved | Linked, "T" | "no-target-directory", _) => {
                given.replaces_target = true
            }
            (Jq, "arg" | "argjson", _) => {
                acts.extend(scanner.next_word().filter(|value| value.may_spread()).map(unchecked));
            }
            (Written, "p" | "parents", _) => given.makes_parents = true,
            (Sed, "e" | "expression", Some(script)) => given.scripts.push(script.clone()),
            (Sed, "i" | "in-place", suffix) => {
                given.in_place = Some(suffix.clone());
            }
            _ => {}
        }
        match value {
            Some(file) if listed(program.writes, name) => {
                acts.push(Act::Touch(file, Access::Write))
            }
            Some(file) if listed(program.reads, name) => acts.push(Act::Touch(file, Access::Read)),
            // A glob that matches twice leaves an operand behind.
            Some(glob) if glob.is_pattern() && matches!(kind, Files | Places | Grep | Ripgrep) => {
                acts.push(Act::Touch(glob, Access::Read));
            }
            Some(glob) if glob.is_pattern() => acts.push(unchecked(&glob)),
            _ => {}
        }
    }
    given
}

/// BSD's programs stop reading options at the first operand, and take all that follows for files.
fn late_options<'a>(kind: Operands, args: &'a [Arg<'a>], operands: &[&Arg], acts: &mut Acts<'a>) {
    let (access, when) = match kind {
        Files | Places | Awk => (Access::Read, When::ItExists),
        Written | InputOutput => (Access::Write, When::Always),
        Removed | Copied | Moved | Linked => (Access::Remove, When::ItExists),
        // These read options as GNU does, or take no files.
        Text | Compared | Grep | Ripgrep | Sed | Jq => return,
    };
    let (mut operands, mut is_late) = (operands.iter().peekable(), false);
    for arg in args {
        if operands.next_if(|operand| std::ptr::eq::<Arg>(**operand, arg)).is_some() {
            is_late = true;
        } else if is_late && !arg.is_unknown() {
            acts.push(Act::TouchIf(arg.borrowed(), access, when));
        }
    }
}

fn touch_operands<'a>(kind: Operands, given: &Given<'a>, acts: &mut Acts<'a>) {
    let files = given.operands.as_slice();
    let read = if given.follows_links { Access::ReadThroughLinks } else { Access::Read };
    let searches_here = matches!(kind, Places | Ripgrep) || (kind == Grep && given.is_recursive);
    if files.is_empty() && searches_here {
        acts.push(Act::Touch(Arg::of("."), read));
    }
    let dash_is_a_file = kind.changes_files() || given.in_place.is_some();
    let placed = match &given.directory {
        Some(directory) => Some((directory.clone(), files)),
        None => files.split_last().map(|(target, sources)| (target.borrowed(), sources)),
    };
    let mut touch = |files: &[&'a Arg<'a>], access: Access| {
        let named = files.iter().filter(|file| (dash_is_a_file || !file.is("-")) && !file.is(""));
        acts.extend(named.map(|file| Act::Touch(file.borrowed(), access)));
    };
    match (kind, files, placed) {
        (Text, ..) => {}
        (InputOutput, [input, outputs @ ..], _) => {
            touch(&[input], read);
            touch(if input.may_spread() { files } else { outputs }, Access::Write);
        }
        (Written, ..) => touch(files, Access::Write),
        (Removed, ..) => touch(files, Access::Remove),
        (Copied | Moved | Linked, _, Some((target, sources))) if !sources.is_empty() => {
            let (how, accesses): (_, &[Access]) = match kind {
                Moved => (Placing::Move, &[Access::Carry, Access::Remove]),
                // A second name for a file is a way to write it.
                Linked => (Placing::Link, &[Access::Read, Access::Mention]),
                _ if given.is_recursive => (Placing::CopyTree, &[Access::Carry, read]),
                // `cp -s` and `cp -l` make links.
                _ if given.has_strange_option => (Placing::Link, &[Access::Read]),
                _ => (Placing::Copy, &[Access::Read]),
            };
            accesses.iter().for_each(|access| touch(sources, *access));
            let place = |source| Act::Place { source, target: target.clone(), how };
            acts.extend(sources.iter().map(|source| place(source.borrowed())));
            if given.replaces_target {
                let contents = |source: &&Arg| Arg::new(format!("{}/.", source.text), source.form);
                acts.extend(sources.iter().map(contents).map(place));
                acts.push(Act::Unchecked("it may replace a directory".into()));
            }
            if kind == Linked {
                acts.push(Act::Unchecked("a link can lead anywhere".into()));
            }
        }
        (Copied | Moved | Linked, ..) => {
            touch(files, if kind == Linked { Access::Mention } else { Access::Remove });
            // `ln -s a/b` makes `b` here.
            if let (Linked, [source]) = (kind, files) {
                let (source, target) = (source.borrowed(), Arg::of("."));
                acts.push(Act::Place { source, target, how: Placing::Link });
            }
            acts.push(Act::Unchecked("it does not spell both a source and a target".into()));
        }
        _ => {
            touch(files, read);
            if let Some(suffix) = &given.in_place {
                touch(files, Access::Write);
                acts.extend(
                    suffix.iter().flat_map(|suffix| files.iter().map(|file| backup(file, suffix))),
                );
            }
        }
    }
}

fn backup<'a>(file: &Arg, suffix: &Arg) -> Act<'a> {
    // GNU sed puts the file's name in place of a `*`, which can lead to another directory.
    let path = match suffix.literal() {
        Some(text) if text.len() < 32 && !text.contains(['/', '*', '?', '[', '\\']) => {
            if file.form == ArgForm::Glob {
                let (glob, suffix) = (file.owned(), text.to_owned());
                return Act::BackUp { glob, suffix, when: When::Always };
            }
            Arg::new(format!("{}{text}", file.text), file.form)
        }
        _ => Arg::new("the backup", ArgForm::Unknown),
    };
    Act::Touch(path, Access::Write)
}

fn check_scripts(kind: Operands, scripts: &[Arg], acts: &mut Acts) {
    let only_filters: fn(&str) -> bool = match kind {
        Sed => scripts::sed_only_filters,
        Awk => scripts::awk_only_filters,
        Jq => scripts::jq_only_filters,
        _ => return,
    };
    let refused = scripts.iter().filter(|script| !script.literal().is_some_and(only_filters));
    acts.extend(refused.map(unchecked));
}
