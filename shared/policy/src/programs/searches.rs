//! What the options of `grep`, `rg`, `diff` and git say about the files that they read.
//!
//! An option whose value is not known is taken in the way that reads more.

use super::options::listed;
use super::table::Operands;
use crate::arg::{Arg, ArgForm};
use crate::pattern;
use crate::search::{Search, Searcher};

/// The options of one command, gathered one by one.
#[derive(Default)]
pub struct SearchOptions {
    search: Search,
    /// How often `-u` was given.
    unrestricted: usize,
    reads_hidden: bool,
    reads_ignored: bool,
    /// An option may bring in any file.
    is_unclear: bool,
    /// `rg --files`.
    only_lists: bool,
    has_no_config: bool,
}

impl SearchOptions {
    /// Takes one option of a program of this `kind`.
    pub fn take(&mut self, kind: Operands, name: &str, value: Option<&Arg>) {
        let text = value.and_then(pattern_text);
        let search = &mut self.search;
        match (kind, name, text) {
            (Operands::Grep, "include", text) => {
                search.globs.push((true, text.unwrap_or("*".into())))
            }
            // The shell has matched such a glob already, and only its first match is the value.
            _ if value.is_some_and(|it| it.form == ArgForm::Glob)
                && name != "g"
                && name != "glob" => {}
            (Operands::Grep, "exclude", Some(glob)) => search.globs.push((false, glob)),
            (Operands::Grep, "exclude-dir", Some(glob)) => search.excluded_folders.push(glob),
            (Operands::Compared, "x" | "exclude", Some(glob)) => {
                search.globs.push((false, glob.clone()));
                search.excluded_folders.push(glob);
            }
            (Operands::Ripgrep, "g" | "glob", Some(glob)) => match glob.strip_prefix('!') {
                Some(excluded) => search.globs.push((false, excluded.into())),
                None => search.globs.push((true, glob)),
            },
            (Operands::Ripgrep, "iglob", Some(glob)) if glob.starts_with('!') => {}
            (Operands::Ripgrep, "g" | "glob" | "iglob", _) => {
                search.globs.push((true, "**".into()))
            }
            (Operands::Ripgrep, "t" | "type", Some(name)) => search.types.push((true, name)),
            (Operands::Ripgrep, "T" | "type-not", Some(name)) => search.types.push((false, name)),
            (Operands::Ripgrep, "t" | "type" | "type-add" | "ignore-file", _) => self.unclear(),
            (Operands::Ripgrep, "d" | "max-depth", depth) => {
                search.max_depth = depth.and_then(|depth| depth.parse().ok())
            }
            (Operands::Ripgrep, "u" | "unrestricted", _) => self.unrestricted += 1,
            (Operands::Ripgrep, "." | "hidden", _) => self.reads_hidden = true,
            (Operands::Ripgrep, "files" | "type-list", _) => self.only_lists = true,
            (Operands::Ripgrep, "no-config", _) => self.has_no_config = true,
            (Operands::Ripgrep, ..) => self.reads_ignored |= name.starts_with("no-ignore"),
            _ => {}
        }
    }

    /// Takes an option that is not known.
    pub fn unclear(&mut self) {
        self.is_unclear = true;
    }

    /// The search that the command makes of a folder, if it reads the files there.
    pub fn finish(
        &self,
        kind: Operands,
        is_recursive: bool,
        follows_links: bool,
    ) -> Option<Search> {
        let mut search =
            Search { follows_links, has_unsure_paths: self.is_unclear, ..self.search.clone() };
        match kind {
            Operands::Grep if is_recursive || self.is_unclear => {}
            Operands::Compared => {
                search.searcher = Searcher::Diff;
                search.max_depth = (!is_recursive && !self.is_unclear).then_some(1);
            }
            Operands::Ripgrep if !self.only_lists => {
                let is_plain = !self.is_unclear && (self.has_no_config || !config_widens());
                search.searcher = Searcher::Ripgrep;
                search.skips_ignored = is_plain && !self.reads_ignored && self.unrestricted < 1;
                search.skips_hidden = is_plain && !self.reads_hidden && self.unrestricted < 2;
                if !is_plain {
                    search.types.clear();
                }
            }
            _ => return None,
        }
        Some(search)
    }
}

/// The pattern that the program gets. A glob inside an option's word reaches it as it is.
fn pattern_text(value: &Arg) -> Option<String> {
    match value.form {
        ArgForm::Literal => Some(value.text.to_string()),
        ArgForm::Glob | ArgForm::OneUnknown if !value.text.contains(['$', '`', '"', '\'', '=']) => {
            Some(pattern::unescape(&value.text))
        }
        _ => None,
    }
}

/// Whether the user's file of ripgrep's options may make it read hidden or ignored files.
fn config_widens() -> bool {
    let widens = |line: &str| {
        let options = ["--hidden", "-.", "-u", "--unrestricted", "--no-ignore", "--type-add"];
        options.iter().any(|option| line.starts_with(option))
            || (["--glob", "--iglob", "-g"].iter().any(|it| line.starts_with(it))
                && !line.contains('!'))
    };
    let text =
        std::env::var_os("RIPGREP_CONFIG_PATH").and_then(|it| std::fs::read_to_string(it).ok());
    text.is_some_and(|text| text.lines().map(str::trim).any(widens))
}

/// What a pathspec leaves out, if it is one that does.
pub fn exclusion<'a>(spec: &'a Arg) -> Option<&'a str> {
    [":!", ":^", ":(exclude)"].iter().find_map(|magic| spec.literal()?.strip_prefix(magic))
}

/// The search that `git grep`, `git diff` or `git status -v` makes with these arguments.
pub fn of_git(subcommand: &str, args: &[Arg]) -> Option<Search> {
    // Git takes any beginning of a long option.
    let has = |option: &str, shortest: usize| {
        args.iter().any(|arg| arg.text.len() >= shortest && option.starts_with(&*arg.text))
    };
    let is_outside = has("--no-index", 7);
    let pathspecs = || args.iter().skip_while(|arg| !arg.is("--")).skip(1);
    let plain = Search { searcher: Searcher::Git, ..Search::default() };
    let globs = pathspecs().filter_map(exclusion).map(|spec| (false, spec.to_owned())).collect();
    let (is_untracked, keeps_ignored) = (has("--untracked", 3), has("--no-exclude-standard", 7));
    match subcommand {
        // Without the option it does the same for paths outside a repository, which cannot be told here.
        "diff" if is_outside => Some(plain),
        "diff" if !only_names_changes(args) => {
            let has_unsure_paths = pathspecs().all(|spec| exclusion(spec).is_some());
            Some(Search { globs, only_uncommitted: true, has_unsure_paths, ..plain })
        }
        // Its patch takes no notice of pathspecs.
        "status" if has("--verbose", 3) || args.iter().any(is_verbose) => {
            Some(Search { only_uncommitted: true, ..plain })
        }
        "grep" => Some(Search {
            globs,
            has_unsure_paths: true,
            only_tracked: !is_outside && !is_untracked,
            skips_ignored: !keeps_ignored && (is_untracked || has("--exclude-standard", 5)),
            ..plain
        }),
        _ => None,
    }
}

fn is_verbose(arg: &Arg) -> bool {
    arg.is_option() && !arg.text.starts_with("--") && arg.text.contains('v')
}

/// Whether `git diff` prints no line of any file. Many options turn the patch back on.
fn only_names_changes(args: &[Arg]) -> bool {
    const SUMMARIES: &str =
        "--stat --numstat --shortstat --name-only --name-status --summary --quiet";
    const NEUTRAL: &str = "--cached --staged --exit-code --no-color --diff-filter --relative -z";
    let options = args.iter().take_while(|arg| !arg.is("--")).filter(|arg| arg.is_option());
    let mut names = options.filter_map(|arg| arg.text.split('=').next());
    names.clone().any(|name| listed(SUMMARIES, name))
        && names.all(|name| listed(SUMMARIES, name) || listed(NEUTRAL, name))
}
