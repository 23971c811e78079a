//! How much of a command a rule must spell before a last `*` no longer lets it run anything at all.
//!
//! `run:cargo test *` leaves the choice of code to the workspace. `run:python3 *`, `run:env *` and
//! `run:git *` leave it to the arguments, and so amount to `run:*`. Any program or verb could be
//! such a wrapper, so a `*` is offered only after those that are listed here.

use super::act::Act;
use super::options::listed;
use super::{table, wrappers};
use crate::arg::Arg;

/// Their first argument is a verb of their own, and never another program.
const WITH_OWN_VERB: &str =
    "apt apt-get brew cargo docker gh go kubectl npm pip pip3 podman poetry rustup systemctl uv";
/// Their first argument is a verb, a script of the project or another program.
const WITH_ANY_VERB: &str = "bun bundle bunx deno git npx pdm pipenv pnpm uvx yarn";
/// Verbs whose further arguments are no command.
const CLOSED_VERBS: &str = "add audit bench branch build check checkout cherry-pick ci clean clippy commit \
    describe diff doc fmt format freeze get images info init install issue lint list lock log logs ls merge \
    metadata mod mv nextest outdated pr ps publish push remove reset restore revert rm show stash status \
    switch sync tag test tidy tree typecheck uninstall update upgrade version vet view why";
/// Modules of Python whose arguments are no code.
const PYTHON_TOOLS: &str = "black build flake8 mypy pylint pytest ruff unittest venv";
/// Programs whose arguments are no command or code, beside those of the table.
const CLOSED_PROGRAMS: &str = "base64 biome black cd chmod curl date df echo eslint flake8 free gofmt isort \
    jest kill lsof mktemp mocha mypy ninja prettier ps pwd pylint pyright pytest rspec rubocop ruff rustfmt \
    shellcheck true tsc vitest";
/// Programs of the table that some argument makes run a command.
const OPEN_PROGRAMS: &str = "awk rg sed sort";

/// Whether the program's first argument is never another program.
pub fn begins_with_own_verb(name: &str) -> bool {
    listed(WITH_OWN_VERB, name)
}

/// How many of a command's words a rule must spell before its last `*`. `None` if it must spell
/// them all, and have no `*`.
pub fn words_a_rule_must_spell(argv: &[Arg]) -> Option<usize> {
    let (mut rest, mut spelled) = (argv, 0);
    // Each round passes over one wrapper.
    for _ in 0..8 {
        let (program, args) = rest.split_first()?;
        let name = program.program()?;
        let Some(inner) = wrapped_length(name, args) else {
            return Some(spelled + own_words_a_rule_must_spell(name, args)?);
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

fn own_words_a_rule_must_spell(name: &str, args: &[Arg]) -> Option<usize> {
    let operand = |at: usize| args.get(at).filter(|arg| !arg.is_option()).and_then(Arg::literal);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if unversioned == "python" {
        return (args.first()?.is("-m") && listed(PYTHON_TOOLS, operand(1)?)).then_some(3);
    }
    if !listed(WITH_OWN_VERB, name) && !listed(WITH_ANY_VERB, name) {
        return is_closed(name).then_some(1);
    }
    match operand(0)? {
        // `npm run env` runs its arguments.
        "run" | "run-script" if listed("bun npm pnpm yarn", name) => {
            (operand(1)? != "env").then_some(3)
        }
        "run" if name == "cargo" => Some(2),
        // The word after these is a package, whatever it is called.
        verb if listed("bunx npx uvx", name) => is_closed(verb).then_some(2),
        // `--receive-pack` names a program, and `--template` a folder of hooks.
        "push" | "init" if name == "git" => None,
        verb if listed(CLOSED_VERBS, verb) => Some(2),
        verb => (name != "git" && listed(WITH_ANY_VERB, name) && is_closed(verb)).then_some(2),
    }
}

fn is_closed(name: &str) -> bool {
    listed(CLOSED_PROGRAMS, name)
        || (table::program(name).is_some() && !listed(OPEN_PROGRAMS, name))
}
