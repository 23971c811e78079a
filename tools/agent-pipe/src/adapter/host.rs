//! The machine, as an adapter may see it before its agent starts.

use std::path::{Path, PathBuf};

use hf_base::Result;

/// All the I/O that starting an adapter may do. Tests supply one of their own.
pub trait HostSystem {
    /// A variable of our environment.
    fn variable(&self, name: &str) -> Option<String>;

    fn exists(&self, path: &Path) -> bool;

    /// A file's text, or `None` if there is no such file.
    fn read(&self, path: &Path) -> Result<Option<String>>;

    /// What a folder holds, sorted. Empty if there is no such folder.
    fn list(&self, folder: &Path) -> Vec<PathBuf>;

    /// Writes a file for the agent to read, and returns its absolute path. Only the user can read
    /// it, a confined agent cannot change it, and it goes when the run ends.
    fn private_file(&self, name: &str, text: &str) -> Result<String>;

    /// What `COMMAND --version` prints, if that succeeds. It costs one start of the agent.
    fn version(&self) -> Result<Option<String>>;
}
