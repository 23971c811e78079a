//! One simple command: its rule, then whatever its arguments are known to do.

use super::directories::Directories;
use super::{BYTES_PER_UNIT, Flow, Heredocs, Walker};
use crate::arg::{Arg, Form, show};
use crate::judge::{Access, Cover};
use crate::programs::{self, Effect};
use crate::rules::words::Call;
use crate::shell::{self, Dialect, MAX_DEPTH, TOO_DEEP, Word};

impl Walker<'_, '_> {
    pub(super) fn simple(
        &mut self,
        words: &[Word],
        assignments: usize,
        heredocs: Heredocs,
        at: &Directories,
    ) -> Flow {
        let mut args = Vec::with_capacity(words.len());
        for (index, word) in words.iter().enumerate() {
            match index < assignments {
                true => args.push(self.expand_assignment(word, heredocs, at)),
                false => self.expand(word, heredocs, at, &mut args),
            }
        }
        // Redirections alone still need a rule, though not as a command.
        if args.is_empty() {
            return Flow::either_way(at.clone());
        }
        self.call(Call { words: &args, assignments }, at)
    }

    fn call(&mut self, call: Call, at: &Directories) -> Flow {
        let argv = call.argv();
        for assignment in call.prefix() {
            self.mention(assignment, Access::Mention, at);
            match shell::assigned_name(&assignment.text) {
                Some("IFS") if argv.first().is_some_and(|program| program.is("read")) => {}
                name => self.assign(name.unwrap_or_default()),
            }
        }
        let Some((program, args)) = argv.split_first() else {
            self.judge.command(call, self.needs_rules);
            return Flow::either_way(at.clone());
        };
        let Some(name) = program.literal().filter(|name| !matches!(*name, "!" | "{" | "coproc"))
        else {
            self.judge.unknown_command(
                &format!("`{}`", show(argv)),
                "its program is not known before it runs",
            );
            return self.lose_the_way();
        };
        if let Some((script, dialect)) =
            programs::plain_shell_script(argv).filter(|_| call.assignments == 0)
        {
            self.judge.command(call, false);
            self.child_shell(script, dialect, at);
            return Flow::either_way(at.clone());
        }
        let checked = self.judge.command(call, self.needs_rules) == Cover::Program;
        if name.contains('/') {
            self.touch(program, Access::MentionToReader, at, false);
        }
        let mut here = at.clone();
        let mut moved = false;
        for effect in programs::effects(name, args) {
            if self.fuel == 0 {
                break;
            }
            moved |= self.apply(effect, call, checked, &mut here);
        }
        if checked {
            self.check_globs(call, at);
        }
        match name {
            _ if moved => self.lose_the_way(),
            "cd" | "pushd" if !args.first().is_some_and(|arg| arg.text.starts_with('+')) => {
                self.change_directory(args, at)
            }
            "pushd" | "popd" | "chdir" => self.lose_the_way(),
            "exit" if !self.unsettled && args.len() <= 1 => {
                Flow::either_way(Directories::Unreached)
            }
            _ => Flow::either_way(at.clone()),
        }
    }

    fn lose_the_way(&mut self) -> Flow {
        self.moves += 1;
        Flow::either_way(Directories::Unknown)
    }

    /// Returns whether the shell itself may have changed directory.
    fn apply(&mut self, effect: Effect, call: Call, checked: bool, here: &mut Directories) -> bool {
        let moves = self.moves;
        match effect {
            Effect::Touch(path, Access::Mention) => self.mention(&path, Access::Mention, here),
            Effect::Touch(path, Access::MentionToReader) => {
                self.mention(&path, Access::MentionToReader, here)
            }
            Effect::Touch(path, access) => self.touch(&path, access, here, checked),
            Effect::Place { source, target, links } => {
                self.place(&source, &target, links, here, checked)
            }
            Effect::Enter(directory) => {
                // The program changes directory by itself, so `..` follows no logical path.
                let entered = here.known().zip(directory.literal()).map(|(starts, directory)| {
                    let each =
                        starts.iter().map(|start| self.judge.disk.resolve(&start.real, directory));
                    each.fold(Directories::Unreached, |all, found| {
                        all.or(&Directories::at(found.map(|found| found.path)))
                    })
                });
                *here = entered.unwrap_or(Directories::Unknown);
            }
            Effect::Run { words, assignments } => self.covered(|walker| {
                let bytes: usize = words.iter().map(|word| word.text.len()).sum();
                if walker.spend(words.len() + bytes / BYTES_PER_UNIT) {
                    walker.call(Call { words: &words, assignments }, here);
                }
            }),
            Effect::Script(script, dialect) => {
                self.covered(|walker| walker.child_shell(&script, dialect, here))
            }
            Effect::Trap(script) => {
                self.unsettled = true;
                self.covered(|walker| {
                    walker.script(&script, walker.dialect, &Directories::Unknown)
                });
                return script.contains("cd")
                    || script.contains("pushd")
                    || script.contains("popd");
            }
            Effect::Assign(Some(name)) => self.assign(name),
            Effect::Assign(None) => self.unsettled = true,
            Effect::Evaluate => self.hazards.evaluates_variables = true,
            Effect::Anything => self.untouched = false,
            Effect::TrustRepository if checked && self.may_be_in_bare_repository(here) => {
                self.judge.unchecked(call, "git may take its settings from outside `.git` there");
            }
            Effect::Unchecked(why) if checked => self.judge.unchecked(call, &why),
            Effect::TrustRepository | Effect::Unchecked(_) => {}
            Effect::Unknown(why) => {
                self.judge.unknown_command(&format!("`{}`", show(call.words)), why)
            }
        }
        self.moves != moves
    }

    /// Walks what another command runs. That command's rule speaks for it, so it can only be refused.
    fn covered(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.judge.unknown_command("the command", TOO_DEEP);
        }
        let needs_rules = std::mem::replace(&mut self.needs_rules, false);
        self.depth += 1;
        if self.spend(1) {
            walk(self);
        }
        self.depth -= 1;
        self.needs_rules = needs_rules;
    }

    fn child_shell(&mut self, script: &str, dialect: Dialect, at: &Directories) {
        let variables = std::mem::take(&mut self.variables);
        self.script(script, dialect, at);
        self.variables = variables;
    }

    /// An argument of a program that is not understood may name a file in several ways.
    fn mention(&mut self, arg: &Arg, access: Access, at: &Directories) {
        let text = &*arg.text;
        if arg.is_unknown() || text.is_empty() || text.contains('\n') {
            return;
        }
        let after = |mark: char| text.split_once(mark).map(|(_, rest)| rest);
        if text.contains("://") {
            self.judge.mentioned_url(
                after('=').filter(|rest| rest.contains("://") && arg.is_option()).unwrap_or(text),
            );
        }
        if !self.judge.guards(access) {
            return;
        }
        let attached = text
            .strip_prefix('-')
            .filter(|rest| !rest.starts_with('-'))
            .and_then(|rest| rest.get(1..));
        let whole = (!arg.is_option()).then_some(text);
        let spellings = [
            whole,
            attached,
            after('='),
            after('@'),
            after(':').map(|rest| rest.trim_start_matches("//")),
        ];
        for path in spellings.into_iter().flatten().filter(|path| !path.is_empty()) {
            self.touch(&Arg::new(path, arg.form), access, at, false);
        }
    }

    /// A glob can put a file called `-delete` where an option would stand.
    fn check_globs(&mut self, call: Call, at: &Directories) {
        for glob in call
            .words
            .iter()
            .filter(|arg| arg.form == Form::Glob && arg.text.starts_with(['*', '?', '[']))
        {
            self.hazards.globs_for_options = true;
            let names = self.values_of(std::slice::from_ref(glob), at);
            if names.is_none_or(|names| names.iter().any(|name| name.starts_with('-'))) {
                self.judge.unchecked(call, "its glob may match a name that looks like an option");
            }
        }
    }
}
