//! What goes into a plan besides the policy.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::agent::AgentNeeds;

/// What an agent needs beyond its policy, and the files of the tool that drives it.
/// A relative path starts at the current directory.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The agent, if it is a known one. [`Needs::add_agent`] sets it.
    pub agent: Option<AgentNeeds>,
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
