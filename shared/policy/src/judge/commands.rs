//! Simple commands against `run:` and `checked:` rules.

use super::Judge;
use crate::arg::{Arg, quote, shorten, show};
use crate::programs;
use crate::rules::words::Call;
use crate::rules::{Matcher, Truth};

/// Programs whose first argument is a subcommand, which a suggested rule should keep.
const WITH_SUBCOMMANDS: [&str; 18] = [
    "apt", "apt-get", "brew", "bun", "cargo", "docker", "gh", "git", "go", "kubectl", "npm", "npx",
    "pip", "pip3", "pnpm", "poetry", "uv", "yarn",
];
const MAX_SUGGESTION: usize = 160;

/// How much of a command its rule allows.
#[derive(Clone, Copy, PartialEq)]
pub enum Cover {
    /// Whatever its arguments do; or nothing, which is already on record.
    Settled,
    /// Only the program: what its arguments touch needs rules too.
    Program,
}

impl Judge<'_> {
    /// Holds a command against the rules that refuse and, if `needs_rule`, those that allow.
    pub fn command(&mut self, call: Call, needs_rule: bool) -> Cover {
        let part = || ["`", &show(call.words), "`"].concat();
        let asked = self.screen(&part, |matcher, _| match matcher {
            Matcher::Run(words) => words.finds(call),
            _ => Truth::No,
        });
        if asked
            || !needs_rule
            || self.allow(|matcher| matches!(matcher, Matcher::Run(words) if words.spells(call)))
        {
            return Cover::Settled;
        }
        let plain = programs::without_harmless_options(call.words);
        let plain = Call { words: &plain, ..call };
        if self.allow(|matcher| matches!(matcher, Matcher::Checked(words) if words.spells(plain))) {
            return Cover::Program;
        }
        self.wants_rule(&part, || suggestion(call));
        Cover::Settled
    }

    /// A command that a `checked:` rule names, with an argument that takes it beyond that rule.
    pub fn unchecked(&mut self, call: Call, why: &str) {
        self.uncovered(|| {
            format!(
                "`{}` is not allowed, since {why}; the rule `{}` would allow it",
                show(call.words),
                suggestion(call)
            )
        });
    }

    /// Something that could be any command at all.
    pub fn unknown_command(&mut self, what: &str, why: &str) {
        let part = || format!("{} cannot be checked ({why}), so it", shorten(what));
        self.screen(&part, |matcher, _| match matcher {
            Matcher::Run(_) | Matcher::Read(_) | Matcher::Write(_) => Truth::Maybe,
            _ => Truth::No,
        });
        self.may_write_protected(&part);
        self.uncovered(|| {
            format!("{} is not allowed by any rule; write the command out plainly", part())
        });
    }
}

/// The narrowest rule that a person would write for `call`.
fn suggestion(call: Call) -> String {
    let argv = call.argv();
    let is_word = |arg: &Arg| {
        arg.literal().is_some_and(|text| text.bytes().all(|b| b.is_ascii_lowercase() || b == b'-'))
    };
    let program = argv.first().and_then(Arg::program).unwrap_or_default();
    let kept = match argv {
        // Any less would allow every command.
        _ if programs::runs_its_arguments(program) => argv.len(),
        [_, subcommand, ..]
            if WITH_SUBCOMMANDS.contains(&program)
                && is_word(subcommand)
                && !subcommand.is_option() =>
        {
            2
        }
        _ => 1,
    };
    let words = call.words.iter().take(call.assignments + kept).map_while(Arg::literal);
    let mut rule = String::with_capacity(MAX_SUGGESTION) + "run:";
    let mut spelled = 0;
    for word in words.take_while(|word| word.len() < MAX_SUGGESTION) {
        if rule.len() > MAX_SUGGESTION {
            break;
        }
        match word.split_once('=').filter(|_| spelled < call.assignments) {
            Some((name, value)) => rule.extend([name, "=", &quote(value), " "]),
            None => rule.extend([&quote(word), " "]),
        }
        spelled += 1;
    }
    if spelled < call.assignments { "run:*".into() } else { rule + "*" }
}
