//! One simple command, and then whatever its arguments are known to do.

use super::directories::Directories;
use super::{BYTES_PER_UNIT, Flow, Heredocs, Walker};
use crate::arg::{Arg, ArgForm, Invocation, show};
use crate::effect::{Access, CommandId, CommandRun, Effect, Role, When};
use crate::programs::{self, Act};
use crate::shell::{self, MAX_DEPTH, ShellKind, TOO_DEEP, Word};

impl Walker<'_> {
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
        self.call(Invocation { words: &args, assignments }, at)
    }

    pub(super) fn list_command(&mut self, call: Invocation) -> CommandId {
        self.effects.push(Effect::Run(CommandRun {
            by: self.runner,
            words: call.words.iter().map(Arg::owned).collect(),
            assignments: call.assignments,
            role: Role::Ordinary,
            beyond: None,
            beyond_for_writer: None,
            is_guess: self.is_guessing,
        }));
        self.effects.len() - 1
    }

    /// Records that the list may not hold all that `command` does. The first reason is kept.
    pub(super) fn mark_incomplete(&mut self, command: CommandId, why: &str) {
        if let Some(Effect::Run(run)) = self.effects.get_mut(command) {
            run.beyond.get_or_insert_with(|| why.to_owned());
        }
    }

    fn give_role(&mut self, command: CommandId, role: Role) {
        if let Some(Effect::Run(run)) = self.effects.get_mut(command) {
            run.role = role;
        }
    }

    fn call(&mut self, call: Invocation, at: &Directories) -> Flow {
        let argv = call.argv();
        for assignment in call.prefix() {
            self.mention(assignment, Access::Mention, at);
            match shell::assigned_name(&assignment.text) {
                Some("IFS") if argv.first().is_some_and(|program| program.is("read")) => {}
                name => self.assign(name.unwrap_or_default()),
            }
        }
        let Some((program, args)) = argv.split_first() else {
            self.list_command(call);
            return Flow::either_way(at.clone());
        };
        let Some(name) = program.literal().filter(|name| !matches!(*name, "!" | "{" | "coproc"))
        else {
            self.unknown(&format!("`{}`", show(argv)), "its program is not known before it runs");
            return self.move_to_unknown_directory();
        };
        let command = self.list_command(call);
        if let Some((script, dialect)) = programs::plain_shell_script(argv) {
            self.give_role(command, Role::Shell);
            self.run_by(command, |walker| walker.child_shell(script, dialect, at));
            return Flow::either_way(at.clone());
        }
        if name.contains('/') {
            self.touch(None, program, Access::MentionToReader, When::Always, at);
        }
        let mut here = at.clone();
        let mut moved = false;
        let earlier_listings = self.assumptions.as_ref().map_or(0, |made| made.listings.len());
        for act in programs::acts(name, args) {
            if self.fuel == 0 {
                break;
            }
            moved |= self.apply(act, command, call, &mut here);
        }
        // The shell matches a command's globs before the command does anything.
        let listings = self
            .assumptions
            .iter_mut()
            .flat_map(|made| made.listings.iter_mut().skip(earlier_listings));
        for listing in listings.filter(|it| it.later.start == command) {
            listing.later.end = self.effects.len();
        }
        self.check_globs(command, name, args, at);
        match name {
            _ if moved => self.move_to_unknown_directory(),
            "cd" | "pushd" if !args.first().is_some_and(|arg| arg.text.starts_with('+')) => {
                self.change_directory(args, at)
            }
            "pushd" | "popd" | "chdir" => self.move_to_unknown_directory(),
            "exit" if !self.unsettled && args.len() <= 1 => {
                Flow::either_way(Directories::Unreached)
            }
            _ => Flow::either_way(at.clone()),
        }
    }

    fn move_to_unknown_directory(&mut self) -> Flow {
        self.moves += 1;
        Flow::either_way(Directories::Unknown)
    }

    /// Returns whether the shell itself may have changed directory.
    fn apply(
        &mut self,
        act: Act,
        command: CommandId,
        call: Invocation,
        here: &mut Directories,
    ) -> bool {
        let (moves, by) = (self.moves, Some(command));
        match act {
            Act::Touch(path, access) | Act::TouchIf(path, access, _) if access.is_mention() => {
                self.mention(&path, access, here)
            }
            Act::Touch(path, access) => self.touch(by, &path, access, When::Always, here),
            Act::TouchIf(path, access, when) => self.touch(by, &path, access, when, here),
            Act::TouchFromTop(path, access) => {
                let tops = self.repository_tops(here);
                self.touch(by, &path, access, When::Always, &tops);
            }
            Act::Search(search) => self.search(command, search, here),
            Act::BackUp { glob, suffix, when } => self.back_up(glob, &suffix, when, command, here),
            Act::Place { source, target, how } => self.place(command, &source, &target, how, here),
            Act::Enter(directory) => *here = self.enter(&directory, here),
            Act::Run { words, assignments } => self.run_by(command, |walker| {
                let bytes: usize = words.iter().map(|word| word.text.len()).sum();
                if walker.spend(words.len() + bytes / BYTES_PER_UNIT) {
                    walker.call(Invocation { words: &words, assignments }, here);
                }
            }),
            Act::Script(script, dialect) => {
                self.run_by(command, |walker| walker.child_shell(&script, dialect, here))
            }
            Act::GuessedScript(script) => {
                self.guess_script(command, script, ShellKind::Posix, here)
            }
            Act::Trap(script) => {
                self.unsettled = true;
                self.run_by(command, |walker| {
                    walker.script(&script, walker.dialect, &Directories::Unknown)
                });
                return ["cd", "pushd", "popd"].iter().any(|word| script.contains(word));
            }
            Act::SedScript(glob) => self.sed_script(glob, command, call, here),
            Act::Assign(Some(name)) => self.assign(name),
            Act::Assign(None) => self.unsettled = true,
            Act::Evaluate => self.hazards.evaluates_variables = true,
            Act::Anything => (self.untouched, self.ran_unknown_program) = (false, true),
            Act::Is(role) => {
                self.give_role(command, role);
                if matches!(role, Role::MayRunArguments(_)) {
                    self.guess_scripts(command, call.argv(), here);
                }
            }
            Act::TrustRepository => self.trust_repository(command, here),
            Act::RunFilters => {
                self.hazards.filter_users.extend(here.starts().flatten().map(|it| (command, it)))
            }
            Act::Unchecked(why) => self.mark_incomplete(command, &why),
            Act::Unknown(why) => self.unknown(&format!("`{}`", show(call.words)), why),
        }
        self.moves != moves
    }

    /// Walks what `command` runs.
    fn run_by(&mut self, command: CommandId, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.unknown("the command", TOO_DEEP);
        }
        let runner = self.runner.replace(command);
        self.depth += 1;
        if self.spend(1) {
            walk(self);
        }
        self.depth -= 1;
        self.runner = runner;
    }

    fn child_shell(&mut self, script: &str, dialect: ShellKind, at: &Directories) {
        let variables = std::mem::take(&mut self.variables);
        self.script(script, dialect, at);
        self.variables = variables;
    }

    /// Lists the commands of each `sh -c SCRIPT` among the arguments of a program that is not known.
    fn guess_scripts(&mut self, command: CommandId, argv: &[Arg], at: &Directories) {
        let tails = (1..argv.len()).filter_map(|first| argv.get(first..));
        for tail in
            tails.filter(|tail| tail.first().and_then(Arg::program).is_some_and(programs::is_shell))
        {
            // A shell's options may run on to the last word.
            if self.spend(tail.len() / 8)
                && let Some((script, dialect)) = programs::any_shell_script(tail)
            {
                self.guess_script(command, script, dialect, at);
            }
        }
    }

    fn guess_script(&mut self, by: CommandId, script: &str, dialect: ShellKind, at: &Directories) {
        let outer = (self.is_guessing, self.unsettled);
        self.is_guessing = true;
        self.run_by(by, |walker| walker.child_shell(script, dialect, at));
        (self.is_guessing, self.unsettled) = outer;
    }

    /// The backups do not exist yet, so no glob finds them: each is named from its file.
    fn back_up(&mut self, glob: Arg, suffix: &str, when: When, by: CommandId, at: &Directories) {
        let glob = [glob];
        let names = if self.may_list(&glob) { self.values_of(&glob, at) } else { None };
        let Some(names) = names else {
            let backups = match (&glob, suffix) {
                // BSD takes these options of GNU's for a suffix, which no preset's denied name ends in.
                ([glob], "-e" | "-E" | "-r") => {
                    Arg::new(format!("{}{suffix}", glob.text), ArgForm::Glob)
                }
                _ => Arg::new("the backup", ArgForm::Unknown),
            };
            return self.touch(Some(by), &backups, Access::Write, when, at);
        };
        for name in names {
            self.touch(Some(by), &Arg::of(name + suffix), Access::Write, when, at);
        }
        self.assume_listed(&glob, at, by..self.effects.len());
    }

    fn sed_script(
        &mut self,
        glob: Arg,
        command: CommandId,
        call: Invocation,
        here: &mut Directories,
    ) {
        let glob = [glob];
        let names = if self.may_list(&glob) { self.values_of(&glob, here) } else { None };
        let Some(names) = names else {
            return self.mark_incomplete(
                command,
                "BSD sed takes the first match of its glob for a script, and that cannot be known",
            );
        };
        // The shell sorts the matches in an order that its locale decides, so any may come first.
        for act in names.iter().filter_map(|name| programs::bsd_script(name)) {
            self.apply(act, command, call, here);
        }
        self.assume_listed(&glob, here, command..self.effects.len());
    }

    /// An argument of a program that is not understood may name a file in several ways.
    fn mention(&mut self, arg: &Arg, access: Access, at: &Directories) {
        let text = &*arg.text;
        if !matches!(arg.form, ArgForm::Literal | ArgForm::Glob) || text.contains('\n') {
            return;
        }
        let after = |mark: char| text.split_once(mark).map(|(_, rest)| rest);
        if text.contains("://") {
            let value = after('=').filter(|rest| rest.contains("://") && arg.is_option());
            self.list_effect(Effect::Address(value.unwrap_or(text).to_owned()));
        }
        let attached = text
            .strip_prefix('-')
            .filter(|rest| !rest.starts_with('-'))
            .and_then(|rest| rest.get(1..));
        let whole = (!arg.is_option()).then_some(text);
        let after_colon = after(':').map(|rest| rest.trim_start_matches("//"));
        let spellings = [whole, attached, after('='), after('@'), after_colon];
        for path in spellings.into_iter().flatten().filter(|path| !path.is_empty()) {
            self.touch(None, &Arg::new(path, arg.form), access, When::Always, at);
        }
    }

    /// A glob can put a file called `-delete` where an option would stand.
    fn check_globs(&mut self, command: CommandId, program: &str, args: &[Arg], at: &Directories) {
        let is_open =
            |arg: &&Arg| arg.form == ArgForm::Glob && arg.text.starts_with(['*', '?', '[']);
        for glob in args.iter().filter(is_open) {
            // Only a `checked:` rule asks, and only these can have one.
            if !programs::is_understood(program) {
                return;
            }
            self.hazards.open_globs.push(command);
            let names = self.values_of(std::slice::from_ref(glob), at);
            if names.is_none_or(|names| names.iter().any(|name| name.starts_with('-'))) {
                self.mark_incomplete(
                    command,
                    "its glob may match a name that looks like an option",
                );
            }
        }
    }
}
