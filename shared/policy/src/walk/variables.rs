//! Loops, functions and arithmetic: what they do to variables, and to all that depends on those.

use super::directories::Directories;
use super::{DENSE_BYTES_PER_UNIT, Flow, Heredocs, Walker};
use crate::arg::{Arg, ArgForm, Invocation};
use crate::effect::{Access, CommandId, Effect, When};
use crate::shell::{Piece, ScriptStep, Word};
use crate::variables;

const MAX_SECRETS: usize = 32;
const MAX_LOOP_VALUES: usize = 512;

impl Walker<'_> {
    /// Walks a loop's body, and once more if a round can leave the shell or the disk changed.
    pub(super) fn repeat(
        &mut self,
        at: &Directories,
        mut body: impl FnMut(&mut Self, &Directories) -> Directories,
    ) -> Flow {
        self.untouched = false;
        let before = (self.moves, self.unsettled, self.writes);
        body(self, at);
        let at = if self.moves == before.0 { at.clone() } else { Directories::Unknown };
        if before != (self.moves, self.unsettled, self.writes) {
            body(self, &at);
        }
        Flow::either_way(at)
    }

    pub(super) fn for_loop(
        &mut self,
        name: &str,
        words: &[Word],
        body: &[ScriptStep],
        heredocs: Heredocs,
        at: &Directories,
    ) -> Flow {
        let args = self.expand_all(words, heredocs, at);
        args.iter()
            .for_each(|arg| self.touch(None, arg, Access::MentionToReader, When::Always, at));
        self.assign(name);
        if is_inherited(name) {
            let setting = [Arg::new(format!("{name}=..."), ArgForm::OneUnknown)];
            self.list_command(Invocation { words: &setting, assignments: 1 });
        }
        let values = if self.may_list(&args) { self.values_of(&args, at) } else { None };
        let Some(values) = values.filter(|values| (1..=MAX_LOOP_VALUES).contains(&values.len()))
        else {
            return self.repeat(at, |walker, at| walker.list(body, heredocs, at.clone()));
        };
        let rounds = |walker: &mut Self, at: &Directories| {
            for value in &values {
                walker.variables.push((name.to_owned(), value.clone()));
                walker.list(body, heredocs, at.clone());
                walker.variables.pop();
            }
        };
        self.untouched = false;
        let (first, before) = (self.effects.len(), (self.moves, self.unsettled));
        rounds(self, at);
        let after = if self.moves == before.0 { at.clone() } else { Directories::Unknown };
        if before != (self.moves, self.unsettled) {
            rounds(self, &after);
        }
        self.assume_listed(&args, at, first..self.effects.len());
        Flow::either_way(after)
    }

    /// A function can be called from anywhere, and can take the place of `cd` or `exit`.
    pub(super) fn function(
        &mut self,
        name: &str,
        body: &[ScriptStep],
        heredocs: Heredocs,
        at: &Directories,
    ) -> Flow {
        self.list_command(Invocation {
            words: &[Arg::of("function"), Arg::of(name)],
            assignments: 0,
        });
        self.unsettled = true;
        let moves = self.moves;
        self.list(body, heredocs, Directories::Unknown);
        Flow::either_way(if moves == self.moves { at.clone() } else { Directories::Unknown })
    }

    /// Bash evaluates the text of each variable in an expression, so one that has any needs a rule.
    pub(super) fn arithmetic(&mut self, expression: &str) {
        if self.spend(expression.len() / DENSE_BYTES_PER_UNIT)
            && expression.contains(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '$'))
        {
            self.list_command(Invocation {
                words: &[Arg::of("let"), Arg::of(expression)],
                assignments: 0,
            });
            self.hazards.evaluates_variables = true;
            expression
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .for_each(|name| self.assign(name));
        }
    }

    /// Notes each variable of `word` that may hold a secret.
    pub(super) fn note_secrets(&mut self, word: &Word) {
        let is_computed = |piece: &Piece| matches!(piece, Piece::Computed { .. });
        // Such a piece keeps no names, so all of the word is searched.
        let source = if word.pieces.iter().any(is_computed) { word.source } else { "" };
        let plain = word.pieces.iter().filter_map(|piece| match piece {
            Piece::Variable { name, .. } => Some(*name),
            _ => None,
        });
        for name in plain.chain(variables::names_in(source)) {
            if self.expanded_secrets.len() < MAX_SECRETS
                && !self.expanded_secrets.iter().any(|known| known == name)
                && variables::may_be_secret(name)
            {
                self.expanded_secrets.push(name.to_owned());
            } else if self.expanded_secrets.len() == MAX_SECRETS {
                // No rule names this one.
                self.expanded_secrets.push("...".into());
            }
        }
    }

    /// The innermost command listed from `first` on, whose rule speaks for the variables that it is
    /// given. There is none where the shell keeps the value, or may trace it.
    pub(super) fn receiver_of_variables(&self, first: usize) -> Option<CommandId> {
        let listed = self.effects.iter().enumerate().skip(first);
        let (id, run) = listed.rev().find_map(|(id, effect)| match effect {
            Effect::Run(run) if !run.is_guess => Some((id, run)),
            _ => None,
        })?;
        let program = run.words.get(run.assignments)?;
        (!program.is("export") && !run.words.iter().any(|word| word.is("command"))).then_some(id)
    }

    pub(super) fn assign(&mut self, name: &str) {
        const STEER_EXPANSION: [&str; 8] =
            ["HOME", "PWD", "CDPATH", "cdpath", "IFS", "GLOBIGNORE", "BASHOPTS", "SHELLOPTS"];
        self.unsettled |= STEER_EXPANSION.contains(&name)
            || self.variables.iter().any(|(bound, _)| bound == name);
    }
}

/// Whether a variable of this name may already be in the environment, where it steers programs.
pub(super) fn is_inherited(name: &str) -> bool {
    (name.len() > 1 && !name.contains(|c: char| c.is_ascii_lowercase()))
        || name.ends_with("_proxy")
        || name.starts_with("npm_")
        || matches!(name, "path" | "cdpath" | "fpath")
}
