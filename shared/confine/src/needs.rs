//! What goes into a plan besides the policy.

use std::path::PathBuf;

/// What an agent needs beyond its policy, and the files of the tool that drives it.
/// A relative path starts at the current directory.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Its state folders.
    pub state: Vec<StateFolder>,
    /// Its model's hosts, each as after `fetch:`. Only a deny rule that spells one closes it.
    pub hosts: Vec<String>,
    /// The variables that hold its keys, by name or glob.
    pub keep_env: Vec<String>,
    /// Its own login, where that is a secret store outside its state folders.
    pub readable: Vec<PathBuf>,
    /// More folders to work in. The policy's `**/` deny rules hold there too.
    pub add_dirs: Vec<PathBuf>,
    /// Files and folders that are never writable, such as the log.
    pub guarded: Vec<PathBuf>,
    /// Files and folders that cannot even be opened, such as the control FIFO.
    pub hidden: Vec<PathBuf>,
}

/// A folder in which an agent keeps its sessions and its login.
#[derive(Clone, Debug, Default)]
pub struct StateFolder {
    /// It is made if it is missing, and is writable.
    pub folder: PathBuf,
    /// Globs from `folder`, for what the agent runs or obeys. They are denied for writing.
    pub unchanged: &'static [&'static str],
    /// Subfolders that the agent both writes and later runs. They are made if they are missing, and
    /// what is written there is gone afterwards. `.` is all of `folder`.
    pub discarded: &'static [&'static str],
    /// If there are any, all of `folder` is discarded but these. One that ends in `/` is a folder,
    /// and is made if it is missing. Another is kept only if it exists, and cannot be replaced.
    pub kept: &'static [&'static str],
}

/// The parts of the environment that a plan depends on. Paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The current directory.
    pub directory: PathBuf,
    /// The home folder, with links resolved.
    pub real_home: Option<PathBuf>,
    /// `TMPDIR`.
    pub temporary: Option<PathBuf>,
    /// `XDG_CACHE_HOME`, or its default.
    pub cache: Option<PathBuf>,
    /// Every folder in which held processes and agent sessions may have their sockets.
    pub held: Vec<PathBuf>,
    /// The secret stores that a variable has moved from their usual place.
    pub moved_stores: Vec<PathBuf>,
}

impl Surroundings {
    /// Those of this process.
    pub fn current() -> Self {
        let path = |name: &str| std::path::absolute(std::env::var_os(name)?).ok();
        Surroundings {
            directory: std::env::current_dir().unwrap_or_default(),
            real_home: path("HOME").and_then(|home| home.canonicalize().ok()),
            temporary: path("TMPDIR"),
            cache: path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache"))),
            held: hf_held::socket_folders(),
            moved_stores: crate::stores::moved(path),
        }
    }
}
