//! The forms of git that only look.

use std::borrow::Cow;

use super::options::{Item, Options, Scanner};
use super::{Effect, Effects, listed, mention, unchecked};
use crate::arg::{Arg, Form};
use crate::judge::Access;

const HARMLESS: &str = "--no-pager -P --no-optional-locks --literal-pathspecs";
const LOOKING: &str = "status diff log show blame shortlog describe grep ls-files ls-tree cat-file rev-parse rev-list \
                       merge-base show-ref check-ignore diff-tree";
/// Those commands have hundreds of options, so here it is the harmful ones that are listed. Git
/// takes any beginning of a long option.
const HARMFUL: &str = "output ext-diff textconv filters open-files-in-pager contents ignore-revs-file exclude-from \
                       exclude-per-directory pathspec-from-file show-signature help orderfile file resolve-git-dir \
                       alternate-refs remerge-diff";
/// Options in their own right, though they begin a harmful one.
const COMPLETE: &str = "text exclude filter";
const WITH_TEXT: &str = "-S -G -L --grep --author --since --until";

const BRANCH: Options = Options {
    short: "alrv",
    long: "all color contains format= list merged no-color no-merged points-at remotes show-current sort= verbose",
};
const TAG: Options =
    Options { short: "ln::", long: "contains format= list merged points-at sort=" };

/// `git -C dir --no-pager log` is `git log` to a `checked:` rule, which checks `dir` itself.
pub fn without_harmless_options<'a>(words: &'a [Arg<'a>]) -> Cow<'a, [Arg<'a>]> {
    let Some((git, args)) = words.split_first().filter(|(program, _)| program.is("git")) else {
        return words.into();
    };
    match skip_harmless(args, &mut Vec::new()) {
        rest if rest.len() == args.len() => words.into(),
        rest => std::iter::once(git).chain(rest).map(Arg::borrowed).collect(),
    }
}

fn skip_harmless<'a>(mut args: &'a [Arg<'a>], effects: &mut Effects<'a>) -> &'a [Arg<'a>] {
    loop {
        args = match args {
            [option, directory, rest @ ..]
                if option.is("-C") && directory.form == Form::Literal =>
            {
                effects.push(Effect::Enter(directory.borrowed()));
                rest
            }
            [option, rest @ ..]
                if option.literal().is_some_and(|option| listed(HARMLESS, option)) =>
            {
                rest
            }
            _ => return args,
        };
    }
}

pub fn effects<'a>(all: &'a [Arg<'a>], effects: &mut Effects<'a>) {
    let Some((subcommand, args)) = skip_harmless(all, effects).split_first() else { return };
    let first = args.first().and_then(Arg::literal);
    let refused = match subcommand.literal().unwrap_or("?") {
        name if listed(LOOKING, name) => look(name, args, effects),
        "stash" if matches!(first, Some("list" | "show")) => look("log", args, effects),
        "reflog" if args.first().is_none_or(|arg| arg.is_option() || arg.is("show")) => {
            look("log", args, effects)
        }
        "branch" => list(BRANCH, args),
        "tag" => list(TAG, args),
        "remote" if first == Some("get-url") => None,
        "remote" => args.iter().find(|arg| !arg.is("-v") && !arg.is("--verbose")),
        "worktree" if first == Some("list") => None,
        _ => Some(subcommand),
    };
    let Some(refused) = refused else {
        return effects
            .extend([Effect::Touch(Arg::of("."), Access::Read), Effect::TrustRepository]);
    };
    effects.extend([unchecked(refused), Effect::Anything]);
    mention(args, Access::Mention, effects);
    let defines_alias = |pair: &[Arg]| matches!(pair, [option, setting] if option.is("-c") && setting.text.to_ascii_lowercase().starts_with("alias."));
    if subcommand.is_option() && all.windows(2).any(defines_alias) {
        effects.push(Effect::Unknown("it defines an alias"));
    }
}

/// Reads every operand, since a revision cannot be told from a path. Returns a word that does more.
fn look<'a>(
    subcommand: &str,
    mut args: &'a [Arg<'a>],
    effects: &mut Effects<'a>,
) -> Option<&'a Arg<'a>> {
    let harmful_letters = match subcommand {
        "blame" => "S",
        "grep" => "Of",
        "ls-files" => "X",
        _ => "O",
    };
    let mut only_paths = false;
    let mut has_pattern = subcommand != "grep";
    let mut is_text = false;
    while let Some(arg) = args.split_off_first() {
        let follows_text_option = std::mem::take(&mut is_text);
        if arg.is_unknown() && !only_paths {
            return Some(arg);
        } else if arg.is("--") && !follows_text_option {
            only_paths = true;
        } else if arg.is_option() {
            // Even after `--`, which an option before it may have taken for its value.
            let harmful = match arg.text.strip_prefix("--").and_then(|long| long.split('=').next())
            {
                Some(name) => {
                    !listed(COMPLETE, name)
                        && HARMFUL.split(' ').any(|option| option.starts_with(name))
                }
                // The text of `-Sword` is not a cluster of letters.
                None if subcommand != "blame"
                    && subcommand != "ls-files"
                    && arg.text.get(..2).is_some_and(|option| listed("-S -L", option)) =>
                {
                    false
                }
                None => arg.text.contains(|letter| harmful_letters.contains(letter)),
            };
            if harmful
                || arg.text.contains("%G")
                || (arg.form == Form::Glob && !arg.text.contains('='))
            {
                return Some(arg);
            }
            // Not for `git diff`, which compares any two files.
            let with_text = match subcommand {
                "log" => WITH_TEXT,
                "grep" => "-e",
                _ => "",
            };
            is_text = !follows_text_option && !only_paths && listed(with_text, &arg.text);
            effects.extend(only_paths.then(|| Effect::Touch(arg.borrowed(), Access::Read)));
            has_pattern |= arg.text.contains('e') && !arg.text.starts_with("--");
        } else if !follows_text_option && (has_pattern || arg.form != Form::Literal) {
            effects.push(Effect::Touch(arg.borrowed(), Access::Read));
            let in_revision =
                arg.literal().and_then(|text| text.split_once(':')).map(|(_, path)| path);
            effects.extend(
                in_revision.map(|path| Effect::Touch(Arg::of(path), Access::MentionToReader)),
            );
        } else {
            has_pattern = true;
        }
    }
    None
}

/// `git branch` and `git tag` create whatever they are given, unless they were asked for a list.
fn list<'a>(options: Options, args: &'a [Arg<'a>]) -> Option<&'a Arg<'a>> {
    let (mut listing, mut operand) = (false, None);
    for item in Scanner::new(options, args) {
        match item {
            Item::Option { value: Some(value), .. } if value.form == Form::Glob => {
                return args.first();
            }
            Item::Option { name, .. } => {
                listing |= listed("l list contains merged no-merged points-at", name)
            }
            Item::Operand(arg) => operand = Some(arg),
            Item::Strange(arg) => return Some(arg),
        }
    }
    operand.filter(|_| !listing)
}
