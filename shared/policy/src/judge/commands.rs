//! Commands against `run:`, `checked:` and `env:` rules.

use std::sync::LazyLock;

use super::findings::Lack;
use super::{Cover, Judge, Part, Screened, advice};
use crate::arg::{Arg, Invocation, shorten, show};
use crate::effect::{CommandId, CommandRun, Role};
use crate::rules::words::WordPatterns;
use crate::rules::{Matcher, Rule};
use crate::truth::Truth;

/// How many places among one command's arguments are tried as the start of another command.
const MAX_STARTS: usize = 64;
const WRITE_PLAINLY: &str = "write the command out plainly";

/// An agent that could run these would answer its own requests.
static APPROVAL: LazyLock<Option<WordPatterns>> =
    LazyLock::new(|| WordPatterns::parse("agent-session {approve,chat} *", None).ok());

impl Judge<'_, '_> {
    pub(super) fn command(&mut self, run: &CommandRun) -> Cover {
        if run.by.and_then(|by| self.covers.get(by)) == Some(&Cover::Denied) {
            return Cover::Denied;
        }
        let call = Invocation { words: &run.words, assignments: run.assignments };
        let describe = || ["`", &show(call.words), "`"].concat();
        match self.screen(Part::new(&describe), |rule, _| refuses(rule, run, call)) {
            Screened::Denied(Truth::Yes) => return Cover::Denied,
            Screened::Denied(_) => return Cover::Whole,
            Screened::Asked if !is_bare_shell(run) => return Cover::Whole,
            Screened::Asked | Screened::Passed => {}
        }
        if !self.is_sandboxed() && approves(run, call) {
            self.lacks_any_rule(&describe, "an agent may not answer a session's requests");
            return Cover::Whole;
        }
        if self.needs_rule(run.by) {
            self.allow_command(run, call, &describe)
        } else {
            Cover::Whole
        }
    }

    /// Whether the kernel keeps commands from the sessions' sockets.
    fn is_sandboxed(&self) -> bool {
        self.rules.sandbox.as_ref().is_some_and(|sandbox| sandbox.guards_protected)
    }

    fn allow_command(
        &mut self,
        run: &CommandRun,
        call: Invocation,
        describe: &dyn Fn() -> String,
    ) -> Cover {
        if is_bare_shell(run) {
            return Cover::Program;
        }
        if self
            .allow(|matcher| matches!(matcher, Matcher::Run(words) if words.matches_strictly(call)))
        {
            return Cover::Whole;
        }
        // The settings that `env:` rules allow are passed over, and the rest is matched again.
        let shortened = self.without_allowed_settings(run, call);
        let rest = shortened
            .as_ref()
            .map_or(call, |(words, assignments)| Invocation { words, assignments: *assignments });
        if shortened.is_some() {
            let only_sets = rest.words.is_empty()
                || (run.role == Role::Export && matches!(rest.words, [name] if name.is("export")));
            if only_sets
                || self
                    .allow(|it| matches!(it, Matcher::Run(words) if words.matches_strictly(rest)))
            {
                return Cover::Whole;
            }
            if run.role == Role::Shell && rest.assignments == 0 {
                return Cover::Program;
            }
        }
        let is_checked = self.is_checked(run, rest);
        let for_writer = run.beyond_for_writer.filter(|_| self.rules.may_write_workspace());
        let beyond = run.beyond.as_deref().or(for_writer);
        if is_checked && beyond.is_none() {
            return Cover::Program;
        }
        let rules = self.rules;
        let lack = || match beyond {
            Some(why) if is_checked => {
                let reason = format!("{} is not allowed, since {why}", describe());
                Lack::advising(reason, advice::for_command(rest, true))
            }
            _ => match lone_setting(&rules.allow, run, rest) {
                Some(name) => Lack::of_rule(describe() + " is not allowed", &format!("env:{name}")),
                None => {
                    Lack::advising(describe() + " is not allowed", advice::for_command(rest, false))
                }
            },
        };
        self.findings.lack(lack, || advice::narrowest_run_rule(rest));
        Cover::Whole
    }

    fn is_checked(&mut self, run: &CommandRun, call: Invocation) -> bool {
        let mut spelled = |call: Invocation| {
            self.allow(|matcher| matches!(matcher, Matcher::Checked(words) if words.matches_strictly(call)))
        };
        spelled(call)
            || match (run.role, call.words.split_first()) {
                // `checked:git log *` is enough for `git -C src log`.
                (Role::Prefaced(options), Some((program, args))) if call.assignments == 0 => {
                    let plain = std::iter::once(program).chain(args.iter().skip(options));
                    spelled(Invocation {
                        words: &plain.map(Arg::borrowed).collect::<Vec<_>>(),
                        assignments: 0,
                    })
                }
                _ => false,
            }
    }

    /// The words that are left, and how many are still prefixes. `None` if no setting is allowed.
    fn without_allowed_settings<'c>(
        &mut self,
        run: &CommandRun,
        call: Invocation<'c>,
    ) -> Option<(Vec<Arg<'c>>, usize)> {
        if call.assignments == 0 && run.role != Role::Export {
            return None;
        }
        let (mut words, mut assignments) = (Vec::new(), 0);
        for (at, word) in call.words.iter().enumerate() {
            let is_setting =
                at < call.assignments || (run.role == Role::Export && at > call.assignments);
            let is_allowed = is_setting
                && word.variable().is_some_and(|name| {
                    self.allow(|matcher| {
                        matches!(matcher, Matcher::Env(_)) && matcher.has_name(name)
                    })
                });
            if !is_allowed {
                words.push(word.borrowed());
                assignments += usize::from(at < call.assignments);
            }
        }
        (words.len() < call.words.len()).then_some((words, assignments))
    }

    /// A variable that may hold a secret.
    pub(super) fn variable(&mut self, by: Option<CommandId>, name: &str) {
        let opens = |matcher: &Matcher| match matcher {
            Matcher::Env(_) => matcher.has_name(name),
            Matcher::Run(words) => words.is_everything(),
            _ => false,
        };
        if self.needs_rule(by) && !self.allow(opens) {
            let describe = || format!("showing `${}`, which may hold a secret,", shorten(name));
            self.lacks_any_rule(&describe, "the user can allow it with an env: rule");
        }
    }

    /// Something that could be any command at all.
    pub(super) fn unknown_command(&mut self, what: &str, why: &str) {
        let describe = || format!("{} cannot be checked ({why}), so it", shorten(what));
        let screened = self.screen(Part::new(&describe).if_unsure(WRITE_PLAINLY), |rule, _| {
            Truth::maybe(!matches!(rule.matcher, Matcher::Fetch(_) | Matcher::Tool { .. }))
        });
        if matches!(screened, Screened::Denied(_))
            || self.screen_protected(Part::new(&describe), |_| Truth::Maybe)
        {
            return;
        }
        if !self.needs_rule(None) {
            // It could be an approval, which the tool's own rule does not cover.
            if self.rules.is_hosted && !self.is_sandboxed() && !self.findings.is_stopped() {
                self.lacks_any_rule(&describe, WRITE_PLAINLY);
            }
            return;
        }
        // Whatever it is, `run:*` allows it, and the kernel holds it to the rules on paths.
        let is_held = self.rules.sandbox.as_ref().is_some_and(|sandbox| sandbox.bounds_writes);
        if !(is_held && self.allow(|it| matches!(it, Matcher::Run(words) if words.is_everything())))
        {
            self.lacks_any_rule(&describe, WRITE_PLAINLY);
        }
    }
}

/// A shell with no prefix needs no rule: it is judged by its script.
fn is_bare_shell(run: &CommandRun) -> bool {
    run.role == Role::Shell && run.assignments == 0
}

/// Whether a rule that denies or asks matches a command.
fn refuses(rule: &Rule, run: &CommandRun, call: Invocation) -> Truth {
    let truth = match &rule.matcher {
        Matcher::Run(words) => {
            matches_widely(words, run, call, |call| {
                rule.excepts(|matcher| matches!(matcher, Matcher::Run(words) if words.matches_strictly(call)))
            })
        }
        Matcher::Env(_) => {
            let exported = if run.role == Role::Export { call.argv().get(1..) } else { None };
            let settings = call.prefix().iter().chain(exported.unwrap_or_default());
            let each =
                settings.filter(|word| !word.is_option()).map(|word| match word.variable() {
                    Some(name) => (rule.matcher.has_name(name)
                        && !rule.excepts(|it| it.has_name(name)))
                    .into(),
                    None => Truth::Maybe,
                });
            each.max().unwrap_or(Truth::No)
        }
        _ => Truth::No,
    };
    if run.is_guess { truth.min(Truth::Maybe) } else { truth }
}

/// Whether `words` match the command, or may match one that stands among its arguments.
fn matches_widely(
    words: &WordPatterns,
    run: &CommandRun,
    call: Invocation,
    is_excepted: impl Fn(Invocation) -> bool,
) -> Truth {
    let matches = |call: Invocation| match words.matches_widely(call) {
        Truth::No => Truth::No,
        _ if is_excepted(call) => Truth::No,
        truth => truth,
    };
    let own = matches(call);
    let (Truth::No, Role::MayRunArguments(first)) = (own, run.role) else { return own };
    let argv = call.argv();
    let tails = (1 + first..argv.len()).filter_map(|at| argv.get(at..));
    let mut starts = tails.filter(|tail| {
        tail.first().and_then(Arg::program).is_some_and(|name| words.names_program(name))
    });
    let is_found = |words| matches(Invocation { words, assignments: 0 }) != Truth::No;
    Truth::maybe(starts.by_ref().take(MAX_STARTS).any(is_found) || starts.next().is_some())
}

fn approves(run: &CommandRun, call: Invocation) -> bool {
    run.words.iter().any(|word| word.text.len() >= "agent-session".len())
        && APPROVAL
            .as_ref()
            .is_none_or(|words| matches_widely(words, run, call, |_| false) != Truth::No)
}

/// The name of a harmless variable, if setting it is all that keeps `call` from being allowed.
fn lone_setting<'c>(allow: &[Rule], run: &CommandRun, call: Invocation<'c>) -> Option<&'c str> {
    let setting = match (call.prefix(), call.argv()) {
        ([], [export, setting]) if export.is("export") => setting,
        ([setting], words) => {
            let bare = Invocation { words, assignments: 0 };
            let spells = |rule: &Rule| matches!(&rule.matcher, Matcher::Run(words) if words.matches_strictly(bare));
            (words.is_empty() || run.role == Role::Shell || allow.iter().any(spells))
                .then_some(setting)?
        }
        _ => return None,
    };
    setting.variable().filter(|name| advice::is_harmless_variable(name))
}
