//! Finds the git repository that holds a workspace, without running git.

use std::fs;
use std::path::{Path, PathBuf};

/// The parts of a repository, which may lie apart.
pub struct Repository {
    /// The top of its work tree.
    pub top: PathBuf,
    /// Where its `.git` leads, if that is a file, as in a linked worktree or a submodule.
    pub git_folders: Vec<PathBuf>,
}

/// The nearest repository at or above `workspace`. One of dotfiles, at a home folder, is none.
pub fn find(workspace: &Path, homes: &[PathBuf]) -> Option<Repository> {
    let mut above = workspace.ancestors().take_while(|it| !homes.iter().any(|home| home == it));
    let top = above.find(|folder| folder.join(".git").exists())?;
    if top != workspace && ["/", "/tmp", "/private/tmp"].map(Path::new).contains(&top) {
        return None;
    }
    let named_by = |folder: &Path, file: &str, label: &str| {
        let file = Some(folder.join(file)).filter(|file| file.is_file())?;
        let named = folder.join(fs::read_to_string(file).ok()?.strip_prefix(label)?.trim());
        // The file is the project's, which must not get any folder opened by naming it.
        named.canonicalize().ok().filter(|it| it.join("HEAD").is_file())
    };
    let own = named_by(top, ".git", "gitdir:");
    let common = own.as_ref().and_then(|own| named_by(own, "commondir", ""));
    Some(Repository { top: top.to_owned(), git_folders: common.into_iter().chain(own).collect() })
}
