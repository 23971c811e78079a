//! The agent's command, and how a process of it is started.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Poll, Result, deadline, earliest, has_passed};
use hf_child::{Child, ChildFlags, Ending, StderrMode};

use crate::adapter::AgentLaunch;
use crate::sandbox::Sandbox;

const VERSION_PATIENCE: Duration = Duration::from_secs(20);
const MAX_VERSION_TEXT: usize = 4096;

/// What to run, and where.
pub struct AgentProgram {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    flags: ChildFlags,
    pub max_record: Size,
    pub sandbox: Option<Sandbox>,
}

impl AgentProgram {
    /// `argv` is not empty.
    pub fn new(argv: Vec<OsString>, cwd: PathBuf, flags: ChildFlags, max_record: Size) -> Self {
        AgentProgram { argv, cwd, flags, max_record, sandbox: None }
    }

    /// Its name, for a message.
    pub fn name(&self) -> String {
        self.argv.first().map(|name| name.display().to_string()).unwrap_or_default()
    }

    /// Starts it. Without `stdout`, that is a pipe.
    pub fn start(&mut self, changes: AgentLaunch, stdout: Option<Stdio>) -> Result<Child> {
        let mut launch = self.launch(changes)?;
        launch.stdout = stdout;
        self.spawn(launch)
    }

    /// What it prints for `--version`, if it does so in good time and succeeds.
    pub fn version(&mut self) -> Result<Option<String>> {
        let mut launch = self.launch(AgentLaunch {
            arguments: vec!["--version".into()],
            ..AgentLaunch::default()
        })?;
        (launch.stdin, launch.flags.stderr) = (Some(Stdio::null()), StderrMode::Keep);
        let mut child = self.spawn(launch)?;
        let limit = Some(Instant::now() + VERSION_PATIENCE);
        let (mut printed, mut poll) = (Vec::new(), Poll::new());
        while child.exit().is_none() && !has_passed(limit) && printed.len() < MAX_VERSION_TEXT {
            poll.clear();
            child.watch(&mut poll, true);
            poll.wait(earliest([limit, deadline::of_run()]))?;
            deadline::check("the wait for the agent's version")?;
            child.pump(&poll, |bytes| printed.extend_from_slice(bytes));
        }
        let succeeded = child.exit().is_some_and(|exit| exit.shell_code() == 0);
        child.end(Ending::Abrupt, |_| {});
        let printed = String::from_utf8_lossy(&printed).trim().to_owned();
        Ok((succeeded && !printed.is_empty()).then_some(printed))
    }

    fn launch(&self, changes: AgentLaunch) -> Result<hf_child::Launch> {
        let AgentLaunch { words, arguments, environment, stdout_to_file: _ } = changes;
        let mut argv = self.argv.clone();
        if let Some(words) = words {
            argv.splice(1.., words.into_iter().map(OsString::from));
        }
        let mut launch = hf_child::Launch::new(&argv, self.flags)?;
        launch.command.env_remove(hf_gate::GATE_VARIABLE);
        launch
            .command
            .args(arguments)
            .envs(environment)
            .current_dir(&self.cwd)
            .env("PWD", &self.cwd);
        Ok(launch)
    }

    fn spawn(&mut self, mut launch: hf_child::Launch) -> Result<Child> {
        let Some(sandbox) = &mut self.sandbox else { return launch.spawn() };
        launch.command = sandbox.wrap(&launch.command)?;
        let child = launch.spawn()?;
        sandbox.confirm()?;
        Ok(child)
    }
}
