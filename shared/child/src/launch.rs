//! What to start, and with which streams.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};
use std::time::Duration;

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Result, Status};

use crate::Child;
use crate::parent::Parent;
use crate::pipes::{Pipes, StdinQueue, Tail, nonblocking};

/// What becomes of a child's stderr.
#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StderrMode {
    /// Keep the last 8 KiB, and show it on failure
    #[default]
    Keep,
    /// Pass it on as it comes
    Pass,
}

/// The flags of every tool that starts a child.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct ChildFlags {
    /// The child's stderr: keep its end for a failure, or pass it on
    #[arg(long, value_name = "keep|pass", default_value = "keep", hide_possible_values = true)]
    pub stderr: StderrMode,

    /// Time for the child to end: half after its stdin closes, half after TERM
    #[arg(long, value_name = "DURATION", default_value = "2s")]
    pub grace: TimeLimit,
}

impl Default for ChildFlags {
    fn default() -> Self {
        ChildFlags { stderr: StderrMode::Keep, grace: TimeLimit(Some(Duration::from_secs(2))) }
    }
}

/// A child that is about to be started.
pub struct Launch {
    /// For arguments, environment and directory. Its streams are set from the fields below.
    pub command: Command,
    /// `None` is a pipe, fed by [`Child::send`].
    pub stdin: Option<Stdio>,
    /// `None` is a pipe, read by [`Child::pump`].
    pub stdout: Option<Stdio>,
    pub flags: ChildFlags,
    /// Leaves the child in our process group, where a shared daemon may live too:
    /// only its own pid is ever signalled.
    pub shares_group: bool,
}

impl Launch {
    /// `argv` with piped streams. An empty one is status 2.
    pub fn new(argv: &[impl AsRef<OsStr>], flags: ChildFlags) -> Result<Self> {
        let (program, arguments) =
            argv.split_first().ok_or_else(|| Failure::usage("no command was given after --"))?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(Launch { command, stdin: None, stdout: None, flags, shares_group: false })
    }

    /// Starts the `CMD` of a flag with `sh -c`, and `line` as all of its stdin.
    pub fn hook(script: &str, line: &str, flags: ChildFlags) -> Result<Child> {
        let mut child = Launch::new(&["sh", "-c", script], flags)?.spawn()?;
        child.send_line(line);
        child.close_stdin();
        Ok(child)
    }

    /// Fails with 127 if the program is not found, and else with 126.
    pub fn spawn(self) -> Result<Child> {
        let program = self.command.get_program().to_string_lossy().into_owned();
        self.try_spawn(&program).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                let message =
                    format_args!("{program}: command not found; install it, or give its path");
                Failure::new(Status::NotFound, Code::NotFound, message)
            }
            _ => {
                let message = format_args!("cannot run {program}: {error}");
                Failure::new(Status::CannotRun, Code::CannotRun, message)
            }
        })
    }

    fn try_spawn(self, program: &str) -> io::Result<Child> {
        let Launch { mut command, stdin, stdout, flags, shares_group } = self;
        let mut pipes = Pipes::default();
        command.stdin(match stdin {
            Some(given) => given,
            None => {
                let (theirs, ours) = os_pipe::pipe()?;
                pipes.stdin = StdinQueue::new(nonblocking(ours)?);
                theirs.into()
            }
        });
        command.stdout(match stdout {
            Some(given) => given,
            None => {
                let (ours, theirs) = os_pipe::pipe()?;
                pipes.stdout = Some(nonblocking(ours)?);
                theirs.into()
            }
        });
        if flags.stderr == StderrMode::Keep {
            let (ours, theirs) = os_pipe::pipe()?;
            pipes.stderr = Tail::new(nonblocking(ours)?);
            command.stderr(theirs);
        }
        let parent = if shares_group { Parent::direct(command)? } else { Parent::kept(command)? };
        Ok(Child::new(program.to_owned(), parent, pipes, flags.grace))
    }
}
