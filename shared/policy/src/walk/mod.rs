//! Walks a script as a shell would run it, and hands every command and file to the judge.

mod call;
mod directories;
mod expand;
mod variables;

use crate::arg::{Arg, Form};
use crate::judge::{Access, Judge};
use crate::shell::{self, Command, Dialect, Link, Redirect, Step, Word};
use directories::Directories;

/// A bound on the work for one request, which loops and nested scripts could otherwise multiply.
/// A step or a word costs one unit, and so do `BYTES_PER_UNIT` bytes of text.
const FUEL: usize = 1 << 18;
const BYTES_PER_UNIT: usize = 128;
/// For text that is taken apart, or that braces multiply.
const DENSE_BYTES_PER_UNIT: usize = 16;

pub fn judge_script(judge: &mut Judge, script: &str, cwd: Option<String>) {
    let mut walker = Walker {
        judge,
        fuel: FUEL,
        depth: 0,
        dialect: Dialect::Bash,
        needs_rules: true,
        variables: Vec::new(),
        unsettled: false,
        moves: 0,
        untouched: true,
        new_links: Vec::new(),
        hazards: Hazards::default(),
    };
    walker.script(script, Dialect::Bash, &Directories::at(cwd));
    if walker.fuel == 0 {
        walker
            .judge
            .unknown_command("the command", "it is past the limit of 262144 steps to follow");
    }
    if let Some(why) = walker.hazards.combined() {
        walker.judge.unknown_command("the command", why);
    }
}

struct Walker<'w, 'p> {
    judge: &'w mut Judge<'p>,
    fuel: usize,
    depth: usize,
    dialect: Dialect,
    /// False inside a command whose rule covers whatever it runs.
    needs_rules: bool,
    /// The variables of the enclosing `for` loops.
    variables: Vec<(String, String)>,
    /// Something changed how the shell expands, so variables, `~`, globs and `cd` are unknown.
    unsettled: bool,
    /// How many times this shell has changed directory.
    moves: usize,
    /// Nothing so far can have changed the file system.
    untouched: bool,
    /// Links that the script itself makes or moves, and that therefore cannot be followed yet.
    new_links: Vec<String>,
    hazards: Hazards,
}

/// Things that are harmless apart. Each pair lets one command plant what another one then trusts.
#[derive(Default)]
struct Hazards {
    writes_dash_name: bool,
    globs_for_options: bool,
    writes_git_head: bool,
    trusts_repository: bool,
    holds_subscript: bool,
    evaluates_variables: bool,
}

impl Hazards {
    fn combined(&self) -> Option<&'static str> {
        [
            (
                self.writes_dash_name && self.globs_for_options,
                "a file that it creates could become an option",
            ),
            (
                self.writes_git_head && self.trusts_repository,
                "it could create the repository that git then reads",
            ),
            (
                self.holds_subscript && self.evaluates_variables,
                "its arithmetic could run text as a command",
            ),
        ]
        .into_iter()
        .find_map(|(both, why)| both.then_some(why))
    }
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

impl Walker<'_, '_> {
    fn spend(&mut self, units: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(units);
        self.fuel > 0
    }

    /// A script that runs in a shell of its own.
    fn script(&mut self, text: &str, dialect: Dialect, at: &Directories) {
        if !self.spend(1 + text.len() / BYTES_PER_UNIT) {
            return;
        }
        match shell::parse(text, dialect, self.depth) {
            Ok(script) => {
                let outer = std::mem::replace(&mut self.dialect, dialect);
                self.subshell(&script.steps, &script.heredocs, at);
                self.dialect = outer;
            }
            Err(why) => self.judge.unknown_command("the command", why),
        }
    }

    fn subshell(&mut self, steps: &[Step], heredocs: Heredocs, at: &Directories) {
        let moves = self.moves;
        self.list(steps, heredocs, at.clone());
        self.moves = moves;
    }

    fn list(&mut self, steps: &[Step], heredocs: Heredocs, mut at: Directories) -> Directories {
        self.depth += 1;
        for chain in
            steps.split_inclusive(|step| matches!(step.link, Link::Then | Link::Background))
        {
            let after = self.chain(chain, heredocs, &at).merged();
            if chain.last().is_some_and(|step| step.link != Link::Background) {
                at = after;
            }
        }
        self.depth -= 1;
        at
    }

    /// Pipelines joined by `&&` and `||`.
    fn chain(&mut self, steps: &[Step], heredocs: Heredocs, at: &Directories) -> Flow {
        let mut flow = Flow { ok: at.clone(), failed: Directories::Unreached };
        let mut link = Link::And;
        for pipeline in steps.split_inclusive(|step| step.link != Link::Pipe) {
            flow = if link == Link::And {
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

    fn pipeline(&mut self, steps: &[Step], heredocs: Heredocs, at: &Directories) -> Flow {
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

    fn step(&mut self, step: &Step, heredocs: Heredocs, at: &Directories) -> Flow {
        if !self.spend(1) {
            return Flow::either_way(Directories::Unknown);
        }
        if !step.redirects.is_empty() && !matches!(step.command, Command::Simple { .. }) {
            self.redirect(step, heredocs, at);
        }
        let after = match &step.command {
            Command::Simple { words, assignments } => {
                let flow = self.simple(words, *assignments, heredocs, at);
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
        // A command whose redirection fails does not run.
        if step.redirects.is_empty() {
            after
        } else {
            Flow { ok: after.ok, failed: after.failed.or(at) }
        }
    }

    fn redirect(&mut self, step: &Step, heredocs: Heredocs, at: &Directories) {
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
                for access in accesses {
                    self.touch(&target, *access, at, true);
                    // A POSIX shell takes the name of a redirection as it stands.
                    if target.form == Form::Glob {
                        self.touch(
                            &Arg::of(crate::pattern::unescape(&target.text)),
                            *access,
                            at,
                            true,
                        );
                    }
                }
            }
        }
    }
}
