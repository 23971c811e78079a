//! The rules that would allow a refused part.
//!
//! A denial offers the rule that a person would write, such as `run:git push *`. A drafted policy
//! gets the narrowest one, which spells every word. Neither ever amounts to `run:*`.

use crate::arg::{Invocation, quote};
use crate::disk::{self, Resolved};
use crate::effect::Access;
use crate::rules::words::WordPatterns;
use crate::{pattern, programs};

/// A longer rule would crowd the rest out of a reason.
const MAX_OFFERED: usize = 160;
/// Variables whose value cannot make a program run another, so that `env:NAME` may be offered.
const HARMLESS_VARIABLES: [&str; 14] = [
    "CARGO_TERM_COLOR",
    "CI",
    "COLUMNS",
    "DEBUG",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TZ",
];

/// What to tell the reader of a denial of `call`. With `whole`, only its own words will do.
pub fn for_command(call: Invocation, whole: bool) -> String {
    let telling = if whole { None } else { programs::words_a_rule_must_spell(call.argv()) };
    let rule = telling.and_then(|count| spelling(call, call.assignments + count, true));
    match rule.or_else(|| narrowest_run_rule(call)) {
        Some(rule) if rule.len() <= MAX_OFFERED => format!("the rule `{rule}` would allow it"),
        Some(_) => "a rule that spells the whole command would allow it".into(),
        None => "write out its words in full, so that a rule can name it".into(),
    }
}

/// Whether `env:NAME` may be offered for this variable.
pub fn is_harmless_variable(name: &str) -> bool {
    HARMLESS_VARIABLES.contains(&name)
}

/// The rule that spells as much of `call` as is known, if that is enough to be safe.
pub fn narrowest_run_rule(call: Invocation) -> Option<String> {
    let known = call.words.iter().take_while(|word| word.literal().is_some()).count();
    let is_open = known < call.words.len();
    if is_open && known < call.assignments + programs::words_a_rule_must_spell(call.argv())? {
        return None;
    }
    let rule = spelling(call, known, is_open)?;
    // A rule cannot spell every command: not one of 64 words, nor a program called `if`.
    WordPatterns::parse(rule.strip_prefix("run:")?, None)
        .ok()?
        .matches_strictly(call)
        .then_some(rule)
}

/// The rule made of the first `count` words, if they are known.
fn spelling(call: Invocation, count: usize, open: bool) -> Option<String> {
    let mut rule = String::with_capacity(MAX_OFFERED) + "run:";
    for (at, word) in call.words.get(..count)?.iter().enumerate() {
        let word = word.literal()?;
        match word.split_once('=') {
            Some((name, value)) if at < call.assignments => rule.extend([name, "=", &quote(value)]),
            _ => rule.push_str(&quote(word)),
        }
        rule.push(' ');
    }
    if open {
        rule.push('*');
    } else {
        rule.pop();
    }
    Some(rule)
}

/// The rule for a path. With `whole_tree`, that of a directory takes in what lies under it.
pub fn path_rule(target: &Resolved, root: &str, access: Access, whole_tree: bool) -> String {
    let kind = if access.writes() { "write" } else { "read" };
    let path = pattern::escape_path(disk::under(&target.path, root).unwrap_or(&target.path));
    match (whole_tree && target.is_directory, &*path) {
        (true, "") => format!("{kind}:**"),
        (true, directory) => format!("{kind}:{}/**", directory.trim_end_matches('/')),
        (false, "") => format!("{kind}:."),
        (false, _) => format!("{kind}:{path}"),
    }
}

/// The rule for an address. It names the port unless that is a usual one.
pub fn fetch_rule(host: &str, port: u16) -> String {
    if matches!(port, 80 | 443) { format!("fetch:{host}") } else { format!("fetch:{host}:{port}") }
}
