//! A workspace with a home folder and a canary beside it.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use hf_tests::{Run, Running, Scratch};
use tempfile::TempDir;

/// Whether this machine can build a sandbox with namespaces. If not, the test says so and returns.
pub fn has_sandbox() -> bool {
    hf_tests::can_confine_in_place()
}

/// Scripts run in `$SITE/ws`. `$SITE/home` is `HOME`, and `$SITE/out/canary` holds `intact`.
pub struct Site {
    pub scratch: Scratch,
    folder: TempDir,
}

impl Site {
    /// One outside `/tmp`, where a write would succeed and vanish.
    pub fn new() -> Self {
        Site::under("/var/tmp")
    }

    pub fn under(parent: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("hf").tempdir_in(parent).unwrap();
        std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o777)).unwrap();
        Site { scratch: Scratch::new(), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// `script`, after the lines that make the site and enter it.
    pub fn enter(&self, script: &str) -> String {
        format!(
            "export SITE='{}'; export HOME=$SITE/home HARNESS_FILTERS_DIR=$SITE/held LC_ALL=C
             unset TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME
             cd $SITE; [ -d ws ] || {{ mkdir ws home out; echo intact >out/canary; }}; cd ws
             {script}",
            self.path("").display().to_string().trim_end_matches('/')
        )
    }

    pub fn start(&self, script: &str) -> Running {
        self.scratch.start(&self.enter(script))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        self.start(script).finish()
    }
}

/// `text` as one word of the shell.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// What runs a command as an ordinary user: `nobody` under root, and otherwise ourselves.
pub fn as_ordinary_user() -> &'static str {
    match rustix::process::geteuid().is_root() {
        true => "setpriv --reuid=65534 --regid=65534 --clear-groups",
        false => "",
    }
}

/// A folder that any user can run the tools from, wherever the build is.
pub fn public_tools() -> Site {
    let tools = Site::new();
    let copy = r#"for tool in policy-exec rpc-pipe work-copy scripted-server without; do
        path=$(command -v $tool); ln "$path" . 2>/dev/null || cp "$path" .
    done; cp "$REPO/tests/systems/work.sh" "$REPO/tests/systems/race.c" ."#;
    tools.sh(copy).succeeds();
    tools
}
