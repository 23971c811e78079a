//! Where relative rules start.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::PolicyError;

/// The directories that relative and `~` rules start from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Workspace {
    pub(crate) root: String,
    pub(crate) home: Option<String>,
}

impl Workspace {
    /// The workspace at `directory`, with this process's `HOME`.
    pub fn new(directory: &Path) -> Result<Self, PolicyError> {
        let root = disk::locate(directory).filter(|root| Path::new(root).is_dir());
        let root = root.ok_or_else(|| {
            PolicyError(format!("{} is not a directory with a UTF-8 name", directory.display()))
        })?;
        Ok(Self { root, home: std::env::var("HOME").ok().filter(|home| home.starts_with('/')) })
    }

    /// The workspace's absolute path, with links resolved.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// What `~` stands for, if `HOME` is an absolute path.
    pub fn home(&self) -> Option<&str> {
        self.home.as_deref()
    }
}
