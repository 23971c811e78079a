//! Running git so that it starts no hook or monitor, and so that a signal ends the wait for it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use hf_base::{Code, Failure, Poll, Result, Status, deadline};

use crate::error::{Context, Grace, check_stop};

/// The variables that choose the user's settings. Git's others choose a repository, or a part of one.
const SETTINGS_VARIABLES: [&str; 4] =
    ["GIT_CONFIG_", "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CEILING_"];

/// What git says when the machine is at fault, and not what it was given.
const SHORTAGES: [&str; 7] = [
    "No space left",
    "Out of diskspace",
    "quota exceeded",
    "Out of memory",
    "Cannot allocate memory",
    "Too many open files",
    "Input/output error",
];

#[derive(Clone)]
pub struct Git {
    directory: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    has_users_settings: bool,
}

pub enum Input<'a> {
    Bytes(&'a [u8]),
    File(File),
}

impl Git {
    /// In a repository of the user's, with their settings.
    pub fn at(top: &Path) -> Git {
        Git { directory: top.to_owned(), variables: Vec::new(), has_users_settings: true }
    }

    /// In a git folder of ours, with no settings but its own.
    pub fn private(folder: &Path, work_tree: &Path) -> Git {
        Git { has_users_settings: false, ..Git::at(work_tree) }
            .with("GIT_DIR", folder)
            .with("GIT_WORK_TREE", work_tree)
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_ATTR_NOSYSTEM", "1")
    }

    pub fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Git {
        self.variables.push((name, value.as_ref().to_owned()));
        self
    }

    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        self.feed(arguments, b"")
    }

    pub fn feed(
        &self,
        arguments: &[impl AsRef<OsStr>],
        input: impl AsRef<[u8]>,
    ) -> Result<Vec<u8>> {
        self.pipe(arguments, Input::Bytes(input.as_ref()), None)
    }

    /// The output's only line, or `None` for status 1, by which git says that there is none.
    pub fn ask(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Option<String>> {
        match self.run(arguments) {
            Err(failure) if failure.code == Code::CheckFailed => Ok(None),
            output => Ok(Some(line(&output?))),
        }
    }

    /// Gives the output, unless that goes to `output`.
    pub fn pipe(
        &self,
        arguments: &[impl AsRef<OsStr>],
        input: Input,
        output: Option<File>,
    ) -> Result<Vec<u8>> {
        let mut command = self.command();
        command.args(arguments).stderr(Stdio::piped());
        command.stdout(output.map_or_else(Stdio::piped, Stdio::from));
        let (stdin, bytes) = match input {
            Input::Bytes(bytes) => (Stdio::piped(), bytes),
            Input::File(file) => (file.into(), &[][..]),
        };
        let mut child = command.stdin(stdin).spawn().cannot("run", "git")?;
        let exchanged = exchange(&mut child, bytes);
        if exchanged.is_err() {
            // On TERM, unlike KILL, git removes its lock files.
            let pid = rustix::process::Pid::from_child(&child);
            let _ = rustix::process::kill_process_group(pid, rustix::process::Signal::TERM);
        }
        let status = child.wait().cannot("wait for", "git")?;
        let [stdout, stderr] = exchanged?;
        if status.success() {
            return Ok(stdout);
        }
        let mut words = arguments.iter().map(|word| word.as_ref().to_string_lossy());
        let verb = words.find(|word| !word.starts_with('-') && !word.contains('='));
        let cause = format_args!("git {} failed", verb.unwrap_or_default());
        let said = line(&stderr).replace('\n', " ");
        let code = match status.code() {
            _ if SHORTAGES.iter().any(|words| said.contains(words)) => Code::System,
            None => Code::System,
            Some(1) => Code::CheckFailed,
            Some(_) => Code::CommandFailed,
        };
        let said = if said.is_empty() { status.to_string() } else { said };
        Err(Failure::new(Status::BadData, code, cause).quoting(hf_base::text::excerpt(&said, 400)))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let is_setting = SETTINGS_VARIABLES.iter().any(|start| text.starts_with(start));
            if text.starts_with("GIT_") && !(is_setting && self.has_users_settings) {
                command.env_remove(&name);
            }
        }
        // Git runs in the workspace, where a relative folder on PATH would find a program of the run's.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let absolute = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        command.envs(std::env::join_paths(absolute).ok().map(|path| ("PATH", path)));
        command.envs([("LC_ALL", "C"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
        command.envs(self.variables.iter().cloned());
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        command.args(["-c", "protocol.allow=never", "--no-replace-objects"]);
        if self.has_users_settings {
            command.args(["-c", "core.fsync=objects,reference"]);
        }
        // In a group of its own, a Ctrl-C cannot end it between two steps of an apply.
        command.current_dir(&self.directory).process_group(0);
        command
    }
}

/// Writes `input`, and reads stdout and stderr to their ends.
fn exchange(child: &mut Child, mut input: &[u8]) -> Result<[Vec<u8>; 2]> {
    use std::os::fd::OwnedFd;
    let open = |fd: Option<OwnedFd>| {
        fd.inspect(|fd| _ = rustix::io::ioctl_fionbio(fd, true)).map(File::from)
    };
    let mut stdin = open(child.stdin.take().map(Into::into));
    let mut pipes =
        [child.stdout.take().map(Into::into), child.stderr.take().map(Into::into)].map(open);
    let mut outputs = [Vec::new(), Vec::new()];
    loop {
        let mut poll = Poll::new();
        while let Some(pipe) = &mut stdin {
            match pipe.write(input) {
                Ok(count) if count < input.len() => input = &input[count..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    poll.write(pipe);
                    break;
                }
                // If git has stopped reading, its status says why.
                _ => stdin = None,
            }
        }
        for (slot, output) in pipes.iter_mut().zip(&mut outputs) {
            let Some(pipe) = slot else { continue };
            match pipe.read_to_end(output) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => poll.read(pipe),
                ended => *slot = ended.map(|_| None).cannot("read from", "git")?,
            }
        }
        if pipes.iter().all(Option::is_none) {
            return Ok(outputs);
        }
        match Grace::end() {
            Some(end) => poll.wait_despite_signals(Some(end))?,
            None => poll.wait(deadline::of_run())?,
        }
        check_stop()?;
    }
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').to_owned()
}

/// The records of `-z` output.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|record| &record[..record.len() - 1])
}

/// Input with `end` after each item.
pub fn joined(items: impl IntoIterator<Item = impl AsRef<[u8]>>, end: u8) -> Vec<u8> {
    let mut input = Vec::new();
    for item in items {
        input.extend_from_slice(item.as_ref());
        input.push(end);
    }
    input
}
