//! A project as a user has one: in a home folder of its own, which is not under `/tmp`.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::running::{Run, Running};
use crate::scratch::Scratch;

const IDENTITY: &str = "[user]\n\tname = Tester\n\temail = tester@example.test\n";

/// Scripts run in `~/project`, which starts empty. Git has an identity.
pub struct Project {
    /// Before `folder`, so that its processes end first.
    pub scratch: Scratch,
    folder: TempDir,
}

impl Default for Project {
    fn default() -> Self {
        Project::new()
    }
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("hf").tempdir_in("/var/tmp").unwrap();
        let project = Project { scratch: Scratch::new(), folder };
        std::fs::create_dir_all(project.path("")).unwrap();
        std::fs::write(project.home().join(".gitconfig"), IDENTITY).unwrap();
        project
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("home")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home().join("project").join(name)
    }

    /// As [`Scratch::start`].
    pub fn start(&self, script: &str) -> Running {
        let mut shell = self.scratch.command("sh");
        shell.args(["-c", script]).current_dir(self.path("")).env("HOME", self.home());
        for name in ["TMPDIR", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"] {
            shell.env_remove(name);
        }
        Running::spawn(&mut shell)
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        self.start(script).finish()
    }

    /// Every name, mode and byte of the checkout, and the repository's refs and index.
    #[track_caller]
    pub fn state(&self) -> String {
        self.sh(STATE).succeeds().stdout
    }
}

/// The script behind [`Project::state`].
pub const STATE: &str = "find . -path ./.git -prune -o -printf '%y %m %p %l\\n' | sort
    find . -path ./.git -prune -o -type f -exec cksum {} + | sort
    git for-each-ref; git symbolic-ref -q HEAD; git ls-files -s";
