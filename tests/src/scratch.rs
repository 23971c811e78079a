//! One test's own folder, and the commands that run in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::binaries::{binaries, repository};
use crate::processes::{self, wait_until};
use crate::running::{Run, Running, parse_records};

/// Dropping it kills whatever its commands left running.
pub struct Scratch {
    _folder: TempDir,
    root: PathBuf,
}

impl Default for Scratch {
    fn default() -> Self {
        Scratch::new()
    }
}

impl Scratch {
    pub fn new() -> Self {
        // Not TMPDIR: on macOS that leaves too little of a socket path's length.
        let folder = tempfile::Builder::new().prefix("hf").tempdir_in("/tmp").unwrap();
        Scratch { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    #[track_caller]
    pub fn records(&self, name: &str) -> Vec<Value> {
        parse_records(&self.read(name))
    }

    /// Where private copies go. It is beside the folder, which may be their workspace.
    fn state(&self) -> PathBuf {
        self.root.with_extension("state")
    }

    /// `program`, to run here. `$REPO` is the top of the source tree.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        processes::stop_passing_on_ignored_signals();
        let path = format!("{}:{}", binaries().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("PATH", path).env("REPO", repository());
        command.env("HARNESS_FILTERS_DIR", self.path("held")).env(processes::MARK, &self.root);
        command.env("XDG_STATE_HOME", self.state());
        command.env_remove("MAKEFLAGS").env_remove("MAKELEVEL").env_remove("NO_COLOR");
        // `cargo test` sets it, and it would lead past a test's own HOME.
        command.env_remove("CARGO_HOME");
        // The gate reads it. Without it tmux runs the account's shell, and nobody's is nologin.
        command.env("SHELL", "/bin/sh");
        command
    }

    /// Starts `script` under `sh`, in a process group of its own, with all three
    /// streams piped. Begin it with `exec` to signal the tool itself.
    pub fn start(&self, script: &str) -> Running {
        Running::spawn(self.command("sh").args(["-c", script]))
    }

    /// As [`start`](Scratch::start), through the launcher, with the real program `peer` on `PATH`.
    /// The scripted model's requests go to `model.log`.
    pub fn start_with_peer(&self, peer: &str, script: &str) -> Running {
        let launcher = || {
            let mut launcher = self.command(repository().join("tests/peers/with-peer"));
            launcher.arg(peer).env("MODEL_LOG", self.path("model.log"));
            launcher
        };
        // The first call may install the program, which is not silent.
        Running::spawn(launcher().arg("true")).finish().exits(0);
        let variables = [
            (processes::MARK, self.root()),
            ("HARNESS_FILTERS_DIR", &self.path("held")),
            ("REPO", repository()),
        ];
        let variables = variables.map(|(name, value)| format!("{name}={}", value.display()));
        Running::spawn(launcher().arg("env").args(variables).args(["sh", "-c", script]))
    }

    /// Makes `name` a command, for the scripts that put `bin` on their `PATH`.
    pub fn write_program(&self, name: &str, script: &str) {
        // Written by another process: one of our own forks could hold it open, and then it would not run.
        self.sh_with(
            &format!("mkdir -p bin; cat > bin/{name}; chmod +x bin/{name}"),
            format!("#!/bin/sh\n{script}\n"),
        )
        .succeeds();
    }

    /// Runs `script` to its end, with nothing on stdin.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        self.start(script).finish()
    }

    #[track_caller]
    pub fn sh_with(&self, script: &str, stdin: impl Into<Vec<u8>>) -> Run {
        self.start(script).feed(stdin.into()).finish()
    }

    /// The command lines of the processes from here that still run.
    pub fn processes(&self) -> Vec<String> {
        processes::marked(&self.root).into_iter().map(|(_, command)| command).collect()
    }

    #[track_caller]
    pub fn assert_no_process_is_left(&self) {
        assert_eq!(self.processes(), [""; 0], "processes were left running");
    }

    /// For after a KILL, when the clean-up outlives the tool.
    #[track_caller]
    pub fn wait_until_no_process_is_left(&self) {
        wait_until("every process has ended", || self.processes().is_empty());
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for (pid, _) in processes::marked(&self.root) {
            let _ = kill_process(pid, Signal::KILL);
        }
        let _ = std::fs::remove_dir_all(self.state());
    }
}
