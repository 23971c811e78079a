//! What goes into a plan besides the policy.

use std::ffi::OsString;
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
    /// The program that is started, and those of its arguments that may be files for it to read.
    pub programs: Vec<OsString>,
    /// Files and folders of the driving tool's that it must be able to read.
    pub shown: Vec<PathBuf>,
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
