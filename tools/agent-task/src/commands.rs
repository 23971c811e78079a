//! The command line of each step. Every value is joined to its flag, so none can pass for one.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::flags::Flags;

/// A program and its arguments.
pub type Argv = Vec<OsString>;

/// What is left of an attempt's budgets.
pub struct Remaining {
    pub cost: Option<f64>,
    pub steps: Option<u64>,
}

/// Spells the commands of one job.
pub struct Commands {
    /// Where this program is installed.
    folder: Option<PathBuf>,
    rules: Argv,
    sandbox: Argv,
    /// The value of `-C`.
    directory: Option<PathBuf>,
    agent_flags: Argv,
}

impl Commands {
    pub fn new(flags: &Flags, rules: Argv, sandbox: Argv) -> Self {
        let price = flags.price.as_ref().map(|price| joined("--price", price));
        Commands {
            folder: std::env::current_exe().ok().and_then(|own| Some(own.parent()?.to_owned())),
            rules,
            sandbox,
            directory: flags.rules.directory.clone(),
            agent_flags: price.into_iter().chain(flags.agent_flags.iter().cloned()).collect(),
        }
    }

    /// Makes the copy: of HEAD for a branch, and otherwise of the workspace as it is.
    pub fn new_copy(&self, copy: &str, is_from_head: bool) -> Argv {
        let mut argv = vec![self.tool("work-copy"), "new".into(), copy.into()];
        argv.extend(is_from_head.then(|| "--from=HEAD".into()));
        [argv, self.rules.clone()].concat()
    }

    /// `work-copy VERB COPY ARGUMENTS`.
    pub fn on_copy(&self, verb: &str, copy: &str, arguments: &[&str]) -> Argv {
        let words = [verb, copy].into_iter().chain(arguments.iter().copied()).map(Into::into);
        let directory = joined("-C", self.directory.as_deref().unwrap_or(".".as_ref()));
        [self.tool("work-copy")].into_iter().chain(words).chain([directory]).collect()
    }

    /// One gated turn, whose prompt comes on stdin.
    pub fn turn(&self, agent: &str, copy: &str, left: Remaining, more: Option<String>) -> Argv {
        let mut argv = self.confined("fifo-verdict", copy, &["--confine"]);
        argv.extend([self.tool("agent-pipe"), agent.into(), "--prompt-file=-".into()]);
        argv.extend(left.cost.map(|cost| format!("--max-cost={cost}").into()));
        argv.extend(left.steps.map(|steps| format!("--max-steps={steps}").into()));
        argv.extend(more.map(Into::into));
        [argv, self.agent_flags.clone()].concat()
    }

    /// The check, with both its streams on stdout. What comes on stderr is then the sandbox's.
    pub fn check(&self, copy: &str, command: &str) -> Argv {
        let shell = ["sh", "-c", r#"cd "$1" && exec sh -c -- "$0" 2>&1"#, command].map(Into::into);
        // `policy-exec -C` stays in the current directory, and points a real path at the copy.
        let workspace = (self.directory.as_ref())
            .map_or(".".into(), |given| given.canonicalize().unwrap_or_else(|_| given.clone()));
        [self.confined("policy-exec", copy, &[]), shell.into(), vec![workspace.into()]].concat()
    }

    /// How a person would type `work-copy VERB COPY`.
    pub fn advice(&self, verb: &str, copy: &str) -> String {
        let directory = self.directory.as_ref().map(|it| format!(" -C {}", it.display()));
        format!("work-copy {verb} {copy}{}", directory.unwrap_or_default())
    }

    fn confined(&self, tool: &str, copy: &str, flags: &[&str]) -> Argv {
        let own = flags.iter().map(Into::into).chain([joined("--copy", copy), "--".into()]);
        [vec![self.tool(tool)], self.rules.clone(), self.sandbox.clone(), own.collect()].concat()
    }

    /// The tool that was installed with this one, or else the one on `PATH`.
    fn tool(&self, name: &str) -> OsString {
        let beside = self.folder.as_ref().map(|folder| folder.join(name));
        beside.filter(|path| path.is_file()).map_or(name.into(), Into::into)
    }
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([flag.as_ref(), "=".as_ref(), value.as_ref()])
}
