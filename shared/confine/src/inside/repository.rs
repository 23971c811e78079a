//! The git repository that holds the workspace, which can be read as a whole.

use std::fs;
use std::path::{Path, PathBuf};

use hf_policy::{FileAccess, Origin, escape_path};
use walkdir::WalkDir;

use super::Builder;
use crate::layout::Entry;

/// No project keeps its own secrets in these, and they are most of what there is to walk.
const PASSED_OVER: [&str; 4] = [".git", ".venv", "node_modules", "target"];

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
    let top = above.find(|folder| hf_policy::is_repository(folder))?;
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

impl Builder<'_> {
    /// Where the workspace is a part of a repository, hides the other parts' untracked `.env` too.
    pub(super) fn hide_untracked_beside_workspace(&mut self) {
        let (policy, workspace, top) = (&self.plan.policy, &self.plan.workspace, &self.project);
        let rule = policy.path_rules().find(|rule| rule.origin == Origin::Untracked);
        let Some(rule) = rule.filter(|_| top != workspace) else { return };
        let walk = WalkDir::new(top).into_iter().filter_entry(|entry| {
            entry.path() != workspace && !PASSED_OVER.iter().any(|name| entry.file_name() == *name)
        });
        let files = walk.flatten().filter(|entry| entry.file_type().is_file()).filter(|file| {
            // The rule is for the workspace, so it is asked about a name that is not there.
            let as_inside = workspace.join(".git").join(file.file_name());
            rule.matches(&as_inside.to_string_lossy())
                && !policy.names(FileAccess::Read, file.path(), file.path())
        });
        let files = Vec::from_iter(
            files.filter_map(|it| Some(it.path().strip_prefix(top).ok()?.to_owned())),
        );
        if files.is_empty() {
            return;
        }
        let specs = files.iter().map(|file| escape_path(&file.to_string_lossy()));
        let tracked = hf_policy::tracked(&top.to_string_lossy(), specs).unwrap_or_default();
        for file in files.iter().filter(|file| !tracked.iter().any(|it| Path::new(it) == *file)) {
            self.additions.add(top.join(file), Entry::hidden());
        }
    }
}
