//! The forms of git that only look.

use super::act::{Act, Acts, mention, unchecked};
use super::options::{Item, ProgramOptions, Scanner, listed};
use super::{searches, wrappers};
use crate::arg::{Arg, ArgForm};
use crate::effect::{Access, Role};

const HARMLESS: &str = "--no-pager -P --no-optional-locks --literal-pathspecs";
const LOOKING: &str = "status diff log show blame shortlog describe grep ls-files ls-tree cat-file rev-parse rev-list \
                       merge-base show-ref check-ignore diff-tree";
/// Those that read no file of the work tree, and show none.
const WITHOUT_FILTERS: &str =
    "branch check-ignore ls-tree merge-base remote rev-list rev-parse show-ref tag worktree";
/// Those commands have hundreds of options, so here it is the harmful ones that are listed. Git
/// takes any beginning of a long option.
const HARMFUL: &str = "output ext-diff textconv filters open-files-in-pager contents ignore-revs-file exclude-from \
                       exclude-per-directory pathspec-from-file show-signature help orderfile file resolve-git-dir \
                       alternate-refs remerge-diff";
/// Options in their own right, though they begin a harmful one.
const COMPLETE: &str = "text exclude filter";
const WITH_TEXT: &str = "-S -G -L --grep --author --since --until";

const BRANCH: ProgramOptions = ProgramOptions {
    short: "alrv",
    long: "all color contains format= list merged no-color no-merged points-at remotes show-current sort= verbose",
};
const TAG: ProgramOptions =
    ProgramOptions { short: "ln::", long: "contains format= list merged points-at sort=" };

/// The arguments after the options that leave it the same command, in whatever directory.
fn skip_harmless<'a>(mut args: &'a [Arg<'a>], acts: &mut Acts<'a>) -> &'a [Arg<'a>] {
    loop {
        args = match args {
            [option, directory, rest @ ..]
                if option.is("-C") && directory.form == ArgForm::Literal =>
            {
                acts.extend([
                    Act::Enter(directory.borrowed()),
                    Act::Touch(Arg::of("."), Access::Read),
                ]);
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

/// Adds what `git` does, given `all` its arguments.
pub fn acts<'a>(all: &'a [Arg<'a>], acts: &mut Acts<'a>) {
    let plain = skip_harmless(all, acts);
    if plain.len() < all.len() {
        // `git -C dir log` wraps `git log`.
        let words =
            std::iter::once(Arg::of("git")).chain(plain.iter().map(Arg::borrowed)).collect();
        let role = Act::Is(Role::Prefaced(all.len() - plain.len()));
        let has_magic = plain.iter().any(|arg| arg.text.starts_with(':'));
        acts.extend(
            all.iter().filter(|arg| has_magic && arg.is("--literal-pathspecs")).map(unchecked),
        );
        return acts.extend([role, Act::Run { words, assignments: 0 }]);
    }
    let Some((subcommand, args)) = all.split_first() else { return };
    let first = args.first().and_then(Arg::literal);
    let refused = match subcommand.literal().unwrap_or("?") {
        name if listed(LOOKING, name) => look(name, args, acts),
        "stash" if matches!(first, Some("list" | "show")) => look("log", args, acts),
        "reflog" if args.first().is_none_or(|arg| arg.is_option() || arg.is("show")) => {
            look("log", args, acts)
        }
        "branch" => list(BRANCH, args),
        "tag" => list(TAG, args),
        "remote" if first == Some("get-url") => None,
        "remote" => args.iter().find(|arg| !arg.is("-v") && !arg.is("--verbose")),
        "worktree" if first == Some("list") => None,
        _ => Some(subcommand),
    };
    let name = subcommand.literal().unwrap_or_default();
    if let Some(search) = searches::of_git(name, args) {
        // With no pathspec, or one with a wildcard or magic, it may read all of the folder.
        let mut paths = acts.iter().filter_map(|act| match act {
            Act::Touch(path, Access::Read) => Some(path),
            _ => None,
        });
        let is_plain = |path: &Arg| !path.text.contains(['*', '?', '[', ':']);
        let is_narrowed = paths.next().is_some_and(is_plain) && paths.all(is_plain);
        if name == "status" || (!is_narrowed && (name == "grep" || search.only_uncommitted)) {
            acts.push(Act::Touch(Arg::of("."), Access::Read));
        }
        acts.push(Act::Search(search));
    }
    let Some(refused) = refused else {
        acts.extend([Act::Touch(Arg::of("."), Access::Read), Act::TrustRepository]);
        return acts.extend((!listed(WITHOUT_FILTERS, name)).then_some(Act::RunFilters));
    };
    acts.extend([unchecked(refused), Act::Anything]);
    mention(args, Access::Mention, acts);
    guess_commands(all, acts);
    let defines_alias = |pair: &[Arg]| matches!(pair, [option, setting] if option.is("-c") && setting.text.to_ascii_lowercase().starts_with("alias."));
    if subcommand.is_option() && all.windows(2).any(defines_alias) {
        acts.push(Act::Unknown("it defines an alias"));
    }
}

/// The commands that `rebase --exec`, `submodule foreach` and `bisect run` may be given.
fn guess_commands<'a>(args: &'a [Arg<'a>], acts: &mut Acts<'a>) {
    let runs =
        |arg: &Arg| arg.literal().is_some_and(|verb| listed("rebase submodule bisect", verb));
    // After the subcommand, such a word is a branch or a message.
    let mut places = args.iter().enumerate();
    let has_preface = args.first().is_some_and(Arg::is_option);
    let Some((verb, _)) = places.find(|(at, arg)| (has_preface || *at == 0) && runs(arg)) else {
        return;
    };
    // In the plain form the command is known, and needs no guess.
    if wrappers::delegated("git", args).is_some() {
        return;
    }
    acts.push(Act::Is(Role::MayRunArguments(verb + 1)));
    for text in args.iter().skip(verb + 1).filter_map(Arg::literal) {
        let script = text.strip_prefix("--exec=").or(text.strip_prefix("-x")).unwrap_or(text);
        acts.extend(script.contains(' ').then_some(Act::GuessedScript(script)));
    }
}

/// Reads every operand, since a revision cannot be told from a path. Returns a word that does more.
fn look<'a>(subcommand: &str, mut args: &'a [Arg<'a>], acts: &mut Acts<'a>) -> Option<&'a Arg<'a>> {
    let harmful_letters = match subcommand {
        "blame" => "S",
        "grep" => "Of",
        "ls-files" => "X",
        _ => "O",
    };
    let mut only_paths = false;
    let mut has_pattern = subcommand != "grep";
    let mut is_text = false;
    let mut is_range = false;
    while let Some(arg) = args.split_off_first() {
        // `-L 1,5:file` shows that file.
        if std::mem::replace(&mut is_range, arg.is("-L")) || arg.text.starts_with("-L") {
            let file = arg.literal().and_then(|range| range.rsplit_once(':'));
            acts.extend(file.map(|(_, file)| Act::Touch(Arg::of(file), Access::MentionToReader)));
        }
        let follows_text_option = std::mem::take(&mut is_text);
        if (arg.is_unknown() && !only_paths) || (subcommand != "grep" && shows_signature(arg)) {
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
                None if !listed("blame grep ls-files", subcommand)
                    && arg.text.get(..2).is_some_and(|option| listed("-S -G -L", option)) =>
                {
                    false
                }
                None => arg.text.contains(|letter| harmful_letters.contains(letter)),
            };
            if harmful || (arg.form == ArgForm::Glob && !arg.text.contains('=')) {
                return Some(arg);
            }
            // Not for `git diff`, which compares any two files.
            let with_text = match subcommand {
                "log" => WITH_TEXT,
                "grep" => "-e",
                _ => "",
            };
            is_text = !follows_text_option && !only_paths && listed(with_text, &arg.text);
            if only_paths {
                acts.push(Act::Touch(arg.borrowed(), Access::Read));
            }
            has_pattern |= arg.text.contains('e') && !arg.text.starts_with("--");
        } else if listed("diff grep", subcommand)
            && only_paths
            && has_pattern
            && searches::exclusion(arg).is_some()
        {
            // It only narrows the search.
        } else if !follows_text_option && (has_pattern || arg.form != ArgForm::Literal) {
            acts.push(Act::Touch(arg.borrowed(), Access::Read));
            acts.extend(from_top(arg).map(|path| Act::TouchFromTop(path, Access::Read)));
            let in_revision =
                arg.literal().and_then(|text| text.split_once(':')).map(|(_, path)| path);
            if let Some(path) = in_revision {
                acts.push(Act::Touch(Arg::of(path), Access::MentionToReader));
                acts.push(Act::TouchFromTop(Arg::of(path), Access::MentionToReader));
            }
        } else {
            has_pattern = true;
        }
    }
    None
}

/// Whether a format holds `%G`, for which git runs gpg.
fn shows_signature(arg: &Arg) -> bool {
    let mut placeholders = arg.text.split('%').skip(1);
    placeholders.any(|text| text.trim_start_matches(['+', '-', ' ']).starts_with('G'))
}

/// The path of a pathspec such as `:/src` or `:(top)src`, which starts at the top of the repository.
fn from_top<'a>(arg: &'a Arg) -> Option<Arg<'a>> {
    let rest = arg.text.strip_prefix(':')?;
    let (magic, path) = match rest.strip_prefix('(') {
        Some(long) => long.split_once(')')?,
        None => rest.split_at_checked(rest.find(|c| !"/!^".contains(c)).unwrap_or(rest.len()))?,
    };
    let path = path.trim_start_matches(':').trim_start_matches('/');
    // What leaves paths out selects all the others.
    let is_plain =
        arg.literal().is_some() && !magic.contains(['!', '^']) && !magic.contains("exclude");
    (magic.contains('/') || magic.contains("top"))
        .then(|| Arg::of(if is_plain && !path.is_empty() { path } else { "." }))
}

/// `git branch` and `git tag` create whatever they are given, unless they were asked for a list.
fn list<'a>(options: ProgramOptions, args: &'a [Arg<'a>]) -> Option<&'a Arg<'a>> {
    let (mut listing, mut operand) = (false, None);
    for item in Scanner::new(options, args) {
        match item {
            // Git runs gpg to show or sort by a signature.
            Item::Option { value: Some(value), .. }
                if value.literal().is_none_or(|text| text.contains("signature")) =>
            {
                return args.first();
            }
            Item::Option { name, .. } => {
                listing |= listed("l list contains merged no-merged points-at", name)
            }
            Item::Operand(arg) => operand = Some(arg),
            Item::Strange(arg) => return Some(arg),
        }
    }
    if listing { None } else { operand }
}
