//! How much of a command a rule must spell before a last `*` no longer lets it run anything at all.
//!
//! `run:cargo test *` leaves the choice of code to the workspace. `run:python3 *`, `run:env *` and
//! `run:git *` leave it to the arguments, and so amount to `run:*`.

use super::act::Act;
use super::options::listed;
use super::wrappers;
use crate::arg::Arg;

/// Their first argument is a verb of their own, and never another program.
const WITH_OWN_VERB: &str =
    "apt apt-get brew cargo docker gh go kubectl npm pip pip3 podman poetry rustup systemctl uv";
/// Their first argument is a verb, a script of the project or another program.
const WITH_ANY_VERB: &str = "bun bundle bunx deno git npx pdm pipenv pnpm uvx yarn";
/// Verbs whose further arguments can be a command or code.
const OPEN_VERBS: &str = "alias api bisect codespace compose config container debug difftool dlx eval \
                          exec explore extension filter-branch for-each-repo grep mergetool node \
                          rebase repl ruby sh shell submodule tool x";
const INTERPRETERS: &str =
    "python pypy node nodejs ruby perl php lua luajit Rscript julia tsx ts-node";
/// Modules of Python whose arguments are no code.
const PYTHON_TOOLS: &str = "black build flake8 mypy pylint pytest ruff unittest venv";
/// Programs that some argument or option makes run a command or code.
const OPEN_PROGRAMS: &str = "alias arch at awk bwrap chronic conda cmake dbus-run-session declare direnv \
    dotenv ed emacs entr eval ex expect fd find firejail fish flatpak function gawk gdb gmake gsed \
    hyperfine just less let lldb make mamba man mawk micromamba mise nix nix-shell nodemon nvim op \
    osascript parallel perf policy-exec proot psql pwsh rg rsync runuser scp screen script sed sg sort \
    source split sqlite3 ssh su systemd-run tar tmux trap valgrind vi vim watchexec xcrun xvfb-run zip . \
    csh tcsh cross-env concurrently";

/// Whether the program's first argument is never another program.
pub fn begins_with_own_verb(name: &str) -> bool {
    listed(WITH_OWN_VERB, name)
}

/// How many of a command's words a rule must spell before its last `*`. `None` if it must spell
/// them all, and have no `*`.
pub fn telling_words(argv: &[Arg]) -> Option<usize> {
    let (mut rest, mut spelled) = (argv, 0);
    // Each round passes over one wrapper.
    for _ in 0..8 {
        let (program, args) = rest.split_first()?;
        let name = program.program()?;
        let Some(inner) = wrapped_length(name, args) else {
            return Some(spelled + own_telling_words(name, args)?);
        };
        let own = rest.len().checked_sub(inner)?;
        (rest, spelled) = (rest.get(own..)?, spelled + own);
    }
    None
}

/// The length of the command that ends the arguments of a wrapper.
fn wrapped_length(name: &str, args: &[Arg]) -> Option<usize> {
    let mut acts = Vec::new();
    wrappers::acts(name, args, &mut acts);
    acts.extend(wrappers::delegated(name, args));
    if acts.iter().any(|act| matches!(act, Act::Script(..))) {
        return None;
    }
    acts.iter().find_map(|act| match act {
        // `xargs` has added a word of its own.
        Act::Run { words, assignments } => {
            words.len().checked_sub(assignments + usize::from(name == "xargs"))
        }
        _ => None,
    })
}

fn own_telling_words(name: &str, args: &[Arg]) -> Option<usize> {
    let operand = |at: usize| args.get(at).filter(|arg| !arg.is_option()).and_then(Arg::literal);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if listed(INTERPRETERS, unversioned) || wrappers::is_shell(name) {
        return match args.first()?.literal()? {
            "-m" if listed(PYTHON_TOOLS, operand(1)?) => Some(3),
            script if script.contains(['.', '/']) && !script.starts_with(['-', '+']) => Some(2),
            _ => None,
        };
    }
    if listed(OPEN_PROGRAMS, name) || wrappers::is_wrapper(name) {
        return None;
    }
    if !listed(WITH_OWN_VERB, name) && !listed(WITH_ANY_VERB, name) {
        return Some(1);
    }
    match operand(0)? {
        "run" | "run-script" if listed("bun npm pnpm yarn", name) => operand(1).map(|_| 3),
        "run" if name != "cargo" => None,
        verb if listed(OPEN_VERBS, verb) => None,
        // `npx node` is `node`.
        verb if name != "git" && listed(WITH_ANY_VERB, name) => {
            let is_verb_too = listed(WITH_ANY_VERB, verb);
            if is_verb_too { None } else { Some(1 + own_telling_words(verb, args.get(1..)?)?) }
        }
        _ => Some(2),
    }
}
