//! Walks a script as a shell would run it, and lists its effects. It knows no rule.
//!
//! Two things that it learns from the disk steer the walk itself: that a `cd` will succeed, and
//! which names a loop's glob matches. If the finished list shows that the script could undo either,
//! the script is walked again without them.

mod call;
mod directories;
mod expand;
mod paths;
mod variables;

use std::ops::Range;
use std::rc::Rc;

use crate::arg::{Arg, ArgForm};
use crate::changes::Changes;
use crate::disk::Disk;
use crate::effect::{Access, CommandId, Effect, When};
use crate::search::Search;
use crate::shell::{self, Command, Connector, Redirect, ScriptStep, ShellKind, Word};
use crate::workspace::Workspace;
use directories::Directories;

/// A bound on the work for one request, which loops and nested scripts could otherwise multiply.
/// A step or a word costs one unit, and so do `BYTES_PER_UNIT` bytes of text.
const FUEL: usize = 1 << 18;
const BYTES_PER_UNIT: usize = 128;
/// For text that is taken apart, or that braces multiply.
const DENSE_BYTES_PER_UNIT: usize = 16;

/// All that `script` would do, in a shell that starts in the resolved directory `cwd`.
pub fn effects(
    script: &str,
    cwd: Option<String>,
    workspace: &Workspace,
    disk: &mut Disk,
) -> Vec<Effect> {
    disk.has_deep_globs = script.contains("**")
        && (script.contains("zsh") || std::env::var("SHELL").is_ok_and(|it| it.ends_with("zsh")));
    let at = Directories::at(cwd);
    let mut walker = Walker::new(workspace, disk, Some(Assumptions::default()));
    let mut changes = walker.whole_script(script, &at);
    if walker.assumptions.take().is_some_and(|made| made.may_fail(&changes, walker.disk)) {
        disk.begin_request();
        walker = Walker::new(workspace, disk, None);
        changes = walker.whole_script(script, &at);
    }
    walker.combine_hazards(&changes);
    changes.apply(&mut walker.effects, walker.disk);
    walker.effects
}

struct Walker<'w> {
    workspace: &'w Workspace,
    disk: &'w mut Disk,
    effects: Vec<Effect>,
    fuel: usize,
    depth: usize,
    dialect: ShellKind,
    /// The command that runs what is being walked.
    runner: Option<CommandId>,
    /// What is being walked may be mere text, so only its commands are listed.
    is_guessing: bool,
    /// The variables of the enclosing `for` loops.
    variables: Vec<(String, String)>,
    /// The variables that may hold secrets, among those that the current step has expanded.
    expanded_secrets: Vec<String>,
    /// Something changed how the shell expands, so variables, `~`, globs and `cd` are unknown.
    unsettled: bool,
    /// How many times this shell has changed directory.
    moves: usize,
    /// How many writes have been listed.
    writes: usize,
    /// Nothing so far can have changed the file system.
    untouched: bool,
    /// A program has run whose changes are not in the list.
    ran_unknown_program: bool,
    /// `None` in a walk that may make none.
    assumptions: Option<Assumptions>,
    hazards: Hazards,
}

/// What the walk took from the disk as it is now.
#[derive(Default)]
struct Assumptions {
    /// Directories that a `cd` surely reaches.
    entered: Vec<Rc<str>>,
    listings: Vec<Listing>,
}

/// A glob whose matches were taken for all that there will be.
struct Listing {
    from: Rc<str>,
    glob: String,
    /// The effects that surely come after it has been matched.
    later: Range<usize>,
}

impl Assumptions {
    fn may_fail(&self, changes: &Changes, disk: &mut Disk) -> bool {
        self.entered.iter().any(|directory| changes.may_remove(directory))
            || self.listings.iter().any(|it| changes.may_widen(&it.from, &it.glob, &it.later, disk))
    }
}

/// Things that are harmless unless another part of the script plants what they then trust.
#[derive(Default)]
struct Hazards {
    /// Commands with a glob that could put a file's name where an option would stand.
    open_globs: Vec<CommandId>,
    /// Commands that obey the repository around a directory.
    repository_users: Vec<(CommandId, Rc<str>)>,
    /// Commands that run the filters of the repository around a directory.
    filter_users: Vec<(CommandId, Rc<str>)>,
    /// The last recursive search.
    search: Option<Rc<Search>>,
    holds_subscript: bool,
    evaluates_variables: bool,
}

/// Where the shell may be after a command, by how the command ended.
struct Flow {
    ok: Directories,
    failed: Directories,
}

impl Flow {
    fn either_way(directories: Directories) -> Self {
        Self { ok: directories.clone(), failed: directories }
    }

    fn merged(self) -> Directories {
        self.ok.or(&self.failed)
    }
}

/// The here-documents of the script being walked.
type Heredocs<'s> = &'s [Word<'s>];

impl<'w> Walker<'w> {
    fn new(workspace: &'w Workspace, disk: &'w mut Disk, assumptions: Option<Assumptions>) -> Self {
        Self {
            workspace,
            disk,
            effects: Vec::with_capacity(8),
            fuel: FUEL,
            depth: 0,
            dialect: ShellKind::Bash,
            runner: None,
            is_guessing: false,
            variables: Vec::new(),
            expanded_secrets: Vec::new(),
            unsettled: false,
            moves: 0,
            writes: 0,
            untouched: true,
            ran_unknown_program: false,
            assumptions,
            hazards: Hazards::default(),
        }
    }

    fn whole_script(&mut self, script: &str, at: &Directories) -> Changes {
        self.script(script, ShellKind::Bash, at);
        if self.fuel == 0 {
            self.unknown("the command", "it is past the limit of 262144 steps to follow");
        }
        Changes::of(&self.effects, self.disk)
    }

    fn combine_hazards(&mut self, changes: &Changes) {
        let hazards = std::mem::take(&mut self.hazards);
        if hazards.holds_subscript && hazards.evaluates_variables {
            self.unknown("the command", "its arithmetic could run text as a command");
        }
        if !hazards.open_globs.is_empty() && changes.makes_option_name() {
            for command in hazards.open_globs {
                self.mark_incomplete(
                    command,
                    "a file that this command creates could become an option",
                );
            }
        }
        if let Some(search) = hazards.search {
            self.widen_searches(&search);
        }
        for (command, directory) in hazards.filter_users {
            self.check_filters(command, &directory);
        }
        for (command, directory) in hazards.repository_users {
            if changes.makes_repository_around(&directory) {
                self.mark_incomplete(
                    command,
                    "this command could create the repository that git reads",
                );
            }
        }
    }

    /// Lists an effect that is not a command.
    fn list_effect(&mut self, effect: Effect) {
        if !self.is_guessing {
            self.effects.push(effect);
        }
    }

    fn unknown(&mut self, what: &str, why: &'static str) {
        self.list_effect(Effect::Unknown { what: what.to_owned(), why });
    }

    fn spend(&mut self, units: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(units);
        self.fuel > 0
    }

    /// A script that runs in a shell of its own.
    fn script(&mut self, text: &str, dialect: ShellKind, at: &Directories) {
        if !self.spend(1 + text.len() / BYTES_PER_UNIT) {
            return;
        }
        match shell::parse(text, dialect, self.depth) {
            Ok(script) => {
                let outer = std::mem::replace(&mut self.dialect, dialect);
                self.subshell(&script.steps, &script.heredocs, at);
                self.dialect = outer;
            }
            Err(why) => self.unknown("the command", why),
        }
    }

    fn subshell(&mut self, steps: &[ScriptStep], heredocs: Heredocs, at: &Directories) {
        let moves = self.moves;
        self.list(steps, heredocs, at.clone());
        self.moves = moves;
    }

    fn list(
        &mut self,
        steps: &[ScriptStep],
        heredocs: Heredocs,
        mut at: Directories,
    ) -> Directories {
        self.depth += 1;
        for chain in steps
            .split_inclusive(|step| matches!(step.link, Connector::Then | Connector::Background))
        {
            let after = self.chain(chain, heredocs, &at).merged();
            if chain.last().is_some_and(|step| step.link != Connector::Background) {
                at = after;
            }
        }
        self.depth -= 1;
        at
    }

    /// Pipelines joined by `&&` and `||`.
    fn chain(&mut self, steps: &[ScriptStep], heredocs: Heredocs, at: &Directories) -> Flow {
        let mut flow = Flow { ok: at.clone(), failed: Directories::Unreached };
        let mut link = Connector::And;
        for pipeline in steps.split_inclusive(|step| step.link != Connector::Pipe) {
            flow = if link == Connector::And {
                let next = self.pipeline(pipeline, heredocs, &flow.ok);
                Flow { ok: next.ok, failed: next.failed.or(&flow.failed) }
            } else {
                let next = self.pipeline(pipeline, heredocs, &flow.failed);
                Flow { ok: next.ok.or(&flow.ok), failed: next.failed }
            };
            link = pipeline.last().map_or(link, |step| step.link);
        }
        flow
    }

    fn pipeline(&mut self, steps: &[ScriptStep], heredocs: Heredocs, at: &Directories) -> Flow {
        let mut last = Flow::either_way(at.clone());
        for step in steps {
            last = self.step(step, heredocs, at);
        }
        match steps {
            [only] if only.negated => Flow { ok: last.failed, failed: last.ok },
            [_] => last,
            // Some shells run the last stage in the shell itself.
            _ => Flow::either_way(last.merged().or(at)),
        }
    }

    fn step(&mut self, step: &ScriptStep, heredocs: Heredocs, at: &Directories) -> Flow {
        if !self.spend(1) {
            return Flow::either_way(Directories::Unknown);
        }
        let outer_secrets = std::mem::take(&mut self.expanded_secrets);
        let mut receiver = None;
        if !step.redirects.is_empty() && !matches!(step.command, Command::Simple { .. }) {
            self.redirect(step, heredocs, at);
        }
        let after = match &step.command {
            Command::Simple { words, assignments } => {
                let first = self.effects.len();
                let flow = self.simple(words, *assignments, heredocs, at);
                receiver = self.receiver_of_variables(first);
                self.redirect(step, heredocs, at);
                flow
            }
            Command::Group(steps) => Flow::either_way(self.list(steps, heredocs, at.clone())),
            Command::Subshell(steps) => {
                self.subshell(steps, heredocs, at);
                Flow::either_way(at.clone())
            }
            Command::Branches { words, lists } => {
                self.expand_all(words, heredocs, at);
                Flow::either_way(
                    lists
                        .iter()
                        .fold(at.clone(), |at, list| self.list(list, heredocs, at.clone()).or(&at)),
                )
            }
            Command::Loop(steps) => {
                self.repeat(at, |walker, at| walker.list(steps, heredocs, at.clone()))
            }
            Command::For { name, values, body } => self.for_loop(name, values, body, heredocs, at),
            Command::Function { name, body } => self.function(name, body, heredocs, at),
            Command::Arithmetic(expression) => {
                self.arithmetic(expression);
                Flow::either_way(at.clone())
            }
        };
        for name in std::mem::replace(&mut self.expanded_secrets, outer_secrets) {
            self.list_effect(Effect::Variable { by: receiver, name });
        }
        // A command whose redirection fails does not run.
        if step.redirects.is_empty() {
            after
        } else {
            Flow { ok: after.ok, failed: after.failed.or(at) }
        }
    }

    fn redirect(&mut self, step: &ScriptStep, heredocs: Heredocs, at: &Directories) {
        for redirect in &step.redirects {
            let (word, accesses): (_, &[Access]) = match redirect {
                Redirect::Read(word) => (Some(word), &[Access::Read]),
                Redirect::Write(word) => (Some(word), &[Access::Write]),
                Redirect::ReadWrite(word) => (Some(word), &[Access::Read, Access::Write]),
                Redirect::HereString(word) => (Some(word), &[]),
                Redirect::Heredoc(index) => (heredocs.get(*index), &[]),
                Redirect::Duplicate => (None, &[]),
            };
            for target in
                self.expand_all(word.map(std::slice::from_ref).unwrap_or_default(), heredocs, at)
            {
                if !accesses.is_empty()
                    && let Some(url) = socket_address(&target)
                {
                    self.list_effect(Effect::Fetch(Some(url)));
                }
                for access in accesses {
                    self.touch(None, &target, *access, When::Always, at);
                    // A POSIX shell takes the name of a redirection as it stands.
                    if target.form == ArgForm::Glob {
                        let name = Arg::of(crate::pattern::unescape(&target.text));
                        self.touch(None, &name, *access, When::Always, at);
                    }
                }
            }
        }
    }
}

/// Bash opens a connection for a redirection to `/dev/tcp/HOST/PORT`.
fn socket_address(target: &Arg) -> Option<String> {
    let rest = target.text.strip_prefix("/dev/tcp/").or(target.text.strip_prefix("/dev/udp/"))?;
    let (host, port) = rest.split_once('/')?;
    Some(if host.contains(':') {
        format!("http://[{host}]:{port}")
    } else {
        format!("http://{host}:{port}")
    })
}
