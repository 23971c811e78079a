//! The real machine, as an adapter sees it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};
use tempfile::TempDir;

use crate::adapter::Host;

#[derive(Default)]
pub struct Machine {
    private: OnceCell<TempDir>,
}

impl Host for Machine {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn read(&self, path: &Path) -> Result<Option<String>> {
        path.is_file().then(|| files::read_text(path)).transpose()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    fn private_file(&self, name: &str, text: &str) -> Result<String> {
        if self.private.get().is_none() {
            _ = self.private.set(tempfile::tempdir().map_err(Failure::usage)?);
        }
        let path = self.private.get().map(|folder| folder.path().join(name)).unwrap_or_default();
        path.parent().map(std::fs::create_dir_all).transpose().map_err(Failure::usage)?;
        files::replace(&path, text.as_bytes(), files::PRIVATE).map_err(Failure::usage)?;
        Ok(path.display().to_string())
    }

    fn version(&self) -> Result<Option<String>> {
        Ok(None)
    }
}
